"""What the report says in words is true of its records, most of which are made up here."""
import json
import re

import pytest

from harness import CPUS, MS
from made_up import START
from test_replay import replay

S = 1000 * MS
WHO = {"pid": 7, "proc_id": 1, "comm": "app"}
BUDGET = {"type": "budget", **WHO, "thread_ns": S, "oncpu_ns": MS, "user_ns": MS, "system_ns": 0,
          "throttled_ns": 0, "steal_ns": 0}


def run_of(intervals, totals=(), views=(), **start):
    """Each interval is a list of records, and lasts a second."""
    first = json.loads(START) | {"views": ["finding", "budget", "sleep", "blocked", *views]} | start
    records = [first]
    for interval in intervals:
        records += [{"scope": "interval", "span_ns": S, **record} for record in interval]
        records.append({"type": "interval", "span_ns": S, "lost": {}, "oncpu_ns": MS})
    span = len(intervals) * S
    records += [{"scope": "total", "span_ns": span, **record} for record in totals]
    records.append({"type": "end", "span_ns": span, "lost": {}, "oncpu_ns": MS})
    return "".join(json.dumps({"time": first["time"], **one}) + "\n" for one in records).encode()


def words_of(run, *args):
    result = replay(run, "-q", *args)
    assert result.returncode == 0, result.stderr
    return " ".join(result.stdout.split())


def sleep(ns, count=1, **more):
    return {"type": "sleep", **WHO, "reason": "poll", "syscall": "poll", "sleep_ns": ns,
            "idle_ns": ns, "count": count, **more}


def wakeup(ns, count, context):
    return sleep(ns, count, type="wakeup", by_context=context)


@pytest.mark.host
def test_each_waker_has_its_own_count():
    timer, softirq = wakeup(999 * MS, 3, "timer"), wakeup(MS, 14, "softirq")
    assert "woken 3 times by a timer" in words_of(run_of([[]], [timer], ["wakers"]))
    assert "woken 17 times: 3 by a timer (100% of the sleep), 14 by a softirq (0%)" in words_of(
        run_of([[]], [timer, softirq], ["wakers"]))


@pytest.mark.host
@pytest.mark.parametrize("record, words", [
    ({"type": "request", "count": 100, "total_ns": 200 * MS, "min_ns": 2 * MS, "max_ns": 2 * MS},
     "app's requests took 2.00ms on average."),
    ({"type": "request", "open": 4, "open_max_ns": 9 * S},
     "app answered no request at :80, and has had 4 open for up to 9.00s."),
    ({"type": "peer", "peer_pid": 9, "peer_comm": "db", "waited_ns": 900 * MS},
     "app waited for db[9] at :80 for 90% of the run. If that is not a wait for jobs, the peer is "
     "slow."),
])
def test_a_verdict_without_findings_says_what_the_sockets_showed(record, words):
    totals = [BUDGET, {"comm": "app", "address": ":80", **record}]
    assert words in words_of(run_of([[]], totals, ["request", "peer"], target_args=["app"]))


@pytest.mark.host
@pytest.mark.parametrize("views, unmeasured, sees", [
    (["request"], [], True), (["request"], ["requests"], False), ([], [], False)])
def test_a_run_without_requests_says_what_it_cannot_see(views, unmeasured, sees):
    words = words_of(run_of([[]], [BUDGET], views, unmeasured=unmeasured))
    assert ("cannot see waits for peers or in queues" not in words) == sees
    assert ("queues and peers" in words) == sees


def served(kind, count, each_ns, **more):
    return {"type": kind, "comm": "app", "address": ":80", "count": count, "requests": count,
            "total_ns": count * each_ns, "min_ns": each_ns, "max_ns": each_ns,
            "buckets": [[each_ns, each_ns + 1, count]], **more}


@pytest.mark.host
@pytest.mark.parametrize("records, lost, words", [
    ([served("request", 100, 4 * MS), served("peer", 100, 3 * MS, address=":5432")], {},
     "took 4.00ms on average, and up to 75% of that was spent waiting for :5432."),
    ([served("request", 0, 0, open=4, open_max_ns=9 * S, buckets=[])], {}, "it is stalled"),
    ([served("request", 10, 52 * MS)], {"addresses": 9}, "a wait for one may be missing")])
def test_peers_are_not_ruled_out_against_the_evidence(records, lost, words):
    run = run_of([[]], [BUDGET, *records], ["request", "peer"], target_args=["app"])
    said = words_of(run.replace(b'"lost": {}', f'"lost": {json.dumps(lost)}'.encode()))
    assert words in said and "Ruled out" in said and "queues and peers" not in said


@pytest.mark.host
def test_a_slow_upload_is_not_the_requests_own_sleep():
    records = [served("request", 1, 502 * MS, upload_ns=500 * MS),
               served("request_budget", 1, 502 * MS, oncpu_ns=2 * MS, sleep_ns=500 * MS,
                      idle_ns=500 * MS, sleeps={"io": 500 * MS})]
    assert "took 2.00ms, and 100% of that was spent running" in words_of(
        run_of([[]], [BUDGET, *records], ["request"], target_args=["app"]))


@pytest.mark.host
def test_an_excerpt_has_only_its_own_part_of_a_sleep():
    run = run_of([[sleep(S, 0)]] * 5 + [[sleep(900 * MS, 7), wakeup(600 * MS, 6, "softirq"),
                                        wakeup(5300 * MS, 1, "timer")]], views=["wakers"])
    records = map(json.loads, replay(run, "--from", "4s", "--format", "json").stdout.splitlines())
    assert {one["by_context"]: (one["sleep_ns"], one["idle_ns"]) for one in records
            if (one["type"], one.get("scope")) == ("wakeup", "total")} == {
        "timer": (1300 * MS, 1300 * MS), "softirq": (600 * MS, 600 * MS)}


@pytest.mark.host
def test_an_excerpt_says_what_it_lacks_and_not_that_there_was_none():
    run = run_of([[BUDGET]], [BUDGET], ["profile", "slow", "call"], slow_args=["--slow", "1s"])
    assert "The profile has no samples." in words_of(run)
    saved = replay(run, "--from", "0s", "--format", "json").stdout.encode()
    for text in words_of(run, "--from", "0s"), words_of(saved):
        assert text.count("is saved only at a run's end") == 1 and "cannot show hung" in text
        assert not re.search("no samples|functions was seen", text)
        assert "no system call was seen to take 1s" in text, "the log has every slow call"


@pytest.mark.host
@pytest.mark.parametrize("args, sentence", [
    ([], "Apart from idle waits, as in poll or nanosleep, no system call was seen to take 5ms"),
    (["-f", "main"], "No timed function or chain was seen to take 5ms")])
def test_no_slow_call_says_which_calls_were_judged(args, sentence):
    assert sentence in words_of(run_of([[]], views=["slow"], slow_args=["--slow", "5ms", *args]))


@pytest.mark.host
@pytest.mark.parametrize("part, said", [(20, "waited 20.0ms behind gzip[9]"),
                                        (8, "waited 20.0ms, 8.00ms of it behind gzip[9]")])
def test_a_slow_call_blames_a_holder_only_for_its_part(part, said):
    call = {"type": "slowest", "kind": "func", "name": "f", **WHO, "finished": True,
            "total_ns": 21 * MS, "oncpu_ns": MS, "wait_ns": 20 * MS, "sleep_ns": 0,
            "holder_pid": 9, "holder_comm": "gzip", "holder_ns": part * MS}
    assert said in words_of(run_of([[]], [call], ["slow"]))


@pytest.mark.host
@pytest.mark.parametrize("clocked_ms", [1000, 900])
@pytest.mark.parametrize("accounted", [False, True], ids=["ticks", "IRQ_TIME_ACCOUNTING"])
def test_softirqs_are_taken_off_system_time_once(clocked_ms, accounted):
    """A server's CPU clock reads high, so it does not show which kind of kernel this is."""
    run = run_of([[]], [{**BUDGET, "oncpu_ns": S, "user_ns": clocked_ms * MS // 5,
                         "system_ns": clocked_ms * MS * 4 // 5},
                        {"type": "cpu", **WHO, "cpu": 0, "softirq_ns": 100 * MS}],
                 irq_time_accounting=accounted)
    assert f"threads ran for {720 if accounted else 700}ms in the kernel" in words_of(run)


@pytest.mark.host
@pytest.mark.parametrize("calls, found", [
    (["epoll_wait", "fcntl", "fcntl"], False), (["epoll_wait", "epoll_wait", "fcntl"], True),
    (["poll", "fcntl", "fcntl"], True), (["accept", "flock", "flock"], True),
    (["pause", "fcntl", "fcntl"], True)])
def test_a_lock_is_for_turns_only_if_just_one_worker_awaits_clients(calls, found):
    """The master, which is in epoll too, is no worker."""
    totals = []
    for pid, call in enumerate(["epoll_wait", *calls], 7):
        who, locks = {"pid": pid, "proc_id": pid}, call in ("fcntl", "flock")
        totals += [{"type": "process", **WHO, **who, "ppid": 7 if pid > 7 else 1}, BUDGET | who,
                   sleep(S, 50, **who, syscall=call, reason="lock" if locks else "poll",
                         idle_ns=0 if locks else S)]
    assert ("on locks" in words_of(run_of([[]], totals))) == found


@pytest.mark.host
@pytest.mark.parametrize("stuck, awaits_turn, hung", [
    ("worker", None, False), ("worker", True, False), ("worker", False, True),
    ("master", None, True)])
def test_turns_excuse_no_master_and_no_mutex_whose_owner_is_elsewhere(stuck, awaits_turn, hung):
    other = {"pid": 8, "proc_id": 2}
    lock = {"reason": "lock", "syscall": "futex"}
    asleep = {"type": "blocked", **WHO, "tid": 7, "for_ns": S}
    totals = [{"type": "process", **WHO, "ppid": 1}, BUDGET, sleep(S, 0, **lock, idle_ns=0),
              {"type": "process", **WHO, **other, "ppid": 7 if stuck == "master" else 1},
              BUDGET | other, sleep(S, 0, **other, syscall="epoll_wait"),
              {**asleep, **lock, "idle": False, "awaits_turn": awaits_turn},
              {**asleep, **other, "reason": "poll", "syscall": "epoll_wait", "idle": True}]
    assert ("has been blocked on locks" in words_of(run_of([[]], totals))) == hung


@pytest.mark.host
def test_a_back_end_says_which_causes_it_cannot_see(any_lab):
    work = any_lab.workload("stall", "pool", 600_000).go()
    text = " ".join(any_lab.launch("-q", "-d", "200ms", work.name).finish().text.split())
    unseen = re.search(rf"he {any_lab.backend} back end cannot see these causes: ([^.]+)\.", text)
    assert set(unseen[1].split(", ") if unseen else []) - {"stolen time"} == {
        "bpf": set(),
        "ftrace": {"locks or I/O that do not hang", "memory",
                   "busy code", "page faults", "CPU quotas", "stalls"},
        "proc": {"locks or I/O that do not hang", "memory",
                 "CPU quotas", "interrupts", "spawns", "stalls"},
    }[any_lab.backend]
    assert any_lab.backend == "bpf" or "No cause" not in text


def test_ftrace_blames_no_neighbour_for_throttled_time(ftrace_lab, quota):
    hog = ftrace_lab.workload("burn", "spin", 600_000, cpu=CPUS[-1]).go()
    work = ftrace_lab.workload("stall", "user", 600_000, cpu=CPUS[-1])
    quota.outweigh_others().add(work.pid)
    run = ftrace_lab.watch("-b", "-i", "130ms", "-p", work.pid)
    work.go()
    run.until(lambda: quota.throttled_ns() > 500 * MS, "throttling")
    throttled = quota.throttled_ns()
    blamed = {one["by_pid"]: one["wait_ns"] for one in run.stop().all("blame", scope="total")}
    # The first period can end an interval before cpu.stat shows that there is any throttling.
    assert blamed.get(hog.pid, 0) < sum(blamed.values()) - throttled + 100 * MS
    assert blamed[None] > throttled - 100 * MS
