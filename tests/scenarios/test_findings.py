"""Findings: on idle services, in replays, and on made-up records."""
import re
import shlex
import shutil
import subprocess

import pytest

from counters import kernel_figures
from harness import CPUS, MS, PROCSTAT
from made_up import save, summary_of
from test_nginx import start_nginx

pytestmark = pytest.mark.host
SPAN = 10_000 * MS


def findings_on(lab, mode, *options, limit=None):
    work = lab.workload("stall", mode, 300, cpu=CPUS[-1], prefix=["nice", "-n", "-20"])
    if limit:
        limit.add(work.pid)
    run = lab.watch("-i", "100ms", *options, "-p", work.pid)
    work.work()
    kernel_figures(work.pid)
    return work, run.stop().all("finding")


def test_an_idle_nginx_gets_none(any_lab):
    name, _, _ = start_nginx(any_lab)
    run = any_lab.watch("-d", "1s", name).finish()
    assert not run.all("finding") and len(run.all("blocked", idle=True)) == 3


def test_the_next_command_quotes_the_target(bpf_lab):
    words = ["sh", "-c", f"{bpf_lab.copy('stall')} flock 300 </dev/null", "it's $HOME"]
    bpf_lab.launch("--args", "-o", "run.jsonl", "-o", "run.txt", "--", *words).finish()
    finding = bpf_lab.saved("run.jsonl").one("finding", cause="lock")
    assert shlex.split(finding["next"])[:5] == ["procstat", "--backend", "bpf", "--args",
                                                "--wakers"]
    assert shlex.split(finding["next"])[-5:] == ["--", *words]
    text = (bpf_lab.dir / "run.txt").read_text()
    assert " \\\n" in text and f"   Next: {finding['next']}\n" in re.sub(r"\\\n +", "", text)


def test_a_replay_gives_the_same_findings_even_if_the_run_was_cut_off(bpf_lab):
    work, live = findings_on(bpf_lab, "flock", "-o", "-", "-o", "run.jsonl", "-o", "run.txt")
    path = bpf_lab.dir / "run.jsonl"
    assert summary_of(path)["finding"] == live
    assert subprocess.check_output([PROCSTAT, "--replay", path], text=True).partition("\n")[2] == (
        (bpf_lab.dir / "run.txt").read_text().partition("\n")[2])
    shutil.copy(path, cut := bpf_lab.dir / "cut.jsonl")
    cut.write_text(path.read_text().rpartition('{"type":"process"')[0])
    rebuilt = summary_of(cut)
    assert rebuilt["end"][0]["cut_off"] and "asleep" not in rebuilt
    assert [rebuilt["finding"][0][name] for name in ("cause", "ns")] == ["lock", live[0]["ns"]]


def findings_of(tmp_path, budget=None, sleeps=()):
    """Times are in % of a run of ten seconds. A sleep is a reason, a call, a time and a count."""
    who = {"scope": "interval", "span_ns": SPAN, "pid": 7, "proc_id": 1, "comm": "app"}
    times = {"oncpu": 0, "wait": 0, "throttled": 0, "steal": 0, "user": 0, "system": 0,
             "thread": 100, **(budget or {})}
    save(tmp_path / "run.jsonl", [
        {"type": "budget", **who,
         **{f"{name}_ns": int(n * SPAN / 100) for name, n in times.items()}},
        *({"type": "sleep", **who, "reason": reason, "syscall": call, "count": count,
           "sleep_ns": percent * SPAN // 100} for reason, call, percent, count in sleeps),
        {"type": "interval", "span_ns": SPAN, "lost": {}}])
    findings = summary_of(tmp_path / "run.jsonl").get("finding", [])
    assert [one["ns"] for one in findings] == sorted((one["ns"] for one in findings), reverse=True)
    return findings


@pytest.mark.parametrize("budget, sleeps, causes", [
    ({"oncpu": 100, "user": 60, "steal": 40}, [], ["cpu_user", "steal"]),
    ({"oncpu": 100, "user": 88, "steal": 12}, [], ["cpu_user", "steal"]),
    ({"oncpu": 70, "user": 70, "wait": 30, "throttled": 30}, [], ["cpu_user", "throttled"]),
    ({"oncpu": 25, "user": 25, "wait": 75, "throttled": 50}, [],
     ["throttled", "cpu_contention", "cpu_user"]),
    ({"oncpu": 20, "user": 20}, [("poll", "epoll_wait", 80, 9000)], []),
    ({"oncpu": 1, "user": 1, "wait": 2}, [("disk", "fsync", 4, 10), ("timer", "pause", 93, 1)], []),
    ({}, [("io", "read", 100, 2)], []),
    ({}, [("io", "read", 100, 3)], ["io"]),
    ({}, [("io", "sendto", 100, 1)], ["io"]),
    ({"thread": 400, "wait": 50}, [("lock", "futex", 200, 9), ("disk", "fsync", 90, 9),
                                   ("fault", None, 60, 9)], ["lock", "disk", "page_faults"]),
])
def test_the_rules(tmp_path, budget, sleeps, causes):
    assert [one["cause"] for one in findings_of(tmp_path, budget, sleeps)] == causes


def blocked(reason, call):
    return {"type": "blocked", "reason": reason, "syscall": call, "for_ns": SPAN, "idle": False}


def findings_with(tmp_path, sleeps, *sleepers):
    """For a run that has its end, and so its list of sleepers."""
    findings_of(tmp_path, {"thread": 400}, sleeps)
    path = tmp_path / "run.jsonl"
    summary = summary_of(path)
    who = {"pid": 7, "proc_id": 1, "comm": "app"}
    save(path, [*summary["budget"], *summary["sleep"], *({**who, **one} for one in sleepers),
                {"type": "end", "span_ns": SPAN, "lost": {}}])
    return [(one["cause"], one["text"]) for one in summary_of(path).get("finding", [])]


def test_every_kind_of_hung_thread_is_named_and_counted_once(tmp_path):
    hung, lock = findings_with(
        tmp_path, [("disk", "fsync", 100, 0), ("lock", "flock", 200, 0), ("lock", "futex", 60, 99)],
        blocked("disk", "fsync"), blocked("lock", "flock"), blocked("lock", "flock"))
    assert hung == ("hung", "app[7] has 1 thread that has been blocked on the disk for at least "
                            "10.0s, in fsync. app[7] has 2 threads that have been blocked on locks "
                            "for at least 10.0s, in flock.")
    assert lock[1].startswith("app[7]'s threads slept 6.00s on locks, nearly all in futex: ")


def test_an_unanswered_read_neither_is_a_finding_nor_hides_one(tmp_path):
    idle = ("io", "read", 100, 5)
    assert not findings_with(tmp_path, [idle], blocked("io", "read"))
    (cause, text), = findings_with(tmp_path, [idle, ("io", "recvfrom", 80, 5000)],
                                   blocked("io", "read"))
    assert cause == "io" and "8.00s on sockets or pipes, nearly all in recvfrom: 100% " in text


def test_a_rebuilt_summary_keeps_throttled_blame_apart_from_unknown(tmp_path):
    who = {"type": "blame", "scope": "interval", "span_ns": 9, "pid": 7, "proc_id": 1, "comm": "a",
           "by_pid": None, "by_id": None}
    save(tmp_path / "run.jsonl", [{**who, "by_comm": "(unknown)", "wait_ns": 1},
                                  {**who, "by_comm": "(throttled)", "wait_ns": 2},
                                  {"type": "interval", "span_ns": 9, "lost": {}}] * 2)
    assert {blame["by_comm"]: blame["wait_ns"] for blame in summary_of(
        tmp_path / "run.jsonl")["blame"]} == {"(unknown)": 2, "(throttled)": 4}
