"""--blame: who held the CPU while the target waited."""
import json
import os
import re
import subprocess

import pytest

from counters import kernel_figures
from harness import CPUS, EMULATED, MS, PROCSTAT, URGENT, lasting, tolerance, total, two_cpus
from made_up import START


def shares(run, pid):
    """By holder, after checking that they add up to the wait."""
    records = run.all("blame", scope="total", pid=pid)
    waited = run.one("process", pid=pid)["wait_ns"]
    assert total(records, "wait_ns") == pytest.approx(waited, rel=0.01)
    assert not run.all("blame", by_comm="(unknown)") or total(
        run.all("blame", scope="total", by_comm="(unknown)"), "wait_ns") < 0.01 * waited
    return {record["by_pid"]: record["wait_ns"] / waited for record in records}


@pytest.mark.alone
def test_the_hog_leads_though_another_preempts_far_more(lab):
    """The hog runs as long as the target does, even if an outside task takes a share."""
    hog = lab.workload("burn", "spin", 600_000, cpu=CPUS[-1], prefix=URGENT).go()
    pest = lab.workload("burn", "pester", 600_000, cpu=CPUS[-1], prefix=URGENT).go()
    work = lab.workload("burn", "spin", lasting(800), cpu=CPUS[-1], prefix=URGENT)
    run = lab.watch("-b", "-i", "250ms" if EMULATED else "10ms", "-o", "-", "-o", "run.txt",
                    work.name)
    kernel = work.measured_work()
    by_holder = shares(run.stop().check_sums(), work.pid)
    assert total(run.all("blame", scope="total"), "wait_ns") == pytest.approx(
        kernel.wait_ns, rel=tolerance(0.05))
    assert by_holder[hog.pid] * kernel.wait_ns == pytest.approx(kernel.cpu_ns, rel=0.25)
    assert 0 < by_holder[pest.pid] < by_holder[hog.pid] / 2
    assert work.pid not in by_holder
    assert run.one("blame", scope="total", by_pid=hog.pid)["by_comm"] == hog.name
    summary = (lab.dir / "run.txt").read_text().split("Summary of")[1]
    outsiders = "" if by_holder[hog.pid] > 0.5 else r"(?:[^%]+%,\s+)*"
    assert re.search(rf"^{work.name}\[{work.pid}\] waited [\d.]+m?s behind {outsiders}"
                     rf"{hog.name}\[{hog.pid}\] \d+%", summary, re.M)
    assert "--blame" not in summary


@pytest.mark.host
@two_cpus
@pytest.mark.alone
def test_a_starved_task_blames_each_holder_for_the_time_it_ran(lab):
    """Its waits span intervals, and more switches than a history has turns."""
    pair, hog = lab.workload("pingpong", cpu=CPUS[-1]), lab.workload("burn", "spin", 400,
                                                                     cpu=CPUS[-1])
    work = lab.workload("burn", "spin", 600_000, cpu=CPUS[-1])
    os.sched_setscheduler(work.pid, os.SCHED_IDLE, os.sched_param(0))
    run = lab.watch("-b", "-i", "30ms", work.name, prefix=["taskset", "-c", CPUS[0]])
    work.go()
    before = kernel_figures(pair.pid)
    hog.go()
    for _ in range(20):  # each fits the smallest trace buffer
        pair.repeat("switch", 5000)
        run.catch_up()
    hog.expect("done")
    ran = kernel_figures(pair.pid).cpu_ns - before.cpu_ns
    assert len(shares(run.stop().check_sums(), work.pid)) >= 3
    assert run.one("blame", scope="total", by_pid=pair.pid)["wait_ns"] == pytest.approx(
        ran, rel=0.1)


@two_cpus
@pytest.mark.alone
def test_a_wait_is_blamed_on_the_cpu_where_it_was_spent(lab):
    """It is moved from behind one hog to behind another while it waits."""
    hogs = [lab.workload("burn", "spin", 600_000, cpu=cpu).go() for cpu in (CPUS[0], CPUS[-1])]
    work = lab.workload("burn", "spin", 600_000, cpu=CPUS[0])
    run = lab.watch("-b", "-i", "1h", work.name)
    os.setpriority(os.PRIO_PROCESS, work.go().pid, 19)
    turns = 2 if EMULATED else 6
    for _ in range(turns):
        os.sched_setaffinity(work.pid, {CPUS[0]})
        hogs[0].let_run(40 * MS)
        os.sched_setaffinity(work.pid, {CPUS[-1]})
        hogs[1].let_run(40 * MS)
    by_holder = shares(run.stop(), work.pid)
    waited = run.one("process")["wait_ns"]
    assert all(by_holder[hog.pid] * waited > turns * 25 * MS for hog in hogs)


@pytest.mark.host
@pytest.mark.alone
def test_shares_add_up_exactly_though_the_run_begins_and_ends_amid_switches(bpf_lab):
    """Waits begin and end while procstat reads the first and the last interval's end."""
    work = bpf_lab.workload("pingpong", cpu=CPUS[-1])
    print("switch", 10**9, file=work.process.stdin, flush=True)
    for _ in range(4):
        run = bpf_lab.launch("--format", "json", "-b", "-i", "10ms", "-d", "30ms", "-p", work.pid)
        for process in run.finish().check_sums().all("process"):
            blamed = run.all("blame", scope="total", proc_id=process["proc_id"])
            assert total(blamed, "wait_ns") == process["wait_ns"] > 0


@pytest.mark.host
def test_a_long_wait_in_a_run_that_has_no_budget_points_to_blame():
    """Earlier releases saved such runs. test_findings.py covers the others."""
    start = json.loads(START) | {"views": ["process", "cpu", "spawn"]}
    for wait_ns, hinted in (99 * MS, False), (100 * MS, True):
        records = [start, {"type": "process", "pid": 7, "wait_ns": wait_ns},
                   {"type": "end", "span_ns": 1000 * MS, "lost": {}}]
        saved = "".join(json.dumps({"time": start["time"], **one}) + "\n" for one in records)
        text = subprocess.check_output([PROCSTAT, "--replay", "-"], input=saved, text=True)
        assert ("; --blame shows who held it." in text) == hinted
