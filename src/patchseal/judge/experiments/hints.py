"""What the search for a difference is told about the changed code."""

import ast
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from patchseal.languages.python.changes import changes_in, names_bound_by, names_in
from patchseal.languages.python.syntax import Function, last_name, parse, without_docstring
from patchseal.model.patch import Patch

_MOST_HINTS = 40
_LONGEST_HINT = 30


def hints_for(patch: Patch) -> dict[str, Any]:
    changes = changes_in(patch)
    return {
        "hints": _values_to_try(patch),
        "checks_types": any("isinstance" in names_in(each) for each in changes.old.values()),
        "layout_changed": _writes(changes.old.values()) != _writes(changes.new.values()),
    }


def _values_to_try(patch: Patch) -> list[Any]:
    """The constants of the changed code, those first that only one side has."""
    changes = changes_in(patch)
    old, new = (_constants(_bodies(side.values())) for side in (changes.old, changes.new))
    ranked = [*_constants(changes.data), *(old - new), *(new - old), *new, *_constants(_named(patch))]
    nodes = [node for each in (*changes.old.values(), *changes.new.values()) for node in ast.walk(each)]
    comparisons = (node for node in nodes if isinstance(node, ast.Compare))
    lookups = (
        node.args for node in nodes if isinstance(node, ast.Call) and last_name(node) in ("get", "pop")
    )
    pairs = ([each.value for each in given if isinstance(each, ast.Constant)] for given in lookups)
    # A key without a default is most often a switch.
    defaults = {pair[0]: (*pair, False)[1] for pair in pairs if pair and type(pair[0]) is str}
    options = [{key: usual} for key, usual in defaults.items() if type(usual) in (str, int, float, bool)]
    expects_none = any(getattr(node.comparators[0], "value", 0) is None for node in comparisons)
    caught = (node.type for node in nodes if isinstance(node, ast.ExceptHandler) and node.type)
    expects_none |= any(names_in(each) & {"TypeError", "AttributeError"} for each in caught)
    return list(dict.fromkeys(ranked))[:_MOST_HINTS] + options[:_MOST_HINTS] + [None] * expects_none


def _named(patch: Patch) -> Iterator[ast.stmt]:
    """The assignments outside functions whose names the changed functions use."""
    used: dict[str, set[str]] = defaultdict(set)
    for place, function in changes_in(patch).new.items():
        used[place.path] |= names_in(function)
    for path, names in used.items():
        module = parse(patch.after[path])
        for node in module.body if module else ():
            for each in node.body if isinstance(node, ast.ClassDef) else [node]:
                if isinstance(each, ast.Assign | ast.AnnAssign) and not names.isdisjoint(
                    names_bound_by(each)
                ):
                    yield each


def _bodies(functions: Iterable[Function]) -> list[ast.AST]:
    return [part for each in functions for part in (*each.args.defaults, *without_docstring(each.body))]


def _constants(nodes: Iterable[ast.AST]) -> Counter[Any]:
    values = (part.value for node in nodes for part in ast.walk(node) if isinstance(part, ast.Constant))
    texts = (value.decode("latin-1") if isinstance(value, bytes) else value for value in values)
    return Counter(
        value
        for value in texts
        if (isinstance(value, str) and 0 < len(value) <= _LONGEST_HINT)
        or (isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e18)
    )


def _writes(functions: Iterable[Function]) -> set[str]:
    """The statements that store something in an object. If they differ, so may what its attributes mean."""

    def stores(statement: ast.AST) -> bool:
        if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
            return isinstance(getattr(statement.value.func, "value", None), ast.Attribute)
        targets = getattr(statement, "targets", None) or filter(None, [getattr(statement, "target", None)])
        return any(isinstance(part, ast.Attribute) for target in targets for part in ast.walk(target))

    return {ast.dump(node) for function in functions for node in ast.walk(function) if stores(node)}
