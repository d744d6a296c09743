"""--slow on requests and calls. Each test plays the clients and the peers of a small server."""
import re
import socket
import subprocess
import sys
import time

import pytest

from drivers import Workload
from harness import MS, PATIENCE, PROCSTAT

# A request's bytes say what to do: call peer 0 or 1, nap, hold the reply back, or answer all.
SERVER = """
import socket, sys, time
listener = socket.socket(fileno=int(sys.argv[1]))
peers = [socket.create_connection(("127.0.0.1", int(port)), 600) for port in sys.argv[2:]]
print("ready", flush=True)
held = []
while True:
    held.append(listener.accept()[0])
    steps = held[-1].recv(100).decode()
    for step in steps:
        if step in "01":
            peers[int(step)].send(b"?")
            peers[int(step)].recv(1)
        elif step == "n":
            time.sleep(0.1)
    while held and "h" not in steps:
        held.pop(0).send(b"!")
"""
NAP_NS = 100 * MS
SLOW = ["--slow", "80ms"]


def address_of(listener):
    return "%s:%d" % listener.getsockname()


class Service:
    def __init__(self, lab):
        self.lab = lab
        self.listener, *peers = (socket.create_server(("127.0.0.1", 0)) for _ in range(3))
        self.address, self.peer_addresses = address_of(self.listener), [*map(address_of, peers)]
        descriptor = self.listener.fileno()
        self.pid = Workload(lab.popen(
            [sys.executable, "-c", SERVER, descriptor, *(one.getsockname()[1] for one in peers)],
            pass_fds=[descriptor]), "python", False).pid
        self.peers = [one.accept()[0] for one in peers]
        self.run = lab.watch(*SLOW, "-o", "-", "-o", "run.txt", "-o", "run.jsonl", "-o", "run.html",
                             "-p", self.pid)
        if "requests" in self.run.one("start")["unmeasured"]:
            pytest.skip("this kernel's sockets cannot be hooked")

    def ask(self, steps):
        client = socket.create_connection(self.listener.getsockname(), PATIENCE)
        client.send(steps.encode())
        return client

    def keep_waiting(self, peer, naps=1):
        self.peers[peer].recv(1)
        time.sleep(naps * NAP_NS / 1e9)

    def answer(self, peer, naps=1):
        self.keep_waiting(peer, naps)
        self.peers[peer].send(b"!")

    def stop(self):
        """Returns the slow requests, in the order of their ends."""
        self.run.stop().check_sums()
        self.text = (self.lab.dir / "run.txt").read_text()
        return self.run.all("slow", kind="request")


@pytest.fixture
def service(bpf_lab):
    return Service(bpf_lab)


def test_a_slow_request_has_its_peers_and_its_budget_and_the_next_its_queue(service):
    began = time.monotonic_ns()
    first = service.ask("0n1")
    service.keep_waiting(0, 0)
    second = service.ask("-")
    time.sleep(3 * NAP_NS / 1e9)
    service.peers[0].send(b"!")
    service.answer(1)
    first.recv(1), second.recv(1)
    elapsed = time.monotonic_ns() - began
    slow, queued = service.stop()
    run, (near, far) = service.run, service.peer_addresses
    assert (slow["address"], slow["tid"], slow["finished"]) == (service.address, service.pid, True)
    assert 5 * NAP_NS < slow["total_ns"] < elapsed + 10 * MS
    assert set(slow["peers"]) == {near, far}
    assert sum(slow["peers"].values()) == pytest.approx(slow["peer_ns"], rel=0.02)
    assert slow["sleeps"]["timer"] > NAP_NS / 2
    assert sum(slow[f"{part}_ns"] for part in ("queued", "oncpu", "wait", "sleep")) == (
        slow["total_ns"])
    assert queued["queued_ns"] > 4 * NAP_NS and (queued["peers"], queued["peer_ns"]) == ({}, 0)
    for address, naps in (near, 3), (far, 1):
        call = run.one("slow", kind="call", address=address)
        assert call["in_request"] and call["total_ns"] > 0.9 * naps * NAP_NS
        assert call["peer_ns"] == pytest.approx(slow["peers"][address], rel=0.02)
        assert call["total_ns"] == run.one("peer", scope="total", address=address)["total_ns"]
    polls = [one for one in run.all("slow", kind="syscall") if one["peer_ns"]]
    assert polls and all(one["in_request"] for one in polls)
    means = run.one("call_budget", kind="request", slow=True)
    row = run.one("request", scope="total")
    assert (means["calls"], means["total_ns"], means["queued_ns"]) == (
        2, row["total_ns"], row["queued_ns"])
    assert re.search(rf"request to {service.address} .* waiting for {near} \(", service.text)
    # The summary does not list again what a request's line has explained.
    assert not re.search(r"^At \S+, \S+ (call to|p?poll) ", service.text, re.M)
    page = (service.lab.dir / "run.html").read_text()
    assert f"<title>request to {service.address}" in page and "class='call queued'" in page
    subprocess.run([PROCSTAT, "--replay", "run.jsonl", "-o", "again.html"], cwd=service.lab.dir,
                   check=True)
    assert (service.lab.dir / "again.html").read_text() == page


def test_requests_that_overlap_on_one_thread_have_no_budget(service):
    clients = [service.ask("h"), service.ask("n")]
    assert [client.recv(1) for client in clients] == [b"!", b"!"]
    requests = service.stop()
    assert len(requests) == 2 and all(one["total_ns"] > 0.9 * NAP_NS for one in requests)
    assert {one[name] for one in requests for name in ("oncpu_ns", "peer_ns", "peers")} == {None}
    assert service.run.one("call_budget", kind="request", slow=True)["oncpu_ns"] is None


def test_open_requests_and_calls_are_unfinished(service):
    clients = [service.ask("h"), service.ask("0")]
    service.keep_waiting(0, 2)
    served, held = service.stop()
    call = service.run.one("slow", kind="call")
    assert [one["finished"] for one in (served, held, call)] == [False] * 3
    assert (held["pid"], held["tid"], held["oncpu_ns"]) == (service.pid, None, None)
    assert served["peers"] == {service.peer_addresses[0]: pytest.approx(call["peer_ns"], rel=0.02)}
    assert call["in_request"] and call["peer_ns"] > NAP_NS
    assert not service.run.all("call_budget", kind="request")
    assert re.search(rf"request to {service.address} \S+ so far", service.text)
    for client in clients:
        client.close()
