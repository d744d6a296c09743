"""Programs that a probe could harm: they run as they do untraced, or procstat says why not."""
import signal
import subprocess

import pytest

from harness import MS

NO_CORE = ["prlimit", "--core=0"]


@pytest.mark.parametrize("program, patterns, expected", [
    ("throw", ["shop::Till::ring(int)", "shop::descend", "_ZN4shop5serve*"], {
        "shop::Till::ring(int)": (9, 6), "shop::descend(shop::Till&, int, int)": (900, 600),
        "shop::serve(shop::Till&, int)": (9, 9)}),
    ("grow", ["main.descend", "main.worker"], {
        "main.descend": (4000, 4000), "main.worker": (20, 20)}),
], ids=["c++", "go"])
@pytest.mark.short("aarch64")
def test_a_program_that_a_return_probe_would_kill(lab, program, patterns, expected):
    path = lab.copy(program)
    untraced = subprocess.run([path], stdout=subprocess.PIPE, text=True)
    traced = lab.launch(*(word for pattern in patterns for word in ("-f", pattern)),
                        "-o", "run.jsonl", "--", path).finish(3)
    assert (untraced.returncode, untraced.stdout) == (3, traced.text)
    run = lab.saved("run.jsonl").check_sums()
    assert run.call_counts() == expected
    if program == "grow":
        assert run.function("main.descend")["min_ns"] > 20 * MS
        assert run.function("main.descend")["offcpu_ns"] is None


@pytest.mark.host
@pytest.mark.short("aarch64")
def test_c_that_reads_and_moves_its_return_addresses(lab):
    path = lab.copy("fragile")
    lab.copy("libfragile.so", "libfragile.so")
    traced = lab.launch("-f", "*", "-o", "run.jsonl", "--", path).finish()
    assert traced.text == subprocess.check_output([path], text=True)
    run = lab.saved("run.jsonl").check_sums()
    assert run.call_counts().items() >= {"fragile_resume": (5, 5), "fragile_depth": (5, 5),
                                         "fragile_interpret": (5, 5),
                                         "fragile_callback": (5, 0)}.items()
    assert not run.all("func", return_probe=True)


@pytest.mark.short("x86_64")
def test_a_seccomp_filter_does_not_kill_a_target_for_a_probe(bpf_lab):
    work = bpf_lab.workload("funcs", "sandbox", "shapes")
    run = bpf_lab.watch("-f", "work_switch", "--chain", "uprobe:work_empty -> uretprobe:work_empty",
                        "-p", work.pid)
    work.work()
    assert work.end() == 0 and run.finish().call_counts() == {"work_switch": (60, 60)}
    assert run.one("chain", scope="total")["completed"] == 60


@pytest.mark.host
def test_a_death_under_return_probes_is_explained(bpf_lab):
    run = bpf_lab.launch("-f", "shop::descend", "--return-probes", "always", "--",
                         bpf_lab.copy("throw"), prefix=NO_CORE).finish(128 + signal.SIGABRT)
    assert "terminate called" in run.errors
    assert "died of SIGABRT while probed: a return probe can cause that" in run.errors


@pytest.mark.host
@pytest.mark.parametrize("view", [["-f", "outlive_step"], ["--count", "uprobe:main"]],
                         ids=["moved-function", "other-function"])
def test_a_target_that_has_moved_its_code_is_not_probed(bpf_lab, view):
    work = bpf_lab.workload("outlive", "move-first")
    errors = bpf_lab.launch(*view, "-p", work.pid).finish(1).errors
    assert f"process {work.pid} has moved its code out of the file" in errors
    work.work()
    assert work.end() == 0


@pytest.mark.host
def test_a_death_of_copied_breakpoints_is_explained(lab):
    work = lab.workload("outlive", "move-later", prefix=NO_CORE)
    run = lab.watch("-f", "outlive_step", "-p", work.pid)
    assert work.go().end() == -signal.SIGTRAP
    assert f"{work.name}[{work.pid}] died of SIGTRAP while probed: a program that copies" in (
        run.finish().errors)


@pytest.mark.host
def test_a_target_under_a_debugger_is_warned_of(bpf_lab):
    work = bpf_lab.workload("funcs", prefix=["strace", "-D", "-o", "/dev/null"])
    run = bpf_lab.watch("-f", "work_switch", "-p", work.pid).stop()
    assert f"process {work.pid} is being traced; a debugger's breakpoint" in run.errors
