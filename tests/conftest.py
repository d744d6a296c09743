"""Chooses the tests that belong on this machine, and ends a run with one plain line of totals."""
import json
import os

BOOT = os.environ.get("PROCSTAT_GUEST")


def belongs_here(item):
    boot = item.get_closest_marker("boot")
    if boot:
        return BOOT in boot.args
    return BOOT is None or (BOOT == "plain" and not item.get_closest_marker("host"))


def pytest_collection_modifyitems(items):
    items[:] = filter(belongs_here, items)


def pytest_addoption(parser):
    parser.addoption("--outcomes", help="write the names of the tests, by outcome, to this file")


def pytest_unconfigure(config):
    stats = config.pluginmanager.get_plugin("terminalreporter").stats
    kinds = {"passed": ["passed"], "failed": ["failed", "error"], "skipped": ["skipped"]}
    outcomes = {name: [report.nodeid for kind in among for report in stats.get(kind, [])]
                for name, among in kinds.items()}
    if config.getoption("outcomes"):
        with open(config.getoption("outcomes"), "w") as file:
            json.dump(outcomes, file)
    else:
        print(", ".join(f"{len(tests)} {name}" for name, tests in outcomes.items()))
