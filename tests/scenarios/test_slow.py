"""--slow, and the calls and chains that never finish."""
import fcntl
import os
import re
import shlex
import signal
import subprocess
import time

import pytest

from counters import kernel_figures
from harness import (CPUS, MS, PROCSTAT, host_pids, running_on, tolerance, total, two_cpus,
                     wait_until)
from quota import PERIOD_US
from test_scheduler import hidden

SLOW = ["--slow", "120ms"]
CHAIN = "uprobe:parse -> uprobe:plan -> uprobe:execute -> uprobe:reply"
NICE = ["nice", "-n", "-5"]  # the neighbour takes 15 more


def in_order(run):
    return sorted(run.all("slow"), key=lambda call: call["start_ns"])


def saving(name="run"):
    return ["-o", "-", "-o", f"{name}.txt"]


def text_of(lab):
    return (lab.dir / "run.txt").read_text()


def assert_slept(call, work, *naps):
    """As long as the kernel says that these naps of the call's thread were. The thread must be
    pinned: since Linux 6.12 the kernel can count the sleep of a thread that it moves as a wait."""
    least, most = (sum(work.said[f"{nap}_{call['tid']}_{bound}"] for nap in naps)
                   for bound in ("least", "most"))
    assert call["sleep_ns"] >= least - tolerance(0.01) * call["total_ns"]
    # On an idle CPU the kernel's CPU clock starts at the wake-up, before the switch-in.
    assert call["sleep_ns"] <= most + tolerance(0.05) * call["total_ns"]


@pytest.mark.alone
@pytest.mark.short("x86_64")
def test_four_slow_calls_among_a_hundred_each_get_their_cause(lab, quota):
    work = lab.workload("requests", "mixed", quota.inner / "cgroup.procs", cpu=CPUS[-1],
                        prefix=NICE)
    run = lab.watch(*SLOW, "-b", "-f", "handle", *saving(), "--no-follow", "-p", work.pid)
    stolen = work.measured_work().steal_ns
    calls = dict(zip(("sleeps", "computes", "crowded", "throttled"),
                     in_order(run.stop().check_sums()), strict=True))
    for name, call in calls.items():
        assert (call["kind"], call["name"], call["tid"], call["finished"]) == (
            "func", "handle", work.pid, True)
        slack = tolerance(0.01) * call["total_ns"]
        # On ftrace the stolen time is not known.
        for figure in "total", "wait", *["oncpu"] * (lab.backend == "bpf"):
            least, most = (work.said[f"{name}_{bound}_{figure}"] for bound in ("least", "most"))
            assert least - slack - stolen <= call[f"{figure}_ns"] <= most + slack + stolen
    assert_slept(calls["sleeps"], work, "handle")
    assert not any(calls[name]["sleep_ns"] > MS for name in ("computes", "crowded", "throttled"))
    assert 0 < calls["computes"]["interrupt_ns"] < calls["computes"]["oncpu_ns"] / 2
    assert calls["crowded"]["holder_comm"] == "neighbour"
    assert re.search(r" slow  \w+\[\d+\] handle \S+: ran \S+,.* waited \S+ (\S+ of it )?"
                     r"behind neighbour\[\d+\]",
                     text_of(lab))
    if lab.backend == "bpf":
        assert list(calls["sleeps"]["sleeps"]) == ["timer"]
        # The quota can run out once more between the call's return and the end of the work.
        throttled, whole = calls["throttled"]["throttled_ns"], quota.throttled_ns()
        slack = tolerance(0.08) * whole
        assert 0 < whole - PERIOD_US * 1000 - slack <= throttled <= whole + slack
        assert calls["crowded"]["throttled_ns"] == 0
    else:
        assert calls["throttled"]["throttled_ns"] is calls["sleeps"]["sleeps"] is None
    slow, rest = run.one("call_budget", slow=True), run.one("call_budget", slow=False)
    assert (slow["calls"], rest["calls"]) == (4, 96)
    assert slow["total_ns"] + rest["total_ns"] == run.function("handle")["total_ns"]
    assert all(slow[part] == total(calls.values(), part) for part in ("oncpu_ns", "sleep_ns"))
    assert [one["total_ns"] for one in run.all("slowest")] == sorted(
        (one["total_ns"] for one in calls.values()), reverse=True)
    assert max(map(len, text_of(lab).partition("Summary of")[2].splitlines()[2:])) <= 80


@pytest.mark.alone
@pytest.mark.short("aarch64")
def test_nested_calls_on_several_threads(lab):
    work = lab.workload("requests", "nested", cpu=CPUS[-1], prefix=NICE)
    run = lab.watch(*SLOW, "-f", "handle", "-f", "serve", "-p", work.pid)
    work.work()
    outer = {call["tid"]: call for call in run.stop().check_sums().all("slow", name="serve")}
    assert len(outer) == len(run.all("slow", name="handle")) == 3
    for inner in run.all("slow", name="handle"):
        around = outer[inner["tid"]]
        assert_slept(inner, work, "handle")
        assert_slept(around, work, "handle", "serve")
        assert around["oncpu_ns"] - inner["oncpu_ns"] >= 9.9 * MS
        assert around["start_ns"] + 50 * MS < inner["start_ns"]
    assert run.one("call_budget", name="handle", slow=False)["calls"] == 57


@two_cpus
@host_pids
@pytest.mark.alone
def test_a_sleep_whose_switch_in_was_hidden_belongs_to_its_own_call(bpf_lab):
    """The call returns as soon as procstat can see it, nearly always before a timer tick."""
    work = bpf_lab.workload("requests", "lingers", cpu=CPUS[-1], prefix=["chrt", "--fifo", "1"])
    run = bpf_lab.watch(*SLOW, "-w", "-f", "handle", "-i", "1h", "-p", work.pid)
    with running_on(CPUS[:-1]):
        work.go().expect("asleep")
        kernel_figures(work.pid)
        time.sleep(0.3)  # the least length of the sleep
        with hidden(run, work.pid):
            work.go().let_run(50 * MS)
        os.kill(work.pid, signal.SIGUSR1)
        work.expect("done")
    slept, computed = in_order(run.stop().check_sums())
    assert slept["sleep_ns"] > 300 * MS * (1 - tolerance(0.01)) and slept["syscall"] == "read"
    assert (computed["sleep_ns"], computed["syscall"]) == (0, None)


def blocked_on_a_file(lab, *options):
    """Returns the run, the workload and the open file whose lock the workload is waiting for."""
    held = open(lab.dir / "lock", "w")
    fcntl.flock(held, fcntl.LOCK_EX)
    work = lab.workload("requests", "blocks", lab.dir / "lock")
    run = lab.watch("-i", "100ms", *options, "-p", work.pid)
    work.go()
    wait_until(lambda: re.search(rf"-> FLOCK.* {work.pid} ", open("/proc/locks").read()),
               "the wait")
    time.sleep(0.3)  # the least length of the wait; records that come late would not ensure it
    run.await_record("interval", count=len(run.all("interval")) + 1)
    return run, work, held


@pytest.mark.short("x86_64")
def test_a_system_call_has_its_object_and_waker_and_an_idle_one_is_left_out(lab):
    run, work, held = blocked_on_a_file(lab, *SLOW, "-w", *saving())
    held.close()
    work.expect("done")
    calls = [one for one in run.stop().check_sums().all("slow") if one["sleep_ns"] > 100 * MS]
    assert [one["name"] for one in calls if one["name"] != "read"] == ["flock"]
    call = run.one("slow", name="flock")
    assert (call["kind"], call["by_context"], call["by_comm"][:3]) == ("syscall", "task", "pyt")
    assert run.one("call_budget", name="flock", slow=False)["calls"] == 1
    if lab.backend == "bpf":
        assert (call["object"], list(call["sleeps"])) == (str(lab.dir / "lock"), ["lock"])
        assert f" on locks ({lab.dir}/lock), woken by pyt" in text_of(lab)


@pytest.mark.host
def test_the_finding_compares_slow_calls_with_the_rest(bpf_lab):
    work = bpf_lab.workload("requests", "statements")
    run = bpf_lab.watch(*SLOW, "-f", "execute", "-o", "-", "-o", "run.html", "-o", "run.jsonl",
                        "-p", work.pid)
    work.work()
    finding = run.stop().one("finding", cause="sleep")
    assert re.fullmatch(r"The 2 slow calls of execute spent \d+% of their extra time asleep on a "
                        r"timer\. They took \S+ on average, against \S+ for the other 8\.",
                        finding["text"])
    assert shlex.split(finding["next"])[:7] == ["procstat", "--backend", "bpf", *SLOW, "-f",
                                                "execute"]
    assert "--profile" in finding["next"] and finding["next"].endswith(f" -p {work.pid}")
    page = (bpf_lab.dir / "run.html").read_text()
    assert page.count("<circle class='call timer'") == 2
    subprocess.run([PROCSTAT, "--replay", "run.jsonl", "-o", "again.html"], cwd=bpf_lab.dir,
                   check=True)
    assert (bpf_lab.dir / "again.html").read_text() == page


@pytest.mark.parametrize("options", [[], SLOW], ids=["alone", "slow"])
def test_a_call_that_is_still_running_has_its_time_so_far(lab, options):
    run, _, held = blocked_on_a_file(lab, *options, "-f", "handle", "-f", "enter_and_block",
                                     *saving())
    outer, inner = map(run.stop().check_sums().function, ("enter_and_block", "handle"))
    assert (inner["calls"], inner["untimed"], inner["total_ns"], inner["open"]) == (1, 1, 0, 1)
    assert 200 * MS < inner["open_ns"] == inner["open_max_ns"] < outer["open_ns"]
    assert re.search(r"have not returned\n.*\nenter_and_block +1 +\d\S+s ", text_of(lab))
    assert len(run.all("slow", finished=False)) == len(options)
    for call in run.all("slow"):
        assert call["total_ns"] == run.function(call["name"])["open_ns"]
        assert call["sleep_ns"] == pytest.approx(call["total_ns"], rel=0.5)
        assert lab.backend != "bpf" or list(call["sleeps"]) == ["lock"]


@pytest.mark.host
def test_a_system_call_that_is_still_running_is_slow_too(lab):
    run, _, held = blocked_on_a_file(lab, *SLOW, "-o", "-", "-o", "run.txt")
    assert not run.stop().check_sums().one("slow", name="flock")["finished"]
    assert re.search(r"flock \S+ so far: ran \S+,.* slept ", text_of(lab))


@pytest.mark.short("x86_64")
def test_an_abandoned_chain_keeps_its_length_and_a_slow_one_has_its_stages(lab):
    work = lab.workload("requests", "statements", cpu=CPUS[-1])
    run = lab.watch(*SLOW, "--chain", CHAIN, *saving(), "-p", work.pid)
    work.work()
    commit, whole, left_open = in_order(run.stop().check_sums())
    assert [(one["kind"], one["finished"], one["abandoned"]) for one in (commit, whole, left_open)
            ] == [("chain", False, True), ("chain", True, False), ("chain", False, False)]
    for one, nap in (commit, "commit"), (whole, "query"):
        assert one["stages_ns"][2] > 150 * MS
        assert_slept(one, work, nap)
    assert commit["stages_ns"][0] == 0 < whole["stages_ns"][0] and left_open["stages_ns"] == []
    chain = run.one("chain", scope="total")
    assert [chain[name] for name in ("started", "completed", "abandoned_at", "open")] == [
        11, 9, [0, 1, 0, 0], 1]
    assert chain["abandoned_ns"] == chain["abandoned_max_ns"] == commit["total_ns"]
    assert chain["open_ns"] == left_open["total_ns"]
    assert [run.one("call_budget", slow=slow)["calls"] for slow in (True, False)] == [2, 8]
    assert re.search(r"chain \S+, abandoned: ran .*; stages 0, \S+, \S+\n", text_of(lab))


@pytest.mark.host
@pytest.mark.flood
def test_a_flood_is_limited_and_counted_and_the_slowest_is_kept(lab):
    work = lab.workload("requests", "flood")
    run = lab.watch("--slow", "1ns", "-f", "handle", "-p", work.pid)
    work.work()
    calls, end = run.stop().check_sums().all("slow"), run.one("end")
    assert len(calls) + end["lost"]["slow_calls"] == 3000
    assert run.one("call_budget", slow=True)["calls"] == 3000
    assert 100 <= len(calls) <= 100 * (end["span_ns"] // 10**9 + 2) + 32 * len(run.all("interval"))
    assert [one["total_ns"] for one in run.all("slowest")] == sorted(
        (one["total_ns"] for one in calls), reverse=True)[:32]
    assert run.all("slowest")[0]["total_ns"] == run.function("handle")["max_ns"]


@pytest.mark.host
def test_a_goroutine_has_a_length_and_no_budget(lab):
    lab.launch("--slow", "15ms", "-f", "main.worker", "-o", "run.jsonl", "-o", "run.txt", "--",
               lab.copy("grow")).finish(3)
    calls = lab.saved("run.jsonl").check_sums().all("slow")
    assert len(calls) == 20 and all(one["total_ns"] > 20 * MS for one in calls)
    assert {one[name] for one in calls
            for name in ("tid", "oncpu_ns", "wait_ns", "sleeps")} == {None}
    assert re.search(r"slow  \w+\[\d+\] main.worker \S+\n", text_of(lab))


@pytest.mark.host
def test_a_summary_alone_lists_the_slowest(bpf_lab):
    work = bpf_lab.workload("requests", "statements")
    run = bpf_lab.watch("-q", *SLOW, "-f", "execute", *saving(), "-p", work.pid)
    work.work()
    assert not run.stop().all("slow") and len(run.all("slowest")) == 2
    assert len(re.findall(r"^At \S+, \w+\[\d+\] execute ", text_of(bpf_lab), re.M)) == 2


@pytest.mark.host
@pytest.mark.parametrize("args, status, message", [
    (["--slow", "20"], 2, "write it like 250ms"),
    (["--slow", "20ms", "--backend", "proc"], 1, "--slow needs more than /proc shows"),
])
def test_a_wrong_use_is_refused(bpf_lab, args, status, message):
    assert message in bpf_lab.start([PROCSTAT, *args, bpf_lab.new_name()]).finish(status).errors
