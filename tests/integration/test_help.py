"""The man page and both completions offer what the option table holds."""
import os
import re
import subprocess

import pytest

from harness import BUILD, PROCSTAT, options_in
from terminal import Terminal

HELP = subprocess.check_output([PROCSTAT, "--help"], text=True)
OPTIONS = options_in(HELP)
SETUP = {
    "bash": "source /usr/share/bash-completion/bash_completion; source {build}/completion.bash; "
            "bind 'set show-all-if-ambiguous on'; bind 'set page-completions off'",
    "zsh": "cp {build}/completion.zsh _procstat; fpath=($PWD $fpath); autoload compinit; "
           "compinit -u -D; LISTMAX=1000; unsetopt list_ambiguous",
}
STAND_IN = ("; stty cols 200 rows 200; PS1=ready$((1+1)); "
            "procstat() { printf '%s\\n' \"$@\" >words; echo over$((1+1)); exit; }\n")


def test_the_help_is_short_and_opens_with_examples():
    lines = HELP.splitlines()
    assert len(lines) <= 66 and lines[3].startswith("  procstat nginx ")


def test_the_man_page_has_its_sections_and_every_option():
    result = subprocess.run(["man", "--warnings", "-l", BUILD / "procstat.1"], capture_output=True,
                            text=True, env={**os.environ, "MANWIDTH": "80", "LC_ALL": "C.UTF-8"})
    sections = dict(re.findall(r"^([A-Z ]+)\n((?: .*\n|\n)+)", result.stdout, re.M))
    assert result.stderr == "" and "`" not in result.stdout
    assert all(len(sections[name]) > 500
               for name in ("FIELDS", "OVERHEAD", "EXAMPLES", "EXIT STATUS"))
    assert set(re.findall(r"^ {7}(?:-\w, )?(--[a-z-]+)", sections["OPTIONS"], re.M)) == OPTIONS


@pytest.fixture(params=SETUP)
def press_tab(request, bpf_lab):
    """Types a line and a tab in a real shell. Returns what the terminal showed, and the words."""
    def press(line):
        shell = request.param
        terminal = Terminal(bpf_lab, shell, "--norc" if shell == "bash" else "-f", "-i")
        terminal.type_until(SETUP[shell].format(build=BUILD) + STAND_IN, "ready2")
        shown = terminal.type_until(f"procstat {line}\t\n", "over2")
        terminal.close()
        return shown, (bpf_lab.dir / "words").read_text().splitlines()
    return press


def test_completion_offers_every_option(press_tab):
    assert set(re.findall(r"--[a-z][a-z-]+", press_tab("--")[0])) >= OPTIONS


@pytest.mark.parametrize("line, words", [
    ("--sysc", ["--syscalls"]), ("--format js", ["--format", "json"]),
    ("--replay sav", ["--replay", "saved.jsonl"]), ("-q -- sha256s", ["-q", "--", "sha256sum"]),
])
def test_completion_of_a_word(press_tab, bpf_lab, line, words):
    (bpf_lab.dir / "saved.jsonl").touch()
    assert press_tab(line)[1] == words


@pytest.mark.parametrize("ending", ["", " $(>x);'"])
def test_completion_of_a_process_name(press_tab, bpf_lab, ending):
    work = bpf_lab.workload("burn", "spin", 1, name=bpf_lab.new_name(7) + ending)
    assert press_tab(f"-s {work.name[:6]}")[1] == ["-s", work.name]
    assert not (bpf_lab.dir / "x").exists()
