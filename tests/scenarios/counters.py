"""The kernel's own figures, which procstat's are checked against."""
import os
import re
import resource
import signal
import statistics
import time
from collections import namedtuple
from pathlib import Path

import lane
from harness import CPUS, EMULATED, running_on, tolerance, wait_until

Kernel = namedtuple("Kernel", "cpu_ns wait_ns switches preemptions steal_ns")


def task_clock_lag_ns():
    """How far the clock that this CPU's tasks are charged by is behind real time."""
    while True:
        switches = resource.getrusage(resource.RUSAGE_THREAD).ru_nivcsw
        time.thread_time_ns()  # makes the scheduler note that clock as se.exec_start
        now = time.clock_gettime_ns(time.CLOCK_MONOTONIC_RAW)
        noted = re.search(r"se\.exec_start +: +(\S+)", Path("/proc/thread-self/sched").read_text())
        # After a preemption the scheduler has noted it again, at a later time.
        if resource.getrusage(resource.RUSAGE_THREAD).ru_nivcsw == switches:
            return now - int(noted[1].replace(".", ""))


def steal_ns():
    """Grows by the time that the hypervisor keeps from all CPUs. A task holds its CPU meanwhile,
    but its CPU clock stands still. /proc/stat has this only in steps of 10 ms, which is more than
    most tolerances here."""
    if EMULATED:
        return 0
    lag = 0
    for cpu in CPUS:
        with running_on([cpu]):
            lag += statistics.median_low(task_clock_lag_ns() for _ in range(5))
    return lag


def status_of(pid):
    lines = Path(f"/proc/{pid}/status").read_text(errors="replace").split("\n")
    return {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}


def is_alive(pid):
    try:
        return status_of(pid)["State"][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def children_of(pid, name=None):
    """Those of its main thread."""
    try:
        children = map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())
        return [child for child in children if name is None or status_of(child)["Name"] == name]
    except (FileNotFoundError, ProcessLookupError):
        assert Path("/proc/thread-self/children").exists(), "needs CONFIG_PROC_CHILDREN"
        return []


def other_threads_of(pid):
    """The IDs of all but its main thread."""
    return [int(tid) for tid in os.listdir(f"/proc/{pid}/task") if int(tid) != pid]


def cpu_time_ns(pid):
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0])


def kernel_figures(pid):
    """The main thread's counters, once it is asleep and they stand still."""
    wait_until(lambda: status_of(pid)["State"][0] in "ST", "the workload to block")
    Path(f"/proc/{pid}/syscall").read_text()  # returns only when the task is off its CPU
    cpu_ns, wait_ns, _ = map(int, Path(f"/proc/{pid}/schedstat").read_text().split())
    status = status_of(pid)
    forced = int(status["nonvoluntary_ctxt_switches"])
    return Kernel(cpu_ns, wait_ns, int(status["voluntary_ctxt_switches"]) + forced, forced,
                  steal_ns())


def timer_interrupts(cpu):
    with open("/proc/interrupts") as table:
        column = table.readline().split().index(f"CPU{cpu}") + 1
        return sum(int(words[column]) for words in map(str.split, table)
                   if words[0] == "LOC:" or words[-1] in ("timer", "arch_timer"))


def suspend(pid):
    os.kill(pid, signal.SIGSTOP)
    wait_until(lambda: status_of(pid)["State"][0] == "T", "a stop")


def assert_on_cpu(measured_ns, kernel_ns, stolen_ns, share=0.01):
    lane.require_alone("compares a time with the kernel's CPU clock")
    slack = kernel_ns * tolerance(share)
    assert kernel_ns - slack <= measured_ns <= kernel_ns + slack + stolen_ns
