"""Other runtimes' mutexes are found, and their idle threads are not taken for blocked ones."""
import subprocess

import pytest

from harness import ROOT

BUILDS = {
    "musl": ["musl-gcc", "-static", "-O2", "-D_GNU_SOURCE", ROOT / "tests/workloads/stall.c"],
    "rust": ["rustc", "-O", ROOT / "tests/integration/corpus/locks.rs"],
}
PYTHON_POOL = """
import concurrent.futures, time
with concurrent.futures.ThreadPoolExecutor(4) as pool:
    list(pool.map(time.sleep, [0.01] * 4))
    time.sleep(1)
"""


def blocked_causes(lab, *command):
    lab.launch("-o", "run.jsonl", "--", *command, stdin=subprocess.DEVNULL).finish()
    return {one["cause"] for one in lab.saved("run.jsonl").all("finding")} & {"lock", "hung", "io"}


@pytest.mark.parametrize("runtime", BUILDS)
def test_a_mutex_is_a_finding_and_a_pool_is_not(bpf_lab, runtime):
    program = bpf_lab.dir / bpf_lab.new_name()
    subprocess.run([*BUILDS[runtime], "-o", program], check=True)
    assert blocked_causes(bpf_lab, program, "contended", 800) == {"lock"}
    assert not blocked_causes(bpf_lab, program, "pool", 800)
    if runtime == "rust":
        assert blocked_causes(bpf_lab, program, "deadlock") in ({"lock"}, {"hung"})
        assert not blocked_causes(bpf_lab, program, "signalled")
    else:
        assert not blocked_causes(bpf_lab, program, "join", 800)


@pytest.mark.parametrize("command", [["node", "-e", "setTimeout(() => {}, 1000)"],
                                     ["/usr/bin/python3", "-c", PYTHON_POOL]],
                         ids=["node", "python"])
def test_an_idle_runtime_is_not_blocked(bpf_lab, command):
    assert not blocked_causes(bpf_lab, *command)
