"""How the work of --compare grows with ten times the intervals."""
import statistics
import subprocess

from tools import BUILD, ROOT

FIXTURE = ROOT / "tests/fixtures/schema-1.jsonl"


def lengthen(path, times):
    """Saves the fixture's five intervals so many times over."""
    lines = FIXTURE.read_text().splitlines(keepends=True)
    repeated = [line for line in lines
                if '"scope":"interval"' in line or '"type":"interval"' in line]
    with open(path, "w") as file:
        file.write(lines[0])
        for _ in range(times):
            file.writelines(repeated)


def cost_of(path):
    """Its CPU seconds and its peak resident MB."""
    user, system, peak_kb = map(float, subprocess.run(
        ["time", "-f", "%U %S %M", BUILD / "procstat", "--compare", path, path], check=True,
        capture_output=True).stderr.splitlines()[-1].split())
    return user + system, peak_kb / 1024


def compare_saved_runs(directory, rounds):
    path, costs = directory / "long.jsonl", []
    for intervals in 720, 7200:
        lengthen(path, intervals // 5)
        seconds, peaks = zip(*(cost_of(path) for _ in range(rounds)))
        costs.append(statistics.median(seconds))
        print(f"--compare, two runs of {intervals} intervals and "
              f"{path.stat().st_size / 1e6:.0f} MB: {costs[-1]:.2f} s, "
              f"{max(peaks):.1f} MB at the peak")
    print(f"--compare takes {costs[1] / costs[0]:.1f} times as long for ten times the intervals")
