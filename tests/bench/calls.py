"""The call tree beside uftrace. docs/performance.md has the method."""
import json
import statistics
import subprocess

from tools import BUILD, CPUS, spread

TURNS = 20_000
CALLS = 6 * TURNS  # handle, parse, three checksums, and every other turn flush and require


def timed(command, directory):
    """Nanoseconds per call, by the workload's own clock."""
    return int(subprocess.run([*map(str, command), str(TURNS)], cwd=directory, check=True,
                              stdout=subprocess.PIPE, stderr=subprocess.DEVNULL).stdout) / CALLS


def compare_calls(directory, rounds):
    shape, everywhere = BUILD / "workloads/shape", ["taskset", "-c", ",".join(map(str, CPUS))]
    commands = {
        "untraced": [shape],
        "procstat --calls": [BUILD / "procstat", "--calls", "-q", "-o", "run.jsonl", "--", shape],
        "uftrace, built with -pg": ["uftrace", "record", "--no-libcall", f"{shape}-pg"],
    }
    results, lost = {name: [] for name in commands}, 0
    for _ in range(rounds):
        for name, command in commands.items():
            results[name].append(timed([*everywhere, *command], directory))
        end = json.loads((directory / "run.jsonl").read_text().splitlines()[-1])
        lost += end["lost"]["records"]
    print("ns per call: median (quartiles)")
    for name, times in results.items():
        print(f"{name:<26}{spread(times, ''):>20}")
    print(f"\nflat out, at {2e9 / statistics.median(results['procstat --calls']):,.0f} entries and "
          f"exits a second: {lost} records lost")
