"""The text summary fits a screen, ends with its findings, and leads to an end."""
import shlex
import subprocess

import pytest

from harness import PROCSTAT
from test_nginx import start_nginx

pytestmark = [pytest.mark.host, pytest.mark.lengthy]


@pytest.mark.parametrize("mode", ["waiting", "pool"])
@pytest.mark.alone
def test_an_idle_process_takes_24_lines(bpf_lab, mode):
    """A pool that waits for a CPU would get a finding, so it goes before other processes."""
    work = bpf_lab.workload("stall", "pool", 600_000, prefix=["nice", "-n", "-20"])
    if mode == "pool":
        work.go()
    lines = bpf_lab.launch("-q", "-d", "1s", "-p", work.pid).finish().text.splitlines()
    assert len(lines) <= 24
    assert lines[-1] == f"Next: procstat --backend bpf -q -d 1s --wakers --profile -p {work.pid}"


@pytest.mark.flood
def test_a_loaded_nginx_with_its_profile_takes_60(bpf_lab):
    name, port, _ = start_nginx(bpf_lab)
    bpf_lab.popen(["wrk", "-t1", "-c8", "-d600", f"http://127.0.0.1:{port}/"])
    short = bpf_lab.launch("-q", "-d", "2s", "--profile", "-o", "-", "-o", "run.jsonl",
                           name).finish().text
    whole = subprocess.check_output([PROCSTAT, "--replay", bpf_lab.dir / "run.jsonl", "--top", "0"],
                                    text=True)
    assert len(short.splitlines()) <= 60 and short.count("HRTIMER") == 2
    for detail in "_start\n", "idle: timer", "Asleep at the end":
        assert detail in whole and detail not in short


@pytest.mark.alone
@pytest.mark.parametrize("mode, cause", [("flock", "lock"), ("kernel", "cpu_system")])
def test_two_more_commands_end_with_what_to_change(bpf_lab, mode, cause):
    target = ["--", "nice", "-n", "-20", bpf_lab.copy("stall"), mode, "500"]
    words, options = bpf_lab.command("--args", *target)[1:], set()
    for _ in range(3):
        bpf_lab.start([PROCSTAT, "-o", "run.jsonl", "-o", "run.txt", *words],
                      stdin=subprocess.DEVNULL).finish()
        finding = bpf_lab.saved("run.jsonl").one("finding", cause=cause)
        if not finding["next"]:
            break
        words = shlex.split(finding["next"])[1:]
        assert options < set(words)
        options = set(words)
    assert not finding["next"] and "--profile" in options
    advice = {"lock": "or split it.", "cpu_system": "or larger ones."}[cause]
    assert finding["text"].endswith(advice)
    assert "Findings" in (bpf_lab.dir / "run.txt").read_text().rpartition("\n\n")[2]


def test_a_script_that_keeps_time_has_no_serial_steps(lab):
    lab.launch("-q", "-o", "run.jsonl", "--", "sh", "-c",
               "for tick in 1 2 3 4; do sleep 0.4; done").finish()
    assert not lab.saved("run.jsonl").all("finding", cause="serial")


def test_a_step_that_sleeps_holds_a_build_up(lab):
    (lab.dir / "Makefile").write_text("all: a b\na b: version\n\t/bin/true\n"
                                      "version:\n\tsleep 1; echo 1 >version\n")
    lab.launch("-q", "--tree", "-o", "run.jsonl", "--", "make", "-sj2").finish()
    serial = lab.saved("run.jsonl").one("finding", cause="serial")
    assert f" sh[{serial['pid']}] > sleep (" in serial["text"]
    assert serial["ns"] > 0.9e9 and {"--tree", "--args", "make"} < set(serial["next"].split())
