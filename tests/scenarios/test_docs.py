"""The docs' links and length, and their commands that probe the kernel and so need a guest.

tests/integration/test_documented_commands.py runs the other commands.
"""
import re
import shlex
import shutil
import subprocess

import pytest

from harness import EMULATED, FIXTURE, PROCSTAT, ROOT
from rights import skip_without
from test_nginx import start_nginx

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
IN_THE_KERNEL = re.compile("kprobe:|@kernel|-K |--all")


def shown_in(text):
    """A command in a block may go on over lines, in quotes or after a backslash."""
    for block in re.findall(r"^```\n(.*?)^```", text, re.M | re.S):
        yield from re.findall(r"^(?:\$ )?(?:sudo )?(procstat (?:'[^']*'|\\\n|[^\n'])+)", block,
                              re.M)
    yield from re.findall(r"`(procstat [^`]+)`", text)


def commands(in_the_kernel):
    """Those that the README, the docs, the man page and --help show. test_live.py has --live."""
    manual = (ROOT / "packaging/procstat.1.in").read_text().replace("\\-", "-")
    found = [command for page in PAGES for command in shown_in(page.read_text())]
    found += re.findall(r"^\.B (procstat .*)", manual, re.M)
    found += re.findall(r"^  (procstat .*?)  ",
                        subprocess.check_output([PROCSTAT, "-h"], text=True),
                        re.M)
    found = {" ".join(command.replace("\\\n", "").split()) for command in found}
    assert len(found) > 40
    return [command for command in sorted(found) if not re.search(r"\[OPTIONS|--live", command)
            and bool(IN_THE_KERNEL.search(command)) == in_the_kernel]


def stand_in(word, lab, request):
    """Starts what a word of an example stands for, under a name of the test's own."""
    if word == "nginx":
        return start_nginx(lab)[0]
    if word in ("db", "php-fpm", "api", "encoder", "ledger", "4242") or word.endswith(".service"):
        program = lab.copy("db")
        pid = lab.popen([program]).pid
        if word.endswith(".service"):
            (request.getfixturevalue("cgroup") / "cgroup.procs").write_text(str(pid))
            return request.getfixturevalue("cgroup")
        return pid if word == "4242" else program.name
    if word in ("./server", "./db_bench"):
        lab.copy("shape" if word == "./server" else "db", word)
    return word


def assert_works(lab, request, command):
    if "--all" in command and not EMULATED:
        pytest.skip("it watches the whole machine, which is done in guests only")
    for name in "run", "before", "after":
        shutil.copy(FIXTURE, lab.dir / f"{name}.jsonl")
    (lab.dir / "Makefile").write_text("all: a b\na b:\n\t@sh -c :\n")
    words = [stand_in(word, lab, request)
             for word in shlex.split(re.sub(r"-d \d+m?", "", command))[1:]]
    if not {"--", "--replay", "--compare", "--check", "--list"} & set(words):
        words[:0] = ["-d", "200ms"]
    if "--check" in words:
        skip_without(PROCSTAT, "bpf")
    run = lab.start([PROCSTAT, *words], stdin=subprocess.DEVNULL)
    if "kprobe:" in command or "@kernel" in command:
        run.skip_if_ended_for("kprobes")
    run.finish()
    files = [lab.dir / name for flag, name in zip(words, words[1:]) if flag == "-o" and name != "-"]
    assert all(file.stat().st_size for file in files)
    assert files or re.search(r"Summary of |Scheduling stats|^backend +bpf +yes|posix:write|"
                              r"could be judged", run.text + run.errors, re.M)


@pytest.mark.parametrize("command", commands(in_the_kernel=True))
def test_a_documented_command_probes_the_kernel(bpf_lab, request, command):
    assert_works(bpf_lab, request, command)


@pytest.mark.host
def test_the_jq_example_works(tmp_path):
    shutil.copy(FIXTURE, tmp_path / "run.jsonl")
    command, = re.findall("^jq .*", (ROOT / "docs/records.md").read_text(), re.M)
    rows = subprocess.check_output(command, shell=True, cwd=tmp_path, text=True).splitlines()
    assert len(rows) == 5 and any(re.fullmatch(r"184\twriter\t0\.\d+", row) for row in rows)


@pytest.mark.host
@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.mark.host
def test_the_manual_is_short():
    """A reader needs the guide, and then one look-up. Words are counted as by wc -w."""
    words = {page.name: len(page.read_text().split()) for page in PAGES}
    assert {name: count for name, count in words.items() if count >= 2500} == {}
    assert sum(words.values()) < 27_000
