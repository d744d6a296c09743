"""What has to hold on every kernel, from every compiler, and of the static build."""
import re
import shutil
import subprocess

import pytest

from counters import assert_on_cpu
from harness import (BUILD, EMULATED, FIXTURE, NEW_PID_NAMESPACE, PROCSTAT, RELEASE, STATIC,
                     SYSCALL_FUNCTION, X86, total)
from rights import refusal, skip_without

WRITES = 200
PWRITE = "tracepoint:syscalls:sys_enter_pwrite64"
EVERY_VIEW = ["-t", "-s", "--per-process", "-b", "-w", "--tree", "--args", "--failed",
              "--slow", "1m", "-f", "store", "--count", PWRITE,
              "--chain", f"usdt:posix:write -> {PWRITE} -> uretprobe:store"]
# Without the right to try it, procstat takes it that hooks can be preempted.
NO_REAL_TIME = ["setpriv", "--bounding-set=-sys_nice"]


def assert_counts_every_view(lab, *options, prefix=()):
    work = lab.workload("writer", "plain", WRITES // 2)
    run = lab.watch(*EVERY_VIEW, *options, work.name, prefix=prefix)
    work.work()
    work.end()
    run.await_record("process")
    run.stop().check_sums()
    threads = {spawn["child"] for spawn in run.all("spawn", thread=True)}
    assert len(threads) == 2 and run.one("exit")["status"] == 0
    assert {row["tid"] for row in run.all("cpu")} == {work.pid, *threads}
    assert run.one("syscall", scope="total", name="pwrite64")["calls"] == WRITES
    assert run.call_counts()["store"] == (WRITES, WRITES)
    assert run.one("chain", scope="total")["completed"] == WRITES
    assert {hits["tid"]: hits["hits"] for hits in run.all("count", scope="total")} == (
        dict.fromkeys(threads, WRITES // 2))
    assert total(run.all("blame", scope="total"), "wait_ns") == pytest.approx(
        run.one("process")["wait_ns"], rel=0.01)
    assert {cause for cause, count in run.one("end")["lost"].items() if count} <= {"switches"}
    assert run.one("start")["unmeasured"] == ["requests"] * (run.one("start")["backend"] != "bpf")
    return run


@pytest.mark.counts
def test_every_view_counts_on_ftrace(ftrace_lab):
    run = assert_counts_every_view(ftrace_lab, "--calls")
    assert run.one("call", stack=["store"])["calls"] == WRITES


def loaded_by(run):
    return set(re.findall(r"loaded the BPF program (\w+)", run.errors))


@pytest.mark.counts
def test_every_view_counts_on_bpf_and_every_program_loads(bpf_lab, cgroup):
    lab = bpf_lab
    loaded = loaded_by(assert_counts_every_view(lab, "-v", "--profile", prefix=NO_REAL_TIME))
    if not EMULATED:
        assert {"syscall_exit_perf", "on_probe_multi" if RELEASE >= (6, 6) else "on_probe"} < loaded
        return  # the rest need fentry and kprobes

    def load(*args, command=lab.command):
        return loaded_by(
            lab.start(command("-v", "-d", "1ms", "--lhist", "0,10ms,1ms", *args)).finish())

    loaded |= load("--cgroup", cgroup, "--hrtimer", "kprobe", "-f", "write_null@kernel",
                   "--slow", "1m", "-b", "-w",
                   "--chain", f"kprobe:{SYSCALL_FUNCTION}getppid -> t:sched:sched_switch")
    loaded |= load("--downstream", "--slow", "1m", "-b", "-w", lab.new_name())
    loaded |= loaded_by(lab.launch("-v", "-d", "1ms", "--all", prefix=NEW_PID_NAMESPACE).finish())
    # Hooks that are attached straight to their tracepoints, and the long way to match a name.
    loaded |= load("--backend", "bpf", "--slow", "1m", "--failed",
                   *["--hrtimer", "local_timer"] * X86, lab.new_name(20),
                   command=lambda *args: lab.as_nobody(*args, caps=("bpf", "perfmon")))
    programs = set(re.findall(r"struct bpf_program \*(\w+);",
                              (BUILD / "bpf/core.skel.h").read_text()))
    # The pairs for fentry differ only in their number.
    left_out = {name for name in programs if re.fullmatch(r"(enter|leave)_[1-9]\d?", name)}
    left_out |= {"chain_exit"} if RELEASE >= (7, 0) else set()  # root gets its other form
    left_out |= {"on_probe_multi" if RELEASE < (6, 6) else "on_probe"}  # they have one body
    left_out |= {"on_sleeper_moved", "on_wakeup"} if RELEASE < (6, 12) else set()
    kprobes = {"socket_send_probe", "socket_recv_probe"}
    tracepoints = {"socket_send", "socket_recv", "socket_send_perf", "socket_recv_perf"}
    left_out |= tracepoints if RELEASE < (6, 3) else kprobes
    left_out |= set() if X86 else {"timer_entry", "timer_exit"}
    assert programs - left_out - loaded == set()


@pytest.mark.counts
@pytest.mark.parametrize("options, budget", [([], 100_000), (["--no-requests"], 70_000)])
def test_the_default_view_stays_within_the_verifiers_budget(bpf_lab, options, budget):
    """docs/performance.md states the budget, and what each kernel takes."""
    run = bpf_lab.start(bpf_lab.command("-v", "-d", "1ms", *options, bpf_lab.new_name())).finish()
    counts = dict(re.findall(r"program (\w+); the verifier processed (\d+)", run.errors))
    print("verifier:", sum(map(int, counts.values())))
    assert int(counts["on_switch"]) > 0
    assert sum(map(int, counts.values())) <= budget


@pytest.mark.counts
def test_only_a_kernel_before_5_17_is_called_too_old(proc_lab):
    if not EMULATED:
        skip_without(PROCSTAT, "bpf")
    run = proc_lab.start([PROCSTAT, "--format", "json", "--", "true"]).finish()
    if RELEASE >= (5, 17):
        assert run.one("start")["backend"] == "bpf" and not run.errors
    else:
        assert run.errors.startswith(
            "procstat: this kernel is too old for procstat's BPF programs; using ftrace")
    assert not EMULATED or refusal(PROCSTAT, "ftrace") is None


def test_a_program_that_the_verifier_refuses_is_named(bpf_lab):
    """In a copy of procstat, on_exit begins by reading a register that holds nothing."""
    subprocess.run(["objcopy", "-I", "elf64-little", "--dump-section",
                    "tp_btf/sched_process_exit=code", BUILD / "bpf/core.linked.o", "unused"],
                   cwd=bpf_lab.dir, check=True)
    code, broken = (bpf_lab.dir / "code").read_bytes(), bpf_lab.copy(str(BUILD / "procstat"))
    assert broken.read_bytes().count(code) == 1
    broken.write_bytes(broken.read_bytes().replace(code, b"\xbf\x90" + bytes(6) + code[8:]))
    run = bpf_lab.start([broken, "--backend", "bpf", "--", "true"]).finish(125)
    assert run.notices == ["procstat: the kernel's verifier refused the BPF program on_exit; "
                           "report this as a bug, with the verifier's log, which -v shows\n"]


def in_empty_chroot(lab, *args, mounts=()):
    (lab.dir / "empty").mkdir(exist_ok=True)
    shutil.copy(STATIC, lab.dir / "empty")
    script = "".join(f"mkdir empty/{name} && mount --rbind /{name} empty/{name} && "
                     for name in mounts)
    return lab.start(["unshare", "--mount", "sh", "-c", script + 'exec chroot empty /procstat "$@"',
                      "sh", *args])


@pytest.mark.short
@pytest.mark.alone
def test_the_static_build_runs_in_an_empty_chroot(bpf_lab):
    work = bpf_lab.workload("burn", "spin", 400)
    bare = in_empty_chroot(bpf_lab, "--format", "json", "-d", "10ms", work.name).finish()
    assert bare.one("start")["backend"] == "proc" and bare.errors.startswith(
        "procstat: BPF needs /sys, which is not mounted; ftrace needs /proc, which is not mounted")
    run = in_empty_chroot(bpf_lab, "--format", "json", work.name, mounts=["proc", "sys"])
    assert run.await_record("start")["backend"] == ("bpf" if RELEASE >= (5, 17) else "ftrace")
    kernel = work.measured_work()
    assert_on_cpu(run.stop().check_sums().one("process")["oncpu_ns"], kernel.cpu_ns,
                  kernel.steal_ns)


@pytest.mark.host
def test_the_static_build_finds_exits_and_users_with_no_library(bpf_lab):
    program = bpf_lab.copy("throw")
    run = bpf_lab.start([STATIC, "--backend", "bpf", "--format", "json", "-u", "nobody", "-f",
                         f"shop::serve@{program}", "--", "sh", "-c",
                         "id -u >&2; exec $0 >/dev/null", program]).finish(3)
    assert run.errors == "65534\n" and run.function("shop::serve(shop::Till&, int)")["count"] == 9


@pytest.mark.host
def test_the_static_build_replays_with_no_library(proc_lab):
    (proc_lab.dir / "empty").mkdir()
    (proc_lab.dir / "empty/run.jsonl").write_text(FIXTURE.read_text())
    replayed = in_empty_chroot(proc_lab, "--replay", "run.jsonl", "--format", "json").finish()
    assert replayed.text == subprocess.check_output(
        [PROCSTAT, "--replay", FIXTURE, "--format", "json"], text=True)
