"""How two versions of a module differ in what they run at import."""

import itertools
from collections import Counter

from msgspec import Struct

from patchseal.judge.affected.outline import Outline, Statement


class ImportTimeEdit(Struct, frozen=True):
    statements: list[Statement]
    """Those of either version that are new, gone, or in a place where they may give another value."""
    reordered: list[Statement]
    """Those that both have, in another order."""
    added_imports: set[str]
    dropped_imports: set[str]

    @classmethod
    def between(cls, old: Outline, new: Outline) -> "ImportTimeEdit":
        before, after = (Counter(each.key for each in side.statements) for side in (old, new))
        kept = [
            [each for each in side.statements if before[each.key] == after[each.key]] for side in (old, new)
        ]
        edited = [each for each in (*old.statements, *new.statements) if before[each.key] != after[each.key]]
        displaced = _moved(*map(_with_imported_names_sorted, kept))
        return cls(edited + displaced, _moved(*kept), new.imports - old.imports, old.imports - new.imports)


def _moved(before: list[Statement], after: list[Statement]) -> list[Statement]:
    return [one for pair in zip(before, after, strict=True) if pair[0].key != pair[1].key for one in pair]


def _with_imported_names_sorted(statements: list[Statement]) -> list[Statement]:
    """The names that are taken from one module at one place have the same values in any order."""
    found = []
    for source, group in itertools.groupby(statements, lambda each: each.source):
        run = list(group)
        names = {each.binds for each in run}
        is_plain = source and len(names) == len(run) and ("*",) not in names
        found += sorted(run, key=lambda each: each.key) if is_plain else run
    return found
