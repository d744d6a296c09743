"""CSV, Prometheus and HTML hold the same figures as the run's JSON, and names stay text."""
import csv
import json
import os
import re
import signal
from decimal import Decimal

import pytest

from counters import children_of
from harness import total, wait_until
from readers import Page, read_metrics, sum_of
from test_nginx import load, start_nginx

pytestmark = pytest.mark.host
AS_TEXT = ["<script>", "=1+1", "a\"b,'c\\", "new\\x0aline", "\\xff\\x1b[2J"]


def read_csv(path):
    data = path.read_bytes()
    assert data.endswith(b"\r\n") and data.count(b"\n") == data.count(b"\r\n")
    return list(csv.DictReader(data.decode().splitlines(), strict=True))


def as_cell(value):
    if value is None:
        return ""
    if isinstance(value, str):
        # Any process can be a holder, and so can bring control characters in its name.
        text = re.sub(r"[\x00-\x1f\x7f-\x9f]",
                      lambda found: "".join(f"\\x{byte:02x}" for byte in found[0].encode()), value)
        return re.sub(r"^(?= *[=+\-@'])", "'", text)  # what begins like a formula
    return json.dumps(value, separators=(",", ":"))


def test_each_csv_holds_one_type_of_record_in_full(bpf_lab):
    tables = ["cpu", "process", "spawn", "syscall", "func", "chain", "stage", "count", "blame"]
    work = bpf_lab.workload("writer", "slow-start", 40, name="=\x1b\x9b" + bpf_lab.new_name())
    run = bpf_lab.watch("-i", "100ms", "-sb", "-f", "store", "--count", "usdt:posix:write",
                        "--chain", "usdt:posix:write -> usdt:posix:write_end", "-o", "-",
                        *(f for t in tables for f in ("-o", f"{t}.csv", "--table", t)), work.name)
    work.work()
    run.stop()
    for table in tables:
        rows = read_csv(bpf_lab.dir / f"{table}.csv")
        assert rows and len(rows) == len(run.all(table))
        for row, record in zip(rows, run.all(table)):
            assert set(record) - set(row) == {"type"}
            assert row == {column: as_cell(record.get(column)) for column in row}


def test_counters_outlive_workers_and_the_file_is_always_whole(bpf_lab):
    name, port, master = start_nginx(bpf_lab)
    run = bpf_lab.watch("-i", "20ms", "-s", "-o", "-", "-o", "run.prom", name)
    path = bpf_lab.dir / "run.prom"
    wrk = bpf_lab.popen(["wrk", "-t1", "-c4", "-d1s", f"http://127.0.0.1:{port}/"])
    run.await_record("cpu")
    run.catch_up()
    readings = [read_metrics(path.read_text())]
    os.kill(master, signal.SIGHUP)
    while wrk.poll() is None:
        readings.append(read_metrics(path.read_text()))
    run.await_record("exit", count=2)
    run.stop()
    readings.append(last := read_metrics(path.read_text()))

    for earlier, later in zip(readings, readings[1:]):
        assert all(later[series] >= value for series, value in earlier.items()
                   if not series[0].endswith(("_running", "_open")))
    assert [sum_of(each, "running") for each in (readings[0], last)] == [1, 0]
    for figure in ("oncpu", "run", "wait", "hrtimer", "irq", "softirq"):
        assert (sum_of(last, f"{figure}_seconds_total", comm=name, target=name) * 10**9
                == total(run.all("process"), f"{figure}_ns"))
    assert sum_of(last, "exits_total", status="0") == 2
    assert not any("pid" in label or "tid" in label for _, labels in last for label, _ in labels)
    for call in run.all("syscall", scope="total"):
        def metric(ending, **labels):
            return sum_of(last, "syscall_duration_seconds_" + ending, syscall=call["name"],
                          **labels)
        assert metric("count") == metric("bucket", le="+Inf") == call["count"]
        assert metric("sum") * 10**9 == call["total_ns"]
        assert metric("bucket", le="0.000004096") == sum(
            count for _, high, count in call["buckets"] if high <= 4096)
    assert not list(bpf_lab.dir.glob("*.procstat-new"))


def test_names_past_a_hundred_are_one_series(bpf_lab):
    script = 'for i in $(seq 120); do printf "n$i" >/proc/$$/comm; (:); done'
    bpf_lab.launch("-o", "run.prom", "-o", "run.jsonl", "--", "sh", "-c", script).finish()
    metrics = read_metrics((bpf_lab.dir / "run.prom").read_text())
    names = {dict(labels).get("comm") for _, labels in metrics} - {None}
    assert len(names) == 101 and "(other)" in names
    assert sum_of(metrics, "oncpu_seconds_total") == Decimal(
        total(bpf_lab.saved("run.jsonl").all("process"), "oncpu_ns")) / 10**9


def test_the_page_has_the_run_and_loads_nothing(bpf_lab):
    name, port, master = start_nginx(bpf_lab)
    run = bpf_lab.watch("-i", "100ms", "-s", "-o", "-", "-o", "run.html", name)
    load(port)
    workers = wait_until(lambda: children_of(master), "workers")
    run.stop()
    page = Page((bpf_lab.dir / "run.html").read_text())
    assert not page.references and page.count("svg") >= 3 and page.count("script") == 1
    for pid in (master, *workers):
        assert [str(pid), name] in [row[:2] for row in page.rows]
    calls = run.one("syscall", scope="total", name="writev")["calls"]
    assert any("writev" in row and str(calls) in row for row in page.rows)


def test_hostile_names_stay_text_in_every_format(bpf_lab):
    bpf_lab.run_hostile_names("-o", "run.html", "-o", "run.prom", "-o", "process.csv", "-o",
                              "func.csv", "--table", "process", "--table", "func")
    texts = {path.name: path.read_bytes().decode() for path in bpf_lab.dir.glob("*.*")}
    assert not any(re.search("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]", t) for t in texts.values())
    functions = ["</script>", *AS_TEXT[1:3], AS_TEXT[4]]

    def column(file, name):
        return {row[name] for row in read_csv(bpf_lab.dir / file)}
    assert column("process.csv", "comm") >= {as_cell(name) for name in AS_TEXT}
    assert column("func.csv", "name") >= {as_cell(name) for name in functions}

    metrics = read_metrics(texts["run.prom"])
    assert all(sum_of(metrics, "oncpu_seconds_total", comm=name) for name in AS_TEXT)
    assert all(sum_of(metrics, "function_calls_total", function=name) for name in functions)

    page = Page(texts["run.html"])
    assert page.count("script") == 1 and not page.count("img") and not page.references
    assert {cell.removesuffix(" *") for row in page.rows for cell in row} >= {*AS_TEXT, *functions}
