"""Walking a syntax tree, several times as fast as `ast.walk` does."""

from __future__ import annotations

import ast
from collections.abc import Iterable

_WITHOUT_PARTS = frozenset({"ctx", "op", "ops", "id", "attr", "type_comment"})
_FIELDS: dict[type, tuple[str, ...]] = {
    kind: tuple(field for field in kind._fields if field not in _WITHOUT_PARTS)
    for kind in vars(ast).values()
    if isinstance(kind, type) and issubclass(kind, ast.AST)
} | {ast.Constant: ()}


def nodes_in(tops: Iterable[ast.AST]) -> list[ast.AST]:
    """Those nodes and all below them, each before its children. Operators and contexts are left out."""
    found = list(tops)
    for node in found:
        for field in _FIELDS[type(node)]:
            child = getattr(node, field, None)
            if type(child) is list:
                found += [each for each in child if type(each) in _FIELDS]
            elif type(child) in _FIELDS:
                found.append(child)  # type: ignore[arg-type]
    return found
