"""A usage error gets one line with the cause and the remedy, and nothing is started or lost."""
import os
import re
import subprocess
import threading

import pytest

from harness import PROCSTAT, ROOT, options_in

pytestmark = pytest.mark.host


def call(*args, cwd=None):
    return subprocess.run([PROCSTAT, *map(str, args)], capture_output=True, text=True, cwd=cwd,
                          timeout=60)


def assert_refused(result, status, cause):
    assert (result.returncode, result.stdout) == (status, "")
    assert re.fullmatch(r"procstat: [^\n]+; [^\n]+\n", result.stderr) and cause in result.stderr


@pytest.mark.parametrize("args, cause", [
    (["-f", "main"], "nothing to probe"),
    (["--list"], "nothing to probe"),
    (["--all", "nginx"], "one kind of target"),
    (["--downstream"], "means nothing when every process is watched"),
    (["--groups", "--no-groups", "nginx"], "contradict"),
    (["--live", "nginx"], "--live needs a terminal"),
    (["--live", "-q", "nginx"], "--summary does not go with --live"),
    (["--live", "-o", "-", "nginx"], "-o - does not go with --live"),
    (["--bogus", "x"], "unknown option --bogus"),
    (["--thr", "x"], "unknown option --thr"),
    (["-qZ", "x"], "unknown option -Z"),
    (["x", "-i"], "--interval needs a value"),
    (["--args=1", "x"], "--args takes no value"),
    (["-i", "5ms", "x"], "give 10ms or more"),
    (["-d", "soon", "x"], "--duration soon: not a length of time"),
    (["-d", "0", "x"], "more than zero"),
    (["--top", "-1", "x"], "not a count"),
    (["--format", "xml", "x"], "choose one of text, json, csv, stap"),
    (["-p", "1", "x"], "one kind of target"),
    (["-u", "nobody", "x"], "there is none"),
    (["--"], "no command after --"),
    ([""], "1 to 255 bytes"),
    ([f"name{i}" for i in range(17)], "more than 16 names"),
    (["-p", "12x"], "not a list of PIDs"),
    (["-p", ""], "not a list of PIDs"),
    (["-p", "0"], "not a list of PIDs"),
    (["-p", "4999999"], "-p 4999999: no such process"),
    (["--cgroup", "/no/such.slice"], "--cgroup /no/such.slice: "),
    (["--cgroup", "/etc"], "--cgroup /etc: "),
    (["-o", "/no/such/run.txt", "x"], "cannot write to /no/such/run.txt: No such file"),
    (["-o", "/", "x"], "Is a directory"),
    (["-o", "a.txt", "-o", "./a.txt", "x"], "given twice"),
    (["-o", "no/a.prom", "x"], "cannot write to no/a.prom: No such file"),
    (["-o", "a.prom", "-o", "./a.prom", "x"], "given twice"),
    (["--table", "cpu", "x"], "add --format csv or -o FILE.csv"),
    (["--table", "nope", "-o", "a.csv", "x"], "choose one of cpu, process"),
    (["--table", "syscall", "-o", "a.csv", "x"], "no such records; add --syscalls"),
    (["--table", "cpu", "--table", "exit", "-o", "a.csv", "x"], "holds one type of record"),
    (["--replay", "none.jsonl", "-o", "a.html"], "cannot read none.jsonl: No such file"),
    (["--replay", "none.jsonl", "x"], "--replay"),
    (["--replay", "none.jsonl", "-s"], "--syscalls"),
    (["--hist", "--no-requests", "x"],
     "--hist has no latencies to draw; add --syscalls, --func or --chain"),
    (["-s", "--lhist", "1,2,3", "x"], "not three times with units"),
    (["-s", "--lhist", "0,2ms", "x"], "not three times with units"),
    (["-s", "--lhist", "0,2ms,1ms,", "x"], "not three times with units"),
    (["-s", "--lhist", "2ms,1ms,1us", "x"], "MAX must be above MIN"),
    (["-s", "--lhist", "0,1s,0", "x"], "STEP above zero"),
    (["-s", "--lhist", "0,1s,1us", "x"], "that is 1000000 steps, and the limit is 1000"),
    (["-s", "--lhist", "2=0,1s,1ms", "x"], "this run has no stages"),
    (["--bad\x1b[2J\n", "x"], "--bad\\x1b[2J\\x0a"),
], ids=lambda value: ascii(" ".join(value[:3])) if isinstance(value, list) else "")
def test_a_usage_error(args, cause, tmp_path):
    assert_refused(call(*args, cwd=tmp_path), 2, cause)
    assert not list(tmp_path.iterdir())


def test_a_thread_is_not_a_process():
    results = []
    thread = threading.Thread(target=lambda: results.append(call("-p", threading.get_native_id())))
    thread.start()
    thread.join()
    assert_refused(results[0], 2, f"use -p {os.getpid()} --threads")


def test_a_refused_run_keeps_the_old_output_and_launches_nothing(tmp_path):
    (tmp_path / "old.txt").write_text("kept")
    assert_refused(call("-o", "old.txt", "-p", "4999999", cwd=tmp_path), 2, "no such process")
    assert_refused(call("-o", "old.txt", "-o", "no/new.txt", "--", "touch", "ran", cwd=tmp_path),
                   125, "cannot write to no/new.txt")
    assert_refused(call("-u", "no-such-user", "--", "touch", "ran", cwd=tmp_path), 125,
                   "no such user")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("old.txt", "kept")]


def test_a_command_that_cannot_run():
    assert_refused(call("--", "no-such-command"), 127, "cannot run no-such-command")
    assert_refused(call("--", "/etc/passwd"), 126, "Permission denied")
    assert_refused(call("--", "/etc"), 126, "Permission denied")


def test_no_permission(bpf_lab):
    drop = ["setpriv", "--bounding-set=-bpf,-perfmon,-sys_admin"]
    run = bpf_lab.launch(bpf_lab.new_name(), prefix=drop).finish(1)
    assert run.errors.endswith("no permission to use BPF; "
                               "run it as root, or with CAP_BPF and CAP_PERFMON\n")
    bpf_lab.launch("--", "touch", "ran", prefix=drop).finish(125)
    assert not (bpf_lab.dir / "ran").exists()


def test_help_and_the_manual_list_the_same_options():
    result = call("--help")
    assert result.returncode == 0 and max(map(len, result.stdout.splitlines())) <= 80
    manual = (ROOT / "docs/usage.md").read_text()
    assert (options_in(result.stdout)
            == set(re.findall(r"^\| `(?:-\w, )?(--[a-z-]+)", manual, re.M)))
    assert re.fullmatch(r"procstat \d+\.\d+\.\d+\n", call("-V").stdout)
