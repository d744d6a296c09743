"""--chain and --count."""
import os
import re
import subprocess

import pytest

from harness import EMULATED, PROCSTAT, total
from rights import skip_without
from test_usage import assert_refused, call

BY_TRACEPOINTS = ("usdt:posix:write -> tracepoint:syscalls:sys_enter_pwrite64\n"
                  "  -> tracepoint:syscalls:sys_exit_pwrite64 -> usdt:posix:write_end")
THROUGH_EXT4 = """usdt:posix:write -> kprobe:vfs_write
   -> kprobe:ext4_file_write_iter,kprobe:xfs_file_write_iter
   -> kretprobe:ext4_file_write_iter,kretprobe:xfs_file_write_iter -> usdt:posix:write_end"""


def outcome(run):
    chain = run.one("chain", scope="total")
    return [chain[name] for name in ("started", "completed", "abandoned", "abandoned_at")]


def assert_whole_chains(run, count, stages):
    assert outcome(run) == [count, count, 0, [0] * (stages + 1)]
    assert [(stage["index"], stage["count"]) for stage in run.all("stage", scope="total")] == [
        (index + 1, count) for index in range(stages)]
    assert sorted(hits["hits"] for hits in run.all("count", scope="total")) == [count // 2] * 2


def assert_skips_cover_the_broken_chains(run, count, stages):
    """A preemptible kernel skips fentry while another task on the CPU is preempted inside it."""
    skipped = run.one("end")["lost"]["hooks"]
    started, completed, abandoned, _ = outcome(run)
    assert started == completed + abandoned == count and abandoned <= skipped and completed
    assert [stage["count"] for stage in run.all("stage", scope="total")] == [completed] * stages
    assert 0 <= count - total(run.all("count", scope="total"), "hits") <= abandoned


def test_two_threads_beside_an_unrelated_writer(lab):
    work = lab.workload("writer", "plain", 1000)
    other = lab.workload("writer", "plain", 3000, name=work.name)
    run = lab.watch("--chain", BY_TRACEPOINTS, "--count", "tracepoint:syscalls:sys_enter_pwrite64",
                    "-s", "-i", "100ms" if EMULATED else "10ms", "-p", work.pid,
                    *["--probe-all"] * (lab.backend == "ftrace"))
    other.go()
    work.work()
    other.expect("done")
    assert_whole_chains(run.stop().check_sums(), 2000, 3)
    assert {hits["tid"] for hits in run.all("count")} == {s["child"] for s in run.all("spawn")}
    assert run.one("syscall", scope="total", name="pwrite64", abi=os.uname().machine)[
        "calls"] == 2000
    assert work.said["raised"] == 2  # once for each site
    work.go().expect("again")
    assert work.said["raised"] == 0


def test_down_into_ext4_and_back(lab):
    if not EMULATED:
        pytest.skip("it mounts ext4 and needs kprobes, so it is done in guests only")
    subprocess.run("truncate -s 16M disk && mkfs.ext4 -q disk && mkdir ext4 && "
                   "mount -o loop disk ext4", shell=True, check=True, cwd=lab.dir)
    try:
        work = lab.workload("writer", "plain", 1000, "ext4/ours")
        other = lab.workload("writer", "plain", 1000, "ext4/theirs")
        run = lab.watch("--chain", THROUGH_EXT4, "--count", "kretprobe:ext4_file_write_iter",
                        work.name)
        other.go()
        work.work()
        other.expect("done")
        if run.stop().check_sums().one("end")["lost"]["hooks"]:
            assert_skips_cover_the_broken_chains(run, 2000, 4)
        else:
            assert_whole_chains(run, 2000, 4)
        assert "step 3 goes without kprobe:xfs_file_write_iter: no function matches" in run.errors
    finally:
        subprocess.run(["umount", "--lazy", lab.dir / "ext4"], check=True)


@pytest.mark.host
def test_a_chain_is_abandoned_at_the_step_that_it_skips(lab):
    """In each ten, one has no write and one no end. Each thread exits within its last."""
    work = lab.workload("writer", "skip", 100)
    run = lab.watch("--chain", BY_TRACEPOINTS, "-o", "-", "-o", "run.txt", work.name)
    work.work()
    assert outcome(run.stop().check_sums()) == [200, 158, 42, [0, 20, 0, 22]]
    assert "\n20 abandoned at step 2, tracepoint:syscalls:sys_enter_pwrite64\n" in (
        lab.dir / "run.txt").read_text()


@pytest.mark.host
def test_user_functions_as_steps_leave_a_throwing_program_alive(lab):
    chain = ('uprobe:shop::serve -> uprobe:"shop::Till::ring(int)"'
             " -> uretprobe:shop::Till::ring(int) -> uretprobe:shop::serve(shop::Till&, int)")
    lab.launch("--chain", chain, "-f", "shop::serve", "-o", "run.jsonl", "--",
               lab.copy("throw")).finish(3)
    run = lab.saved("run.jsonl").check_sums()
    assert outcome(run) == [9, 6, 3, [0, 0, 3, 0]]
    assert run.call_counts() == {"shop::serve(shop::Till&, int)": (9, 9)}


@pytest.mark.host
def test_one_probe_can_end_a_chain_and_begin_the_next(lab):
    work = lab.workload("writer", "plain", 50)
    run = lab.watch("--chain", "uprobe:store -> uretprobe:store -> uprobe:store", work.name)
    work.work()
    assert outcome(run.stop().check_sums()) == [100, 98, 2, [0, 0, 2]]


@pytest.mark.host
def test_python_s_usdt_probes(lab):
    python = lab.copy(os.path.realpath("/usr/bin/python3"))
    notes = subprocess.check_output(["readelf", "-n", python], text=True)
    address = int(re.search(r"Name: gc__start\n.*Semaphore: (\w+)", notes)[1], 16)
    script = ("import gc; gc.disable(); print('ready', flush=True); input()\n"
              "for _ in range(25): gc.collect()\nprint('done', flush=True); input()")
    work = lab.workload(str(python), "-S", "-c", script, name=python.name)

    def semaphore():
        base = int(open(f"/proc/{work.pid}/maps").readline().split("-")[0], 16)
        with open(f"/proc/{work.pid}/mem", "rb") as memory:
            return os.pread(memory.fileno(), 2, address + (base if address < base else 0))

    (lab.dir / "gc.chain").write_bytes(
        b"\xef\xbb\xbf# a collection\r\n\r\n\tusdt:python:gc__start \r\n usdt : python : gc__done")
    run = lab.watch("--chain", "@gc.chain", work.name)
    assert semaphore() == b"\1\0"
    work.work()
    assert outcome(run.stop().check_sums()) == [25, 25, 0, [0, 0]]
    assert run.one("stage", scope="total")["to"] == "usdt:python:gc__done"
    assert semaphore() == b"\0\0"


@pytest.mark.host
@pytest.mark.alone
def test_chains_that_straddle_a_cut_count_in_every_stage_or_none(bpf_lab):
    work = bpf_lab.workload("writer", "plain", 10**9).go()
    run = bpf_lab.watch("--chain", BY_TRACEPOINTS, "--count", "usdt:posix:write", "-i", "10ms",
                        work.name)
    run.await_record("chain", count=60)
    run.until(lambda: total(run.all("chain"), "completed") > 1000, "a thousand chains")
    started, completed, abandoned, _ = outcome(run.stop().check_sums())
    assert not abandoned and abs(started - completed) <= 4
    assert abs(total(run.all("count", scope="total"), "hits") - started) <= 2


@pytest.mark.host
def test_a_step_that_cannot_be_probed_is_named(bpf_lab):
    def refusal(chain):
        return call("--chain", chain, "--", bpf_lab.copy("writer", "writer"))

    assert_refused(refusal("usdt:posix:write -> usdt:posix:wirte_end"), 125,
                   "step 2, usdt:posix:wirte_end, cannot be probed: the target has no USDT probe "
                   "posix:wirte_end (did you mean posix:write_end?)")
    skip_without(PROCSTAT, "ftrace")
    assert_refused(refusal("tracepoint:sched:sched_swicth -> uprobe:store"), 125,
                   "no tracepoint sched:sched_swicth (did you mean sched:sched_switch?)")
    assert_refused(refusal("uprobe:store -> kretprobe:no_such_write_iter"), 125,
                   "; try tracepoint:syscalls:sys_exit_write in its place")


@pytest.mark.host
@pytest.mark.parametrize("args, cause", [
    (["--chain", "uprobe:f"], "--chain has one step, and a chain needs two"),
    (["--chain", "@/dev/null"], "/dev/null has no step"),
    (["--chain", "@/dev/zero"], "/dev/zero is longer than the limit of 64 KiB"),
    (["--chain", "@/no/such"], "cannot read /no/such: No such file"),
    (["--chain", "u:a -> u:b", "--chain", "u:a -> u:b"], "a run has one --chain"),
    (["--chain", "u:a -> u:b", "--lhist", "2=0,1s,1s"], "the chain's stages are 1 to 1"),
    (["--chain", "u:a ->\n  uprob:b"], "--chain, line 2, column 3: uprob is no kind of probe"),
    (["--count", "u:a -> u:b"], "not a probe"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_chain_that_cannot_be_read(args, cause):
    assert_refused(call(*args, "x"), 2, cause)


@pytest.mark.host
@pytest.mark.parametrize("encoding, text, cause", [
    ("utf-8-sig", "u:é\r\n\r\n  k:b:c\r\n", "line 3, column 3: this probe has too many parts"),
    ("latin-1", "u:a # é\r\n  k:b:c\r\n", "line 2, column 3: this probe has too many parts"),
    ("latin-1", "# a\nu:é\nu:b\n", "is not UTF-8 text; convert it with iconv"),
    ("utf-16", "# a\nu:a\nu:b\n", "is not UTF-8 text; convert it with iconv"),
    ("utf-16-le", "# a\nu:a\nu:b\n", "is not UTF-8 text; convert it with iconv"),
])
def test_the_encoding_of_a_chain_file(tmp_path, encoding, text, cause):
    (tmp_path / "chain").write_text(text, encoding=encoding)
    assert_refused(call("--chain", f"@{tmp_path}/chain", "x"), 2, cause)
