"""--wakers: what each sleep was on, and who ended it."""
import re

import pytest

from counters import kernel_figures
from harness import CPUS, EMULATED, total

# An emulated CPU can stand still for 100 ms while the other has its turn.
LENGTH_MS = 900 if EMULATED else 300


def wakeups_of(lab, mode):
    """Of the workload's main thread, the longest first. A neighbour is there to be interrupted."""
    neighbour = lab.workload("burn", "spin", 600_000, cpu=CPUS[-1], prefix=["nice"]).go()
    work = lab.workload("stall", mode, LENGTH_MS, cpu=CPUS[-1])
    run = lab.watch("-w", "-t", "-i", "100ms", "-o", "-", "-o", "run.txt", "-p", work.pid)
    work.work()
    kernel_figures(work.pid)
    run.stop().check_sums()
    assert not run.all("wakeup", by_pid=neighbour.pid)
    own = run.all("wakeup", scope="total", tid=work.pid)
    assert total(own, "count") == total(run.all("sleep", scope="total", tid=work.pid), "count")
    return work, sorted(own, key=lambda wakeup: -wakeup["sleep_ns"])


def on_bpf(lab, value):
    """ftrace does not see what a sleep is on."""
    return value if lab.backend == "bpf" else None


@pytest.mark.parametrize("lab", [pytest.param("bpf", marks=pytest.mark.short), "ftrace"],
                         indirect=True)
def test_a_mutex_has_its_address_and_the_thread_that_released_it(lab):
    work, wakeups = wakeups_of(lab, "mutex")
    first = next(one for one in wakeups if one["by_tid"] == work.said["holder"])
    address = hex(work.said["address"])
    assert (first["object"], first["by_context"], first["by_pid"], first["by_comm"]) == (
        on_bpf(lab, address), "task", work.pid, work.name)
    assert first["sleep_ns"] > work.said["slept"] * 2 / 3 and first["idle_ns"] == on_bpf(lab, 0)
    summary = re.sub(r"\n +", " ", (lab.dir / "run.txt").read_text().split("Summary of")[1])
    # On ftrace one sentence has all of a thread's sleeps, and the wait for the go-ahead can lead.
    place, others = (f" in futex, on {address}", "") if lab.backend == "bpf" else ("", "(.* by )?")
    assert re.search(rf"^{work.name}\[{work.pid}\] slept \S+{place}, woken \d+ times?(: \d+)? by "
                     rf"{others}"
                     rf"{work.name}\[{work.pid}/{work.said['holder']}\]", summary, re.M), summary


def test_a_pipe_is_named_with_its_writer(lab):
    work, wakeups = wakeups_of(lab, "pipe")
    first = next(one for one in wakeups if one["by_pid"] == work.said["helper"])
    assert first["object"] == on_bpf(lab, f"pipe:[{work.said['inode']}]") and first["count"] > 1


@pytest.mark.parametrize("lab, mode, context", [
    pytest.param("bpf", "timer", "timer", marks=pytest.mark.short),
    ("ftrace", "timer", "timer"), ("ftrace", "client", "softirq"),
    pytest.param("bpf", "client", "softirq", marks=pytest.mark.short("x86_64"))], indirect=["lab"])
def test_an_interrupt_is_named_and_not_the_task_that_it_struck(lab, mode, context):
    work, wakeups = wakeups_of(lab, mode)
    first = next(one for one in wakeups if one["by_context"] != "task")
    assert [first[name] for name in ("by_context", "by_pid", "by_tid", "by_comm")] == [
        context, None, None, None]
    assert first["sleep_ns"] > work.said["slept"] / 2
    assert mode == "timer" or first["object"] == on_bpf(lab, f"socket:[{work.said['inode']}]")


def test_a_file_has_its_whole_path_across_a_mount(bpf_lab, storage):
    _, wakeups = wakeups_of(bpf_lab, "disk")
    synced = [one for one in wakeups if one["syscall"] == "fdatasync"]
    assert {(one["reason"], one["object"]) for one in synced} == {("disk", str(storage / "data"))}


@pytest.mark.host
def test_a_long_path_keeps_its_end(bpf_lab):
    bpf_lab.dir = bpf_lab.dir.joinpath(*(letter * 100 for letter in "abcd"))
    bpf_lab.dir.mkdir(parents=True)
    _, wakeups = wakeups_of(bpf_lab, "flock")
    name, = (one["object"] for one in wakeups if one["syscall"] == "flock")
    assert name == ".../" + "/".join([*(letter * 100 for letter in "bcd"), "data"])


@pytest.mark.host
def test_a_deadlock_shows_both_addresses(bpf_lab):
    work = bpf_lab.workload("stall", "deadlock", 0)
    work.work()
    kernel_figures(work.pid)
    run = bpf_lab.watch("-w", "-i", "100ms", "-p", work.pid)
    run.await_record("asleep", reason="lock", idle=False, count=2)
    addresses = {one["object"] for one in run.stop().all("blocked", reason="lock")}
    assert len(addresses) == 2 and all(re.fullmatch("0x[0-9a-f]+", one) for one in addresses)
