"""How requests and calls are shown, in replays of made-up records."""
import csv
import io
import json
import re
import subprocess

import pytest

from harness import PROCSTAT
from made_up import MS, calls, requests, save, seconds, summary_of

pytestmark = pytest.mark.host

WEB, DB = "127.0.0.1:8000", "127.0.0.1:5432"
BUDGET = "Where requests' time went, in %"


@pytest.fixture
def run(tmp_path):
    return tmp_path / "run.jsonl"


def replay(path, *args):
    return subprocess.check_output([PROCSTAT, "--replay", path, *args], text=True, timeout=60)


def written(path, ending):
    replay(path, "-o", path.with_suffix(ending))
    return path.with_suffix(ending).read_text()


def summary(path, *records, options=()):
    save(path, seconds(records))
    return replay(path, "-q", *options)


def table(text, title):
    """Each row as a dictionary, or no rows if there is no such table."""
    found = re.search(rf"^{title}(?: \(the top.*)?\n(.*?)\n\n", text, re.M | re.S)
    heading, *rows = found[1].splitlines() if found else [""]
    return [dict(zip(heading.split(), row.split())) for row in rows]


def unwrapped(text):
    return text.replace("\n    ", " ")


def budget(count, **more):
    return {"type": "request_budget", "address": WEB, "protocol": "tcp", "netns": 1, "comm": "web",
            "requests": count, "total_ns": count * 50 * MS, "oncpu_ns": count * 5 * MS,
            "wait_ns": 0, "throttled_ns": None, "sleep_ns": count * 45 * MS,
            "peer_ns": count * 40 * MS, "idle_ns": 0, "sleeps": {"io": count * 45 * MS}, **more}


def test_the_tables_split_a_request(run):
    text = summary(run, requests(40, 100, queued_ns=2000 * MS, open=3), budget(40),
                   calls(80, 20, peer_pid=812, peer_comm="postgres"))
    assert table(text, "Requests") == [{
        "ADDRESS": WEB, "COMM": "web", "RATE": "40/s", "MEAN": "100ms", "P50": "100ms",
        "P99": "100ms", "QUEUED%": "50.0", "OPEN": "3"}]
    assert table(text, "Calls to peers") == [{
        "ADDRESS": DB, "PEER": "postgres[812]", "CALLER": "web", "RATE": "80/s", "MEAN": "20.0ms",
        "P99": "20.0ms", "TIME/REQUEST": "40.0ms"}]
    assert table(text, BUDGET) == [{"ADDRESS": WEB, "COMM": "web", "MEAN": "100ms",
                                    "QUEUED": "50.0", "ONCPU": "5.0", "BLOCKED": "5.0",
                                    "PEER": "40.0"}]
    assert not re.search("dropped|unanswered|retransmitted|connects|first byte", text)


@pytest.mark.parametrize("partial", [budget(35), budget(40, total_ns=1000 * MS)])
def test_a_budget_of_some_requests_does_not_stand_for_all(run, partial):
    assert BUDGET not in summary(run, requests(40, 100, queued_ns=2000 * MS), partial)


@pytest.mark.parametrize("peer", [calls(5, 20, comm="cron"), calls(1, 101), calls(0, 0, open=1)])
def test_calls_that_no_request_made_have_no_time_per_request(run, peer):
    row, = table(summary(run, requests(40, 100), peer), "Calls to peers")
    assert row["TIME/REQUEST"] == "-"


def test_an_interval_has_one_line_for_all_addresses(run):
    save(run, seconds([requests(30, 10, open=1), requests(10, 10, address="[::]:80", open=2),
                       calls(80, 2)], [calls(0, 0, unanswered=2)], []))
    assert re.findall(r"^(?:Requests|Calls) \d.*", replay(run), re.M) == [
        "Requests 40/s, mean 10.0ms, P99 10.0ms, 3 open; calls 80/s, mean 2.00ms",
        "Calls 0/s, 2 unanswered"]


@pytest.mark.parametrize("record, note", [
    (requests(9, 1, dropped=4), f"web on {WEB}: 4 connections dropped by a full accept queue."),
    (requests(9, 1, open=1, open_max_ns=700 * MS), "a request still open after 700ms."),
    (calls(0, 0, protocol="udp", unanswered=2), f"web to {DB}/udp: 2 calls unanswered.\n\n"),
    (calls(9, 1, retransmits=1, connects=2, connect_ns=2000 * MS),
     "1 segment retransmitted, 2 connects took 1.00s on average."),
    (requests(9, 100, upload_ns=800 * MS), "while the client was still sending"),
    (requests(9, 1, transfer_ns=800 * MS), "the times end at a reply's first byte"),
    (calls(0, 0, protocol="udp", unanswered=500, connects=1), "they may be one-way"),
])
def test_notes_say_what_the_columns_do_not(run, record, note):
    assert note in unwrapped(summary(run, record))


def test_idle_listeners_share_a_line(run):
    text = summary(run, *(requests(0, 0, address=f"[::]:{port}") for port in range(10, 60)))
    assert "\nNo requests came to [::]:10, [::]:11, [::]:12, or 47 more.\n" in text
    assert "ADDRESS" not in text


def test_long_and_hostile_names_fit_and_keep_their_ends(run):
    path = "/run/" + "é" * 40 + "/\x1b[2J<i>'/db.sock"
    names = {"address": path, "protocol": "unix", "comm": "\x1b]0;x\n<i>'\"abcd"}
    text = summary(run, requests(123456, 50, dropped=1, **names), budget(123456, **names),
                   calls(123456, 10, peer_pid=4194303, peer_comm="p" * 15, **names),
                   options=["--hist"])
    rows = [line for line in text.splitlines() if line.startswith("+")]
    assert len(rows) == 3 and all("/db.sock " in row and len(row) <= 80 for row in rows)
    assert "\x1b" not in text and text.count("123456 |####") == 2
    page = written(run, ".html")
    assert "<i>" not in page and "&lt;i&gt;&#39;/db.sock: latency' viewBox" in page


def test_top_limits_rows_and_notes_to_the_heaviest(run):
    text = summary(run, *(calls(1, n, address=f"10.0.0.{n}:80", retransmits=1)
                          for n in range(1, 200)), options=["--top", "2"])
    assert re.findall(r"10\.0\.0\.(\d+)", text) == ["199", "198", "199", "198"]


def test_the_page_charts_rate_and_latency_over_many_intervals(run):
    save(run, seconds(*([requests(40, 200 if at == 301 else 10), calls(80, 2)]
                        for at in range(500))))
    page = written(run, ".html")
    charts = dict(re.findall(r"<figcaption>([^<]*)</figcaption><svg(.*?)</svg>", page, re.S))
    assert set(re.findall(r"\nrate (.*?)<", charts[f"web on {WEB}: rate"])) == {"40/s"}
    assert set(re.findall(r"\nmean (.*)", charts[f"web to {DB}: latency"])) == {"2.00ms"}
    slow = "mean served 57.5ms\nhighest P99 of an interval 200ms"
    assert charts[f"web on {WEB}: latency"].count(slow) == 1


def test_metrics_add_up_counters_and_give_the_latest_gauges(run):
    save(run, seconds(
        [requests(3, 10, open=9, dropped=1), calls(1, 2, open=4)],
        [requests(2, 10, open=2, dropped=1), requests(1, 10, netns=2, open=1)]))
    text = written(run, ".prom")
    values = dict(re.findall(r'^procstat_(\w+)\{.*protocol="tcp"\} (.*)', text, re.M))
    assert values.items() >= {
        "requests_open": "3", "peer_calls_open": "0", "connections_dropped_total": "2",
        "request_duration_seconds_count": "6", "request_duration_seconds_sum": "0.060000000",
        "peer_call_duration_seconds_count": "1"}.items()
    assert "# TYPE procstat_requests_open gauge" in text


def test_rebuilt_totals_keep_gauges_and_null_keys_apart(run):
    other = {"address": "(other)", "protocol": None, "netns": None, "comm": None}
    save(run, seconds(
        [requests(1, 10, open=5, backlog_max=7), budget(1), calls(1, 1), calls(2, 1, **other)],
        [requests(1, 30, open=2, backlog_max=3), budget(1), calls(4, 1, **other)],
        [requests(0, 0)]))
    totals = summary_of(run)
    assert totals["request"][0].items() >= {"count": 2, "mean_ns": 20 * MS, "min_ns": 10 * MS,
                                            "open": 0, "backlog_max": 7}.items()
    assert [(peer["comm"], peer["count"]) for peer in totals["peer"]] == [("web", 1), (None, 6)]
    assert totals["request_budget"][0]["sleeps"] == {"io": 90 * MS}
    excerpt, = (record for record in map(json.loads, replay(
        run, "-q", "--from", "1s", "--to", "2s", "--format", "json").splitlines())
        if record["type"] == "request")
    assert (excerpt["count"], excerpt["open"], excerpt["backlog_max"]) == (1, 2, 3)


def test_a_renamed_row_leaves_nothing_open_under_its_old_name(run):
    save(run, seconds([requests(1, 10, open=5)], [requests(1, 10, address="0.0.0.0:8000", open=4)]))
    assert [request["open"] for request in summary_of(run)["request"]] == [0, 4]


@pytest.mark.parametrize("name, field, value", [
    ("request", "count", "40"), ("peer", "address", DB), ("request_budget", "requests", "39")])
def test_csv_has_each_table(run, name, field, value):
    save(run, seconds([requests(40, 100), budget(39), calls(80, 20)]))
    rows = csv.DictReader(io.StringIO(replay(run, "--format", "csv", "--table", name)))
    assert [(row["scope"], row[field]) for row in rows] == [("interval", value), ("total", value)]


def test_a_wait_for_a_peer_is_neither_blocked_nor_idle(run):
    who = {"pid": 7, "proc_id": 1, "comm": "web"}
    kind = {"reason": "io", "syscall": "read"}
    sleep = {**who, **kind, "sleep_ns": 1000 * MS, "count": 1, "idle_ns": 200 * MS,
             "peer_ns": 700 * MS}
    save(run, seconds([
        {"type": "budget", **who, "thread_ns": 1000 * MS, "sleep_ns": 1000 * MS},
        {"type": "sleep", **sleep}, {"type": "wakeup", **sleep, "by_context": "softirq"},
        {"type": "asleep", **who, **kind, "threads": 1, "for_ns": 10 * MS, "idle": False,
         "peer": True},
        requests(1, 1), calls(1, 1)]))
    run.write_text(run.read_text().replace('"views":[', '"views":["wakers",'))
    text = replay(run)
    assert "Thread time 1.00s: io 100ms, peer 700ms, idle 200ms" in text
    row, = table(text, "Where the time went, in % of thread time")
    assert (row["IO"], row["PEER"], row["IDLE"]) == ("10.0", "70.0", "20.0")
    assert re.search(r"10\.0ms peer +read", text) and "70% of it for a peer" in unwrapped(text)
    assert re.search(r"_peer_wait_seconds_total\{.*\} 0\.7000", written(run, ".prom"))
    assert "web: peer" in subprocess.check_output(
        [PROCSTAT, "--compare", run, run, "--format", "json"], text=True)
