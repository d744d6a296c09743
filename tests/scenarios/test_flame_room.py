"""The page's flame graphs, for a made-up run whose intervals have very many different stacks."""
import subprocess

import pytest

from harness import PROCSTAT
from services import SECOND, save_records

pytestmark = pytest.mark.host


def test_the_frames_of_the_intervals_leave_room_for_the_summary(tmp_path):
    running = {"comm": "job", "state": "running", "span_ns": SECOND}
    run = save_records(tmp_path / "run.jsonl", [
        {"type": "start", "schema": 1, "backend": "bpf", "target": "job", "views": ["stack"]},
        {"type": "frames", "stack_id": 1, "frames": [f"step_{depth}" for depth in range(99)]},
        *({"type": "samples", "scope": "interval", "pid": pid, "proc_id": pid, **running,
           "comm": f"job-{pid}", "stack_ids": [1], "counts": [1], "times_ns": [1000]}
          for pid in range(1, 3000)),
        {"type": "interval", "span_ns": SECOND},
        {"type": "stack", "pid": 9999, "proc_id": 9999, **running, "frames": ["main", "grind"],
         "samples": 99, "total_ns": SECOND},
        {"type": "end", "span_ns": SECOND}])
    subprocess.run([PROCSTAT, "--replay", run, "-o", tmp_path / "run.html"], check=True)
    page = (tmp_path / "run.html").read_text()
    assert ">grind</button>" in page and " data-t='" not in page
