"""Installed from a fresh clone, and from the package, procstat needs nothing of the build."""
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import ROOT

pytestmark = pytest.mark.xdist_group("package")  # one worker builds it for all


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def files_in(directory):
    return {str(path.relative_to(directory)) for path in directory.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """What a clone of the last commit makes. The clone is then removed."""
    place = tmp_path_factory.mktemp("built")
    clone = place / "another place"
    run("git", "-c", "safe.directory=*", "clone", "-q", ROOT, clone)
    make = ["env", "-u", "MAKEFLAGS", "make", "-C", clone, f"-j{os.cpu_count()}"]
    run(*make, "install", f"DESTDIR={place}/installed", "PREFIX=/opt/p")
    run(*make, "install", f"PREFIX={place}/removed")
    (place / "removed/bin/another").touch()
    run(*make, "uninstall", f"PREFIX={place}/removed")
    run(*make, "deb")
    shutil.move(*(clone / "build").glob("*.deb"), place / "procstat.deb")
    shutil.rmtree(clone)
    return place


def assert_does_the_main_job(lab, *procstat):
    work = lab.workload("burn", "duty", 500)
    watch = lab.start([*procstat, "--format", "json", work.name])
    assert watch.await_record("start")["backend"] == "bpf"
    kernel = work.measured_work()
    process = watch.stop().check_sums().one("process")
    assert process["switches"] - process["preemptions"] == kernel.switches - kernel.preemptions
    assert process["oncpu_ns"] > process["hrtimer_ns"] > 0


def test_install_and_uninstall(built, bpf_lab):
    prefix = built / "installed/opt/p"
    assert files_in(prefix) >= {
        "bin/procstat", "share/man/man1/procstat.1", "lib/systemd/system/procstat@.service",
        "share/bash-completion/completions/procstat", "share/zsh/site-functions/_procstat"}
    assert len(files_in(built / "installed")) == len(files_in(prefix))
    assert "=/opt/p/bin/procstat " in (prefix / "lib/systemd/system/procstat@.service").read_text()
    assert files_in(built / "removed") == {"bin/another"}
    assert_does_the_main_job(bpf_lab, prefix / "bin/procstat")


def test_lintian_has_no_complaint(built):
    assert run("lintian", "--allow-root", "--fail-on", "error,warning",
               built / "procstat.deb") == ""


def depended_on(field):
    """The installed packages that a Depends field brings in."""
    found, fields = set(), [field]
    while fields:
        for name in set(re.findall(r"(?:^|, )([a-z][^ ,:\n]+)", fields.pop())) - found:
            found.add(name)
            fields.append(run("dpkg-query", "-Wf", "${Depends}", name))
    return found


def test_the_package_runs_with_only_what_it_depends_on(built, bpf_lab):
    root = bpf_lab.dir / "root"
    run("dpkg-deb", "-x", built / "procstat.deb", root)
    packages = depended_on(run("dpkg-deb", "-f", built / "procstat.deb", "Depends"))
    assert not [name for name in packages if re.search("clang|llvm|-dev$|headers", name)]
    for path in map(Path, run("dpkg", "-L", *packages).splitlines()):
        if ".so" in path.name and path.is_file():
            (root / path.parent.relative_to("/")).mkdir(parents=True, exist_ok=True)
            shutil.copy(path, root / path.relative_to("/"))
    enter = ('for d in proc sys dev; do mkdir -p "$0/$d" && mount --rbind /$d "$0/$d"; done; '
             'exec chroot "$0" /usr/bin/procstat "$@"')
    assert_does_the_main_job(bpf_lab, "unshare", "--mount", "sh", "-c", enter, root)
