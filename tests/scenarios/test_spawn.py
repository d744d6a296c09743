"""The log of forks, execs and exits."""
import ctypes
import os
import signal
import subprocess

import pytest

from counters import assert_on_cpu, cpu_time_ns, steal_ns
from harness import X86, host_pids, total

x86 = pytest.mark.skipif(not X86, reason="only x86-64 has these calls")


def spawn(lab, ways, *options):
    work = lab.workload("spawn", *ways)
    run = lab.watch(*options, "-p", work.pid)
    work.work()
    work.end()
    return work, run.finish().check_sums()


@x86
def test_each_call_has_its_name(lab):
    calls = {"fork": "fork", "vfork": "vfork", "clone": "clone", "clone3": "clone3",
             "i386-fork": "fork", "thread": "clone3"}
    work, run = spawn(lab, calls)
    assert [(s["pid"], s["comm"], s["syscall"], s["child"], s["thread"])
            for s in run.all("spawn")] == [
        (work.pid, work.name, call, work.said[way], way == "thread") for way, call in calls.items()]
    assert [(e["pid"], e["status"]) for e in run.all("exit")] == [
        *((work.said[way], status) for status, way in enumerate(list(calls)[:5], 1)), (work.pid, 0)]
    for record in run.all("spawn", thread=False):
        assert run.one("process", pid=record["child"])["proc_id"] == record["child_id"]
    assert {count["syscall"]: (count["calls"], count["threads"])
            for count in run.all("spawn_count")} == {
        "fork": (2, 0), "vfork": (1, 0), "clone": (1, 0), "clone3": (2, 1)}


def test_a_thread_that_the_kernel_made_has_no_call(lab):
    _, run = spawn(lab, ["kernel"])
    assert run.one("spawn")["syscall"] is None
    assert run.one("spawn")["thread"] is True


def test_every_way_to_begin_and_end_has_its_row(lab):
    ends = {"clone": 3, "clone3": 4, "execve": 0, "thread-exec": 0, "killed": -signal.SIGKILL,
            "terminated": -signal.SIGTERM, "crashed": -signal.SIGILL, "thread-exit": 6,
            "sibling": 7,
            "orphan": 8, "unreaped": 9}
    work = lab.workload("spawn", *ends)
    run = lab.watch("-t", "-p", work.pid)
    work.work()
    work.end()
    run.finish().check_sums()
    assert len(run.all("process")) == len(run.all("exit")) == len(ends) + 3
    rows = [run.one("process", pid=work.said[way]) for way in ends]
    assert [row["status"] if "status" in row else -row["signal"]
            for row in rows] == [*ends.values()]
    assert all(row["oncpu_ns"] for row in rows)
    assert run.one("process", pid=work.said["sibling"])["ppid"] == work.pid


@host_pids
@pytest.mark.alone
def test_the_time_of_a_worker_that_the_kernel_made_is_its_processes(lab):
    work = lab.workload("spawn", "worker")
    run = lab.watch("-t", "-p", work.pid)
    stolen = steal_ns()
    work.work()
    worker = run.await_record("spawn", syscall=None, thread=True)["child"]
    kernel_ns = cpu_time_ns(worker)
    rows = run.stop().check_sums().all("cpu", scope="total", pid=work.pid, tid=worker)
    assert_on_cpu(total(rows, "oncpu_ns"), kernel_ns, steal_ns() - stolen, 0.03)
    assert {row["thread_comm"] for row in rows} == {f"iou-wrk-{work.pid}"}


def test_execs(lab):
    work, run = spawn(lab, ["execve", "execveat", "thread-exec"])
    assert [(e["pid"], e["comm"], e["syscall"], e["path"], e["mention"])
            for e in run.all("exec")] == [
        (work.said[way], work.name, call, "/bin/true", False)
        for way, call in (("execve",) * 2, ("execveat",) * 2, ("thread-exec", "execve"))]
    assert "one word" not in run.text
    for pid in work.said.values():
        assert run.one("exit", pid=pid)["comm"] == run.one("process", pid=pid)["comm"] == "true"
        assert run.one("process", pid=pid)["status"] == 0


def test_a_death_by_signal(lab):
    work, run = spawn(lab, ["killed", "terminated"])
    for way, number in (("killed", signal.SIGKILL), ("terminated", signal.SIGTERM)):
        for kind in ("exit", "process"):
            assert run.one(kind, pid=work.said[way])["signal"] == number
            assert "status" not in run.one(kind, pid=work.said[way])


@pytest.mark.short
def test_arguments_and_failures_are_logged_on_request(lab):
    _, run = spawn(lab, ["execve", "failing"], "--args", "--failed")
    run.skip_without_event_probes()
    assert run.one("exec", errno=None)["argv"] == ["true", "one word", "last"]
    failed = run.one("exec", errno="ENOENT")
    assert (failed["path"], failed["argv"]) == ("/nonexistent/program",
                                                ["/nonexistent/program", "word"])
    assert run.one("spawn", errno="EINVAL")["syscall"] == "clone"
    assert run.one("spawn", errno="EINVAL")["child"] is None
    assert run.one("spawn_count", syscall="execve")["errors"] == 1


def test_an_empty_argument_is_logged(lab):
    """The program waits, because on older kernels ftrace can get this only from /proc."""
    shell = lab.popen(["sh", "-c", 'echo; read go; exec sh -c "read end" "" word'])
    shell.stdout.readline()
    run = lab.watch("--args", "-p", shell.pid)
    print(file=shell.stdin, flush=True)
    logged = run.await_record("exec")
    assert logged["argv"] == ["sh", "-c", "read end", "", "word"]
    assert not logged.get("argv_truncated")


def test_failures_are_not_logged_otherwise(lab):
    _, run = spawn(lab, ["failing"])
    assert not run.all("spawn") and not run.all("exec")


def test_long_arguments_are_cut_and_marked(lab):
    run = lab.watch("--args", "--", "/bin/true", "x" * 100_000, "last").finish()
    record = run.one("exec")
    assert record["argv_truncated"] is True
    assert record["argv"][0] == "/bin/true" and set(record["argv"][1]) == {"x"}


def test_an_exec_that_mentions_the_name(lab):
    name = lab.new_name()
    run = lab.watch("--args", "absent" + name, name)
    lab.popen(["/bin/sh", "-c", "read end", name[:-1], "a secret"])
    argv = ["/bin/sh", "-c", "read end", f"--unit={name}.service"]
    mentioner = lab.popen(argv)
    run.await_record("exec")
    record = run.stop().one("exec")
    assert (record["pid"], record["mention"], record["matched"]) == (mentioner.pid, True, name)
    assert record["argv"] == argv and "secret" not in run.text
    assert not run.all("process") and not run.all("exit") and not run.all("spawn_count")


def exec_with_clean_list(*words):
    """A probe reads past a list's end, and what Python's heap has there can overfill its record."""
    argv = (ctypes.c_char_p * 64)(*map(os.fsencode, words))
    subprocess.run("false", preexec_fn=lambda: ctypes.CDLL(None).execv(argv[0], argv), check=True)


def test_a_mention_by_a_program_that_is_gone_at_once(lab):
    name = lab.new_name()
    run = lab.watch(name)
    run.skip_without_event_probes()
    exec_with_clean_list("/bin/true", *"abcdefghijkl", name)
    # Here the list is followed by an environment that no trace record could hold.
    subprocess.run(["env", "/bin/true", name], env={"BIG": "x" * 4000, "PATH": "/usr/bin"})
    subprocess.run(["env", "/bin/true"], env={"NOT_AN_ARGUMENT": name, "PATH": "/usr/bin"})
    assert [e["path"] for e in run.stop().all("exec")] == ["/bin/true", "/usr/bin/env", "/bin/true"]


def test_a_mention_far_into_the_arguments(bpf_lab):
    name = bpf_lab.new_name()
    run = bpf_lab.watch(name)
    places = [*range(16_118, 16_130), *range(16_364, 16_376), 100_000]  # around the pieces' edges
    for place in places:
        subprocess.run(["/bin/true", "x" * place + name])
    assert len(run.stop().all("exec", mention=True)) == len(places)
    assert "argv" not in run.text
