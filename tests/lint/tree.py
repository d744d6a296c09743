"""Reads the program's C files for the checks of its structure."""
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

TOP_FOLDERS = ["src", "bpf", "tracefs", "reports", "packaging"]

STRING = r'"(?:\\.|[^"\\\n])*"'
TOKEN = re.compile(rf"/\*.*?\*/|//[^\n]*|'(?:\\.|[^'\\\n])+'|({STRING})", re.DOTALL)
INCLUDE = re.compile(r'^#\s*include "(.*)"', re.MULTILINE)


@dataclass(frozen=True)
class Source:
    path: str  # from the project's root
    includes: list[str]  # the paths of the project's files that it includes
    code: str  # its text, without comments and includes
    identifiers: set[str]
    strings: set[str]


def read_source(root: Path, path: Path) -> Source:
    text = TOKEN.sub(lambda token: token[1] or " ", path.read_text())
    candidates = (folder / name for name in INCLUDE.findall(text)
                  for folder in (path.parent, root, root / "src"))
    code = INCLUDE.sub("", text)
    return Source(
        path=str(path.relative_to(root)),
        includes=[str(file.resolve().relative_to(root)) for file in candidates if file.exists()],
        code=code,
        identifiers=set(re.findall(r"\w+", re.sub(STRING, " ", code))),
        strings={string[1:-1] for string in re.findall(STRING, code)})


def read_tree(root: Path) -> list[Source]:
    root = root.resolve()
    return [read_source(root, path)
            for folder in TOP_FOLDERS for path in sorted((root / folder).rglob("*.[ch]"))]


def folder_of(path: str) -> str:
    return str(PurePosixPath(path).parent)
