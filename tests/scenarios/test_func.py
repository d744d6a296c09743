"""--func: counts and times, on workloads whose answer is known."""
import re
import signal

import pytest

from harness import EMULATED, MS, SYSCALL_FUNCTION, tolerance, total, wait_until

PWRITE = f"{SYSCALL_FUNCTION}pwrite64"
BOTH_WAYS = pytest.mark.parametrize("returns", ["auto", "always"])


@BOTH_WAYS
@pytest.mark.alone
def test_nesting_threads_recursion_and_a_slow_tail(lab, returns):
    work = lab.workload("funcs", "nested", "recurse", "slow-tail")
    run = lab.watch("-f", "work_[io]*er", "-f", "work_recursive", "-f", "work_some*", "-i", "100ms",
                    "--return-probes", returns, work.name)
    work.work()
    counts = run.stop().check_sums().call_counts()
    # The kernel places no return probe past 64 nested calls.
    assert counts == {"work_outer": (40, 40), "work_inner": (120, 120),
                      "work_sometimes_slow": (100, 100),
                      "work_recursive": (100, 64 if returns == "always" else 100)}
    outer, inner, near = run.function("work_outer"), run.function("work_inner"), tolerance(0.03)
    assert outer["return_probe"] == (returns == "always")
    assert outer["total_ns"] == pytest.approx(work.said.pop("outer_ns"), rel=near)
    assert inner["total_ns"] == pytest.approx(work.said.pop("inner_ns"), rel=2 * near)
    assert outer["self_ns"] == outer["total_ns"] - inner["total_ns"] >= 40 * 2 * MS
    assert 0.7 < inner["offcpu_ns"] / inner["total_ns"] < 1
    assert inner["offcpu_ns"] <= outer["offcpu_ns"] < outer["total_ns"] - 40 * MS
    recursive = run.function("work_recursive")
    assert recursive["self_ns"] == recursive["max_ns"]
    tail, own = run.function("work_sometimes_slow"), sorted(work.said.values())
    assert tail["p50_ns"] == pytest.approx(own[49], rel=3 * near if EMULATED else near)
    assert tail["p99_ns"] == pytest.approx(own[98], rel=near)
    assert tail["p50_ns"] < 25 * MS and tail["p99_ns"] > 49 * MS
    assert 0 < tail["probe_cost_ns"] < MS


@pytest.mark.host
@pytest.mark.parametrize("program, returns", [
    ("funcs", "always"), ("funcs", "never"), ("funcs-fixed", "auto"),
    pytest.param("funcs-hardened", "auto", marks=pytest.mark.short("aarch64"))])
def test_every_shape_of_exit_in_workers_that_start_later(lab, program, returns):
    work = lab.workload(program, "late", "leap")
    bystander = lab.workload(program, "shapes", name=work.name)
    run = lab.watch("-f", "work_*", "-f", "demo::*", "--return-probes", returns, "--probe-all",
                    "-p", work.pid)
    bystander.work()
    work.work()
    assert work.end() == 0
    counts = {name: count for name, count in run.finish().check_sums().call_counts().items()
              if count[0]}
    shapes = ["work_tail_call", "work_indirect", "work_switch", "work_alias", "work_maybe_tail",
              "work_countdown", "work_with_data", "demo::parse", "demo::emit"]
    assert counts == {**dict.fromkeys(shapes, (180, 180)), "work_callee": (450, 450),
                      "work_catcher": (20, 20), "work_leaper": (20, 10)}
    leaper = run.function("work_leaper")
    assert leaper["p90_ns"] < 20 * MS and "longjmp" in leaper["untimed_reason"]
    assert run.function("work_never")["mean_ns"] is None
    assert total(run.all("func", scope="total"), "tail_calls") == 0


@pytest.mark.host
@BOTH_WAYS
def test_a_call_lasts_through_its_tail_calls(lab, returns):
    """Half of the calls are left by longjmp. Then their last function is called, at the same place
    on the stack, and returns."""
    work = lab.workload("funcs", "wrap")
    run = lab.watch("-f", "work_wrapper", "--return-probes", returns, "-p", work.pid)
    work.work()
    assert run.stop().check_sums().call_counts() == {"work_wrapper": (10, 5)}
    wrapper = run.function("work_wrapper")
    assert wrapper["min_ns"] > 10 * MS and wrapper["self_ns"] == wrapper["total_ns"]
    assert wrapper["tail_calls"] == 0


@pytest.mark.short("aarch64")
@pytest.mark.host
def test_a_call_lasts_through_a_jump_to_another_file(lab):
    """Only the call through a pointer has no return site to end it. A chain's steps are reached in
    the order of the returns."""
    work = lab.workload("funcs", "naps")
    run = lab.watch("-f", "work_nap", "-f", "work_nap_wrapper", "--chain",
                    "uprobe:work_nap_wrapper -> tracepoint:syscalls:sys_exit_clock_nanosleep"
                    " -> uretprobe:work_nap -> uretprobe:work_nap_wrapper", "-p", work.pid)
    work.work()
    assert run.stop().check_sums().call_counts() == {"work_nap": (10, 10),
                                                     "work_nap_wrapper": (4, 4)}
    nap, wrapper = run.function("work_nap"), run.function("work_nap_wrapper")
    assert (nap["tail_calls"], wrapper["tail_calls"]) == (1, 0)
    assert sum(count for low, _, count in nap["buckets"] if low > 4.8 * MS) >= 9
    assert wrapper["min_ns"] > 5 * MS and wrapper["self_ns"] <= wrapper["total_ns"] - 20 * MS
    chain = run.one("chain", scope="total")
    assert (chain["completed"], chain["abandoned"]) == (4, 0) and chain["min_ns"] > 5 * MS
    assert chain["tail_calls"] == 1


@pytest.mark.host
def test_a_command_s_first_calls_are_on_the_cpu_and_probes_make_none(lab):
    lab.launch("-s", "-f", "many_00*", "-o", "run.jsonl", "--", lab.copy("many")).finish()
    run = lab.saved("run.jsonl")
    calls = run.all("syscall", scope="total")
    assert not [call for call in calls if re.fullmatch(r"syscall_\d+|u(ret)?probe", call["name"])]
    process = run.one("process")
    assert total(calls + run.all("func", scope="total"), "offcpu_ns") <= (
        process["wall_ns"] - process["oncpu_ns"] + 10_000)


@pytest.mark.host
def test_a_call_that_is_still_running_is_untimed(lab):
    name = lab.new_name()
    run = lab.watch("-f", f"main@{lab.copy('funcs', name)}", name)
    lab.workload("funcs", name=name)
    main = run.stop().check_sums().function("main")
    assert (main["calls"], main["untimed"], main["count"]) == (1, 1, 0)
    assert "still running" in main["untimed_reason"]


@pytest.mark.host
@pytest.mark.alone
def test_a_thousand_functions(lab, tracefs):
    before = tracefs.settings()
    run = lab.watch("-f", "many_*", "--", lab.copy("many")).finish().check_sums()
    assert run.call_counts() == {f"many_{index:03}": (1, 1) for index in range(1000)}
    assert re.search("attaching 200. probes", run.errors) and tracefs.settings() == before


@pytest.mark.host
@pytest.mark.alone
def test_probes_go_after_sigkill(ftrace_lab, tracefs):
    before, work = tracefs.settings(), ftrace_lab.workload("funcs")
    run = ftrace_lab.watch("-f", "work_*", "-p", work.pid)
    assert "/user " in tracefs.read("dynamic_events")
    run.stop(signal.SIGKILL, -signal.SIGKILL)
    wait_until(lambda: tracefs.settings() == before, "the watchdog")


def watch_kernel(lab, work, *patterns):
    run = lab.launch("--backend", lab.backend, "--format", "json", "-p", work.pid,
                     *(word for pattern in patterns for word in ("-f", f"{pattern}@kernel")))
    run.skip_if_refused("no kernel functions")
    return run


@pytest.mark.short
def test_kernel_functions(lab):
    work, bystander = lab.workload("funcs", "writes", "nested"), lab.workload("funcs", "writes")
    run = watch_kernel(lab, work, PWRITE, "write_null", "hrtimer_nanosleep")
    bystander.work()
    work.work()
    counts = run.stop().check_sums().call_counts()
    assert (counts[PWRITE], counts["write_null"]) == ((500, 500), (500, 500))
    # Two threads sleep. A preemptible kernel skips fentry for one while the other is in it.
    assert 0 <= 120 - counts["hrtimer_nanosleep"][1] <= run.one("end")["lost"]["hooks"]
    call, inner = run.function(PWRITE), run.function("write_null")
    assert call["self_ns"] == call["total_ns"] - inner["total_ns"] > 0
    sleep = run.function("hrtimer_nanosleep")
    assert sleep["min_ns"] > 3 * MS and sleep["offcpu_ns"] > 0.7 * sleep["total_ns"]


def test_kernel_functions_past_those_that_get_fentry(bpf_lab):
    work = bpf_lab.workload("funcs", "writes")
    run = watch_kernel(bpf_lab, work, f"{SYSCALL_FUNCTION}set[g-u]*", "write_null")
    work.work()
    counts = run.stop().call_counts()
    assert len(counts) > 17 and counts["write_null"] == (500, 500)


def test_a_kretprobe_that_runs_out_of_room_is_named(bpf_lab):
    work = bpf_lab.workload("funcs", "sleepers")
    run = watch_kernel(bpf_lab, work, f"{SYSCALL_FUNCTION}set[g-u]*", "do_nanosleep")
    work.work()
    sleep = run.stop().function("do_nanosleep")
    assert sleep["calls"] == 40
    assert not sleep["untimed"] or "than its kretprobe has room for" in sleep["untimed_reason"]
