"""Groups on real kernels, in a cgroup that stands for a machine."""
import shlex
from pathlib import Path

import pytest

from counters import status_of
from harness import CPUS, PROCSTAT, total, wait_until
from readers import read_metrics, sum_of
from rights import skip_without

SUMS = ("thread_ns", "oncpu_ns", "sleep_ns", "user_ns", "system_ns", "minor_faults")


def inside(cgroup, name):
    """A prefix for a command, which runs it in a cgroup below this one."""
    (cgroup / name).mkdir(parents=True, exist_ok=True)
    return ["sh", "-c", 'echo $$ >"$0/cgroup.procs"; exec "$@"', cgroup / name]


def groups_of(run):
    return {group["name"]: group for group in run.all("group", scope="total")}


@pytest.fixture
def box(cgroup):
    """With two units in it, so that it is shown by group."""
    for unit in "one.service", "two.service":
        (cgroup / unit).mkdir()
    return cgroup


def test_a_groups_figures_are_those_of_its_processes(any_lab, box):
    units = ["one.service", "one.service/below", "two.service", "inner"]
    works = [any_lab.workload("burn", "spin", 50, prefix=inside(box, unit)) for unit in units]
    run = any_lab.watch("-i", "200ms", "--cgroup", box)
    for work in works:
        work.work()
    rss_kb = sum(int(status_of(work.pid)["VmRSS"].split()[0]) for work in works[:2])
    groups = groups_of(run.stop().check_sums())
    assert {name: (group["kind"], group["processes"]) for name, group in groups.items()} == {
        "one.service": ("unit", 2), "two.service": ("unit", 1), works[3].name: ("command", 1)}
    assert groups["one.service"]["cgroup"].endswith(f"/{box.name}/one.service")
    assert groups["one.service"]["rss_bytes"] == pytest.approx(1024 * rss_kb, abs=2**21)
    for name, group in groups.items():
        for field in SUMS:
            assert (group[field] or 0) == sum(
                one[field] or 0 for one in run.all("budget", scope="total", group=name)) == sum(
                one[field] or 0 for one in run.all("group", scope="interval", name=name))


def test_a_neighbour_in_a_unit_of_the_same_name_does_not_move_the_group(bpf_lab, cgroup):
    (cgroup / "box/two.service").mkdir(parents=True)
    member, neighbour = (bpf_lab.workload("burn", "spin", ms, cpu=CPUS[-1],
                                          prefix=inside(cgroup, f"{place}/one.service"))
                         for place, ms in (("box", 100), ("elsewhere", 600_000)))
    run = bpf_lab.watch("--cgroup", cgroup / "box")
    neighbour.go()
    member.work()
    run.stop()
    assert run.all("blame", scope="total")
    assert groups_of(run)["one.service"]["cgroup"].endswith("/box/one.service")


@pytest.mark.counts
def test_short_lived_processes_count_in_a_unit_that_is_gone_with_them(bpf_lab, box):
    run = bpf_lab.watch("--cgroup", box)
    with run.suspended():
        bpf_lab.popen([*inside(box, "job.service"), "sh", "-c", "for i in 1 2 3; do /bin/true; "
                       "done"]).wait()
        wait_until(lambda: "populated 0" in (box / "cgroup.events").read_text(), "the job's end")
        (box / "job.service").rmdir()
    groups = groups_of(run.stop().check_sums())
    assert [process["group"] for process in run.all("process")] == ["job.service"] * 4
    assert list(groups) == ["job.service"] and groups["job.service"]["processes"] == 0


def test_disk_traffic_is_as_the_kernel_counts_it(bpf_lab, storage, box):
    script = ("dd if=/dev/zero of=old bs=1M count=3 status=none; echo ready; read go; "
              "dd if=/dev/zero of=new bs=1M count=4 oflag=direct status=none; "
              "dd if=new of=/dev/null bs=1M count=2 iflag=direct status=none; echo done; read end")
    shell = bpf_lab.popen([*inside(box, "one.service"), "sh", "-c", script])

    def counted():  # with that of the children that it has waited for
        lines = dict(map(str.split, Path(f"/proc/{shell.pid}/io").read_text().splitlines()))
        return int(lines["read_bytes:"]), int(lines["write_bytes:"])
    assert shell.stdout.readline() == "ready\n"
    before, run = counted(), bpf_lab.watch("--cgroup", box)
    print(file=shell.stdin, flush=True)
    assert shell.stdout.readline() == "done\n"
    read, written = (b - a for a, b in zip(before, counted()))
    group = groups_of(run.stop())["one.service"]
    assert (group["read_bytes"], group["write_bytes"]) == (read, written) and written >= 4 << 20


def test_a_container_is_named_after_its_host_name(bpf_lab, box):
    def container(cgroup, hostname):
        shell = bpf_lab.popen([*inside(box, cgroup), "unshare", "-upf", "--kill-child", "sh", "-c",
                               f"echo {hostname} >/proc/sys/kernel/hostname; echo; exec cat"])
        shell.stdout.readline()
    container(f"docker-{'ab' * 32}.scope", "shop")
    container(f"docker-{'cd' * 32}.scope", "cd" * 6)
    container("inner", "by-hand")
    groups = groups_of(bpf_lab.watch("--cgroup", box).stop())
    assert {name for name, group in groups.items() if group["kind"] == "container" and
            group["processes"]} - {"ab" * 6} == {"shop", "cd" * 6, "by-hand"}


def crowd_one_cpu(lab, box, *prefix):
    spin = ["taskset", "-c", CPUS[-1], "sh", "-c"]
    lab.popen([*inside(box, "two.service"), *spin, "s() { while :; do :; done; }; s & s & s"])
    lab.popen([*inside(box, "one.service"), *prefix, *spin, "while :; do :; done"])
    wait_until(lambda: len((box / "two.service/cgroup.procs").read_text().split()) == 3, "the hog")


@pytest.mark.alone
@pytest.mark.lengthy
def test_a_finding_names_the_victim_and_the_culprit_and_leads_to_the_victim(lab, box):
    crowd_one_cpu(lab, box)
    run = lab.watch("-d", 1, "-o", "-", "-o", "run.prom", "--cgroup", box).finish()
    finding = run.all("finding")[0]
    assert [finding[key] for key in ("cause", "group", "by_group")] == [
        "cpu_contention", "one.service", "two.service"]
    assert not run.all("finding", group="two.service")
    blamed = run.all("blame", scope="total", group="one.service")
    assert total(blamed, "wait_ns") == total(
        [row for row in run.all("cpu", scope="total")
         if row["pid"] == run.one("process", group="one.service")["pid"]], "wait_ns")
    text = (lab.dir / "run.prom").read_text()
    assert sum_of(read_metrics(text), "blame_seconds_total", group="one.service",
                  by_group="two.service") > 0 and "comm=" not in text
    inner = lab.watch("-d", "100ms", *shlex.split(finding["next"])[1:]).finish()
    assert len(inner.all("process")) == 1 and not inner.all("group")


@pytest.mark.alone
@pytest.mark.lengthy
def test_a_job_at_a_low_priority_is_no_victim(any_lab, box):
    crowd_one_cpu(any_lab, box, "nice", "-n", 5)
    run = any_lab.watch("-d", 1, "--cgroup", box).finish()
    assert groups_of(run)["one.service"]["low_priority_ns"] > 0
    assert not any("one.service" in finding["text"] for finding in run.all("finding"))


def test_asking_for_blame_gives_it_by_process_too(bpf_lab, box):
    crowd_one_cpu(bpf_lab, box)
    run = bpf_lab.watch("--blame", "-i", "200ms", "--cgroup", box)
    blame = run.await_record("blame", group="one.service", by_group="two.service")
    assert (blame["comm"], blame["by_comm"]) == ("sh", "sh") and blame["pid"] != blame["by_pid"]
    run.stop().check_sums()


@pytest.mark.parametrize("options, grouped, logged", [
    ([], True, False), (["--spawns"], True, True), (["--args"], True, True),
    (["--no-groups"], False, True)])
def test_the_spawn_log_is_off_unless_asked_for(bpf_lab, box, options, grouped, logged):
    run = bpf_lab.watch(*options, "--cgroup", box)
    bpf_lab.popen([*inside(box, "one.service"), "true"]).wait()
    run.stop()
    assert (bool(run.all("group")), bool(run.all("exec"))) == (grouped, logged)


def test_one_unit_is_not_grouped_however_many_are_below_it(bpf_lab, cgroup):
    (cgroup / "machine-vm.scope/a.service").mkdir(parents=True)
    (cgroup / "machine-vm.scope/b.service").mkdir()
    assert "group" not in bpf_lab.watch("--cgroup", cgroup).stop().one("start")["views"]


def test_a_group_has_its_requests(bpf_lab, box):
    script = ("import socket\nlistener = socket.create_server(('127.0.0.1', 0))\n"
              "print(listener.getsockname()[1], flush=True)\npeer = listener.accept()[0]\n"
              "while peer.recv(1): peer.send(b'x')\ninput()")
    port = int(bpf_lab.popen([*inside(box, "two.service"), "python3", "-c",
                              script]).stdout.readline())
    run = bpf_lab.watch("--cgroup", box)
    bpf_lab.popen(["python3", "-c", f"import socket\nto = socket.create_connection(('127.0.0.1', "
                   f"{port}))\nfor _ in range(7): to.send(b'x'); to.recv(1)"]).wait()
    assert groups_of(run.stop())["two.service"]["requests"] == 7
    assert run.one("request", scope="total")["group"] == "two.service"


@pytest.mark.host
def test_every_output_has_groups_and_a_replay_gives_the_same(bpf_lab, box):
    name = "a<b>\"=é.service"
    work = bpf_lab.workload("burn", "spin", 20, prefix=inside(box, name))
    files = ["txt", "html", "prom", "csv"]
    run = bpf_lab.watch("-i", "100ms", "--table", "group", "-o", "-", "-o", "run.jsonl",
                        *(f"-olive.{kind}" for kind in files), "--cgroup", box)
    work.work()
    run.stop()
    bpf_lab.start([PROCSTAT, "--replay", "run.jsonl", "--table", "group",
                   *(f"-oagain.{kind}" for kind in files)]).finish()
    for kind, shown in zip(files, [name, "a&lt;b&gt;", 'group="a<b>\\"=é', 'a<b>""=é']):
        live, again = ((bpf_lab.dir / f"{run}.{kind}").read_text() for run in ("live", "again"))
        assert shown in live and live.splitlines()[1:] == again.splitlines()[1:]
    compared = bpf_lab.start([PROCSTAT, "--compare", "run.jsonl", "run.jsonl", "--format", "json"])
    assert compared.finish().all("change", subject="group", name=name)


def test_two_capabilities_are_enough_for_groups(bpf_lab):
    work = bpf_lab.workload("burn", "spin", 1)
    skip_without(PROCSTAT, "bpf")
    run = bpf_lab.start(bpf_lab.as_nobody("--backend", "bpf", "--format", "json", "--groups", "-d",
                                          "100ms", "-p", work.pid, caps=("bpf", "perfmon")))
    assert run.finish().one("group", scope="total")["rss_bytes"] is not None
