"""An output never takes the place of an input, or of what a log already holds."""
import json
import os
import shutil
import socket
import subprocess

import pytest

from harness import FIXTURE, PROCSTAT
from test_usage import assert_refused, call

pytestmark = pytest.mark.host
REPLAY = [PROCSTAT, "--replay", FIXTURE, "-q"]
OWN, NAMED = "the command's own file", "a file that the command's arguments name"


def contents(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def test_no_input_is_overwritten(tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    shutil.copy("/bin/true", tmp_path / "bin/prog")
    for name, text in {"script": "#!/usr/bin/env prog\n", "outer": "#!./script\n",
                       "bare": "true\n"}.items():
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    for name, text in {"job.txt": "true\n", "my data": "b\na\n", "lib.zip": "PK\3\4",
                       "chain.prom": "kprobe:a -> kprobe:b\n"}.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "soft").symlink_to("bin/prog")
    os.link(tmp_path / "bin/prog", tmp_path / "hard.prom")
    for name in "run.prom", "a.prom.procstat-new":
        shutil.copy(FIXTURE, tmp_path / name)
    before = contents(tmp_path)
    for output, args, cause in [
        ("bin/prog", ["--", "prog"], OWN),
        ("soft", ["--", "bin/prog"], OWN),
        ("bin/prog", ["--", "./soft"], OWN),
        ("hard.prom", ["--", "./hard.prom"], OWN),
        ("script", ["--", "./script"], OWN),
        ("bin/prog", ["--", "./outer"], "a program or library"),
        ("script", ["--", "sh", "-c", "cd bin && ../script"], "a script"),
        ("script", ["script"], "a script"),
        ("bare", ["--", "sh", "-c", ":;./bare>/dev/null"], NAMED),
        ("job.txt", ["--", "sh", "-e", "job.txt"], NAMED),
        ("job.txt", ["--", "sort", str(tmp_path / "job.txt")], NAMED),
        ("job.txt", ["--", "dd", "if=bin/../job.txt"], NAMED),
        ("job.txt", ["--", "awk", "-fjob.txt"], NAMED),
        ("job.txt", ["--", "cc", "@job.txt"], NAMED),
        ("my data", ["--", "sort", "my data"], NAMED),
        ("my data", ["--", "sh", "-c", "sort <'my data' | uniq"], NAMED),
        ("lib.zip", ["--", "java", "-cp", "a.jar:lib.zip", "Main"], NAMED),
        ("chain.prom", ["--chain", "@chain.prom", "name"], "the chain file"),
        ("run.prom", ["--replay", "run.prom"], "the run that is being replayed"),
        ("a.prom", ["--replay", "a.prom.procstat-new"], "the run that is being replayed"),
    ]:
        result = call("-o", "new.txt", "-o", output, *args, cwd=tmp_path)
        assert_refused(result, 125 if "--" in args else 2, f" is {cause}; write to another file")
        assert contents(tmp_path) == before, args
    with open(tmp_path / "job.txt") as script:
        result = subprocess.run([PROCSTAT, "-o", "job.txt", "--", "sh"], stdin=script, text=True,
                                cwd=tmp_path, capture_output=True)
    assert_refused(result, 125, "job.txt is the command's standard input")
    assert contents(tmp_path) == before


def test_the_code_of_the_target_is_not_overwritten(proc_lab):
    with open("/proc/self/maps") as maps:
        libc = next(line.split()[-1] for line in maps if "/libc.so" in line)
    copy = proc_lab.copy(libc, "libc.so.6")
    private = ["env", f"LD_LIBRARY_PATH={proc_lab.dir}"]
    work = proc_lab.workload("burn", "spin", 1, prefix=private)
    before = copy.read_bytes()
    run = proc_lab.launch("-d", "10ms", "-o", copy.name, "-p", work.pid).finish(2)
    assert "libc.so.6 is a program or library; " in run.errors and copy.read_bytes() == before


def test_a_command_may_name_a_new_report_and_replace_one_that_it_does_not_name(proc_lab):
    proc_lab.launch("-q", "-o", "new", "--", "ls", "new").finish()
    for command in ["echo", "older", "bold"], ["sh", "-c", "echo dir/old old.txt"]:
        (proc_lab.dir / "old").write_text("an earlier report\n")
        (proc_lab.dir / "old").chmod(0o755)
        proc_lab.launch("-q", "-o", "old", "--", *command).finish()
        assert (proc_lab.dir / "old").read_text().startswith("Summary of ")


def test_a_log_keeps_what_it_has(tmp_path):
    summary = subprocess.check_output(REPLAY, text=True)
    (tmp_path / "link.txt").symlink_to("/dev/fd/7")
    for output, fd in [("/dev/stdout", 1), ("/dev/stderr", 2), ("/proc/self/fd/2", 2), ("log", 1),
                       ("log", 2), ("/dev/fd/7", 7), ("link.txt", 7)]:
        for redirect, kept in (">>", "earlier\n"), (">", ""):
            (tmp_path / "log").write_text("earlier\n")
            script = f'exec {fd}{redirect}log; echo before >&{fd}; "$@" && echo after >&{fd}'
            subprocess.run(["sh", "-c", script, "sh", *REPLAY, "-o", output], cwd=tmp_path,
                           check=True)
            assert (tmp_path / "log").read_text() == f"{kept}before\n{summary}after\n", output
    # A descriptor that only holds a lock does not turn a plain path into a log.
    subprocess.run(["sh", "-c", '"$@" 9>>log', "sh", *REPLAY, "-o", "log"], cwd=tmp_path)
    assert (tmp_path / "log").read_text() == summary
    (tmp_path / "log.prom").write_text("earlier\n")
    result = subprocess.run(["sh", "-c", '"$@" >>log.prom', "sh", *REPLAY, "-o", "log.prom"],
                            cwd=tmp_path, capture_output=True, text=True)
    assert_refused(result, 2, "log.prom would be replaced")
    assert (tmp_path / "log.prom").read_text() == "earlier\n"


def test_dev_stdout_can_be_a_socket_as_under_systemd():
    ours, theirs = socket.socketpair()
    with ours, theirs:
        subprocess.run([*REPLAY, "-o", "/dev/stdout"], stdout=theirs, check=True, timeout=60)
        assert ours.recv(10) == b"Summary of"


def test_a_name_that_promises_another_form_gets_a_warning(tmp_path):
    for args, warning, start in [
        (["run.jl"], "run.jl gets the text format, which cannot be replayed; for JSON, end "
                     "the name in .jsonl or give --format json", "Summary"),
        (["run.NDJSON", "--format", "csv"], "--format csv is not used", "{"),
        (["run.htm"], "end the name in .html", "Summary"),
        (["run.tsv"], "end the name in .csv", "Summary"),
        (["run.jsonl.gz", "--format", "json"], "is not compressed", "{"),
        (["run.txt", "--format", "json"], "--format json is not used", "Summary"),
        (["saved.json"], None, "{"),
        (["run.jl", "--format", "text"], None, "Summary"),
        (["run.log"], None, "Summary"),
    ]:
        result = call(*REPLAY[1:], "-o", *args, cwd=tmp_path)
        assert result.returncode == 0 and (tmp_path / args[0]).read_text().startswith(start)
        assert warning in result.stderr if warning else result.stderr == "", args
    assert json.loads((tmp_path / "saved.json").read_text().splitlines()[-1])["type"] == "end"
    assert_refused(call("--replay", "run.jl", cwd=tmp_path), 2,
                   "this is procstat's text, which cannot be replayed")


def test_a_message_that_is_cut_keeps_the_programs_name_and_the_reason():
    result = call("--", "/no-such" + "/é" * 1000 + "/program")
    assert_refused(result, 127, "é/program: No such file or directory; ")
    assert "..." in result.stderr and "\\x" not in result.stderr
