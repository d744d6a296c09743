"""--from and --to: a part of a saved run has the totals of its own intervals."""
import json

import pytest

from harness import total
from services import save_run
from test_compare import changes_of
from test_replay import SAVED, replay
from test_usage import assert_refused

pytestmark = pytest.mark.host
RECORDS = list(map(json.loads, SAVED.splitlines()))
ENDS = [at for at, record in enumerate(RECORDS) if record["type"] in ("start", "interval")]


# The run begins a little after 13:45:19 UTC, and has five intervals of a second.
@pytest.mark.parametrize("args, first, last", [
    (["--from", "1s", "--to", "3s"], 1, 3), (["--from", "1.4", "--to", "2600ms"], 1, 3),
    (["--from", "4s"], 4, 5), (["--to", "2s"], 0, 2), (["--to", "1h"], 0, 5),
    (["--from", "13:45", "--to", "13:46"], 0, 5),
    (["--from", RECORDS[ENDS[2]]["time"], "--to", RECORDS[ENDS[4]]["time"]], 2, 4),
])
def test_the_summary_is_of_the_chosen_intervals(args, first, last):
    result = replay(SAVED, "--format", "json", *args)
    records, kept = list(map(json.loads, result.stdout.splitlines())), RECORDS[ENDS[first] + 1:
                                                                               ENDS[last] + 1]
    assert [r for r in records if r.get("scope") == "interval"] == [
        r for r in kept if r.get("scope") == "interval"]
    assert records[-1]["span_ns"] == total((r for r in kept if r["type"] == "interval"), "span_ns")
    assert "cut_off" not in records[-1] and "cut off" not in result.stderr
    for kind, field in ("cpu", "oncpu_ns"), ("syscall", "calls"), ("func", "total_ns"):
        assert (total((r for r in records if (r["type"], r.get("scope")) == (kind, "total")), field)
                == total((r for r in kept if r["type"] == kind), field))
    assert (total((r for r in records if r["type"] == "process"), "oncpu_ns")
            == total((r for r in kept if r["type"] == "cpu"), "oncpu_ns"))
    assert replay(result.stdout.encode()).stdout == replay(SAVED, *args).stdout


@pytest.mark.parametrize("args, cause", [
    (["--from", "1m"], "none of the 5 intervals"), (["--from", "3s", "--to", "2s"], "none of the"),
    (["--from", "14:00"], "none of the"), (["--to", "noon"], "--to noon: not a time")])
def test_a_part_that_is_empty_or_unclear_is_refused(tmp_path, args, cause):
    (tmp_path / "old.txt").write_text("old")
    assert_refused(replay(SAVED, "-o", tmp_path / "old.txt", *args), 2, cause)
    assert (tmp_path / "old.txt").read_text() == "old"


def test_a_comparison_cuts_both_runs(tmp_path):
    whole = [save_run(tmp_path / f"whole{seed}.jsonl", seed, 30) for seed in (1, 2)]
    beginnings = [save_run(tmp_path / f"part{seed}.jsonl", seed, 10) for seed in (1, 2)]

    def calls(*args):
        return {c["name"]: (c["before"], c["after"]) for c in changes_of(*args)
                if c["figure"] == "calls"}
    assert calls(*whole, "--to", "10s") == calls(*beginnings) != calls(*whole)
