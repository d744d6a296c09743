"""What some kernels' schedulers do to a tracer: preempt it, hide switches, and move sleepers."""
import os
import re
import subprocess
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pytest

from counters import assert_on_cpu, kernel_figures, status_of
from harness import BUILD, CPUS, EMULATED, MS, host_pids, running_on, total, two_cpus, wait_until
from rights import skip_unless_allowed

ROUNDS = 100 if EMULATED else 300
FILTER_SIZE = 1 << 17


def beside_a_real_time_task(lab, launch, *views):
    """Checks what is always exact. Returns the run, and how many rounds each process made."""
    skip_unless_allowed(["chrt"])
    work = lab.workload("scheduling", "real-time", ROUNDS, cpu=CPUS[-1])
    run = launch("-s", *views, "-p", work.pid)
    run.await_record("start")
    work.work()
    run.stop().check_sums()
    others = work.said["other_rounds"]
    assert Counter(record["status"] for record in run.all("exit")) == {7: ROUNDS, 8: others, 0: 1}
    assert len(run.all("spawn")) == len(run.all("process")) - 1 == ROUNDS + others + 1
    return run, (ROUNDS, others)


def execs_and_calls_missed(run, rounds):
    calls = run.one("syscall", scope="total", name="getpgid")["calls"]
    return (sum(len(range(0, each, 10)) for each in rounds) - len(run.all("exec")),
            20 * sum(rounds) - calls)


@pytest.mark.short
@pytest.mark.alone
def test_every_count_is_exact_beside_a_real_time_task(lab):
    run, rounds = beside_a_real_time_task(
        lab, lab.watch, "-b", "-i", "50ms", "--probe-all", "-f", "make_calls", "--chain",
        "t:syscalls:sys_enter_getpgid -> t:syscalls:sys_exit_getpgid")
    assert run.call_counts() == {"make_calls": (sum(rounds), sum(rounds))}
    assert run.one("chain", scope="total")["completed"] == 20 * sum(rounds)
    assert execs_and_calls_missed(run, rounds) == (0, 0) and not run.one("end")["lost"]["hooks"]


@pytest.mark.alone
def test_without_tracefs_forks_and_exits_are_exact_and_the_rest_a_counted_loss(bpf_lab):
    run, rounds = beside_a_real_time_task(bpf_lab, lambda *args: bpf_lab.start(
        bpf_lab.as_nobody("--format", "json", *args, caps=("bpf", "perfmon"))))
    assert 0 <= sum(execs_and_calls_missed(run, rounds)) <= run.one("end")["lost"]["hooks"]


@two_cpus
@pytest.mark.short
@pytest.mark.alone
def test_a_sleeper_that_is_moved_is_not_waiting(lab):
    """The kernel's schedstat takes the naps for waits too, so the workload gives the bound."""
    work = lab.workload("scheduling", "moved-sleeper", 8)
    run = lab.watch("-t", "-b", "-i", "70ms", "-p", work.pid)
    work.work()
    rows = run.stop().check_sums().all("cpu", scope="total", tid=work.said["napper"])
    # The bound leaves out a wait after a nap's timer has started, or late in the thread's exit.
    assert 0 < total(rows, "wait_ns") < work.said["most_wait_ns"] + 50 * MS
    assert total(run.all("blame", scope="total"), "wait_ns") == pytest.approx(
        run.one("process")["wait_ns"], rel=0.01)


@two_cpus
@pytest.mark.alone
def test_the_wait_of_an_exiting_thread_is_blamed_in_each_interval(lab):
    skip_unless_allowed(["chrt"])
    work = lab.workload("scheduling", "preempted-exit", 400, cpu=CPUS[-1])
    run = lab.watch("-b", "-i", "50ms", "-p", work.pid)
    work.work()
    assert run.stop().one("process")["wait_ns"] > 200 * MS
    for interval in run.all("interval"):
        waited, blamed = (total(run.all(kind, scope="interval", time=interval["time"]), "wait_ns")
                          for kind in ("cpu", "blame"))
        assert blamed == pytest.approx(waited, abs=10 * MS)


@pytest.mark.short
@pytest.mark.parametrize("spin_ms", [0, 100], ids=["gone-at-once", "lasting"])
def test_naming_another_thread_leaves_the_process_its_name(lab, spin_ms):
    work = lab.workload("scheduling", "name-threads", spin_ms)
    run = lab.watch("-t", work.name)
    work.work()
    run.stop().check_sums()
    threads = [work.pid, *(spawn["child"] for spawn in run.all("spawn"))]
    assert {row["tid"]: row["thread_comm"] for row in run.all("cpu", scope="total")} == dict(
        zip(threads, [work.name, "worker-0", "worker-1", "worker-2"]))
    assert run.one("process")["comm"] == work.name


@contextmanager
def hidden(run, pid):
    """Makes procstat's hooks take a member for a bystander, as if the kernel hid its switches."""
    symbols = subprocess.check_output(["readelf", "-sW", BUILD / "bpf/core.linked.o"], text=True,
                                      stderr=subprocess.DEVNULL)
    offset = int(re.search(r": (\w+) .* filter$", symbols, re.M)[1], 16)
    mapped = re.findall(r"^(\w+)-(\w+) rw-s .*bpf-map", Path(f"/proc/{run.pid}/maps").read_text(),
                        re.M)
    start, = (int(start, 16) for start, end in mapped
              if 0 < int(end, 16) - int(start, 16) - 4 * FILTER_SIZE <= 16384)
    place = start + offset + 4 * (pid % FILTER_SIZE)
    with open(f"/proc/{run.pid}/mem", "r+b", buffering=0) as memory:
        count = os.pread(memory.fileno(), 4, place)
        assert count == (1).to_bytes(4, "little")
        os.pwrite(memory.fileno(), bytes(4), place)
        yield
        os.pwrite(memory.fileno(), count, place)


def hide_one_switch_in(lab):
    """Returns the run and the kernel's figures for each of two spins, or None if more was hidden.
    The workload is a real-time task, but a kernel thread of higher priority can preempt it."""
    work = lab.workload("scheduling", "spin", 300, cpu=CPUS[-1], prefix=["chrt", "--fifo", "1"])
    run = lab.watch("-i", "1h", "-p", work.pid)
    first = work.measured_work()
    before = kernel_figures(work.pid)
    with running_on(CPUS[:-1]), hidden(run, work.pid):
        work.go().let_run(100 * MS)
    status = status_of(work.pid)
    work.expect("done")
    second = work.counted_since(before)
    run.stop()
    switches = int(status["voluntary_ctxt_switches"]) + int(status["nonvoluntary_ctxt_switches"])
    return (run, [first, second]) if switches == before.switches else None


@two_cpus
@host_pids
@pytest.mark.alone
def test_a_hidden_switch_in_is_recovered(bpf_lab):
    run, spins = wait_until(lambda: hide_one_switch_in(bpf_lab), "a spin with no switch in it")
    assert_on_cpu(run.check_sums().one("process")["oncpu_ns"], sum(one.cpu_ns for one in spins),
                  sum(one.steal_ns for one in spins))


@host_pids
@pytest.mark.parametrize("reaped", [True, False], ids=["reaped", "zombie"])
def test_a_thread_whose_exit_and_last_switch_were_hidden_is_found(bpf_lab, reaped):
    work = bpf_lab.workload("scheduling", "spin", 1)
    run = bpf_lab.watch("-i", "1h" if reaped else "200ms", work.name)
    work.work()
    kernel_figures(work.pid)
    with hidden(run, work.pid):
        work.process.stdin.close()
        wait_until(lambda: status_of(work.pid)["State"][0] == "Z", "the exit")
        Path(f"/proc/{work.pid}/syscall").read_text()
    if reaped:
        work.process.wait()
    assert run.await_record("process")["status"] == run.one("exit")["status"] == 0
    run.stop().check_sums()


@two_cpus
@pytest.mark.host
def test_an_interval_interrupts_only_the_cpus_that_run_a_member(bpf_lab):
    work = bpf_lab.workload("storm", 60, 10_000, cpu=CPUS[0])
    run = bpf_lab.watch("-i", "20ms", "-p", work.pid, prefix=[
        "taskset", "-c", CPUS[-1], "strace", "-e", "bpf", "-o", "calls.txt"])
    work.work()
    work.end()
    run.finish()
    interrupted = re.findall(r"TEST_RUN_ON_CPU, cpu=(\d+)", (bpf_lab.dir / "calls.txt").read_text())
    assert set(interrupted) == {str(CPUS[0])}
