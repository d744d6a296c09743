"""What plain `make` says on a machine that lacks something."""
import os
import subprocess

from harness import ROOT


def make(tmp_path, *args, **environment):
    environment = {**os.environ, "MAKEFLAGS": "", **environment}
    return subprocess.run(["make", "-C", ROOT, f"BUILD={tmp_path}/build", *args], env=environment,
                          capture_output=True, text=True)


def test_an_old_library_is_named_with_its_version_and_packages(tmp_path):
    (tmp_path / "libtracefs.pc").write_text("Name: libtracefs\nDescription: old\nVersion: 1.2.5\n")
    made = make(tmp_path, "CLANG=no-such-clang", PKG_CONFIG_PATH=str(tmp_path))
    assert made.returncode and not (tmp_path / "build").exists()
    assert made.stderr.splitlines()[:4] == [
        "procstat needs libtracefs 1.6 or later, and this is 1.2.5.",
        "procstat cannot be built without: clang libtracefs-dev",
        "On Debian or Ubuntu: sudo apt-get install clang libtracefs-dev",
        "On Fedora or RHEL:   sudo dnf install clang libtracefs-devel"]


def test_pkg_config_is_not_run_for_each_file(tmp_path):
    counter = tmp_path / "pkg-config"
    counter.write_text(f'#!/bin/sh\necho >>{tmp_path}/runs\nexec pkg-config "$@"\n')
    counter.chmod(0o755)
    planned = make(tmp_path, "--dry-run", f"PKG_CONFIG={counter}")
    assert planned.stdout.count('echo "CC ') > 100
    assert len((tmp_path / "runs").read_text()) == 2
