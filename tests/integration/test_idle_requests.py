"""Requests that wait in ways that look idle: on a timer, for a child, or inside asyncio."""
import re
import socket
import sys

import pytest

from drivers import Workload
from harness import PATIENCE, ROOT

SERVER = ROOT / "tests/integration/corpus/idle_requests.py"


@pytest.mark.alone
@pytest.mark.parametrize("mode, cause, words", [
    ("timer", "sleep", r"asleep on a timer\. .* the function back_off "),
    ("child", "sleep", r"asleep until a child ended\. .* the function convert "),
    ("loop-timer", "sleep", r"asleep on a timer\. .* the function back_off "),
    ("loop-pool", "lock", "inside its runtime while its threads were idle")])
def test_a_request_that_looks_idle_is_a_finding(bpf_lab, mode, cause, words):
    listener = socket.create_server(("127.0.0.1", 0))
    server = Workload(bpf_lab.popen(
        [sys.executable, SERVER, mode, listener.fileno()], pass_fds=[listener.fileno()]),
        "python", False)
    clients = [socket.create_connection(listener.getsockname(), PATIENCE) for _ in range(4)]
    run = bpf_lab.watch("--profile", "-p", server.pid)
    for _ in range(8):
        for client in clients:
            client.send(b"?")
        for client in clients:
            client.recv(1)
    assert re.search(words, run.stop().check_sums().one("finding", cause=cause)["text"])
