"""What the default view takes from an nginx that is at its limit."""
import random
import re
import socket
import statistics
import subprocess
import time
from collections import defaultdict

from tools import BUILD, CPUS, DEFAULT_HOOKS, FLOOR, ROOT, TARGET, WITH_TRACEFS, Tool

TOOLS = {
    "nothing": ["sh", "-c", "echo; exec cat"],
    "floor": [*FLOOR, *DEFAULT_HOOKS],
    "procstat": [BUILD / "procstat", "--backend", "bpf", TARGET],
    "procstat --no-requests": [BUILD / "procstat", "--backend", "bpf", "--no-requests", TARGET],
    "bpftrace": [*WITH_TRACEFS, "bpftrace", "-q", ROOT / "tests/bench/cpu.bt"],
}


def requests_a_second(port):
    output = subprocess.check_output(["wrk", "-t1", "-c32", "-d1s", f"http://127.0.0.1:{port}/"])
    return float(re.search(rb"Requests/sec: *(\S+)", output)[1])


def take_turns(port, rounds):
    """Each turn's change from the two untraced ones around it, in percent."""
    changes, shuffler = defaultdict(list), random.Random(1)
    bare = [requests_a_second(port)]
    for _ in range(rounds):
        for name in shuffler.sample(list(TOOLS), len(TOOLS)):
            tool = Tool(TOOLS[name], 0.3)
            try:
                traced = requests_a_second(port)
            finally:
                tool.stop()
            bare.append(requests_a_second(port))
            changes[name].append(100 * (traced / statistics.mean(bare[-2:]) - 1))
    return bare, changes


def compare_nginx(directory, rounds):
    (home := directory / "nginx").mkdir()
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    nginx = subprocess.Popen(["taskset", "-c", str(CPUS[-1]), ROOT / "tests/nginx.sh", home,
                              str(port), TARGET])
    try:
        while nginx.poll() is None and not (home / "nginx.pid").exists():
            time.sleep(0.01)
        bare, changes = take_turns(port, rounds)
    finally:
        nginx.terminate()
        nginx.wait()
    print(f"nginx under wrk, {statistics.median(bare):.0f} requests a second untraced; change in %")
    for name, values in changes.items():
        low, middle, high = statistics.quantiles(values, n=4)
        print(f"{name:<24}{middle:+.1f} ({low:+.1f}..{high:+.1f})")
    print("(goal: procstat within 4%)")
