"""Seeded runs of a made-up service, for comparisons whose right answer is known."""
import collections
import json
import math
import random

SECOND = 10**9
TIME = "2026-01-01T00:00:00Z"
CALLS = ("read", "write", "fsync", "openat", "close", "mmap", "sendto", "recvfrom")


class Noise:
    """A factor around 1 for each key and interval. `memory` is its correlation with the last."""

    def __init__(self, seed, spread, memory):
        self.random, self.spread, self.memory, self.last = random.Random(seed), spread, memory, {}

    def __call__(self, *key):
        step = self.random.gauss(0, self.spread)
        self.last[key] = (self.memory * self.last[key] + math.sqrt(1 - self.memory**2) * step
                          if key in self.last else step)
        return math.exp(self.last[key])


def interval_of(noise, pid, factors):
    """The load moves every figure at once, and each has noise of its own besides."""
    load = noise("load")
    for number, comm in enumerate(("web", "db"), 1):
        oncpu, wait = (int(ns * load * noise(comm, part) * factors.get((comm, part), 1))
                       for part, ns in (("oncpu_ns", 4e8), ("wait_ns", 5e7)))
        yield {"type": "budget", "pid": pid + number, "proc_id": number, "comm": comm,
               "thread_ns": SECOND, "oncpu_ns": oncpu, "wait_ns": wait}
    for name in CALLS:
        calls = int(1000 * load * noise(name, "calls") * factors.get((name, "calls"), 1))
        mean = 300_000 if name == "fsync" else 9000
        ns = int(calls * mean * noise(name, "mean_ns") * factors.get((name, "mean_ns"), 1))
        yield {"type": "syscall", "name": name, "abi": "x86_64", "calls": calls, "count": calls,
               "total_ns": ns, "mean_ns": ns // calls, "oncpu_ns": ns}


def requests_of(noise, factors, interval):
    count = int(1000 * factors.get(("request", "count"), 1))
    swing = 1 + factors.get(("request", "swing"), 0) * math.sin(interval * math.pi / 10)
    mean = int(2e6 * noise("request") * swing * factors.get(("request", "mean_ns"), 1))
    queued = int(count * mean * factors.get(("request", "queued_share"), 0))
    yield {"type": "request", "address": ":80", "protocol": "tcp", "comm": "web", "count": count,
           "total_ns": count * mean, "mean_ns": mean, "queued_ns": queued}
    yield {"type": "request_budget", "address": ":80", "comm": "web", "requests": count,
           "sleep_ns": int(count * 1e5 * factors.get(("request", "sleep_ns"), 1))}


def yardsticks_of(factors):
    """A loop takes 150 ns, and a cold hook 2 us."""
    return {"loop_count": 800, "loop_ns": int(12e4 * factors.get(("machine", "loop_ns"), 1)),
            "cold_count": 1000, "cold_ns": int(2e6 * factors.get(("machine", "cold_ns"), 1))}


def records_of(seed, intervals=30, spread=0.07, memory=0, factors=None, serves=False, **start):
    """`factors` multiplies figures, by name and field. It can be a function of the interval.
    `start` replaces that record's fields."""
    noise, totals = Noise(seed, spread, memory), {}
    yield {"type": "start", "schema": 1, "backend": "bpf", "host": "a", "kernel": "6.1.0",
           "cpus": 2, "target": "app", "target_kind": "name", "interval_ns": SECOND,
           "views": ["process", "cpu", "budget", "syscall", *["request"] * serves],
           "unmeasured": [], **start}
    end = collections.Counter()
    for interval in range(intervals):
        now = factors(interval) if callable(factors) else factors or {}
        sums = {"span_ns": SECOND, "oncpu_ns": 0, **yardsticks_of(now)}
        for record in [*interval_of(noise, 10 * seed, now),
                       *(requests_of(noise, now, interval) if serves else ())]:
            yield {**record, "scope": "interval", "span_ns": SECOND}
            sums["oncpu_ns"] += record["oncpu_ns"] if record["type"] == "budget" else 0
            total = totals.setdefault((record["type"], record.get("comm") or record["name"]), {})
            for field, value in record.items():
                adds = field.endswith("_ns") or field in ("calls", "count", "requests")
                total[field] = total.get(field, 0) + value if adds else value
        yield {"type": "interval", **sums, "lost": {}}
        end.update(sums)
    for total in totals.values():
        mean = {"mean_ns": total["total_ns"] // total["count"]} if "count" in total else {}
        yield {**total, **mean, "scope": "total", "span_ns": intervals * SECOND}
    yield {"type": "end", **end, "lost": {}}


def save_records(path, records):
    with open(path, "w") as file:
        file.writelines(json.dumps({**record, "time": TIME}) + "\n" for record in records)
    return path


def save_run(path, *args, **options):
    return save_records(path, records_of(*args, **options))
