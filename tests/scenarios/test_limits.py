"""A run names the limit that held its target back, with the kernel's own count of its hits."""
from contextlib import closing
from pathlib import Path

import pytest

from counters import kernel_figures
from harness import CPUS, URGENT, lasting, total, two_cpus
from quota import MemoryLimit

MIB = 1 << 20


def run_within(lab, limit, *workload):
    work = lab.workload(*workload, prefix=URGENT)
    limit.add(work.pid)
    run = lab.watch("-p", work.pid)
    work.work()
    kernel_figures(work.pid)
    return work, run.stop().check_sums()


@pytest.mark.short
def test_a_quota_on_an_ancestor(any_lab, quota):
    work, run = run_within(any_lab, quota.outweigh_others(), "stall", "user", lasting(1000))
    limit = run.one("limit", resource="cpu")
    assert (limit["cgroup"].split("/")[-1], limit["amount"]) == (quota.path.name, 250)
    assert (limit["setting"], limit["value"]) == (
        ("cpu.max", "25000 100000") if quota.v2 else ("cpu.cfs_quota_us", "25000"))
    assert 0 < limit["hits"] <= int(quota.stat()["nr_throttled"]) <= limit["hits"] + 1
    causes = {"bpf": "throttled"}.get(any_lab.backend, "cpu_contention")
    assert f"{quota.path.name} may use 0.25 CPUs" in run.one("finding", cause=causes)["text"]


@pytest.mark.short
def test_memory_high_is_not_taken_for_the_read_that_it_strikes_in(bpf_lab):
    with closing(MemoryLimit("high", 8 * MIB)) as limit:
        work, run = run_within(bpf_lab, limit, "squeeze", "grow", 8 * 16 + 20)
        found = run.one("limit", resource="memory")
        assert (found["setting"], found["value"]) == ("memory.high", str(8 * MIB))
        assert 0 < found["hits"] == limit.hits()
    in_read = run.all("sleep", scope="total", syscall="read")
    penalties = [one for one in in_read if (one["wchan"] or "").endswith("handle_over_high")]
    assert {one["reason"] for one in penalties} == {"memory"}
    assert not total(penalties, "idle_ns")
    finding = run.one("finding", cause="memory_limit", pid=work.pid)
    assert f"{limit.path.name} may use 8 MiB (memory.high is " in finding["text"]


@pytest.mark.short
@pytest.mark.alone
def test_reads_under_a_memory_limit_are_not_blamed_on_the_disk(bpf_lab, storage):
    with closing(MemoryLimit("max", 4 * MIB)) as limit:
        _, run = run_within(bpf_lab, limit, "squeeze", "reread", 6000)
        found = run.one("limit", resource="memory")
        assert (found["setting"], found["amount"]) == (limit.setting, 4 * MIB)
        assert 0 < found["hits"] == limit.hits() and found["refaults"]
    budget = run.one("budget", scope="total")
    assert 0 < budget["reclaim_ns"] < budget["oncpu_ns"]
    assert limit.path.name in run.one("finding", cause="memory_limit")["text"]
    assert not run.all("finding", cause="disk")


@pytest.mark.short
@pytest.mark.alone
@pytest.mark.lengthy
def test_an_io_limit(bpf_lab, slow_disk):
    _, run = run_within(bpf_lab, slow_disk, "stall", "disk", lasting(1000))
    limit = run.one("limit", resource="io", unit="writes")
    assert limit["amount"] == slow_disk.per_second and limit["hits"]
    assert slow_disk.path.name in run.one("finding", cause="io_limit")["text"]
    assert not run.all("finding", cause="disk")


def test_a_limit_that_is_not_hit_is_not_named(bpf_lab, quota):
    work = bpf_lab.workload("stall", "timer", 100)
    quota.add(work.pid)
    assert not bpf_lab.watch("-d", "200ms", "-p", work.pid).finish().all("limit", resource="cpu")


def idle_ticks():
    lines = map(str.split, Path("/proc/stat").read_text().splitlines())
    return {int(words[0][3:]): int(words[4]) + int(words[5])
            for words in lines if words[0][:3] == "cpu" and words[0][3:]}


@two_cpus
@pytest.mark.host
@pytest.mark.alone
@pytest.mark.lengthy
def test_an_affinity_is_named_only_if_another_cpu_is_idle(lab):
    pair = [lab.workload("stall", "user", 1000, name="pinned", cpu=CPUS[-1]) for _ in range(2)]
    run = lab.watch("-p", ",".join(str(work.pid) for work in pair))
    before = idle_ticks()
    pair[0].go()
    pair[1].work()
    idle_s = max(ticks - before[cpu] for cpu, ticks in idle_ticks().items()
                 if cpu != CPUS[-1]) / 100
    share = idle_s / (run.stop().one("end")["span_ns"] / 1e9)
    if 0.3 < share < 0.6:
        pytest.skip("the other CPUs were neither idle nor busy")
    named = f"Their affinity allows only CPU {CPUS[-1]}," in run.one(
        "finding", cause="cpu_contention")["text"]
    assert named == (share > 0.5) == bool(
        run.all("limit", resource="cpus", setting="affinity", value=str(CPUS[-1]), cgroup=None))
