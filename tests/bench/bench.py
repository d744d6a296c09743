"""What each tool adds to a switch and a system call. docs/performance.md has the method."""
import argparse
import os
import platform
import random
import re
import signal
import statistics
import tempfile
from collections import defaultdict
from pathlib import Path

from calls import compare_calls
from ftrace import compare_ftrace
from funcs import compare_funcs
from machine import compare_monitors
from nginx import compare_nginx
from profiling import compare_profiles
from runtimes import compare_runtimes
from saved import compare_saved_runs
from scale import compare_sizes
from tools import (BUILD, CPUS, DEFAULT_HOOKS, FLOOR, ROOT, TARGET, WITH_TRACEFS, Pingpong, Tool,
                   newer_bpftrace, spread)
from turns import compare_requests

BURSTS = 12
BURST_SIZE = {"switch": 2000, "syscall": 10000}
CASES = [(what, who) for what in BURST_SIZE for who in ("target", "bystander")]
RATIOS = [
    ("procstat", ("switch", "target"), "bpftrace", 0.30),
    ("procstat", ("switch", "target"), "bpftrace, on-CPU", 0.45),
    ("procstat --syscalls", ("syscall", "target"), "syscount -L", 0.55),
    ("procstat --syscalls", ("syscall", "target"), "bpftrace, syscalls", 0.35),
    ("procstat --slow", ("syscall", "target"), "procstat --syscalls", 1.15),
    ("procstat --groups", ("switch", "target"), "procstat --blame", 1.0),
    ("procstat --wakers", ("switch", "target"), "offcputime", 0.25),
    ("procstat --profile", ("switch", "target"), "offcputime", 0.15),
    ("procstat", ("switch", "target"), "bpftrace 13", 0.30),
    ("procstat --syscalls", ("syscall", "target"), "bpftrace 13, syscalls", 0.35),
]
MARGINS = [
    ("procstat", ("switch", "target"), "baseline", 100),
    ("procstat", ("switch", "bystander"), "baseline", 0),
    ("procstat", ("switch", "target"), "floor", 200),
    ("procstat", ("switch", "bystander"), "floor", 50),
    ("procstat", ("syscall", "bystander"), None, 0),
    ("procstat --syscalls", ("syscall", "bystander"), "floor, syscall hooks", 30),
]


def tools_to_compare(target, directory, baseline, pattern):
    """For each: its command, and the seconds that it still needs after its first line."""
    procstat = [BUILD / "procstat", "--backend", "bpf", "--format", "json"]
    bpftrace = [*WITH_TRACEFS, "bpftrace", "-q"]
    perf, pids = [*WITH_TRACEFS, "perf"], ["-p", ",".join(target.pids())]
    say_so = ["--", "sh", "-c", "echo; exec cat"]  # perf runs this once it is attached
    tools = {
        "floor": ([*FLOOR, *DEFAULT_HOOKS], 0),
        "floor, syscall hooks": ([*FLOOR, "sys_enter", "sys_exit"], 0),
        "procstat": ([*procstat, TARGET], 0),
        "procstat --syscalls": ([*procstat, "--syscalls", TARGET], 0),
        "procstat --slow": ([*procstat, "--syscalls", "--slow", "1s", TARGET], 0),
        "procstat --blame": ([*procstat, "--blame", TARGET], 0),
        "procstat --groups": ([*procstat, "--groups", TARGET], 0),
        "procstat --wakers": ([*procstat, "--wakers", TARGET], 0),
        "procstat --profile": ([*procstat, "--profile", TARGET], 0),
        "bpftrace": ([*bpftrace, ROOT / "tests/bench/cpu.bt"], 0.3),
        "bpftrace, on-CPU": ([*bpftrace, ROOT / "tests/bench/oncpu.bt"], 0.3),
        "bpftrace, syscalls": ([*bpftrace, ROOT / "tests/bench/syscalls.bt"], 0.3),
        "cpudist -P": ([*WITH_TRACEFS, "cpudist", "-P"], 0),
        # It prints nothing until it ends. It takes one PID, and the target has two.
        "offcputime": ([*WITH_TRACEFS, "sh", "-c", "echo; exec offcputime -u"], 1),
        "syscount -L": ([*WITH_TRACEFS, "syscount", "-L", "-p", target.process.pid], 0),
        "perf sched record": ([*perf, "sched", "record", "-N", "-o", directory / "perf.data", *pids,
                               *say_so], 0),
        "perf trace -s": ([*perf, "trace", "-s", *pids, *say_so], 0),
        "strace -c": (["sh", "-c", 'exec "$@" 2>&1', "sh", "strace", "-c", *pids], 0.1),
    }
    if baseline:
        for view in "", " --syscalls", " --profile":
            tools["baseline" + view] = ([baseline, *procstat[1:], *view.split(), TARGET], 0)
    if re.search(pattern, "bpftrace 13") and (newer := newer_bpftrace()):
        tools["bpftrace 13"] = ([*newer, ROOT / "tests/bench/cpu.bt"], 0.3)
        tools["bpftrace 13, syscalls"] = ([*newer, ROOT / "tests/bench/syscalls.bt"], 0.3)
    return {name: tool for name, tool in tools.items() if re.search(pattern, name)}


def measure(workloads, shorter=1):
    """The best of several short bursts: noise only ever adds time."""
    bursts = defaultdict(list)
    for _ in range(BURSTS):
        for what, who in CASES:
            bursts[what, who].append(workloads[who].time(what, BURST_SIZE[what] // shorter))
    return {case: min(times) for case, times in bursts.items()}


def compare(workloads, tools, rounds):
    """Each tool's turn stands between two untraced ones. Returns lists, by tool and by figure."""
    results = defaultdict(lambda: defaultdict(list))
    shuffler = random.Random(1)
    before = measure(workloads)
    for _ in range(rounds):
        for name in shuffler.sample(list(tools), len(tools)):
            tool = Tool(*tools[name])
            try:
                traced = measure(workloads, 10 if name == "strace -c" else 1)
                resident, kernel = tool.memory_mb()
            finally:
                tool.stop()
            after = measure(workloads)
            for case in CASES:
                results["bare"][case].append(after[case])
                results[name][case].append(traced[case] - (before[case] + after[case]) / 2)
            for figure, value in (("start", tool.start_ms), ("resident", resident),
                                  ("kernel", kernel)):
                results[name][figure].append(value)
            before = after
    return results


def report(results, tools):
    def median(name, figure):
        return statistics.median(results[name][figure])

    def row(name, cells):
        print(f"{name:<22}" + "".join(f"{cell:>20}" for cell in cells))

    row("ns: median (quartiles)", [f"{who} {what}" for what, who in CASES])
    row("bare", [spread(results["bare"][case], "") for case in CASES])
    for name in tools:
        row(name, [spread(results[name][case]) for case in CASES])
    print()
    row("", ["start, ms", "peak resident, MB", "in the kernel, MB"])
    for name in tools:
        row(name, [spread(results[name]["start"], ""), f"{max(results[name]['resident']):.1f}",
                   f"{max(results[name]['kernel']):.1f}"])

    print()
    for ours, case, theirs, goal in RATIOS:
        if ours not in tools or theirs not in tools:
            continue
        print(f"{ours}, {case[1]}'s {case[0]}: {median(ours, case) / median(theirs, case):.2f} "
              f"of {theirs} (goal: at most {goal:.2f})")
    for ours, case, floor, goal in MARGINS:
        if ours not in tools or floor and floor not in tools:
            continue
        over = median(ours, case) - (median(floor, case) if floor else 0)
        print(f"{ours}, {case[1]}'s {case[0]}: {over:+.0f} ns over {floor or 'bare'} "
              f"(goal: at most {goal})")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=21)
    parser.add_argument("--only", choices=["bpf", "nginx", "scale", "profile", "func", "calls",
                                           "requests", "ftrace", "machine", "runtimes"])
    parser.add_argument("--baseline", help="another build of procstat, to compare with")
    parser.add_argument("--tools", default="", metavar="REGEX",
                        help="with --only bpf, the tools to compare")
    options = parser.parse_args()
    rounds = options.rounds
    # In a shell's background job the tools would ignore the SIGINT that stops them.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.environ["PATH"] += ":/usr/sbin"
    os.sched_setaffinity(0, CPUS[:-1] or CPUS)
    print(f"Linux {platform.release()}, {len(CPUS)} CPUs, {rounds} rounds\n", flush=True)
    with tempfile.TemporaryDirectory() as directory:
        workloads = {"target": Pingpong(Path(directory), TARGET),
                     "bystander": Pingpong(Path(directory), "bench-bystander")}
        try:
            if options.only in (None, "bpf"):
                tools = tools_to_compare(workloads["target"], Path(directory), options.baseline,
                                         options.tools)
                report(compare(workloads, tools, rounds), tools)
                print(flush=True)
            if options.only in (None, "nginx"):
                compare_nginx(Path(directory), rounds)
                print(flush=True)
            if options.only in (None, "scale"):
                compare_sizes(Path(directory), max(rounds // 7, 1))
                compare_saved_runs(Path(directory), max(rounds // 7, 1))
                print(flush=True)
            if options.only in (None, "machine"):
                compare_monitors(Path(directory))
                print(flush=True)
            if options.only in (None, "profile"):
                compare_profiles(Path(directory), rounds)
                print(flush=True)
            if options.only in (None, "runtimes"):
                compare_runtimes(Path(directory), rounds)
                print(flush=True)
            if options.only in (None, "func"):
                compare_funcs(workloads["target"], Path(directory), rounds)
                print(flush=True)
            if options.only in (None, "calls"):
                compare_calls(Path(directory), max(rounds // 2, 2))
                print(flush=True)
            if options.only in (None, "requests"):
                compare_requests(Path(directory), rounds)
                print(flush=True)
            if options.only in (None, "ftrace"):
                compare_ftrace(workloads["target"], Path(directory), max(rounds // 2, 2))
        finally:
            for workload in workloads.values():
                workload.close()


if __name__ == "__main__":
    main()
