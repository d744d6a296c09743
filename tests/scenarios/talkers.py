"""Driving tests/workloads/talker.c. Its clock is read before and after each step, which puts bounds
on a turn's length that hold under any load."""
import time
from collections import defaultdict, namedtuple
from pathlib import Path

from counters import status_of
from harness import EMULATED, MS, wait_until

CLOCK_MONOTONIC_COARSE = 6
JIFFY_NS = round(time.clock_getres(CLOCK_MONOTONIC_COARSE) * 1e9)
# TCP stamps an arrival in jiffies, and an emulated CPU can be late with its ticks.
STAMP_ERROR_NS = 100 * MS if EMULATED else JIFFY_NS
CLOCK_ERROR_NS = 2000  # TCP stamps a send in microseconds

Step = namedtuple("Step", "began ended result")


class Talker:
    def __init__(self, lab, cpu=None):
        workload = lab.workload("talker", cpu=cpu)
        self.process, self.pid, self.name = workload.process, workload.pid, workload.name

    def begin(self, steps):
        print(steps, file=self.process.stdin, flush=True)
        return self

    def finish(self):
        """The steps that it took, in a list for each name."""
        taken = defaultdict(list)
        while (line := self.process.stdout.readline().split()) != ["done"]:
            assert line, "the talker ended"
            taken[line[0]].append(Step(*map(int, line[1:])))
        return taken

    def do(self, steps):
        return self.begin(steps).finish()

    def result(self, step):
        (taken,), = self.do(step).values()
        return taken.result

    def stays_asleep(self, ms):
        """Waits until it sleeps, and then that long. Returns the time that it surely slept."""
        wait_until(lambda: status_of(self.pid)["State"][0] == "S", "the talker to block")
        Path(f"/proc/{self.pid}/syscall").read_text()  # returns only when the task is off its CPU
        began = time.monotonic_ns()
        time.sleep(ms / 1000)
        return time.monotonic_ns() - began


def converse(server, serving, client, calling):
    """Has both take their steps at once, and returns what each took."""
    server.begin(serving)
    called = client.do(calling)
    return server.finish(), called


def shown(address):
    """A talker's address as the records have it."""
    protocol, _, rest = address.partition(":")
    host, _, port = rest.rpartition(":")
    return f"[{host}]:{port}" if protocol != "unix" and ":" in host else rest


def row(run, kind, address, **fields):
    return run.one(kind, scope="total", address=shown(address),
                   protocol=address.partition(":")[0], **fields)


def figures(record, *names):
    return tuple(record[name] for name in names)


def assert_lengths(record, bounds, error_ns=CLOCK_ERROR_NS):
    """The record's distribution fits turns whose lengths are each within a pair of bounds."""
    lows, highs = [low - error_ns for low, _ in bounds], [high + error_ns for _, high in bounds]
    assert record["count"] == len(bounds), record
    for field, of in ("total_ns", sum), ("min_ns", min), ("max_ns", max):
        assert of(lows) <= record[field] <= of(highs), (field, record)


def assert_no_loss(run):
    assert figures(run.one("end")["lost"], "sockets", "addresses") == (0, 0)
