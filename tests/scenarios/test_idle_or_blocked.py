"""Sleeps that are easy to misjudge: a healthy program gets no finding, and a stuck one does."""
from pathlib import Path

import pytest

from counters import children_of
from harness import wait_until

LOCKS = ["reader", "stream", "timedlock", "writer"]
DELAYS = {"hung", "lock", "disk", "io"}


def begin(work):
    work.work()
    if work.said.get("refused"):
        pytest.skip("this kernel does not allow the workload's mode")

    def states():
        return [stat.read_text().rpartition(") ")[2][0]
                for pid in (work.pid, *children_of(work.pid))
                for stat in Path(f"/proc/{pid}/task").glob("*/stat")]
    wait_until(lambda: set(states()) == {"S"}, "every thread to sleep")


def watch(lab, *modes, early=True):
    """If `early`, the sleeps begin before the run. The run is long enough for `hung`."""
    name = lab.new_name()
    works = [lab.workload("waits", mode, name=name) for mode in modes]
    for work in works if early else ():
        begin(work)
    run = lab.watch("-i", "100ms", name)
    for work in () if early else works:
        begin(work)
    ended = len(run.all("interval"))
    run.await_record("interval", count=ended + max(ended + 4, 7))
    run.modes = {work.pid: mode for work, mode in zip(works, modes)}
    return run.stop()


def blocked_modes(run):
    return sorted(run.modes[one["pid"]] for one in run.all("blocked", reason="lock", idle=False))


def delays(run):
    return {finding["cause"] for finding in run.all("finding")} & DELAYS


def blocked_ns(run, reason):
    return sum(sleep["sleep_ns"] - sleep["idle_ns"]
               for sleep in run.all("sleep", scope="total", reason=reason))


@pytest.mark.short
@pytest.mark.parametrize("early", [False, True])
def test_a_lone_wait_for_a_lock_is_hung(bpf_lab, early):
    run = watch(bpf_lab, *LOCKS, early=early)
    assert blocked_modes(run) == LOCKS and "hung" in delays(run)
    assert not early or blocked_ns(run, "lock") == len(LOCKS) * run.one("end")["span_ns"]


@pytest.mark.parametrize("modes, early", [(["barrier", "socketpair"], False),
                                          (["barrier", "io_uring"], True)])
def test_a_wait_for_work_is_idle(bpf_lab, modes, early):
    run = watch(bpf_lab, *modes, early=early)
    assert not delays(run) and [one["idle"] for one in run.all("blocked")] == [True] * 4


@pytest.mark.host
@pytest.mark.parametrize("mode", ["threads-in-turn", "processes-in-turn"])
@pytest.mark.parametrize("backend", ["bpf", "proc"])
def test_workers_that_take_turns_to_accept_get_no_finding(request, backend, mode):
    run = watch(request.getfixturevalue(f"{backend}_lab"), mode)
    assert not delays(run) and len(run.all("blocked", reason="lock", idle=False)) == 2


@pytest.mark.host
@pytest.mark.parametrize("backend", ["bpf", "proc"])
def test_a_thread_that_awaits_clients_excuses_no_other_mutex(request, backend):
    run = watch(request.getfixturevalue(f"{backend}_lab"), "stuck-server", "barrier")
    assert delays(run) == {"hung"} and blocked_modes(run) == ["stuck-server"]


@pytest.mark.host
def test_a_dead_fuse_mount_is_hung_on_the_disk(bpf_lab):
    run = watch(bpf_lab, "fuse")
    assert delays(run) == {"hung"} and len(run.all("blocked", reason="disk")) == 2
    assert blocked_ns(run, "disk") == 2 * run.one("end")["span_ns"]
