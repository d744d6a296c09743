"""As root, an output goes nowhere that another user's link points to."""
import os

import pytest

from harness import FIXTURE
from test_usage import assert_refused, call

pytestmark = [pytest.mark.host, pytest.mark.skipif(os.geteuid() != 0, reason="needs root")]
OTHER = 65534


@pytest.fixture
def place(tmp_path):
    """Has root's directory "private", another user's "theirs", and "public", which is like /tmp."""
    for name, mode, owner in ("private", 0o700, 0), ("theirs", 0o755, OTHER), ("public", 0o1777, 0):
        (tmp_path / name).mkdir()
        (tmp_path / name).chmod(mode)
        os.chown(tmp_path / name, owner, owner)
    (tmp_path / "private/kept").write_text("kept\n")
    return tmp_path


def link(path, target, owner):
    path.symlink_to(target)
    os.lchown(path, owner, owner)


def replay_to(place, output):
    return call("--replay", FIXTURE, "-q", "-o", output, cwd=place)


def assert_untouched(place):
    assert {path.name: path.read_text() for path in (place / "private").iterdir()} == {
        "kept": "kept\n"}


def test_another_users_link_is_refused_in_any_part_of_the_path(place):
    link(place / "public/file", "../private/kept", OTHER)
    link(place / "public/dangling", "../private/new", OTHER)
    link(place / "public/dir", place / "private", OTHER)
    link(place / "own", "public/file", 0)
    link(place / "theirs/movable", "../private/kept", 0)
    for name in "theirs/hard", "public/hard":
        os.link(place / "private/kept", place / name)
    for output in ("public/file", "public/dangling", "public/dir/kept", "public/dir/new.prom",
                   "own", "theirs/movable", "theirs/hard", "public/hard",
                   "/proc/self/cwd/public/file", "theirs/../public/dir/new"):
        assert_refused(replay_to(place, output), 2, "another user could have made a link")
        assert_untouched(place)


def test_metrics_replace_a_link_and_their_draft_does_too(place):
    link(place / "theirs/a.prom", "../private/kept", OTHER)
    link(place / "theirs/a.prom.procstat-new", "../private/kept", OTHER)
    os.link(place / "private/kept", place / "theirs/b.prom.procstat-new")
    for name in "a.prom", "b.prom":
        assert replay_to(place, f"theirs/{name}").returncode == 0
        assert "procstat_info" in (place / "theirs" / name).read_text()
    assert sorted(os.listdir(place / "theirs")) == ["a.prom", "b.prom"]
    assert_untouched(place)


def test_a_link_that_is_planted_during_a_run_is_not_followed(place, proc_lab):
    (place / "theirs/out").mkdir()
    work = proc_lab.workload("stall", "timer", 1)
    run = proc_lab.watch("-i", "10ms", "-o", "-", "-o", place / "theirs/out/a.prom", "-p", work.pid)
    with run.suspended():
        (place / "theirs/out").rename(place / "theirs/moved")
        link(place / "theirs/out", "../private", OTHER)
    assert "cannot write to" in run.finish(1).errors
    assert_untouched(place)


def test_roots_own_links_and_another_users_plain_files_are_written(place):
    link(place / "public/own", "../private/new", 0)
    link(place / "dir", place / "private", 0)
    os.link(place / "private/kept", place / "private/twin")
    (place / "theirs/old").write_text("an earlier report\n")
    os.chown(place / "theirs/old", OTHER, OTHER)
    for output, written in [("public/own", "private/new"), ("dir/other", "private/other"),
                            ("private/twin", "private/kept"), ("theirs/old", "theirs/old"),
                            ("theirs/new", "theirs/new")]:
        assert replay_to(place, output).returncode == 0
        assert (place / written).read_text().startswith("Summary of ")
