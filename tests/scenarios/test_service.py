"""procstat@.service under a real systemd, which takes a guest of its own."""
from pathlib import Path

import pytest

from counters import assert_on_cpu, children_of, status_of
from init import COLLECTED, UNITS, Systemd
from readers import sum_of

pytestmark = pytest.mark.boot("systemd")
CAP_PERFMON, CAP_BPF = 38, 39


@pytest.mark.alone
def test_the_unit_keeps_a_file_for_the_collector_with_two_capabilities(bpf_lab):
    systemd = Systemd(bpf_lab)
    work = bpf_lab.workload("burn", "spin", 1500, prefix=systemd.inside)
    work.pid, = children_of(work.pid)
    unit = f"procstat@{work.name}"
    Path(f"/etc/default/{unit}").write_text("OPTIONS=-i 500ms --syscalls --blame\n")
    systemd.control("start", unit)
    assert sum_of(systemd.await_metrics(unit, "info"), "info", backend="bpf") == 1
    status = status_of(*children_of(systemd.pid, "procstat"))
    assert int(status["CapEff"], 16) == 1 << CAP_BPF | 1 << CAP_PERFMON
    assert not status["Uid"].startswith("0\t")
    kernel = work.measured_work()
    work.end()
    last = systemd.await_metrics(unit, "exits_total")
    assert_on_cpu(float(sum_of(last, "oncpu_seconds_total", comm=work.name)) * 1e9, kernel.cpu_ns,
                  0)
    assert sum_of(last, "syscalls_total")
    systemd.control("stop", unit)
    assert not list(COLLECTED.iterdir())


def test_the_unit_waits_for_a_service_and_counts_on_across_its_restarts(bpf_lab):
    systemd = Systemd(bpf_lab)
    setup, daemon = bpf_lab.copy("/bin/true"), bpf_lab.copy("/bin/sleep")
    (UNITS / "shop.service").write_text(
        f"[Service]\nType=exec\nExecStartPre={setup}\nExecStart={daemon} 600\n")
    unit, cgroup = "procstat@shop", Path("/sys/fs/cgroup/system.slice/shop.service")
    Path(f"/etc/default/{unit}").write_text(
        "TARGET=--cgroup system.slice/shop.service\nOPTIONS=-i 500ms\n")
    (UNITS / f"{unit}.service.d").mkdir()
    (UNITS / f"{unit}.service.d/soon.conf").write_text(
        "[Unit]\nStartLimitIntervalSec=0\n[Service]\nRestartSec=1s\n")
    systemd.control("start", unit, check=False)
    assert not systemd.metrics(unit)
    systemd.control("start", "shop")
    first = systemd.await_metrics(unit, "info")
    ids = {cgroup.stat().st_ino}
    for verbs in ["restart"], ["stop", "start"]:
        for verb in verbs:
            systemd.control(verb, "shop")
        ids.add(cgroup.stat().st_ino)
    systemd.control("stop", "shop")
    assert len(ids) == 3
    last = systemd.await_metrics(unit, "exits_total", 3, comm=daemon.name)
    assert sum_of(last, "exits_total", comm=setup.name, status="0") == 2
    assert sum_of(last, "oncpu_seconds_total", comm=daemon.name) > 0
    assert sum_of(last, "start_time_seconds") == sum_of(first, "start_time_seconds")
    assert sum_of(last, "lost_total", cause="processes") == 0
    systemd.control("stop", unit)


def test_one_unit_watches_the_whole_machine_by_group(bpf_lab):
    systemd = Systemd(bpf_lab)
    Path("/etc/default/procstat").write_text("OPTIONS=-i 500ms\n")
    systemd.control("start", "procstat")
    systemd.await_metrics("procstat", "info")
    systemd.run("shop", "while :; do /bin/true; done")
    found = systemd.await_metrics("procstat", "oncpu_seconds_total", group="shop.service")
    assert sum_of(found, "processes", group="(kernel)") > 0
    assert not any(sum_of(found, "oncpu_seconds_total", **{label: "true"})
                   for label in ("comm", "group"))
    systemd.control("stop", "procstat", "shop")
    assert not list(COLLECTED.iterdir())
