"""Starting and stopping the tools that are compared, and the workloads that they are timed on."""
import contextlib
import os
import shutil
import signal
import statistics
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
CPUS = sorted(os.sched_getaffinity(0))
TARGET = "bench-target"
FLOOR = [BUILD / "bench/floor", BUILD / "bench/floor.bpf.o"]
DEFAULT_HOOKS = ["sched_switch", "irq_handler_entry", "irq_handler_exit", "softirq_entry",
                 "softirq_exit"]
# The other tools need tracefs in its usual place. Only they see this mount.
WITH_TRACEFS = ["unshare", "--mount", "sh", "-c",
                "mountpoint -q /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing; "
                "mountpoint -q /sys/kernel/debug || mount -t debugfs none /sys/kernel/debug; "
                'exec "$@"', "sh"]


def newer_bpftrace():
    """The command for Debian 13's bpftrace, in a chroot under build/. None if it does not run."""
    chroot = BUILD / "bench/trixie"
    enter = ('mkdir -p "$0$1" && mount --bind "$1" "$0$1" && shift && '
             'for d in proc sys dev; do mount --rbind /$d "$0/$d"; done && '
             'unset LD_PRELOAD && exec chroot "$0" bpftrace -B line "$@"')
    command = [*WITH_TRACEFS, "sh", "-c", enter, chroot, ROOT / "tests/bench", "-q"]
    fetched = subprocess.run([ROOT / "packaging/debian.sh", "chroot", chroot, "trixie", "bpftrace"])
    if fetched.returncode or subprocess.run([*command, "-e", "BEGIN { exit(); }"],
                                            stdout=subprocess.DEVNULL).returncode:
        print("Debian 13's bpftrace does not run here, and is left out.")
        return None
    return command


def spread(values, sign="+"):
    low, middle, high = statistics.quantiles(values, n=4)
    return f"{middle:{sign}.0f} ({low:.0f}..{high:.0f})"


class Pingpong:
    """Two processes that pass a byte back and forth on the last CPU."""

    def __init__(self, directory, name, program="pingpong"):
        path = shutil.copy(BUILD / "workloads" / program, directory / name)
        self.process = subprocess.Popen(["taskset", "-c", str(CPUS[-1]), path], text=True,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.greeting = self.process.stdout.readline()

    def pids(self):
        pid = self.process.pid
        return [str(pid), *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]

    def time(self, what, count):
        """Nanoseconds for one of what the program makes. Its source lists the choices."""
        print(what, count, file=self.process.stdin, flush=True)
        return float(self.process.stdout.readline())

    def close(self):
        self.process.stdin.close()
        self.process.wait()


class Tool:
    """A tracer, from the first line that it prints, which says that it is attached."""

    def __init__(self, command, settle=0.0):
        began = time.monotonic()
        self.process = subprocess.Popen(["stdbuf", "-oL", *map(str, command)],
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                        stderr=subprocess.DEVNULL)
        self.first_line = self.process.stdout.readline()
        if not self.first_line:
            raise SystemExit(f"bench: did not start: {' '.join(map(str, command))}")
        self.start_ms = (time.monotonic() - began) * 1000
        self.output = b""
        time.sleep(settle)

    def memory_mb(self):
        """Peak resident memory, and what its BPF maps and programs hold in the kernel."""
        proc = Path(f"/proc/{self.process.pid}")

        def number_after(label, path):
            return int((path.read_text().partition(label)[2] or "0").split()[0])

        kernel = sum(number_after("memlock:", info) for info in (proc / "fdinfo").iterdir())
        return number_after("VmHWM:", proc / "status") / 1024, kernel / 2**20

    def stop(self):
        for _ in range(20):  # bpftrace can miss a signal
            self.process.send_signal(signal.SIGINT)
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.output = self.process.communicate(timeout=3)[0]
                return
        self.process.kill()
        raise SystemExit(f"bench: did not stop: {self.process.args}")
