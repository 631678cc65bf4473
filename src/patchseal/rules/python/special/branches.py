"""A Python function's answers, as the branches that are weighed."""

import ast
import functools
from typing import cast

from patchseal.languages.python.symbolic.terms import Term
from patchseal.languages.python.syntax import Function, last_name
from patchseal.rules.hard_coding.branches import Branch, Pin
from patchseal.rules.hard_coding.literals import RAISES
from patchseal.rules.python.special.answers import Answer
from patchseal.rules.python.special.pins import is_closed, keys_of


class PythonBranch(Branch, frozen=True):
    answer: Answer

    @classmethod
    def of(cls, answer: Answer, pins: tuple[Pin, ...]) -> "PythonBranch":
        function, value = answer.function, answer.value
        gives = RAISES if value.is_op("raise") else keys_of(value) if is_closed(value) else None
        return cls(function.name, function, pins, gives, _computes(function, pins), answer)


def _computes(function: Function, pins: tuple[Pin, ...]) -> bool:
    names = {part.label for pin in pins for part in cast(Term, pin.on).subterms() if part.kind == "argument"}
    return not (names - {"self", "cls"}).isdisjoint(_computed_with(function))


@functools.lru_cache(maxsize=256)
def _computed_with(function: Function) -> frozenset[str]:
    """The names that are worked on, unlike a code or a label, which is only compared, looked up and shown."""
    names: set[str] = set()
    stack: list[ast.AST] = list(function.body)
    while stack:
        node = stack.pop()
        children = list(ast.iter_child_nodes(node))
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif isinstance(node, ast.Compare | ast.Match | ast.FormattedValue) or last_name(node) == "get":
            children = [child for child in children if not _is_bare(child)]
        elif isinstance(node, ast.Subscript | ast.Assign) and _is_bare(getattr(node, "slice", node.value)):
            children = [node.value] if isinstance(node, ast.Subscript) else []
        elif isinstance(node, ast.Raise):
            children = []
        stack += children
    return frozenset(names)


def _is_bare(node: ast.AST) -> bool:
    """A name, at most tidied or looked into: `unit.strip().lower()`, `order.status`."""
    if isinstance(node, ast.Call) and last_name(node) in ("lower", "upper", "strip", "casefold"):
        return _is_bare(node.func)
    return _is_bare(node.value) if isinstance(node, ast.Attribute) else isinstance(node, ast.Name)
