"""--profile leaves the target's memory and mounts as they were, and adds nothing to the target."""
import platform
import re
import subprocess
from pathlib import Path

import pytest

from counters import children_of
from harness import EMULATED
from test_profile import paths

PARANOID = Path("/proc/sys/kernel/perf_event_paranoid")


@pytest.mark.short
@pytest.mark.alone
def test_pages_above_a_coroutines_stack_stay_untouched(bpf_lab):
    work = bpf_lab.workload("tricky", "coroutine", 2000 if EMULATED else 500)
    run = bpf_lab.watch("--profile", "-p", work.pid)
    work.work()
    assert paths(run.stop().all("stack"), "outer", "nap", "usleep")
    assert work.said == {"resident": 0}


@pytest.mark.host
@pytest.mark.alone
def test_a_mount_can_go_once_its_program_has_ended(bpf_lab):
    script = ('mkdir disk && mount -t tmpfs none disk && cp "$0" disk/app && '
              'disk/app nap 500 </dev/null && umount disk')
    bpf_lab.launch("--profile", "-o", "run.jsonl", "--", "sh", "-c", script,
                   bpf_lab.copy("tricky"), prefix=["unshare", "--mount"]).finish()
    assert paths(bpf_lab.saved("run.jsonl").all("stack"), "main", "outer", "nap")


@pytest.mark.host
def test_the_reader_is_no_member_and_keeps_no_file_open(bpf_lab, cgroup):
    enter = ["sh", "-c", f'echo $$ >{cgroup}/cgroup.procs && exec "$@"', "sh"]
    work = bpf_lab.workload("hotspots", "jit", 100, prefix=enter)
    run = bpf_lab.watch("--profile", "-i", "100ms", "--cgroup", cgroup, prefix=enter)
    work.work()
    reader, = children_of(run.pid, "procstat-reader")
    held = subprocess.run(["ls", "-l", f"/proc/{run.pid}/fd"], text=True, capture_output=True)
    assert "/proc" in held.stdout and work.name not in held.stdout and "/perf-" not in held.stdout
    assert {one["pid"] for one in run.stop().all("stack")} == {work.pid}
    assert not Path(f"/proc/{reader}").exists()


def perf_events_need_root():
    """Only Debian's and Ubuntu's kernels give a level above 2 a meaning."""
    return int(PARANOID.read_text()) > 2 and bool(re.search("Debian|Ubuntu", platform.version()))


def test_a_paranoid_kernel_is_named_as_the_reason(bpf_lab):
    level = int(PARANOID.read_text())
    run = bpf_lab.start(bpf_lab.as_nobody("--profile", "-d", "10ms", bpf_lab.new_name(),
                                          caps=["bpf", "perfmon"]))
    if perf_events_need_root():
        assert f"CAP_SYS_ADMIN while kernel.perf_event_paranoid is {level}" in run.finish(1).errors
    else:
        assert "CAP_SYS_ADMIN" not in run.finish().errors
