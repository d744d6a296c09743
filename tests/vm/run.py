"""Runs the scenarios on Debian's kernels, side by side. Other arguments go to pytest."""
import argparse
import json
import os
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from guest import GuestDied, run_in_guest
from kernel import CACHE, META_PACKAGES, prepare

# "plain" runs the whole suite. The others run the tests that are marked for them.
BOOTS = {
    "plain": {},
    "integrity": {"arguments": "lockdown=integrity", "seconds": 180},
    "confidentiality": {"arguments": "lockdown=confidentiality", "seconds": 180},
    "plain-timer": {"arguments": "nolapic", "cpus": 1, "seconds": 180},
    "systemd": {"seconds": 400},
    "many-cpus": {"arguments": "possible_cpus=256", "seconds": 400},
}
NO_TESTS = 5  # pytest's status when -k leaves none for this boot


def new_job(name):
    shutil.rmtree(CACHE / name, ignore_errors=True)
    (CACHE / name).mkdir()
    return CACHE / name


def run_boot(series, kernel, boot, pytest_args):
    """Returns the names of the tests by outcome."""
    job, began = new_job(f"{series}-{boot}"), time.monotonic()
    command = ["env", f"PROCSTAT_GUEST={boot}", "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1", sys.executable,
               "-m", "pytest", "tests/scenarios", "--outcomes=/run/job/outcomes", *pytest_args]
    outcomes = {"passed": [], "failed": [], "skipped": []}
    try:
        status, output = run_in_guest(*kernel, job, command, **BOOTS[boot])
    except GuestDied as death:
        status, output = 1, str(death)
    if (job / "outcomes").exists():
        outcomes = json.loads((job / "outcomes").read_text())
    if status and not outcomes["failed"] and not (status == NO_TESTS and pytest_args):
        outcomes["failed"].append("the guest")
    print(f"== Linux {series}, {boot}: {time.monotonic() - began:.0f} s\n{output}", flush=True)
    return outcomes


def a_death_is_noticed(kernel):
    try:
        run_in_guest(*kernel, new_job("crash"), ["sh", "-c", "echo c >/proc/sysrq-trigger"],
                     seconds=120)
    except GuestDied as death:
        return "Kernel panic" in str(death)
    return False


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--kernel", choices=META_PACKAGES, action="append")
    parser.add_argument("--boot", choices=BOOTS, action="append")
    options, pytest_args = parser.parse_known_args()
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    kernels = {series: prepare(series) for series in options.kernel or META_PACKAGES}
    with ThreadPoolExecutor(2) as pool:
        jobs = [pool.submit(run_boot, series, kernel, boot, pytest_args)
                for boot in options.boot or BOOTS for series, kernel in kernels.items()]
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
