"""User probes stay out of the processes that are not members, and missed time is reported."""
import os
import re
import signal

import pytest

from counters import other_threads_of, status_of
from drivers import Workload
from harness import CPUS, total, two_cpus, wait_until
from rights import skip_unless_allowed
from test_harm import NO_CORE

STEP = ["-f", "callers_step"]
BOTH_WAYS = pytest.mark.parametrize("returns", ["auto", "always"])


def ask(work, command):
    print(command, file=work.process.stdin, flush=True)
    work.expect("done")
    return work.said


def is_probed(work):
    return ask(work, "look")["probed"]


def under_another_name(lab, work):
    """Starts a process that runs the same file, and is no member by name either."""
    link = lab.dir / lab.new_name()
    link.hardlink_to(lab.dir / work.name)
    return Workload(lab.popen([link]), link.name, False)


def preemptions(tid):
    return int(status_of(tid)["nonvoluntary_ctxt_switches"])


def unprobed_us(run):
    lost = run.one("end")["lost"]["unprobed_us"]
    assert lost == sum(interval["lost"]["unprobed_us"] for interval in run.all("interval"))
    return lost


def await_counting(run, work):
    """Returns the calls so far, once those that the workload makes are being counted."""
    def counted():
        ask(work, "call")
        run.catch_up()
        return total(run.all("func", scope="interval"), "calls")
    before = counted()
    wait_until(lambda: counted() > before, "calls to be counted")
    return counted()


def assert_narrowing_keeps_every_call(lab, run, work):
    """Starts an outsider while the workload spins, and ends the run."""
    outsider = under_another_name(lab, work)
    wait_until(lambda: not is_probed(outsider), "the outsider's own code")
    calls = ask(work, "stop")["calls"]
    assert run.stop().call_counts() == {"callers_step": (calls, calls)}
    assert total(run.all("count", scope="total"), "hits") == calls and not unprobed_us(run)
    assert "the probes are now confined to the target" in run.errors


@pytest.mark.short("x86_64")
@BOTH_WAYS
def test_only_members_are_probed_and_each_call_counts_once(bpf_lab, returns):
    first = bpf_lab.workload("callers")
    second, earlier = (bpf_lab.workload("callers", name=first.name) for _ in range(2))
    run = bpf_lab.watch(*STEP, "--count", "uretprobe:callers_step", "--return-probes", returns,
                        "-p", f"{first.pid},{second.pid}")
    later = bpf_lab.workload("callers", name=first.name)
    assert [ask(work, "call")["probed"] for work in (first, second, earlier, later)] == [1, 1, 0, 0]
    assert run.stop().check_sums().call_counts() == {"callers_step": (200, 200)}
    assert total(run.all("count", scope="total"), "hits") == 200
    assert not unprobed_us(run) and not is_probed(first)


@pytest.mark.host
def test_an_outsider_that_copies_its_code_lives(bpf_lab):
    work = bpf_lab.workload("outlive", "move-later")
    run = bpf_lab.watch("-f", "outlive_step", "-p", work.pid)
    outsider = bpf_lab.workload("outlive", "move-later", name=work.name, prefix=NO_CORE)
    outsider.work()
    assert outsider.end() == 0 and run.stop().call_counts() == {"outlive_step": (0, 0)}


@pytest.mark.host
def test_probe_all_reaches_outsiders_and_counts_only_members(lab):
    work = lab.workload("callers")
    outsider = lab.workload("callers", name=work.name)
    run = lab.watch(*STEP, "--probe-all", "-p", work.pid)
    assert ask(outsider, "call")["probed"] and ask(work, "fork") and ask(work, "call")["probed"]
    assert run.stop().call_counts() == {"callers_step": (100, 100)} and not unprobed_us(run)


def test_a_new_member_is_attached_and_the_time_until_then_is_lost(bpf_lab):
    work = bpf_lab.workload("callers")
    run = bpf_lab.watch(*STEP, "-i", "10ms", "-o", "-", "-o", "run.txt", "-p", work.pid)
    with run.suspended():
        ask(work, "fork")
        ask(work, "call")
    before = await_counting(run, work)
    ask(work, "call")
    assert run.stop().function("callers_step")["calls"] == before + 100 < work.said["calls"]
    assert 0 < unprobed_us(run) * 1000 < run.one("process", pid=work.said["pid"])["wall_ns"]
    assert re.search(r"Lost: [\d.]+[um]?s in which a process was not probed",
                     (bpf_lab.dir / "run.txt").read_text())


@pytest.mark.host
def test_a_member_that_came_and_went_unprobed_is_reported(bpf_lab):
    work = bpf_lab.workload("callers")
    run = bpf_lab.watch(*STEP, "-o", "-", "-o", "run.txt", "-p", work.pid)
    with run.suspended():
        child = ask(work, "fork")["pid"]
        ask(work, "call")
        ask(work, "exit")
    assert run.stop().call_counts() == {"callers_step": (0, 0)}
    assert 0 < unprobed_us(run) <= run.one("process", pid=child)["wall_ns"] // 1000 + 1
    assert "\nNo call seen: callers_step\n" in (bpf_lab.dir / "run.txt").read_text()


def test_a_child_outside_the_target_loses_the_breakpoints_that_it_inherited(bpf_lab):
    work = bpf_lab.workload("callers")
    run = bpf_lab.watch(*STEP, "--no-follow", "-p", work.pid)
    ask(work, "fork")
    wait_until(lambda: not ask(work, "call")["probed"], "the child's own code")
    ask(work, "exit")
    assert ask(work, "call")["probed"]
    assert run.stop().call_counts() == {"callers_step": (100, 100)} and not unprobed_us(run)


def test_probes_follow_a_process_out_of_a_cgroup_and_back(bpf_lab, cgroup):
    work = bpf_lab.workload("callers")
    (cgroup / "inner/cgroup.procs").write_text(str(work.pid))
    run = bpf_lab.watch(*STEP, "-i", "10ms", "--cgroup", cgroup / "inner")
    assert ask(work, "call")["probed"]
    (cgroup / "cgroup.procs").write_text(str(work.pid))
    wait_until(lambda: not is_probed(work), "the probes to go")
    (cgroup / "inner/cgroup.procs").write_text(str(work.pid))
    before = await_counting(run, work)
    ask(work, "call")
    assert run.stop().function("callers_step")["calls"] == before + 100 and unprobed_us(run)


@pytest.mark.short("x86_64")
@BOTH_WAYS
def test_an_outsider_narrows_the_probes_and_no_call_is_missed_or_doubled(bpf_lab, returns):
    work = bpf_lab.workload("callers")
    run = bpf_lab.watch(*STEP, "--count", "uprobe:callers_step", "--return-probes", returns,
                        work.name)
    ask(work, "fork")
    ask(work, "spin")
    assert_narrowing_keeps_every_call(bpf_lab, run, work)


@pytest.mark.short("x86_64")
@two_cpus
def test_a_thread_that_is_preempted_in_a_trap_misses_no_probe_while_they_narrow(bpf_lab):
    """Round-robin threads on one CPU preempt each other anywhere, if the kernel is preemptible."""
    skip_unless_allowed(["chrt"])
    work = bpf_lab.workload("callers")
    run = bpf_lab.watch(*STEP, "--count", "uprobe:callers_step", "--return-probes", "never",
                        work.name)
    for _ in range(8):
        ask(work, "spin")
    threads = other_threads_of(work.pid)
    for tid in threads:
        os.sched_setaffinity(tid, {CPUS[-1]})
        os.sched_setscheduler(tid, os.SCHED_RR, os.sched_param(1))
    before = {tid: preemptions(tid) for tid in threads}
    wait_until(lambda: all(preemptions(tid) > before[tid] for tid in threads), "a whole round")
    assert_narrowing_keeps_every_call(bpf_lab, run, work)


@pytest.mark.host
def test_a_name_is_confined_from_the_start_if_an_outsider_runs_its_file(bpf_lab):
    work = bpf_lab.workload("callers")
    outsider = under_another_name(bpf_lab, work)
    run = bpf_lab.watch(*STEP, work.name)
    assert [ask(each, "call")["probed"] for each in (outsider, work)] == [0, 1]
    assert run.stop().call_counts() == {"callers_step": (100, 100)}


@pytest.mark.host
@pytest.mark.parametrize("backend, view, remedy", [
    ("ftrace", [], "allow BPF"), ("auto", ["--calls"], "leave out --calls"),
    ("bpf", ["--calls"], "leave out --calls")])
def test_ftrace_refuses_a_file_that_an_outsider_runs(ftrace_lab, backend, view, remedy):
    work = ftrace_lab.workload("callers")
    outsider = ftrace_lab.workload("callers", name=work.name)
    ftrace_lab.backend = backend
    errors = ftrace_lab.launch(*STEP, *view, "-p", work.pid).finish(1).errors
    assert f"slow or kill {work.name}[{outsider.pid}], which also runs" in errors
    assert remedy in errors and "--probe-all" in errors


@pytest.mark.parametrize("how", ["exec", "fork"])
def test_ftrace_removes_its_probes_when_an_outsider_appears(ftrace_lab, how):
    work = outsider = ftrace_lab.workload("callers")
    run = ftrace_lab.watch(*STEP, "-i", "10ms", "--no-follow", "-p", work.pid)
    ask(work, "call")
    if how == "exec":
        outsider = ftrace_lab.workload("callers", name=work.name)
    else:
        ask(work, "fork")
        ask(work, "call")
    run.await_text("so they are removed for the rest of the run")
    assert not is_probed(outsider)
    run.await_record("interval", count=len(run.all("interval")) + 2)
    assert run.stop(signal.SIGTERM).check_sums().call_counts() == {"callers_step": (100, 100)}
    assert 0 < unprobed_us(run) * 1000 < run.one("end")["span_ns"]
