"""The machine's speed: how a saved run measures it, and how --compare takes it out."""
import random
import re

import pytest

from harness import CPUS
from services import save_run
from test_compare import changes_of, compare, significant, verdict_on

BEAT_NS = 2**20
FIELDS = "loop_ns", "loop_count", "cold_ns", "cold_count"


def test_the_loop_counts_once_for_each_beat_on_a_cpu(bpf_lab):
    work = bpf_lab.workload("burn", "duty", 1000, cpu=CPUS[-1])
    run = bpf_lab.watch("-i", "130ms", work.name)
    kernel = work.measured_work()
    end = run.stop().one("end")
    assert end["loop_count"] == pytest.approx(end["oncpu_ns"] / BEAT_NS, rel=0.3)
    assert 0 < end["cold_count"] <= kernel.switches + 1
    assert 0 < end["loop_ns"] < end["oncpu_ns"] and end["cold_ns"] > 0
    for field in FIELDS:
        assert sum(interval[field] for interval in run.all("interval")) == end[field]


def service(path, seed, slowdown, work=1, power=1, swing=0.1, yardstick="loop_ns", **options):
    """Its times on a CPU follow the slowdown to the `power`. That strays by `swing`."""
    draw = random.Random(seed)

    def factors(interval):
        now = slowdown * draw.lognormvariate(0, swing)
        # A hook of 2 us stands for 0.3 ms of the 1.1 ms that it and the request take.
        reading = now if yardstick == "loop_ns" else 1 + (now - 1) * 1.1 / 0.3
        time = work * now**power
        return {("machine", yardstick): reading, ("request", "queued_share"): 0.6,
                ("request", "mean_ns"): time, ("web", "oncpu_ns"): time, ("db", "oncpu_ns"): time}

    return save_run(path, seed, **{"spread": 0.02, "serves": True, "factors": factors, **options})


def services(directory, slowdown, work, **options):
    return (service(directory / "a.jsonl", 1, 1, **options),
            service(directory / "b.jsonl", 2, slowdown, work, **options))


def latency_of(runs):
    return next(change for change in changes_of(*runs)
                if (change["name"], change["figure"]) == (":80", "mean_ns"))


@pytest.mark.host
@pytest.mark.parametrize("yardstick", ["loop_ns", "cold_ns"])
@pytest.mark.parametrize("power", [0, 0.5, 1])
@pytest.mark.parametrize("slowdown, work, verdict", [
    (1.4, 1, "No change"), (1.4, 1.3, "Worse."), (1.4, 0.75, "Better."), (0.9, 1.22, "Worse.")])
def test_only_the_change_in_work_remains(tmp_path, yardstick, power, slowdown, work, verdict):
    runs = services(tmp_path, slowdown, work, power=power, yardstick=yardstick, swing=0.07)
    latency = latency_of(runs)
    assert latency["after"] / latency["before"] == pytest.approx(work * slowdown**power, rel=0.05)
    assert latency["scaled"] / latency["before"] == pytest.approx(work, rel=0.05)
    assert verdict_on(*runs).startswith(verdict)


@pytest.mark.host
def test_a_faster_machine_does_not_hide_more_work(tmp_path):
    runs = services(tmp_path, 1 / 1.3, 1.3)
    said = verdict_on(*runs)
    assert said.startswith("Worse. Request latency was ") and "latency would have been 2.6" in said
    failed = compare(*runs, "--fail-over", 20)
    assert failed.returncode == 3 and compare(*runs, "--fail-over", 40).returncode == 0
    shown = re.search(r":80 +mean +2\.0\dms +2\.0\dms +\*\+(\d+)% worse", failed.stdout)
    assert int(shown[1]) == pytest.approx(30, abs=3) and "A change with * is" in failed.stdout


@pytest.mark.host
@pytest.mark.parametrize("work, verdict", [(1, "No change"), (2, "Worse.")])
def test_a_speed_that_varied_in_neither_run_leaves_doubt(tmp_path, work, verdict):
    said = verdict_on(*services(tmp_path, 1.4, work, swing=0))
    assert said.startswith(verdict) and ("speed can explain" in said) == (work == 1)


@pytest.mark.host
@pytest.mark.parametrize("slowdown, work, is_worse", [(1.4, 1, False), (1, 1.4, True)])
def test_a_slower_machine_can_explain_one_run_of_a_command(tmp_path, slowdown, work, is_worse):
    runs = [save_run(tmp_path / f"{seed}.jsonl", seed, round(5 * loop * more), 0,
                     factors={("machine", "loop_ns"): loop}, target_kind="command")
            for seed, (loop, more) in enumerate([(1, 1), (slowdown, work)])]
    assert verdict_on(*runs).startswith("Worse.") == is_worse


@pytest.mark.host
def test_the_runs_of_folders_are_scaled_one_by_one(tmp_path):
    for side, work, slowdowns in ("a", 1, (1, 1.5, 1.2, 1.4)), ("b", 1.1, (1.3, 0.9, 1, 1.1)):
        (tmp_path / side).mkdir()
        for number, slowdown in enumerate(slowdowns):
            service(tmp_path / side / f"{number}.jsonl", number, slowdown, work)
    latency = latency_of((tmp_path / "a", tmp_path / "b"))
    assert latency["after"] < latency["before"] and latency["significant"] and latency["worse"]
    assert latency["scaled"] / latency["before"] == pytest.approx(1.1, rel=0.02)


@pytest.mark.host
def test_a_run_without_yardsticks_is_compared_as_measured(tmp_path):
    runs = services(tmp_path, 1.4, 1, swing=0.02)
    runs[0].write_text(runs[0].read_text().replace('"loop_', '"x_').replace('"cold_', '"y_'))
    changes = changes_of(*runs)
    assert all(change["scaled"] == change["after"] for change in changes)
    assert (":80", "mean_ns") in significant(changes)
