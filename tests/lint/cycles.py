"""Checks that no file is in a cycle of includes or calls. A .c and its .h count as one file."""
import re
import subprocess
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Iterator, NamedTuple

from tree import Source

FUNCTION = r"^(?:\w[\w \t*]*[ *])?(\w+)\([^;{}]*\)"
PROTOTYPE = re.compile(FUNCTION + ";", re.MULTILINE)
DEFINITION = re.compile(FUNCTION + r"\n\{", re.MULTILINE)
UNDEFINED = "Uvw"  # nm's letters for a symbol that another object defines, weak ones included


class Use(NamedTuple):
    user: str
    used: str
    verb: str


def module_of(path: str) -> str:
    return path.removesuffix(".c").removesuffix(".h")


def includes(sources: list[Source]) -> Iterator[Use]:
    return (Use(source.path, header, "includes")
            for source in sources for header in source.includes)


def calls_into_headers(sources: list[Source]) -> Iterator[Use]:
    """BPF is one translation unit, so a prototype lets a header call into one that follows it."""
    headers = [source for source in sources if source.path.endswith((".h", ".bpf.c"))]
    prototypes = {header.path: PROTOTYPE.findall(header.code) for header in headers}
    declared = {name for names in prototypes.values() for name in names}
    for definer in headers:
        for name in declared.intersection(DEFINITION.findall(definer.code)):
            for user in (header for header in headers if name in header.identifiers):
                if len(re.findall(rf"\b{name}\b", user.code)) > prototypes[user.path].count(name):
                    yield Use(user.path, definer.path, f"calls {name}() of")


def links(sources: list[Source], objects: Path) -> Iterator[Use]:
    """The symbols that one host object takes from another, whichever header declares them."""
    compiled = {str(objects / f"{module_of(source.path)}.o"): source.path
                for source in sources if source.path.endswith(".c")}
    listing = subprocess.check_output(
        ["nm", "-APg", *(file for file in compiled if Path(file).exists())], text=True)
    symbols = [(compiled[file], name, kind)
               for file, name, kind in re.findall(r"^(.*): (\S+) (\S)", listing, re.MULTILINE)]
    definers = {name: path for path, name, kind in symbols if kind not in UNDEFINED}
    return (Use(path, definers[name], f"uses {name} of")
            for path, name, kind in symbols if kind in UNDEFINED and name in definers)


def problems(sources: list[Source], objects: Path | None) -> Iterator[str]:
    graph: dict[str, dict[str, Use]] = {}
    for use in [*includes(sources), *calls_into_headers(sources),
                *(links(sources, objects) if objects else [])]:
        if module_of(use.user) != module_of(use.used):
            graph.setdefault(module_of(use.user), {}).setdefault(module_of(use.used), use)
    while True:
        try:
            TopologicalSorter(graph).prepare()
            return
        except CycleError as error:
            modules = error.args[1][::-1]
        # Taking the cycle out of the graph lets the next round find another.
        uses = [graph[user].pop(used) for user, used in zip(modules, modules[1:])]
        yield "a cycle:" + "".join(f"\n    {use.user} {use.verb} {use.used}" for use in uses)
