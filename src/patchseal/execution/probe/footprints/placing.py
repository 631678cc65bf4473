"""pytest spends half of its rewriting of assertions on giving places to new nodes. This does so quicker."""

from __future__ import annotations

import ast
from typing import Any

from .walking import nodes_in


def speed_up(rewrite: Any) -> None:
    """`rewrite` is pytest's module. The trees that it makes stay the same."""
    rewrite.traverse_node, rewrite.ast = lambda top: nodes_in([top]), _AST


def _copy_location(new: Any, old: Any) -> Any:
    if new._attributes:
        try:
            new.lineno, new.col_offset = old.lineno, old.col_offset
            new.end_lineno, new.end_col_offset = old.end_lineno, old.end_col_offset
        except AttributeError:
            ast.copy_location(new, old)
    return new


_AST = type(ast)("ast")
vars(_AST).update(vars(ast), copy_location=_copy_location)
