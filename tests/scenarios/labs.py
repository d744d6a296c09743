"""The fixtures of the scenarios and the integration tests."""
import contextlib
import ctypes
import fcntl
import os
import shutil
import signal
import socket
import struct
import subprocess
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("counters", "drivers", "harness", "sums", "talkers")

from drivers import Lab  # noqa: E402
from harness import EMULATED, wait_until  # noqa: E402
from quota import Quota, SlowDisk  # noqa: E402
from rights import skip_unless_allowed  # noqa: E402
from tracefs import Tracefs  # noqa: E402


CLONE_NEWNET, SIOCSIFFLAGS, IFF_UP = 0x40000000, 0x8914, 1


def make_lab(backend):
    if os.geteuid():
        pytest.skip("tracing needs root: run sudo make test")
    directory = Path(tempfile.mkdtemp(prefix="procstat-test-"))
    directory.chmod(0o755)
    lab = Lab(directory, backend)
    yield lab
    lab.close()
    shutil.rmtree(directory)


@pytest.fixture(params=["bpf", "ftrace"])
def lab(request):
    """For a scenario that every tracing back end must pass."""
    yield from make_lab(request.param)


@pytest.fixture(params=["bpf", "ftrace", "proc"])
def any_lab(request):
    """For a scenario that /proc must pass too."""
    yield from make_lab(request.param)


@pytest.fixture
def bpf_lab():
    """For what only BPF does, and for what no back end has a part in."""
    yield from make_lab("bpf")


@pytest.fixture
def ftrace_lab():
    yield from make_lab("ftrace")


@pytest.fixture
def proc_lab():
    yield from make_lab("proc")


@pytest.fixture(scope="session")
def tracefs():
    if os.geteuid():
        pytest.skip("tracefs needs root: run sudo make test")
    skip_unless_allowed(["unshare"])
    mount = Tracefs()
    yield mount
    mount.close()


@pytest.fixture
def network():
    """Puts the test, and what it starts, in a network namespace that has only a loopback device."""
    libc = ctypes.CDLL(None)
    with open("/proc/thread-self/ns/net") as outer:
        if libc.unshare(CLONE_NEWNET):
            pytest.skip("not allowed here: a new network namespace")
        try:
            with socket.socket() as handle:
                fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
            yield
        finally:
            assert not libc.setns(outer.fileno(), CLONE_NEWNET)


@pytest.fixture
def cgroup():
    """A new cgroup with one below it, called "inner"."""
    mounts = subprocess.run(["findmnt", "-rn", "-t", "cgroup2", "-o", "TARGET"], text=True,
                            stdout=subprocess.PIPE).stdout
    if not mounts or not os.access(mounts.split()[0], os.W_OK):
        pytest.skip("no cgroup v2 hierarchy to write to")
    path = Path(mounts.split()[0]) / f"procstat-test-{Lab.new_name()}"
    (path / "inner").mkdir(parents=True)
    yield path
    for procs in path.rglob("cgroup.procs"):
        for pid in procs.read_text().split():
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGKILL)
    wait_until(lambda: "populated 0" in (path / "cgroup.events").read_text(), "an empty cgroup")
    for directory, _, _ in os.walk(path, topdown=False):
        os.rmdir(directory)


@pytest.fixture
def quota():
    """A quarter of a CPU."""
    limit = Quota(0.25)
    yield limit
    limit.close()


@pytest.fixture
def storage(bpf_lab):
    """Puts the lab's directory on a disk, and returns it. A guest has only memory, so makes one."""
    if not EMULATED:
        if subprocess.check_output(["stat", "-fc%T", bpf_lab.dir]) in (b"tmpfs\n", b"ramfs\n"):
            pytest.skip("TMPDIR is not on a disk")
        yield bpf_lab.dir
        return
    subprocess.run("truncate -s 40M disk && mkfs.ext4 -q disk && mkdir ext4 && "
                   "mount -o loop disk ext4", shell=True, check=True, cwd=bpf_lab.dir)
    bpf_lab.dir /= "ext4"
    yield bpf_lab.dir
    subprocess.run(["umount", "--lazy", bpf_lab.dir], check=True)


@pytest.fixture
def slow_disk(storage):
    """So that a workload on the disk waits for it, however fast the machine's own is."""
    limit = SlowDisk(storage, 30 if EMULATED else 200)
    yield limit
    limit.close()
