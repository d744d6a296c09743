"""The three output formats, and the ways that a run ends."""
import json
import os
import pty
import re
import signal
import subprocess
from datetime import datetime, timezone

import pytest

from harness import CPUS

HOSTILE = b"\x1b[2J\n\"\\\xff\xc2\x9b\xc3\xa9"


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.host
def test_a_signal_brings_the_summary(bpf_lab, how):
    gone = bpf_lab.workload("burn", "spin", 50)
    run = bpf_lab.launch(gone.name)
    run.await_text(f"procstat: {gone.name}: 1 process, BPF (hrtimer from ")
    gone.work()
    gone.end()
    run.await_text(f" exit  {gone.name}[{gone.pid}] status 0\n")
    summary = run.stop(how).text.split(f"Summary of {gone.name}\n")[1]
    assert re.search(rf"^ *{gone.pid} {gone.name} .* 0$", summary, re.M)
    assert os.uname().release in summary and "\nLost: " in summary
    assert run.errors == ""


@pytest.mark.host
def test_tables_fit_a_terminal_and_fold_the_rest(bpf_lab):
    name = bpf_lab.new_name(15)
    works = [bpf_lab.workload("burn", "threads", 100, name=name) for _ in range(3)]
    run = bpf_lab.launch("-t", "--top", "2", "-i", "1h", name)
    run.await_text("Ctrl-C")
    for work in works:
        work.work()
    lines = run.stop().text.splitlines()[1:]
    assert max(map(len, lines)) <= 80 and all(line == line.rstrip() for line in lines)
    table = lines[[line.startswith("CPU ") for line in lines].index(True):][:5]
    assert table[0].split() == ["CPU", "PID", "TID", "THREAD", "ONCPU%", "RUN%", "WAIT%", "HRTIMER",
                                "IRQ", "SOFTIRQ", "SWITCH"]
    assert [row.split()[0] for row in table[3:]] == ["other", "all"]
    assert sum(int(row.split()[-1]) for row in table[1:4]) == int(table[4].split()[-1])
    assert "Processes (the top 2 of 3; --top 0 shows all)" in lines


@pytest.mark.host
def test_summary_only_to_several_places(bpf_lab):
    (bpf_lab.dir / "run.jsonl").write_text("old\n" * 10_000)
    run = bpf_lab.launch("-q", "-o", "run.jsonl", "-o", "run.txt", "--", "sh", "-c", "(:)").finish()
    assert run.text == run.errors == ""
    records = [json.loads(line) for line in (bpf_lab.dir / "run.jsonl").open()]
    assert {r["type"] for r in records} - {"finding", "sleep"} == {  # these two depend on timing
        "start", "process", "cpu", "budget", "wait", "spawn_count", "end"}
    assert {r["scope"] for r in records if "scope" in r} == {"total"}
    assert (bpf_lab.dir / "run.txt").read_text().startswith("Summary of sh\n")


@pytest.mark.host
def test_records_are_dated_and_keep_their_types(bpf_lab):
    before = datetime.now(timezone.utc)
    run = bpf_lab.watch("-t", "--args", "--failed", "--", "sh", "-c", "(:); /none; kill $$")
    run.finish(128 + signal.SIGTERM)
    types = {}
    for record in run.records:
        assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z", record["time"])
        assert before < datetime.fromisoformat(record["time"]) < datetime.now(timezone.utc)
        assert ("pid" in record) == ("proc_id" in record)
        for name, value in record.items():
            assert value is None or types.setdefault(name, type(value)) is type(value), name
    start = run.one("start")
    assert (start["schema"], start["backend"], start["kernel"], start["interval_ns"]) == (
        1, "bpf", os.uname().release, 5_000_000_000)


def test_a_hostile_name_stays_text(lab):
    path = lab.copy("spawn", os.fsdecode(HOSTILE))
    lab.launch("--args", "-o", "run.jsonl", "-o", "run.txt", "--format", "stap", "-o", "run.stap",
               "--", path, "clone", stdin=subprocess.DEVNULL).finish()
    for ending in ("jsonl", "txt", "stap"):
        text = (lab.dir / f"run.{ending}").read_text(encoding="utf-8")
        assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f]", text)
        if ending != "jsonl":
            assert '\\x1b[2J\\x0a"\\\\xff\\xc2\\x9bé' in text
    records = [json.loads(line) for line in (lab.dir / "run.jsonl").open()]
    assert {r["comm"] for r in records if r["type"] == "process"} == {'\x1b[2J\n"\\\\xff\x9bé'}


def test_the_stap_layout(lab):
    name = lab.new_name()
    spinner = lab.workload("burn", "spin", 600_000, cpu=CPUS[-1], name=name).go()
    (lab.dir / "sub").mkdir()
    work = lab.workload("spawn", "clone3", "execve", "failing", name=f"sub/{name}")
    run = lab.launch("--format", "stap", "-i", "500ms", "-o", "-", "-o", "run.jsonl", name)
    run.await_text("Ctrl-C")
    work.work()
    script = f"echo; read go; exec /bin/sh -c 'read end' {name[:4]}''{name[4:]}"
    mention = lab.popen([lab.copy("/bin/sh", "shell"), "-c", script])
    mention.stdout.readline()
    print(file=mention.stdin, flush=True)
    run.await_text("executed execve")
    run.await_text("Scheduling stats")
    lines = run.stop().text.split("\n")

    log = [line for line in lines if line.startswith("Process")]
    assert log[:3] == [f'Process "{name}" ({work.pid}) called clone syscall'] * 3
    assert log[3] == f'Process "shell" ({mention.pid}) executed execve syscall for: {name}'
    assert len(log) == 4 and "Summary" not in run.text and lines[-2:] == ["", ""]
    at = lines.index("Scheduling stats: ")
    assert lines[at + 1] == "CPU  PID     run (%)  hrtimer(ms|%)  comm           "
    records = [json.loads(line) for line in (lab.dir / "run.jsonl").open()]
    row = next(r for r in records if r["type"] == "cpu" and r["pid"] == spinner.pid)
    share = (row["oncpu_ns"] - row["hrtimer_ns"]) * 100 // row["span_ns"]
    over = row["hrtimer_ns"] * 100 > row["span_ns"]
    timer = row["hrtimer_ns"] * 100 // row["span_ns"] if over else row["hrtimer_ns"] // 1000
    assert f"{CPUS[-1]:<4} {spinner.pid:<7} {share:<8} {timer:<14} {name:<15}" in lines[at:]
    assert run.text.count("Scheduling stats") == sum(r["type"] == "interval" for r in records)


@pytest.mark.parametrize("no_colour", ["", "1"])
@pytest.mark.host
def test_colour_on_a_terminal_only(bpf_lab, no_colour):
    master, terminal = pty.openpty()
    env = {**os.environ, "TERM": "xterm", "NO_COLOR": no_colour}
    bpf_lab.popen(bpf_lab.command("-q", "--", "true"), stderr=terminal, env=env).wait()
    shown = os.read(master, 4096)
    os.close(master)
    os.close(terminal)
    assert b"Summary" in shown and (b"\x1b[1m" in shown) == (not no_colour)


@pytest.mark.host
def test_a_full_disk_is_an_error_and_spares_the_other_outputs(bpf_lab):
    run = bpf_lab.launch("--format", "json", "-o", "/dev/full", "-o", "-", bpf_lab.new_name())
    assert "cannot write to /dev/full: No space left on device; " in run.finish(1).errors
    assert run.records[-1]["type"] == "end"


@pytest.mark.host
def test_a_closed_pipe_ends_the_run(bpf_lab):
    run = bpf_lab.launch_into_closed_pipe(bpf_lab.new_name())
    assert "cannot write to standard output: Broken pipe" in run.finish(1).errors


@pytest.mark.host
def test_a_cut_command_line_keeps_its_program(lab):
    (lab.dir / ("d" * 200)).mkdir()
    program = lab.copy("/bin/true", "d" * 200 + "/compiler")
    flags = [f"-Dflag{number}" for number in range(2500)]
    for words, end in (flags[:50], "main.c"), (flags, "..."):  # the second is past 16 KiB
        lab.launch("-q", "--args", "--tree", "-o", "run.txt", "-o", "run.html", "--", program,
                   *words, "main.c").finish()
        text, page = ((lab.dir / name).read_text() for name in ("run.txt", "run.html"))
        for report in text, page:
            assert re.search(r"[ >]\.\.\./compiler -Dflag0 [^\n<]*\.\.\.[\n<]", report)
            assert re.search(rf"[ >]\.\.\./compiler \.\.\. -Dflag.* {re.escape(end)}\n", report)
        assert max(map(len, text.split("\nSteps\n")[1].splitlines()[:2])) <= 80
