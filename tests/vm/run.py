"""Runs the scenarios on Debian's kernels, side by side. Other arguments go to pytest."""
import argparse
import json
import os
import shutil
import sys
import time
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from builds import PYTHON_CACHE, build_for_arm64, build_with_other_compilers, compile_python
from guest import GuestDied, run_in_guest
from kernel import CACHE, ROOT, SOURCES, prepare, root_of, source_of

# "plain" runs the whole suite. The others run the tests that are marked for them.
BOOTS = {
    "plain": {},
    "short": {"seconds": 1200},
    "counts": {"seconds": 600},
    "integrity": {"arguments": "lockdown=integrity", "seconds": 300},
    "confidentiality": {"arguments": "lockdown=confidentiality", "seconds": 300},
    "plain-timer": {"arguments": "nolapic", "cpus": 1, "seconds": 300},
    "systemd": {"seconds": 900},
    "many-cpus": {"arguments": "possible_cpus=256", "seconds": 400},
}
# With other_compilers, it runs a procstat that the other Debian's gcc and clang have built.
Guest = namedtuple("Guest", "kernel boot other_compilers", defaults=[False])
# The longest come first, so that the two that run at a time end together.
FULL_PLAN = [
    Guest("newest", "plain"), Guest("6.1", "plain"), Guest("arm64", "short"),
    Guest("newest", "short", True), Guest("6.1", "short", True),
    Guest("6.12", "short"), Guest("6.1-rt", "short"), Guest("5.10", "short"),
    Guest("newest", "systemd"), Guest("6.1", "systemd"),
    Guest("newest", "confidentiality"), Guest("6.12", "confidentiality"),
    Guest("6.1", "confidentiality"), Guest("newest", "integrity"), Guest("6.1", "integrity"),
    Guest("6.1", "plain-timer"), Guest("6.1", "many-cpus"),
]
COUNTS_PLAN = [
    Guest("arm64", "counts"), Guest("newest", "counts", True), Guest("6.1", "counts", True),
    Guest("newest", "counts"), Guest("6.1", "counts"), Guest("5.10", "counts"),
]
NO_TESTS = 5  # pytest's status when -k leaves none for this boot


def new_job(name):
    shutil.rmtree(CACHE / name, ignore_errors=True)
    (CACHE / name).mkdir(parents=True)
    return CACHE / name


def settings_for(guest, kernel):
    """The guest's environment. Makes the build that it runs, if that is not this machine's own."""
    settings = {"PROCSTAT_GUEST": guest.boot, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1,
                "PYTHONDONTWRITEBYTECODE": 1,
                "PYTHONPYCACHEPREFIX": PYTHON_CACHE / root_of(kernel.arch).relative_to("/")}
    if kernel.arch == "arm64":
        settings["PROCSTAT_BUILD"] = ROOT / "build/arm64"
    elif guest.other_compilers:
        settings["PROCSTAT"] = settings["PROCSTAT_STATIC"] = build_with_other_compilers()
    elif guest.kernel == "5.10":
        settings["PROCSTAT"] = ROOT / "build/static/procstat"
    return [f"{variable}={value}" for variable, value in settings.items()]


def run_guest(guest, kernel, pytest_args):
    """Returns the names of the tests by outcome."""
    title = [guest.kernel, guest.boot, *["other-compilers"] * guest.other_compilers]
    command = ["env", *settings_for(guest, kernel), "python3", "-m", "pytest",
               "tests/scenarios", "--outcomes=/run/job/outcomes", *pytest_args]
    job, began = new_job("-".join(title)), time.monotonic()
    outcomes = {"passed": [], "failed": [], "skipped": []}
    try:
        status, output = run_in_guest(kernel, job, command, **BOOTS[guest.boot])
    except GuestDied as death:
        status, output = 1, str(death)
    if (job / "outcomes").exists():
        outcomes = json.loads((job / "outcomes").read_text())
    if status and not outcomes["failed"] and not (status == NO_TESTS and pytest_args):
        outcomes["failed"].append("the guest")
    print(f"== {', '.join(title)}: {time.monotonic() - began:.0f} s\n{output}", flush=True)
    return outcomes


def a_death_is_noticed(kernel):
    try:
        run_in_guest(kernel, new_job("crash"), ["sh", "-c", "echo c >/proc/sysrq-trigger"],
                     seconds=120)
    except GuestDied as death:
        return "Kernel panic" in str(death)
    return False


def choose(options):
    """With both kernels and boots, every pair of them. With one, that part of the plan."""
    kernels, boots = options.kernel, options.boot
    if kernels and boots:
        return [Guest(name, boot, options.other_compilers) for boot in boots for name in kernels]
    return [guest for guest in (COUNTS_PLAN if boots == ["counts"] else FULL_PLAN)
            if guest.kernel in (kernels or [guest.kernel]) and guest.boot in (boots or [guest.boot])
            and guest.other_compilers >= options.other_compilers]


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--kernel", action="append",
                        help=f"one of {', '.join(SOURCES)}; or SUITE:PACKAGE, with --boot")
    parser.add_argument("--boot", choices=BOOTS, action="append")
    parser.add_argument("--other-compilers", action="store_true",
                        help="only with a build from the other Debian's gcc and clang")
    options, pytest_args = parser.parse_known_args()
    plan = choose(options)
    if not plan or not all(guest.kernel in SOURCES or ":" in guest.kernel for guest in plan):
        parser.error("no such guest; --help lists the kernels")
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    names = list(dict.fromkeys(guest.kernel for guest in plan))
    compile_python(Path("/"))
    if any(source_of(name).arch == "arm64" for name in names):
        build_for_arm64()
    with ThreadPoolExecutor(2) as pool:
        kernels = dict(zip(names, pool.map(prepare, names)))
        jobs = [pool.submit(run_guest, guest, kernels[guest.kernel], pytest_args) for guest in plan]
        noticed = pool.submit(a_death_is_noticed, next(iter(kernels.values())))
    outcomes = {name: [test for job in jobs for test in job.result()[name]]
                for name in ("passed", "failed", "skipped")}
    outcomes["passed" if noticed.result() else "failed"].append("a guest's death is noticed")
    # What the host's kernel cannot do is skipped there, so it has to run somewhere here.
    outcomes["failed"] += [f"{test} ran in no guest" for test in
                           sorted(set(outcomes["skipped"]) - set(outcomes["passed"]))]
    for test in outcomes["failed"]:
        print("FAILED", test)
    print(", ".join(f"{len(tests)} {name}" for name, tests in outcomes.items()))
    return bool(outcomes["failed"])


if __name__ == "__main__":
    sys.exit(main())
