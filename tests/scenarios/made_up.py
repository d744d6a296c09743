"""Saving made-up records as a run that was cut off, and reading its rebuilt summary."""
import json
import subprocess

from harness import FIXTURE, PROCSTAT

START = FIXTURE.read_bytes().splitlines(keepends=True)[0]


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
