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
