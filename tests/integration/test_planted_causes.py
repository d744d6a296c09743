"""Each cause is planted in a real process, and the report must lead with it."""
import re
import shlex

import pytest

from harness import CPUS, MS, URGENT
from test_chain import BY_TRACEPOINTS
from test_findings import findings_on

CAUSES = {"contended": "lock", "rwlock": "lock", "flock": "lock", "disk": "io_limit",
          "client": "io",
          "major": "io_limit", "minor": "page_faults", "user": "cpu_user",
          "kernel": "cpu_system", "spawns": "spawns", "interrupts": "interrupts",
          "stopped": "stopped"}


@pytest.mark.alone
@pytest.mark.parametrize("mode", CAUSES)
def test_the_first_finding_names_the_planted_cause(bpf_lab, request, mode):
    limit = request.getfixturevalue("slow_disk") if mode in ("disk", "major") else None
    # This client reads without having asked. Where its socket is followed, it waits for a push.
    options = ["--no-requests"] if mode == "client" else []
    _, findings = findings_on(bpf_lab, mode, *options, limit=limit)
    # A busy host can take more from a guest than the planted cause does, and that is true too.
    assert [one["cause"] for one in findings if one["cause"] != "steal"][0] == CAUSES[mode]


@pytest.mark.alone
def test_a_neighbour_is_contention_and_the_next_command_names_it(lab):
    hog = lab.workload("burn", "spin", 600_000, cpu=CPUS[-1], prefix=URGENT).go()
    work = lab.workload("stall", "user", 600_000, cpu=CPUS[-1], prefix=URGENT).go()
    first = lab.watch("-d", "300ms", work.name, prefix=URGENT).finish().one(
        "finding", cause="cpu_contention")
    assert " -d 300ms --blame " in first["next"]
    again = lab.watch(*shlex.split(first["next"])[1:], prefix=URGENT).finish().one(
        "finding", cause="cpu_contention")
    assert f" {hog.name} held the CPU for " in again["text"] and again["next"] is None


@pytest.mark.alone
@pytest.mark.parametrize("mode", ["pool", "server", "timer", "parked", "pipe"])
def test_waiting_for_work_is_no_finding(bpf_lab, mode):
    assert findings_on(bpf_lab, mode)[1] == []


@pytest.mark.alone
def test_a_finding_points_to_the_profile_and_then_names_the_function(bpf_lab):
    work = bpf_lab.workload("hotspots", "signal", 600_000, prefix=URGENT).go()
    first = bpf_lab.watch("-d", "300ms", work.name, prefix=URGENT).finish()
    assert first.one("finding", cause="cpu_user")["next"].endswith(f" --profile {work.name}")
    again = bpf_lab.watch("-d", "500ms", "--profile", work.name, prefix=URGENT).finish()
    assert " was in the function hot. " in again.one("finding", cause="cpu_user")["text"]


@pytest.mark.parametrize("mode, slow", [("slow-start", 1), ("slow-end", 3)])
@pytest.mark.alone
def test_a_delay_appears_in_its_stage_alone(lab, mode, slow):
    work = lab.workload("writer", mode, 40)
    run = lab.watch("--chain", BY_TRACEPOINTS, "--hist", "--lhist", f"{slow}=1ms,9ms,4ms",
                    "--lhist", "total=0,1s,1s", "-o", "-", "-o", "run.txt", work.name)
    work.work()
    for stage in run.stop().check_sums().all("stage", scope="total"):
        assert stage["min_ns"] >= 5 * MS if stage["index"] == slow else stage["p90_ns"] < MS
        assert ("linear_buckets" in stage) == (stage["index"] == slow)
    assert run.one("stage", scope="total", index=slow)["linear_buckets"][0][:2] == [5 * MS, 9 * MS]
    assert run.one("chain", scope="total")["linear_buckets"] == [[0, 1000 * MS, 80]]
    summary = (lab.dir / "run.txt").read_text().split("Summary of")[1]
    assert float(re.search(rf"^{slow} +80 +([\d.]+) ", summary, re.M)[1]) > 80
    assert summary.count(f"\nStage {slow}: ") == 2 and summary.count("\nStage 2: ") == 1
