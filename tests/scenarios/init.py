"""A real systemd in a PID namespace, for a guest that has no other."""
import shutil
import subprocess
from pathlib import Path

from counters import children_of
from harness import ROOT, wait_until
from readers import read_metrics, sum_of

UNITS, COLLECTED = Path("/run/units"), Path("/var/lib/prometheus/node-exporter")


class Systemd:
    """With procstat's units and no other."""

    def __init__(self, lab):
        for directory in UNITS, Path("/run/systemd"):  # an earlier test's
            shutil.rmtree(directory, ignore_errors=True)
        UNITS.mkdir()
        COLLECTED.mkdir(parents=True, exist_ok=True)
        for stub in "default", "sysinit", "basic", "shutdown":
            (UNITS / f"{stub}.target").write_text("[Unit]\nDefaultDependencies=no\n")
        lab.copy(str(ROOT / "build/procstat"), "/usr/local/bin/procstat")
        for unit in ROOT / "packaging/procstat@.service.in", ROOT / "build/procstat.service.in":
            (UNITS / unit.stem).write_text(unit.read_text().replace("@BINDIR@", "/usr/local/bin"))
        init = lab.popen(["unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "env",
                          "container=test", f"SYSTEMD_UNIT_PATH={UNITS}",
                          "SYSTEMD_GENERATOR_PATH=/none",
                          "/lib/systemd/systemd", "--log-target=console"])
        wait_until(Path("/run/systemd/private").exists, "systemd")
        self.pid = children_of(init.pid)[0]
        self.inside = ["nsenter", "--target", str(self.pid), "--pid", "--mount"]

    def control(self, *args, check=True):
        return subprocess.run([*self.inside, "systemctl", *args], check=check, text=True,
                              stdout=subprocess.PIPE).stdout.strip()

    def run(self, name, script, *settings):
        (UNITS / f"{name}.sh").write_text(script)
        (UNITS / f"{name}.service").write_text("\n".join(
            ["[Service]", "Type=exec", f"ExecStart=/bin/sh {UNITS}/{name}.sh", *settings]))
        self.control("start", name)

    def metrics(self, unit):
        """As the collector reads them."""
        text = subprocess.run([*self.inside, "setpriv", "--reuid=65534", "cat",
                               COLLECTED / f"{unit}.prom"], capture_output=True, text=True).stdout
        return read_metrics(text) if text else {}

    def await_metrics(self, unit, name, least=1, **labels):
        def reached():
            found = self.metrics(unit)
            return sum_of(found, name, **labels) >= least and found
        return wait_until(reached, f"{name} to reach {least}")
