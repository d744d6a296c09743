"""How well --compare tells a change from noise: on many made-up runs, and on real ones."""
import sys

import pytest

from harness import URGENT
from test_compare import changes_of, pair, significant


@pytest.mark.parametrize("options", [
    {}, {"intervals": 6}, {"spread": 0.4}, {"memory": 0.5}, {"memory": 0.8},
    {"memory": 0.5, "intervals": 12},
], ids=["plain", "short", "skewed", "correlated", "drifting", "short-and-correlated"])
def test_like_runs_seldom_show_any_change(tmp_path, options):
    alarms = 0
    for number in range(200):
        changes = changes_of(*pair(tmp_path, number, **options))
        assert len(changes) == 30 and None not in [change["significant"] for change in changes]
        alarms += bool(significant(changes))
    assert alarms <= 0.05 * 200


@pytest.mark.parametrize("figure, factor, found_as", [
    (("request", "mean_ns"), 1.2, ":80"), (("db", "oncpu_ns"), 1.5, "db"),
    (("fsync", "mean_ns"), 1.5, "fsync"), (("request", "count"), 0.7, ":80")])
def test_a_change_past_the_least_is_found(tmp_path, figure, factor, found_as):
    """From one interval to the next, a figure strays by a tenth, and a mean by 7%."""
    found = sum((found_as, figure[1]) in significant(changes_of(
        *pair(tmp_path, number, {figure: factor}, serves=figure[0] == "request")))
        for number in range(100))
    assert found >= 90


# A client, and its child, a server that takes as many milliseconds to answer as it is told.
SERVICE = """
import os, socket, sys, time
listener = socket.create_server(("127.0.0.1", 0))
if not (server := os.fork()):
    client = listener.accept()[0]
    while client.recv(1):
        time.sleep(int(sys.argv[1]) / 1000)
        client.send(b"!")
    sys.exit()
connection = socket.create_connection(listener.getsockname())
listener.close()
print(server, flush=True)
while connection.send(b"?") and connection.recv(1):
    time.sleep(0.02 - time.time() % 0.02)
"""


@pytest.mark.alone
def test_real_runs_differ_only_where_the_workload_did(bpf_lab):
    """The workload keeps its own time, so the machine's speed does not move these figures."""
    lab = bpf_lab
    for file, nap_ms in ("a.jsonl", 10), ("b.jsonl", 10), ("c.jsonl", 13):
        service = lab.popen([*URGENT, sys.executable, "-c", SERVICE, nap_ms])
        server = int(service.stdout.readline())
        lab.launch("-i", "100ms", "-d", "3s", "-o", file, "-p", server).finish()
        service.kill()
    like, unlike = ({(change["subject"], change["name"], change["figure"]): change for change in
                     changes_of(lab.dir / "a.jsonl", lab.dir / file)}["request", "(all)", "mean_ns"]
                    for file in ("b.jsonl", "c.jsonl"))
    assert like["significant"] is False
    assert unlike["significant"] and unlike["worse"]
    assert unlike["after"] - unlike["before"] == pytest.approx(3e6, rel=0.2)
