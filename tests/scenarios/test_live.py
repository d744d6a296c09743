"""The screen of --live, typed at and read through tmux. Most of it is of a made-up saved run."""
import os
import re
import signal

import pytest

from counters import children_of
from harness import FIXTURE, HOSTILE_NAMES, MS, PROCSTAT, STATIC
from made_up import blame, calls, group, grouped_run, machine, requests
from rights import skip_without
from tmux import Tmux

pytestmark = pytest.mark.host


@pytest.fixture
def tmux(bpf_lab):
    session = Tmux(bpf_lab)
    yield session
    session.close()


def thread(name, pid, comm, tid, thread_comm, oncpu_ms, wait_ms=0):
    return {"type": "budget", "pid": pid, "proc_id": pid, "comm": comm, "tid": tid, "group": name,
            "thread_comm": thread_comm, "thread_ns": 1000 * MS, "oncpu_ns": oncpu_ms * MS,
            "wait_ns": wait_ms * MS}


def second(number):
    """api.service waits from the ninth on, and stalls in the 12th and the 18th."""
    wait_ms = 600 * (number > 8)
    stall = {"type": "stall", "pid": 7, "proc_id": 7, "comm": "web", "cause": "lock",
             "group": "api.service", "total_ns": number * 10 * MS}
    return [*[stall] * (number in (12, 18)), machine(),
            group("api.service", 300, wait_ms), group("backup.service", 700, 0, rss_bytes=1 << 30),
            *(group(name.decode("latin-1"), 1, 0) for name in HOSTILE_NAMES),
            requests(40, 5, group="api.service"), calls(80, 2),
            thread("api.service", 7, "web", 7, "acceptor", 100),
            thread("api.service", 7, "web", 8, "worker", 200, wait_ms),
            thread("backup.service", 9, "gzip", 9, "gzip", 700),
            blame("api.service", "backup.service", wait_ms)]


@pytest.fixture
def saved(bpf_lab):
    grouped_run(bpf_lab.dir / "run.jsonl", map(second, range(1, 21)))
    return ["--live", "--replay", "run.jsonl"]


def rows_of(screen):
    """The first word of each row of the table."""
    lines = screen.splitlines()
    first = next(at for at, line in enumerate(lines) if re.search(r"\[\w+\] ?", line) and at > 8)
    return [line.split()[0] for line in lines[first + 2:-2] if line]


def test_it_steps_through_time_and_from_stall_to_stall(tmux, saved):
    assert "No cause of slowness stands out" in tmux.start(PROCSTAT, *saved, shows="REPLAY 1/20")
    screen = tmux.press("n", shows="REPLAY 12/20")
    assert "stall web[7] 120ms" in screen and "2 CPUs 50% busy, 4.0G of 8.0G" in screen
    assert "1. api.service waited 62% of its busy time for a CPU, mostly behind" in screen
    assert re.search(r"^api.service +1 +30.0 +60.0 .* #+w+ ", screen, re.M)
    assert "Next: procstat --cgroup /api.service" in tmux.press("f", shows="other key goes back")
    tmux.press("x", "n", shows="REPLAY 18/20")
    tmux.press("n", shows="No later stall")
    for keys, place in ("N", 12), ("Left", 11), ("<", 1), ("End", 20), ("Right", 20), ("Home", 1):
        tmux.press(keys, shows=f"REPLAY {place}/20")
    tmux.press("6", shows="[Stalls]")
    tmux.press("Down", "Enter", shows="REPLAY 18/20")
    tmux.press("q", shows="status")
    tmux.assert_restored(0)


def test_it_goes_from_a_group_to_its_processes_threads_requests_and_peers(tmux, saved):
    tmux.start(PROCSTAT, *saved, shows="REPLAY")
    tmux.press("End", shows="20/20")
    assert rows_of(tmux.press("Enter", shows="api.service > [Processes]")) == ["web"]
    assert rows_of(tmux.press("Enter", shows="web > [Threads]")) == ["worker", "acceptor"]
    assert re.search(r"8000 web +40/s 5.00ms", tmux.press("Tab", shows="[Requests]"))
    assert rows_of(tmux.press("Tab", shows="[Peers]")) == ["127.0.0.1:5432"]
    tmux.press("BSpace", "BSpace", shows="[Groups]")
    assert rows_of(tmux.press("Down", "Enter", shows="backup.service > [Processes]")) == ["gzip"]
    assert rows_of(tmux.press("5", shows="[Peers]")) == ["(none)"]


def test_it_sorts_filters_and_lists_its_keys(tmux, saved):
    tmux.start(PROCSTAT, *saved, shows="REPLAY")
    assert rows_of(tmux.press("End", shows="20/20"))[:2] == ["api.service", "backup.service"]
    tmux.press("s", "s", shows="")  # by memory
    tmux.until(lambda screen: rows_of(screen)[0] == "backup.service", "another order")
    assert rows_of(tmux.press("/", "A", "p", "Enter", shows="Esc clears")) == ["api.service"]
    assert len(rows_of(tmux.press("Escape", shows="? keys"))) == 2 + len(HOSTILE_NAMES)
    assert "sort by the next column" in tmux.press("?", shows="other key goes back")


def test_it_follows_the_size_of_the_terminal(tmux, saved):
    tmux.start(PROCSTAT, *saved, shows="REPLAY")
    for columns, lines in (160, 50), (3, 2), (40, 12), (80, 24):
        tmux.run("resize-window", "-x", columns, "-y", lines)
        if columns >= 40:
            tmux.until(lambda screen: len(screen.splitlines()[0]) == columns and
                       screen.splitlines()[0].endswith("1/20") and
                       screen.splitlines()[lines - 1].startswith("? keys"), "a new layout")


@pytest.mark.parametrize("program", [PROCSTAT, STATIC], ids=["dynamic", "static"])
def test_names_stay_text_with_and_without_colour_and_utf8(tmux, saved, program):
    colour = re.compile(r"\033\[([0-9;]*;)?4[1-7]m")
    screen = tmux.start(program, *saved, shows="? keys")
    assert "ÿ\\x1b[2J" in screen and "new\\x0aline" in screen and "▃" in screen
    assert colour.search(tmux.screen("-e"))
    tmux.press("q", shows="status")
    screen = tmux.start("env", "LANG=C", "NO_COLOR=1", program, *saved, shows="? keys")
    assert screen.isascii() and "\\xc3\\xbf\\x1b[2J" in screen
    assert not colour.search(tmux.screen("-e"))


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGABRT, signal.SIGUSR1],
                         ids=lambda how: how.name)
def test_a_signal_leaves_the_terminal_as_it_was(tmux, saved, how):
    # bash itself restores the modes after a job that a signal has killed, so sh stands between.
    tmux.start("sh", "-c", 'ulimit -c 0; "$@"; exit $?', "sh", PROCSTAT, *saved, shows="? keys")
    os.kill(children_of(tmux.job())[0], how)
    tmux.assert_restored(128 + how)


def test_a_run_is_shown_and_saved_and_can_be_suspended(bpf_lab, tmux):
    skip_without(PROCSTAT, "bpf")
    work = bpf_lab.workload("burn", "spin", 10)
    tmux.start(PROCSTAT, "--live", "-i", "100ms", "-o", "run.jsonl", work.name, shows="[Processes]")
    assert rows_of(tmux.press("Enter", shows="[Threads]")) == [work.name]
    at = re.search(r"PAUSED (\d+)/", tmux.press("Space", shows="PAUSED"))[1]
    tmux.until(lambda screen: int(re.search(rf"PAUSED {at}/(\d+)", screen)[1]) > int(at) + 1,
               "more intervals")
    tmux.press("C-z", shows="Stopped")
    assert tmux.show("alternate_on") == "0"
    tmux.press("fg", "Enter", shows="PAUSED")
    tmux.press("Space", shows="LIVE")
    tmux.press("q", shows="shell>", lacks="LIVE")
    assert bpf_lab.saved("run.jsonl").check_sums().one("process")["pid"] == work.pid


def test_a_commands_output_and_the_summary_follow_the_screen(tmux):
    skip_without(PROCSTAT, "bpf")
    tmux.start(PROCSTAT, "--live", "--top", 1, "--", "sh", "-c", "cat; echo sa$0; exit 3", "id",
               shows="status 3")
    assert re.search(r"^said\nSummary of sh", tmux.screen("-S", "-"), re.M)
    tmux.assert_restored(3)


def test_only_the_end_of_a_flood_of_output_is_kept(tmux):
    skip_without(PROCSTAT, "bpf")
    tmux.start(PROCSTAT, "--live", "-o", "run.txt", "--", "sh", "-c",
               "echo fir$0; head -c 9M /dev/zero; echo la$0", "st", shows="status 0")
    assert re.search(r"kept only the last 4 MB of 9 MB of output\nlast\n", tmux.screen())
    assert "first" not in tmux.screen("-S", "-")


def test_a_command_that_outlives_the_screen_writes_to_the_terminal(bpf_lab, tmux):
    skip_without(PROCSTAT, "bpf")
    os.mkfifo(bpf_lab.dir / "go")
    tmux.start(PROCSTAT, "--live", "-o", "run.txt", "-d", "100ms", "--", "sh", "-c",
               "read line <go; echo la$0", "ter", shows="status 0")
    (bpf_lab.dir / "go").write_text("\n")
    tmux.press(shows="later")


def test_what_cannot_be_shown_is_refused(bpf_lab, tmux, saved):
    tmux.start("env", "TERM=dumb", PROCSTAT, *saved, shows='a terminal of the type "dumb"')
    tmux.assert_restored(2)
    bpf_lab.start([PROCSTAT, "--replay", FIXTURE, "-q", "-o", "summary.jsonl"]).finish()
    tmux.start(PROCSTAT, "--live", "--replay", "summary.jsonl", shows="no intervals to browse")
    tmux.start(PROCSTAT, "--live", "-p", 0, shows="not a list of PIDs")
    tmux.assert_restored(2)
