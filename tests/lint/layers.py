"""Checks that each folder includes only the folders below it."""
from typing import Iterator

from tree import Source, folder_of

BASE = ["src/account", "src/util"]
SOURCE = [*BASE, "src/stats", "src/source"]
TARGET = [*SOURCE, "src/target"]
PLANNER = [*TARGET, "src/elf", "src/names", "src/planner"]
RECORDS = [*SOURCE, "src/records"]
EVERYTHING = ["src", "bpf", "tracefs", "reports"]

# What a folder may include besides itself. A subfolder with no row is a part of its parent.
MAY_INCLUDE: dict[str, list[str]] = {
    "src/account": [],
    "src/util": [],
    "src/stats": BASE,
    "src/source": [*BASE, "src/stats"],
    "src/target": BASE,
    "src/elf": [*BASE, "src/target"],
    "src/names": [*BASE, "src/target", "src/elf"],
    "src/planner": [*TARGET, "src/elf", "src/names"],
    "src/runtimes": [*BASE, "src/stats", "src/target", "src/elf"],
    "src/profile": [*BASE, "src/stats", "src/target", "src/elf", "src/names", "src/runtimes"],
    "bpf": [*PLANNER, "src/profile", "src/runtimes"],
    "tracefs": PLANNER,
    "src/procfs": TARGET,
    "src/limits": TARGET,
    "src/groups": TARGET,
    "src/records": SOURCE,
    "src/diagnosis": RECORDS,
    "src/views": [*RECORDS, "src/diagnosis"],
    "reports": RECORDS,
    "reports/live": [*RECORDS, "src/diagnosis", "reports"],
    "src/run": [*RECORDS, "src/target", "src/limits", "src/groups"],
    "src/replay": RECORDS,
    "src/compare": RECORDS,
    "src/cli": EVERYTHING,
    "src/main.c": EVERYTHING,
    "packaging": ["src/cli"],
}


def is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder}/")


def problems(sources: list[Source]) -> Iterator[str]:
    for source in sources:
        rows = (row for row in MAY_INCLUDE if is_within(source.path, row))
        layer = max(rows, key=len, default="")
        if not layer:
            yield f"{source.path}: {folder_of(source.path)} has no row in tests/lint/layers.py"
            continue
        for header in source.includes:
            if not any(is_within(header, folder) for folder in [layer] + MAY_INCLUDE[layer]):
                yield f"{source.path} includes {header}, but {layer} may not use that folder"
