"""What reading a runtime's frames costs the target, and what it costs procstat."""
import shutil
import subprocess
import time
from pathlib import Path

from profiling import PROCSTAT, QUIET
from tools import CPUS, ROOT, spread

# For each line of input, says the millionths of a second that were taken from a loop 30 calls deep.
GAPS = """
import sys, time
def lost(depth, clock=time.perf_counter_ns):
    if depth:
        return lost(depth - 1)
    total, began = 0, clock()
    last = began
    while last < began + 10**9:
        now = clock()
        total += now - last if now - last > 1000 else 0
        last = now
    return total // 1000
for _ in sys.stdin:
    print(lost(30), flush=True)
"""


def lost_ppm(work):
    """The best of three, since noise only ever adds to it."""
    work.stdin.write("\n" * 3)
    work.stdin.flush()
    return min(int(work.stdout.readline()) for _ in range(3))


def python_slowdowns(directory, rounds):
    work = subprocess.Popen(["taskset", "-c", str(CPUS[-1]), "/usr/bin/python3", "-c", GAPS],
                            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    tools = {"--profile": [*PROCSTAT, "--profile", "-q", "-p", work.pid]}
    if spy := shutil.which("py-spy") or shutil.which(ROOT / "build/runtimes/py-spy/bin/py-spy"):
        tools["py-spy"] = [spy, "record", "-r", 99, "-o", directory / "spy.svg", "-p", work.pid]
    for name, command in tools.items():
        slowdowns = []
        for _ in range(rounds):
            alone = lost_ppm(work)
            tool = subprocess.Popen(["taskset", "-c", *map(str, [CPUS[0], *command])], **QUIET)
            time.sleep(0.5)
            slowdowns.append(lost_ppm(work) - alone)
            tool.terminate()
            tool.wait()
        print(f"{name} slows a Python loop by {spread(slowdowns)} millionths")
    work.kill()
    work.wait()


def usage_of(pid):
    """The CPU seconds and the resident MB of procstat and its reader."""
    family = [pid, *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
    ns = sum(int(Path(f"/proc/{one}/schedstat").read_text().split()[0]) for one in family)
    kb = sum(int(Path(f"/proc/{one}/smaps_rollup").read_text().split("Pss:")[1].split()[0])
             for one in family)
    return ns / 1e9, kb / 1024


def jvm_cost(directory, seconds):
    subprocess.run(["javac", "-d", directory, ROOT / "tests/integration/corpus/Inside.java"],
                   check=True)
    jvm = subprocess.Popen(["java", "-cp", directory, "-Didle=199", "-Drounds=100000", "Inside",
                            "running"], **QUIET)
    time.sleep(3)
    tool = subprocess.Popen([*map(str, PROCSTAT), "--profile", "-q", "-p", str(jvm.pid)], **QUIET)
    time.sleep(seconds / 10)
    first = usage_of(tool.pid)
    time.sleep(seconds * 0.9)
    last = usage_of(tool.pid)
    for process in tool, jvm:
        process.terminate()
        process.wait()
    print(f"--profile of a JVM with 200 threads, one busy: "
          f"{100 * (last[0] - first[0]) / (seconds * 0.9):.1f}% of a CPU (goal: under 5); "
          f"{first[1]:.0f} MB after {seconds / 10:.0f} s, and {last[1]:.0f} MB after {seconds} s")


def compare_runtimes(directory, rounds):
    python_slowdowns(directory, max(rounds // 7, 2))
    jvm_cost(directory, 30 * min(rounds, 20))
