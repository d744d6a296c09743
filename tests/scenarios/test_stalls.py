"""Stalls that a workload times itself, and the profile and the slow calls of that stretch."""
import json
import re
import socket
import subprocess
import sys
import time

import pytest

from drivers import Workload
from harness import PATIENCE, total
from test_replay import replay

# For each line of input: come back for work every 2 ms for a while, then run for that long.
WORKER = """
import sys, time
def spin(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        pass
def work(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        time.sleep(0.002)
print("ready", flush=True)
for line in sys.stdin:
    work(3)
    began = time.monotonic_ns()
    spin(float(line))
    print("stalled", time.monotonic_ns() - began, flush=True)
    work(0.5)
    print("done", flush=True)
"""
# A server that answers at once, but for "s", which it first takes to its peer.
SERVER = """
import socket, sys
client = socket.socket(fileno=int(sys.argv[1])).accept()[0]
peer = socket.create_connection(("127.0.0.1", int(sys.argv[2])))
print("ready", flush=True)
while request := client.recv(1):
    if request == b"s":
        peer.send(b"?")
        peer.recv(1)
    client.send(b"!")
"""


def longest_stall(run):
    return max(run.all("stall"), key=lambda stall: stall["total_ns"])


@pytest.mark.alone
@pytest.mark.lengthy
def test_a_thread_that_stays_away_is_logged_found_and_kept_by_an_excerpt(bpf_lab):
    worker = Workload(bpf_lab.popen([sys.executable, "-c", WORKER]), "python", False)
    run = bpf_lab.watch("--profile", "-i", "500ms", "-o", "-", "-o", "run.jsonl", "-o", "run.txt",
                        "-o", "run.prom", "-o", "run.html", "-p", worker.pid)
    print(1.5, file=worker.process.stdin, flush=True)
    stalled_ns = int(worker.process.stdout.readline().split()[1])
    run.until(lambda: any(one["total_ns"] >= stalled_ns for one in run.all("stall")), "the stall")
    worker.expect("done")
    run.stop().check_sums()
    stall = longest_stall(run)
    assert (stall["kind"], stall["tid"]) == ("thread", worker.pid)
    assert stall["total_ns"] == pytest.approx(stalled_ns, rel=0.1)
    assert stall["oncpu_ns"] + stall["wait_ns"] + stall["sleep_ns"] == stall["total_ns"]
    assert stall["oncpu_ns"] + stall["wait_ns"] > 0.9 * stalled_ns
    outputs = {kind: (bpf_lab.dir / f"run.{kind}").read_text() for kind in ("txt", "prom", "html")}
    assert re.search(rf"stall \S+\[{worker.pid}\] 1\.\d\ds, ", outputs["txt"])
    assert re.search(r"^procstat_stalls_total\{.*cause=", outputs["prom"], re.M)
    assert "class=stall" in outputs["html"]

    bounds = re.search(r"(--from \S+ --to \S+)\.", run.one("finding", cause="stall")["text"])[1]
    part = [*map(json.loads, replay((bpf_lab.dir / "run.jsonl").read_bytes(), "--format", "json",
                                    *bounds.split()).stdout.splitlines())]
    assert stall["total_ns"] in [one["total_ns"] for one in part if one["type"] == "stall"]
    budget, = (one for one in part if (one["type"], one.get("scope")) == ("budget", "total"))
    running = [one for one in part if one["type"] == "stack" and one["state"] == "running"]
    assert total(running, "total_ns") == budget["oncpu_ns"] >= stall["oncpu_ns"] * 0.99
    assert any(one["frames"] for one in running)


@pytest.mark.alone
@pytest.mark.lengthy
def test_an_address_that_answers_nobody_names_its_peer_and_a_lull_is_no_stall(bpf_lab):
    listener, backend = (socket.create_server(("127.0.0.1", 0)) for _ in range(2))
    client = socket.create_connection(listener.getsockname(), PATIENCE)
    server = Workload(bpf_lab.popen(
        [sys.executable, "-c", SERVER, listener.fileno(), backend.getsockname()[1]],
        pass_fds=[listener.fileno()]), "python", False)
    peer, run = backend.accept()[0], bpf_lab.watch("-p", server.pid)
    if "requests" in run.one("start")["unmeasured"]:
        pytest.skip("this kernel's sockets cannot be hooked")

    def ask_for(seconds):
        for _ in range(int(seconds / 0.005)):
            time.sleep(0.005)
            client.send(b"-")
            client.recv(1)
    ask_for(2)
    time.sleep(2)
    ask_for(0.2)
    began = time.monotonic_ns()
    client.send(b"s")
    peer.recv(1)
    time.sleep(1)
    peer.send(b"!")
    client.recv(1)
    elapsed = time.monotonic_ns() - began
    ask_for(0.2)
    stall = longest_stall(run.stop())
    assert (stall["kind"], stall["cause"]) == ("requests", "peer")
    assert [stall["address"], stall["peer_address"]] == [
        "%s:%d" % one.getsockname() for one in (listener, backend)]
    assert 0.99e9 < stall["peer_ns"] <= stall["total_ns"] < 1.01 * elapsed


def test_the_intervals_of_a_profile_add_up_to_its_total(bpf_lab):
    bpf_lab.launch("--profile", "-i", "50ms", "-o", "run.jsonl", "--", bpf_lab.copy("hotspots"),
                   "serve", 500, stdin=subprocess.DEVNULL).finish()
    run = bpf_lab.saved("run.jsonl")
    frames = {one["stack_id"]: tuple(one["frames"]) for one in run.all("frames")}
    assert len(frames) == len(run.all("frames"))
    rest = {}
    for stack in run.all("stack"):
        key = stack["state"], tuple(stack["frames"])
        rest[key] = rest.get(key, 0) + stack["total_ns"]
    assert len(rest) > 2
    for part in run.all("samples"):
        for number, ns in zip(part["stack_ids"], part["times_ns"]):
            rest[part["state"], frames.get(number, ())] -= ns
    assert not any(rest.values())

    lines = (bpf_lab.dir / "run.jsonl").read_bytes().splitlines(keepends=True)
    last = max(at for at, line in enumerate(lines) if json.loads(line)["type"] == "interval")
    assert sorted(replay(b"".join(lines[:last + 1]), "--format", "folded").stdout.splitlines()) == (
        sorted(replay(b"".join(lines), "--format", "folded").stdout.splitlines()))
