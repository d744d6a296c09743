"""A command's arguments reach a file only with --args, and then unchanged."""
import contextlib
import gzip
import html
import os
import pty
import re
import subprocess

import pytest

from harness import PROCSTAT

pytestmark = pytest.mark.host
SECRET = "--password=hunter2"
AWKWARD = ["two\nlines\n", "tab\tand\x1b[2J'\\!", os.fsdecode(b"\xff7\x01a"), "\\xff \\n", "",
           "two  spaces", "it's $HOME `x`", "=ls", "\u202e\u00e9", "x" * 5000]


def stalling(lab, *arguments):
    """A command that earns a finding with a next command."""
    return ["sh", "-c", f"{lab.copy('stall')} flock 200 </dev/null", *arguments]


def words_of(command):
    """The arguments that a shell passes to procstat when the command is pasted."""
    output = subprocess.check_output(["bash", "-c", 'procstat() { printf "%s\\0" "$@"; }; '
                                      + command])
    return [os.fsdecode(word) for word in output.split(b"\0")[:-1]]


def target_of(command):
    words = words_of(command)
    return words[words.index("--") + 1:]


def next_in(text):
    return re.search(r"Next: (procstat (?:.*\\\n)*.*)", text)[1]


def test_no_output_has_them_without_the_option(bpf_lab):
    files = ["a.txt", "a.jsonl", "a.html", "a.prom", "a.folded", "a.pb.gz", "a.csv", "b.csv"]
    run = bpf_lab.launch("--profile", "--tree", "--table", "start", "--table", "finding", "-o", "-",
                         *(f"-o{name}" for name in files), "--", *stalling(bpf_lab, SECRET))
    assert "hunter2" not in run.finish().text + run.errors
    for name in files:
        data = (bpf_lab.dir / name).read_bytes()
        assert data and b"hunter2" not in (gzip.decompress(data) if ".gz" in name else data), name
    saved = bpf_lab.saved("a.jsonl")
    assert saved.one("start")["target"] == "sh"
    command = saved.one("finding", cause="lock")["next"]
    assert command.startswith("procstat --backend bpf --profile --tree --wakers ")
    assert command.endswith(" -- sh <arguments>")
    assert subprocess.run(["sh", "-nc", command], capture_output=True).returncode


def test_a_terminal_gets_the_whole_next_command(bpf_lab):
    ours, theirs = pty.openpty()
    command = stalling(bpf_lab, SECRET)
    bpf_lab.popen(bpf_lab.command("-q", "--", *command), stderr=theirs)
    os.close(theirs)
    shown = b""
    with contextlib.suppress(OSError):  # the terminal's other end has closed
        while more := os.read(ours, 65536):
            shown += more
    assert target_of(next_in(shown.decode().replace("\r", ""))) == command
    os.close(ours)


def test_the_next_command_keeps_every_byte(bpf_lab):
    command = stalling(bpf_lab, *AWKWARD)
    bpf_lab.launch("--args", "-oa.txt", "-oa.jsonl", "-oa.html", "--", *command).finish()
    page = re.search("<code>(procstat .*)</code>", (bpf_lab.dir / "a.html").read_text())
    # An excerpt works its findings out anew, from the saved start record.
    replays = [subprocess.check_output([PROCSTAT, "--replay", bpf_lab.dir / "a.jsonl", *part],
                                       text=True) for part in ([], ["--from", "0s"])]
    for shown in (bpf_lab.saved("a.jsonl").one("finding", cause="lock")["next"],
                  html.unescape(page[1]), next_in((bpf_lab.dir / "a.txt").read_text()),
                  *map(next_in, replays)):
        assert target_of(shown) == command
