"""A look at tracefs that mounts nothing for the rest of the machine."""
import math
import re
import subprocess
from pathlib import Path

PAGE_ROOM = 4080
SETTINGS = """current_tracer tracing_on trace_clock buffer_size_kb set_event set_event_pid
    set_ftrace_filter set_ftrace_notrace set_ftrace_pid set_graph_function set_graph_notrace
    tracing_thresh max_graph_depth trace_options tracing_cpumask dynamic_events
    options/funcgraph-irqs enabled_functions""".split()


class Tracefs:
    def __init__(self):
        self.holder = subprocess.Popen(
            ["unshare", "--mount", "sh", "-c", "mount -t tracefs none /mnt && echo && read end"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.holder.stdout.readline()
        self.root = Path(f"/proc/{self.holder.pid}/root/mnt")

    def read(self, name):
        try:
            return (self.root / name).read_text()
        except (FileNotFoundError, PermissionError):
            return None

    def write(self, name, value):
        (self.root / name).write_text(value)

    def has_function_graph(self):
        return "function_graph" in self.read("available_tracers")

    def instances(self):
        return sorted(path.name for path in (self.root / "instances").iterdir())

    def settings(self):
        found = {name: self.read(name) for name in SETTINGS}
        # "7 (expanded: 1408)" is a buffer that has not been allocated yet. It comes in whole pages.
        kb = int(re.findall(r"\d+", found["buffer_size_kb"])[-1])
        found["buffer_size_kb"] = math.ceil(kb * 1024 / PAGE_ROOM) * PAGE_ROOM // 1024
        return {**found, "instances": self.instances(), "mounts": Path("/proc/mounts").read_text()}

    def close(self):
        self.holder.communicate()
