"""What timing a function adds to each call. docs/performance.md has the method."""
import random
import statistics
import subprocess
import time
from collections import defaultdict

from tools import BUILD, TARGET, WITH_TRACEFS, Tool, spread

BURSTS, CALLS = 8, 2000
FUNCTION = "timed_function"
SCRIPT = """
BEGIN {{ printf("ready\\n"); }}
uprobe:{path}:{function} {{ @entered[tid] = nsecs; }}
uretprobe:{path}:{function} /@entered[tid]/ {{
    $ns = nsecs - @entered[tid];
    @total = sum($ns); @max = max($ns); @lengths = hist($ns); delete(@entered[tid]);
}}
"""
RATIOS = [("procstat, return probe", "empty pair, return probe", "at most 1.15"),
          ("procstat, exits", "empty pair, exits", "at most 1.15"),
          ("procstat, return probe", "bpftrace", "under 1")]


def tools_to_compare(path):
    procstat = [BUILD / "procstat", "--format", "json", "-f", FUNCTION, TARGET]
    floor = [BUILD / "bench/floor", BUILD / "bench/floor.bpf.o", "--uprobes", path, FUNCTION]
    return {
        "empty pair, return probe": ([*floor, "return"], 0),
        "procstat, return probe": ([*procstat, "--backend", "bpf"], 0),
        "empty pair, exits": ([*floor, "exit"], 0),
        "procstat, exits": ([*procstat, "--backend", "bpf", "--return-probes", "never"], 0),
        "procstat on ftrace": ([*procstat, "--backend", "ftrace"], 0),
        "bpftrace": ([*WITH_TRACEFS, "bpftrace", "-q", "-e",
                      SCRIPT.format(path=path, function=FUNCTION)], 0.5),
    }


def whole_run_ms(backend):
    began = time.monotonic()
    subprocess.run([BUILD / "procstat", "--backend", backend, "-q", "-f", "many_*", "--",
                    BUILD / "workloads/many"], check=True, stderr=subprocess.DEVNULL)
    return (time.monotonic() - began) * 1000


def compare_funcs(workload, directory, rounds):
    def best():
        return min(workload.time("function", CALLS) for _ in range(BURSTS))

    tools, results = tools_to_compare(directory / TARGET), defaultdict(list)
    shuffler = random.Random(1)
    for _ in range(rounds):
        for name in shuffler.sample(list(tools), len(tools)):
            bare, tool = best(), Tool(*tools[name])
            try:
                results[name].append(best() - bare)
            finally:
                tool.stop()
    print("ns added to a call: median (quartiles)")
    for name in tools:
        print(f"{name:<26}{spread(results[name]):>20}")
    print()
    for ours, theirs, goal in RATIOS:
        ratio = statistics.median(results[ours]) / statistics.median(results[theirs])
        print(f"{ours}: {ratio:.2f} of {theirs} (goal: {goal})")
    for backend in ("bpf", "ftrace"):
        print(f"a whole run with 1,000 functions on {backend}: "
              f"{spread([whole_run_ms(backend) for _ in range(3)], '')} ms (goal: at most 3000)")
