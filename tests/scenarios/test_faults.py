"""Whatever goes wrong around a run, it does no harm, and gives a right result or a clear error."""
import fcntl
import os
import pty
import re
import signal
import subprocess
import termios
from pathlib import Path

import pytest

from counters import assert_on_cpu, status_of, suspend
from drivers import Run
from harness import CPUS, PATIENCE, wait_until
from terminal import Terminal


def launch_unread(lab, *args, **streams):
    """Its standard output is a small pipe that nobody reads, once the first line is there."""
    process = lab.popen(lab.command(*args), **{"stderr": subprocess.PIPE, **streams})
    fcntl.fcntl(process.stdout, fcntl.F_SETPIPE_SZ, 4096)
    assert process.stdout.buffer.peek(1)
    return process


def saved_count(path, kind):
    return path.read_text().count(f'"type":"{kind}"') if path.exists() else 0


@pytest.mark.host
def test_a_blocked_pipe_holds_up_nothing_and_loses_nothing(bpf_lab):
    work = bpf_lab.workload("storm", 300, 0)
    process = launch_unread(bpf_lab, "--format", "json", "-i", "50ms", "-o", "-", "-o", "run.jsonl",
                            "-p", work.pid)
    work.work()
    work.end()
    wait_until(lambda: saved_count(bpf_lab.dir / "run.jsonl", "end"), "the other output's end")
    assert any("waiting for standard output" in line for line in process.stderr)
    assert not programs_of(process.pid)
    run = Run(process).finish().check_sums()
    assert run.text == (bpf_lab.dir / "run.jsonl").read_text() and len(run.all("process")) == 301


@pytest.mark.host
@pytest.mark.parametrize("errors", [subprocess.PIPE, subprocess.STDOUT], ids=["apart", "as-one"])
def test_sigterm_ends_a_run_whose_pipe_is_blocked(lab, errors):
    work = lab.workload("storm", 300, 0)
    process = launch_unread(lab, "-o", "-", "-o", "run.jsonl", "-p", work.pid, stderr=errors)
    wait_until(lambda: saved_count(lab.dir / "run.jsonl", "start"), "the start")
    work.work()
    process.terminate()
    assert process.wait(PATIENCE) == 1
    assert len(lab.saved("run.jsonl").check_sums().all("exit")) == 300
    assert not process.stderr or "nothing reads standard output" in process.stderr.read()


@pytest.mark.host
def test_a_last_notice_waits_for_a_pipe_that_the_command_has_filled(bpf_lab):
    process = launch_unread(bpf_lab, "-d", "300ms", "-o", "run.jsonl", "--", "sh", "-c",
                            "head -c1000000 /dev/zero; exec cat >/dev/null 2>&1",
                            stderr=subprocess.STDOUT)
    wait_until(lambda: saved_count(bpf_lab.dir / "run.jsonl", "end"), "the end")
    wait_until(lambda: not programs_of(process.pid), "the detaching")
    assert "is left running" in process.stdout.read() and process.wait(PATIENCE) == 0


@pytest.mark.host
def test_a_stopped_terminal_does_not_outlast_the_duration(bpf_lab):
    terminal, far_end = pty.openpty()
    termios.tcflow(far_end, termios.TCOOFF)
    process = bpf_lab.popen(bpf_lab.command("-d", "200ms", "-i", "10ms", "-o", "-", "-o",
                                            "run.jsonl",
                                            bpf_lab.new_name()), stdout=far_end, stderr=far_end)
    wait_until(lambda: saved_count(bpf_lab.dir / "run.jsonl", "end"), "the end")
    assert not fcntl.fcntl(far_end, fcntl.F_GETFL) & os.O_NONBLOCK
    termios.tcflow(far_end, termios.TCOON)
    shown = b""
    while b"Lost: " not in shown.partition(b"Summary of")[2]:
        shown += os.read(terminal, 4096)
    assert process.wait(PATIENCE) == 0
    os.close(terminal)
    os.close(far_end)


@pytest.mark.host
@pytest.mark.parametrize("file", ["run.jsonl", "run.prom", "run.html"])
def test_a_disk_that_fills_up_meanwhile(bpf_lab, file):
    small = ["unshare", "--mount", "sh", "-c", 'mkdir d; mount -t tmpfs -o size=64k x d; exec "$@"',
             "-"]
    work = bpf_lab.workload("storm", 100, 0)
    run = bpf_lab.watch("-i", "50ms", "-o", "-", "-o", f"d/{file}", "-p", work.pid, prefix=small)
    run.await_record("interval")
    with run.suspended(), open(f"/proc/{run.pid}/cwd/d/filler", "wb", buffering=0) as filler:
        filler.write(bytes(1 << 16))
    work.work()
    work.end()
    run.finish(1).check_sums()
    assert f"cannot write to d/{file}: No space left on device; " in run.errors


@pytest.mark.alone
def test_stopping_procstat_or_the_target_changes_no_figure(lab):
    work = lab.workload("burn", "spin", 900, cpu=CPUS[-1])
    run = lab.watch("-i", "50ms", "-p", work.pid)
    with run.suspended():
        suspend(work.pid)
        os.kill(work.pid, signal.SIGCONT)
        kernel = work.measured_work()
    process = run.stop().check_sums().one("process")
    assert_on_cpu(process["oncpu_ns"], kernel.cpu_ns, kernel.steal_ns)
    assert all(row["oncpu_ns"] <= row["span_ns"] for row in run.all("cpu"))


def programs_of(pid):
    try:
        return {number for info in Path(f"/proc/{pid}/fdinfo").iterdir()
                for number in re.findall(r"prog_id:\s*(\d+)", info.read_text())}
    except OSError:
        return set()


@pytest.mark.host
def test_the_terminals_keys_reach_the_command_as_in_a_shell(lab):
    terminal = Terminal(lab, "bash", "--norc", "-i")
    type_until = terminal.type_until
    (lab.dir / "job.pl").write_text("""$| = 1; $SIG{QUIT} = sub { print "quit\\n" };
        print "pid $$ waits\\n"; print "got $_" while <STDIN>""")
    command = " ".join(map(str, lab.command("-q", "--", "perl", "job.pl")))
    pid = int(type_until(command + "\n", " waits").split()[-1])
    type_until("\x1a", "Stopped")
    wait_until(lambda: status_of(pid)["State"][0] == "T", "the command to stop")
    type_until("fg\n", "job.pl")
    type_until("one\n", "got one")
    type_until("\x1c", "quit")
    type_until("two\n", "got two")
    assert "SIGINT" in type_until("\x03", "\r\nCPUs")
    type_until("echo status $?; exit\n", "status 130")
    terminal.close()
