"""The metrics in Debian's promtool, node_exporter and Prometheus, on loopback."""
import json
import re
import subprocess
import sys
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode

import pytest

from counters import assert_on_cpu
from harness import BUILD, FIXTURE, PROCSTAT, ROOT, wait_until
from made_up import blame, calls, group, grouped_run, requests, save, seconds
from test_nginx import free_port

TOOLS = BUILD / "root/usr/bin"
PAGE = (ROOT / "docs/prometheus.md").read_text()
# A server that is its own client, under the name that it is given.
SERVER = """
import socket, sys, time
with open("/proc/self/comm", "w") as comm:
    comm.write(sys.argv[1])
listener = socket.create_server(("127.0.0.1", 0))
client = socket.create_connection(listener.getsockname())
server, _ = listener.accept()
while True:
    for sender, receiver in (client, server), (server, client):
        sender.send(b"x")
        receiver.recv(1)
    time.sleep(0.05)
"""


def assert_promtool_accepts(path):
    result = subprocess.run([TOOLS / "promtool", "check", "metrics"], stdin=path.open(),
                            capture_output=True, text=True)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")


def test_promtool_accepts_every_view_and_the_docs_name_each_metric(bpf_lab):
    bpf_lab.start([PROCSTAT, "--replay", FIXTURE, "-o", "all.prom"]).finish()
    bpf_lab.run_hostile_names("--failed", "-s", "--per-process", "-o", "hostile.prom")
    stall = {"type": "stall", "start_ns": 0, "total_ns": 10**8, "comm": "app", "cause": "lock"}
    gc = {"type": "gc", "pid": 1, "proc_id": 1, "comm": "java", "count": 1, "pause_ns": 10**6}
    save(bpf_lab.dir / "sockets.jsonl",
         [stall, *seconds([requests(2, 5, address='/a"\\\n'), calls(1, 1), gc])])
    bpf_lab.start([PROCSTAT, "--replay", "sockets.jsonl", "-o", "sockets.prom"]).finish()
    grouped_run(bpf_lab.dir / "groups.jsonl",
                [[group('a"\\\n', 1, 1, write_bytes=0, sleeps={"disk": 1}), blame("a", "b", 1)]])
    bpf_lab.start([PROCSTAT, "--replay", "groups.jsonl", "-o", "groups.prom"]).finish()
    names = set()
    for path in bpf_lab.dir.glob("*.prom"):
        assert_promtool_accepts(path)
        names |= set(re.findall(r"^# TYPE procstat_(\w+)", path.read_text(), re.M))
    rows = re.findall(r"^\| (`[a-z].*?) \|", PAGE, re.M)
    assert names == set(re.findall(r"`(\w+)`", " ".join(rows)))


def start_prometheus(lab):
    """Returns a function that asks it, and gives None until it is up."""
    exporter, port = free_port(), free_port()
    (lab.dir / "prometheus.yml").write_text(json.dumps({"scrape_configs": [{
        "job_name": "node", "scrape_interval": "250ms",
        "static_configs": [{"targets": [f"127.0.0.1:{exporter}"]}]}]}))
    lab.start([TOOLS / "prometheus-node-exporter", f"--web.listen-address=127.0.0.1:{exporter}",
               "--collector.disable-defaults", "--collector.textfile",
               f"--collector.textfile.directory={lab.dir}"])
    lab.start([TOOLS / "prometheus", f"--web.listen-address=127.0.0.1:{port}",
               "--config.file=prometheus.yml", "--storage.tsdb.path=data"])

    def query(text):
        connection = HTTPConnection("127.0.0.1", port, timeout=30)
        try:
            connection.request("GET", "/api/v1/query?" + urlencode({"query": text}))
        except ConnectionRefusedError:
            return None
        with connection.getresponse() as answer:
            assert answer.status in (200, 503), answer.read()
            if answer.status == 200:
                return [float(each["value"][1]) for each in json.load(answer)["data"]["result"]]
    return query


@pytest.mark.alone
def test_a_query_gives_the_workloads_cpu_time(bpf_lab):
    query = start_prometheus(bpf_lab)
    name = bpf_lab.new_name()
    works = [bpf_lab.workload("burn", "spin", 600, name=name) for _ in range(2)]
    parked = bpf_lab.workload("stall", "parked", 600_000).go()
    server = bpf_lab.new_name()
    comm = Path(f"/proc/{bpf_lab.popen([sys.executable, '-c', SERVER, server]).pid}/comm")
    wait_until(lambda: comm.read_text().strip() == server, "the server's name")
    run = bpf_lab.watch("-i", "100ms", "-sb", "-o", "-", "-o", "run.prom", name, parked.name,
                        server)
    wait_until(lambda: query("procstat_running") == [1], "a first scrape")
    kernel = []
    for work in works:  # the first is gone before the second begins
        kernel.append(work.measured_work())
        work.end()
    run.stop()
    wait_until(lambda: query("procstat_running") == [0], "the last figures")

    seconds, = query(f'sum(procstat_oncpu_seconds_total{{comm="{name}"}})')
    assert_on_cpu(seconds * 1e9, sum(k.cpu_ns for k in kernel), sum(k.steal_ns for k in kernel))
    assert query("node_textfile_scrape_error") == [0]
    examples = re.findall(r"```promql\n(.*?)```", PAGE, re.S)
    assert len(examples) >= 4
    for example in examples:  # an alert is to be silent, though its figure exists
        assert query(example.split(" > ")[0])
        assert " > " not in example or query(example) == []
