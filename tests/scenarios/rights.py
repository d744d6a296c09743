"""Skips a test that needs what this machine does not allow, as in an ordinary container."""
import functools
import os
import re
import subprocess

import pytest

# Anything else that keeps a back end from working is a fault, and fails the tests.
# A guest allows everything that its kernel has.
NOT_ALLOWED = re.compile("too old" if "PROCSTAT_GUEST" in os.environ else
                         "too old|no permission|is refused|PID namespace|no BTF|no tracefs|lockdown"
                         "|tracefs is not mounted|tracefs cannot be written")
# Helpers that the tests start workloads and procstat under, and a harmless trial of each.
TRIALS = {
    "unshare": ["unshare", "--mount", "--pid", "--fork", "true"],
    "chrt": ["chrt", "--fifo", "1", "true"],
    "--ambient-caps=-all,+bpf": ["setpriv", "--inh-caps=+bpf", "true"],
    "--ambient-caps=-all,+perfmon": ["setpriv", "--inh-caps=+perfmon", "true"],
    "--ambient-caps=-all,+bpf,+perfmon": ["setpriv", "--inh-caps=+bpf,+perfmon", "true"],
}


@functools.cache
def refusal(procstat, backend):
    """Why this machine does not allow root that back end, or None."""
    said = subprocess.run([procstat, "--backend", backend, "-q", "--", "true"],
                          capture_output=True, text=True)
    cause = said.stderr.removeprefix("procstat: ").split(";")[0]
    return cause if said.returncode and NOT_ALLOWED.search(cause) else None


def skip_without(procstat, backend):
    if cause := refusal(procstat, backend):
        pytest.skip(f"no {backend} here: {cause}")


def skip_if_forbidden(procstat, errors):
    """For what a run has said on standard error."""
    if "cannot read the kernel's tracepoints" in errors:
        skip_without(procstat, "ftrace")
    for backend in ("bpf", "ftrace") if NOT_ALLOWED.search(errors) else ():
        if (cause := refusal(procstat, backend)) and cause in errors:
            pytest.skip(f"no {backend} here: {cause}")


@functools.cache
def is_allowed(helper):
    return subprocess.run(TRIALS[helper], stderr=subprocess.DEVNULL).returncode == 0


def skip_unless_allowed(command):
    for helper in TRIALS.keys() & set(map(str, command)):
        if not is_allowed(helper):
            pytest.skip(f"not allowed here: {' '.join(TRIALS[helper][:-1])}")
