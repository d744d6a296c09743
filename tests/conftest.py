"""Chooses the tests that belong on this machine, and ends a run with one plain line of totals."""
import fcntl
import json
import os

import pytest

pytest_plugins = ["labs"]

BOOT = os.environ.get("PROCSTAT_GUEST")
# Their tests count, and wait mostly for the kernel to detach, so two can run at once.
UNTIMED_FILES = {"test_calls.py", "test_chain.py", "test_docs.py", "test_func.py",
                 "test_output.py", "test_replay.py", "test_reports.py", "test_rights.py",
                 "test_spawn.py", "test_symbols.py", "test_unit.py", "test_usage.py"}


def belongs_here(item):
    boot = item.get_closest_marker("boot")
    if boot:
        return BOOT in boot.args
    return BOOT is None or (BOOT == "plain" and not item.get_closest_marker("host"))


def runs_alone(item):
    return bool(item.path.name not in UNTIMED_FILES or item.get_closest_marker("alone")
                or "tracefs" in item.fixturenames)


def pytest_collection_modifyitems(items):
    items[:] = sorted(filter(belongs_here, items), key=runs_alone)


@pytest.fixture(autouse=True)
def turn(request):
    with open(__file__) as lock:
        if not BOOT:
            fcntl.flock(lock, fcntl.LOCK_EX if runs_alone(request.node) else fcntl.LOCK_SH)
        yield


def pytest_addoption(parser):
    parser.addoption("--outcomes", help="write the names of the tests, by outcome, to this file")


def pytest_unconfigure(config):
    if hasattr(config, "workerinput"):
        return
    stats = config.pluginmanager.get_plugin("terminalreporter").stats
    kinds = {"passed": ["passed"], "failed": ["failed", "error"], "skipped": ["skipped"]}
    outcomes = {name: [report.nodeid for kind in among for report in stats.get(kind, [])]
                for name, among in kinds.items()}
    if config.getoption("outcomes"):
        with open(config.getoption("outcomes"), "w") as file:
            json.dump(outcomes, file)
    else:
        print(", ".join(f"{len(tests)} {name}" for name, tests in outcomes.items()))
