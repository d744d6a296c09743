"""The budget of threads that run for less than a timer tick, or live for less than a poll."""
import pytest

from harness import EMULATED, tolerance, total

either_rows = pytest.mark.parametrize("rows", [[], ["--threads"]], ids=["processes", "threads"])


def run_brief(lab, rows, *args):
    work = lab.workload("brief", *args)
    run = lab.watch(*rows, "-i", "1h", "-p", work.pid)
    work.work()
    return work.said, run.stop().check_sums()


@either_rows
@pytest.mark.parametrize("backend", ["bpf", "proc"])
def test_light_threads_have_the_kernels_share_of_system_time(request, backend, rows):
    kernel, run = run_brief(request.getfixturevalue(f"{backend}_lab"), rows, "light", 600)
    budgets = run.all("budget", scope="total")
    kernel_ns = kernel["user_ns"] + kernel["system_ns"]
    assert total(budgets, "system_ns") / kernel_ns == pytest.approx(
        kernel["system_ns"] / kernel_ns, abs=0.25)
    assert total(budgets, "user_ns") / kernel_ns == pytest.approx(
        kernel["user_ns"] / kernel_ns, abs=0.25)


@either_rows
def test_the_budget_adds_up_under_thread_churn(bpf_lab, rows):
    _, run = run_brief(bpf_lab, rows, "churn", 300 if EMULATED else 3000)
    budgets = run.all("budget", scope="total")
    busy_ns = total(budgets, "oncpu_ns") + total(budgets, "wait_ns")
    assert abs(total(budgets, "thread_ns") - total(budgets, "sleep_ns") - busy_ns) <= (
        tolerance(0.005) * total(budgets, "thread_ns") + min(run.one("end")["unseen_ns"],
                                                             0.02 * busy_ns))


@pytest.mark.host
@either_rows
def test_polling_counts_threads_that_it_never_saw(proc_lab, rows):
    kernel, run = run_brief(proc_lab, rows, "churn", 3000)
    budgets = run.all("budget", scope="total")
    assert total(budgets, "oncpu_ns") >= 0.99 * (kernel["user_ns"] + kernel["system_ns"])
    # One thread's life is the run's length. The others ran for well over a tenth of the CPU time.
    assert total(budgets, "thread_ns") > run.one("end")["span_ns"] + 0.1 * total(budgets,
                                                                                 "oncpu_ns")
