"""The rules for groups, and their Prometheus series, on made-up runs."""
import json
import subprocess

import pytest

from harness import MS, PROCSTAT
from made_up import blame, group, grouped_run, machine, requests, summary_of
from readers import read_metrics, sum_of

pytestmark = pytest.mark.host
GB = 1 << 30
API, HOG = group("api", 300, 300), group("hog", 1600, 400)
BLAMED = [blame("api", "hog", 280), blame("hog", "api", 300), blame("hog", "hog", 100)]
FULL_DISK = machine(disks_busy_ns={"sda": 980 * MS, "sdb": MS})
WRITER = group("hog", 50, 0, sleeps={"disk": 900 * MS}, write_bytes=GB // 10)
DB = group("db", 100, 0, sleeps={"disk": 400 * MS}, write_bytes=GB // 1000)
RECLAIMER = group("api", 500, 0, reclaim_ns=200 * MS, sleeps={"fault": 300 * MS})


def limit(resource, setting, amount, **more):
    return {"type": "limit", "resource": resource, "setting": setting, "value": str(amount),
            "amount": amount, "hits": 9, "unit": "bytes", "cgroup": "/api", "group": "api", **more}


CASES = {
    "behind a hog": ([API, HOG, *BLAMED], [
        ("cpu_contention", "api", "hog",
         "api waited 50% of its busy time for a CPU, mostly behind hog.")]),
    "a full machine": ([machine(idle_ms=20), API, HOG, *BLAMED], [
        ("cpu_contention", "api", "hog", "mostly behind hog."),
        ("cpu_contention", None, "hog", "The machine is out of CPU time: its CPUs were 99% busy")]),
    "a batch job": ([machine(idle_ms=0), group("api", 300, 5),
                     group("job", 1690, 2000, low_priority_ns=3690 * MS)], []),
    "an idle daemon": ([group("cron", 2, 30), HOG | {"wait_ns": 0}, blame("cron", "hog", 30)], []),
    "its own threads": ([group("api", 900, 900), blame("api", "api", 800)], [
        ("cpu_contention", "api", "api", "mostly behind its own threads.")]),
    "the one that has requests": (
        [group("api", 1500, 300, requests=10, request_ns=50 * MS), group("cron", 300, 600),
         blame("api", "cron", 300), blame("cron", "api", 600)],
        [("cpu_contention", "api", "cron", "api's requests took 5.00ms on average.")]),
    "a hog that loses as large a share": (
        [group("api", 380, 360), group("hog", 600, 1400), blame("api", "hog", 300),
         blame("hog", "api", 1200)], [("cpu_contention", "api", "hog", "mostly behind hog.")]),
    "several victims": ([API, HOG, *BLAMED, *(one for name in "abc" for one in (
        group(name, 50, 100), blame(name, "hog", 100)))], [
        ("cpu_contention", "api", "hog", "a and 2 more waited too.")]),
    "a hog that waits behind a batch job": (
        [API, HOG, group("job", 400, 900, low_priority_ns=1300 * MS), blame("api", "hog", 280),
         blame("hog", "job", 400)], [("cpu_contention", "api", "hog", "mostly behind hog.")]),
    "a holder outside the target": ([API, blame("api", "sshd", 120)], [
        ("cpu_contention", "api", "sshd", "40% of that behind sshd.")]),
    "the kernel": ([group("(kernel)", 300, 300, kind="kernel")], []),
    "a busy disk": ([FULL_DISK, WRITER, DB], [
        ("disk", "db", "hog", "while hog made 99% of the disk traffic, 102M a second."),
        ("disk", None, "hog", "The machine's disk sda was 98% busy")]),
    "its own writes": ([DB], [("disk", "db", "db", "while it made 100% of the disk traffic")]),
    "a memory limit": ([RECLAIMER, limit("memory", "memory.max", GB)], [
        ("memory_limit", "api", None, "api lost 62% of its busy time to a memory limit. The cgroup "
         "/api may use 1 GiB")]),
    "the limit of another": ([RECLAIMER, limit("memory", "memory.max", GB, group="db")], [
        ("memory", "api", None, "The machine had 4.0G available")]),
    "a slice's quota": ([group("api", 100, 500, throttled_ns=500 * MS, cgroup="/a.slice/api"),
                         limit("cpu", "cpu.max", 100, group=None, cgroup="/a.slice")], [
        ("throttled", "api", None, "The cgroup /a.slice may use 0.1 CPUs")]),
    "no memory": ([machine(available_bytes=GB // 8), RECLAIMER,
                   group("leak", 1, 0, rss_bytes=7 * GB)], [
        ("memory", "api", "leak", "for memory, while leak had the most, 7.0G."),
        ("memory", None, "leak", "The machine is out of memory: as little as 128M of 8.0G")]),
    "steal": ([group("api", 900, 0, steal_ns=300 * MS)], [
        ("steal", None, None, "The hypervisor took 300ms")]),
    "a queue": ([group("api", 10, 0), requests(10, 900, queued_ns=8000 * MS, group="api")], [
        ("queue", "api", None, "In api, web's requests took 900ms")]),
}


@pytest.mark.parametrize("records, expected", CASES.values(), ids=CASES)
def test_who_lost_time_and_to_whom(tmp_path, records, expected):
    if records[0]["type"] != "machine":
        records = [machine(), *records]
    found = summary_of(grouped_run(tmp_path / "run.jsonl", [records])).get("finding", [])
    assert [(one["cause"], one["group"], one["by_group"]) for one in found] == [
        one[:3] for one in expected]
    for finding, (*_, words) in zip(found, expected):
        assert words in finding["text"]


@pytest.mark.parametrize("fields, command", [
    ({"cgroup": "/a b.service"}, "procstat --cgroup '/a b.service'"),
    ({"kind": "command", "cgroup": None, "name": "-x (command)"}, "procstat '\\x2dx'"),
    ({"kind": "container", "cgroup": None}, None)])
def test_the_next_command_watches_the_victim(tmp_path, fields, command):
    path = grouped_run(tmp_path / "run.jsonl", [[machine(), {**API, **fields}]])
    assert summary_of(path)["finding"][0]["next"] == command


def test_the_heaviest_users_keep_their_rows(tmp_path):
    path = grouped_run(tmp_path / "run.jsonl", [[
        machine(), group("cpu", 900, 0), group("disk", 1, 0, read_bytes=GB),
        group("memory", 1, 0, rss_bytes=GB), *(group(f"v{n}", 1, 20 + n) for n in range(9))]])
    text = subprocess.check_output([PROCSTAT, "--replay", path, "-q", "--top", "2"], text=True)
    rows = text.split("IO/S\n")[1].split("\n\n")[0].splitlines()
    assert [row.split()[0] for row in rows] == ["v8", "v7", "cpu", "disk", "memory", "other", "all"]


def test_series_are_bounded_and_make_room_for_later_groups(tmp_path):
    def names_after(seconds):
        path = grouped_run(tmp_path / "run.jsonl", [[group(f"old{n}", 1, 0) for n in range(400)],
                                                    *[[group("new", 1, 0)]] * seconds])
        subprocess.run([PROCSTAT, "--replay", path, "-o", tmp_path / "run.prom"], check=True)
        text = (tmp_path / "run.prom").read_text()
        return read_metrics(text), [json.loads(line.split("group=")[1].split("}")[0])
                                    for line in text.splitlines()
                                    if line.startswith("procstat_oncpu")]
    metrics, names = names_after(10)
    assert len(names) == 251 and "new" not in names
    assert float(sum_of(metrics, "oncpu_seconds_total")) == pytest.approx(0.410)
    assert names_after(1000)[1] == ["(other)", "new"]
