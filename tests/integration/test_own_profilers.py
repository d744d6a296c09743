"""Each runtime's own profiler and procstat watch one run of a compiler, and agree.

Only make test-runtimes runs these. They need a quiet machine: beside other work, pprof charges 8%
to runtime.asyncPreempt, where its signal lands. test_inside.py has the checks that CI makes.
"""
import json
import os
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from counters import cpu_time_ns
from drivers import Workload
from test_inside import CORPUS, build_go, go_environment, profile_of_work, whole_share
from test_inside import go, java, node, python  # noqa: F401
from test_python import python_frames, share_under
from versions import OTHERS

POINTS = 0.05
pytestmark = [pytest.mark.alone, pytest.mark.skipif(not OTHERS, reason="see make test-runtimes")]


def shares(stacks):
    """`stacks` are pairs of functions, innermost first, and a weight. For each function, this
    gives its share of the weight, by itself and with what it calls."""
    stacks = [(functions, weight) for functions, weight in stacks if functions]
    whole = sum(weight for _, weight in stacks)
    alone, with_calls = Counter(), Counter()
    for functions, weight in stacks:
        alone[functions[0]] += weight / whole
        with_calls.update(dict.fromkeys(functions, weight / whole))
    return alone, with_calls


def assert_top_agrees(ours, theirs, count):
    top = {name for side in (ours, theirs) for name, _ in side.most_common(count)}
    assert len(top) >= count
    assert not {name: (ours[name], theirs[name]) for name in top
                if abs(ours[name] - theirs[name]) > POINTS}


def running_stacks(lab, work, *options):
    run = profile_of_work(lab, work, "--profile", "--rate", 999, *options)
    assert work.end() == 0
    assert whole_share(run.all("stack")) >= 0.95
    return run.all("stack", state="running")


def test_python_agrees_with_py_spy(bpf_lab, python):  # noqa: F811
    """Python's own parser and printer read its standard library. py-spy stops them for each
    sample, and its clock runs on meanwhile, so its shares are right only if the stops are short."""
    code = ("import ast, glob, os, time\nprint('ready', flush=True)\nwhile True:\n"
            "    for path in glob.glob(os.path.dirname(os.__file__) + '/a*.py'):\n"
            "        ast.unparse(ast.parse(open(path).read()))")
    work = Workload(bpf_lab.popen([python, "-c", code]), "python", False)
    run = bpf_lab.watch("--profile", "--rate", 499, "-p", work.pid)
    subprocess.run([Path(OTHERS, "py-spy/bin/py-spy"), "record", "-r", "99", "-d", "20", "-F",
                    "-f", "raw", "-o", bpf_lab.dir / "spy", "-p", str(work.pid)], check=True)
    stacks = run.stop().all("stack", state="running")
    if (ran_ns := cpu_time_ns(work.pid)) < 16e9:
        pytest.skip(f"py-spy let the target run for {ran_ns / 1e9:.0f} s of 20, so it is skewed")
    lines = (line.rsplit(" ", 1) for line in (bpf_lab.dir / "spy").read_text().splitlines())
    theirs, _ = shares(([stack.split(";")[-1].split(" ")[0]], int(n)) for stack, n in lines)
    ours, _ = shares(([name for name, _, _ in python_frames(one)[-1:]], one["total_ns"])
                     for one in stacks)
    assert whole_share(stacks) >= 0.95
    assert_top_agrees(ours, theirs, 5)


def test_java_agrees_with_flight_recorder_and_with_its_own_clock(bpf_lab, java):  # noqa: F811
    """Flight Recorder drops each sample that it cannot walk, which skews the shares of the outer
    methods by up to ten points. So those are held to the thread's own CPU clock."""
    subprocess.run([java.with_name("javac"), "-d", bpf_lab.dir, CORPUS / "Compiler.java"],
                   check=True)
    work = Workload(bpf_lab.popen([java, "Compiler", CORPUS / "Inside.java"]), "java", False)
    stacks = [one for one in running_stacks(bpf_lab, work) if "Compiler.compile" in one["frames"]]
    events = subprocess.check_output([java.with_name("jfr"), "print", "--events",
                                      "jdk.ExecutionSample", bpf_lab.dir / "own.jfr"], text=True)
    theirs, _ = shares(([top], 1) for top in re.findall(r"stackTrace = \[\s+([^(]+)", events))
    ours, _ = shares((one["frames"][-1:], one["total_ns"]) for one in stacks
                     if re.match(r"(com|java|jdk|sun)\.", one["frames"][-1]))
    assert_top_agrees(ours, theirs, 10)
    for phase in "parse", "analyze":
        assert share_under(stacks, f"JavacTaskImpl.{phase}") == pytest.approx(
            work.said[phase] / work.said["compile"], abs=POINTS)


def test_go_agrees_with_pprof(bpf_lab, go):  # noqa: F811
    program = build_go(bpf_lab, go, "compiler.go")
    root = subprocess.check_output([go, "env", "GOROOT"], text=True).strip()
    work = Workload(bpf_lab.popen([program, "go/printer"], env={**os.environ, "GOROOT": root}),
                    program.name, False)
    stacks = running_stacks(bpf_lab, work)
    traces = subprocess.check_output([go, "tool", "pprof", "-traces", "-noinlines", "-unit=ms",
                                      bpf_lab.dir / "own.pprof"], text=True, env=go_environment())
    theirs = [(functions, int(ms[:-2])) for ms, *functions
              in map(str.split, re.split(r"^-+\+-+$", traces, flags=re.M)[1:-1])]
    # pprof has neither the kernel's frames nor the wrappers that the compiler makes.
    known = {name for functions, _ in theirs for name in functions}
    ours = [([name for frame in reversed(one["frames"])
              if (name := frame.removesuffix(".abi0")) in known], one["total_ns"])
            for one in stacks]
    # It cuts a stack at 64 frames, inlined ones included.
    for pair in zip(*(shares((functions[:30], weight) for functions, weight in side)
                      for side in (ours, theirs))):
        assert_top_agrees(*pair, 20)


def v8_stacks(profile):
    nodes = {one["id"]: one["callFrame"] for one in profile["nodes"]}
    parents = {child: one["id"] for one in profile["nodes"] for child in one.get("children", [])}
    for at, count in Counter(profile["samples"]).items():
        functions = []
        while at:
            if nodes[at]["url"].endswith("typescript.js") and nodes[at]["functionName"]:
                functions.append(nodes[at]["functionName"])
            at = parents.get(at)
        yield functions, count


def test_node_agrees_with_v8s_profiler(bpf_lab, node):  # noqa: F811
    """V8 leaves out the collector, and an anonymous function cannot be matched."""
    work = Workload(bpf_lab.popen([node, CORPUS / "compiler.js", CORPUS / "inside.js"]), "node",
                    False)
    ours = shares(([name.split(" (")[0] for name in reversed(one["frames"])
                    if name.endswith("typescript.js)") and name[0] != "<"], one["total_ns"])
                  for one in running_stacks(bpf_lab, work) if not one.get("gc"))
    theirs = shares(v8_stacks(json.loads((bpf_lab.dir / "own.json").read_text())))
    assert_top_agrees(ours[0], theirs[0], 20)
    assert_top_agrees(ours[1], theirs[1], 50)
