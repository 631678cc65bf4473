"""The changed files that a grammar reads, and the tests in them."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping

from msgspec import Struct

from patchseal.languages.definitions import short_name, tree_language_of
from patchseal.languages.treesitter.code import Code
from patchseal.languages.treesitter.language import TreeLanguage
from patchseal.languages.treesitter.reading import OUTSIDE, Reading, readings
from patchseal.model.patch import TEST_SIDE, Edit, Patch, Role, once_per_patch
from patchseal.model.text import lines_in
from patchseal.project.inline_tests import edits_inline_tests
from patchseal.rules.suspects import Snippet

_MOST_LINES = 8
_MAX_CANDIDATES = 300
_SAMPLES = re.compile(r"(^|/)(testdata|(__)?fixtures(__)?|node_modules|vendor)/")
_PLACEHOLDER = re.compile(r"\$\{\}|%[a-z#$]|\$[\w.]+")

Ids = Mapping[str | None, list[str]]
"""The ids that a run gave, by file."""


class Place(Struct, frozen=True):
    path: str
    titles: tuple[str, ...]

    def ids_among(self, ids: Ids) -> list[str]:
        """A test whose title is computed, or that has rows or subtests, has several."""
        own = self.titles[-1]
        computed = re.compile(".*".join(map(re.escape, _PLACEHOLDER.split(own, 4))), re.DOTALL)
        found = [
            test
            for test in ids.get(self.path) or ids.get(None) or ()
            if computed.fullmatch(short_name(test)[:400]) or own in re.split(r"::| > |[/(\[]", test)
        ]
        return [test for test in found if all(title in test for title in self.titles[:-1])] or found


Readings = dict[Place, Reading]


def parsed_edits(patch: Patch, *roles: Role) -> Iterator[tuple[Edit, TreeLanguage]]:
    for edit in patch.edits_to(*roles):
        if not _SAMPLES.search(edit.path) and (language := tree_language_of(edit.path)):
            yield edit, language


@once_per_patch
def edited_tests(patch: Patch) -> tuple[Readings, Readings]:
    """The tests and helpers of each file whose test code changed, before and after."""
    sides: tuple[Readings, Readings] = {}, {}
    for edit, language in parsed_edits(patch, "source", *TEST_SIDE):
        if edit.role != "source" or edits_inline_tests(edit):
            versions = edit.before or b"", edit.after or b""
            for side, source, other in zip(sides, versions, versions[::-1], strict=True):
                found = readings(language, source, edit.role != "source", other)
                side |= {Place(edit.path, titles): reading for titles, reading in found.items()}
    return sides


@once_per_patch
def successors(patch: Patch) -> dict[Place, Place]:
    """What each test became: itself, else a new test of its name, else one that makes the same calls."""
    before, after = edited_tests(patch)
    found = {place: place for place in before if place in after}
    fresh = [place for place in after if place not in before and place.titles != OUTSIDE][:_MAX_CANDIDATES]
    for place in (place for place in before if place not in found and place.titles != OUTSIDE):
        old, calls = before[place], set(before[place].calls)
        likeness = {
            other: (
                old.test.function.parts == after[other].test.function.parts,
                other.titles[-1] == place.titles[-1],
                len(calls.intersection(after[other].calls)) / max(len(calls | {*after[other].calls}), 1),
            )
            for other in fresh
            if after[other].is_helper == old.is_helper
        }
        best = max(likeness, key=likeness.__getitem__, default=None)
        if best and max(likeness[best]) >= 0.5:
            found[place] = best
            fresh.remove(best)
    return found


def shown(source: bytes | None, node: Code) -> str:
    lines = lines_in(source)[node.lines.first - 1 : node.lines.last]
    text = textwrap.dedent("\n".join(line[:200] for line in lines[:_MOST_LINES]))
    return text + "\n..." * (len(lines) > _MOST_LINES)


def snippet(source: bytes | None, node: Code) -> Snippet:
    return Snippet(node.lines.first or 1, shown(source, node), str(hash(node)))


def by_file(tests: Iterable[tuple[str, str | None]]) -> Ids:
    """From each id with its file."""
    found: dict[str | None, list[str]] = {}
    for test, path in dict.fromkeys(tests):
        found.setdefault(path, []).append(test)
    return found
