"""Requests to real servers, beside their clients' own counts and clocks."""
import math
import shutil
import socket
import statistics
import subprocess
import time
from functools import partial

import pytest

import clients
from harness import BUILD, wait_until
from talkers import JIFFY_NS, assert_no_loss
from test_postgres import Postgres

pytestmark = pytest.mark.usefixtures("network")

ADDRESS = "127.0.0.1", 8000
CLIENTS = 3
DELAYS = [0, 5, 10, 0, 5] * 7 + [100]  # in ms, for the servers that can be told to take their time
NGINX = """
daemon off; worker_processes 2; pid nginx.pid; events {}
http {
    access_log off; client_body_temp_path body; fastcgi_temp_path fastcgi; proxy_temp_path proxy;
    scgi_temp_path scgi; uwsgi_temp_path uwsgi; sendfile on;
    server { listen 127.0.0.1:8000 %s; root .; }
}"""
NODE = """require("http").createServer((request, response) => setTimeout(
    () => response.end("hello\\n"), request.url.slice(1))).listen(8000, "127.0.0.1")"""


def serve(lab, command):
    def listens():
        with socket.socket() as probe:
            return not probe.connect_ex(ADDRESS)

    pid = lab.popen(command, stdout=subprocess.DEVNULL).pid
    wait_until(listens, "the server")
    return pid


def start_nginx(lab, tls=False):
    if tls:
        subprocess.run("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "
                       "-subj /CN=localhost -keyout key.pem -out cert.pem".split(), check=True,
                       cwd=lab.dir, stderr=subprocess.DEVNULL)
    (lab.dir / "0").write_text("hello\n")
    (lab.dir / "nginx.conf").write_text(
        NGINX % ("ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem" if tls else ""))
    return serve(lab, [BUILD / "root/usr/sbin/nginx", "-p", lab.dir, "-e", "error.log", "-c",
                       "nginx.conf"])


def start_redis(lab):
    return serve(lab, [lab.copy(shutil.which("redis-check-rdb")), "--bind", ADDRESS[0], "--port",
                       ADDRESS[1], "--save", "", "--enable-debug-command", "yes"])


def start_go(lab):
    return serve(lab, [BUILD / "workloads/delayer", "%s:%d" % ADDRESS])


def start_node(lab):
    return serve(lab, ["node", "-e", NODE])


def p99(lengths):
    return sorted(lengths)[math.ceil(0.99 * len(lengths)) - 1]


def assert_agrees(lab, pid, client, delays, turns_each, address=ADDRESS):
    """A client's clock also runs while it waits for a CPU, which may or may not be while the server
    has its request. pytest -rP shows the figures."""
    run = lab.watch("-i", "200ms", "-p", pid)
    turns = clients.run_clients(CLIENTS, client, address, delays)
    assert_no_loss(run.stop().check_sums())
    request = run.one("request", scope="total")
    assert request["count"] == len(turns) == CLIENTS * turns_each
    assert (request["unanswered"], request["dropped"] or 0) == (0, 0)
    for name, of in ("mean", statistics.mean), ("p99", p99):
        low, high = of([turn.ns - turn.waited_ns for turn in turns]), of([ns for ns, _ in turns])
        measured, error = request[f"{name}_ns"], max(0.05 * high, JIFFY_NS)
        print(f"{len(turns)} turns, {name} in us: procstat {measured / 1e3:.0f}, the client "
              f"{high / 1e3:.0f}, or {low / 1e3:.0f} without its waits for a CPU")
        assert low - error <= measured <= high + error, name


@pytest.mark.parametrize("keep_alive", [True, False], ids=["keep-alive", "close"])
@pytest.mark.parametrize("tls", [False, True], ids=["plain", "tls"])
def test_nginx(bpf_lab, tls, keep_alive):
    requests = 500 if keep_alive else 50
    client = partial(clients.http, keep_alive=keep_alive,
                     kind=clients.TlsConnection if tls else clients.Connection)
    handshakes = tls * (1 if keep_alive else requests)
    assert_agrees(bpf_lab, start_nginx(bpf_lab, tls), client, [0] * requests,
                  requests + 2 * handshakes)


@pytest.mark.parametrize("delays", [[0] * 1000, DELAYS], ids=["ping", "queued"])
def test_redis(bpf_lab, delays):
    assert_agrees(bpf_lab, start_redis(bpf_lab), clients.redis, delays, len(delays))


def test_postgres(bpf_lab):
    server = Postgres(bpf_lab)
    try:
        assert_agrees(bpf_lab, server.pid, clients.postgres, DELAYS, len(DELAYS) + 1,
                      f"{server.home}/.s.PGSQL.5432")
    finally:
        server.stop()


@pytest.mark.parametrize("start", [start_go, start_node], ids=["go", "node"])
def test_a_runtime(bpf_lab, start):
    assert_agrees(bpf_lab, start(bpf_lab), clients.http, DELAYS, len(DELAYS))


def findings_of(run):
    return [finding["text"] for finding in run.stop().check_sums().all("finding")]


@pytest.mark.parametrize("start", [start_nginx, start_go, start_node], ids=["nginx", "go", "node"])
def test_an_idle_server_with_open_connections_gets_no_finding(bpf_lab, start):
    pid = start(bpf_lab)
    silent, used = clients.Connection(ADDRESS, []), clients.Connection(ADDRESS, [])
    used.ask(b"GET /0 HTTP/1.1\r\nHost: localhost\r\n\r\n", b"hello\n")
    run = bpf_lab.watch("-p", pid)
    time.sleep(0.7)
    assert not findings_of(run)
    request = run.one("request", scope="total")
    assert (request["count"], request["open"]) == (0, 0)
    silent.close()
    used.close()


def test_a_subscriber_and_a_worker_that_waits_for_jobs_get_no_finding(bpf_lab):
    server = start_redis(bpf_lab)
    cli = ["redis-cli", "-h", ADDRESS[0], "-p", ADDRESS[1]]
    runs = {name: bpf_lab.watch("-p", bpf_lab.popen([*cli, *words]).pid)
            for name, words in (("subscriber", ["subscribe", "news"]),
                                ("worker", ["-r", -1, "blpop", "jobs", 0]))}
    runs["server"] = bpf_lab.watch("-p", server)
    producer = clients.Connection(ADDRESS, [])
    for _ in range(4):
        time.sleep(0.4)
        producer.ask(b"PUBLISH news x\r\n", b"\r\n")
        producer.ask(b"RPUSH jobs x\r\n", b"\r\n")
    producer.close()
    assert {name: findings_of(run) for name, run in runs.items()} == {name: [] for name in runs}
    assert runs["worker"].one("peer", scope="total")["count"] >= 1
