"""What each view needs of a user who is not root: the table in docs/backends.md."""
import pytest

from counters import assert_on_cpu
from harness import NOBODY, RELEASE, total
from test_profile_harm import perf_events_need_root

BOTH = ("bpf", "perfmon")
HAS_MULTI_UPROBES = RELEASE >= (6, 6)


def watch(lab, *args, caps=BOTH):
    return lab.start(lab.as_nobody("--format", "json", *args, caps=caps))


@pytest.mark.alone
def test_two_capabilities_do_the_main_job_on_another_users_process(bpf_lab):
    work = bpf_lab.workload("burn", "spin", 500)
    run = watch(bpf_lab, work.name)
    start = run.await_record("start")
    kernel = work.measured_work()
    process = run.stop().check_sums().one("process")
    # Before 6.3 the socket hooks are kprobes, which Debian's and Ubuntu's setting keeps for root.
    lacks_hooks = RELEASE < (6, 3) and perf_events_need_root()
    assert (start["backend"], start["unmeasured"]) == ("bpf", ["requests"] * lacks_hooks)
    assert_on_cpu(process["oncpu_ns"], kernel.cpu_ns, kernel.steal_ns)
    assert process["hrtimer_count"] > 0


def test_they_do_every_view_that_needs_no_probe(bpf_lab):
    work = bpf_lab.workload("spawn", "execve", "failing")
    run = watch(bpf_lab, "-t", "--args", "--failed", "-s", "-b", "--tree", "-p", work.pid)
    assert run.await_record("start")["backend"] == "bpf"
    work.work()
    run.stop().check_sums()
    assert any(each["argv"] for each in run.all("exec")) and run.all("exec", errno="ENOENT")
    assert run.one("syscall", scope="total", name="execve")["errors"]
    assert total(run.all("blame", scope="total"), "wait_ns") == total(run.all("process"), "wait_ns")


def test_they_probe_the_users_own_program_from_linux_6_6(bpf_lab):
    work = bpf_lab.workload("writer", "plain", 50, prefix=NOBODY)
    run = watch(bpf_lab, "-f", "store", "--count", "usdt:posix:write", "--chain",
                "usdt:posix:write -> usdt:posix:write_end", "-p", work.pid)
    if not HAS_MULTI_UPROBES:
        assert "root" in run.finish(1).errors and not run.text
        return
    run.await_record("start")
    work.work()
    run.stop().check_sums()
    assert run.function("store")["calls"] == run.one("chain", scope="total")["completed"] == 100
    assert [count["hits"] for count in run.all("count", scope="total")] == [50, 50]


@pytest.mark.host
@pytest.mark.parametrize("options", [["--calls"], ["--count", "tracepoint:sched:sched_switch"]])
def test_what_needs_root_says_so(bpf_lab, options):
    work = bpf_lab.workload("writer", "plain", 1, prefix=NOBODY)
    run = watch(bpf_lab, *options, "-p", work.pid).finish(1)
    assert "root" in run.errors and not run.text


@pytest.mark.parametrize("cap", BOTH)
def test_either_capability_alone_gives_only_proc(bpf_lab, cap):
    work = bpf_lab.workload("burn", "spin", 1)
    run = watch(bpf_lab, "-d", "50ms", "-p", work.pid, caps=[cap]).finish()
    assert run.one("start")["backend"] == "proc" and "no permission to use BPF" in run.errors
