"""The guide's commands print what it shows, when the causes that it describes are planted."""
import re
import shlex
import subprocess
import sys

import pytest

from counters import children_of
from harness import CPUS, ROOT, URGENT, two_cpus
from test_nginx import start_nginx

pytestmark = pytest.mark.alone
SHOWN = dict(re.findall(r"^\$ (procstat .*)\n((?:(?!\$ |```).*\n)*)",
                        (ROOT / "docs/guide.md").read_text(), re.M))
PLANTED = {"api": ("stall", "user"), "encoder": ("hotspots", "serve"),
           "ledger": ("stall", "contended")}


def words_of(text):
    """Without the figures, which differ from run to run."""
    return set(re.findall(r"(?<![\w.])[A-Za-z][A-Za-z_'-]*\b", text))


def check(lab, command, names, unsure=frozenset()):
    """`names` gives the test's own name for each process that the guide names. `unsure` are the
    columns that are so slight that a table may leave them out."""
    words = [names.get(word, word) for word in shlex.split(re.sub(r"-d \d+", "-d 2", command))[1:]]
    words = ["100ms" if word == "250ms" else word for word in words]
    text = lab.launch(*words).finish().text if "--compare" not in words else (
        lab.start(lab.as_nobody(*words)).finish().text)
    for shown, own in names.items():
        text = text.replace(own, shown)
    text = text.replace(" --backend bpf", "")
    assert words_of(SHOWN[command]) - unsure <= words_of(text), text
    for line in re.findall(r"^(?:1\. \w+ \w+|   Next: .*\n)", SHOWN[command], re.M):
        assert f"\n{line}" in text


def commands_on(*words):
    return [command for command in SHOWN if command.split()[-1] in words]


def test_every_command_is_tested():
    assert len(SHOWN) == len(commands_on("nginx", "after.jsonl", *PLANTED)) >= 8


PEER_COMMANDS = ["procstat -d 2 nginx", "procstat -q -d 2 --downstream nginx"]


def test_a_service_that_waits_for_its_peers(bpf_lab):
    names, behind = {}, []
    for shown in "postgres", "gunicorn", "nginx", "client":
        names[shown] = bpf_lab.new_name()
        tier = bpf_lab.popen([*URGENT, sys.executable, "-SI", ROOT / "tests/workloads/tier.py",
                              names[shown], "drive" if shown == "client" else "serve", *behind])
        behind = tier.stdout.readline().split()
    for command in PEER_COMMANDS:
        check(bpf_lab, command, names, unsure={"ONCPU", "WAIT", "IDLE"})


@two_cpus
def test_a_crowded_nginx_and_its_cure(bpf_lab):
    lab = bpf_lab
    name, port, master = start_nginx(lab)
    for worker in children_of(master):
        subprocess.run(["taskset", "-p", "-c", str(CPUS[-1]), str(worker)], check=True)
    lab.popen(["taskset", "-c", CPUS[0], "wrk", "-t1", "-c32", "-d10m",
               f"http://127.0.0.1:{port}/"])
    hog = lab.workload("burn", "spin", 600_000, cpu=CPUS[-1], prefix=["nice", "-n", "-3"]).go()
    for command in commands_on("nginx", "after.jsonl"):
        if command in PEER_COMMANDS:
            continue
        if "-o after.jsonl" in command:
            hog.process.kill()
        # Whether a change in throughput stands out from the noise depends on the machine.
        check(lab, command, {"nginx": name, "gzip": hog.name}, unsure={"rose", "changed"})


@pytest.mark.parametrize("name", PLANTED)
def test_a_planted_cause(bpf_lab, request, name):
    work = bpf_lab.workload(*PLANTED[name], 600_000, prefix=URGENT)
    if name == "api":
        request.getfixturevalue("quota").add(work.pid)
    command, = commands_on(name)
    check(bpf_lab, command, {name: work.go().name})
