"""Who is watched."""
import os
import re
import signal
import time
from datetime import datetime
from pathlib import Path

import pytest

from counters import assert_on_cpu, children_of
from harness import CPUS, MS, PROCSTAT, wait_until


def pids(run):
    return {process["pid"] for process in run.all("process")}


def test_no_match_yet_suggests_and_waits(lab):
    near = lab.workload("burn", "spin", 0)
    name = near.name[:-1] + "z"
    run = lab.watch(name)
    run.await_text(f"no process named {name} yet (did you mean {near.name}?); waiting")
    work = lab.workload("burn", "spin", 100, name=name)
    work.work()
    work.end()
    process = run.await_record("process")
    assert (process["pid"], process["comm"], process["status"]) == (work.pid, name, 0)
    assert process["start_ns"] > 0 and process["wall_ns"] > 100 * MS
    assert run.stop().check_sums().one("start")["processes"] == 0
    assert run.one("exec", mention=False)["path"] == str(lab.dir / name)


@pytest.mark.host
def test_a_script_of_the_name_is_offered_without_its_arguments(proc_lab):
    name = proc_lab.new_name()
    script = proc_lab.dir / "script"
    script.write_text("#!/usr/bin/env sh\necho ready; read end\n")
    script.chmod(0o755)
    first, second = sorted(proc_lab.workload(str(script), "--token=secret", name=each).pid
                           for each in (name, f"{name}.sh"))
    proc_lab.workload(str(script), name)
    assert (f"no process named {name} yet (a script or jar of that name runs in sh[{first}], "
            f"sh[{second}]: use -p {first},{second}); waiting for one\n"
            ) in proc_lab.launch("-d", "1ms", name).finish().errors


@pytest.mark.host
def test_a_thread_of_the_name_is_offered(proc_lab):
    name = proc_lab.new_name()
    work = proc_lab.workload("/usr/bin/python3", "-ISc", f"""if True:
        import os, _thread
        def name_itself():
            with open("/proc/thread-self/comm", "w") as comm:
                comm.write("{name}")
            os.write(1, b"ready\\n")
            os.read(0, 1)
        _thread.start_new_thread(name_itself, ())
        os.read(0, 1)""")
    assert (f"(a thread of that name runs in {work.name}[{work.pid}]: use -p {work.pid} --threads)"
            in proc_lab.launch("-d", "1ms", name).finish().errors)


@pytest.mark.host
def test_an_escaped_name_can_be_typed_back(any_lab):
    stem = any_lab.new_name(6)
    name, printed = os.fsdecode(stem.encode() + b"\n\xff"), stem + r"\x0a\xff"
    early = any_lab.workload("burn", "spin", 0, name=name)
    run = any_lab.watch("-o", "-", "-o", "report.txt", printed)
    late = any_lab.workload("burn", "spin", 0, name=name)
    assert pids(run.stop()) == {early.pid, late.pid}
    report = (any_lab.dir / "report.txt").read_text()
    assert re.search(rf"{late.pid} +{re.escape(printed)} ", report)


@pytest.mark.boot("plain")
def test_kernel_threads_go_by_the_names_that_are_printed(any_lab):
    names = {pid: Path(f"/proc/{pid}/comm").read_text()[:-1] for pid in children_of(2)}
    worker = next(pid for pid in names if re.match(r"kworker/\d+:\d+H?-", names[pid]))
    long = next(pid for pid in names if len(names[pid]) > 15 and "kworker" not in names[pid])
    printed = {worker: names[worker].split("-")[0], long: names[long][:15]}
    run = any_lab.watch(*printed.values()).stop()
    assert {pid: run.one("process", pid=pid)["comm"] for pid in printed} == printed


@pytest.mark.parametrize("script", [False, True], ids=["program", "script"])
def test_a_long_name_is_told_from_its_twin(lab, script):
    stem = lab.new_name(15)
    name, twins = stem + "-service1", [stem + "-service2", stem, stem + "-service12"]
    assert len(name) == 24
    for each in [name, *twins] if script else []:
        (lab.dir / each).write_text("#!/bin/sh\necho ready; read go; (:); echo done; read end\n")
        (lab.dir / each).chmod(0o755)

    def start(each):
        return lab.workload("spawn", "clone", name=each)

    early = [start(each) for each in [name, *twins]]
    run = lab.watch(name)
    late = [start(each) for each in [name, *twins]]
    for work in early + late:
        work.work()
    run.stop()
    assert {s["pid"] for s in run.all("spawn")} == {early[0].pid, late[0].pid}
    assert pids(run) == {early[0].pid, late[0].pid, *(s["child"] for s in run.all("spawn"))}


@pytest.mark.alone
def test_a_process_joins_when_it_takes_the_name(lab):
    name = lab.new_name()
    work = lab.workload("burn", "spin", 500, name, cpu=CPUS[-1])
    run = lab.watch(name)
    kernel = work.measured_work()
    process = run.stop().check_sums().one("process")
    assert (process["pid"], process["comm"]) == (work.pid, name)
    assert_on_cpu(process["oncpu_ns"], kernel.cpu_ns, kernel.steal_ns)


@pytest.mark.parametrize("follow", [False, True])
def test_an_exec_of_another_program_leaves_unless_followed(lab, follow):
    other = lab.copy("burn")
    work = lab.workload("/bin/sh", "-c", f"echo ready; read go; exec {other} spin 300")
    run = lab.watch(*["--follow"] * follow, work.name)
    work.go().expect("ready")
    work.work()
    work.end()
    process = run.stop().check_sums().one("process")
    assert run.one("exec")["comm"] == work.name
    assert process["comm"] == (other.name if follow else work.name)
    assert (process["oncpu_ns"] + process["wait_ns"] > 290 * MS) == follow
    assert len(run.all("exit")) == follow == ("status" in process)


def test_a_process_that_comes_back_is_the_same_one(lab):
    name = lab.new_name()
    back = f"{lab.dir / name} -c 'exit 3'"
    work = lab.workload("/bin/sh", "-c", f'echo ready; read go; exec sh -c "exec {back}"',
                        name=name)
    run = lab.watch(name)
    work.go().end()
    assert run.await_record("process")["status"] == 3
    run.stop().check_sums()
    assert [e["proc_id"] for e in run.all("exec")] == [run.one("process")["proc_id"]] * 2


@pytest.mark.host
def test_wall_time_leaves_out_the_time_outside_the_target(cgroup, any_lab):
    work = any_lab.workload("burn", "spin", 0)
    (cgroup / "inner/cgroup.procs").write_text(str(work.pid))
    run = any_lab.watch("-i", "20ms", "-o", "-", "-o", "run.jsonl", "--cgroup", cgroup / "inner")

    def stay_in(where):
        """Returns a time for which procstat has certainly known it to be there."""
        (where / "cgroup.procs").write_text(str(work.pid))
        moved = time.time()

        def since_the_move():
            return [interval["span_ns"] for interval in run.all("interval")
                    if datetime.fromisoformat(interval["time"]).timestamp() > moved][2:]
        return sum(run.until(since_the_move, "three intervals"))

    stays = [stay_in(where) for where in [cgroup / "inner", cgroup] * 2 + [cgroup / "inner"]]
    process = run.stop().check_sums().one("process")
    assert sum(stays[::2]) <= process["wall_ns"] <= run.one("end")["span_ns"] - sum(stays[1::2])
    assert process["start_ns"] == 0
    replay = any_lab.start([PROCSTAT, "--replay", "run.jsonl", "--format", "json"]).finish()
    assert replay.one("process") == process


@pytest.mark.parametrize("follow", [False, True])
def test_pids_and_their_descendants(lab, follow):
    tree = lab.workload("/bin/sh", "-c", "(sleep 600 & wait) & echo ready; read go; (:); echo done")
    child = wait_until(lambda: children_of(tree.pid), "a child")[0]
    grandchild = wait_until(lambda: children_of(child), "a grandchild")[0]
    second, bystander = lab.workload("burn", "spin", 0), lab.workload("burn", "spin", 50)
    run = lab.watch(*["--no-follow"] * (not follow), "-p", f"{tree.pid},{second.pid}")
    bystander.work()
    tree.work()
    second.end()
    if follow:
        run.await_record("process", pid=second.pid)
        assert run.process.poll() is None
        os.kill(grandchild, signal.SIGKILL)
    descendants = {child, grandchild, run.finish().one("spawn")["child"]}
    assert pids(run.check_sums()) == {tree.pid, second.pid, *(descendants if follow else ())}


@pytest.mark.alone
def test_a_cgroup(cgroup, lab):
    def move(work, where):
        (where / "cgroup.procs").write_text(str(work.pid))

    early, late = lab.workload("spawn", "execve"), lab.workload("burn", "spin", 500, cpu=CPUS[-1])
    leaver, bystander = lab.workload("burn", "spin", 200), lab.workload("burn", "spin", 50)
    move(early, cgroup / "inner")
    move(leaver, cgroup)
    run = lab.watch("--cgroup", f"/{cgroup.name}")
    move(late, cgroup / "inner")
    move(leaver, cgroup.parent)
    for work in (early, leaver, bystander):
        work.work()
    kernel = late.measured_work()
    run.stop().check_sums()
    assert run.one("start")["processes"] == 2
    assert pids(run) == {early.pid, early.said["execve"], late.pid, leaver.pid}
    assert run.one("process", pid=leaver.pid)["oncpu_ns"] == 0
    assert_on_cpu(run.one("process", pid=late.pid)["oncpu_ns"], kernel.cpu_ns, kernel.steal_ns)


def test_a_command_and_its_descendants(lab):
    burn = lab.copy("burn")
    script = f"{burn} spin 200 </dev/null >/dev/null; exit 3"
    run = lab.watch("--", "sh", "-c", script).finish(3).check_sums()
    assert [e["path"].split("/")[-1] for e in run.all("exec")] == ["sh", burn.name]
    shell, child = run.one("process", comm="sh"), run.one("process", comm=burn.name)
    assert (shell["status"], shell["ppid"], shell["parent_id"]) == (3, run.pid, None)
    assert (child["ppid"], child["parent_id"]) == (shell["pid"], shell["proc_id"])
    assert child["oncpu_ns"] + child["wait_ns"] > 190 * MS and shell["oncpu_ns"] > 0
    assert run.one("start")["target"] == "sh"


@pytest.mark.host
def test_a_command_runs_as_the_user_with_nothing_of_procstat(bpf_lab):
    probe = ["sh", "-c",
             "id -u; ls /proc/$$/fd; grep -E 'Sig(Blk|Ign)' /proc/self/status; ulimit -a"]
    plain = bpf_lab.popen(["setpriv", "--reuid", "nobody", *probe]).communicate()[0]
    run = bpf_lab.launch("-q", "-u", "nobody", "--", *probe).finish()
    assert run.text == plain and plain.startswith("65534\n0\n1\n2\nSig")
    assert "Summary of sh\n" in run.errors


@pytest.mark.host
def test_a_command_that_outlives_the_duration_is_left_running(bpf_lab):
    run = bpf_lab.watch("-d", "300ms", "--", "sh", "-c", "exec sleep 600 >/dev/null 2>&1").finish()
    pid = int(re.search(r"command \(PID (\d+)\) is left running", run.errors)[1])
    assert pid == run.one("process")["pid"]
    os.kill(pid, signal.SIGKILL)


@pytest.mark.host
def test_a_signal_reaches_the_command(bpf_lab):
    run = bpf_lab.watch("--", "sleep", "600")
    run.await_record("exec")
    assert run.stop(signal.SIGTERM, 128 + signal.SIGTERM).one("process")["signal"] == signal.SIGTERM


@pytest.mark.host
def test_a_command_that_is_slow_to_obey_a_signal_keeps_its_status(bpf_lab):
    script = "trap '' TERM; echo deaf >&2; read end; exit 9"
    run = bpf_lab.watch("--", "sh", "-c", script)
    run.await_text("deaf\n")
    os.kill(run.pid, signal.SIGTERM)
    run.await_record("end")
    run.await_text("waiting for the command")
    run.process.stdin.close()
    run.finish(9)
