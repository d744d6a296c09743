"""How procstat's own work grows with ten times the threads or processes."""
import os
import shutil
import statistics
import subprocess
import time
from itertools import chain
from pathlib import Path

from tools import BUILD, Tool

CASES = {
    "live threads": ("crowd", "threads {}", 1000),
    "live processes": ("crowd", "processes {}", 100),
    "short-lived processes": ("storm", "{} 0", 5000),
}


def cpu_time_ns(pid):
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0])


def cpu_ms(directory, backend, program, args):
    """From its first line to its exit, with a row for each thread."""
    work = subprocess.Popen([shutil.copy(BUILD / "workloads" / program, directory), *args.split()],
                            stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    work.stdout.readline()
    tool = Tool(["sh", "-c", 'exec "$@" 2>&1', "sh", BUILD / "procstat", "--backend", backend, "-t",
                 "--format", "json", "-o", os.devnull, "-p", work.pid])
    assert any(b"Ctrl-C" in line for line in chain([tool.first_line], tool.process.stdout))
    before_ns = cpu_time_ns(tool.process.pid)
    work.communicate()
    usage = os.wait4(tool.process.pid, 0)[2]
    return (usage.ru_utime + usage.ru_stime) * 1e3 - before_ns / 1e6


def sleepers_percent(directory, threads, *options):
    """Its share of a CPU over 20 s at the default interval, while the threads only sleep."""
    work = subprocess.Popen([shutil.copy(BUILD / "workloads/crowd", directory), "threads",
                             str(threads)], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    work.stdout.readline()
    tool = Tool([BUILD / "procstat", *options, "-p", work.pid], settle=1)
    before_ns = cpu_time_ns(tool.process.pid)
    time.sleep(20)
    used_ns, (resident, _) = cpu_time_ns(tool.process.pid) - before_ns, tool.memory_mb()
    tool.stop()
    work.communicate()
    return used_ns / 20e7, resident


def compare_sizes(directory, rounds):
    print(f"{'procstat, CPU ms':<36}{'once':>8}{'ten times':>12}{'ratio':>8}")
    for backend in "bpf", "ftrace":
        for name, (program, args, count) in CASES.items():
            small, large = (statistics.median(cpu_ms(directory, backend, program, args.format(size))
                                              for _ in range(rounds))
                            for size in (count, 10 * count))
            label = f"{backend}, {count} {name}"
            print(f"{label:<36}{small:>8.1f}{large:>12.1f}{large / small:>8.1f}")
    for backend in "bpf", "ftrace":
        print("{}, 10,000 sleeping threads: {:.2f}% of a CPU (goal: under 1), {:.1f} MB at the peak"
              .format(backend, *sleepers_percent(directory, 10_000, "--backend", backend)))
