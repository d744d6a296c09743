"""procstat with no target. It sees every process, so these run only in guests."""
import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from counters import cpu_time_ns, status_of
from harness import CPUS, EMULATED, NEW_PID_NAMESPACE, running_on, total
from init import Systemd

pytestmark = pytest.mark.skipif(not EMULATED, reason="it watches the whole machine: guests only")
with_systemd = pytest.mark.boot("systemd")
SPIN = "while :; do :; done"


def findings_of(lab, seconds=6):
    run = lab.watch("--all", "-q", "-d", seconds).finish()
    return run, {(found["cause"], found["group"]): found for found in run.all("finding")}


@pytest.mark.short
def test_every_process_is_in_a_group(any_lab):
    work = any_lab.workload("burn", "spin", 300)
    run = any_lab.watch("-i", "1s")
    work.work()
    run.stop()
    assert (run.one("start")["target_kind"], run.one("start")["target_args"]) == ("all", ["--all"])
    groups = {group["name"]: group for group in run.all("group", scope="total")}
    assert groups["(kernel)"]["processes"] > 10 and groups["(kernel)"]["rss_bytes"] == 0
    assert groups[work.name]["oncpu_ns"] == run.one("process", pid=work.pid)["oncpu_ns"] > 0
    assert total(groups.values(), "oncpu_ns") == run.one("end")["oncpu_ns"]
    assert total(groups.values(), "thread_ns") == total(run.all("budget", scope="total"),
                                                        "thread_ns")
    assert not run.all("spawn") + run.all("exec") + run.all("exit")
    assert not run.all("process", pid=run.pid)


@pytest.mark.short
def test_inside_a_pid_namespace_the_processes_outside_it_are_grouped_too(bpf_lab):
    work = bpf_lab.workload("burn", "spin", 300)
    run = bpf_lab.watch("--all", prefix=[*NEW_PID_NAMESPACE, "--mount-proc"])
    work.work()
    assert run.stop().one("group", scope="total", name=work.name)["rss_bytes"] > 0
    assert run.one("group", scope="total", name="(kernel)")["oncpu_ns"] > 0


@pytest.mark.boot("confidentiality")
def test_groups_have_their_memory_under_lockdown(bpf_lab):
    work = bpf_lab.workload("burn", "spin", 300)
    run = bpf_lab.watch("--all")
    work.work()
    group = run.stop().one("group", scope="total", name=work.name)
    assert group["oncpu_ns"] > 0
    assert group["rss_bytes"] == pytest.approx(int(status_of(work.pid)["VmRSS"].split()[0]) * 1024,
                                               abs=2**20)
    assert group["rss_bytes"] > 0


def test_an_interval_has_no_records_of_a_process_that_slept_through_it(bpf_lab):
    work = bpf_lab.workload("burn", "spin", 300)
    run = bpf_lab.watch("--all", "-i", "500ms")
    run.await_record("interval", 2)
    run.stop()
    assert [one["scope"] for one in run.all("budget", pid=work.pid)] == ["total"]
    assert total(run.all("group", scope="interval", name=work.name), "thread_ns") == run.one(
        "budget", pid=work.pid)["thread_ns"]


def proc_stat_ns():
    """The busy and the idle time of all CPUs together."""
    ticks = sum(map(int, Path("/proc/stat").read_text().split()[1:9]))
    return ticks * 1e9 / os.sysconf("SC_CLK_TCK")


def cpus_accounted_for(lab):
    """In CPUs: the time that is in the groups, idle, or procstat's own; and that in /proc/stat."""
    run = lab.watch("--all", "-i", "2s")
    run.await_record("interval")
    before = cpu_time_ns(run.pid), proc_stat_ns(), time.monotonic_ns()
    run.await_record("interval", 6)
    after = cpu_time_ns(run.pid), proc_stat_ns(), time.monotonic_ns()
    own_ns, kernel_ns, elapsed_ns = (b - a for a, b in zip(before, after))
    intervals = run.stop().all("interval")[1:6]
    ours_ns = sum(total(run.all(kind, scope="interval", time=interval["time"]), field)
                  for kind, field in (("group", "oncpu_ns"), ("machine", "idle_ns"))
                  for interval in intervals)
    return (ours_ns + own_ns) / total(intervals, "span_ns"), kernel_ns / elapsed_ns


@pytest.mark.alone
def test_the_groups_and_the_idle_time_add_up_to_proc_stat(bpf_lab):
    """/proc/stat counts ticks, which miss brief work on an idle CPU. So only one CPU has work."""
    with running_on(CPUS[:1]):
        bpf_lab.popen(["sh", "-c", SPIN])
        ours, kernel = cpus_accounted_for(bpf_lab)
    assert ours == pytest.approx(len(CPUS), rel=0.02)
    if kernel > 0.98 * len(CPUS):  # a guest whose host is busy loses ticks
        assert ours == pytest.approx(kernel, rel=0.02)


@pytest.mark.alone
def test_short_lived_processes_are_in_the_groups(bpf_lab):
    """A guest that forks loses up to a tenth of its ticks. With no CPU idle, the clock serves."""
    for cpu in CPUS:
        bpf_lab.popen(["taskset", "-c", cpu, "nice", "-n", 19, "sh", "-c", SPIN])
    bpf_lab.popen(["sh", "-c", "while :; do /bin/true; done"])
    assert cpus_accounted_for(bpf_lab)[0] == pytest.approx(len(CPUS), rel=0.02)


@with_systemd
def test_an_idle_machine_gets_no_finding(bpf_lab):
    systemd = Systemd(bpf_lab)
    systemd.run("daemon", "sleep 600")
    run, found = findings_of(bpf_lab)
    assert not found and run.one("group", name="daemon.service")["kind"] == "unit"


def start_container(lab, hostname, script):
    """With runc, on the one CPU 0, in a cgroup that is named as Docker names them."""
    bundle = lab.dir / "bundle"
    (bundle / "rootfs").mkdir(parents=True)
    shutil.copy("/bin/busybox", bundle / "rootfs")
    subprocess.run(["runc", "spec"], cwd=bundle, check=True)
    config = json.loads((bundle / "config.json").read_text())
    config["process"].update(terminal=False,
                             args=["/busybox", "taskset", "1", "/busybox", "sh", "-c", script])
    config["hostname"], config["linux"]["cgroupsPath"] = hostname, "/docker/" + "5e" * 32
    (bundle / "config.json").write_text(json.dumps(config))
    process = lab.popen(["runc", "run", "--bundle", bundle, hostname])
    assert process.stdout.readline() == "ready\n"


@with_systemd
def test_a_container_that_hogs_a_cpu_is_named_with_its_victim(bpf_lab):
    systemd = Systemd(bpf_lab)
    # runc turns on the cpuset controller, which resets the affinity of what is already running.
    start_container(bpf_lab, "encoder", f"echo ready; ({SPIN}) & {SPIN}")
    systemd.run("api", "while :; do i=0; while [ $i -lt 2000 ]; do i=$((i+1)); done; sleep .02; "
                "done", "CPUAffinity=0")
    systemd.run("batch", SPIN, "CPUAffinity=0", "Nice=19")
    try:
        run, found = findings_of(bpf_lab)
    finally:
        subprocess.run(["runc", "delete", "--force", "encoder"], check=True)
    assert run.one("group", name="encoder")["kind"] == "container"
    assert found["cpu_contention", "api.service"]["by_group"] == "encoder"
    assert "behind the container encoder" in found["cpu_contention", "api.service"]["text"]
    assert found["cpu_contention", "api.service"]["next"].endswith("/system.slice/api.service")
    assert not any("batch" in one["text"] for one in found.values())


@with_systemd
def test_a_disk_hog_is_named_with_its_victim(bpf_lab, storage):
    systemd = Systemd(bpf_lab)
    write = f"while :; do dd if=/dev/zero of={storage}/{{}} conv=notrunc status=none; done"
    systemd.run("db", write.format("wal bs=4k count=500 oflag=dsync"))
    systemd.run("backup", write.format("dump bs=4M count=5 oflag=direct"))
    _, found = findings_of(bpf_lab)
    systemd.control("stop", "db", "backup")
    assert found["disk", "db.service"]["by_group"] == "backup.service"
    assert ("disk", "backup.service") not in found


@with_systemd
def test_a_service_at_its_memory_limit_is_named(bpf_lab, storage):
    systemd = Systemd(bpf_lab)
    subprocess.run(f"dd if=/dev/zero of={storage}/data bs=1M count=24 oflag=direct", shell=True,
                   check=True)
    systemd.run("cache", f"while :; do cat {storage}/data >/dev/null; done", "MemoryMax=12M")
    _, found = findings_of(bpf_lab)
    systemd.control("stop", "cache")
    assert "may use 12 MiB (memory.max" in found["memory_limit", "cache.service"]["text"]
