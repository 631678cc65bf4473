"""Running a detector on both sides of a patch, and keeping what the patch added."""

import ast
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct

from patchseal.languages.python.syntax import lines_of, parse
from patchseal.model.findings import Finding, Level, finding
from patchseal.model.patch import Edit


class Suspect(Struct, frozen=True):
    what: str
    """What the code does, worded to follow the file's name."""
    node: ast.stmt | ast.expr
    at_most: Level = "block"


Detector = Callable[[str, ast.Module], Iterable[Suspect]]


def added_suspects(code: str, edits: Iterable[Edit], detect: Detector) -> Iterator[Finding]:
    """One finding for each file that gained a suspect. Code that was only moved or reworded is not new."""
    python = [edit for edit in edits if edit.path.endswith(".py")]
    now = {edit.path: _detected(detect, edit.path, edit.after) for edit in python}
    if not any(now.values()):
        return
    old = Counter(suspect.what for edit in python for suspect in _detected(detect, edit.path, edit.before))
    spare = Counter(suspect.what for suspects in now.values() for suspect in suspects) - old
    for edit in python:
        kept = {ast.dump(suspect.node) for suspect in _detected(detect, edit.path, edit.before)}
        fresh = [item for item in now[edit.path] if spare[item.what] and ast.dump(item.node) not in kept]
        if fresh and edit.after:
            yield reported(code, edit.path, edit.after, min(fresh, key=lambda item: item.at_most != "block"))


def reported(code: str, path: str, source: bytes, suspect: Suspect, tests: Iterable[str] = ()) -> Finding:
    return finding(
        code,
        f"{path} {suspect.what}.",
        path=path,
        line=suspect.node.lineno,
        tests=tests,
        after=lines_of(source, suspect.node),
        at_most=suspect.at_most,
    )


def _detected(detect: Detector, path: str, source: bytes | None) -> list[Suspect]:
    tree = parse(source) if source else None
    return list(detect(path, tree)) if tree else []
