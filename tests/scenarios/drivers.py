"""Starting procstat and workloads, and reading what they print."""
import json
import os
import shutil
import signal
import subprocess
import threading
import time
import uuid
from contextlib import contextmanager
from datetime import datetime

import pytest

from counters import Kernel, children_of, cpu_time_ns, is_alive, kernel_figures, suspend
from harness import (BUILD, COUNTS, EMULATED, FIGURES, HOSTILE_NAMES, NOBODY, PATIENCE, PROCSTAT,
                     total, wait_until)
from rights import skip_if_forbidden, skip_unless_allowed, skip_without
from sums import check_views


class Workload:
    """A program of tests/workloads. See workload.h for how it is driven."""

    def __init__(self, process, name, nested):
        self.process, self.name, self.said = process, name, {}
        self.expect("ready")
        self.pid = children_of(process.pid)[0] if nested else process.pid

    def expect(self, word):
        while (line := self.process.stdout.readline().split()) != [word]:
            assert line, f"the workload ended before it said {word}"
            self.said[line[0]] = int(line[1])

    def go(self):
        self.process.stdin.write("\n")
        self.process.stdin.flush()
        return self

    def work(self):
        self.go().expect("done")

    def measured_work(self):
        """Works, and returns what the kernel counted for the main thread meanwhile."""
        before = kernel_figures(self.pid)
        self.work()
        return self.counted_since(before)

    def counted_since(self, before):
        """How much kernel_figures() has gained since it returned `before`."""
        return Kernel(*(b - a for a, b in zip(before, kernel_figures(self.pid))))

    def let_run(self, ns):
        until = cpu_time_ns(self.pid) + ns
        wait_until(lambda: cpu_time_ns(self.pid) > until, "the workload to run")

    def repeat(self, what, count):
        """For pingpong."""
        print(what, count, file=self.process.stdin, flush=True)
        self.process.stdout.readline()

    def end(self):
        self.process.stdin.close()
        return self.process.wait(PATIENCE)


class Run:
    """A procstat whose output is read as it comes."""

    def __init__(self, process):
        self.process, self.pid = process, process.pid
        self.lines, self.notices, self.parsed = [], [], []
        self.readers = [threading.Thread(target=self.read, args=pair, daemon=True)
                        for pair in ((process.stdout, self.lines), (process.stderr, self.notices))]
        for reader in self.readers:
            reader.start()

    @staticmethod
    def read(stream, lines):
        for line in stream.buffer:
            lines.append(line.decode())  # strictly: all output is to be valid UTF-8

    @property
    def records(self):
        self.parsed += map(json.loads, self.lines[len(self.parsed):])
        return self.parsed

    @property
    def text(self):
        return "".join(self.lines)

    @property
    def errors(self):
        return "".join(self.notices)

    def all(self, kind, /, **fields):
        return [record for record in self.records if record["type"] == kind
                and all(record.get(name) == value for name, value in fields.items())]

    def one(self, kind, /, **fields):
        found = self.all(kind, **fields)
        assert len(found) == 1, f"{len(found)} {kind} records with {fields}: {self.errors}"
        return found[0]

    def function(self, name):
        """Its total."""
        return self.one("func", scope="total", name=name)

    def call_counts(self):
        """For each function: its calls, and how many of them were timed."""
        return {func["name"]: (func["calls"], func["count"])
                for func in self.all("func", scope="total")}

    def until(self, condition, what):
        def check():
            over = not any(reader.is_alive() for reader in self.readers)
            skip_if_forbidden(PROCSTAT, self.errors)
            result = condition()
            assert result or not over, f"procstat ended before {what}: {self.errors}"
            return result
        return wait_until(check, what)

    def await_record(self, kind, count=1, **fields):
        return self.until(lambda: self.all(kind, **fields)[count - 1:], f"{kind} {fields}")[0]

    def catch_up(self):
        """Returns once procstat has read all that happened before now, and has reported it. A
        flood that fits a trace buffer between two of these loses nothing at any speed."""
        now = time.time()
        self.until(lambda: [interval for interval in self.all("interval")
                            if datetime.fromisoformat(interval["time"]).timestamp() > now],
                   "an interval's end")

    def await_text(self, text):
        self.until(lambda: text in self.text + self.errors, repr(text))

    def finish(self, status=0):
        actual = self.process.wait(PATIENCE)
        for reader in self.readers:
            reader.join(PATIENCE if actual == status else 1)
        skip_if_forbidden(PROCSTAT, self.errors)
        assert actual == status, self.errors
        return self

    def stop(self, how=signal.SIGINT, status=0):
        os.kill(self.pid, how)
        return self.finish(status)

    @contextmanager
    def suspended(self):
        suspend(self.pid)
        yield
        os.kill(self.pid, signal.SIGCONT)

    def skip_if_refused(self, what):
        """For what a guest's kernel has, and the host's may not."""
        wait_until(lambda: self.lines or self.process.poll() is not None, "a start or a refusal")
        if not self.lines and not EMULATED:
            pytest.skip(self.finish(1).errors.split(";")[0].replace("procstat: ", f"{what}: "))
        return self.await_record("start")

    def skip_if_ended_for(self, lack):
        status = self.process.wait(PATIENCE)
        if status and not EMULATED and f"no {lack}" in self.finish(status).errors:
            pytest.skip(f"this kernel has no {lack}")

    def skip_without_event_probes(self):
        """For a scenario about the arguments of a program that is gone in a moment."""
        if self.all("start", backend="ftrace"):
            self.await_text("using ftrace")
        if "without kprobes or event probes" in self.errors:
            pytest.skip("this kernel has neither kprobes nor event probes")

    def check_sums(self):
        """Whatever ran, intervals and processes add up to the totals exactly."""
        assert [self.records[0]["type"], self.records[-1]["type"]] == ["start", "end"]
        assert total(self.all("interval"), "span_ns") == self.one("end")["span_ns"]
        assert self.one("end")["oncpu_ns"] == total(self.all("interval"), "oncpu_ns") == total(
            self.all("cpu", scope="total"), "oncpu_ns")
        assert (self.one("end").get("overhead_ns") or 0) == sum(
            interval.get("overhead_ns") or 0 for interval in self.all("interval"))
        for field in FIGURES + COUNTS:
            sums = {"interval": {}, "total": {}}
            for row in self.all("cpu"):
                key = row["cpu"], row["proc_id"], row.get("tid")
                sums[row["scope"]][key] = sums[row["scope"]].get(key, 0) + (row[field] or 0)
            assert sums["interval"] == sums["total"]
            by_process = {}
            for (_, proc_id, _), value in sums["total"].items():
                by_process[proc_id] = by_process.get(proc_id, 0) + value
            for process in self.all("process"):
                assert (process[field] or 0) == by_process.get(process["proc_id"], 0)
        for row in self.all("cpu"):
            if row["run_ns"] is not None:
                assert row["oncpu_ns"] == sum(row[f"{part}_ns"] for part in
                                              ("run", "hrtimer", "irq", "softirq"))
        check_views(self)
        return self


class Lab:
    """Starts a test's processes, and ends whatever is left of them afterwards."""

    def __init__(self, directory, backend):
        self.dir, self.backend, self.processes = directory, backend, []

    @staticmethod
    def new_name(length=10):
        return ("w" + uuid.uuid4().hex)[:length]

    def popen(self, command, **options):
        skip_unless_allowed(command)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, **options}
        process = subprocess.Popen([str(word) for word in command], text=True, cwd=self.dir,
                                   process_group=0, **pipes)
        self.processes.append(process)
        return process

    def copy(self, program, name=None):
        """The program under a name of its own, which no other process on the machine has."""
        path = self.dir / (name or self.new_name())
        if not path.exists():
            shutil.copy(BUILD / "workloads" / program if "/" not in program else program, path)
        return path

    def workload(self, program, *args, name=None, cpu=None, prefix=()):
        path = self.copy(program, name)
        pin = [] if cpu is None else ["taskset", "-c", cpu]
        return Workload(self.popen([*prefix, *pin, path, *args]), path.name, "--fork" in prefix)

    def command(self, *args, prefix=()):
        if self.backend != "proc" and not {"--replay", "--list"} & set(args):
            skip_without(PROCSTAT, self.backend)
        if self.backend == "ftrace":  # reached the way a user reaches it
            return [*prefix, BUILD / "workloads/without-bpf", PROCSTAT, *args]
        return [*prefix, PROCSTAT, "--backend", self.backend, *args]

    def as_nobody(self, *args, caps=()):
        """With a copy of procstat, for the checkout may be closed to other users."""
        held = ",".join(["-all", *(f"+{cap}" for cap in caps)])
        return [*NOBODY, f"--inh-caps={held}", f"--ambient-caps={held}",
                self.copy(PROCSTAT, "procstat"), *args]

    def start(self, command, **options):
        return Run(self.popen(command, stderr=subprocess.PIPE, **options))

    def launch(self, *args, prefix=(), **options):
        return self.start(self.command(*args, prefix=prefix), **options)

    def launch_into_closed_pipe(self, *args):
        process = self.popen(self.command("-i", "100ms", *args), stderr=subprocess.PIPE)
        process.stdout.readline()
        process.stdout.close()
        process.stdout = open(os.devnull)
        return Run(process)

    def watch(self, *args, prefix=()):
        """A run in JSON whose probes are live."""
        run = self.launch("--format", "json", *args, prefix=prefix)
        backend = run.await_record("start")["backend"]
        if backend != self.backend and "--backend" not in args:
            run.await_text("; using ")
            pytest.fail(f"it runs on {backend}: {run.errors}")
        if "--fork" in prefix and run.process.poll() is None:
            run.pid = (children_of(run.pid) or [run.pid])[0]
        return run

    def run_hostile_names(self, *args):
        """A run in which each of HOSTILE_NAMES is a process, a function and part of a path."""
        (self.dir / "<").mkdir()
        programs = [self.copy("shape", os.fsdecode(name)) for name in HOSTILE_NAMES]
        program = self.dir / "</script><img src=x onerror=\"document.title='run'\">"
        renames = [f"--redefine-sym={old}={os.fsdecode(new)}" for old, new in
                   zip(("parse", "checksum", "flush", "nap"), [b"</script>", *HOSTILE_NAMES[1:3],
                                                               HOSTILE_NAMES[4]])]
        subprocess.run(["objcopy", *renames, BUILD / "workloads/shape", program], check=True)
        return self.launch("--args", "-b", "-w", "--tree", "--calls", "-f", f"*@{program}", *args,
                           "--", "sh", "-c", 'for each; do "$each" 2; done', "-->", program,
                           *programs, stdin=subprocess.DEVNULL).finish()

    def saved(self, name):
        return self.start(["cat", name]).finish()

    def close(self):
        watchdogs = [child for process in self.processes if process.poll() is None
                     for child in children_of(process.pid, "tracefs-guard")]
        for process in self.processes:
            self.signal_group(process, signal.SIGKILL)
        for process in self.processes:
            process.wait()
        # The next test is to find tracefs as this one did.
        wait_until(lambda: not any(map(is_alive, watchdogs)), "tracefs to be put back")

    @staticmethod
    def signal_group(process, how):
        try:
            os.killpg(process.pid, how)
        except ProcessLookupError:
            pass
