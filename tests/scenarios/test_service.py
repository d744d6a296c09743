"""procstat@.service under a real systemd, which takes a guest of its own."""
import subprocess
from pathlib import Path

import pytest

from harness import ROOT, assert_on_cpu, children_of, status_of, wait_until
from readers import read_metrics, sum_of

pytestmark = pytest.mark.boot("systemd")
CAP_PERFMON, CAP_BPF = 38, 39


def start_systemd(lab):
    """With procstat's unit and no other. Returns its PID."""
    units = Path("/run/units")
    units.mkdir()
    for stub in "default", "sysinit", "basic", "shutdown":
        (units / f"{stub}.target").write_text("[Unit]\nDefaultDependencies=no\n")
    lab.copy(str(ROOT / "build/procstat"), "/usr/local/bin/procstat")
    (units / "procstat@.service").write_text(
        (ROOT / "packaging/procstat@.service.in").read_text().replace("@BINDIR@", "/usr/local/bin"))
    init = lab.popen(["unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "env",
                      "container=test", f"SYSTEMD_UNIT_PATH={units}",
                      "SYSTEMD_GENERATOR_PATH=/none",
                      "/lib/systemd/systemd", "--log-target=console"])
    wait_until(Path("/run/systemd/private").exists, "systemd")
    return children_of(init.pid)[0]


def test_the_unit_keeps_a_file_for_the_collector_with_two_capabilities(bpf_lab):
    systemd = start_systemd(bpf_lab)
    inside = ["nsenter", "--target", str(systemd), "--pid", "--mount"]
    work = bpf_lab.workload("burn", "spin", 1500, prefix=inside)
    work.pid, = children_of(work.pid)
    unit, collected = f"procstat@{work.name}", Path("/var/lib/prometheus/node-exporter")
    collected.mkdir(parents=True, exist_ok=True)
    Path(f"/etc/default/{unit}").write_text("OPTIONS=-i 500ms --syscalls --blame\n")

    def metrics():
        text = subprocess.run([*inside, "setpriv", "--reuid=65534", "cat",
                               collected / f"{unit}.prom"],
                              capture_output=True, text=True).stdout
        return read_metrics(text) if text else {}

    subprocess.run([*inside, "systemctl", "start", unit], check=True)
    assert sum_of(wait_until(metrics, "the first file"), "info", backend="bpf") == 1
    status = status_of(*children_of(systemd, "procstat"))
    assert int(status["CapEff"], 16) == 1 << CAP_BPF | 1 << CAP_PERFMON
    assert not status["Uid"].startswith("0\t")
    kernel = work.measured_work()
    work.end()
    last = wait_until(lambda: sum_of(found := metrics(), "exits_total") and found, "the exit")
    assert_on_cpu(float(sum_of(last, "oncpu_seconds_total", comm=work.name)) * 1e9, kernel.cpu_ns,
                  0)
    assert sum_of(last, "syscalls_total")
    subprocess.run([*inside, "systemctl", "stop", unit], check=True)
    assert not list(collected.iterdir())
