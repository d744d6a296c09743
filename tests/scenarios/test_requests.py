"""Requests to a server whose clients, and whose own clock, know the right figures."""
import os
import sys
import time

import pytest

from harness import CPUS, MS
from talkers import (CLOCK_ERROR_NS, STAMP_ERROR_NS, Talker, assert_lengths, assert_no_loss,
                     converse, figures, row, shown)

pytestmark = pytest.mark.usefixtures("network")

TURNS = 5
SERVE_UNIX = "listen=unix:@idle"  # Unix sends are stamped once the target is known to serve one
# The server's steps and the client's. Each makes TURNS turns, on that many connections.
STYLES = {
    "keep-alive": ("accept" + " recv send" * TURNS + " eof close",
                   "connect={}" + " send recv" * TURNS + " close", 1),
    "one each": ("accept recv send close " * TURNS, "connect={} send recv eof close " * TURNS,
                 TURNS),
    "greeting": ("accept send" + " recv send" * TURNS + " eof close",
                 "connect={} recv" + " send recv" * TURNS + " close", 1),
    "goodbye": ("accept" + " recv send" * TURNS + " recv close",
                "connect={}" + " send recv" * TURNS + " send close", 1),
    "pieces": ("accept" + " recv recv send send" * TURNS + " eof close",
               "connect={}" + " send send recv recv" * TURNS + " close", 1),
    "peek": ("accept" + " peek recv send" * TURNS + " eof close",
             "connect={}" + " send peek recv" * TURNS + " close", 1),
    "sendfile": ("accept" + " read sendfile" * TURNS + " eof close",
                 "connect={}" + " sendfile read" * TURNS + " close", 1),
}


def addresses(port):
    return f"tcp:127.0.0.1:{port}", f"tcp:::1:{port}", f"unix:@service-{port}"


def error_of(address):
    return STAMP_ERROR_NS if address.startswith("tcp") else CLOCK_ERROR_NS


def pair(lab, cpus=(None, None)):
    return [Talker(lab, cpu) for cpu in cpus]


def watch(lab, *talkers):
    return lab.watch("-i", "100ms", "-p", ",".join(str(talker.pid) for talker in talkers))


@pytest.mark.counts
@pytest.mark.short
def test_requests_and_calls_are_counted_exactly(bpf_lab):
    server, client = pair(bpf_lab)
    run = watch(bpf_lab, server, client)
    cases = {(style, address): steps for port, (style, steps) in enumerate(STYLES.items(), 8000)
             for address in addresses(port)}
    cases["path", f"unix:{bpf_lab.dir}/socket"] = STYLES["keep-alive"]
    for (_, address), (serving, calling, _) in cases.items():
        server.do(f"listen={address}")
        converse(server, serving, client, calling.replace("{}", address))
    server.do("backlog=0 listen=tcp:127.0.0.1:8100")
    converse(server, STYLES["keep-alive"][0], client,
             STYLES["keep-alive"][1].format("tcp:127.0.0.1:8100"))
    cases["backlog of 0", "tcp:127.0.0.1:8100"] = STYLES["keep-alive"]
    assert_no_loss(run.stop().check_sums())

    expected = {case: (TURNS, connections, 0) for case, (_, _, connections) in cases.items()}
    for kind, connections, talker in ("request", "connections", server), ("peer", "connects",
                                                                          client):
        assert expected == {case: figures(row(run, kind, case[1], comm=talker.name), "count",
                                          connections, "open") for case in cases}
        assert len(run.all(kind, scope="total")) == len(cases)
        assert not any(row(run, kind, address)["unanswered"] for style, address in cases
                       if style != "goodbye")
    assert {request["netns"] for request in run.all("request")} == {
        os.stat("/proc/thread-self/ns/net").st_ino}


def test_io_uring_is_counted(bpf_lab):
    server, client = pair(bpf_lab)
    if error := server.result("ring") or client.result("ring"):
        pytest.skip(f"io_uring is refused: {os.strerror(error)}")
    run = watch(bpf_lab, server, client)
    for address in addresses(8000):
        server.do(f"listen={address}")
        converse(server, "accept" + " ring_recv ring_send" * TURNS,
                 client, f"connect={address}" + " ring_send ring_recv" * TURNS)
    run.stop().check_sums()
    for address in addresses(8000):
        assert [row(run, kind, address)["count"] for kind in ("request", "peer")] == [TURNS] * 2


@pytest.mark.parametrize("cpus", [(CPUS[-1], CPUS[-1]), (CPUS[-1], CPUS[0])],
                         ids=["one-cpu", "two-cpus"])
def test_lengths_agree_with_the_clocks_of_both_sides(bpf_lab, cpus):
    """On one CPU, a send's hook can run after the peer has worked and answered."""
    server, client = pair(bpf_lab, cpus)
    server.do(SERVE_UNIX)
    run = watch(bpf_lab, server, client)
    taken = {}
    for port, work in (8000, "spin=1"), (8001, "sleep=6"):
        for address in addresses(port):
            server.do(f"listen={address}")
            taken[address] = converse(server, "accept" + f" recv {work} send" * TURNS,
                                      client, f"connect={address}" + " send recv" * TURNS)
    run.stop().check_sums()
    for address, (served, called) in taken.items():
        turns = list(zip(called["send"], served["recv"], served["send"], called["recv"]))
        bounds = [(reply.began - min(asked.ended, read.ended), got.ended - asked.began)
                  for asked, read, reply, got in turns]
        request = row(run, "request", address)
        assert_lengths(row(run, "peer", address), bounds)
        assert_lengths(request, bounds, error_of(address))
        assert request["total_ns"] - request["queued_ns"] >= sum(
            reply.began - read.ended - CLOCK_ERROR_NS for _, read, reply, _ in turns), request


# Before each reply the server wakes a real-time process on its CPU, which keeps it for 2 ms.
# The client polls on another CPU, so it can take the reply before the send has returned.
PREEMPTED = """
import ctypes, os, socket, sys, time
own_cpu, other_cpu = map(int, sys.argv[1:])
listener = socket.socket(socket.AF_UNIX)
listener.bind("\\0preempted")
listener.listen()
woken, wake = os.pipe()
os.sched_setaffinity(0, [own_cpu])
if not os.fork():
    os.close(wake)
    while os.read(woken, 1):
        end = time.monotonic() + 0.002
        while time.monotonic() < end:
            pass
    sys.exit()
os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
input("ready\\n")
if not os.fork():
    os.sched_setaffinity(0, [other_cpu])
    client = socket.socket(socket.AF_UNIX)
    client.connect("\\0preempted")
    libc, reply = ctypes.CDLL(None), ctypes.create_string_buffer(1)
    for _ in range(200):
        time.sleep(0.001)
        client.send(b"?")
        while libc.recv(client.fileno(), reply, 1, 0x40) < 0:  # MSG_DONTWAIT
            pass
    sys.exit()
server = listener.accept()[0]
while server.recv(1):
    os.write(wake, b".")
    server.send(b"!")
"""


@pytest.mark.alone  # or a real-time process delays other tests
def test_a_preemption_before_a_unix_reply_is_part_of_the_request(bpf_lab):
    service = bpf_lab.popen(["chrt", "-f", 1, sys.executable, "-uc", PREEMPTED, CPUS[-1], CPUS[0]])
    service.stdout.readline()
    run = watch(bpf_lab, service)
    service.communicate("\n")
    request = row(run.finish(), "request", "unix:@preempted")
    assert request["count"] == 200 and request["min_ns"] >= 2 * MS


def test_queue_time_and_transfer_are_told_from_the_work(bpf_lab):
    server, client = pair(bpf_lab)
    server.do(SERVE_UNIX)
    run = watch(bpf_lab, server)
    taken = {}
    for port, before, after in (8000, "", "accept"), (8001, "accept", ""):
        for address in addresses(port)[::2]:
            server.do(f"listen={address}")
            client.do(f"connect={address}")
            server.do(f"{before} sleep=15")  # a connection's idle time is no part of a request
            asked, = client.do("send")["send"]
            taken[address] = asked, server.do(f"sleep=30 {after} recv sleep=10 send sleep=10 send")
    run.stop().check_sums()
    for address, (asked, served) in taken.items():
        request, error = row(run, "request", address), error_of(address)
        (read,), (first, last) = served["recv"], served["send"]
        assert_lengths(request, [(first.began - asked.ended, first.ended - asked.began)], error)
        assert read.began - asked.ended - error <= request["queued_ns"] <= (
            read.ended - asked.began + error), request
        assert last.began - first.ended - CLOCK_ERROR_NS <= request["transfer_ns"] <= (
            last.ended - first.began + CLOCK_ERROR_NS), request


def test_open_requests_and_a_full_accept_queue(bpf_lab):
    server, client = pair(bpf_lab)
    server.do(SERVE_UNIX)
    run = watch(bpf_lab, server)
    asked = {}
    for address in addresses(8000)[::2]:
        # One is being served, one is unread, one is idle, and three fill the accept queue.
        server.do(f"backlog=2 listen={address}")
        asked[address] = client.do(f"connect={address} send")["send"]
        server.do("accept recv")
        converse(server, "accept", client, f"connect={address} send")
        converse(server, "accept send", client, f"connect={address} recv")
        client.do(f"connect={address} send " * 3)
    time.sleep(0.03)
    stopping = time.monotonic_ns()
    run.stop().check_sums()
    for address, (first,) in asked.items():
        request, error = row(run, "request", address), error_of(address)
        assert figures(request, "count", "open", "backlog_max") == (0, 5, 3), request
        assert stopping - first.ended - error <= request["open_max_ns"] <= (
            time.monotonic_ns() - first.began + error)


def test_what_was_open_before_the_run_counts(bpf_lab):
    server, client = pair(bpf_lab)
    listening, idle, busy = addresses(8000), addresses(8001), "tcp:127.0.0.1:8002"
    others = {address: pair(bpf_lab) for address in (*listening, *idle)}
    for address, (its_server, its_client) in others.items():
        its_server.do(f"listen={address}")
        if address in idle:
            converse(its_server, "accept recv send", its_client, f"connect={address} send recv")
    server.do(f"listen=tcp:127.0.0.1:8003 listen={busy}")
    client.do(f"connect={busy}")
    asked, = client.do("send")["send"]
    server.do("accept recv")
    client.begin("recv").stays_asleep(30)

    run = watch(bpf_lab, server, client, *sum(others.values(), []))
    slept = client.stays_asleep(20)
    (reply,), (got,) = server.do("send")["send"], client.finish()["recv"]
    for address, (its_server, its_client) in others.items():
        accept, connect = ("", "") if address in idle else ("accept", f"connect={address}")
        converse(its_server, accept + " recv send" * TURNS,
                 its_client, connect + " send recv" * TURNS)
    run.stop().check_sums()
    for kind in "request", "peer":
        assert {address: figures(row(run, kind, address), "count", "open", "unanswered")
                for address in others} == dict.fromkeys(others, (TURNS, 0, 0))
        assert_lengths(row(run, kind, busy), [(reply.began - asked.ended, got.ended - asked.began)],
                       STAMP_ERROR_NS)
    assert row(run, "peer", busy)["waited_ns"] >= slept
    assert figures(row(run, "request", "tcp:127.0.0.1:8003"), "count", "pid") == (0, server.pid)


def test_a_request_budget_has_the_parts_of_the_work(bpf_lab):
    (server, client), database = pair(bpf_lab), Talker(bpf_lab)
    front, back = "tcp:127.0.0.1:8000", "unix:@database"
    database.do(f"listen={back}")
    server.do(f"listen={front}")
    run = watch(bpf_lab, server)
    database.begin("accept recv sleep=12 send close " * TURNS)
    work = f" recv spin=4 sleep=8 connect={back} send recv close send"
    served, _ = converse(server, f"waited accept{work * TURNS} waited",
                         client, f"connect={front}" + " sleep=5 send recv" * TURNS)
    run.stop().check_sums()

    budget, peer = row(run, "request_budget", front), row(run, "peer", back)
    waited = served["waited"][1].result - served["waited"][0].result

    def spent(steps):
        return sum(step.ended - step.began for step in steps)

    assert budget["requests"] == TURNS
    assert budget["total_ns"] == sum(figures(budget, "oncpu_ns", "wait_ns", "sleep_ns"))
    assert budget["oncpu_ns"] >= 0.99 * TURNS * 4 * MS
    assert TURNS * 8 * MS * 0.99 - waited <= budget["sleeps"]["timer"] <= spent(served["sleep"])
    assert TURNS * 12 * MS * 0.99 - waited <= budget["peer_ns"] <= spent(served["recv"][1::2])
    assert budget["peer_ns"] == peer["in_request_ns"] == peer["waited_ns"]


def test_a_connection_that_a_scan_finds_first_is_counted_once(bpf_lab):
    """A new address makes procstat look through all sockets for its listener."""
    server, client = pair(bpf_lab)
    run = watch(bpf_lab, server)
    run.catch_up()
    server.do("listen=tcp:127.0.0.1:8000")
    converse(server, "accept", client, "connect=tcp:127.0.0.1:8000")
    server.do("listen=tcp:127.0.0.1:8001 close")
    run.catch_up()
    converse(server, "recv send", client, "send recv")
    request = row(run.stop().check_sums(), "request", "tcp:127.0.0.1:8000")
    assert figures(request, "count", "connections") == (1, 1)


def test_only_members_sockets_count(bpf_lab):
    (server, client), (other_server, other_client) = pair(bpf_lab), pair(bpf_lab)
    run = watch(bpf_lab, server)
    for port, its_server, its_client in (8000, server, client), (8001, other_server, other_client):
        for address in addresses(port):
            its_server.do(f"listen={address}")
            converse(its_server, "accept recv send", its_client, f"connect={address} send recv")
    run.stop().check_sums()
    assert {request["address"]: request["count"] for request in run.all("request", scope="total")
            } == dict.fromkeys(map(shown, addresses(8000)), 1)
    assert not run.all("peer")


def assert_unmeasured(lab, *options):
    server, client = pair(lab)
    run = lab.watch(*options, "-p", f"{server.pid},{client.pid}")
    server.do("listen=tcp:127.0.0.1:8000")
    converse(server, "accept recv sleep=10 send", client, "connect=tcp:127.0.0.1:8000 send recv")
    run.stop().check_sums()
    assert "requests" in run.one("start")["unmeasured"]
    assert not run.all("request") + run.all("peer") + run.all("request_budget")
    assert {sleep["peer_ns"] for sleep in run.all("sleep")} == {None}


def test_no_requests_leaves_them_unmeasured(bpf_lab):
    assert_unmeasured(bpf_lab, "--no-requests")


def test_ftrace_leaves_them_unmeasured(ftrace_lab):
    assert_unmeasured(ftrace_lab)


@pytest.mark.boot("confidentiality")
def test_lockdown_leaves_them_unmeasured(bpf_lab):
    assert_unmeasured(bpf_lab)
