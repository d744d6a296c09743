"""How well --compare tells a change from noise: on many made-up runs, and on real ones."""
import pytest

from harness import CPUS, URGENT
from test_compare import changes_of, pair, significant


@pytest.mark.parametrize("options", [
    {}, {"intervals": 6}, {"spread": 0.4}, {"memory": 0.5}, {"memory": 0.8},
    {"memory": 0.5, "intervals": 12},
], ids=["plain", "short", "skewed", "correlated", "drifting", "short-and-correlated"])
def test_like_runs_seldom_show_any_change(tmp_path, options):
    alarms = 0
    for number in range(200):
        changes = changes_of(*pair(tmp_path, number, **options))
        assert len(changes) == 30 and None not in [change["significant"] for change in changes]
        alarms += bool(significant(changes))
    assert alarms <= 0.05 * 200


@pytest.mark.parametrize("figure, factor", [
    (("db", "oncpu_ns"), 1.2), (("fsync", "mean_ns"), 1.2), (("read", "calls"), 0.8)])
def test_a_change_of_a_fifth_is_found(tmp_path, figure, factor):
    """From one interval to the next, a figure strays by a tenth, and a mean by 7%."""
    found = sum(figure in significant(changes_of(*pair(tmp_path, number, {figure: factor})))
                for number in range(100))
    assert found >= 90


@pytest.mark.alone
def test_real_runs_differ_only_where_the_workload_did(lab):
    """The workload keeps its own time, so the machine's speed does not move these figures."""
    name = lab.new_name()
    for file, nap_ms in ("a.jsonl", 10), ("b.jsonl", 10), ("c.jsonl", 12):
        work = lab.workload("requests", "paced", nap_ms, name=name, cpu=CPUS[-1], prefix=URGENT)
        lab.launch("-s", "-i", "100ms", "-d", "3s", "-o", file, work.go().name).finish()
        work.process.kill()
        work.process.wait()
    mean = "clock_nanosleep", "mean_ns"
    like, unlike = ({(change["name"], change["figure"]): change for change in
                     changes_of(lab.dir / "a.jsonl", lab.dir / file)}
                    for file in ("b.jsonl", "c.jsonl"))
    assert like[mean]["significant"] is False
    assert unlike[mean]["significant"]
    assert unlike[mean]["after"] / unlike[mean]["before"] == pytest.approx(1.2, rel=0.05)
