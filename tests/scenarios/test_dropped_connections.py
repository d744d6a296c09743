"""What a full accept queue drops, beside the kernel's count for the test's network namespace."""
import socket
import struct
from pathlib import Path

import pytest

from talkers import Talker, converse, row

pytestmark = pytest.mark.usefixtures("network")

PORT = 8000
ADDRESS, WILDCARD = f"tcp:127.0.0.1:{PORT}", f"tcp:0.0.0.0:{PORT}"
BACKLOG, REFUSED = 8, 4
FILL, DRAIN = f"connect={ADDRESS} " * (BACKLOG + 1), "accept " * (BACKLOG + 1)
OVERFLOW = f"dial={ADDRESS} close " * REFUSED


def listen_overflows():
    names, values, *_ = map(str.split, Path("/proc/thread-self/net/netstat").open())
    return int(values[names.index("ListenOverflows")])


def send_stray_resets(count):
    """As a client that has closed answers each segment still in flight. The first reset ends the
    connection, so the others reach the listener."""
    def header(checksum):
        return struct.pack("!HHIIBBHHH", 9, PORT, 1, 0, 5 << 4, 0x04, 0, checksum, 0)

    summed = socket.inet_aton("127.0.0.1") * 2 + struct.pack("!HH", 6, 20) + header(0)
    with socket.socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_TCP) as raw:
        for _ in range(count):
            raw.sendto(header(-int.from_bytes(summed, "big") % 0xffff), ("127.0.0.1", 0))


def watch(lab, server, interval):
    return lab.watch("-i", interval, "-p", server.pid)


@pytest.mark.parametrize("before, during, afterwards", [
    ("", FILL + OVERFLOW, ""), ("", FILL + OVERFLOW, DRAIN), (FILL, OVERFLOW, DRAIN),
    ("", FILL + OVERFLOW, "unlisten"),
], ids=["stays full", "drains", "was full at the start", "closes"])
def test_overflows_within_one_interval_are_counted(bpf_lab, before, during, afterwards):
    server, client = Talker(bpf_lab), Talker(bpf_lab)
    server.do(f"backlog={BACKLOG} listen={WILDCARD}")
    client.do(before)
    run = watch(bpf_lab, server, "1h")
    client.do(during)
    server.do(afterwards)
    run.stop().check_sums()
    assert row(run, "request", WILDCARD)["dropped"] == listen_overflows() >= REFUSED


def test_overflows_count_while_the_queue_stays_full_and_stray_resets_never(bpf_lab):
    server, client = Talker(bpf_lab), Talker(bpf_lab)
    server.do(f"backlog={BACKLOG} listen={WILDCARD}")
    run = watch(bpf_lab, server, "100ms")
    converse(server, "accept recv send", client, f"connect={ADDRESS} send recv")
    send_stray_resets(50)
    run.catch_up()
    client.do(FILL)
    run.catch_up()
    client.do(OVERFLOW)
    server.do(DRAIN)
    run.catch_up()
    send_stray_resets(50)
    run.stop().check_sums()
    assert row(run, "request", WILDCARD)["dropped"] == listen_overflows() >= REFUSED
