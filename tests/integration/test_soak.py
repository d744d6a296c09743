"""A long run's memory is bounded. `make stress` sets PROCSTAT_STRESS, for a ten-minute soak."""
import operator
import os
import time
from collections import Counter

from counters import status_of
from harness import wait_until
from test_overload import FULL, GETPPID


def test_memory_is_flat_under_churn(bpf_lab):
    """Each back end watches the same churn. In the first half, what is kept whole fills up."""
    work = bpf_lab.workload("crowd", "churn", 500)
    views = ["-b", "-s", "--args", "--count", GETPPID,
             *(["--tree", "-w", "--per-process", "--slow", "1ms"] if FULL else [])]
    endings = ["txt", "prom", *(["html"] if FULL else [])]
    runs = {}
    for backend in "bpf", "ftrace", "proc":
        (bpf_lab.dir / f"{backend}.txt").symlink_to(os.devnull)
        runs[backend] = bpf_lab.launch(
            "--backend", backend, "-t", "-i", "200ms", *(views if backend != "proc" else []),
            *(["--profile"] if backend == "bpf" else []),
            *(word for end in endings for word in ("-o", f"{backend}.{end}")),
            *(["--follow", work.name] if backend == "proc" else ["-p", work.pid]))
        runs[backend].await_text("Ctrl-C")

    def written():
        return [(bpf_lab.dir / f"{backend}.prom").stat().st_mtime_ns for backend in runs]

    def await_intervals(since):
        wait_until(lambda: all(map(operator.gt, written(), since)), "an interval of each run")

    wait_until(lambda: len(list(bpf_lab.dir.glob("*.prom"))) == len(runs), "the first files")
    # Polling sees few of the churn, so it gets its fill from crowds that wait to be seen.
    for _ in range(24 * FULL):
        crowd = bpf_lab.workload("crowd", "processes", 1000, name=work.name)
        for _ in range(2):
            await_intervals(written())
        crowd.end()

    def churn(least):
        """Returns each run's greatest heap, in kB."""
        peaks, rounds, until = Counter(), 0, time.monotonic() + 300 * FULL
        while (rounds := rounds + 1) <= least or time.monotonic() < until:
            since = written()
            work.work()
            await_intervals(since)  # a run that fell behind would lose some, and fill up later
            peaks |= {name: int(status_of(run.pid)["RssAnon"].split()[0])
                      for name, run in runs.items()}
        print(f"{(rounds - 1) * 500} processes and as many threads; heap, kB: {dict(peaks)}")
        return peaks

    # The hash tables take their last doubling at some 35,000 processes.
    first, second = churn(100), churn(30)
    for name, run in runs.items():
        run.stop()
        assert second[name] < 1.1 * first[name] + 1024, name
