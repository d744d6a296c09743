"""The ftrace back end beside trace-cmd. docs/performance.md has the method."""
import json
import os
import resource
import statistics
import subprocess
import time
from collections import defaultdict
from pathlib import Path

from tools import BUILD, TARGET, WITH_TRACEFS, Tool, spread

PACED_SWITCHES = 2_000_000  # ten seconds' worth
TIMED_SWITCHES = 1_000_000
PAUSED_EVENT = "sched:sched_stat_runtime"  # procstat does not record it at these rates


class TraceCmd(Tool):
    """It records while its command runs. -d and -k keep it from setting up and resetting the
    function tracer, which is not in use and which some kernels refuse."""

    def __init__(self, events, directory):
        self.instance = f"bench_{os.getpid()}"
        super().__init__([*WITH_TRACEFS, "trace-cmd", "record", "-d", "-k", "-o",
                          directory / "trace.dat", "-B", self.instance, "-b", "8192", "-C", "mono",
                          *(word for event in events for word in ("-e", event)),
                          "sh", "-c", "echo && read end"], 0.3)

    def stop(self):
        self.process.communicate(b"\n", timeout=120)
        subprocess.run([*WITH_TRACEFS, "rmdir", f"/sys/kernel/tracing/instances/{self.instance}"],
                       check=True)


def start_procstat():
    return Tool([BUILD / "procstat", "--backend", "ftrace", "--format", "json", TARGET])


def lost_records(tool):
    return json.loads(tool.output.splitlines()[-1])["lost"]["records"]


def read_instance(tool, file):
    path = f"/sys/kernel/tracing/instances/procstat_{tool.process.pid}_*_main/{file}"
    return subprocess.check_output([*WITH_TRACEFS, "sh", "-c", f"cat {path}"], text=True)


def family_cpu_ns(pid):
    children = subprocess.run(["pgrep", "-P", str(pid)], stdout=subprocess.PIPE).stdout.split()
    return sum(int(Path(f"/proc/{int(each)}/schedstat").read_text().split()[0])
               for each in [pid, *children])


def reaped_cpu_ns():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (usage.ru_utime + usage.ru_stime) * 1e9


def keep_up(workload):
    """Prints what a steady 200,000 switches a second cost. Returns the events that it took."""
    tool = start_procstat()
    try:
        events = sorted(set(read_instance(tool, "set_event").split()) - {PAUSED_EVENT})
        buffers_mb = int(read_instance(tool, "buffer_total_size_kb").split()[0]) / 1024
        before, began = family_cpu_ns(tool.process.pid), time.monotonic()
        each_ns = workload.time("paced", PACED_SWITCHES)
        busy = (family_cpu_ns(tool.process.pid) - before) / 1e9 / (time.monotonic() - began)
        resident_mb = tool.memory_mb()[0]
    finally:
        tool.stop()
    print(f"ftrace at {1e9 / each_ns:,.0f} switches a second: {lost_records(tool)} records lost, "
          f"{busy:.1%} of a CPU,\n  {resident_mb:.1f} MB resident and {buffers_mb:.1f} MB of "
          f"buffers (goal: no loss, 40 MB); started in {tool.start_ms:.0f} ms\n")
    return events


def cost(start, workload):
    """Nanoseconds per switch: in the workload, in the tool meanwhile, and in its whole life."""
    bare, reaped = workload.time("switch", TIMED_SWITCHES // 4), reaped_cpu_ns()
    tool = start()
    try:
        before = family_cpu_ns(tool.process.pid)
        traced = workload.time("switch", TIMED_SWITCHES)
        meanwhile = family_cpu_ns(tool.process.pid) - before
    finally:
        tool.stop()
    life = reaped_cpu_ns() - reaped
    added = traced - (bare + workload.time("switch", TIMED_SWITCHES // 4)) / 2
    return tool, {"in the workload": added, "in the reader": meanwhile / TIMED_SWITCHES,
                  "both": added + meanwhile / TIMED_SWITCHES,
                  "with start and end": added + life / TIMED_SWITCHES, "rate": 1e9 / traced}


def compare_ftrace(workload, directory, rounds):
    events = keep_up(workload)
    tools = {"procstat": start_procstat, "trace-cmd record": lambda: TraceCmd(events, directory)}
    results, lost = defaultdict(lambda: defaultdict(list)), 0
    for turn in range(rounds):
        for name in sorted(tools, reverse=turn % 2):
            tool, figures = cost(tools[name], workload)
            lost += lost_records(tool) if name == "procstat" else 0
            for figure, value in figures.items():
                results[name][figure].append(value)
    columns = ["in the workload", "in the reader", "both", "with start and end"]
    print(f"{'ns per switch':<22}" + "".join(f"{column:>20}" for column in columns))
    for name, figures in results.items():
        print(f"{name:<22}" + "".join(f"{spread(figures[column]):>20}" for column in columns))
    ours, theirs = ({figure: statistics.median(values) for figure, values in results[name].items()}
                    for name in tools)
    print(f"\nin all: {ours[columns[3]] / theirs[columns[3]]:.2f} of trace-cmd's, or "
          f"{ours['both'] / theirs['both']:.2f} without start and end (goal: under 1)")
    print(f"flat out, at {ours['rate']:,.0f} switches a second: {lost} records lost")
