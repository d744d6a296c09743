"""What only the ftrace back end has to get right: leaving no trace, sharing, and overruns."""
import os
import signal

import pytest

from counters import children_of, is_alive, kernel_figures, suspend
from harness import CPUS, EMULATED, MS, PROCSTAT, RELEASE, running_on, total, wait_until


def end_by_signal(how):
    return lambda lab, name: lab.watch("--args", name).stop(how)


def kill_everything(lab, name):
    """The watchdog goes too, as when a unit's whole cgroup is killed. The next run clears up."""
    run = lab.watch("--args", name)
    watchdog, = children_of(run.pid)
    os.kill(watchdog, signal.SIGKILL)
    wait_until(lambda: not is_alive(watchdog), "the watchdog to die")
    run.stop(signal.SIGKILL, -signal.SIGKILL)
    lab.launch("-d", "10ms", "-p", os.getpid()).finish()


def fail_to_start(lab, name):
    """It runs out of files once everything is in place."""
    run = lab.launch("--backend", "ftrace", "--args", name, prefix=["prlimit", "--nofile=14"])
    assert "too many open files" in run.finish(1).errors.lower()


ENDINGS = {
    "duration": lambda lab, name: lab.launch("--args", "-d", "100ms", name).finish(),
    "SIGINT": end_by_signal(signal.SIGINT),
    "SIGTERM": end_by_signal(signal.SIGTERM),
    "SIGHUP": end_by_signal(signal.SIGHUP),
    "closed-pipe": lambda lab, name: lab.launch_into_closed_pipe(name).finish(1),
    "failed-start": fail_to_start,
    "SIGKILL-all": kill_everything,
}


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.alone
def test_tracefs_is_left_as_it_was(ftrace_lab, tracefs, ending):
    before = tracefs.settings()
    ENDINGS[ending](ftrace_lab, ftrace_lab.new_name())
    assert tracefs.settings() == before


@pytest.mark.alone
def test_the_watchdog_clears_up_after_sigkill(ftrace_lab, tracefs):
    before = tracefs.settings()
    run = ftrace_lab.watch("--args", ftrace_lab.new_name())
    assert tracefs.instances() != before["instances"]
    os.killpg(run.pid, signal.SIGKILL)
    run.finish(-signal.SIGKILL)
    wait_until(lambda: tracefs.settings() == before, "the watchdog")


@pytest.mark.alone
@pytest.mark.lengthy
def test_two_runs_at_once(ftrace_lab, tracefs):
    before = tracefs.settings()
    work = ftrace_lab.workload("burn", "spin", 400, cpu=CPUS[-1])
    first, second = ftrace_lab.watch(work.name), ftrace_lab.watch(work.name)
    work.work()
    once = first.stop().one("process")
    work.end()
    twice = second.await_record("process")
    second.stop()
    assert once["oncpu_ns"] == pytest.approx(twice["oncpu_ns"], rel=0.1 if EMULATED else 0.02)
    assert once["hrtimer_count"] > 0 and twice["hrtimer_count"] > 0
    assert tracefs.settings() == before


@pytest.mark.parametrize("file, theirs, usual", [
    ("tracing_thresh", "100", "0"),
    ("options/funcgraph-irqs", "0", "1"),
    ("events/sched/sched_process_fork/enable", "1", "0"),
])
@pytest.mark.alone
def test_another_tracer_keeps_its_settings(ftrace_lab, tracefs, file, theirs, usual):
    if not EMULATED:
        pytest.skip("it changes the top level of tracefs, which is done in guests only")
    work = ftrace_lab.workload("burn", "spin", 300)
    tracefs.write(file, theirs)
    try:
        before = tracefs.settings()
        run = ftrace_lab.watch("-p", work.pid)
        assert tracefs.read("current_tracer") == "nop\n"
        work.work()
        assert run.stop().one("process")["hrtimer_count"] > 0
        assert tracefs.settings() == before
        if file.startswith("events"):
            assert "sched_process_fork" in tracefs.read("trace")
    finally:
        tracefs.write(file, usual)
        tracefs.write("trace", "")
    # An instance of its own is enough to keep clear of events, where the kernel allows one.
    if not file.startswith("events") or RELEASE == (6, 1):
        assert run.one("start")["hrtimer_source"] == "local_timer"
        assert "another tracer is using ftrace" in run.errors


@pytest.mark.alone
def test_an_overrun_is_counted_and_no_time_spans_it(ftrace_lab):
    """A target sleeps through a gap that swallows the end of its last slice, a fork and an exit."""
    lab, name, cpu = ftrace_lab, ftrace_lab.new_name(), CPUS[-1]
    sleeper = lab.workload("burn", "spin", 600_000, name=name, cpu=cpu)
    leaver = lab.workload("burn", "spin", 0, name=name, cpu=cpu)
    flood = lab.workload("pingpong", cpu=cpu)
    before = kernel_figures(sleeper.pid)
    run = lab.watch("-i", "100ms", name)
    sleeper.go()
    run.await_record("cpu", pid=sleeper.pid)
    suspend(run.pid)
    # The page that the reader holds is not overwritten, so it is filled first.
    flood.repeat("switch", 1000)
    sleeper.let_run(200 * MS)
    suspend(sleeper.pid)
    used = kernel_figures(sleeper.pid)
    with running_on([cpu]):
        leaver.end()
        newcomer = lab.workload("burn", "spin", 200, name=name, cpu=cpu)
    flood.repeat("switch", 120_000)
    os.kill(run.pid, signal.SIGCONT)
    run.await_record("process", pid=leaver.pid)
    newcomer.work()
    run.stop().check_sums()

    lost = run.one("end")["lost"]["records"]
    assert lost > 1000 and lost == sum(i["lost"]["records"] for i in run.all("interval"))
    process = run.one("process", pid=sleeper.pid)
    assert 0 < process["oncpu_ns"] < (used.cpu_ns - before.cpu_ns - 100 * MS
                                      + used.steal_ns - before.steal_ns)
    assert process["wait_ns"] <= 1.1 * (used.wait_ns - before.wait_ns) + MS
    assert run.one("process", pid=leaver.pid)["status"] is None
    late = run.all("process", pid=newcomer.pid)
    assert total(late, "oncpu_ns") + total(late, "wait_ns") > 190 * MS


def test_it_steps_in_when_the_capabilities_for_bpf_are_gone(ftrace_lab):
    drop = ("mount -t tracefs none /mnt && "
            'exec setpriv --bounding-set=-bpf,-perfmon,-sys_admin "$@"')
    run = ftrace_lab.start(["unshare", "--mount", "sh", "-c", drop, "sh", PROCSTAT,
                            "--format", "json", "--", "sh", "-c", "(:)"]).finish()
    assert run.errors.startswith("procstat: no permission to use BPF; using ftrace")
    assert len(run.notices) == 1 and len(run.all("process")) == 2


def test_a_time_namespace_changes_nothing(lab):
    work = lab.workload("burn", "spin", 300)
    run = lab.watch("-p", work.pid, prefix=["unshare", "--time", "--monotonic", "86400"])
    work.work()
    process = run.stop().check_sums().one("process")
    assert 290 * MS < process["oncpu_ns"] + process["wait_ns"] < run.one("end")["span_ns"]
    assert run.one("end")["span_ns"] < 1000 * 1000 * MS
