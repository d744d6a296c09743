"""The fixtures of the scenarios and the integration tests."""
import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness", "sums")

from harness import Lab, wait_until  # noqa: E402
from rights import skip_unless_allowed  # noqa: E402
from tracefs import Tracefs  # noqa: E402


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
