"""What watching a machine of sleeping processes costs, beside top and atop.

A cgroup of units stands for the machine. top and atop run in the PID namespace of its processes.
"""
import os
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

from scale import cpu_time_ns
from tools import BUILD, Tool

SECONDS = 20
EACH = 20  # processes in a unit


@contextmanager
def sleeping_units(directory, units):
    """Yields their parent cgroup, and the PID of the first process of their namespace."""
    mounts = subprocess.check_output(["findmnt", "-rn", "-t", "cgroup2", "-o", "TARGET"], text=True)
    cgroup = Path(mounts.split()[0]) / f"procstat-bench-{os.getpid()}"
    for unit in range(units):
        (cgroup / f"u{unit}.service").mkdir(parents=True)
    program = shutil.copy(BUILD / "workloads/crowd", directory)
    work = subprocess.Popen(
        ["unshare", "--pid", "--fork", "--mount-proc", "sh", "-c",
         'exec 3<&0; for unit in "$0"/*.service; do (echo 0 >$unit/cgroup.procs; '
         f"exec {program} processes {EACH - 1}) <&3 & done; wait", cgroup],
        stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    try:
        for _ in range(units):
            work.stdout.readline()
        yield cgroup, Path(f"/proc/{work.pid}/task/{work.pid}/children").read_text().strip()
    finally:
        work.communicate()
        for path in *cgroup.glob("*.service"), cgroup:
            path.rmdir()


def cost(command):
    """Its percent of a CPU once it has settled, and its peak resident memory."""
    tool = Tool(["sh", "-c", 'echo; exec "$@" >/dev/null', "sh", *command], settle=4)
    pid = tool.process.pid
    if command[0] == "nsenter":
        pid = int(Path(f"/proc/{pid}/task/{pid}/children").read_text())
    before_ns = cpu_time_ns(pid)
    time.sleep(SECONDS)
    percent = (cpu_time_ns(pid) - before_ns) / SECONDS / 1e7
    peak_kb = Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]
    os.kill(pid, signal.SIGTERM)
    tool.process.wait()
    return percent, int(peak_kb) / 1024


def compare_monitors(directory):
    print(f"{'at an interval of 1 s':<36}{'% of a CPU':>12}{'resident, MB':>14}")
    for units in 50, 100, 1000:
        with sleeping_units(directory, units) as (cgroup, first):
            inside = ["nsenter", "--target", first, "--pid", "--mount"]
            tools = {"procstat": [BUILD / "procstat", "-i", 1, "--cgroup", cgroup],
                     "top": [*inside, "top", "-b", "-d", 1],
                     "atop": [*inside, "env", "ATOPACCT=", "atop", 1]}
            for name in tools if units == 50 else ["procstat"]:
                print("{:<36}{:>12.2f}{:>14.1f}".format(f"{name}, {units * EACH} processes",
                                                        *cost(tools[name])), flush=True)
