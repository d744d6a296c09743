"""--profile names the code that ran, in programs that make that hard."""
import json
import subprocess
from pathlib import Path

import pytest

from harness import EMULATED, PROCSTAT, total, wait_until
from test_profile import paths, share, user_frames

RATE = 99 if EMULATED else 999


def stacks_of(lab, program, mode, ms, rate=RATE):
    work = lab.workload(program, mode, ms * (5 if EMULATED else 1))
    run = lab.watch("--profile", "--rate", rate, "-p", work.pid)
    work.work()
    return run.stop().check_sums().all("stack")


def stacks_asleep(lab, program, *args, sleep):
    """Of a program that stays in the kernel function @sleep for the whole run."""
    work = lab.workload(program, *args)
    if args:
        work.go()
    wait_until(lambda: any(sleep in wchan.read_text() for wchan in
                           Path(f"/proc/{work.pid}/task").glob("*/wchan")), "the sleep")
    return lab.watch("--profile", "-d", "50ms", "-p", work.pid).finish().all("stack")


@pytest.mark.host
@pytest.mark.parametrize("late", [False, True])
def test_libraries_that_take_turns_at_one_address_keep_their_names(bpf_lab, late):
    """If it is late, procstat reads every sample while the second library is at that address."""
    for name in "libplugin-red.so", "libplugin-tan.so":
        bpf_lab.copy(name, name)
    work = bpf_lab.workload("tricky", "plugins", 1000 if EMULATED else 200)
    run = bpf_lab.watch("--profile", "--rate", RATE // 2, "-p", work.pid)
    if late:
        with run.suspended():
            work.work()
    else:
        work.work()
    stacks = run.stop().all("stack")
    assert paths(stacks, "work_red") == paths(stacks, "use_red", "run", "work_red") != []
    assert paths(stacks, "work_tan") == paths(stacks, "use_tan", "run", "work_tan") != []


@pytest.mark.host
@pytest.mark.parametrize("split", [False, True])
def test_debug_frame_is_used_from_the_program_or_its_debug_file(bpf_lab, split):
    program = bpf_lab.copy("tricky-debug-frame")
    if split:
        subprocess.run(["objcopy", "--only-keep-debug", program, f"{program}.debug"], check=True)
        subprocess.run(["objcopy", "--strip-debug", f"--add-gnu-debuglink={program}.debug",
                        program], check=True)
    stack, = stacks_asleep(bpf_lab, str(program), "nap", 600_000, sleep="nanosleep")
    assert stack["complete"] and paths([stack], "main", "outer", "nap", "usleep")


@pytest.mark.host
def test_the_c_library_in_a_static_program_is_not_the_caller(bpf_lab):
    stack, = stacks_asleep(bpf_lab, "tricky-static", "nap", 600_000, sleep="nanosleep")
    assert paths([stack], "nap", "usleep") and stack["caller"] == "nap"


@pytest.mark.short("aarch64")
@pytest.mark.parametrize("program", ["tricky", "tricky-hardened"])
def test_a_plt_stub_is_named_after_its_function(bpf_lab, program):
    """A sample can also fall in the signal handler that ends the spin, above the stub."""
    in_stub = [one for one in paths(stacks_of(bpf_lab, program, "stub", 100), "main", "stub")
               if user_frames(one)[-1] == "labs@plt"]
    assert {(one["caller"], one["complete"]) for one in in_stub} == {("stub", True)}


@pytest.mark.short("aarch64")
def test_go_is_unwound_by_its_frame_pointers(bpf_lab):
    stacks = stacks_asleep(bpf_lab, "go-frames", sleep="pipe_read")
    stack, = paths(stacks, "main.outer", "main.inner")
    assert stack["complete"] and stack["caller"] == "main.inner"


@pytest.mark.host
def test_work_at_the_rate_of_the_samples_is_seen_whole(bpf_lab):
    """In step, one half would get nearly all. The margin is six deviations of 200 samples."""
    running = [one for one in stacks_of(bpf_lab, "tricky", "frames", 1000, rate=200)
               if one["state"] == "running"]
    assert total(running, "samples") > 100
    assert share(running, "first_half") == pytest.approx(0.5, abs=0.22)


@pytest.mark.host
def test_no_folded_name_reads_as_a_count_or_a_kind_of_frame(bpf_lab):
    names = {"trace 12": "trace_12", "v 1.5 ": "v_1.5 ", "a_[j]": "a-[j]", "a 1b": "a 1b"}
    work = bpf_lab.workload("tricky", "nap", 0)
    records = bpf_lab.watch("--profile", "-d", "50ms", "-p", work.pid).finish().records
    stack = next(one for one in records if one["type"] == "stack")
    made_up = [{**stack, "state": "running", "reason": None, "frames": [name], "kernel_frames": 0,
                "complete": True, "total_ns": 7} for name in names]
    kept = [one for one in records if one["type"] != "stack"]
    (bpf_lab.dir / "run.jsonl").write_text(
        "".join(json.dumps(one) + "\n" for one in [*kept[:-1], *made_up, kept[-1]]))
    subprocess.run([PROCSTAT, "--replay", "run.jsonl", "-o", "run.folded"], cwd=bpf_lab.dir,
                   check=True)
    assert (bpf_lab.dir / "run.folded").read_text().splitlines() == [
        f"{work.name};{name} 7" for name in names.values()]
