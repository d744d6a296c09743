"""The target or procstat is killed at many moments of a run's start."""
import json
import random
import re
import subprocess
import time

import pytest

from counters import children_of, is_alive, suspend
from harness import PATIENCE, wait_until
from test_faults import programs_of


@pytest.mark.parametrize("views", [[], ["-f", "store", "-sb"]], ids=["plain", "probes"])
@pytest.mark.parametrize("delays", [(0, 0.002, 0.005), (0.01, 0.03), (0.1, 0.2)], ids=str)
def test_a_target_that_exits_during_the_attach(lab, views, delays):
    for delay in delays:
        work = lab.workload("writer", "plain", 1)
        run = lab.launch("--format", "json", *views, "-p", work.pid)
        time.sleep(delay)
        work.process.kill()
        work.process.wait()
        if run.process.wait(PATIENCE):
            assert re.search(r"(no such process|has exited|is not running).*; ",
                             run.finish(2).errors), delay
        else:
            assert all(each["signal"] == 9 for each in run.finish().check_sums().all("process"))


@pytest.mark.alone
def test_sigkill_at_any_moment_leaves_nothing(lab, tracefs):
    before, moments = tracefs.settings(), random.Random(9)
    program = lab.copy("writer")
    for _ in range(8):
        run = lab.launch("-s", "--args", "-f", "store", "--", program, "plain", 1)
        time.sleep(moments.random() ** 2 * 0.5)
        suspend(run.pid)
        children, programs = children_of(run.pid), programs_of(run.pid)
        run.process.kill()
        run.process.stdin.close()  # a command that had begun runs to its end
        wait_until(lambda: not any(map(is_alive, children)), "the children to end")
        wait_until(lambda: not programs & {str(each["id"]) for each in json.loads(
            subprocess.check_output(["/usr/sbin/bpftool", "-j", "prog"]))}, "the programs to go")
        assert tracefs.settings() == before
