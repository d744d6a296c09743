"""What timing a function or a chain adds to each call. docs/performance.md has the method."""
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
CHAIN = ["uprobe:{path}:{function}", "tracepoint:syscalls:sys_enter_getppid",
         "tracepoint:syscalls:sys_exit_getppid", "uretprobe:{path}:{function}"]
CHAIN_SCRIPT = """
BEGIN {{ printf("ready\\n"); }}
{0} {{ @first[tid] = nsecs; }}
{1} /@first[tid]/ {{ @second[tid] = nsecs; }}
{2} /@second[tid]/ {{ @third[tid] = nsecs; }}
{3} /@third[tid]/ {{
    $now = nsecs;
    @stages[1] = hist(@second[tid] - @first[tid]); @stages[2] = hist(@third[tid] - @second[tid]);
    @stages[3] = hist($now - @third[tid]); @stages[0] = hist($now - @first[tid]);
    delete(@first[tid]); delete(@second[tid]); delete(@third[tid]);
}}
"""
RATIOS = [("procstat, return probe", "empty pair, return probe", "at most 1.15"),
          ("--slow, return probe", "procstat, return probe", "at most 1.05"),
          ("procstat, exits", "empty pair, exits", "at most 1.15"),
          ("procstat, return probe", "bpftrace", "under 1"),
          ("procstat, exits", "bpftrace", "none, as bpftrace's return probe is unsafe"),
          ("chain, return probe", "bpftrace, chain", "under 1"),
          ("chain, exits", "bpftrace, chain", "none, as bpftrace's return probe is unsafe")]


def tools_to_compare(path):
    procstat = [BUILD / "procstat", "--format", "json", "-f", FUNCTION, TARGET]
    floor = [BUILD / "bench/floor", BUILD / "bench/floor.bpf.o", "--uprobes", path, FUNCTION]
    chain = [step.format(path=path, function="timed_operation") for step in CHAIN]
    chained = [BUILD / "procstat", "--format", "json", "--backend", "bpf",
               "--chain", " -> ".join(chain), TARGET]
    return {
        "empty pair, return probe": ([*floor, "return"], 0),
        "procstat, return probe": ([*procstat, "--backend", "bpf", "--return-probes", "always"], 0),
        "--slow, return probe": ([*procstat, "--backend", "bpf", "--return-probes", "always",
                                  "--slow", "1s"], 0),
        "empty pair, exits": ([*floor, "exit"], 0),
        "procstat, exits": ([*procstat, "--backend", "bpf"], 0),
        "procstat on ftrace": ([*procstat, "--backend", "ftrace"], 0),
        "bpftrace": ([*WITH_TRACEFS, "bpftrace", "-q", "-e",
                      SCRIPT.format(path=path, function=FUNCTION)], 0.5),
        "chain, return probe": ([*chained, "--return-probes", "always"], 0),
        "chain, exits": (chained, 0),
        "bpftrace, chain": ([*WITH_TRACEFS, "bpftrace", "-q", "-e", CHAIN_SCRIPT.format(*chain)],
                            0.5),
    }


def whole_run_ms(backend):
    began = time.monotonic()
    subprocess.run([BUILD / "procstat", "--backend", backend, "-q", "-f", "many_*", "--",
                    BUILD / "workloads/many"], check=True, stderr=subprocess.DEVNULL)
    return (time.monotonic() - began) * 1000


def compare_funcs(workload, directory, rounds):
    def best(name):
        what = "operation" if "chain" in name else "function"
        return min(workload.time(what, CALLS) for _ in range(BURSTS))

    tools, results = tools_to_compare(directory / TARGET), defaultdict(list)
    shuffler = random.Random(1)
    for _ in range(rounds):
        for name in shuffler.sample(list(tools), len(tools)):
            bare, tool = best(name), Tool(*tools[name])
            try:
                results[name].append(best(name) - bare)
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
