"""A blocked sleep has the kernel function that explains it, and its reason follows from that."""
import re

import pytest

from counters import kernel_figures
from harness import total, two_cpus


def sleeps_of(lab, *workload, options=()):
    work = lab.workload(*workload)
    run = lab.watch(*options, "-p", work.pid)
    work.work()
    kernel_figures(work.pid)
    assert not run.stop().check_sums().one("end")["lost"]["wchans"]
    return run, run.all("sleep", scope="total")


@two_cpus
@pytest.mark.counts
def test_each_wait_for_rcu_is_counted_under_its_function(bpf_lab):
    run, sleeps = sleeps_of(bpf_lab, "squeeze", "rcu", 20, options=["--wakers"])
    waits = [one for one in sleeps if one["syscall"] == "membarrier"]
    assert {(one["reason"], one["uninterruptible"]) for one in waits} == {("other", True)}
    assert all("rcu" in one["wchan"] for one in waits)
    assert total(waits, "count") == total(
        run.all("wakeup", scope="total", syscall="membarrier"), "count") > 0


@two_cpus
@pytest.mark.short
@pytest.mark.alone
def test_the_address_spaces_lock_is_a_finding_in_plain_words(bpf_lab):
    run, _ = sleeps_of(bpf_lab, "squeeze", "mmap", 100)
    assert "a wait for the address space's lock" in run.one("finding", cause="kernel")["text"]


@pytest.mark.short
def test_only_a_blocked_sleep_that_is_not_on_a_socket_has_a_function(bpf_lab):
    _, sleeps = sleeps_of(bpf_lab, "stall", "mutex", 100)
    blocked = [one for one in sleeps if one["reason"] == "lock" and not one["idle_ns"]]
    assert blocked and all(re.search("futex", one["wchan"]) for one in blocked)
    assert not any(one["wchan"] for one in sleeps if one["idle_ns"])
    _, sleeps = sleeps_of(bpf_lab, "stall", "client", 100, options=["--no-requests"])
    reads = [one for one in sleeps if one["reason"] == "io" and not one["uninterruptible"]]
    assert total(reads, "sleep_ns") > total(reads, "idle_ns")
    assert not any(one["wchan"] for one in reads)
