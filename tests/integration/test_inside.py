"""Inside Python, Java, Go and Node.js, against what each runtime says of itself."""
import json
import os
import re
import subprocess
import time
import urllib.request
from collections import Counter
from pathlib import Path

import pytest

import test_python
from drivers import Workload
from harness import BUILD, CPUS, MS, ROOT, total
from test_python import share_under
from versions import OTHERS, UNKNOWN_PYTHON, fixture_of

CORPUS = ROOT / "tests/integration/corpus"
pytestmark = pytest.mark.alone
python, java, go, node = (fixture_of(*names) for names in (
    ("python", "python3"), ("openjdk", "java"), ("go-nocgo", "go"), ("nodejs", "node")))


def whole_share(stacks):
    running = [one for one in stacks if one["state"] == "running"]
    known = [one for one in running if one["complete"]
             and not {"[python]", "[java]", "[js]", "[jit]"} & set(one["frames"])]
    return total(known, "samples") / total(running, "samples")


def profile_of_work(lab, work, *options):
    run = lab.watch(*options, "-p", work.pid)
    work.work()
    return run.stop().check_sums()


def causes_of(run):
    return [one["cause"] for one in run.all("finding")]


if OTHERS:
    globals().update({name: test for name, test in vars(test_python).items()
                      if name.startswith("test_")})

    def test_an_unknown_python_keeps_its_native_frames(bpf_lab):
        work = test_python.start(bpf_lab, Path(OTHERS, UNKNOWN_PYTHON, "bin/python3"), "running")
        run = profile_of_work(bpf_lab, work, "--profile")
        assert share_under(run.all("stack"), "_PyEval_EvalFrameDefault") > 0.9
        assert "cannot read the functions of this python 3.8" in run.all("finding")[0]["text"]


def start_java(lab, java, mode, *options):
    subprocess.run([java.with_name("javac"), "-d", lab.dir, CORPUS / "Inside.java"], check=True)
    return Workload(lab.popen([java, *options, "Inside", mode]), "java", False)


def test_javas_sleeping_stacks_are_jstacks(bpf_lab, java):
    work = start_java(bpf_lab, java, "sleeping")
    dump = subprocess.check_output([java.with_name("jstack"), str(work.pid)], text=True)
    run = bpf_lab.watch("--profile", "-t", "-d", "300ms", "-p", work.pid).finish().check_sums()
    for thread in "compiled", "late", "pool-1-thread-1":
        own = re.findall(r"\tat (\S+)\(", dump.split(f'\n"{thread}"')[1].split("\n\n")[0])
        stack = max(run.all("stack", thread_comm=thread), key=lambda one: one["total_ns"])
        user = stack["frames"][:-stack["kernel_frames"]]
        methods = [one for one in user if re.fullmatch(r"[A-Za-z][\w$.]+\.[A-Za-z][\w$]+", one)]
        assert stack["complete"]
        assert methods[::-1] == [re.sub(r"/0x\w+", "", frame) for frame in own]


def test_javas_running_time_goes_to_the_methods_that_took_it(bpf_lab, java):
    work = start_java(bpf_lab, java, "running")
    stacks = profile_of_work(bpf_lab, work, "--profile", "--rate", 999).all("stack")
    sorting, matching = share_under(stacks, "sorting"), share_under(stacks, "matching")
    assert sorting / (sorting + matching) == pytest.approx(
        work.said["sorting"] / work.said["both"], abs=0.05)
    assert whole_share(stacks) >= 0.95


@pytest.mark.parametrize("mode, words", [("monitor", "a Java monitor .* Inside.withMonitor"),
                                         ("lock", "java.util.concurrent: .* Inside.withLock"),
                                         ("idle", None)])
def test_javas_locks_are_told_from_its_idle_pools(bpf_lab, java, mode, words):
    work = start_java(bpf_lab, java, mode)
    run = bpf_lab.watch("--profile", "-d", "1s", "-p", work.pid).finish().check_sums()
    if not words:
        assert not causes_of(run)
        return
    lock = run.one("finding", cause="lock")
    assert re.search(words, lock["text"])
    assert lock["ns"] / run.one("end")["span_ns"] == pytest.approx(3, abs=0.5)


@pytest.mark.parametrize("collector", ["Serial", "Parallel"])
def test_javas_pauses_are_its_own_counts(bpf_lab, java, collector):
    work = start_java(bpf_lab, java, "gc", "-Xmx128m", f"-XX:+Use{collector}GC")
    run = profile_of_work(bpf_lab, work)
    gc = run.one("gc", scope="total")
    assert gc["count"] == pytest.approx(work.said["collections"], abs=1)
    assert gc["pause_ns"] == pytest.approx(work.said["paused_ms"] * MS, rel=0.15)
    assert 0 < gc["oncpu_ns"] < run.one("end")["oncpu_ns"] and "gc" in causes_of(run)


def go_environment():
    return {**os.environ, "GOCACHE": f"{BUILD}/go", "CGO_ENABLED": "1", "CC": "cc"}


def build_go(lab, go, source, *flags):
    program = lab.dir / lab.new_name()
    subprocess.run([go, "build", *flags, "-o", program, CORPUS / source], check=True,
                   env=go_environment())
    return program


def start_go(lab, go, mode, *flags):
    program = build_go(lab, go, "inside.go", *flags)
    return Workload(lab.popen([program, mode]), program.name, False)


def test_gos_stacks_cross_to_the_system_stack_and_into_c(bpf_lab, go):
    run = profile_of_work(bpf_lab, start_go(bpf_lab, go, "running"), "--profile", "--rate", 999)
    stacks = run.all("stack")
    top = subprocess.check_output([go, "tool", "pprof", "-top", "-cum", bpf_lab.dir / "own.pprof"],
                                  text=True, env=go_environment())
    assert whole_share(stacks) >= 0.95
    for function in "viaC", "viaClock", "viaSystemStack":
        own = float(re.search(rf"([\d.]+)% +main\.{function}\n", top)[1]) / 100
        assert share_under(stacks, function) == pytest.approx(own, abs=0.05)
    in_c = [one for one in stacks if "crunch" in one["frames"]]
    assert share_under(in_c, "viaC") >= 0.98
    # Before Go 1.21, the functions that switch stacks hide their callers from the frame pointers.
    assert share_under(in_c, "runtime.cgocall") >= 0.98
    switched = [one for one in stacks if "runtime.callers.func1" in one["frames"]]
    assert share_under(switched, "runtime.callers") >= 0.98


def test_a_go_thread_that_waits_for_a_cpu_on_its_system_stack_has_its_goroutine(bpf_lab, go):
    work = start_go(bpf_lab, go, "running")
    subprocess.run(["taskset", "-a", "-p", "-c", str(CPUS[-1]), str(work.pid)], check=True)
    bpf_lab.workload("burn", "spin", 600_000, cpu=CPUS[-1]).go()
    waiting = [one for one in profile_of_work(bpf_lab, work, "--profile").all("stack")
               if one["state"] == "waiting" and "runtime.callers.func1" in one["frames"]]
    whole = [one for one in waiting if "main.viaSystemStack" in one["frames"]]
    assert total(whole, "samples") > 0.9 * total(waiting, "samples")


@pytest.mark.parametrize("flags", [(), ("-ldflags=-s -w", "-buildmode=pie")],
                         ids=["plain", "stripped"])
def test_waiting_goroutines_are_counted_apart_from_threads(bpf_lab, go, flags):
    work = start_go(bpf_lab, go, "waiting", *flags)
    run = bpf_lab.watch("--profile", "-d", "2s", "-o", "-", "-o", "run.html", "-p", work.pid)
    run.finish().check_sums()
    assert "<h2>Flame graph</h2>" not in (bpf_lab.dir / "run.html").read_text()  # of --calls
    waits = {(one["reason"], one["caller"]): one for one in run.all("goroutines")}
    assert set(waits) == {("mutex", "main.onMutex"), ("channel", "main.onChannel"),
                          ("timer", "main.backOff")}
    mutex, channel = waits["mutex", "main.onMutex"], waits["channel", "main.onChannel"]
    assert mutex["samples"] == 2 * channel["samples"] and not mutex["samples"] % 20
    assert 10 < mutex["total_ns"] / run.one("end")["span_ns"] <= 21
    assert "in the function main.onMutex" in run.one("finding", cause="lock")["text"]


def test_idle_goroutines_are_no_finding(bpf_lab, go):
    work = start_go(bpf_lab, go, "idle")
    run = bpf_lab.watch("--profile", "-d", "1s", "-p", work.pid).finish()
    assert run.all("goroutines", reason="channel") and not causes_of(run)


def test_gos_collector_is_a_finding(bpf_lab, go):
    assert "gc" in causes_of(profile_of_work(bpf_lab, start_go(bpf_lab, go, "gc"), "--profile"))


def start_node(lab, node, mode, *options):
    return Workload(lab.popen([node, *options, CORPUS / "inside.js", mode]), "node", False)


def test_nodes_running_time_goes_to_the_functions_that_took_it(bpf_lab, node):
    work = start_node(bpf_lab, node, "running", "--cpu-prof", "--cpu-prof-name=own.json")
    stacks = profile_of_work(bpf_lab, work, "--profile", "--rate", 999).all("stack")
    work.end()
    own = json.loads((bpf_lab.dir / "own.json").read_text())
    nodes, hits = {one["id"]: one for one in own["nodes"]}, Counter(own["samples"])

    def under(node):
        return hits[node["id"]] + sum(under(nodes[child]) for child in node.get("children", []))

    def own_share(name):
        return sum(under(one) for one in nodes.values() if one["callFrame"]["functionName"] == name)

    assert whole_share(stacks) >= 0.95
    for function in "heavy", "light", "young":
        assert share_under(stacks, function) / share_under(stacks, "spin") == pytest.approx(
            own_share(function) / own_share("spin"), abs=0.1)


def test_functions_that_v8_has_inlined_are_named(bpf_lab, node):
    work = start_node(bpf_lab, node, "inlined", "--no-concurrent-recompilation")
    stacks = profile_of_work(bpf_lab, work, "--profile", "--rate", 999).all("stack")
    for function, share in ("brief", 0.25), ("lengthy", 0.75):
        assert share_under(stacks, function) == pytest.approx(share, abs=0.1)
        assert [f"{name} (inside.js)" for name in ("repeat", "both", function)] in [
            one["frames"][-3:] for one in stacks]


def test_nodes_collector_is_a_finding(bpf_lab, node):
    work = start_node(bpf_lab, node, "gc", "--expose-gc")
    assert "gc" in causes_of(profile_of_work(bpf_lab, work, "--profile"))


def test_a_blocked_event_loop_is_a_stall_however_light_the_load(bpf_lab, node):
    work = start_node(bpf_lab, node, "serving")
    run = bpf_lab.watch("--profile", "-p", work.pid)
    get = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
    for path in "", "", "", "later":
        get(f"http://127.0.0.1:{work.said['port']}/{path}").read()
        time.sleep(0.6)
    stall = run.await_record("stall")
    assert stall["caller"] == "rebuildTable (inside.js)" and stall["total_ns"] > 390 * MS
    assert "stall" in causes_of(run.stop())
