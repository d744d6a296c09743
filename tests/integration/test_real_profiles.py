"""--profile on Debian's own programs and on other languages, and beside perf."""
import os
import re
import shutil
import subprocess
from collections import Counter

import pytest

from counters import children_of, cpu_time_ns
from harness import BUILD, MS, ROOT, total
from test_nginx import load, start_nginx
from test_postgres import postgres  # noqa: F401
from test_profile import complete_share, paths, share

CORPUS = ROOT / "tests/integration/corpus"
PYTHON_WORK = """
import json, re, threading, time, zlib
def work(end=time.monotonic() + 1.5):
    while time.monotonic() < end:
        text = json.dumps(sorted(range(3000), key=str))
        zlib.compress(re.sub("1+", "2", text).encode())
threading.Thread(target=work).start()
work()
"""
NODE_WORK = """
function grind() { let sum = 0; for (let i = 0; i < 1e6; i++) sum += i % 7; return sum; }
for (const end = Date.now() + 1500; Date.now() < end;) grind();
process.on("exit", () => console.log(process.pid));
"""
GO = ["env", f"GOCACHE={BUILD}/go", "go", "build"]
LANGUAGES = {
    "c++": (["g++", "-O2"], "busy.cc", ["main", "mill::Grinder<long>::grind(int)"]),
    "rust": (["rustc", "-O"], "busy.rs", ["busy::Grinder::grind"]),
    "go": (GO, "busy.go", ["runtime.main", "main.main", "main.work", "main.grind"]),
    "go-stripped": ([*GO, "-ldflags=-s -w"], "busy.go", ["main.main", "main.work", "main.grind"]),
}


def stacks_of(lab, *command, rate=499):
    run = lab.launch("--profile", "--rate", rate, "-o", "run.jsonl", "--", *command,
                     stdin=subprocess.DEVNULL).finish()
    return run, lab.saved("run.jsonl").check_sums().all("stack")


def assert_whole(stacks, function):
    """Idle threads are easy and have most of the samples, so running ones are held apart."""
    running = [one for one in stacks if one["state"] == "running"]
    assert total(running, "samples") > 50 and paths(running, function)
    assert complete_share(running) >= 0.98 and complete_share(stacks) >= 0.98


def test_nginx(bpf_lab):
    name, port, master = start_nginx(bpf_lab)
    run = bpf_lab.watch("--profile", "--rate", 499, name)
    while sum(map(cpu_time_ns, children_of(master))) < 400 * MS:
        load(port)
    assert_whole(run.stop().check_sums().all("stack"), "ngx_http_core_run_phases")


def test_postgres(bpf_lab, postgres):  # noqa: F811
    run = bpf_lab.watch("--profile", "--rate", 499, "-p", postgres.pid)
    for args in ["-i"], ["-c", "4", "-T", "2"]:
        subprocess.run(postgres.command("pgbench", *args, "postgres"), check=True,
                       capture_output=True)
    assert_whole(run.stop().check_sums().all("stack"), "PostgresMain")


def test_python(bpf_lab):
    assert_whole(stacks_of(bpf_lab, "/usr/bin/python3", "-c", PYTHON_WORK)[1], "deflate")


@pytest.mark.parametrize("language", LANGUAGES)
def test_frames_have_their_names_in(bpf_lab, language):
    compiler, source, path = LANGUAGES[language]
    program = bpf_lab.dir / bpf_lab.new_name()
    subprocess.run([*compiler, "-o", program, CORPUS / source], check=True)
    running = [one for one in stacks_of(bpf_lab, program)[1] if one["state"] == "running"]
    assert share(running, path[-1]) > 0.7 and complete_share(paths(running, path[-1])) >= 0.98
    assert not [one["frames"] for one in paths(running, path[-1])
                if one["complete"] and not paths([one], *path)]


def test_a_node_that_is_not_known_has_names_from_its_perf_map(bpf_lab):
    node = bpf_lab.copy(os.path.realpath(shutil.which("node")))
    node.write_bytes(node.read_bytes().replace(b"v8dbg_TaggedSize\0", b"v8dbg_TaggedSiz_\0"))
    run, stacks = stacks_of(bpf_lab, node, "--perf-basic-prof", "--no-turbo-inlining", "-e",
                            NODE_WORK)
    os.unlink(f"/tmp/perf-{int(run.text)}.map")
    if bpf_lab.saved("run.jsonl").one("process")["runtime_known"]:
        pytest.skip("this node has V8 in a library")
    running = [one for one in stacks if one["state"] == "running"]
    grinding = [one for one in running if re.search(r"[*~^+]grind ", one["caller"] or "")]
    assert total(grinding, "total_ns") > 0.5 * total(running, "total_ns")
    assert complete_share(grinding) >= 0.98


def test_the_top_functions_agree_with_perf(bpf_lab):
    """Both watch one run, and each takes enough samples for 3 points to be four deviations."""
    work = bpf_lab.workload("hotspots", "serve", 9000)
    run = bpf_lab.watch("--profile", "--rate", 997, "-p", work.pid)
    perf = bpf_lab.start(["perf", "record", "-q", "-N", "-o", "perf.data", "-e", "cpu-clock", "-F",
                          991, "--call-graph", "dwarf,1024", "-p", work.pid, "--", "sh", "-c",
                          "echo attached; exec cat"])
    perf.await_text("attached")
    work.work()
    perf.process.stdin.close()
    perf.finish()
    ours = Counter()
    for one in run.stop().all("stack", state="running"):
        ours[one["frames"][-1] if one["frames"] else ""] += one["total_ns"]
    report = subprocess.check_output(["perf", "report", "-i", "perf.data", "--stdio", "-q", "-g",
                                      "none", "--no-children", "--sort", "symbol"],
                                     cwd=bpf_lab.dir, text=True)
    theirs = re.findall(r"([\d.]+)% +\[.\] (\S+)", report)[:2]
    assert [name for _, name in theirs] == ["hot", "warm"]
    for percent, name in theirs:
        assert 100 * ours[name] / ours.total() == pytest.approx(float(percent), abs=3)
