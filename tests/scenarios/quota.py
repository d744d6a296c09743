"""Cgroups that limit CPU time, memory or disk operations, on the version with the controller."""
import contextlib
import os
import signal
import subprocess
from pathlib import Path

import pytest

from drivers import Lab
from harness import wait_until

PERIOD_US = 100_000


def controller_root(name, v1_file):
    """Returns the hierarchy's directory, and whether it is cgroup v2."""
    for line in subprocess.run(["findmnt", "-rn", "-t", "cgroup,cgroup2", "-o", "TARGET"],
                               text=True, stdout=subprocess.PIPE).stdout.splitlines():
        root = Path(line)
        controllers = root / "cgroup.controllers"
        if not os.access(root, os.W_OK):
            continue
        if (root / v1_file).exists():
            return root, False
        with contextlib.suppress(OSError):
            if name in controllers.read_text().split():
                (root / "cgroup.subtree_control").write_text(f"+{name}")
                return root, True
    pytest.skip(f"no {name} controller to write to")


class Quota:
    """The quota is on `path`. Processes go in a cgroup below it, which has none of its own."""

    def __init__(self, share):
        root, self.v2 = controller_root("cpu", "cpu.cfs_quota_us")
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

    def outweigh_others(self):
        """Leaves the quota as the only thing that holds its processes back. A nice value cannot
        do that, since it counts only inside the cgroup."""
        setting, most = ("cpu.weight", 10_000) if self.v2 else ("cpu.shares", 1 << 18)
        (self.path / setting).write_text(str(most))
        return self

    def add(self, pid):
        (self.inner / "cgroup.procs").write_text(str(pid))

    def stat(self):
        return dict(map(str.split, (self.path / "cpu.stat").read_text().splitlines()))

    def throttled_ns(self):
        stat = self.stat()
        return int(stat["throttled_usec"]) * 1000 if self.v2 else int(stat["throttled_time"])

    def close(self):
        kill_and_remove(self.inner)
        kill_and_remove(self.path)


class MemoryLimit:
    """Like Quota. `kind` is "max" or "high", and v1 has only the first."""

    def __init__(self, kind, size):
        root, v2 = controller_root("memory", "memory.limit_in_bytes")
        if kind == "high" and not v2:
            pytest.skip("the memory controller is on cgroup v1, which has no memory.high")
        self.kind, self.setting = kind, f"memory.{kind}" if v2 else "memory.limit_in_bytes"
        self.path = root / f"procstat-test-{Lab.new_name()}"
        self.inner = self.path / "inner"
        self.inner.mkdir(parents=True)
        (self.path / self.setting).write_text(str(size))

    def add(self, pid):
        (self.inner / "cgroup.procs").write_text(str(pid))

    def hits(self):
        if (self.path / "memory.failcnt").exists():
            return int((self.path / "memory.failcnt").read_text())
        events = (self.path / "memory.events.local").read_text()
        return int(dict(map(str.split, events.splitlines()))[self.kind])

    def close(self):
        kill_and_remove(self.inner)
        kill_and_remove(self.path)


class SlowDisk:
    """Its processes get so few operations on a directory's disk that any disk is the bottleneck."""

    def __init__(self, directory, per_second):
        root, v2 = controller_root("io", "blkio.throttle.write_iops_device")
        device = os.stat(directory).st_dev
        disk = Path(f"/sys/dev/block/{os.major(device)}:{os.minor(device)}").resolve()
        if not disk.exists():
            pytest.skip("TMPDIR is not on one block device")
        number = ((disk.parent if (disk / "partition").exists() else disk) / "dev").read_text()
        self.path = root / f"procstat-test-{Lab.new_name()}"
        self.path.mkdir()
        self.per_second = per_second
        if v2:
            (self.path / "io.max").write_text(
                f"{number.strip()} riops={per_second} wiops={per_second}")
        else:
            for way in "read", "write":
                (self.path / f"blkio.throttle.{way}_iops_device").write_text(
                    f"{number.strip()} {per_second}")

    def add(self, pid):
        (self.path / "cgroup.procs").write_text(str(pid))

    def close(self):
        kill_and_remove(self.path)


def kill_and_remove(cgroup):
    for pid in (cgroup / "cgroup.procs").read_text().split():
        with contextlib.suppress(ProcessLookupError):
            os.kill(int(pid), signal.SIGKILL)
    wait_until(lambda: remove(cgroup), "an empty cgroup")


def remove(directory):
    with contextlib.suppress(OSError):
        directory.rmdir()
    return not directory.exists()
