"""What requests and calls add to a loopback round trip. docs/performance.md has the method."""
import random
import resource
import socket
import statistics
import time
from collections import defaultdict
from pathlib import Path

from tools import BUILD, FLOOR, ROOT, TARGET, WITH_TRACEFS, Pingpong, Tool, spread

BURSTS, BURST_SIZE, SOCKET_CALLS = 12, 500, 4
TRIPS = {"trip": "one thread", "relay": "two processes"}
CASES = [(what, who) for what in TRIPS for who in ("target", "bystander")]
IDLE_CONNECTIONS, IDLE_SECONDS, BATCH = 10_000, 5, 100
PROCSTAT = [BUILD / "procstat", "--backend", "bpf", "--format", "json"]
TOOLS = {
    "floor": ([*FLOOR, "sock_send_length", "sock_recv_length"], 0),
    "procstat": ([*PROCSTAT, TARGET], 0),
    "procstat --no-requests": ([*PROCSTAT, "--no-requests", TARGET], 0),
    "bpftrace": ([*WITH_TRACEFS, "bpftrace", "-q", ROOT / "tests/bench/turns.bt"], 0.3),
}


def measure(workloads):
    """The best of several short bursts: noise only ever adds time."""
    bursts = defaultdict(list)
    for _ in range(BURSTS):
        for what, who in CASES:
            bursts[what, who].append(workloads[who].time(what, BURST_SIZE))
    return {case: min(times) for case, times in bursts.items()}


def compare_trips(workloads, rounds):
    results, shuffler = defaultdict(list), random.Random(1)
    before = measure(workloads)
    for _ in range(rounds):
        for name in shuffler.sample(list(TOOLS), len(TOOLS)):
            tool = Tool(*TOOLS[name])
            try:
                traced = measure(workloads)
            finally:
                tool.stop()
            after = measure(workloads)
            for case in CASES:
                results["bare", case].append(after[case])
                results[name, case].append(traced[case] - (before[case] + after[case]) / 2)
            before = after

    def median(name, *case):
        return statistics.median(results[name, case])

    print(f"{'ns: median (quartiles)':<24}" + "".join(f"{f'{who} {what}':>22}"
                                                      for what, who in CASES))
    for name in "bare", *TOOLS:
        print(f"{name:<24}" + "".join(
            f"{spread(results[name, case], '' if name == 'bare' else '+'):>22}" for case in CASES))
    print()
    for what, label in TRIPS.items():
        target, bystander = (median("procstat", what, who) -
                             median("procstat --no-requests", what, who) for who in workloads)
        print(f"{what} ({label}): the view adds {target:.0f} ns, "
              f"{target / median('bpftrace', what, 'target'):.2f} of bpftrace (goal: at most 0.50)")
        print(f"{what} ({label}): a bystander's socket call takes "
              f"{(bystander - median('floor', what, 'bystander')) / SOCKET_CALLS:+.0f} ns over "
              "floor (goal: at most 30)")


def print_idle_cost(connections):
    tool = Tool([*PROCSTAT, "-i", "1s", TARGET], 0.5)

    def cpu_ns():
        return sum(int(path.read_text().split()[0])
                   for path in Path(f"/proc/{tool.process.pid}/task").glob("*/schedstat"))

    try:
        before = cpu_ns()
        time.sleep(IDLE_SECONDS)
        used = (cpu_ns() - before) / 1e6 / IDLE_SECONDS
        resident, kernel = tool.memory_mb()
    finally:
        tool.stop()
    print(f"{connections:<18}{tool.start_ms:>12.0f}{used:>24.2f}{resident:>20.1f}{kernel:>20.1f}")


def compare_idle_connections(target):
    print(f"\n{'idle connections':<18}{'start, ms':>12}{'CPU, ms per interval':>24}"
          f"{'peak resident, MB':>20}{'in the kernel, MB':>20}")
    print_idle_cost(0)
    clients = []
    while len(clients) < IDLE_CONNECTIONS:
        clients += [socket.create_connection(("127.0.0.1", int(target.greeting.split()[1])))
                    for _ in range(BATCH)]
        target.time("accept", BATCH)
    print_idle_cost(len(clients))
    for client in clients:
        client.close()


def compare_requests(directory, rounds):
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    (directory / "requests").mkdir()
    workloads = {who: Pingpong(directory / "requests", f"bench-{who}", "roundtrip")
                 for who in ("target", "bystander")}
    try:
        compare_trips(workloads, rounds)
        compare_idle_connections(workloads["target"])
    finally:
        for workload in workloads.values():
            workload.close()
