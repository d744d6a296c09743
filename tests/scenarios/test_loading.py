"""Probing the code that really runs, however it was started and whichever copy was loaded."""
import os
import re
import shutil
import subprocess

import pytest

from harness import BUILD, X86

pytestmark = [pytest.mark.host, pytest.mark.lengthy]
LIBRARY = "libshelf.so.1"


def loader():
    return re.search(r"/\S+/ld-linux\S+", open("/proc/self/maps").read())[0]


def place_library(lab, directory):
    (lab.dir / directory).mkdir(parents=True, exist_ok=True)
    return shutil.copy(BUILD / "workloads" / LIBRARY, lab.dir / directory)


def probed_copy(lab, *command, **environment):
    lab.launch("-f", "shelf_private@libshelf", "-f", "main", "-o", "run.jsonl", "--", *command,
               stdin=subprocess.DEVNULL, env={**os.environ, **environment}).finish()
    run = lab.saved("run.jsonl")
    assert run.call_counts() == {"shelf_private": (30, 30), "main": (1, 1)}
    return run.function("shelf_private")["object"]


@pytest.mark.parametrize("way", ["environment", "env", "loader", "hwcaps"])
def test_the_copy_that_the_loader_chooses(bpf_lab, way):
    program, usual = bpf_lab.copy("shelve"), place_library(bpf_lab, "")
    other = place_library(bpf_lab, "glibc-hwcaps/x86-64-v2" if way == "hwcaps" else "other")
    if way == "hwcaps":
        chosen = other if other in subprocess.check_output(["ldd", program], text=True) else usual
        assert probed_copy(bpf_lab, program) == chosen and (X86 or chosen == usual)
    elif way == "environment":
        assert probed_copy(bpf_lab, program, LD_PRELOAD=other) == other
    elif way == "env":
        assert probed_copy(bpf_lab, "nice", "-n", "1", "env", f"LD_PRELOAD={other}",
                           program) == other
    else:
        assert probed_copy(bpf_lab, loader(), "--library-path", "other", program) == other


def test_a_running_program_that_the_loader_started(bpf_lab):
    work = bpf_lab.workload("funcs", "shapes", prefix=[loader()])
    run = bpf_lab.watch("-f", "work_switch", "-p", work.pid)
    work.work()
    assert run.stop().call_counts() == {"work_switch": (60, 60)}


def test_a_static_program_is_its_own_c_library(bpf_lab):
    path = bpf_lab.copy("funcs-static")
    bpf_lab.launch("-f", "usleep@libc", "-o", "run.jsonl", "--", path, "naps",
                   stdin=subprocess.DEVNULL).finish()
    usleep = bpf_lab.saved("run.jsonl").function("usleep")
    assert (usleep["count"], usleep["object"]) == (10, str(path))


def test_a_file_that_the_target_never_loads_is_told_from_a_function_that_it_never_calls(lab):
    program, unused = lab.copy("shelve"), place_library(lab, "unused")
    place_library(lab, "")
    traced = lab.launch("-f", "shelf_never@libshelf", "-f", f"shelf_private@{unused}", "-o",
                        "run.jsonl", "-o", "run.txt", "--", program, stdin=subprocess.DEVNULL)
    assert f"no process of the target was seen to load {unused}," in traced.finish().errors
    run, text = lab.saved("run.jsonl"), (lab.dir / "run.txt").read_text()
    assert [run.function(name)["loaded"] for name in ("shelf_private", "shelf_never")] == [
        False, True]
    assert "Never called: shelf_never\n" in text
    assert re.search(rf"^Not loaded by the target:\s+{unused}$", text, re.M)


def test_a_member_that_runs_a_new_version_of_a_probed_file_is_named(lab):
    old = lab.workload("funcs")
    run = lab.watch("-f", "work_switch", "-i", "50ms", old.name)
    run.catch_up()
    assert "another version" not in run.errors
    (lab.dir / old.name).unlink()
    new = lab.workload("funcs", name=old.name)
    run.await_text(f"process {new.pid} runs another version of {lab.dir / old.name}, ")


def test_a_library_that_takes_another_s_calls_is_named(bpf_lab):
    program, usual = bpf_lab.copy("shelve"), place_library(bpf_lab, "")
    other = bpf_lab.dir / "libother.so"
    other.write_bytes(open(usual, "rb").read().replace(b"libshelf.so.1", b"libother.so.1"))
    run = bpf_lab.launch("-f", "shelf_never@libshelf", "--", "env", f"LD_PRELOAD={other}", program,
                         stdin=subprocess.DEVNULL).finish()
    assert f"{other} has a shelf_never too, which may get the calls" in run.errors


@pytest.mark.parametrize("mode, calls", [("exit-first", 20), ("exit-later", 20), ("exec", 40)])
def test_a_process_that_outlives_its_main_thread(lab, mode, calls):
    work = lab.workload("outlive", mode)
    run = lab.watch("-f", "outlive_step", "--no-follow", "-p", work.pid)
    work.work()
    counted, missed = run.stop().call_counts(), run.one("end")["lost"]["unprobed_us"]
    # BPF has to attach again to a process that loses its main thread during the run.
    assert bool(missed) == (lab.backend == "bpf" and mode != "exit-first")
    assert counted == {"outlive_step": (calls, calls)} or (
        missed and calls - 20 <= counted["outlive_step"][0] <= calls)


@pytest.mark.short("x86_64")
@pytest.mark.parametrize("mode", ["exit-later", "exec"])
def test_probes_that_are_confined_to_a_main_thread_come_back_after_it(bpf_lab, mode):
    libc = re.search(r"/\S+/libc\.so\.6", open("/proc/self/maps").read())[0]
    bpf_lab.copy(libc, "libc.so.6")
    work = bpf_lab.workload("outlive", mode, prefix=["env", f"LD_LIBRARY_PATH={bpf_lab.dir}"])
    run = bpf_lab.watch("--count", "uprobe:libc:exit", "--no-follow", "-i", "100ms", "-p", work.pid)
    work.work()
    later = len(run.all("interval")) + 1
    run.until(lambda: any(not interval["lost"]["unprobed_us"]
                          for interval in run.all("interval")[later + 1:]), "the probes")
    assert work.end() == 0 and run.finish().one("count", scope="total")["hits"] == 1
    assert run.one("end")["lost"]["unprobed_us"]
