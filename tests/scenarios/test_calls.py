"""--calls. check_sums() holds every node's self time and children to its total."""
import re
import signal
import subprocess
from collections import Counter

import pytest

from harness import BUILD, EMULATED, MS, wait_until
from test_usage import assert_refused, call


def counts(run, kernel=False):
    return {";".join(node["stack"]): node["calls"] for node in run.all("call", in_kernel=kernel)}


def draw(lab, *args, program="shape", status=0, backend="auto"):
    lab.launch("--backend", backend, "--calls", "-o", "run.jsonl", *args, "--",
               lab.copy(program)).finish(status)
    return lab.saved("run.jsonl").check_sums()


def served(turns):
    return {"": 1, ";handle": turns, ";handle;parse": turns, ";handle;parse;checksum": 2 * turns,
            ";handle;checksum": turns, ";handle;flush": turns // 2,
            ";handle;flush;require": turns // 2, ";handle;nap": 1}


SHAPE = {"main": 1, "main;require": 1, "main;now": 2, "main;now;now_on": 2,
         **{f"main;serve{path}": calls for path, calls in served(10).items()},
         **{f"serve{path}": calls for path, calls in served(4).items()}}


def by_uftrace(lab):
    subprocess.run(["uftrace", "record", "--no-libcall", "--no-event",
                    BUILD / "workloads/shape-pg"],
                   cwd=lab.dir, check=True, stdout=subprocess.DEVNULL)
    dump = subprocess.check_output(["uftrace", "dump"], cwd=lab.dir, text=True)
    stacks, found = {}, Counter()
    for tid, name, depth in re.findall(r" (\d+): \[entry\] (\w+)\(\w+\) depth: (\d+)", dump):
        stacks[tid] = [*stacks.get(tid, [])[:int(depth)], name]
        found[";".join(stacks[tid])] += 1
    return found


@pytest.mark.host
@pytest.mark.parametrize("backend", ["auto", "bpf"])
def test_the_shape_is_the_one_that_uftrace_finds(bpf_lab, backend):
    run = draw(bpf_lab, "-o", "run.folded", "-o", "run.txt", backend=backend)
    assert counts(run) == SHAPE == by_uftrace(bpf_lab)
    assert run.one("start")["backend"] == ("ftrace" if backend == "auto" else "bpf")
    assert not counts(run, kernel=True) and not run.all("func")
    folded = dict(line.rsplit(" ", 1) for line in (bpf_lab.dir / "run.folded").open())
    assert {stack: int(ns) for stack, ns in folded.items()} == {
        ";".join(node["stack"]): node["self_ns"] for node in run.all("call")}
    assert re.search(r" 1 main\n(.*\n)*.* 1 [├└]─serve\n.* 10 [│ ] └─handle\n(.*\n)*"
                     r".* 20 [│ ]   [│ ] └─checksum\n",
                     (bpf_lab.dir / "run.txt").read_text().replace(" *\n", "\n"))


@pytest.mark.host
@pytest.mark.parametrize("returns", ["auto", "always"])
def test_calls_after_a_longjmp_are_not_under_the_function_that_it_left(bpf_lab, returns):
    bpf_lab.launch("--backend", "ftrace", "--calls", "--return-probes", returns, "-f", "work_re*",
                   "-f", "work_leaper", "-o", "run.jsonl", "--", bpf_lab.copy("funcs"), "retry",
                   stdin=subprocess.DEVNULL).finish()
    assert counts(bpf_lab.saved("run.jsonl").check_sums()) == {
        "work_retry": 1, "work_retry;work_leaper": 1, "work_retry;work_recover": 1}


@pytest.mark.host
def test_filters(bpf_lab):
    assert counts(draw(bpf_lab, "--root", "handle", "--hide", "par*", "--hide", "flush")) == {
        "handle": 14, "handle;checksum": 14, "handle;nap": 2}
    run = draw(bpf_lab, "-f", "nap", "-f", "checksum", "--root", "serve", "--min-time", "2ms")
    assert counts(run).items() >= {"serve": 2, "serve;nap": 2}.items()
    assert all(node["total_ns"] >= node["calls"] * 2 * MS for node in run.all("call"))
    assert run.call_counts()["checksum"] == (42, 42)


@pytest.mark.alone
def test_it_runs_on_into_the_kernel(bpf_lab, tracefs):
    before = tracefs.settings()
    run = draw(bpf_lab, "-K", "3", "-f", "flush", "-f", "nap", "--hide", "rw_verify_area@kernel",
               "-o", "run.folded")
    assert tracefs.settings() == before and counts(run) == {"flush": 7, "nap": 2}
    kernel, folded = counts(run, kernel=True), (bpf_lab.dir / "run.folded").read_text()
    if not tracefs.has_function_graph():
        assert kernel == {"flush;pwrite64": 7, "flush;getppid": 7, "nap;clock_nanosleep": 2}
        assert "\nflush;pwrite64_[k] " in folded
        pytest.skip("no function_graph, so only system calls were the leaves")
    assert kernel["flush;__x64_sys_pwrite64;vfs_write;write_null"] == 7
    assert {path.split(";")[1].partition("_sys_")[2] for path in kernel} == {
        "pwrite64", "getppid", "clock_nanosleep"}
    assert max(path.count(";") for path in kernel) == 3 and "rw_verify_area" not in folded
    assert "\nflush;__x64_sys_pwrite64_[k];vfs_write_[k] " in folded


@pytest.mark.alone
def test_function_graph_has_one_owner_and_is_given_back_after_sigkill(ftrace_lab, tracefs):
    if not EMULATED:
        pytest.skip("it needs function_graph")
    before, work = tracefs.settings(), ftrace_lab.workload("funcs", "writes")
    first = ftrace_lab.watch("--calls", "-K", "2", "-f", "writes", "-p", work.pid)
    second = ftrace_lab.watch("--calls", "-K", "2", "-f", "writes", "-p", work.pid)
    work.work()
    assert counts(second.stop(), kernel=True)["writes;pwrite64"] == 500
    assert "another tracer is using ftrace" in second.errors and "tree's leaves" in second.errors
    first.stop(signal.SIGKILL, -signal.SIGKILL)
    wait_until(lambda: tracefs.settings() == before, "the watchdog")


@pytest.mark.host
@pytest.mark.parametrize("args, cause", [
    (["-K", "3"], "shape a call tree, and there is none; add --calls"),
    (["-o", "a.folded"], "this run has no call tree to fold, and no profile; add --calls or"),
    (["--calls", "-K", "51"], "deeper than the kernel follows"),
    (["--calls", "--min-time", "20"], "not a length of time"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_usage_error(args, cause, tmp_path):
    assert_refused(call(*args, "x", cwd=tmp_path), 2, cause)


@pytest.mark.host
def test_too_many_functions_to_take_them_all():
    assert_refused(call("--calls", "--", BUILD / "workloads/many"), 125,
                   "would take too long to attach and detach; choose some with -f")
