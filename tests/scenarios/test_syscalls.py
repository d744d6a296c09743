"""--syscalls, and the distributions that it shares with other views."""
import math
import platform
import re
import statistics
import subprocess

import pytest

from counters import kernel_figures
from harness import EMULATED, MS, tolerance, total


def summed(run, name, **fields):
    return run.one("syscall", scope="total", name=name, **fields)


@pytest.mark.flood
def test_every_call_is_counted_once(lab):
    """On ftrace, a round fits the smallest buffer that a CPU can have."""
    rounds = 2 if EMULATED else 10
    turns = 100_000 if lab.backend == "bpf" and not EMULATED else 10_000
    work = lab.workload("calls", "flood", turns)
    run = lab.watch("-s", "-i", "100ms" if EMULATED else "10ms", "-p", work.pid)
    for _ in range(rounds):
        work.work()
        run.catch_up()
    run.stop().check_sums()
    calls = rounds * turns * work.said["threads"]
    assert not any(run.one("end")["lost"][cause] for cause in ("calls", "hooks", "records"))
    assert [summed(run, "getppid")[name] for name in ("calls", "count", "errors")] == [
        calls, calls, 0]
    assert summed(run, "fchdir")["errnos"] == {"EBADF": calls // 10}
    assert len(run.all("syscall", scope="interval", name="getppid")) >= rounds


def test_a_real_program_matches_strace(lab):
    command = ["sh", "-c", "ls -lR /usr/share/doc/bash /no/such >/dev/null 2>&1; exec find /etc/apt"
               " /no/such -type f -size +0 >/dev/null 2>&1"]
    trace = lab.dir / "strace.txt"
    # As in the other run its standard input is a pipe, and it has a process group of its own.
    lab.popen(["strace", "-f", "-c", "-U", "name,calls,errors", "-o", trace, *command],
              stderr=subprocess.PIPE).wait()
    rows = (line.split() for line in trace.read_text().splitlines()[2:-2])
    expected = {name: (int(calls), sum(map(int, errors))) for name, calls, *errors in rows}
    run = lab.watch("-s", "--", *command).finish(1).check_sums()
    assert {call["name"]: (call["calls"], call["errors"])
            for call in run.all("syscall", scope="total")} == expected
    assert expected["execve"][0] - expected["execve"][1] == 3 and len(expected) > 20


@pytest.mark.alone
def test_a_blocked_read_is_off_the_cpu_and_its_restart_no_error(lab):
    work = lab.workload("calls", "blocked")
    run = lab.watch("-s", "-i", "100ms", "-o", "-", "-o", "run.txt", "-p", work.pid)
    kernel = work.measured_work()
    run.stop().check_sums()
    read, busy = summed(run, "readv"), summed(run, "getrandom")
    assert [read[name] for name in ("calls", "restarts", "errors", "errnos")] == [2, 1, 0, {}]
    assert read["offcpu_ns"] == pytest.approx(work.said["blocked_ns"], rel=tolerance(0.02))
    assert read["oncpu_ns"] < tolerance(0.01) * read["total_ns"]
    assert busy["oncpu_ns"] == pytest.approx(work.said["busy_ns"], rel=tolerance(0.03),
                                             abs=max(kernel.steal_ns, 0))
    table = (lab.dir / "run.txt").read_text().split("System calls")[1]
    assert table.splitlines()[2].startswith("getrandom ") and "\nreadv " in table


@pytest.mark.alone
def test_percentiles_are_the_workload_s_own(lab):
    work = lab.workload("calls", "naps")
    run = lab.watch("-s", "--hist", "--lhist", "2500us,20ms,1500us", "-i", "100ms", "-o", "-",
                    "-o", "run.txt", "-p", work.pid)
    work.work()
    naps, own = summed(run.stop().check_sums(), "nanosleep"), sorted(work.said.values())
    expected = {"min_ns": own[0], "max_ns": own[-1], "total_ns": sum(own),
                "mean_ns": statistics.mean(own), "stdev_ns": statistics.pstdev(own),
                **{f"p{name}_ns": own[math.ceil(share * len(own)) - 1]
                   for name, share in (("50", 0.5), ("90", 0.9), ("99", 0.99), ("999", 0.999))}}
    assert {name: naps[name] for name in expected} == pytest.approx(expected, rel=tolerance(0.03))
    assert naps["count"] == len(own) and naps["p99_ns"] > 39 * MS

    # The workload's timing of a call is the longer by a little, which can tip it over an edge.
    slack, below = MS if EMULATED else MS // 10, 0
    edges = [0, *range(2_500_000, 20 * MS, 1_500_000), 20 * MS, naps["max_ns"] + 1]
    for low, high, count in naps["linear_buckets"]:
        below += count
        assert edges[edges.index(low) + 1] == high
        assert sum(ns < high for ns in own) <= below <= sum(ns < high + slack for ns in own) + 2
    powers, linear = re.findall(r"^nanosleep(?:, in equal steps)?\n((?:.*\|.*\n)+)",
                                (lab.dir / "run.txt").read_text(), re.M)
    for drawn in (powers, linear):
        assert sum(map(int, re.findall(r"(\d+) \|", drawn))) == len(own)
    assert re.search(r"2500us \.\. 4ms +\d+ \|#", linear) and "2.10ms .. 4.19ms" in powers


def test_calls_are_named_by_their_abi(lab):
    work = lab.workload("calls", "odd")
    run = lab.watch("-s", "-p", work.pid)
    work.work()
    run.stop().check_sums()
    if platform.machine() == "x86_64":
        assert summed(run, "getpid", abi="i386")["calls"] == 3
        assert summed(run, "getpid", abi="x86_64")["calls"] == 3
    assert summed(run, "writev", abi=platform.machine())["errnos"] == {"EBADF": 1}
    for number in (9999, 0x12345678):
        assert summed(run, f"syscall_{number}", abi=platform.machine())["errnos"] == {"ENOSYS": 1}
    assert list(summed(run, "chdir")["errnos"].items()) == [("ENOTDIR", 2), ("ENOENT", 1)]
    denied = summed(run, "getsid")
    assert [denied[name] for name in ("calls", "errnos", "count", "mean_ns")] == [
        1, {"EACCES": 1}, 0, None]


@pytest.mark.host
def test_only_a_member_s_calls_count_from_the_moment_it_joins(lab):
    name = lab.new_name()
    run = lab.watch("-s", name)
    bystander = lab.workload("calls", "flood", 5000)
    bystander.work()
    subprocess.run([lab.copy("calls", name), "flood", "1000"], stdin=subprocess.DEVNULL,
                   stdout=subprocess.DEVNULL, check=True)
    run.stop().check_sums()
    assert summed(run, "getppid")["calls"] == 1000 * bystander.said["threads"]
    assert summed(run, "execve")["calls"] == 1
    assert total(run.all("syscall", scope="total"), "oncpu_ns") < run.one("process")["oncpu_ns"]


@pytest.mark.host
def test_the_table_keeps_a_call_that_only_slept(lab):
    work = lab.workload("stall", "flock", 300)
    run = lab.watch("-s", "--top", "1", "--no-follow", "-o", "-", "-o", "run.txt", "-p", work.pid)
    work.work()
    kernel_figures(work.pid)
    calls = sorted(run.stop().all("syscall", scope="total"), key=lambda call: -call["oncpu_ns"])
    table = (lab.dir / "run.txt").read_text().split("\nSystem calls")[1].split("\n\n")[0]
    shown = [line.split()[0] for line in table.splitlines()[2:]]
    assert shown[0] == calls[0]["name"] and "flock" in shown and shown[-2:] == ["other", "all"]


def test_a_call_that_has_not_returned_is_shown(lab):
    work = lab.workload("stall", "flock", 600_000)
    run = lab.watch("-s", "-i", "100ms", "--no-follow", "-o", "-", "-o", "run.txt", "-p", work.pid)
    work.go()
    earlier = run.await_record("open_syscall", name="flock", count=2)
    run.await_record("interval", count=len(run.all("interval")) + 1)
    last = run.stop().check_sums().one("open_syscall", scope="total")
    assert (last["name"], last["threads"]) == ("flock", 1)
    assert earlier["open_ns"] < last["open_ns"] == last["max_ns"] < run.one("end")["span_ns"]
    assert run.one("syscall", scope="total", name="flock")["calls"] == 1  # the one that locked it
    assert "\nflock " in (lab.dir / "run.txt").read_text().split("Calls that have not returned")[1]


@pytest.mark.parametrize("threads", [[], ["-t"]], ids=["processes", "threads"])
def test_per_process_splits_the_table_exactly(lab, threads):
    work = lab.workload("stall", "contended" if threads else "pipe", 200)
    run = lab.watch("-s", "--per-process", *threads, "-i", "50ms", "-p", work.pid)
    work.work()
    kernel_figures(work.pid)
    run.stop().check_sums()
    for call in run.all("syscall", scope="total"):
        own = run.all("process_syscall", scope="total", name=call["name"])
        for figure in "calls", "errors", "oncpu_ns", "offcpu_ns":
            assert total(own, figure) == call[figure]
    naps = run.all("process_syscall", scope="total", name="clock_nanosleep")
    if threads:
        assert len({nap["tid"] for nap in naps} - {work.pid}) == 4
    else:
        assert [nap["pid"] for nap in naps] == [work.said["helper"]] and "tid" not in naps[0]
