"""Checks that few files name an optional view, outside its own files and the diagnosis.

A view is optional if src/views/NAME.c has options. Its own files are those with NAME as a word of
their path. A file names the view if its code, comments aside, has any of these:

- an identifier with NAME as one of its words, as in VIEW_SLOW and slow_on_entry;
- one of the view's options in a string, as in "add --slow";
- one of the view's record types, as a whole string, as T_TYPE or as TYPE_record.

Some of these names are also ordinary words, as in cpu_count. For those, the identifier must have a
form that only a view's has: VIEW_NAME, NAME_view, NAME_bpf_view, NAME_trace_view or NAME_on_EVENT.
A registry's DO(NAME, name) or X(TYPE) counts. A string that is only such a word does not.
"""
import re
from dataclasses import dataclass
from typing import Iterator

from tree import Source

MAX_FILES = 8
DIAGNOSIS = "src/diagnosis/"
ORDINARY_WORDS = {"call", "count", "func", "group", "stack", "syscall", "tree"}

OPTION = re.compile(r'\{ "([a-z-]+)",[^,]*, OPTION_')
RECORD_TYPE = re.compile(r"RECORD_TYPE\(\s*T_(?!row\b)(\w+)")


@dataclass(frozen=True)
class View:
    name: str
    options: list[str]
    record_types: list[str]

    def owns(self, path: str) -> bool:
        return bool(re.search(rf"(^|[/_]){self.name}[/_.]", path))

    def mentions_in(self, source: Source) -> list[str]:
        name, types = self.name, self.record_types
        forms = [f"view_{name}", rf"{name}_(\w+_)?view",
                 *(f"T_{kind}|{kind}_record" for kind in types),
                 rf"{name}_on_\w+" if name in ORDINARY_WORDS else rf"(\w+_)?{name}(_\w+)?"]
        identifier = re.compile("|".join(forms), re.IGNORECASE)
        option = re.compile(rf"--(?:{'|'.join(self.options)})(?![\w-])")
        return sorted({*filter(identifier.fullmatch, source.identifiers),
                       *re.findall(rf"DO\({name.upper()}, {name}\)", source.code),
                       *(f"X({kind})" for kind in types if f"X({kind})" in source.code),
                       *option.findall(" ".join(source.strings)),
                       *(f'"{kind}"' for kind in source.strings.intersection(types)
                         if kind not in ORDINARY_WORDS)})


def optional_views(sources: list[Source]) -> Iterator[View]:
    for source in sources:
        path = re.fullmatch(r"src/views/(\w+)\.c", source.path)
        options = OPTION.findall(source.code)
        if path and options:
            yield View(path[1], options, RECORD_TYPE.findall(source.code))


def spread_of(view: View, sources: list[Source]) -> dict[str, list[str]]:
    """The files that name the view, each with the names that it uses."""
    mentions = {source.path: view.mentions_in(source) for source in sources
                if not view.owns(source.path) and not source.path.startswith(DIAGNOSIS)}
    return {path: names for path, names in mentions.items() if names}


def problems(sources: list[Source], limit: int = MAX_FILES) -> Iterator[str]:
    for view in optional_views(sources):
        spread = spread_of(view, sources)
        if len(spread) > limit:
            yield (f"the view {view.name} is named in {len(spread)} files, and the limit is "
                   f"{MAX_FILES}:" + "".join(f"\n    {path}: {' '.join(names)}"
                                             for path, names in spread.items()))
