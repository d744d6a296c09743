"""Every limit on open files, from the lowest up to the first that a run can start under."""
import re

import pytest

from harness import wait_until


@pytest.mark.parametrize("backend, views", [("bpf", []), ("bpf", ["-f", "store", "-b"]),
                                            ("ftrace", ["-f", "store", "-s"]), ("proc", ["-t"])])
def test_a_low_limit_on_files_is_named_or_does_not_matter(bpf_lab, backend, views):
    refusals = 0
    for limit in range(4, 200):
        work = bpf_lab.workload("writer", "slow-start", 2)
        run = bpf_lab.launch("--backend", backend, "--format", "json", *views, "-i", "20ms",
                             work.name,
                             prefix=["prlimit", f"--nofile={limit}"])
        wait_until(lambda: run.lines or run.process.poll() is not None, "a start or a refusal")
        if run.lines:
            break
        assert re.search("open files", run.finish(run.process.poll()).errors), limit
        assert run.process.poll() in (1, 2)
        refusals += 1
    work.work()
    assert refusals and run.stop().check_sums().one("process")["oncpu_ns"]
    assert "-f" not in views or run.function("store")["calls"] == 4
