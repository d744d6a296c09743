"""--tree, on a real build."""
import re
import subprocess
from collections import Counter

import pytest

from counters import assert_on_cpu, steal_ns
from harness import BUILD, EMULATED, total

FILES = 2 if EMULATED else 12
MAKEFILE = """\
all: $(patsubst %.c,%.o,$(wildcard *.c))
\t-@false
%.o: %.c
\t@cc -O2 -c $<
"""


def write_project(directory):
    (directory / "Makefile").write_text(MAKEFILE)
    for index in range(FILES):
        functions = 1 if EMULATED else 150 if index == 1 else 10
        (directory / f"part{index}.c").write_text("".join(
            f"int f{n}(int *a, int n) {{ int s = 0; while (n--) s += a[n] * {n}; return s; }}\n"
            for n in range(functions)))


@pytest.mark.alone
def test_a_build_is_all_there(lab):
    write_project(lab.dir)
    stolen = steal_ns()
    run = lab.watch("--tree", "--args", "-o", "-", "-o", "run.txt", "--", BUILD / "workloads/reap",
                    "usage", "env", "-u", "MAKEFLAGS", "-u", "MAKELEVEL", "make", "-sj2")
    processes = run.finish().check_sums().all("process")
    assert Counter(process["comm"] for process in processes) == {
        "reap": 1, "make": 1, "cc": FILES, "cc1": FILES, "as": FILES, "false": 1}
    built = [process for process in processes if process["comm"] != "reap"]
    assert_on_cpu(total(built, "oncpu_ns"), int((lab.dir / "usage").read_text()),
                  steal_ns() - stolen, 0.03)

    text = (lab.dir / "run.txt").read_text()
    assert " spawn " not in text
    tree, commands, *steps = (table.splitlines()[2:] for table in
                              text[text.index("Spawn tree"):].split("\n\n")[:3])
    assert [re.sub(r"\[\d+\]", "", line.split(None, 5)[5]) for line in tree] == [
        "0    reap", "0    └─make", f"0      ├─cc x{FILES}", f"0      │ ├─cc1 x{FILES}",
        f"0      │ └─as x{FILES}", "1      └─false"]
    assert tree[0].split()[4] == "100.0"
    assert commands[0].split()[:3] == ["cc1", str(FILES), "0"]
    assert commands[-1].split()[:3] == ["all", str(len(processes)), "1"]
    if not EMULATED:
        assert max(len(line) for line in text.split("Summary of")[1].splitlines()) <= 80
        assert run.one("process", argv=["cc", "-O2", "-c", "part1.c"])
        assert any(line.endswith(" cc -O2 -c part1.c") for line in steps[0][:1]), steps


@pytest.mark.host
@pytest.mark.parametrize("view", ["--tree", "--syscalls", "--blame"])
def test_polling_refuses_the_views_that_it_cannot_give(proc_lab, view):
    run = proc_lab.launch(view, "--", "touch", "ran", stdin=subprocess.DEVNULL).finish(125)
    assert run.errors.startswith(f"procstat: {view} needs more than /proc shows; run it as root")
    assert not (proc_lab.dir / "ran").exists()
