"""--profile on a mount that has stopped answering, and on musl."""
import contextlib
import ctypes
import errno
import os
import signal
import struct
import subprocess
import threading

import pytest

from harness import BUILD
from test_profile import paths
from test_real_profiles import CORPUS

LOOKUP, FORGET, GETATTR, OPEN, READ, INIT, INTERRUPT, BATCH_FORGET = 1, 2, 3, 14, 15, 26, 36, 42
REQUEST_HEADER = struct.Struct("IIQQ16x")
MNT_DETACH = 2


class OneFileMount:
    """A FUSE mount whose every name is one program. Once stalled, it takes requests and never
    answers, as a dead sshfs does. Not even SIGKILL ends such a wait."""

    def __init__(self, directory, content):
        self.directory, self.content, self.stalled = directory, content, False
        self.device = os.open("/dev/fuse", os.O_RDWR)
        self.held = []
        directory.mkdir()
        options = f"fd={self.device},rootmode=40000,user_id=0,group_id=0"
        assert not ctypes.CDLL(None).mount(b"test", bytes(directory), b"fuse", 0, options.encode())
        threading.Thread(target=self.serve, daemon=True).start()

    def attributes(self, node):
        mode = 0o40755 if node == 1 else 0o100755
        return struct.pack("2Q44x2I20x", node, len(self.content), mode, 1)

    def answer(self, request):
        _, operation, unique, node = REQUEST_HEADER.unpack_from(request)
        bodies = {INIT: struct.pack("2I12xI40x", 7, 31, 4096), OPEN: bytes(16),
                  LOOKUP: struct.pack("Q32x", 2) + self.attributes(2),
                  GETATTR: bytes(16) + self.attributes(node)}
        if operation == READ:
            offset, size = struct.unpack_from("8xQI", request, REQUEST_HEADER.size)
            bodies[READ] = self.content[offset:offset + size]
        body = bodies.get(operation, b"")
        if operation not in (FORGET, BATCH_FORGET, INTERRUPT):
            os.write(self.device, struct.pack("IiQ", 16 + len(body),
                                              0 if operation in bodies else -errno.ENOSYS,
                                              unique) + body)

    def serve(self):
        with contextlib.suppress(OSError):
            while request := os.read(self.device, 1 << 20):
                (self.held.append if self.stalled else self.answer)(request)

    def close(self):
        self.stalled = False
        for request in self.held:
            with contextlib.suppress(OSError):
                self.answer(request)
        ctypes.CDLL(None).umount2(bytes(self.directory), MNT_DETACH)


@pytest.fixture
def mount(bpf_lab):
    if not os.access("/dev/fuse", os.W_OK):
        pytest.skip("no FUSE here")
    served = OneFileMount(bpf_lab.dir / "fuse", (BUILD / "workloads/tricky").read_bytes())
    yield served
    served.close()


@pytest.mark.parametrize("ending", ["duration", "signal"])
def test_a_stalled_mount_does_not_hold_up_the_run(bpf_lab, mount, ending):
    """The shell does the exec, because this process serves the mount."""
    work = bpf_lab.popen(["sh", "-c", "fuse/app nap 0; true"])
    assert work.stdout.readline() == "ready\n"
    mount.stalled = True
    run = bpf_lab.watch("--profile", *(["-d", "1s"] if ending == "duration" else []), "-p",
                        work.pid)
    run.await_text("/fuse/app has stalled")
    run = run.finish() if ending == "duration" else run.stop(signal.SIGTERM)
    assert not paths(run.check_sums().all("stack"), "[app]")[0]["complete"]


@pytest.mark.parametrize("link", ["-pie", "-static"])
def test_musl_is_not_presented_as_the_caller(bpf_lab, link):
    program = bpf_lab.dir / bpf_lab.new_name()
    subprocess.run(["musl-gcc", "-O2", link, "-o", program, CORPUS / "nap.c"], check=True)
    bpf_lab.launch("--profile", "-o", "run.jsonl", "--", program).finish()
    stacks = [one for one in bpf_lab.saved("run.jsonl").all("stack", reason="timer")
              if one["frames"]]
    assert stacks and {one["caller"] for one in stacks} <= {None, "nap"}
