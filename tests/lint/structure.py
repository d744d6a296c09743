"""Checks the layers, the cycles among files, and how far each optional view has spread."""
import argparse
import sys
from pathlib import Path

import cycles
import layers
import spread
from tree import read_tree


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true", help="print the files that name each view")
    parser.add_argument("--objects", type=Path, help="the folder of the host's compiled objects")
    parser.add_argument("root", type=Path, help="the project's folder")
    options = parser.parse_args(arguments)
    sources = read_tree(options.root)
    if options.all:
        print(*spread.problems(sources, limit=0), sep="\n")
    problems = [*layers.problems(sources), *cycles.problems(sources, options.objects),
                *spread.problems(sources)]
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
