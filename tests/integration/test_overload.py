"""Under any load, what is counted and what is reported lost add up to the truth.

`make stress` sets PROCSTAT_STRESS, for the full sizes.
"""
import os
import platform
import re
import time
from collections import Counter

import pytest

import lane
from counters import status_of
from drivers import Run
from harness import CPUS, total
from rights import skip_unless_allowed
from test_calls import counts
from test_faults import launch_unread
from test_syscalls import summed

pytestmark = pytest.mark.flood
FULL = "PROCSTAT_STRESS" in os.environ
KEPT = 10_000
GETPPID = "tracepoint:syscalls:sys_enter_getppid"
SPIN_NS = 200_000  # of each in a crowd
either_rows = pytest.mark.parametrize("threads", [[], ["--threads"]], ids=["processes", "threads"])


def assert_storm_time(run, work, kernel):
    """wait4 misses the little that a child runs after it is reaped."""
    lane.require_alone("compares a time with the kernel's CPU clock")
    measured = total(run.all("cpu", scope="total"), "oncpu_ns")
    truth = kernel.cpu_ns + work.said["children_ns"]
    assert 0.97 * truth < measured < 1.2 * truth + kernel.steal_ns


def assert_storm_counts(run, count):
    lost = run.one("end")["lost"]
    assert len(run.all("spawn")) + len(run.all("exit")) + lost["events"] == 2 * count
    assert len(run.all("process")) + lost["processes"] == count + 1
    return lost


def by_scope(run, kind, field):
    return {total(run.all(kind, scope=scope), field) for scope in ("interval", "total")}


@pytest.mark.alone
def test_short_lived_processes_are_all_counted_and_the_late_ones_compacted(lab):
    count = 100_000 if FULL else KEPT + 2000
    work = lab.workload("storm", count, 100, cpu=CPUS[-1])
    run = lab.watch("-i", "500ms", "-b", "--tree", "--count", "t:sched:sched_process_exit",
                    "-o", "-", "-o", "run.txt", "-p", work.pid)
    kernel = work.measured_work()
    lost = assert_storm_counts(run.stop(), count)
    assert_storm_time(run, work, kernel)
    assert by_scope(run, "cpu", "oncpu_ns") >= {total(run.all("process"), "oncpu_ns")}
    assert len(by_scope(run, "cpu", "oncpu_ns")) == len(by_scope(run, "blame", "wait_ns")) == 1
    assert by_scope(run, "count", "hits") == {count - lost["hits"]}

    rows = run.all("cpu", scope="total")
    groups = {(row["comm"], row["pid"], row["folded"]) for row in rows if "folded" in row}
    own = {row["proc_id"] for row in rows if row["pid"]}
    assert groups == {(work.name, None, count + 1 - lost["processes"] - len(own))}
    assert len(own) == KEPT + 1
    summary = (lab.dir / "run.txt").read_text().split("Summary of")[1]
    assert re.search(rf"by command\nCOMM +RUNS .*\n{work.name} +{groups.pop()[2]} ", summary)
    assert re.search(rf"\nCOMMAND +RUNS .*\n{work.name} +{count + 1 - lost['processes']} ", summary)


@either_rows
@pytest.mark.alone
def test_a_stopped_reader_loses_log_lines_but_no_time(bpf_lab, threads):
    count = 100_000 if FULL else 12_000
    work = bpf_lab.workload("storm", count, 100, cpu=CPUS[-1])
    run = bpf_lab.watch(*threads, "-p", work.pid)
    with run.suspended():
        kernel = work.measured_work()
    lost = assert_storm_counts(run.stop().check_sums(), count)
    assert lost["events"] > 0 and lost["processes"] > 0
    assert_storm_time(run, work, kernel)


@pytest.mark.alone
def test_past_its_backlog_a_blocked_pipe_costs_log_lines_and_no_time(bpf_lab):
    count = 25_000
    work = bpf_lab.workload("storm", count, 50, cpu=CPUS[-1])
    process = launch_unread(bpf_lab, "--format", "json", "-p", work.pid)
    kernel = work.measured_work()
    assert int(status_of(process.pid)["RssAnon"].split()[0]) < 40_000
    run = Run(process)
    run.await_record("exit")
    assert assert_storm_counts(run.stop(), count)["events"]
    assert_storm_time(run, work, kernel)


@pytest.mark.alone  # the crowd starves procstat, and other floods would then overrun its buffers
@pytest.mark.parametrize("kind, count",
                         [("threads", 10_000 if FULL else 2000), ("processes", 1000)])
def test_a_crowd_that_is_alive_at_once(lab, kind, count):
    work = lab.workload("crowd", kind, count)
    run = lab.watch("-t", "-i", "200ms", work.name)
    assert run.one("start")["processes"] == (count + 1 if kind == "processes" else 1)
    work.work()
    work.end()
    run.await_record("process", pid=work.pid)
    run.stop().check_sums()
    times = Counter()
    for row in run.all("cpu", scope="total"):
        times[row["tid"]] += row["oncpu_ns"]
    lost = run.one("end")["lost"]
    assert {cause for cause in lost if lost[cause]} <= {"switches"}
    assert len(times) == count + 1
    assert sum(ns < 0.97 * SPIN_NS for ns in times.values()) <= 1


def test_threads_that_come_and_go_while_the_reader_is_stopped_keep_their_rows(bpf_lab):
    work = bpf_lab.workload("crowd", "churn", 1000)
    run = bpf_lab.watch("-t", "--no-follow", "-p", work.pid)
    with run.suspended():
        work.work()
    assert not run.stop().check_sums().one("end")["lost"]["threads"]
    threads = {spawn["child"] for spawn in run.all("spawn", thread=True)}
    assert len(threads) == 1000 and threads <= {row["tid"] for row in run.all("cpu")}


@pytest.mark.alone
def test_a_reused_pid_is_a_new_process(lab):
    skip_unless_allowed(["unshare"])  # choosing a PID takes the same capability
    count = 5000 if FULL else 500
    work = lab.workload("crowd", "reuse", count)
    run = lab.watch("-t", "-i", "50ms", "-p", work.pid)
    work.work()
    work.end()
    children = run.finish().check_sums().all("process", ppid=work.pid)
    assert len({child["pid"] for child in children}) < count / 10
    statuses = {child["proc_id"]: child["status"] for child in children}
    assert [statuses[spawn["child_id"]] for spawn in run.all("spawn")] == [
        serial % 256 for serial in range(count)]
    assert all(child["switches"] for child in children)


@pytest.mark.alone
def test_made_up_system_calls_overflow_into_a_count(lab):
    count = 20_000
    work = lab.workload("crowd", "numbers", count)
    run = lab.watch("-s", "-q", "-p", work.pid)
    work.work()
    lost = run.stop().one("end")["lost"]
    failed = sum(call["errnos"].get("ENOSYS", 0) for call in run.all("syscall"))
    assert lost["calls"] and not lost["records"]
    assert count <= failed + lost["calls"] <= count + 2  # those of saying "done"


@pytest.mark.skipif(not FULL, reason="make stress runs it; tests/unit/ledger.c covers the rules")
def test_compaction_within_an_interval_keeps_every_hit_and_bounds_the_names(lab):
    count = 60_000
    work = lab.workload("crowd", "churn", count // 25)
    run = lab.watch("-t", "-i", "1h", "--count", GETPPID, "-p", work.pid)
    for _ in range(25):
        work.work()
    run.stop()
    lost = run.one("end")["lost"]
    assert by_scope(run, "count", "hits") == {2 * count - lost["hits"]}
    assert len(by_scope(run, "cpu", "oncpu_ns")) == len(by_scope(run, "cpu", "wait_ns")) == 1
    rows = run.all("cpu", scope="total")
    groups = {row["comm"]: row["folded"] for row in rows if "folded" in row}
    assert len(groups) == 1001 and groups["(other)"] and groups["child-0"] > 1000
    assert sum(groups.values()) == pytest.approx(count - KEPT - lost["processes"], abs=1)
    assert len({row["tid"] for row in rows}) <= 2 * KEPT + 3
    assert {row["thread_comm"] for row in rows if not row["tid"]} == {"(exited)"}


def test_starts_that_the_log_loses_are_still_counted(bpf_lab):
    count = 15_000
    work = bpf_lab.workload("brief", "churn", count)
    run = bpf_lab.watch("-i", "1h", "-p", work.pid)
    with run.suspended():
        work.work()
    counts = run.stop().all("spawn_count")
    assert run.one("end")["lost"]["events"] > 0
    assert total(counts, "calls") == total(counts, "threads") == count


@pytest.mark.alone
def test_forks_and_lost_events(bpf_lab):
    work = bpf_lab.workload("funcs", "late", "leap")
    run = bpf_lab.watch("--backend", "auto", "--calls", "-K", "1", "-p", work.pid)
    work.work()
    tree = counts(run.stop().check_sums())
    assert tree["shapes;work_tail_call;work_callee"] == 180
    assert tree["leap;work_catcher;work_leaper"] == 20

    work = bpf_lab.workload("pingpong")
    run = bpf_lab.watch("--backend", "auto", "--calls", "-K", "1", "-f", "timed_operation", "-p",
                        work.pid)
    with run.suspended():
        for what, count in (("operation", 1000), ("syscall", 600_000), ("operation", 1000)):
            work.repeat(what, count)
    assert 1000 <= counts(run.stop().check_sums())["timed_operation"] <= 2000
    assert run.one("end")["lost"]["records"] > 0


@pytest.mark.alone
def test_no_call_is_paired_across_an_overrun(ftrace_lab):
    turns = 400_000  # more than the largest buffer holds
    work = ftrace_lab.workload("calls", "flood", turns, cpu=CPUS[-1])
    sleeper = ftrace_lab.workload("calls", "flood", 0)
    run = ftrace_lab.watch("-s", "-p", f"{work.pid},{sleeper.pid}")
    sleeper.measured_work()
    with run.suspended():
        began = time.monotonic_ns()
        kernel = work.measured_work()
        flood_ns = time.monotonic_ns() - began
        sleeper.end()
    run.stop().check_sums()
    calls = summed(run, "getppid")
    assert run.one("end")["lost"]["records"] > 0
    assert 0 < calls["calls"] < turns * work.said["threads"]
    assert {call["abi"] for call in run.all("syscall")} == {platform.machine()}
    # The sleeper's wait for its next line spans the gap. sysconf() makes short reads too.
    assert all(read["total_ns"] < flood_ns for read in run.all("syscall", name="read"))
    assert run.one("process", pid=work.pid)["oncpu_ns"] > kernel.cpu_ns  # that buffer is whole


@pytest.mark.flood
def test_20000_processes_in_1000_cgroups_lose_nothing(bpf_lab, cgroup):
    """Without make stress, half of that, which is still past the tables' least size."""
    units, each = 1000 if os.environ.get("PROCSTAT_STRESS") else 500, 20
    program = bpf_lab.copy("crowd")
    for unit in range(units):
        (cgroup / f"u{unit}.service").mkdir()
    crowds = bpf_lab.popen(
        ["sh", "-c", f'exec 3<&0; for unit in "$0"/*.service; do (echo 0 >$unit/cgroup.procs; '
         f"exec {program} processes {each - 1}) <&3 & done; wait", cgroup])
    assert all(crowds.stdout.readline() == "ready\n" for _ in range(units))
    run = bpf_lab.watch("-q", "--cgroup", cgroup)
    crowds.communicate()
    run.stop()
    assert run.one("start")["processes"] == units * each
    lost = run.one("end")["lost"]
    assert {cause: count for cause, count in lost.items() if count and cause != "switches"} == {}
    groups = run.all("group")
    assert len(groups) == units and all(group["kind"] == "unit" for group in groups)
    assert total(groups, "oncpu_ns") == run.one("end")["oncpu_ns"]
    assert min(group["oncpu_ns"] for group in groups) >= (each - 1) * 200_000  # crowd's SPIN_NS
