"""A shell in a tmux server of the test's own, to type at and to read the screen of."""
import os
import shlex
import subprocess

from counters import children_of
from harness import wait_until


class Tmux:
    def __init__(self, lab, columns=80, lines=24):
        self.base = ["tmux", "-u", "-S", lab.dir / "tmux", "-f", "/dev/null"]
        self.run("new-session", "-d", "-x", columns, "-y", lines, "-c", lab.dir,
                 "env", "PS1=shell>", "HISTFILE=", "bash", "--norc")
        self.shell = int(self.show("pane_pid"))

    def run(self, *args):
        environment = {**os.environ, "LANG": "C.UTF-8"}
        for name in "LC_ALL", "LC_CTYPE", "NO_COLOR", "TMUX":
            environment.pop(name, None)
        return subprocess.check_output([str(word) for word in (*self.base, *args)], env=environment,
                                       encoding="utf-8")

    def show(self, variable):
        return self.run("display-message", "-p", f"#{{{variable}}}").strip()

    def screen(self, *options):
        return self.run("capture-pane", "-p", *options)

    def until(self, condition, what):
        """Returns the first screen for which the condition holds."""
        try:
            return wait_until(lambda: condition(text := self.screen()) and text, what)
        except AssertionError as failure:
            raise AssertionError(f"{failure}, on:\n{self.screen()}") from None

    def press(self, *keys, shows, lacks=None):
        if keys:
            self.run("send-keys", *keys)
        return self.until(lambda text: shows in text and not (lacks and lacks in text), repr(shows))

    def start(self, *command, shows):
        """When it has ended or stopped, the shell says its status, and whether the terminal's modes
        are as they were."""
        self.run("send-keys", "-l", f"m=$(stty -g); clear; {shlex.join(map(str, command))}; "
                 'echo "status $?" $([ $m = $(stty -g) ] && echo res"tored")')
        return self.press("Enter", shows=shows)

    def job(self):
        return children_of(self.shell)[0]

    def assert_restored(self, status):
        self.press(shows=f"status {status} restored")
        assert (self.show("alternate_on"), self.show("cursor_flag")) == ("0", "1")

    def close(self):
        self.run("kill-server")
