"""--cgroup follows its path, and misses no process for being short-lived.

ftrace counts as lost any process on the machine that it cannot place in a cgroup. So the tests that
make or count such losses run alone.
"""
from collections import Counter
from pathlib import Path

import pytest

from harness import BUILD, EMULATED, MS, total, wait_until

JOBS = 5


def move(work, where):
    (where / "cgroup.procs").write_text(str(work.pid))


def remove(*cgroups):
    for cgroup in cgroups:
        wait_until(lambda: "populated 0" in (cgroup / "cgroup.events").read_text(), "emptiness")
        cgroup.rmdir()


def statuses(run):
    """How many members exited with each. The jobs of one kind have a status of their own."""
    return Counter(process["status"] for process in run.all("process") if process.get("status"))


def in_namespace_of(lab, cgroup):
    """Runs a command as in a container: the root of its ./cgroups is `cgroup`."""
    (lab.dir / "cgroups").mkdir()
    return ["sh", "-c", 'echo 0 >"$0/cgroup.procs" && exec "$@"', cgroup,
            "unshare", "--cgroup", "--mount",
            "sh", "-c", 'mount -t cgroup2 none cgroups && exec "$@"', "sh"]


@pytest.mark.parametrize("contained", [False, pytest.param(True, marks=pytest.mark.host)],
                         ids=["plain", "namespace"])
@pytest.mark.alone
def test_a_cgroup_that_is_made_again_counts_from_its_first_instant(cgroup, lab, contained):
    unit = cgroup / "inner/unit"
    lookalikes = [cgroup / "inner/unit2", cgroup / "other/unit", cgroup / "other/inner/unit"]
    unit.mkdir()
    old = lab.workload("burn", "spin", 0)
    move(old, unit)
    jobs = lab.workload("jobs", JOBS, f"alone={unit}", f"moved={unit}/job",
                        *(f"alone={each}" for each in lookalikes))
    if contained:
        run = lab.watch("--cgroup", "cgroups/inner/unit", prefix=in_namespace_of(lab, cgroup))
    else:
        run = lab.watch("--cgroup", f"{cgroup}/inner/../inner//unit/")
    with run.suspended():  # so that procstat finds nothing by looking for it
        old.end()
        remove(unit, unit.parent)
        for each in unit, *lookalikes:
            each.mkdir(parents=True)
        jobs.work()
    run.stop().check_sums()
    assert statuses(run) == {1: JOBS, 2: JOBS}
    assert run.one("process", pid=old.pid)["status"] == 0
    assert total(run.all("process", status=1), "oncpu_ns") > JOBS * MS / 2
    assert run.one("end")["lost"]["processes"] == 0


@pytest.mark.host
@pytest.mark.alone
def test_ftrace_reports_what_a_cut_path_hides(cgroup, ftrace_lab):
    target = cgroup.joinpath(*["long" * 60] * 5)
    target.mkdir(parents=True)
    jobs = ftrace_lab.workload("jobs", JOBS, f"alone={target}", f"moved={target}/job")
    run = ftrace_lab.watch("--cgroup", target)
    with run.suspended():
        jobs.work()
    assert statuses(run.stop()) == {1: JOBS}
    assert run.one("end")["lost"]["processes"] == JOBS


def assert_finds_a_new_cgroup(cgroup, lab):
    """For a back end that finds it a moment after it is made."""
    work = lab.workload("burn", "spin", 0)
    run = lab.watch("-i", "50ms", "--cgroup", cgroup / "inner")
    with run.suspended():
        remove(cgroup / "inner", cgroup)
        (cgroup / "inner").mkdir(parents=True)
        move(work, cgroup / "inner")
    run.await_record("interval", len(run.all("interval")) + 3)
    work.work()
    assert run.stop().check_sums().one("process", pid=work.pid)["oncpu_ns"] > 0
    return run


@pytest.mark.host
def test_polling_finds_a_cgroup_that_is_made_again(cgroup, proc_lab):
    assert_finds_a_new_cgroup(cgroup, proc_lab)


@pytest.mark.boot("confidentiality")
def test_lockdown_does_not_hide_a_cgroup_that_is_made_again(cgroup, bpf_lab):
    assert "first milliseconds are missed" in assert_finds_a_new_cgroup(cgroup, bpf_lab).errors


def run_jobs_in_busy_cgroups(cgroup, lab, prefix=()):
    """No trace record names the cgroup that a child is cloned into, if that has a process."""
    target = cgroup / "inner"
    jobs = lab.workload("jobs", JOBS, f"born={target}", f"moved={target}/job", f"born={cgroup}",
                        f"moved={cgroup}/job")
    move(jobs, target)
    run = lab.watch("--cgroup", target, prefix=prefix)
    with run.suspended():  # they are all gone before procstat hears of them
        jobs.work()
    run.stop().check_sums()
    jobs.end()
    return run


def assert_reports_the_cloned_as_lost(run):
    assert statuses(run) == {2: JOBS}
    assert run.one("end")["lost"]["processes"] == 2 * JOBS


@pytest.mark.alone
def test_short_lived_processes_of_a_busy_cgroup_are_counted(cgroup, lab):
    hierarchies = Path("/proc/self/cgroup").read_text()
    controllers = cgroup.parent / "cgroup.subtree_control"
    unused = hierarchies.count("\n") == 1 and not controllers.read_text().strip()
    if lab.backend == "ftrace" and (unused or "perf_event" in hierarchies):
        if not EMULATED:
            pytest.skip("perf events cannot tell this machine's v2 cgroups apart")
        assert_reports_the_cloned_as_lost(run_jobs_in_busy_cgroups(cgroup, lab))
        controllers.write_text("+pids")
    run = run_jobs_in_busy_cgroups(cgroup, lab)
    assert statuses(run) == {1: JOBS, 2: JOBS}
    assert len(run.all("process")) == 1 + 3 * JOBS  # the last kind are members until they move
    assert run.one("end")["lost"]["processes"] == 0


@pytest.mark.host
@pytest.mark.parametrize("born_inside", [True, False])
@pytest.mark.alone
def test_a_child_stays_in_the_cgroup_that_its_parent_has_left(cgroup, lab, born_inside):
    target = cgroup / "inner"
    born, moved = (target, cgroup) if born_inside else (cgroup, target)
    move(lab.workload("burn", "spin", 0), born)  # so that no record says where the parent is born
    work = lab.workload("leaver", born, moved)
    run = lab.watch("--cgroup", target)
    with run.suspended():
        work.work()
    assert len(run.stop().all("process", pid=work.said["left"])) == born_inside


@pytest.mark.host
@pytest.mark.alone
def test_without_perf_events_ftrace_reports_those_that_it_cannot_place(cgroup, ftrace_lab):
    """The count would include other tests' children, which it cannot place either."""
    without_perf = [BUILD / "workloads/without-perf"]
    assert_reports_the_cloned_as_lost(run_jobs_in_busy_cgroups(cgroup, ftrace_lab, without_perf))
