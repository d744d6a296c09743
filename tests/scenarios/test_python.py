"""Python's own frames in the profile, and its GIL in every run."""
import json
import re
import sys

import pytest

from counters import kernel_figures, steal_ns
from drivers import Workload
from harness import ROOT, tolerance, total

INSIDE = ROOT / "tests/workloads/inside.py"


@pytest.fixture
def python():
    """tests/integration/test_inside.py runs these tests with other versions."""
    return sys.executable


def start(lab, python, mode, prefix=()):
    return Workload(lab.popen([*prefix, python, INSIDE, mode]), "python", bool(prefix))


def python_frames(stack):
    found = (re.fullmatch(r"(?:.*\.)?(\S+) \((?:.*/)?(.+):(\d+)\)", one) for one in stack["frames"])
    return [[match[1], match[2], int(match[3])] for match in found if match]


def share_under(stacks, function):
    running = [one for one in stacks if one["state"] == "running"]
    under = [one for one in running
             if any(re.search(rf"(^|\.){function}($| )", frame) for frame in one["frames"])]
    return total(under, "total_ns") / total(running, "total_ns")


@pytest.mark.short
@pytest.mark.parametrize("prefix", [(), ("unshare", "--pid", "--fork", "--kill-child",
                                         "--mount-proc")], ids=["plain", "container"])
def test_sleeping_stacks_are_pythons_own_frame_for_frame(bpf_lab, python, prefix):
    work = start(bpf_lab, python, "sleeping", prefix)
    run = bpf_lab.watch("--profile", "-d", "300ms", "-p", work.pid).finish().check_sums()
    work.work()
    own = [[[name, path.rpartition("/")[2], line] for name, path, line in frames]
           for frames in json.loads((bpf_lab.dir / "frames.json").read_text()).values()]
    stacks = [one for one in run.all("stack", reason="lock") if one["frames"]]
    assert sorted(map(python_frames, stacks)) == sorted(own)
    assert {(one["caller"], one["complete"]) for one in stacks} == {("park (inside.py)", True)}
    assert not [frame for one in stacks for frame in one["frames"] if "PyEval" in frame]
    through_c, = ("\n".join(one["frames"]) for one in stacks if "from_sqlite" in str(one["frames"]))
    assert re.search(r"from_sqlite .*\n(.*\n)*sqlite3_step\n(.*\n)*.*<lambda>", through_c)
    assert run.one("process")["runtime"] == "python" and not run.all("finding")


@pytest.mark.host
def test_code_is_named_after_the_main_thread_has_exited(bpf_lab, python):
    code = ("import ctypes, os, sys, threading, time\n"
            "def survivor():\n"
            "    while open('/proc/self/stat').read().split()[2] != 'Z': time.sleep(0.01)\n"
            "    end = time.thread_time() + 0.3\n"
            "    while time.thread_time() < end: pass\n"
            "    print('done', flush=True)\n"
            "    threading.Event().wait()\n"
            "print('ready', flush=True)\n"
            "sys.stdin.read(1)\n"
            "threading.Thread(target=survivor).start()\n"
            "ctypes.CDLL(None).pthread_exit(0)")
    work = Workload(bpf_lab.popen([python, "-c", code]), "python", False)
    run = bpf_lab.watch("--profile", "--rate", 499, "-p", work.pid)
    work.go().expect("done")
    stacks = run.stop().all("stack", state="running")
    assert share_under(stacks, "survivor") > 0.5


@pytest.mark.host
@pytest.mark.alone
@pytest.mark.lengthy
def test_running_time_goes_to_the_functions_that_took_it(bpf_lab, python):
    work = start(bpf_lab, python, "running")
    run = bpf_lab.watch("--profile", "--rate", 999, "-p", work.pid)
    work.work()
    stacks = run.stop().check_sums().all("stack")
    assert share_under(stacks, "heavy") == pytest.approx(0.7, abs=0.05)
    assert share_under(stacks, "light") == pytest.approx(0.3, abs=0.05)
    assert "in the function spin (inside.py)." in run.one("finding", cause="cpu_user")["text"]


@pytest.mark.alone
@pytest.mark.lengthy
def test_the_wait_for_the_gil_is_a_lock_with_no_option(bpf_lab, python):
    work = start(bpf_lab, python, "gil")
    run = bpf_lab.watch("-p", work.pid)
    stolen = steal_ns()
    work.work()
    stolen = steal_ns() - stolen
    waited = total(run.stop().check_sums().all("sleep", scope="total", wchan="[GIL]"), "sleep_ns")
    assert waited == pytest.approx(work.said["slept"], abs=tolerance(0.1) * waited + stolen)
    assert "for Python's GIL" in run.one("finding", cause="lock")["text"]


@pytest.mark.host
def test_code_that_is_built_into_python_has_its_name_or_no_frame(bpf_lab, python):
    """runpy is a frozen module from 3.11 on, and from 3.13 on a shim calls a hot __init__."""
    (bpf_lab.dir / "app.py").write_text(
        "class Shelf:\n    def __init__(self, last):\n"
        "        if last: print('ready', flush=True); input()\n"
        "for number in range(1000): Shelf(number == 999)\n")
    work = Workload(bpf_lab.popen([python, "-B", "-m", "app"]), "python", False)
    kernel_figures(work.pid)
    stack = bpf_lab.watch("--profile", "-d", "300ms", "-p", work.pid).finish().one("stack")
    assert [name for name, _, _ in python_frames(stack)] == [
        "_run_module_as_main", "_run_code", "<module>", "__init__"]
    assert "[python]" not in stack["frames"]


@pytest.mark.host
def test_a_command_and_its_forks_have_their_functions(bpf_lab, python):
    code = ("import os, time\ndef in_child():\n"
            "    while time.process_time() < 0.6: sum(range(9999))\n"
            "os.wait() if os.fork() else in_child()")
    bpf_lab.launch("--profile", "-o", "run.jsonl", "--", python, "-c", code).finish()
    assert bpf_lab.saved("run.jsonl").all("stack", caller="in_child (<string>)")
