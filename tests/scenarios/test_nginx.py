"""The main job: a real nginx under load, across a reload."""
import os
import signal
import socket
import subprocess

import pytest

from counters import children_of
from harness import ROOT, total, wait_until


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def load(port):
    subprocess.run(["wrk", "-t1", "-c16", "-d1s", f"http://127.0.0.1:{port}/"], check=True,
                   stdout=subprocess.DEVNULL)


def start_nginx(lab):
    name, port = lab.new_name(), free_port()
    lab.copy(str(ROOT / "build/root/usr/sbin/nginx"), name)  # other tests' nginx is no outsider
    master = lab.popen([ROOT / "tests/nginx.sh", lab.dir, port, name]).pid
    wait_until(lambda: (lab.dir / "nginx.pid").exists() and len(children_of(master)) == 2,
               "nginx's workers")
    return name, port, master


@pytest.mark.flood
@pytest.mark.short("x86_64")
@pytest.mark.lengthy
def test_a_reload_gives_a_row_for_every_worker(lab):
    name, port, master = start_nginx(lab)
    old = set(children_of(master))
    run = lab.watch("-i", "500ms", "-o", "-", "-o", "run.txt", name)
    load(port)
    os.kill(master, signal.SIGHUP)
    run.await_record("exit", count=2)
    load(port)
    run.stop().check_sums()

    new = {spawn["child"] for spawn in run.all("spawn", pid=master, syscall="clone", thread=False)}
    assert new == set(children_of(master)) and len(new) == 2
    assert {(e["pid"], e["status"]) for e in run.all("exit")} == {(pid, 0) for pid in old}
    assert sorted(p["pid"] for p in run.all("process")) == sorted({master, *old, *new})
    summary = (lab.dir / "run.txt").read_text().split("Summary of")[1]
    for pid in (master, *old, *new):
        assert run.one("process", pid=pid)["oncpu_ns"] > 0
        assert f" {pid} {name} " in summary
    workers = run.all("process", ppid=master)
    assert total(workers, "softirq_ns") > 0.02 * total(workers, "oncpu_ns")
    assert total(workers, "hrtimer_ns") > 0
