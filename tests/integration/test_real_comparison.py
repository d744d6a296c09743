"""--compare on real runs."""
import pytest

from harness import CPUS, URGENT
from test_compare import changes_of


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
