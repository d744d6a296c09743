"""Times, against the kernel's own figures for the same run."""
import os

import pytest

from counters import assert_on_cpu, kernel_figures, steal_ns, timer_interrupts
from harness import CPUS, EMULATED, MS, lasting, tolerance, total, two_cpus


@pytest.mark.parametrize("mode, length", [("spin", 1000), ("duty", 1500)])
@pytest.mark.alone
def test_on_cpu_time_is_the_cpu_clock(lab, mode, length):
    work = lab.workload("burn", mode, length, cpu=CPUS[-1])
    run = lab.watch("-i", "130ms", work.name)
    kernel = work.measured_work()
    run.stop().check_sums()
    row = run.one("cpu", scope="total")
    assert (row["cpu"], row["pid"], row["comm"]) == (CPUS[-1], work.pid, work.name)
    assert_on_cpu(row["oncpu_ns"], kernel.cpu_ns, kernel.steal_ns)
    assert 0 < row["switches"] <= kernel.switches
    assert row["switches"] - row["preemptions"] == kernel.switches - kernel.preemptions


@pytest.mark.alone
def test_wait_beside_a_competitor(lab):
    lab.workload("burn", "spin", 60_000, cpu=CPUS[-1]).go()
    work = lab.workload("burn", "spin", lasting(800), cpu=CPUS[-1])
    run = lab.watch("-i", "10ms" if not EMULATED else "100ms", work.name)
    kernel = work.measured_work()
    run.stop().check_sums()
    process = run.one("process")
    assert kernel.wait_ns > 250 * MS
    assert process["wait_ns"] == pytest.approx(kernel.wait_ns, rel=tolerance(0.03))
    assert_on_cpu(process["oncpu_ns"], kernel.cpu_ns, kernel.steal_ns)
    assert process["preemptions"] == pytest.approx(kernel.preemptions, rel=0.03)


def assert_fills_every_interval(run):
    """A task that never sleeps is on its CPU or waiting for it, from first to last."""
    spans = [interval["span_ns"] for interval in run.all("interval")]
    rows = run.all("cpu", scope="interval")
    assert [row["span_ns"] for row in rows] == spans
    for row in rows:
        assert row["oncpu_ns"] <= row["span_ns"] + 10_000
        assert row["oncpu_ns"] + row["wait_ns"] == pytest.approx(
            row["span_ns"], abs=tolerance(0.01) * row["span_ns"])


@pytest.mark.alone
def test_a_spinner_from_before_fills_every_interval(lab):
    work = lab.workload("burn", "spin", 600_000, cpu=CPUS[-1]).go()
    run = lab.watch("-i", "400ms", "-d", "1400ms", work.name).finish().check_sums()
    assert_fills_every_interval(run)
    if not EMULATED:
        assert len(run.all("interval")) == 4
        assert run.all("interval")[-1]["span_ns"] < 300 * MS


@two_cpus
@pytest.mark.alone
def test_a_starved_task_shows_its_open_wait(lab):
    """It is kept off the CPU for far longer than an interval, from before the start."""
    lab.workload("burn", "spin", 600_000, cpu=CPUS[-1]).go()
    work = lab.workload("burn", "spin", 600_000, cpu=CPUS[-1])
    os.sched_setscheduler(work.go().pid, os.SCHED_IDLE, os.sched_param(0))
    run = lab.watch("-i", "200ms", "-d", "700ms", work.name, prefix=["taskset", "-c", CPUS[0]])
    assert_fills_every_interval(run.finish().check_sums())
    assert run.one("process")["wait_ns"] > 0.9 * run.one("end")["span_ns"]


@two_cpus
@pytest.mark.alone
def test_time_goes_to_the_cpu_that_it_was_spent_on(lab):
    work = lab.workload("burn", "hop", 800)
    run = lab.watch("-i", "50ms", work.name)
    kernel = work.measured_work()
    rows = run.stop().check_sums().all("cpu", scope="total")
    assert sorted(row["cpu"] for row in rows) == sorted(CPUS)[:len(rows)] and len(rows) > 1
    assert_on_cpu(total(rows, "oncpu_ns"), kernel.cpu_ns, kernel.steal_ns)
    assert min(row["oncpu_ns"] for row in rows) > 0.3 * kernel.cpu_ns / len(rows)


@two_cpus
@pytest.mark.alone
def test_hrtimer_time_goes_to_the_interrupted_process_alone(lab):
    name, ms = lab.new_name(), lasting(500)
    timed = lab.workload("burn", "timer", ms, cpu=CPUS[-1], name=name)
    plain = lab.workload("burn", "spin", ms, cpu=CPUS[0], name=name)
    asleep = lab.workload("burn", "spin", 0, cpu=CPUS[-1], name=name)
    kernel_figures(asleep.pid)
    run = lab.watch(name)
    before = timer_interrupts(CPUS[-1])
    if not EMULATED:  # emulated CPUs take turns, and two busy ones get no more than their ticks
        plain.go()
    timed.work()
    fired = timer_interrupts(CPUS[-1]) - before
    (plain.go() if EMULATED else plain).expect("done")
    run.stop().check_sums()
    timed, plain, asleep = (run.one("process", pid=work.pid) for work in (timed, plain, asleep))
    # Whatever else ran on that CPU took its share of the interrupts.
    share = min(timed["oncpu_ns"] / (ms * MS), 1)
    assert 0.95 * fired * share - 50 <= timed["hrtimer_count"] <= fired
    assert timed["hrtimer_count"] > (2 if EMULATED else 5) * plain["hrtimer_count"] > 0
    assert timed["hrtimer_ns"] > plain["hrtimer_ns"] > 0
    assert asleep["hrtimer_count"] == asleep["hrtimer_ns"] == asleep["oncpu_ns"] == 0


@pytest.mark.alone
def test_softirq_time_is_taken_out_of_run_time(lab):
    work = lab.workload("burn", "packets", 500, cpu=CPUS[-1])
    run = lab.watch("-i", "10ms" if not EMULATED else "100ms", work.name)
    kernel = work.measured_work()
    process = run.stop().check_sums().one("process")
    assert_on_cpu(process["oncpu_ns"], kernel.cpu_ns, kernel.steal_ns)
    assert 0.05 < process["softirq_ns"] / process["oncpu_ns"] < 0.8


@pytest.mark.alone
def test_renamed_threads_are_counted(lab):
    work = lab.workload("burn", "threads", 500)
    run = lab.watch("--threads", work.name)
    stolen = steal_ns()
    work.work()
    work.process.stdin.close()
    usage = os.wait4(work.pid, 0)[2]
    process = run.await_record("process")
    rows = run.stop().check_sums().all("cpu", scope="total")
    assert {row["thread_comm"] for row in rows} == {work.name, "first", "second"}
    assert {(row["pid"], row["comm"]) for row in rows} == {(work.pid, work.name)}
    assert {row["tid"] for row in rows} == {work.pid, *(s["child"] for s in run.all("spawn"))}
    # wait4 also counts the process's start-up, from before the run.
    assert_on_cpu(process["oncpu_ns"], (usage.ru_utime + usage.ru_stime) * 1e9,
                  steal_ns() - stolen, 0.02 if not EMULATED else 0.2)


def test_a_process_outlives_its_main_thread(lab):
    work = lab.workload("burn", "headless", 400)
    run = lab.watch("-p", work.pid)
    work.go()
    process = run.finish().check_sums().one("process")
    assert run.one("exit")["status"] == process["status"] == 7
    assert process["oncpu_ns"] + process["wait_ns"] > 390 * MS


@pytest.mark.alone
def test_short_lived_children_add_up_to_wait4(lab):
    work = lab.workload("storm", 100, 5000, cpu=CPUS[-1])
    run = lab.watch("-p", work.pid)
    stolen = steal_ns()
    work.work()
    work.end()
    children = run.finish().check_sums().all("process", ppid=work.pid)
    assert len(children) == len({child["proc_id"] for child in children}) == 100
    assert {child["parent_id"] for child in children} == {
        run.one("process", pid=work.pid)["proc_id"]}
    assert_on_cpu(total(children, "oncpu_ns"), work.said["children_ns"],
                  steal_ns() - stolen, 0.03)
