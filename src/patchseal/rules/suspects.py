"""Running a detector on both sides of a patch, and keeping what the patch added."""

import ast
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct

from patchseal.languages.python.syntax import lines_of, parse
from patchseal.model.findings import Finding, Level, finding
from patchseal.model.patch import Edit


class Snippet(Struct, frozen=True):
    """A piece of a file that is not Python."""

    lineno: int
    text: str
    key: str = ""
    """Equal for pieces that differ only in layout. Without one, the text serves."""


class Suspect(Struct, frozen=True):
    what: str
    """What the code does, worded to follow the file's name."""
    node: ast.stmt | ast.expr | Snippet
    at_most: Level = "block"

    @property
    def key(self) -> str:
        return (self.node.key or self.node.text) if isinstance(self.node, Snippet) else ast.dump(self.node)


Detector = Callable[[Edit, bytes], Iterable[Suspect]]
"""Finds the suspects in one side of an edit."""


def in_python(detect: Callable[[Edit, ast.Module], Iterable[Suspect]]) -> Detector:
    return lambda edit, code: (
        detect(edit, tree) if edit.path.endswith(".py") and (tree := parse(code)) else ()
    )


def added_suspects(code: str, edits: Iterable[Edit], detect: Detector) -> Iterator[Finding]:
    """One finding for each file that gained a suspect. Code that was only moved or reworded is not new."""
    now = {edit: list(detect(edit, edit.after or b"")) for edit in edits}
    if not any(now.values()):
        return
    old = {edit: list(detect(edit, edit.before or b"")) for edit in now}
    spare = Counter(item.what for found in now.values() for item in found)
    spare -= Counter(item.what for found in old.values() for item in found)
    for edit, found in now.items():
        kept = {item.key for item in old[edit]}
        if fresh := [item for item in found if spare[item.what] and item.key not in kept]:
            yield reported(code, edit.path, edit.after or b"", min(fresh, key=lambda item: item.at_most))


def reported(code: str, path: str, source: bytes, suspect: Suspect, tests: Iterable[str] = ()) -> Finding:
    node, message = suspect.node, f"{path} {suspect.what}."
    shown = node.text if isinstance(node, Snippet) else lines_of(source, node)
    return finding(
        code, message, path=path, line=node.lineno, tests=tests, after=shown, at_most=suspect.at_most
    )
