"""The tests that a patch's edits to test code can reach, read before and after."""

import re
from collections.abc import Iterable, Iterator, Mapping

from patchseal.languages.python.symbolic.outline import EVERYTHING, changed_names, pieces, reached_from
from patchseal.languages.python.symbolic.scopes import Modules
from patchseal.languages.python.syntax import parse
from patchseal.languages.python.testcode.asserting import Reading
from patchseal.languages.python.testcode.reading import FoundTest, SuiteReader
from patchseal.model.patch import TEST_SIDE, Patch, once_per_patch

Readings = dict[str, tuple[FoundTest, Reading]]

MAX_FILES_SEARCHED = 400
_MAX_UNEDITED_FILES = 12
_FUEL = 160_000
"""Shared among the tests, so that a few long tables are read whole and a sweeping edit stays quick."""
_LEAST_FUEL = 800
_REPLACED = re.compile(r"""(?:patch|setattr|setitem|object)\([^()]*?(\w+)["']|\.(\w+) = """)


def reader(patch: Patch, files: Mapping[str, bytes]) -> SuiteReader:
    return SuiteReader(Modules(files, lambda path: patch.role_of(path) in TEST_SIDE))


def python_tests(patch: Patch, near: Iterable[str]) -> list[str]:
    """The baseline's test modules, those whose paths are most like `near` first."""
    wanted = {word for path in near for word in re.findall(r"[a-z0-9]+", path.lower())}
    paths = [path for path in patch.before if path.endswith(".py") and patch.role_of(path) == "test"]
    paths.sort(key=lambda path: (-len(wanted.intersection(re.findall(r"[a-z0-9]+", path.lower()))), path))
    return paths[:MAX_FILES_SEARCHED]


@once_per_patch
def readings(patch: Patch) -> tuple[Readings, Readings]:
    edits = [
        edit
        for edit in patch.edits_to(*TEST_SIDE)
        if edit.path.endswith(".py")
        and all(side is None or parse(side) for side in (edit.before, edit.after))
    ]
    shared = {
        name for edit in edits if edit.role == "harness" for name in _shared_names(edit.before, edit.after)
    }
    shared -= {EVERYTHING}
    paths = [edit.path for edit in edits if edit.role == "test"]
    if shared:
        paths += _users(patch, shared, [edit.path for edit in edits])
    old_side, new_side = reader(patch, patch.before), reader(patch, patch.after)
    reached: list[list[FoundTest]] = [[], []]
    for path in paths:
        old, new = patch.before.get(path, b""), patch.after.get(path, b"")
        names = changed_names(old, new) | shared
        names = reached_from(names, old) | reached_from(names, new)
        for side, found in zip((old_side, new_side), reached, strict=True):
            cases = side.cases(path).values() if path in side.modules.files else ()
            found += [case for case in cases if EVERYTHING in names or not names.isdisjoint(case.names())]
    fuel = max(_LEAST_FUEL, _FUEL // (len(reached[1]) + 4))
    return (
        {case.id: (case, old_side.read(case, fuel)) for case in reached[0]},
        {case.id: (case, new_side.read(case, fuel)) for case in reached[1]},
    )


def _shared_names(before: bytes | None, after: bytes | None) -> set[str]:
    """The helpers and fixtures that changed, and the names that new code replaces."""
    names = reached_from(changed_names(before or b"", after or b""), after or b"")
    added = pieces(after or b"") - pieces(before or b"")
    imported = {
        name for piece in added if "\n" not in piece.text and "=" not in piece.text for name in piece.binds
    }
    replaced = {name for piece in added for match in _REPLACED.findall(piece.text) for name in match if name}
    return (names - imported if before is None else names) | replaced


def _users(patch: Patch, names: set[str], edited: list[str]) -> Iterator[str]:
    pattern = re.compile(rb"\b(?:%s)\b" % b"|".join(re.escape(name.encode()) for name in sorted(names)))
    moved = {edit.path for edit in patch.edits}
    users = (
        path
        for path in python_tests(patch, edited)
        if path not in moved and pattern.search(patch.before[path])
    )
    return (path for path, _ in zip(users, range(_MAX_UNEDITED_FILES), strict=False))
