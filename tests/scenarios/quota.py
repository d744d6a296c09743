"""A cgroup with a CPU quota, on whichever version of cgroups has the cpu controller."""
import contextlib
import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness import Lab, wait_until

PERIOD_US = 100_000


def controller_root():
    """Returns the hierarchy's directory, and whether it is cgroup v2."""
    for line in subprocess.run(["findmnt", "-rn", "-t", "cgroup,cgroup2", "-o", "TARGET"],
                               text=True, stdout=subprocess.PIPE).stdout.splitlines():
        root = Path(line)
        controllers = root / "cgroup.controllers"
        if not os.access(root, os.W_OK):
            continue
        if (root / "cpu.cfs_quota_us").exists():
            return root, False
        with contextlib.suppress(OSError):
            if "cpu" in controllers.read_text().split():
                (root / "cgroup.subtree_control").write_text("+cpu")
                return root, True
    pytest.skip("no cpu controller to write to")


class Quota:
    """The quota is on `path`. Processes go in a cgroup below it, which has none of its own."""

    def __init__(self, share):
        root, self.v2 = controller_root()
        self.path = root / f"procstat-test-{Lab.new_name()}"
        self.path.mkdir()
        self.inner = self.path / "inner"
        self.inner.mkdir()
        if self.v2:
            (self.path / "cgroup.subtree_control").write_text("+cpu")
            (self.path / "cpu.max").write_text(f"{int(share * PERIOD_US)} {PERIOD_US}")
        else:
            (self.path / "cpu.cfs_period_us").write_text(str(PERIOD_US))
            (self.path / "cpu.cfs_quota_us").write_text(str(int(share * PERIOD_US)))

    def add(self, pid):
        (self.inner / "cgroup.procs").write_text(str(pid))

    def throttled_ns(self):
        stat = dict(map(str.split, (self.path / "cpu.stat").read_text().splitlines()))
        return int(stat["throttled_usec"]) * 1000 if self.v2 else int(stat["throttled_time"])

    def close(self):
        procs = self.inner / "cgroup.procs"
        for pid in procs.read_text().split():
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGKILL)
        for directory in self.inner, self.path:
            wait_until(lambda: remove(directory), "an empty cgroup")


def remove(directory):
    with contextlib.suppress(OSError):
        directory.rmdir()
    return not directory.exists()
