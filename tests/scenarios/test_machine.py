"""What only a guest may have done to it: its clock is set, and its CPUs come and go."""
import os
import re
import time
from datetime import datetime
from pathlib import Path

import pytest

from counters import assert_on_cpu, kernel_figures, suspend
from harness import MS, total

SECOND_CPU = Path("/sys/devices/system/cpu/cpu1/online")


def kernel_bytes():
    sizes = re.findall(r"(?:VmallocUsed|Percpu|SUnreclaim): *(\d+)",
                       Path("/proc/meminfo").read_text())
    return 1024 * sum(map(int, sizes))


@pytest.mark.boot("many-cpus")
@pytest.mark.alone
def test_kernel_memory_with_256_possible_cpus(bpf_lab):
    if Path("/sys/devices/system/cpu/possible").read_text() != "0-255\n":
        pytest.skip("this kernel cannot be told of CPUs that the firmware does not list")
    work = bpf_lab.workload("burn", "spin", 500)
    before = kernel_bytes()
    run = bpf_lab.watch(work.name)
    held = kernel_bytes() - before
    print(f"{held / 1e6:.1f} MB")
    assert 20e6 < held < 64e6
    kernel = work.measured_work()
    assert_on_cpu(run.stop().check_sums().one("process")["oncpu_ns"], kernel.cpu_ns, 0)


@pytest.mark.boot("plain")
@pytest.mark.alone
def test_cpus_go_offline_and_come_back(lab):
    SECOND_CPU.write_text("0")
    try:
        work = lab.workload("burn", "spin", 600_000)
        run = lab.watch("-i", "200ms", "-b", "-s", "-p", work.pid)
        before = kernel_figures(work.pid)
        work.go()
        for online in 1, 0, 1:
            SECOND_CPU.write_text(str(online))
            os.sched_setaffinity(work.pid, [online])
            work.let_run(400 * MS)
        suspend(work.pid)
        spent = kernel_figures(work.pid).cpu_ns - before.cpu_ns
    finally:
        SECOND_CPU.write_text("1")
    run.stop().check_sums()
    assert_on_cpu(run.one("process")["oncpu_ns"], spent, 0)
    assert total(run.all("cpu", scope="total", cpu=1), "oncpu_ns") > 700 * MS
    assert total(run.all("cpu", scope="total", cpu=0), "oncpu_ns") > 350 * MS
    assert all(row["oncpu_ns"] <= row["span_ns"] for row in run.all("cpu"))


@pytest.mark.boot("plain")
@pytest.mark.alone
def test_setting_the_clock_moves_the_dates_and_no_figure(lab):
    work = lab.workload("burn", "spin", 500)
    run = lab.watch("-i", "200ms", "-p", work.pid)
    for jump in -86400, 86400:
        time.clock_settime(time.CLOCK_REALTIME, time.time() + jump)
        later = run.await_record("interval", count=len(run.all("interval")) + 3)
        assert abs(datetime.fromisoformat(later["time"]).timestamp() - time.time()) < 60
    kernel = work.measured_work()
    assert_on_cpu(run.stop().check_sums().one("process")["oncpu_ns"], kernel.cpu_ns, 0)
    assert run.one("end")["span_ns"] < 600_000 * MS
