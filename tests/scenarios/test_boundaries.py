"""Intervals add up to the totals, wherever in a hook's work their ends fall."""
import pytest

from harness import CPUS

INTERVALS = 100
OPTIONS = ["-t", "-s", "--per-process", "-b", "-w", "--slow", "1m", "-f", "timed_operation",
           "--count", "uprobe:timed_operation", "--lhist", "0,10ms,1ms",
           "--chain", "uprobe:timed_operation -> uretprobe:timed_operation"]


@pytest.mark.flood
@pytest.mark.short
def test_a_flood_of_calls_across_many_intervals(bpf_lab):
    """procstat runs on another CPU, so that many intervals end while the target is in a hook."""
    work = bpf_lab.workload("pingpong", cpu=CPUS[-1])
    run = bpf_lab.watch(*OPTIONS, "-i", "10ms", "-p", work.pid,
                        prefix=["taskset", "-c", CPUS[0]])
    calls = 0
    while len(run.all("interval")) < INTERVALS:
        assert run.process.poll() is None, run.errors
        work.repeat("operation", 10_000)
        calls += 10_000
    assert run.stop().check_sums().call_counts() == {"timed_operation": (calls, calls)}
