"""Calls that a client makes, and which of its sleeps are waits for a peer."""
import errno
import itertools

import pytest

from counters import status_of
from harness import CPUS, total, wait_until
from talkers import Talker, assert_lengths, assert_no_loss, converse, figures, row

pytestmark = pytest.mark.usefixtures("network")

MAX_PEERS = 256
TURNS = 5


def test_connects_refusals_and_retransmits(bpf_lab):
    server, client = Talker(bpf_lab), Talker(bpf_lab)
    good, closed, lossy, mute = (f"tcp:127.0.0.1:{port}" for port in range(8000, 8004))
    run = bpf_lab.watch("-i", "100ms", "-p", client.pid)
    server.do(f"listen={good}")
    connects = client.do(f"connect={good} close " * TURNS)["connect"]
    assert client.result(f"connect={closed}") == errno.ECONNREFUSED

    server.do(f"listen={mute}")
    gave_up = client.do(f"connect={mute} send poll=20 close")

    server.do(f"listen={lossy}")
    client.do(f"connect={lossy}")
    server.do("accept deafen")
    asked, = client.do("send")["send"]
    wait_until(lambda: client.result("retransmits"), "a retransmit")
    served, called = converse(server, "hear recv send", client, "recv retransmits")
    assert_no_loss(run.stop().check_sums())

    names = "count", "connects", "unanswered", "retransmits", "open"
    assert {address: figures(row(run, "peer", address), *names)
            for address in (good, closed, mute, lossy)} == {
        good: (0, TURNS, 0, 0, 0), closed: (0, 0, 1, 0, 0), mute: (0, 1, 1, 0, 0),
        lossy: (1, 1, 0, called["retransmits"][0].result, 0)}
    assert 0 < row(run, "peer", good)["connect_ns"] <= sum(
        connect.ended - connect.began for connect in connects)
    assert gave_up["close"][0].began - gave_up["send"][0].ended <= (
        row(run, "peer", mute)["unanswered_ns"]) <= (
        gave_up["close"][0].ended - gave_up["send"][0].began)
    assert_lengths(row(run, "peer", lossy), [(served["send"][0].began - asked.ended,
                                              called["recv"][0].ended - asked.began)])


@pytest.mark.short
def test_datagrams_are_calls_and_a_server_of_them_makes_none(bpf_lab):
    server, client = Talker(bpf_lab), Talker(bpf_lab)
    run = bpf_lab.watch("-i", "100ms", "-p", f"{server.pid},{client.pid}")
    expected = {}
    for host in "udp:127.0.0.1", "udp:::1":
        for port, opening, sending in (5300, "connect", "send"), (5310, "socket", "sendto"):
            answered, repeated, mute, pending = (f"{host}:{port + i}" for i in range(4))
            server.do(f"listen={answered}")
            converse(server, "recvfrom sendto " * TURNS,
                     client, f"{opening}={answered}" + f" {sending} recv" * TURNS + " close")
            server.do(f"listen={repeated}")
            converse(server, "recvfrom recvfrom sendto",
                     client, f"{opening}={repeated} {sending} poll=15 {sending} recv close")
            server.do(f"listen={mute} listen={pending}")
            client.do(f"{opening}={mute} {sending} poll=1 close {opening}={pending} {sending}")
            expected |= {answered: (TURNS, 0, 0), repeated: (1, 1, 0), mute: (0, 1, 0),
                         pending: (0, 0, 1)}
    assert_no_loss(run.stop().check_sums())
    assert expected == {address: figures(row(run, "peer", address, comm=client.name), "count",
                                         "unanswered", "open") for address in expected}
    assert len(run.all("peer", scope="total")) == len(expected) and not run.all("request")


def test_one_thread_writes_and_another_reads(bpf_lab):
    """On one CPU, the reader can have the answer before the writer is back from its send."""
    addresses, turns = ("tcp:127.0.0.1:8000", "unix:@service"), 200
    pairs = {address: (Talker(bpf_lab, CPUS[-1]), Talker(bpf_lab, CPUS[-1]))
             for address in addresses}
    run = bpf_lab.watch("-p", ",".join(str(client.pid) for _, client in pairs.values()))
    for address, (server, client) in pairs.items():
        server.do(f"listen={address}")
        converse(server, "accept" + " recv send" * turns,
                 client, f"connect={address} reader" + " send reply" * turns)
    run.stop().check_sums()
    assert {address: figures(row(run, "peer", address), "count", "open")
            for address in addresses} == dict.fromkeys(addresses, (turns, 0))


def test_a_sleep_is_for_a_peer_only_while_an_answer_is_due(bpf_lab):
    server, ports = Talker(bpf_lab), itertools.count(8000)
    waits = {"read": "read", "poll": "poll recv", "select": "select recv", "epoll": "epoll recv"}
    kinds = "tcp:127.0.0.1:{}", "unix:@service-{}", "udp:127.0.0.1:{}"
    callers = {(kind.format(next(ports)), wait): Talker(bpf_lab)
               for kind in kinds for wait in waits}
    subscribers = {(kinds[0].format(next(ports)), wait): Talker(bpf_lab) for wait in waits}
    sender = Talker(bpf_lab)
    everyone = [*callers.values(), *subscribers.values(), sender]
    run = bpf_lab.watch("-p", ",".join(str(talker.pid) for talker in everyone))
    bounds = {}
    for (address, wait), client in (callers | subscribers).items():
        datagrams = address.startswith("udp")
        server.do(f"listen={address}")
        client.do(f"connect={address}")
        if (address, wait) in subscribers:
            converse(server, "accept recv send", client, "send poll=0")
            client.do("recv")
            client.begin(waits[wait])
        else:
            client.begin(f"send {waits[wait]}")
            server.do("recvfrom" if datagrams else "accept recv")
        slept = client.stays_asleep(10)
        server.do("sendto" if datagrams else "send")
        step, = client.finish()[wait]
        bounds[client] = slept, step.ended - step.began
    server.do("listen=tcp:127.0.0.1:9000")
    sender.do("connect=tcp:127.0.0.1:9000")
    sender.do("send")
    sender.stays_asleep(15)  # on its standard input
    sender.do("send sleep=15 send")
    run.stop().check_sums()

    def slept(talker, field):
        return total(run.all("sleep", scope="total", pid=talker.pid), field)

    for (address, wait), client in callers.items():
        low, high = bounds[client]
        assert low <= slept(client, "peer_ns") <= high, (address, wait)
        assert row(run, "peer", address)["waited_ns"] == slept(client, "peer_ns")
    # Their connects can sleep for a moment.
    for client in subscribers.values():
        assert slept(client, "idle_ns") >= bounds[client][0]
    for client in *subscribers.values(), sender:
        assert slept(client, "peer_ns") <= run.one("peer", scope="total",
                                                   comm=client.name)["connect_ns"]


@pytest.mark.host
@pytest.mark.flood
def test_100000_destinations_take_bounded_memory(bpf_lab):
    """They are all addresses of the loopback device in the test's own network namespace."""
    destinations, server, client = 100_000, Talker(bpf_lab), Talker(bpf_lab)
    server.do("listen=udp:0.0.0.0:5300")
    run = bpf_lab.watch("-i", "100ms", "-p", client.pid)

    def resident_kb():
        run.catch_up()
        return int(status_of(run.pid)["RssAnon"].split()[0])

    client.do("socket=udp:127.1.0.0:5300 spray=1000")
    before = resident_kb()
    client.do(f"spray={destinations - 1000}")
    assert resident_kb() - before < 512
    run.stop().check_sums()
    assert run.one("end")["lost"]["addresses"] == destinations - MAX_PEERS
    named = {peer["address"] for peer in run.all("peer", scope="total")}
    assert "(other)" in named and len(named) <= MAX_PEERS + 1
