"""The replay of a run that was cut off takes bounded memory, and its totals add up."""
import re
import subprocess
from pathlib import Path

import pytest

from harness import PROCSTAT, total
from made_up import save, summary_of
from services import save_run

SERVER = {"pid": 1, "proc_id": 1, "comm": "server"}


def long_run(children, per_interval=500):
    """Yields the records of a server that starts children and threads, and waits behind others.
    Each child is `sh` in one interval, and has another name when it exits in the next."""
    def row(kind, who, **fields):
        return {"type": kind, "scope": "interval", "span_ns": 10**9, **who, **fields}

    def child(number, name=None):
        return {"pid": 2 * number, "proc_id": 2 * number, "comm": name or f"job{number % 3}"}

    def cpu(who, tid, ns):
        return row("cpu", who, cpu=0, tid=tid, thread_comm="t", oncpu_ns=ns, wait_ns=1)

    for first in range(1, children + per_interval + 1, per_interval):
        born = range(first, min(first + per_interval, children + 1))
        ending = range(max(first - per_interval, 1), min(first, children + 1))
        for n in ending:
            yield {"type": "process", **child(n), "status": 0, "oncpu_ns": 3 * n}
        for n in ending:
            yield cpu(child(n), 2 * n, 2 * n)
        for n in born:
            yield cpu(child(n, "sh"), 2 * n, n)
            yield cpu(SERVER, 10**7 + 2 * n, 5)
            yield row("count", SERVER, probe="p", tid=10**7 + 2 * n + 1, thread_comm="t", hits=2)
            yield row("blame", child(n, "sh"), by_pid=2 * n + 1, by_id=2 * n + 1, by_comm="cron",
                      wait_ns=n)
        yield {"type": "interval", "span_ns": 10**9, "lost": {"events": 1}}


def peak_kb(path):
    """Read from /proc while the summary, which no pipe can hold, is being written. getrusage()
    would count the memory that this process had when it forked."""
    with subprocess.Popen([PROCSTAT, "--replay", path, "-q", "--format", "csv"],
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        next(line for line in process.stdout if b",total," in line)
        status = Path(f"/proc/{process.pid}/status").read_text()
        process.kill()
    return int(re.search(r"VmHWM:\s+(\d+)", status)[1])


def test_memory_stops_growing_and_nothing_is_lost(tmp_path):
    children = 45_000
    saved = list(long_run(children))
    save(tmp_path / "long.jsonl", saved)
    save(tmp_path / "short.jsonl", long_run(children // 2))
    if "sanitized" not in PROCSTAT:  # ASan holds on to what is freed
        assert peak_kb(tmp_path / "long.jsonl") < 1.1 * peak_kb(tmp_path / "short.jsonl")

    records = summary_of(tmp_path / "long.jsonl")
    for kind, field in [("cpu", "oncpu_ns"), ("cpu", "wait_ns"), ("count", "hits"),
                        ("blame", "wait_ns")]:
        assert total(records[kind], field) == total((r for r in saved if r["type"] == kind), field)
    assert records["end"][0]["lost"] == {"events": sum(r["type"] == "interval" for r in saved)}
    ids = [process["proc_id"] for process in records["process"]]
    assert len(ids) == len(set(ids)) == children + 1
    assert records["process"][-1]["oncpu_ns"] == 5 * children

    own = [row for row in records["cpu"] if row["comm"] != "server" and "folded" not in row]
    assert [row["oncpu_ns"] for row in own] == [3 * n for n in range(1, 10_001)]
    groups = {row["comm"]: row for row in records["cpu"] if "folded" in row}
    assert len(groups) == 3
    for rest in range(3):
        numbers = [n for n in range(10_001, children + 1) if n % 3 == rest]
        group = groups[f"job{rest}"]
        assert (group["folded"], group["oncpu_ns"]) == (len(numbers), 3 * sum(numbers))
        assert group["pid"] is None and group["proc_id"] > 2 * children + 1
        assert [(row["by_comm"], row["by_pid"], row["wait_ns"]) for row in records["blame"]
                if row["proc_id"] == group["proc_id"]] == [("cron", None, sum(numbers))]
    threads = [row for row in records["cpu"] + records["count"] if row["comm"] == "server"]
    assert 20_000 < len(threads) < 23_000
    assert [row["thread_comm"] for row in threads if row["tid"] is None] == ["(other)"] * 2


def test_a_comparison_of_longer_runs_takes_no_more_memory(tmp_path):
    def peak_kb_of(intervals):
        runs = [save_run(tmp_path / f"{seed}.jsonl", seed, intervals) for seed in (1, 2)]
        return int(subprocess.run(["time", "-f", "%M", PROCSTAT, "--compare", *runs], check=True,
                                  capture_output=True).stderr)
    if "sanitized" in PROCSTAT:
        pytest.skip("ASan holds on to what is freed")
    assert peak_kb_of(7200) < peak_kb_of(720) + 1024
