"""The time budget: all of a thread's time, why it slept, and who is asleep now."""
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from counters import kernel_figures, status_of, steal_ns
from harness import (CPUS, MS, URGENT, assert_budget_adds_up, lasting, running_on, tolerance, total,
                     two_cpus, wait_until)
from rights import skip_unless_allowed

LENGTH_MS = lasting(300)
# For each mode of the workload: the reason, the system calls that can give it, and if it is idle.
SLEEPS = {
    "timer": ("timer", ["clock_nanosleep"], True),
    "poll": ("poll", ["poll", "ppoll"], True),
    "parked": ("lock", ["futex"], True),
    "child": ("child", ["wait4"], True),
    "vfork": ("child", ["clone"], True),
    "stopped": ("stopped", [None], False),
    "pipe": ("io", ["readv"], True),
    "client": ("io", ["readv"], True),  # it has sent nothing, so it is a subscriber
    "server": ("io", ["readv"], True),
    "mutex": ("lock", ["futex"], False),
    "flock": ("lock", ["flock"], False),
    "disk": ("disk", ["fdatasync"], False),
    "major": ("fault", [None], False),
}
SHORT = {"server"}  # test_wakers.py covers a mutex on the other kernels


def run_mode(lab, mode, *options, limit=None):
    work = lab.workload("stall", mode, LENGTH_MS, cpu=CPUS[-1])
    if limit:
        limit.add(work.pid)
    run = lab.watch("-i", "100ms", *options, "-p", work.pid)
    stolen = work.measured_work().steal_ns
    return work, run.stop().check_sums(), stolen


def assert_slept(measured_ns, own_ns, stolen_ns):
    """The workload's own figure is its wall time less the kernel's on-CPU and wait times for it."""
    slack = tolerance(0.02) * own_ns
    assert -slack - stolen_ns <= measured_ns - own_ns <= slack


@pytest.mark.parametrize("mode", [pytest.param(mode, marks=[pytest.mark.short] * (mode in SHORT))
                                  for mode in SLEEPS])
@pytest.mark.alone
def test_a_planted_sleep_has_its_reason_and_length(bpf_lab, request, mode):
    """On an idle CPU the kernel's CPU clock starts at the wake-up, and procstat's at the switch-in.
    The disk is slow, so that its sleeps are long beside that difference on any machine."""
    reason, calls, idle = SLEEPS[mode]
    limit = request.getfixturevalue("slow_disk") if reason in ("disk", "fault") else None
    work, run, stolen = run_mode(bpf_lab, mode, "-t", limit=limit)
    sleeps = [sleep for sleep in run.all("sleep", scope="total", tid=work.pid, reason=reason)
              if sleep["syscall"] in calls]
    idle_ns = total(sleeps, "idle_ns")
    measured = idle_ns if idle else total(sleeps, "sleep_ns") - idle_ns
    assert_slept(measured, work.said["slept"], stolen)
    assert_budget_adds_up(run)


@pytest.mark.host
@pytest.mark.alone
def test_a_threads_sleep_is_its_own_clocks_beside_a_competitor(lab):
    """As a command with no input it waits for no go-ahead, so the planted sleeps are all."""
    lab.workload("burn", "spin", 600_000, cpu=CPUS[-1]).go()
    stolen = steal_ns()
    said = lab.launch("-o", "run.jsonl", "--", "taskset", "-c", CPUS[-1], lab.copy("burn"), "duty",
                      LENGTH_MS, stdin=subprocess.DEVNULL).finish().text
    stolen = steal_ns() - stolen
    budget = lab.saved("run.jsonl").check_sums().one("budget", scope="total")
    assert budget["wait_ns"] > 0
    assert_slept(budget["sleep_ns"], int(re.search(r"slept (\d+)", said)[1]), stolen)


@two_cpus
@pytest.mark.host
@pytest.mark.alone
def test_a_thread_that_is_woken_during_its_switch_out_keeps_its_reason(bpf_lab):
    work = bpf_lab.workload("stall", "directory", 1000, prefix=URGENT)
    run = bpf_lab.watch("-p", work.pid)
    work.work()
    sleeps = run.stop().all("sleep", scope="total", syscall="getdents64")
    assert {(one["reason"], one["uninterruptible"]) for one in sleeps if one["wchan"]} == {
        ("other", True)}


@pytest.mark.host
@pytest.mark.parametrize("mode", ["contended", "bursts", "user"])
def test_the_budget_adds_up_to_the_threads_lives(lab, mode):
    neighbour = lab.workload("burn", "pester", 600_000, cpu=CPUS[-1]).go()
    work, run, _ = run_mode(lab, mode, "-t")
    neighbour.process.kill()
    assert_budget_adds_up(run)
    assert run.one("budget", scope="total", tid=work.pid)["thread_ns"] == run.one("end")["span_ns"]
    waits = run.one("wait", scope="total")
    budgets = run.all("budget", scope="total")
    assert waits["max_ns"] == max(budget["wait_max_ns"] for budget in budgets)
    assert waits["total_ns"] == pytest.approx(run.one("process")["wait_ns"], rel=0.01)


@two_cpus
@pytest.mark.alone
def test_a_thread_that_is_reaped_before_its_last_switch_keeps_its_life(bpf_lab):
    """The run ends meanwhile, and its last boundary cannot find the thread."""
    skip_unless_allowed(["chrt"])
    work = bpf_lab.workload("scheduling", "reap-early", 900, cpu=CPUS[-1])
    with running_on(CPUS[:-1]):
        run = bpf_lab.watch("-i", "1h", "-p", work.pid)
        work.go().expect("reaped")
        run.stop().check_sums()
    assert run.one("budget", scope="total", pid=run.one("spawn")["child"])["thread_ns"] > 300 * MS


def is_on_a_mutex(tid):
    """FUTEX_WAIT_PRIVATE for the value 2, and not the barrier that comes before it."""
    return Path(f"/proc/{tid}/syscall").read_text().split()[2:4] == ["0x80", "0x2"]


@pytest.mark.short("x86_64")
def test_sleeps_from_before_the_run_count_and_are_listed(any_lab):
    work = any_lab.workload("stall", "deadlock", 0)
    work.work()
    tasks = sorted(map(int, os.listdir(f"/proc/{work.pid}/task")))
    wait_until(lambda: all(is_on_a_mutex(tid) for tid in tasks if tid != work.pid), "the deadlock")
    wchan = Path(f"/proc/{max(set(tasks) - {work.pid})}/wchan").read_text()
    wchan = None if wchan == "0" else wchan  # Linux 5.10 on x86 has none
    kernel_figures(work.pid)
    run = any_lab.watch("-i", "200ms", "-o", "-", "-o", "run.txt", work.name)
    run.await_record("interval", count=4)
    run.stop().check_sums()

    budget, span = run.one("budget", scope="total"), run.one("end")["span_ns"]
    assert (budget["thread_ns"], budget["sleep_ns"], budget["oncpu_ns"]) == (3 * span, 3 * span, 0)
    reasons = {sleep["reason"]: sleep["sleep_ns"] for sleep in run.all("sleep", scope="total")}
    assert reasons == ({"lock": 2 * span, "io": span} if any_lab.backend == "bpf" else
                       {None: 3 * span})
    assert sorted(blocked["tid"] for blocked in run.all("blocked")) == tasks
    stuck = run.all("blocked", reason="lock", syscall="futex", idle=False)
    assert len(stuck) == 2 and all(one["wchan"] == wchan for one in stuck)
    assert all(one["for_ns"] >= span for one in stuck)
    assert len(run.all("asleep", reason="lock", threads=2)) == len(run.all("interval"))
    assert [finding["cause"] for finding in run.all("finding")] == ["hung"]

    intervals, summary = (any_lab.dir / "run.txt").read_text().split("Summary of")
    row = rf"^ *{work.pid} {work.name} +2 +\S+ lock +futex(?: +{wchan})?$"
    assert re.search(row, intervals.split("(nothing ran)\n")[1], re.M)
    assert re.search(row, summary.split("Asleep at the end")[1], re.M)
    assert summary.splitlines()[1].endswith(f" on {os.uname().nodename}")
    assert summary.index("Where the time") < summary.index("Processes") < summary.index("Findings")


def stat_of(pid):
    """Minor faults, major faults, and user and system time in nanoseconds."""
    words = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    tick = 1000 * MS // os.sysconf("SC_CLK_TCK")
    return int(words[7]), int(words[9]), int(words[11]) * tick, int(words[12]) * tick


@pytest.mark.host
@pytest.mark.parametrize("mode", ["user", "kernel", "minor", "major"])
@pytest.mark.parametrize("backend", ["bpf", "proc"])
def test_usage_is_the_kernels(request, backend, mode):
    lab = request.getfixturevalue(f"{backend}_lab")
    if mode == "major":
        lab.dir = request.getfixturevalue("storage")
    work = lab.workload("stall", mode, 500)
    kernel_figures(work.pid)
    before = stat_of(work.pid)
    run = lab.watch("-i", "1h", "-p", work.pid)
    work.work()
    kernel_figures(work.pid)
    minor, major, user, system = (b - a for a, b in zip(before, stat_of(work.pid)))
    budget = run.stop().check_sums().one("budget", scope="total")
    assert (budget["minor_faults"], budget["major_faults"]) == (minor, major)
    assert mode != "major" or major > 10
    assert mode != "minor" or minor > 1000
    assert [budget["user_ns"], budget["system_ns"]] == pytest.approx([user, system], abs=30 * MS)


@pytest.mark.host
@pytest.mark.alone
def test_steal_is_the_hypervisors(bpf_lab):
    """It is what the scheduler left out of the CPU clock of a thread that held its CPU."""
    work = bpf_lab.workload("stall", "user", 500, cpu=CPUS[-1])
    run = bpf_lab.watch("-i", "100ms", "-p", work.pid)
    before = steal_ns()
    kernel = work.measured_work()
    budget = run.stop().check_sums().one("budget", scope="total")
    if budget["steal_ns"] is None:
        pytest.skip("this kernel keeps no steal time for its run queues")
    assert budget["steal_ns"] <= steal_ns() - before + MS
    assert budget["oncpu_ns"] - budget["steal_ns"] == pytest.approx(kernel.cpu_ns, rel=0.01)


@pytest.mark.alone
@pytest.mark.parametrize("mode, neighbour", [
    ("user", False), pytest.param("user", True, marks=pytest.mark.short), ("bursts", True)])
@pytest.mark.lengthy
def test_throttled_time_is_cpu_stats_and_is_blamed_on_nobody(bpf_lab, quota, mode, neighbour):
    hog = neighbour and bpf_lab.workload("burn", "spin", 600_000, cpu=CPUS[-1]).go()
    work = bpf_lab.workload("stall", mode, 2000, cpu=CPUS[-1])
    quota.add(work.pid)
    plain = bpf_lab.watch("-i", "130ms", "-p", work.pid)
    blamed = bpf_lab.watch("-i", "130ms", "-b", "-p", work.pid)
    work.work()
    kernel_figures(work.pid)
    # The cgroup can be throttled once more as its thread falls asleep, which delays nobody.
    # cpu.stat counts that only at the period's end, so it is read now.
    throttled_ns = quota.throttled_ns()
    for run in plain, blamed:
        budget = run.stop().check_sums().one("budget", scope="total")
        assert budget["throttled_ns"] == pytest.approx(throttled_ns, rel=tolerance(0.08))
        assert budget["throttled_ns"] > 300 * MS
        assert_budget_adds_up(run)
    assert blamed.one("blame", scope="total", by_comm="(throttled)", by_pid=None)[
        "wait_ns"] == budget["throttled_ns"]
    assert total(blamed.all("blame", scope="total"), "wait_ns") == pytest.approx(
        blamed.one("process")["wait_ns"], rel=0.01)
    if hog:
        assert blamed.one("blame", scope="total", by_pid=hog.pid)["wait_ns"] <= (
            blamed.one("process")["wait_ns"] - budget["throttled_ns"])
    else:
        assert plain.all("finding")[0]["cause"] == "throttled"


def test_a_frozen_process_is_stopped(bpf_lab, cgroup):
    work = bpf_lab.workload("stall", "timer", 600_000).go()
    (cgroup / "cgroup.procs").write_text(str(work.pid))
    run = bpf_lab.watch("-i", "100ms", "-p", work.pid)
    (cgroup / "cgroup.freeze").write_text("1")
    run.await_record("asleep", reason="stopped", count=3)
    assert run.stop().check_sums().one("blocked")["reason"] == "stopped"
    _, *whole = run.all("sleep", scope="interval", reason="stopped")
    assert whole and all(one["sleep_ns"] == one["span_ns"] for one in whole)


def test_a_stop_is_the_one_reason_that_every_back_end_knows(any_lab):
    work = any_lab.workload("stall", "timer", 600_000).go()
    os.kill(work.pid, signal.SIGSTOP)
    wait_until(lambda: status_of(work.pid)["State"][0] == "T", "a stop")
    run = any_lab.watch("-i", "100ms", "-p", work.pid)
    run.await_record("interval", count=2)
    assert run.stop().check_sums().one("sleep", scope="total")["reason"] == "stopped"
    assert run.one("finding")["cause"] == "stopped"
    budget = run.one("budget", scope="total")
    unknown = {name for name, value in budget.items() if value is None}
    assert unknown - {"steal_ns"} == {
        "bpf": set(), "proc": {"throttled_ns", "wait_max_ns", "reclaim_ns", "busiest_ns"},
        "ftrace": {"throttled_ns", "user_ns", "system_ns", "minor_faults", "major_faults",
                   "reclaim_ns", "busiest_ns"},
    }[any_lab.backend]


@pytest.mark.host
def test_a_process_that_joins_asleep_is_counted_from_then(bpf_lab, cgroup):
    work = bpf_lab.workload("stall", "timer", 300)
    run = bpf_lab.watch("-i", "1h", "--cgroup", cgroup)
    kernel_figures(work.pid)
    (cgroup / "cgroup.procs").write_text(str(work.pid))
    work.work()
    (cgroup.parent / "cgroup.procs").write_text(str(work.pid))
    budget = run.stop().check_sums().one("budget", scope="total")
    assert budget["thread_ns"] == run.one("process")["wall_ns"]
    assert {sleep["reason"] for sleep in run.all("sleep")} == {"io", "timer"}
    assert_budget_adds_up(run)


@pytest.mark.host
def test_a_process_that_left_busy_and_comes_back_asleep_is_asleep(bpf_lab, cgroup):
    bpf_lab.workload("burn", "pester", 600_000, cpu=CPUS[-1]).go()
    work = bpf_lab.workload("stall", "user", 500, cpu=CPUS[-1])
    (cgroup / "cgroup.procs").write_text(str(work.pid))
    run = bpf_lab.watch("-i", "100ms", "--cgroup", cgroup)
    work.go().let_run(10 * MS)
    (cgroup.parent / "cgroup.procs").write_text(str(work.pid))
    work.expect("done")
    kernel_figures(work.pid)
    (cgroup / "cgroup.procs").write_text(str(work.pid))
    run.await_record("interval", count=len(run.all("interval")) + 3)
    assert run.stop().check_sums().one("blocked")["syscall"] == "read"
    assert run.one("budget", scope="total")["sleep_ns"] >= 200 * MS
    assert_budget_adds_up(run)


@pytest.mark.host
def test_short_lived_processes_keep_their_budgets(lab):
    work = lab.workload("storm", 300, 0, cpu=CPUS[-1])
    run = lab.watch("-i", "30ms", "-p", work.pid)
    work.measured_work()
    run.stop().check_sums()
    budgets = {budget["proc_id"]: budget for budget in run.all("budget", scope="total")}
    assert len(run.all("process")) == len(budgets) == 301
    assert total(budgets.values(), "thread_ns") == pytest.approx(
        total(run.all("process"), "wall_ns"), rel=0.02)
