"""Chooses the tests that belong on this machine, and ends a run with one plain line of totals."""
import fcntl
import json
import os
import signal

import pytest

import lane

pytest_plugins = ["labs"]

# With this, procstat aborts if its code asks a record for a field that the record's type lacks.
os.environ["PROCSTAT_STRICT"] = "1"

BOOT = os.environ.get("PROCSTAT_GUEST")
# Tests of one kind run side by side, but for the last kind.
KINDS = ["ordinary", "flood", "alone"]


def belongs_here(item):
    boot = item.get_closest_marker("boot")
    if BOOT == "counts":
        return item.get_closest_marker("counts")
    if BOOT == "short":
        short = item.get_closest_marker("short") or item.get_closest_marker("counts")
        return short and short.args in ((), (os.uname().machine,))
    if boot:
        return BOOT in boot.args
    return BOOT is None or (BOOT == "plain" and not item.get_closest_marker("host"))


def kind_of(item):
    return next((kind for kind in reversed(KINDS) if item.get_closest_marker(kind)), "ordinary")


def pytest_itemcollected(item):
    if item.path.parent.name == "integration":
        item.add_marker("lengthy")


def pytest_collection_modifyitems(items):
    items[:] = sorted(filter(belongs_here, items), key=lambda item: KINDS.index(kind_of(item)))


@pytest.fixture(autouse=True)
def turn(request, tmp_path_factory):
    """Waits until no test of another kind is running."""
    kind = lane.current = kind_of(request.node)
    if "tracefs" in request.fixturenames:
        lane.require_alone("compares the state of tracefs")
    if not hasattr(request.config, "workerinput"):
        yield
        return
    locks = tmp_path_factory.getbasetemp().parent
    with open(locks / kind, "w") as own:
        with open(locks / "gate", "w") as gate:
            fcntl.flock(gate, fcntl.LOCK_EX)
            for other in set(KINDS) - {kind}:
                with open(locks / other, "w") as theirs:
                    fcntl.flock(theirs, fcntl.LOCK_EX)
            fcntl.flock(own, fcntl.LOCK_EX if kind == "alone" else fcntl.LOCK_SH)
        yield


def pytest_configure():
    # Under nohup procstat would ignore SIGHUP too, and the tests end runs with it.
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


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
