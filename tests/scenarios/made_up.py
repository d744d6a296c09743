"""Saving made-up records as a run that was cut off, and reading its rebuilt summary."""
import json
import subprocess

from harness import FIXTURE, PROCSTAT

START = FIXTURE.read_bytes().splitlines(keepends=True)[0]
MS = 1_000_000


def save(path, records):
    with open(path, "wb") as file:
        file.write(START)
        for record in records:
            file.write(json.dumps({**record, "time": "2026-01-01T00:00:00Z"}).encode() + b"\n")


def summary_of(path):
    """The records by type."""
    records = {}
    for line in subprocess.run([PROCSTAT, "--replay", path, "-q", "--format", "json"], check=True,
                               capture_output=True, timeout=120).stdout.splitlines():
        record = json.loads(line)
        records.setdefault(record["type"], []).append(record)
    return records


def turns(count, each_ms, **more):
    """What `request` and `peer` records share, for turns that are all equally long."""
    ns = each_ms * MS if count else None
    return {"protocol": "tcp", "netns": 1, "comm": "web", "count": count,
            "total_ns": count * each_ms * MS, "buckets": [[ns, ns + 1, count]] if count else [],
            **dict.fromkeys(["mean_ns", "min_ns", "max_ns", "p50_ns", "p99_ns"], ns),
            **dict.fromkeys(["upload_ns", "transfer_ns", "unanswered", "open", "open_max_ns"], 0),
            **more}


def requests(count, each_ms, **more):
    return {"type": "request", "address": "127.0.0.1:8000", "queued_ns": 0, "connections": 1,
            "backlog_max": 0, "dropped": 0, **turns(count, each_ms, **more)}


def calls(count, each_ms, **more):
    return {"type": "peer", "address": "127.0.0.1:5432", "connects": 0, "connect_ns": 0,
            "retransmits": 0, **turns(count, each_ms, **more)}


def seconds(*intervals):
    """Makes an interval of one second out of each list of records."""
    for records in intervals:
        for record in records:
            yield {**record, "scope": "interval", "span_ns": 1000 * MS}
        yield {"type": "interval", "span_ns": 1000 * MS, "lost": {}}


def group(name, oncpu_ms, wait_ms, **more):
    return {"type": "group", "name": name, "kind": "unit", "cgroup": f"/{name}", "processes": 1,
            "thread_ns": 1000 * MS, "oncpu_ns": oncpu_ms * MS, "wait_ns": wait_ms * MS,
            "rss_bytes": 1 << 20, "read_bytes": 0, **more}


def machine(idle_ms=1000, **more):
    return {"type": "machine", "cpus": 2, "idle_ns": idle_ms * MS, "memory_bytes": 8 << 30,
            "available_bytes": 4 << 30, **more}


def blame(waiter, holder, ms):
    return {"type": "blame", "group": waiter, "by_group": holder, "wait_ns": ms * MS}


def grouped_run(path, intervals):
    """Saves a run of the whole machine, with a second for each list of records. Returns `path`."""
    start = {**json.loads(START), "views": ["group", "blame"], "interval_ns": 1000 * MS,
             "backend": "bpf", "target_kind": "all"}
    records = [start]
    for interval in intervals:
        unscoped = [one for one in interval if one["type"] in ("stall", "limit")]
        records += [*unscoped, *seconds([one for one in interval if one not in unscoped])]
    path.write_text("".join(json.dumps({"time": start["time"], **one}) + "\n" for one in records))
    return path
