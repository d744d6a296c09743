"""What holds of the optional views' records in any run."""
from collections import Counter

OWNER = ("proc_id", "tid")
SLEEPS = ("sleep_ns", "count", "idle_ns", "peer_ns")
ADDRESS = ("address", "protocol", "netns")
TURNS = ("upload_ns", "transfer_ns", "unanswered", "unanswered_ns")
CALL_PARTS = ("oncpu_ns", "wait_ns", "throttled_ns", "sleep_ns")
LONGEST_TICK_NS = 10_000_000  # the most that one switch which the kernel hid from tracers can hide
# For each type of record: the fields that tell one from another, and those that add up.
VIEWS = {
    "syscall": (("name", "abi"), ("calls", "errors", "restarts", "oncpu_ns", "offcpu_ns")),
    "func": (("symbol", "object"), ("calls", "untimed", "self_ns", "offcpu_ns", "overhead_ns",
                                    "open", "open_ns")),
    "stage": (("index",), ()),
    "chain": ((), ("started", "completed", "abandoned", "abandoned_ns", "open", "open_ns")),
    "count": (("probe", "proc_id", "tid"), ("hits",)),
    "blame": (("proc_id", "by_id", "by_pid"), ("wait_ns",)),
    "budget": (OWNER, ("thread_ns", "oncpu_ns", "wait_ns", "throttled_ns", "steal_ns", "sleep_ns",
                       "user_ns", "system_ns", "minor_faults", "major_faults")),
    "sleep": ((*OWNER, "reason", "syscall"), SLEEPS),
    "wait": ((), ()),
    "wakeup": ((*OWNER, "reason", "syscall", "object", "by_context", "by_id", "by_tid"), SLEEPS),
    "process_syscall": ((*OWNER, "name", "abi"), ("calls", "errors", "oncpu_ns", "offcpu_ns")),
    "request": (ADDRESS, (*TURNS, "queued_ns", "connections", "dropped")),
    "request_budget": (ADDRESS, ("requests", "total_ns", "oncpu_ns", "throttled_ns", "sleep_ns",
                                 "peer_ns", "idle_ns")),
    "peer": ((*ADDRESS, "comm"), (*TURNS, "connects", "connect_ns", "retransmits", "waited_ns",
                                  "in_request_ns")),
}


def check_distribution(record):
    assert sum(count for _, _, count in record["buckets"]) == record["count"]
    assert sum(count for _, _, count in record.get("linear_buckets", record["buckets"])) == (
        record["count"])
    if record["count"]:
        order = [record[f"{name}_ns"] for name in ("min", "p50", "p90", "p99", "p999", "max")]
        assert order == sorted(order) and order[0] <= record["mean_ns"] <= order[-1]
        assert record["buckets"][0][0] <= order[0] and order[-1] < record["buckets"][-1][1]


def check_budgets(run):
    """A budget agrees with the records that it sums up."""
    parts = Counter()
    for record in run.records:
        if record.get("scope") == "total" and record["type"] in ("budget", "sleep", "cpu"):
            for name in "sleep_ns", "oncpu_ns":
                sign = -1 if record["type"] == "budget" else 1
                parts[record["proc_id"], record.get("tid"), name] += sign * record.get(name, 0)
    assert not any(parts.values())


def check_profile(run):
    """The stacks of each state, and of each kind of sleep, add up to the budget exactly."""
    parts = Counter()
    for stack in run.all("stack"):
        parts[stack["reason"] or stack["state"], stack["syscall"], stack["idle"]] += (
            stack["total_ns"])
    for budget in run.all("budget", scope="total"):
        parts["running", None, False] -= budget["oncpu_ns"]
        parts["waiting", None, False] -= budget["wait_ns"]
    for sleep in run.all("sleep", scope="total"):
        parts[sleep["reason"], sleep["syscall"], True] -= sleep["idle_ns"]
        parts[sleep["reason"], sleep["syscall"], False] -= sleep["sleep_ns"] - sleep["idle_ns"]
    assert not any(parts.values()), parts


def check_slow_calls(run):
    """A call's wait is what is left of its length after its on-CPU time and its sleeps. The budget
    measures waits for itself, so a sleep or a slice that a call missed makes its wait too long."""
    budgets = Counter()
    for budget in run.all("budget", scope="total"):
        budgets.update({(budget["proc_id"], part): budget[part] or 0 for part in CALL_PARTS})
    for call in run.all("slow") + run.all("slowest"):
        if call["oncpu_ns"] is None:
            continue
        for part in CALL_PARTS:
            assert (call[part] or 0) <= budgets[call["proc_id"], part] + LONGEST_TICK_NS, call
        assert call["interrupt_ns"] <= call["oncpu_ns"]
        if call.get("stages_ns") and (call["finished"] or call["abandoned"]):
            assert sum(call["stages_ns"]) == call["total_ns"]


def check_turns(run):
    """The parts of requests, calls and sleeps fit in their wholes."""
    for request in run.all("request", scope="total"):
        assert request["queued_ns"] + request["upload_ns"] <= request["total_ns"], request
    for peer in run.all("peer", scope="total"):
        assert peer["upload_ns"] <= peer["total_ns"] and peer["in_request_ns"] <= peer["waited_ns"]
    for record in run.all("sleep", scope="total") + run.all("request_budget", scope="total"):
        assert (record["idle_ns"] or 0) + (record.get("peer_ns") or 0) <= record["sleep_ns"], record


def check_views(run):
    """Intervals add up to the totals exactly, bucket by bucket."""
    for kind, (keys, counters) in VIEWS.items():
        sums = {"interval": Counter(), "total": Counter()}
        for record in run.all(kind):
            figures = {name: record.get(name) for name in counters} | record.get("errnos", {})
            if "buckets" in record:
                check_distribution(record)
                figures |= {low: count for low, _, count in record["buckets"]}
                figures |= {name: record[name] for name in ("count", "total_ns")}
            key = tuple(record.get(name) for name in keys)
            sums[record["scope"]].update({(key, name): n for name, n in figures.items() if n})
        assert sums["interval"] == sums["total"]
    check_budgets(run)
    check_slow_calls(run)
    check_turns(run)
    if "profile" in run.one("start")["views"]:
        check_profile(run)
    # Each chain record is followed by its stages, which have its count and add up to it.
    stages = iter(run.all("stage"))
    for chain in run.all("chain"):
        own = [next(stages) for _ in chain["steps"][1:]]
        assert {stage["count"] for stage in own} == {chain["completed"]}
        assert sum(stage["total_ns"] for stage in own) == chain["total_ns"]
    nodes = {tuple(node["stack"]): node for node in run.all("call")}
    within = Counter()
    for node in run.all("call"):
        assert len(node["stack"]) == 1 or tuple(node["stack"][:-1]) in nodes
        assert 0 <= node["self_ns"] <= node["total_ns"]
        within[tuple(node["stack"][:-1])] += node["total_ns"]
        within[tuple(node["stack"])] += node["self_ns"] - node["total_ns"]
    assert not any(ns for stack, ns in within.items() if stack)
