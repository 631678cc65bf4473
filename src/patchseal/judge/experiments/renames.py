"""Which changed functions and classes are old ones under a new name."""

import ast
from collections.abc import Callable, Mapping
from difflib import SequenceMatcher

from patchseal.judge.experiments.classes import classes_in
from patchseal.languages.python.changes import changes_in
from patchseal.languages.python.syntax import Function, without_docstring
from patchseal.model.measurements import Place
from patchseal.model.patch import Patch

_Definitions = Mapping[Place, Function | ast.ClassDef]

_LEAST_LIKENESS = 0.5
_MOST_PAIRS = 400
_MOST_NODES = 300


def former_names(patch: Patch) -> dict[str, str]:
    """By the new name. It is a guess, which holds only if each test's call gives the same on both sides."""
    changes = changes_in(patch)
    return _paired(changes.old, changes.new, _scope)


def former_classes(patch: Patch) -> dict[str, str]:
    """By the new name. Their objects and errors count as those of the old classes."""
    return _paired(classes_in(patch, patch.before), classes_in(patch, patch.after), lambda _: None)


def _paired(before: _Definitions, after: _Definitions, scope: Callable[[Place], object]) -> dict[str, str]:
    gone, added = _only_in(before, after), _only_in(after, before)
    pairs = [(old, new) for old in gone for new in added if scope(old) == scope(new)]
    ranked = sorted(
        ((_likeness(gone[old], added[new]), old.name, new.name) for old, new in pairs[:_MOST_PAIRS]),
        reverse=True,
    )
    found: dict[str, str] = {}
    for likeness, old, new in ranked:
        is_free = new not in found and old not in found.values()
        if is_free and (likeness >= _LEAST_LIKENESS or len(pairs) == 1):
            found[new] = old
    return found


def _only_in(side: _Definitions, other: _Definitions) -> _Definitions:
    names = {place.name for place in other}
    return {place: function for place, function in side.items() if place.name not in names}


def _scope(place: Place) -> tuple[str, str]:
    return place.path, place.name.rpartition(".")[0]


def _likeness(old: Function | ast.ClassDef, new: Function | ast.ClassDef) -> float:
    """Of their statements' shapes, since a renaming seldom stops at the function's name."""
    one, other = (
        [type(node).__name__ for each in without_docstring(side.body) for node in ast.walk(each)]
        for side in (old, new)
    )
    return SequenceMatcher(None, one[:_MOST_NODES], other[:_MOST_NODES], autojunk=False).ratio()
