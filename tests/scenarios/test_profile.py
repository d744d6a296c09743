"""--profile, on a program with no frame pointers whose profile is known."""
import gzip
import re
import subprocess

import pytest

from counters import other_threads_of, status_of
from harness import CPUS, EMULATED, NEW_PID_NAMESPACE, PROCSTAT, URGENT, total, two_cpus, wait_until


def share(stacks, function):
    return total([one for one in stacks if function in one["frames"]], "total_ns") / total(
        stacks, "total_ns")


def complete_share(stacks):
    return total([one for one in stacks if one["complete"]], "samples") / total(stacks, "samples")


def user_frames(stack):
    return stack["frames"][:len(stack["frames"]) - stack["kernel_frames"]]


def paths(stacks, *functions):
    """The stacks that have these functions, one right after the other."""
    return [one for one in stacks if ";".join(["", *functions, ""]) in ";".join(
        ["", *one["frames"], ""])]


def profile_of(lab, mode, ms=400, *options, **how):
    work = lab.workload("hotspots", mode, ms * (3 if EMULATED else 1), **how)
    run = lab.watch("--profile", *options, "-p", work.pid)
    work.work()
    return work, run.stop().check_sums()


@pytest.mark.alone
@pytest.mark.short
def test_two_functions_and_a_sleep_get_their_shares(bpf_lab):
    work, run = profile_of(bpf_lab, "serve", 2000, "--rate", 99 if EMULATED else 199, prefix=URGENT)
    stacks = [one for one in run.all("stack") if "say_and_wait" not in one["frames"]]
    for function, ns in work.said.items():
        assert share(stacks, function) == pytest.approx(ns / sum(work.said.values()),
                                                        abs=0.10 if EMULATED else 0.05)
        assert all(one["complete"] and one["frames"][0] == "_start"
                   for one in paths(stacks, function))
        assert paths(stacks, "main", "serve", function) == paths(stacks, function)
    nap = max(paths(stacks, "nap"), key=lambda one: one["total_ns"])
    assert (nap["state"], nap["reason"], nap["idle"], nap["caller"]) == (
        "sleeping", "timer", True, "nap")
    assert any("nanosleep" in name for name in nap["frames"][-nap["kernel_frames"]:])
    assert run.one("end")["lost"]["samples"] == 0


@pytest.mark.short
def test_a_deadlock_shows_where_each_thread_is_and_wakes_neither(bpf_lab):
    work = bpf_lab.workload("hotspots", "deadlock", 0)
    work.work()
    tids = other_threads_of(work.pid)
    wait_until(lambda: all(open(f"/proc/{tid}/syscall").read().split()[3:4] == ["0x2"]
                           for tid in tids), "the deadlock")
    before = [status_of(tid)["voluntary_ctxt_switches"] for tid in tids]
    run = bpf_lab.watch("--profile", "-t", "-d", "1s", "-p", work.pid).finish().check_sums()
    assert [status_of(tid)["voluntary_ctxt_switches"] for tid in tids] == before
    stacks = [run.one("stack", tid=tid) for tid in tids]
    assert {one["caller"] for one in stacks} == {"lock_forwards", "lock_backwards"}
    for one in stacks:
        assert one["complete"] and one["reason"] == "lock" and one["kernel_frames"]
        assert one["total_ns"] == pytest.approx(run.one("end")["span_ns"], rel=0.01)
        assert one["samples"] == pytest.approx(99 * one["total_ns"] / 1e9, abs=3)
    assert re.search("50% of such sleep was under the function lock_(for|back)wards",
                     run.one("finding", cause="hung")["text"])


@pytest.mark.parametrize("mode, path", [
    pytest.param("signal", ["on_signal", "hot"], marks=pytest.mark.short("aarch64")),
    pytest.param("clocks", ["main", "clocks", "clock_gettime"], marks=pytest.mark.short("aarch64")),
    pytest.param("jit", ["main", "jit", "JS:*new <b>;", "hot"], marks=pytest.mark.short("aarch64")),
    ("wide", ["main", "wide", "hot"]),
    pytest.param("late", ["main", "late_library", "tgamma"], marks=pytest.mark.host),
    ("build", ["main", "brief", "hot"]),
])
def test_awkward_stacks_are_whole(bpf_lab, mode, path):
    stacks = profile_of(bpf_lab, mode, 600, "--rate", 99 if EMULATED else 499)[1].all("stack")
    assert paths(stacks, *path) and complete_share(stacks) >= 0.98
    assert all(one["frames"][0] == "_start" for one in paths(stacks, *path) if one["complete"])


@pytest.mark.host
def test_a_container_has_its_own_files_and_perf_map(bpf_lab):
    """The program and the map are on a /tmp that only the container has."""
    script = 'exec 3<"$0"; mount -t tmpfs none /tmp; cat <&3 >/tmp/app; chmod +x /tmp/app; '
    for mode, path in ("jit", ["jit", "JS:*old <b>;", "hot"]), ("build", ["brief", "hot"]):
        prefix = [*NEW_PID_NAMESPACE, "--mount-proc", "sh", "-c", script + 'exec /tmp/app "$@"']
        stacks = profile_of(bpf_lab, mode, prefix=prefix)[1].all("stack")
        assert paths(stacks, "main", *path) and complete_share(stacks) >= 0.98


@pytest.mark.host
def test_a_process_that_is_gone_before_its_samples_are_read(bpf_lab):
    name = bpf_lab.copy("hotspots").name
    run = bpf_lab.watch("--profile", name)
    with run.suspended():
        bpf_lab.popen([bpf_lab.dir / name, "brief", 300]).wait()
    assert share(run.stop().check_sums().all("stack", state="running"), "hot") > 0.9


@pytest.mark.host
def test_a_program_that_is_written_over_gets_its_new_names(bpf_lab):
    program = bpf_lab.copy("hotspots")
    run = bpf_lab.watch("--profile", "-i", "100ms", program.name)
    for name in "hot", "new":
        program.write_bytes(program.read_bytes().replace(b"\0hot\0", f"\0{name}\0".encode()))
        bpf_lab.popen([program, "brief", 200]).wait()
        run.await_record("interval", count=len(run.all("interval")) + 2)
    assert {"hot", "new"} <= {one["caller"] for one in run.stop().all("stack")}


@pytest.mark.host
def test_a_stripped_function_is_its_file_and_its_offset(bpf_lab):
    program = bpf_lab.copy("hotspots")
    address = re.search(r"^0*(\w+) T hot$", subprocess.check_output(["nm", program], text=True),
                        re.M)
    subprocess.run(["strip", program], check=True)
    stacks = profile_of(bpf_lab, "signal", name=program.name)[1].all("stack", state="running")
    assert share(stacks, f"{program.name}+0x{address[1]}") > 0.9 and complete_share(stacks) == 1


@two_cpus
@pytest.mark.flood
def test_sleeps_of_microseconds_get_their_own_stacks(bpf_lab):
    run = profile_of(bpf_lab, "chatter", 1000, "--rate", 99 if EMULATED else 499)[1]
    asleep = [one for one in run.all("stack") if one["state"] != "running" and one["samples"]]
    assert paths(asleep, "answer", "await_question") and paths(asleep, "chatter", "await_answer")
    assert complete_share(asleep) >= 0.98
    assert not [name for one in asleep for name in one["frames"] if name.startswith("bpf_")]


@pytest.mark.host
def test_a_thread_that_waits_for_a_cpu_shows_where(bpf_lab):
    bpf_lab.workload("burn", "spin", 600_000, cpu=CPUS[-1]).go()
    waiting = profile_of(bpf_lab, "signal", 1000, cpu=CPUS[-1])[1].all("stack", state="waiting")
    assert total(waiting, "total_ns") > 300e6 and share(waiting, "hot") > 0.9


@pytest.mark.host
def test_a_stack_past_the_limit_is_marked_and_counted(bpf_lab):
    run = profile_of(bpf_lab, "deep", 300, "-o", "-", "-o", "run.txt", "-o", "run.folded")[1]
    assert {(len(user_frames(one)), one["complete"])
            for one in paths(run.all("stack"), "hot")} == {(512, False)}
    assert f"; {100 - 100 * complete_share(run.all('stack')):.1f}% of their stacks are inc" in (
        bpf_lab.dir / "run.txt").read_text()
    assert ";(incomplete);descend;" in (bpf_lab.dir / "run.folded").read_text()


@pytest.mark.host
def test_stack_memory_reaches_no_output(bpf_lab):
    """The secret is in the place of a return address."""
    outputs = ["run.txt", "run.html", "run.folded", "run.pb.gz", "run.prom"]
    run = profile_of(bpf_lab, "secret", 300, "-v", "-o", "-",
                     *(word for name in outputs for word in ("-o", name)))[1]
    assert {(one["frames"][0], one["complete"]) for one in paths(run.all("stack"), "secret")} == {
        ("secret", False)}
    texts = [(run.text + run.errors).encode(), *((bpf_lab.dir / n).read_bytes() for n in outputs)]
    secret = 0x5ee7c75e12345678
    for text in *texts, gzip.decompress(texts[4]):
        for form in b"c75e12345", str(secret)[:15].encode(), secret.to_bytes(8, "little"):
            assert form not in text


@pytest.mark.host
def test_every_output_has_the_same_totals_and_a_replay_gives_them_again(bpf_lab):
    names = ["run.folded", "run.pb.gz", "run.html"]
    run = profile_of(bpf_lab, "jit", 400, "-o", "-", "-o", "run.jsonl", "-o", "run.txt", "--top", 0,
                     *(word for name in names for word in ("-o", name)))[1]
    stacks = run.all("stack")
    lines = [line.rpartition(" ") for line in (bpf_lab.dir / "run.folded").open()]
    assert sum(int(ns) for _, _, ns in lines) == total(stacks, "total_ns")
    assert any(path.endswith(";main;jit;JS:*new <b>:;hot") for path, _, _ in lines)
    assert any(re.search(r";nap;.*_\[k\];\(idle: timer\)$", path) for path, _, _ in lines)
    top = subprocess.check_output(["go", "tool", "pprof", "-top", "-unit=ns", "-nodefraction=0",
                                   bpf_lab.dir / "run.pb.gz"], text=True)
    assert f" of {total(stacks, 'total_ns')}ns total" in top
    assert re.search(rf" {total(paths(stacks, 'hot'), 'total_ns')}ns +\S+ +hot$", top, re.M)
    text = (bpf_lab.dir / "run.txt").read_text()
    assert re.search(r"running\n.*─hot\n", text) and max(map(len, text.splitlines()[1:])) <= 80
    for name in names:
        subprocess.run([PROCSTAT, "--replay", "run.jsonl", "-o", f"re{name}"], cwd=bpf_lab.dir,
                       check=True)
        assert (bpf_lab.dir / f"re{name}").read_bytes() == (bpf_lab.dir / name).read_bytes()


@pytest.mark.host
def test_a_short_run_shows_each_of_a_thousand_sleepers(bpf_lab):
    work = bpf_lab.workload("crowd", "threads", 1000)
    run = bpf_lab.watch("--profile", "-t", "-d", "50ms", "-p", work.pid).finish().check_sums()
    assert len({one["tid"] for one in paths(run.all("stack"), "take_part")}) == 1000


@pytest.mark.host
def test_samples_that_find_the_buffer_full_are_counted(bpf_lab):
    work = bpf_lab.workload("hotspots", "wide", 600_000)
    run = bpf_lab.watch("--profile", "--rate", 999, "-p", work.pid)
    with run.suspended():
        work.go().let_run(700_000_000)
    assert run.stop().check_sums().one("end")["lost"]["samples"] > 100
    assert share(run.all("stack", state="running"), "hot") > 0.9


@pytest.mark.host
def test_procstat_in_a_namespace_profiles_what_it_can_see(bpf_lab):
    run = bpf_lab.launch("--profile", "-o", "run.jsonl", "--", bpf_lab.copy("hotspots"), "wide",
                         900, prefix=[*NEW_PID_NAMESPACE, "--mount-proc"], stdin=subprocess.DEVNULL)
    stacks = run.finish() and bpf_lab.saved("run.jsonl").check_sums().all("stack")
    assert paths(stacks, "main", "wide", "hot") and paths(stacks, "main", "wide", "nap")


@pytest.mark.host
@pytest.mark.parametrize("args, status, message", [
    (["--rate", "50"], 2, "add --profile"),
    (["--profile", "--rate", "0"], 2, "from 1 to 999"),
    (["--profile", "--rate", "1000"], 2, "from 1 to 999"),
    (["--profile", "--rate", "9.5"], 2, "from 1 to 999"),
    (["-o", "run.pb.gz"], 2, "add --profile"),
    (["--profile", "--backend", "ftrace"], 1, "--profile needs BPF"),
    (["--profile", "--backend", "proc"], 1, "on BPF"),
])
def test_what_cannot_be_profiled_is_refused(bpf_lab, args, status, message):
    assert message in bpf_lab.start([PROCSTAT, *args, bpf_lab.new_name()]).finish(status).errors
