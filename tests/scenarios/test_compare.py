"""--compare: its verdicts on made-up runs, and its outputs."""
import csv
import json
import subprocess

import pytest

from harness import FIXTURE, MS, PROCSTAT
from services import CALLS, SECOND, records_of, save_records, save_run
from test_usage import assert_refused

pytestmark = pytest.mark.host


def compare(*args, **options):
    return subprocess.run([PROCSTAT, "--compare", *map(str, args)], capture_output=True, text=True,
                          timeout=60, **options)


def changes_of(*args):
    result = compare(*args, "--format", "json")
    assert result.returncode == 0, result.stderr
    return [record for record in map(json.loads, result.stdout.splitlines())
            if record["type"] == "change"]


def significant(changes):
    return {(change["name"], change["figure"]) for change in changes if change["significant"]}


def pair(directory, number=0, factors=None, **options):
    return (save_run(directory / "a.jsonl", 2 * number, **options),
            save_run(directory / "b.jsonl", 2 * number + 1, factors=factors, **options))


def test_figures_are_for_each_second_or_call_and_the_largest_change_is_first(tmp_path):
    changes = changes_of(save_run(tmp_path / "a.jsonl", 1, 10, spread=0),
                         save_run(tmp_path / "b.jsonl", 2, 300, spread=0,
                                  factors={("web", "wait_ns"): 11, ("fsync", "mean_ns"): 2,
                                           ("read", "mean_ns"): 3}))
    assert {(c["name"], c["figure"], c["per"]): (c["before"], c["after"], c["worse"])
            for c in changes if c["significant"]} == {
        ("web", "wait_ns", "second"): (5e7, 55e7, True),
        ("(all)", "wait_ns", "second"): (10e7, 60e7, True),
        ("fsync", "mean_ns", "call"): (3e5, 6e5, True),
        ("fsync", "oncpu_ns", "second"): (3e8, 6e8, True)}
    assert [change["weight_ns"] for change in changes[:7]] == [5e8, 5e8, 3e8, 3e8, 18e6, 18e6, 0]


def verdict_on(*runs):
    return json.loads(compare(*runs, "--format", "json").stdout.splitlines()[-1])["text"]


MORE_WORK = {(name, field): 2 for name, field in [
    ("request", "count"), *((comm, part) for comm in ("web", "db")
                            for part in ("oncpu_ns", "wait_ns")),
    *((call, "calls") for call in CALLS)]}


@pytest.mark.parametrize("factors, verdict, status", [
    ({}, "No change beyond noise. Request latency was 2.00ms and then 2.00ms,", 0),
    ({("request", "mean_ns"): 1.5}, "Worse. Request latency rose from 2.00ms to 3.00ms,", 3),
    ({("request", "mean_ns"): 0.5}, "Better. Request latency fell from 2.00ms to 1.00ms,", 0),
    (MORE_WORK, "Neither better nor worse. Request latency was 2.00ms and then 2.00ms, throughput "
                "rose from 1000/s to 2000/s, and CPU time for each request was 800us and then", 0),
    ({("web", "wait_ns"): 1.5}, "No change beyond noise.", 0)])
def test_the_verdict_is_about_requests_and_comes_first(tmp_path, factors, verdict, status):
    runs = pair(tmp_path, factors=factors, serves=True, spread=0)
    assert verdict_on(*runs).startswith(verdict)
    result = compare(*runs, "--fail-over", 10)
    assert result.returncode == status
    assert result.stdout.index(verdict.split(".")[0]) < result.stdout.index("FIGURE")


@pytest.mark.parametrize("latency, found", [(1.2, False), (1.3, True)])
def test_a_wait_for_a_cpu_counts_half(tmp_path, latency, found):
    """A request takes 2 ms, and after the change the rise is all a wait for a CPU."""
    slower = {("request", "mean_ns"): latency}
    wait = {("web", "wait_ns"): 1 + (latency - 1) * 2e9 / 5e7}
    for factors, expected in (slower, True), ({**slower, **wait}, found):
        changes = changes_of(*pair(tmp_path, factors=factors, serves=True, spread=0))
        assert ((":80", "mean_ns") in significant(changes)) == expected


@pytest.mark.parametrize("micros, found", [(1.5, False), (5, True)])
def test_less_than_a_microsecond_of_a_request_is_noise(tmp_path, micros, found):
    runs = [save_run(tmp_path / f"{factor}.jsonl", 1, spread=0, serves=True,
                     factors={("request", "count"): 100,
                              ("request", "mean_ns"): factor * micros / 2000})
            for factor in (1, 1.5)]
    assert significant(changes_of(*runs)) == ({(":80", "mean_ns")} if found else set())


@pytest.mark.parametrize("swing, latency, verdict", [
    (0.12, 1.25, "No change"), (0.12, 1.5, "Worse."), (0.04, 1.25, "Worse.")])
def test_a_change_must_exceed_the_wander_within_the_runs(tmp_path, swing, latency, verdict):
    runs = [save_run(tmp_path / f"{factor}.jsonl", 1, 60, spread=0, serves=True,
                     factors={("request", "swing"): swing, ("request", "mean_ns"): factor})
            for factor in (1, latency)]
    assert verdict_on(*runs).startswith(verdict)


def test_more_sleep_in_each_request_shows_though_a_faster_cpu_hides_it(tmp_path):
    runs = pair(tmp_path, factors={("request", "sleep_ns"): 5}, serves=True, spread=0)
    assert verdict_on(*runs).startswith("Worse. Request latency was 2.00ms and then 2.00ms")
    assert verdict_on(*runs).endswith(" Sleep in each request rose from 100us to 500us.")
    assert "The command" not in compare(*runs).stdout


@pytest.mark.parametrize("hiccups, addresses, verdict", [(6, 1, "Worse."), (1, 6, "No change")])
def test_long_calls_count_once_for_each_interval(tmp_path, hiccups, addresses, verdict):
    def save(name, hiccups):
        """The first intervals each have a request of 20 s at every address."""
        records, passed = [], 0
        for record in records_of(1, spread=0, serves=True):
            passed += record["type"] == "interval"
            if record["type"] != "request":
                records.append(record)
                continue
            long_ones = hiccups if record["scope"] == "total" else passed < hiccups
            ns = record["total_ns"] + long_ones * 20 * SECOND
            records += [{**record, "address": f":{80 + port}", "total_ns": ns,
                         "mean_ns": ns // record["count"],
                         "max_ns": 20 * SECOND if long_ones else 3 * MS}
                        for port in range(addresses)]
        return save_records(tmp_path / name, records)

    assert verdict_on(save("a.jsonl", 0), save("b.jsonl", hiccups)).startswith(verdict)


def test_long_calls_move_the_time_for_each_second_as_they_do_the_mean(tmp_path):
    def save(name, hiccups):
        """Each tenth interval has an fsync that is on a CPU for 3 s, until `hiccups` have."""
        records, passed = [], 0
        for record in records_of(1, intervals=60, spread=0):
            passed += record["type"] == "interval"
            if record.get("name") == "fsync":
                long_ones = (hiccups if record["scope"] == "total"
                             else passed % 10 == 0 and passed < 10 * hiccups)
                ns = record["total_ns"] + long_ones * 3 * SECOND
                record |= {"total_ns": ns, "oncpu_ns": ns, "mean_ns": ns // record["count"],
                           "max_ns": 3 * SECOND if long_ones else MS}
            records.append(record)
        return save_records(tmp_path / name, records)

    calm, rough = save("a.jsonl", 0), save("b.jsonl", 6)
    for runs in (calm, rough), (rough, calm):
        assert significant(changes_of(*runs)) == {("fsync", "mean_ns"), ("fsync", "oncpu_ns")}
    assert significant(changes_of(calm, save("c.jsonl", 2))) == set()


def test_a_service_that_has_stopped_answering_cannot_pass(tmp_path):
    runs = (save_run(tmp_path / "a.jsonl", 1, serves=True),
            save_run(tmp_path / "b.jsonl", 2, views=["process", "cpu", "budget", "request"]))
    result = compare(*runs, "--fail-over", 10)
    assert result.returncode == 1 and "The run after answered no request." in result.stdout


def test_a_command_that_took_longer_is_not_better(tmp_path):
    less_cpu = {("web", "oncpu_ns"): 0.5, ("db", "oncpu_ns"): 0.5}
    runs = (save_run(tmp_path / "a.jsonl", 1, 10, 0, target_kind="command"),
            save_run(tmp_path / "b.jsonl", 2, 12, 0, factors=less_cpu, target_kind="command"))
    assert verdict_on(*runs).startswith("Neither better nor worse. The command's wall time was")


@pytest.mark.parametrize("factor, verdict", [(1, "No change beyond noise."), (2, "Worse.")])
def test_drift_between_the_runs_of_a_folder_is_no_change(tmp_path, factor, verdict):
    for side, scale, drifts in ("a", 1, (0.8, 1, 1.1, 0.9, 1.2)), ("b", factor, (1.3, 1, 0.9, 1.2)):
        (tmp_path / side).mkdir()
        (tmp_path / side / "notes.txt").write_text("not a run")
        for number, drift in enumerate(drifts):
            save_run(tmp_path / side / f"{number}.jsonl", number, spread=0.01, serves=True,
                     factors={("request", "mean_ns"): scale * drift})
    assert verdict_on(tmp_path / "a/0.jsonl", tmp_path / "b/0.jsonl").startswith("Worse.")
    assert verdict_on(tmp_path / "a", tmp_path / "b").startswith(verdict)


def test_a_short_run_is_not_judged_and_cannot_pass(tmp_path):
    runs = pair(tmp_path, factors={("db", "oncpu_ns"): 2}, intervals=4)
    assert {change["significant"] for change in changes_of(*runs)} == {None}
    result = compare(*runs, "--fail-over", 5)
    assert result.returncode == 1 and "too little data" in result.stdout
    assert "--fail-over has judged nothing" in result.stderr and compare(*runs).returncode == 0
    assert "b.jsonl is too short to judge, with 4 of the 5 intervals" in result.stderr


@pytest.mark.parametrize("figure, factor, percent, status", [
    ("mean_ns", 1.5, "20", 3), ("mean_ns", 1.5, "2.5%", 3), ("mean_ns", 1.5, "90", 0),
    ("mean_ns", 0.5, "20", 0), ("mean_ns", 1, "0", 0)])
def test_fail_over(tmp_path, figure, factor, percent, status):
    result = compare(*pair(tmp_path, factors={("fsync", figure): factor}), "--fail-over", percent)
    assert result.returncode == status and "System calls" in result.stdout
    assert ("fsync" in result.stderr) == bool(status)


@pytest.mark.parametrize("start, warning", [
    ({"host": "b"}, "host: a before, and b after"),
    ({"kernel": "6.12.0"}, "kernel: 6.1.0 before, and 6.12.0 after"),
    ({"backend": "ftrace"}, "back end: bpf before, and ftrace after"),
    ({"views": ["process", "cpu", "budget", "syscall", "blame"]}, "only the run after has blame")])
def test_unlike_runs_get_a_warning(tmp_path, start, warning):
    result = compare(save_run(tmp_path / "a.jsonl", 1), save_run(tmp_path / "b.jsonl", 2, **start))
    assert result.returncode == 0 and warning in result.stderr and result.stderr.count("\n") == 1


def test_the_formats_agree_and_schema_1_compares_with_a_run_of_today(bpf_lab):
    lab = bpf_lab
    lab.run_hostile_names("-s", "--profile", "-i", "10ms", "-o", "new.jsonl")
    lab.start(lab.as_nobody("--compare", "-", "new.jsonl", "--format", "json"),
              stdin=FIXTURE.open()).finish().one("comparison")
    lab.copy(str(FIXTURE), "old.jsonl")
    lab.start([PROCSTAT, "--compare", "old.jsonl", "new.jsonl", "--top", 0,
               *(f"-oout.{ending}" for ending in ("jsonl", "csv", "txt", "html"))]).finish()
    changes = lab.saved("out.jsonl").all("change")
    assert {change["subject"] for change in changes} == {"cpu", "syscall", "func", "blame"}
    assert [(row["figure"], float(row["after"] or 0))
            for row in csv.DictReader(open(lab.dir / "out.csv"))] == [
        (change["figure"], change["after"] or 0) for change in changes]
    text, page = ((lab.dir / name).read_text() for name in ("out.txt", "out.html"))
    assert "<script> " in text and "\x1b" not in text and page.count("<script>") == 1
    assert max(len(line) for line in text.splitlines() if "Warning" not in line) <= 80


@pytest.mark.parametrize("args, cause", [
    (["a.jsonl", "text"], "text, line 1: not JSON"), (["broken", "a.jsonl"], "broken, line 3: "),
    (["a.jsonl", "empty"], "empty has no .jsonl file"),
    (["a.jsonl", "missing"], "missing"), (["a.jsonl"], "takes two saved runs"),
    (["a.jsonl", "b.jsonl", "-s"], "--syscalls does not go with --compare"),
    (["a.jsonl", "b.jsonl", "-o", "b.jsonl"], "b.jsonl is a run that is being compared"),
    (["a.jsonl", "b.jsonl", "-o", "a.prom"], "no prom format"),
    (["a.jsonl", "b.jsonl", "--fail-over", "-5"], "not a percentage"), (["-", "-"], "both runs")])
def test_a_refusal_loses_nothing(tmp_path, args, cause):
    lines = pair(tmp_path)[1].read_text().splitlines(keepends=True)
    (tmp_path / "broken").write_text("".join([*lines[:2], "{oops\n", *lines[2:]]))
    (tmp_path / "empty").mkdir()
    for name in "text", "old.txt":
        (tmp_path / name).write_text("old\n")
    assert_refused(compare(*args, "-o", "old.txt", cwd=tmp_path), 2, cause)
    assert (tmp_path / "old.txt").read_text() == "old\n"
    assert (tmp_path / "b.jsonl").read_text() == "".join(lines)
