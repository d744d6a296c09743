"""What all scenarios share: where the programs are, what machine this is, and how to wait."""
import os
import platform
import re
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from sums import LONGEST_TICK_NS

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PROCSTAT_BUILD", ROOT / "build"))
PROCSTAT = os.environ.get("PROCSTAT", str(BUILD / "procstat"))
STATIC = Path(os.environ.get("PROCSTAT_STATIC", BUILD / "static/procstat"))
# In a guest without hardware virtualisation counts are exact, but times are rough and all is slow.
EMULATED = "PROCSTAT_GUEST" in os.environ
PATIENCE = 180  # seconds. Only a test that fails waits this long
# A workload is pinned to the last of these. Tests that run side by side take turns at each end.
CPUS = sorted(os.sched_getaffinity(0),
              reverse=int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]) % 2)
X86 = platform.machine() == "x86_64"
SYSCALL_FUNCTION = "__x64_sys_" if X86 else "__arm64_sys_"
RELEASE = tuple(map(int, re.findall(r"\d+", platform.release())[:2]))
MS = 1_000_000
FIGURES = ("oncpu_ns", "run_ns", "wait_ns", "hrtimer_ns", "irq_ns", "softirq_ns")
COUNTS = ("hrtimer_count", "switches", "preemptions")
NEW_PID_NAMESPACE = ["unshare", "--pid", "--fork", "--kill-child"]
FIRST_PID_NAMESPACE = 0xeffffffc  # its inode number
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
URGENT = ["nice", "-n", "-10"]  # so that other work on the machine seldom keeps it waiting
FIXTURE = ROOT / "tests/fixtures/schema-1.jsonl"
# Each fits the 15 bytes of a process's name.
HOSTILE_NAMES = [b"<script>", b"=1+1", b"a\"b,'c\\", b"new\nline", b"\xff\x1b[2J"]

two_cpus = pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")
host_pids = pytest.mark.skipif(os.stat("/proc/self/ns/pid").st_ino != FIRST_PID_NAMESPACE,
                               reason="needs the PIDs of the outermost namespace")


def options_in(help_text):
    """The long options that --help lists. Two can share a line."""
    return {name for names in re.findall(r"^ +((?:-[\w-]+, )*--[a-z-]+)", help_text, re.M)
            for name in names.split(", ") if name.startswith("--")}


def tolerance(share):
    return max(share, 0.10) if EMULATED else share


def lasting(ms):
    """A workload's length. It is longer in a guest, whose CPUs take turns of up to 100 ms."""
    return 2 * ms if EMULATED else ms


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.04 if EMULATED else 0.005)
    return result


@contextmanager
def running_on(cpus):
    """Keeps the test, and what it starts meanwhile, on these CPUs."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cpus)
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def total(records, field):
    return sum(record[field] for record in records)


def assert_budget_adds_up(run):
    """Each row's parts are its thread time, apart from what one reported hidden switch can hide."""
    unseen = min(run.one("end")["unseen_ns"], LONGEST_TICK_NS)
    for budget in run.all("budget", scope="total"):
        parts = budget["oncpu_ns"] + budget["wait_ns"] + budget["sleep_ns"]
        assert abs(parts - budget["thread_ns"]) <= tolerance(0.005) * budget["thread_ns"] + unseen
        assert (budget["throttled_ns"] or 0) <= budget["wait_ns"]
