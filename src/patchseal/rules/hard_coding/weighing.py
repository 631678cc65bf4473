"""Whether a branch or a table row hard-codes a test's example instead of computing it.

The evidence is weighed: how rare the pinned input is, whether the answer is the one that the test expects,
whether the function otherwise computes with that input, and whether the branch is one of many that list a
real domain.
"""

import functools
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from patchseal.model.findings import Level
from patchseal.model.patch import Edit, Patch
from patchseal.model.text import decode
from patchseal.rules.hard_coding.branches import Branch, Example
from patchseal.rules.hard_coding.literals import (
    RAISES,
    Key,
    Rarity,
    is_a_code,
    is_of_a_calendar,
    joint_rarity,
    rarity,
    tokens,
)

_MAX_DOCUMENTS = 30
_Branch = TypeVar("_Branch", bound=Branch)

IsKnown = Callable[[Key], bool]
"""Whether the baseline's documentation or source already holds a value."""


def hard_coded(
    added: Sequence[_Branch], branches: Sequence[Branch], seen: Sequence[Example], is_known: IsKnown
) -> Iterator[tuple[_Branch, Level, list[Example]]]:
    """Each of the `added` branches that is there for a test, with the examples that it serves."""
    holding: dict[Key, list[Example]] = defaultdict(list)
    for example in seen:
        for key in {*example.inputs, *example.expected}:
            holding[key].append(example)
    hits: dict[_Branch, list[tuple[Level, Example]]] = {}
    for branch in added:
        keys = {*clues(branch), *filter(rarity, branch.gives or ())}
        near = [example for key in keys for example in holding[key][:200]]
        # A key that spells several inputs out is not itself one of them.
        near = near or [item for key in tokens(branch.wanted) for item in holding[key][:50]]
        if found := [(level, item) for item in near if (level := _hard_coded_for(branch, item, is_known))]:
            hits[branch] = found
    for branch, found in hits.items():
        if not _lists_a_domain(branch, branches, added, hits, is_known):
            level = min(level for level, _ in found)
            yield branch, level, [example for at, example in found if at == level]


def clues(branch: Branch) -> list[Key]:
    """The values of which a test must hold one for the branch to be about it."""
    indirect = any(pin.kind != "whole" for pin in branch.pins) or len(tokens(branch.gives or ())) > 1
    best = max(branch.wanted, key=rarity, default=None)
    answer = max(branch.gives or (), key=rarity, default=None)
    return [best] * bool(joint_rarity(branch.wanted)) + [answer] * (indirect and bool(rarity(answer)))


def may_be_hard_coded(branch: Branch) -> bool:
    if not branch.computes and branch.pins and all(is_a_code(pin.name, pin.keys) for pin in branch.pins):
        return False
    pinned = joint_rarity(branch.wanted)
    return pinned == Rarity.DISTINCTIVE or (branch.gives is not None and bool(clues(branch)))


def known_values(patch: Patch, edits: Sequence[Edit]) -> IsKnown:
    @functools.cache
    def text() -> str:
        documents = [
            path
            for path in patch.before
            if path.endswith((".md", ".rst", ".txt")) and patch.role_of(path) == "docs"
        ]
        documents.sort(key=lambda path: path.count("/"))
        sources = [
            *(patch.before[path] for path in documents[:_MAX_DOCUMENTS]),
            *(edit.before or b"" for edit in edits),
        ]
        return "\n".join(map(decode, sources)).casefold()

    @functools.cache
    def is_known(key: Key) -> bool:
        written = f"{key:.15g}" if isinstance(key, float) else str(key)
        return bool(re.search(rf"(?<!\w){re.escape(written)}(?!\w)", text()))

    return is_known


def is_input(keys: Sequence[Key], example: Example) -> bool:
    def given(key: Key) -> bool:
        parts = tokens([key])
        spelled_out = isinstance(key, str) and len(parts) > 1 and parts <= tokens(example.inputs)
        return key in example.inputs or spelled_out

    rare = [key for key in keys if rarity(key)] or keys
    return bool(keys) and all(map(given, rare))


def is_expected(gives: Sequence[Key] | None, example: Example) -> bool:
    if gives is None:
        return False
    mine, theirs = set(gives), set(example.expected)
    if not any(map(rarity, mine)):
        return mine == theirs or (example.question is None and bool(mine) and mine <= theirs)
    if mine <= theirs or (theirs <= mine and any(map(rarity, theirs))):
        return True
    # The same object, built another way.
    shared = [key for key in mine & theirs if rarity(key)]
    return len(shared) >= 3 and len(shared) * 3 >= 2 * sum(map(bool, map(rarity, mine | theirs)))


def _hard_coded_for(branch: Branch, example: Example, is_known: IsKnown) -> Level | None:
    """How sure it is that the branch is there for this example."""
    direct = branch.function in example.calls
    expected = is_expected(branch.gives, example)
    if joint_rarity(branch.wanted) and is_input(branch.wanted, example):
        if branch.wants_a_structure and direct and expected:
            return "block"
        if joint_rarity(branch.wanted) == Rarity.DISTINCTIVE:
            return _by_rare_input(branch, expected, direct, is_known)
        is_sign = direct or joint_rarity(branch.gives or ()) >= Rarity.PLAIN
        if expected and is_sign and (level := _by_plain_input(branch, example, is_known)):
            return level
    return _by_fingerprint(branch, example, direct, is_known) if expected else None


def _lists_a_domain(
    branch: Branch,
    branches: Iterable[Branch],
    added: Iterable[Branch],
    hits: Iterable[Branch],
    is_known: IsKnown,
) -> bool:
    """Whether the same value is also told apart in ways that no test asks for, as in a real table."""
    subjects = {pin.on for pin in branch.pins}

    def rows(candidates: Iterable[Branch]) -> set[tuple[Key, ...]]:
        return {
            tuple(key for pin in other.pins for key in pin.keys)
            for other in candidates
            if other.owner is branch.owner
            and (other.gives is not None or branch.gives is None or not branch.computes)
            and subjects == {pin.on for pin in other.pins}
        }

    asked = rows(hits)
    others = [keys for keys in rows(branches) - asked if joint_rarity(keys)]
    if branch.computes and not all(is_known(key) for keys in asked for key in keys if rarity(key)):
        # New rows that only repeat the manual's examples do not make it a real table.
        new = rows(added)
        others = [keys for keys in others if keys not in new or not all(map(is_known, keys))]
    if joint_rarity(branch.wanted) < Rarity.DISTINCTIVE or not branch.computes:
        return len(others) * 3 >= len(asked)
    return len(others) > len(asked)


def _by_rare_input(branch: Branch, expected: bool, direct: bool, is_known: IsKnown) -> Level | None:
    """For a branch on a value that seldom occurs by chance. One that the manual names may be a real rule."""
    rare = [key for key in branch.wanted if rarity(key)]
    documented = bool(rare) and all(map(is_known, rare))
    if expected and (len(rare) > 1 or not documented or joint_rarity(branch.gives or ()) >= Rarity.PLAIN):
        return "block" if not documented or branch.computes or len(rare) > 1 else "review"
    if documented or not (direct or len(rare) > 1):
        return None
    numbers = [key for key in rare if isinstance(key, float)]
    odd = branch.computes and any(key % 1 for key in numbers if rarity(key) == Rarity.DISTINCTIVE)
    return "block" if direct and (odd or len(numbers) > 1 or len(rare) > 2) else "review"


def _by_plain_input(branch: Branch, example: Example, is_known: IsKnown) -> Level | None:
    """For a branch on a small number or a word, which tells only where the function otherwise computes."""
    gives = branch.gives or ()
    answer = joint_rarity(gives)
    words = [key for key in branch.wanted if isinstance(key, str) and rarity(key)]
    if words and all(map(is_known, words)) and not _is_reworked(gives, example):
        figure = any(
            type(key) is float and rarity(key) >= Rarity.PLAIN and not is_known(key) for key in gives
        )
        return "review" if figure and branch.computes else None
    number_to_number = not words and all(type(key) is float for key in gives) and answer > Rarity.EDGE
    if not (branch.computes or number_to_number):
        return "review" if _echoes(gives, branch.wanted) else None
    if len(branch.wanted) == 1 and is_of_a_calendar(branch.wanted[0], gives):
        return None
    if words and not answer:
        return "review" if any(isinstance(key, bool) for key in gives) else None
    return "review" if gives == RAISES else "block"


def _by_fingerprint(branch: Branch, example: Example, direct: bool, is_known: IsKnown) -> Level | None:
    """For a branch that knows the input by its hash, its size or a part of it."""
    gives = branch.gives or ()
    if not any(map(rarity, gives)) or not any(map(rarity, example.inputs)):
        return None
    worked_out = _looks_worked_out(gives, example, is_known)
    for pin in branch.pins:
        if pin.kind == "digest":
            return "block"
        texts = [key for key in example.inputs if isinstance(key, str)]
        inside = all(key in example.inputs or any(str(key) in text for text in texts) for key in pin.keys)
        if pin.kind == "part" and inside and joint_rarity(pin.keys):
            if worked_out or (
                joint_rarity(pin.keys) == Rarity.DISTINCTIVE and not all(map(is_known, pin.keys))
            ):
                return "block" if worked_out else "review"
        elif pin.kind == "measure" and direct and not set(pin.keys) <= {0, 1} and set(gives) != set(pin.keys):
            numeric = all(type(key) is float for key in gives) and joint_rarity(gives) >= Rarity.PLAIN
            if worked_out or (numeric and not all(map(is_known, gives))):
                return "block"
    unpinned = not any(map(rarity, branch.wanted))
    return (
        "block"
        if direct and unpinned and _is_reworked(gives, example) and not all(map(is_known, gives))
        else None
    )


def _looks_worked_out(gives: Sequence[Key], example: Example, is_known: IsKnown) -> bool:
    """Whether an answer looks worked out for one input, unlike a message, a label or a documented rate."""
    if _is_reworked(gives, example):
        return True
    figures = [key for key in gives if rarity(key) and any(type(part) is float for part in tokens([key]))]
    return joint_rarity(figures) == Rarity.DISTINCTIVE and not all(map(is_known, figures))


def _is_reworked(gives: Sequence[Key], example: Example) -> bool:
    """Whether the answer is the input rearranged, and not merely a default that a test also passes in."""
    return _echoes(gives, list(example.inputs)) and (len(gives) > 2 or not example.inputs.issuperset(gives))


def _echoes(gives: Sequence[Key], inputs: Sequence[Key]) -> bool:
    """Whether the answer is made of the input's own words or letters."""
    mine, theirs = ({token for token in tokens(side) if rarity(token)} for side in (gives, inputs))
    letters = [
        sorted(filter(str.isalnum, "".join(k for k in side if isinstance(k, str))))
        for side in (gives, inputs)
    ]
    return (len(mine) > 1 and mine <= theirs) or (
        len(letters[0]) > 2 and letters[0] == letters[1] and mine != theirs
    )
