"""What --profile costs the target, and what it costs procstat beside perf."""
import os
import resource
import shutil
import subprocess

from scale import sleepers_percent
from tools import BUILD, CPUS, Tool, spread

PROCSTAT = [BUILD / "procstat", "--backend", "bpf"]
QUIET = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
PYTHON = ["/usr/bin/python3", "-c",
          "import json, time\nend = time.time() + 90\n"
          "while time.time() < end: json.dumps(sorted(range(3000), key=str))"]


def lost_ppm(program):
    """The time that interrupts and preemptions take from a busy loop: the best of five bursts."""
    command = ["taskset", "-c", str(CPUS[-1]), program, "gaps", "200"]
    return min(int(subprocess.check_output(command, stdin=subprocess.DEVNULL).split()[2])
               for _ in range(5))


def slowdown_ppm(program):
    before = lost_ppm(program)
    tool = Tool([*PROCSTAT, "--profile", os.path.basename(program)])
    profiled = lost_ppm(program)
    tool.stop()
    return profiled - (before + lost_ppm(program)) / 2


def own_cpu_ms(command):
    """The CPU time of a command and its children."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(list(map(str, command)), check=True, **QUIET)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1000 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def tools_cpu_ms(directory, seconds):
    """Each tool watches Debian's python3 at 99 Hz, and prints its report."""
    work, data = subprocess.Popen(PYTHON), directory / "perf.data"
    ours = own_cpu_ms([*PROCSTAT, "--profile", "-q", "-d", seconds, "-p", work.pid])
    theirs = own_cpu_ms(["perf", "record", "-N", "-F", 99, "--call-graph", "dwarf", "-o", data,
                         "-p", work.pid, "--", "sleep", seconds])
    theirs += own_cpu_ms(["perf", "report", "--stdio", "-i", data])
    work.kill()
    work.wait()
    return ours, theirs


def compare_profiles(directory, rounds):
    program = shutil.copy(BUILD / "workloads/hotspots", directory / "bench-hotspots")
    slowdowns = [slowdown_ppm(program) for _ in range(max(rounds // 2, 2))]
    print(f"--profile slows a busy loop by {spread(slowdowns)} millionths (goal: at most 10000)")
    for seconds in 1, 30:
        ours, theirs = zip(*(tools_cpu_ms(directory, seconds) for _ in range(max(rounds // 7, 2))))
        print(f"--profile for {seconds} s, own CPU ms: {spread(ours, '')}; perf record and report: "
              f"{spread(theirs, '')}")
    print("--profile, 1,000 sleeping threads: {:.2f}% of a CPU (goal: under 3), {:.1f} MB at the "
          "peak".format(*sleepers_percent(directory, 1000, "--profile")))
