"""PIDs are as procstat's own namespace sees them, and the figures do not depend on it."""
import os
import signal
import subprocess

import pytest

from counters import assert_on_cpu, children_of, status_of
from drivers import Workload
from harness import CPUS, MS, NEW_PID_NAMESPACE, wait_until

WITH_PROC = [*NEW_PID_NAMESPACE, "--mount-proc"]


def inner_pid(pid, level):
    return int(status_of(pid)["NSpid"].split()[level])


@pytest.mark.alone
@pytest.mark.lengthy
def test_the_target_in_a_namespace(lab):
    name = lab.new_name()
    early = lab.workload("burn", "spin", 500, name=name, cpu=CPUS[-1], prefix=NEW_PID_NAMESPACE)
    run = lab.watch(name)
    late = lab.workload("spawn", "clone", name=lab.copy("spawn", "late").name, prefix=WITH_PROC)
    by_pid = lab.watch("-p", late.pid)
    kernel = early.measured_work()
    late.work()
    assert inner_pid(early.pid, -1) == 1
    process = run.stop().check_sums().one("process", pid=early.pid)
    assert_on_cpu(process["oncpu_ns"], kernel.cpu_ns, kernel.steal_ns)
    spawn = by_pid.stop().one("spawn", pid=late.pid)
    assert by_pid.one("exit")["pid"] == spawn["child"] != late.said["clone"]


@pytest.mark.parametrize("early", [True, False], ids=["running", "started-later"])
@pytest.mark.alone
@pytest.mark.lengthy
def test_procstat_in_a_namespace(bpf_lab, early):
    """A running process is found at its first timer tick, so the work is long beside a tick."""
    name = bpf_lab.new_name(20)
    work = early and bpf_lab.workload("burn", "spin", 1000, name=name, cpu=CPUS[-1])
    run = bpf_lab.watch(name, prefix=WITH_PROC)
    work = work or bpf_lab.workload("burn", "spin", 1000, name=name, cpu=CPUS[-1])
    kernel = work.measured_work()
    process = run.stop().check_sums().one("process")
    assert (process["pid"], process["ppid"], process["comm"]) == (None, None, name[:15])
    assert process["proc_id"] == run.one("cpu", scope="total", cpu=CPUS[-1])["proc_id"]
    assert_on_cpu(process["oncpu_ns"], kernel.cpu_ns, kernel.steal_ns)


@pytest.mark.parametrize("own_proc", [True, False], ids=["own-proc", "outer-proc"])
@pytest.mark.parametrize("deeper", [False, True], ids=["same", "deeper"])
def test_both_in_a_namespace(bpf_lab, own_proc, deeper):
    path = bpf_lab.copy("burn")
    inner = NEW_PID_NAMESPACE if deeper else []
    holder = bpf_lab.popen([*(WITH_PROC if own_proc else NEW_PID_NAMESPACE), "sh", "-c",
                            " ".join([*inner, str(path), "threads 300; sleep 600"])])
    work = Workload(holder, path.name, nested=True)
    first = work.pid
    for _ in range(1 + deeper):
        work.pid = children_of(work.pid)[0]
    level = len(status_of(first)["NSpid"].split()) - 1
    pid = inner_pid(work.pid, level)
    enter = ["nsenter", "--target", first, "--pid", *["--mount"] * own_proc]
    run = bpf_lab.watch("-t", "-p", pid, prefix=enter)
    run.pid = children_of(run.pid)[0]
    work.work()
    work.go()
    process = run.finish().check_sums().one("process")
    assert process["pid"] == pid != work.pid and process["status"] == 0
    assert process["oncpu_ns"] + process["wait_ns"] > 500 * MS
    assert [(s["pid"], s["thread"]) for s in run.all("spawn")] == [(pid, True)] * 2
    assert all(pid < s["child"] < pid + 10 for s in run.all("spawn"))


def test_a_command_in_procstats_namespace(bpf_lab):
    run = bpf_lab.watch("--", "sh", "-c", "/bin/true & wait; echo $! >child; exit 4",
                        prefix=WITH_PROC).finish(4)
    assert {(p["pid"], p["ppid"], p["comm"]) for p in run.all("process")} == {
        (2, 1, "sh"), (int((bpf_lab.dir / "child").read_text()), 2, "true")}


@pytest.mark.short
def test_procstat_ends_when_its_namespace_is_killed(bpf_lab):
    """With fentry attached, it would hang in its exit before Linux 6.9."""
    work = bpf_lab.workload("burn", "spin", 1)
    holder = bpf_lab.popen([*WITH_PROC, "sh", "-c", '"$@" & exec sleep 600', "sh",
                            *bpf_lab.command(work.name)],
                           stderr=subprocess.STDOUT)
    assert "BPF" in holder.stdout.readline()
    os.kill(children_of(holder.pid)[0], signal.SIGKILL)
    wait_until(lambda: holder.poll() is not None, "the namespace to end")
