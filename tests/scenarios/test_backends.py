"""Choosing a back end and an hrtimer source, and how they compare."""
import re
import subprocess

import pytest

from counters import assert_on_cpu, steal_ns, timer_interrupts
from harness import CPUS, EMULATED, MS, NEW_PID_NAMESPACE, PROCSTAT, lasting, tolerance, total

BEST = {"bpf": "fentry", "ftrace": "function_graph"}


def assert_counts_ticks(lab, source, *options):
    """A pinned spinner is what nearly every timer interrupt of its CPU finds running."""
    work = lab.workload("burn", "spin", 1500 if EMULATED else 500, cpu=CPUS[-1])
    run = lab.launch("--format", "json", *options, "-p", work.pid)
    assert run.skip_if_refused(f"no {source}")["hrtimer_source"] == source
    before = timer_interrupts(CPUS[-1])
    kernel = work.measured_work()
    fired = timer_interrupts(CPUS[-1]) - before
    process = run.stop().check_sums().one("process")
    share = kernel.cpu_ns / (kernel.cpu_ns + kernel.wait_ns)
    assert 0.8 * share * fired < process["hrtimer_count"] <= fired
    assert 0 < process["hrtimer_ns"] < process["oncpu_ns"] / 4


@pytest.mark.alone
def test_the_best_hrtimer_source(lab):
    best = BEST[lab.backend]
    forced = [] if EMULATED else ["--backend", lab.backend, "--hrtimer", best]
    assert_counts_ticks(lab, best, *forced)


@pytest.mark.alone
def test_hrtimer_from_kprobes(bpf_lab):
    assert_counts_ticks(bpf_lab, "kprobe", "--hrtimer", "kprobe")


@pytest.mark.alone
def test_hrtimer_from_the_timer_tracepoints(lab):
    assert_counts_ticks(lab, "local_timer", "--hrtimer", "local_timer")


@pytest.mark.boot("plain-timer")
@pytest.mark.alone
def test_hrtimer_from_an_irq_handler(lab):
    assert_counts_ticks(lab, "irq_handler", "--hrtimer", "irq_handler")


@pytest.mark.alone
def test_with_ftrace_switched_off_no_silent_hook_is_used(lab):
    if not EMULATED:
        pytest.skip("it changes a sysctl, which is done in guests only")
    if subprocess.run(["sysctl", "-q", "kernel.ftrace_enabled=0"]).returncode:
        pytest.skip("this kernel's ftrace cannot be switched off")
    try:
        assert_counts_ticks(lab, "local_timer")
    finally:
        subprocess.run(["sysctl", "-q", "kernel.ftrace_enabled=1"], check=True)


@pytest.mark.alone
def test_both_back_ends_see_the_same(bpf_lab, ftrace_lab):
    ways = ["clone", "clone3", "thread", "execve", "execveat", "thread-exec", "terminated"] * 3
    works = [bpf_lab.workload("burn", "threads", lasting(300)), bpf_lab.workload("storm", 30, 5000),
             bpf_lab.workload("spawn", *ways)]
    pids = ",".join(str(work.pid) for work in works)
    runs = [lab.watch("-p", pids) for lab in (bpf_lab, ftrace_lab)]
    for work in works:
        work.go()
    for work in works:
        work.expect("done")
        work.end()

    def log(run):
        varying = ("time", "proc_id", "child_id")
        return sorted(str({name: value for name, value in record.items() if name not in varying})
                      for record in run.finish().records
                      if record["type"] in ("spawn", "exec", "exit"))

    assert log(runs[0]) == log(runs[1]) and len(log(runs[0])) > 100
    bpf, ftrace = (total(run.all("process"), "oncpu_ns") for run in runs)
    # A guest's CPU can lose its turn between the two back ends' readings of the clock.
    assert ftrace == pytest.approx(bpf, rel=tolerance(0.02))


def test_ftrace_refuses_inside_a_pid_namespace_and_auto_goes_on(ftrace_lab):
    cause = "ftrace's process ids cannot be mapped into this PID namespace"
    forced = ftrace_lab.launch("--backend", "ftrace", "--", "true", prefix=NEW_PID_NAMESPACE)
    assert forced.finish(125).notices == [
        f"procstat: {cause}; run procstat outside the container, or allow BPF\n"]
    auto = ftrace_lab.launch("--format", "json", "--", "true", prefix=NEW_PID_NAMESPACE).finish()
    assert auto.one("start")["backend"] == "proc" and auto.one("process")["pid"] == 2
    assert len(auto.notices) == 1 and cause in auto.errors


@pytest.mark.parametrize("threads", [[], ["--threads"]])
def test_a_user_with_no_privilege_gets_cpu_and_wait_time(proc_lab, threads):
    lab = proc_lab
    lab.workload("burn", "spin", 600_000, cpu=CPUS[-1]).go()
    work = lab.workload("burn", "spin", 1000, cpu=CPUS[-1])
    run = lab.start(lab.as_nobody(*threads, "--format", "json", "-i", "150ms", work.name))
    start = run.await_record("start")
    kernel = work.measured_work()
    process = run.stop().check_sums().one("process")
    assert (start["backend"], start["hrtimer_source"]) == ("proc", None)
    assert "no permission to use BPF" in run.notices[0] and "run as root" in run.notices[0]
    assert process["oncpu_ns"] == pytest.approx(kernel.cpu_ns, rel=0.001)
    assert process["wait_ns"] == pytest.approx(kernel.wait_ns, rel=0.001)
    for row in run.all("cpu"):
        assert [row[name] for name in ("cpu", "run_ns", "hrtimer_ns", "irq_ns", "softirq_ns",
                                       "hrtimer_count", "switches")] == [None] * 7


@pytest.mark.alone
def test_polling_follows_a_command_to_its_end(proc_lab):
    burn = proc_lab.copy("burn")
    script = f"{burn} spin 10 >/dev/null; exec {burn} spin 500 </dev/null >/dev/null"
    stolen = steal_ns()
    run = proc_lab.watch("-i", "200ms", "-o", "-", "-o", "run.txt", "--", "sh", "-c", script)
    run.until(lambda: any(row["proc_id"] != 1 for row in run.all("cpu")), "the child is seen")
    run.process.stdin.close()
    run.finish().check_sums()
    command, child = run.one("process", ppid=run.pid), run.one("process", parent_id=1)
    assert (command["proc_id"], command["status"], command["comm"]) == (1, 0, burn.name)
    # It spins by the wall clock, and /proc leaves out what the hypervisor took.
    assert command["oncpu_ns"] + command["wait_ns"] > 490 * MS - (steal_ns() - stolen)
    assert child["oncpu_ns"] > 0
    assert "\nNot measured: requests, hrtimer, irq, softirq, switches, spawns; " in (
        proc_lab.dir / "run.txt").read_text()


@pytest.mark.host
@pytest.mark.parametrize("args, cause", [
    (["--backend", "bpf"], "no permission to use BPF; run it as root"),
    (["--backend", "ftrace"], "no permission to use tracefs; run it as root"),
    (["--backend", "proc", "--args"], "--args needs more than /proc shows; run it as root"),
    (["--format", "stap"], "which the stap format implies, needs more than /proc shows; run it as"),
])
def test_what_cannot_be_given_is_refused(proc_lab, args, cause):
    run = proc_lab.start(proc_lab.as_nobody(*args, proc_lab.new_name())).finish(1)
    assert len(run.notices) == 1 and cause in run.errors and not run.text


def checked(lab, command):
    lines = [re.fullmatch(r"(\w+) +(\w+(?: on \w+)?) +(yes.*|no: .+; .+)\n", line)
             for line in lab.start(command).finish().lines]
    assert all(lines)
    return {(line[1], line[2]): line[3] for line in lines}


@pytest.mark.alone
@pytest.mark.lengthy
def test_check_says_what_works(proc_lab, tracefs):
    before = tracefs.settings()
    root = checked(proc_lab, [PROCSTAT, "--check"])
    assert tracefs.settings() == before
    assert all(root["backend", name].startswith("yes") for name in ("bpf", "ftrace", "proc"))
    assert root["view", "spawn"] == "yes: on bpf"
    assert {root["view", name] for name in ("syscall", "blame", "wakers", "func", "chain",
                                            "request", "peer")} == {
        "yes: on bpf"}
    assert (root["hrtimer", "function_graph on ftrace"] == "yes") == tracefs.has_function_graph()
    user = checked(proc_lab, proc_lab.as_nobody("--check"))
    assert user.keys() == root.keys()
    assert [line for line, verdict in user.items() if verdict.startswith("yes")] == [
        ("backend", "proc"),
        *(("view", name) for name in ("process", "finding", "group", "budget", "sleep",
                                      "limit", "blocked"))]


@pytest.mark.boot("integrity", "confidentiality")
@pytest.mark.alone
def test_under_lockdown_bpf_works(bpf_lab):
    name = bpf_lab.new_name()
    work = bpf_lab.workload("burn", "spin", 1000, name, cpu=CPUS[-1])
    run = bpf_lab.watch(name)
    kernel = work.measured_work()
    process = run.stop().check_sums().one("process")
    assert_on_cpu(process["oncpu_ns"], kernel.cpu_ns, kernel.steal_ns)
    assert run.one("start")["hrtimer_source"] == "fentry" and process["hrtimer_count"] > 0


@pytest.mark.boot("integrity")
@pytest.mark.alone
def test_under_integrity_lockdown_ftrace_works(ftrace_lab):
    assert_counts_ticks(ftrace_lab, "function_graph")


@pytest.mark.boot("confidentiality")
def test_under_confidentiality_lockdown_ftrace_names_the_cause(ftrace_lab):
    run = ftrace_lab.launch("--backend", "ftrace", ftrace_lab.new_name()).finish(1)
    assert run.notices == [
        "procstat: kernel lockdown empties tracefs; boot without lockdown=confidentiality\n"]


@pytest.mark.boot("confidentiality")
def test_under_confidentiality_lockdown_execs_have_no_text(bpf_lab):
    run = bpf_lab.watch("--", "true").finish()
    assert run.one("exec")["path"] is None and "lockdown hides the paths" in run.errors
    refused = bpf_lab.launch("--args", "--", "true").finish(125)
    assert len(refused.notices) == 1 and "needed for --args; do without" in refused.errors
    assert "requests are not measured: kernel lockdown hides sockets" in run.errors
    refused = bpf_lab.launch("--downstream", "--", "true").finish(125)
    assert "--downstream follows requests, but kernel lockdown" in refused.errors
