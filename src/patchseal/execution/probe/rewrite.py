"""Changing the syntax tree of chosen files as they are imported."""

from __future__ import annotations

import ast
import os
from collections.abc import Callable, Collection
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import Any, TypeVar

from .footprints.loading import COMPILED_ELSEWHERE
from .footprints.recorder import mark_tree

Node = TypeVar("Node", bound=ast.AST)
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def on_import(root: str, paths: Collection[str], transform: Callable[[str, ast.Module], None]) -> None:
    """Has `transform` edit the tree of each of `paths` in place. Their bytecode is neither read nor saved."""
    wanted = {os.path.join(root, path): path for path in paths}
    COMPILED_ELSEWHERE.update(wanted)
    usual, absolute = SourceFileLoader.get_code, os.path.abspath

    def get_code(loader: Any, name: str) -> CodeType | None:
        path = wanted.get(absolute(loader.path))
        if path is None:
            return usual(loader, name)
        source = loader.get_data(loader.path)
        try:
            tree = ast.parse(source, loader.path)
            transform(path, tree)
            mark_tree(tree, source, loader.path)
            code: CodeType = loader.source_to_code(tree, loader.path)
        except (RecursionError, SyntaxError):
            # A tree can be too deep, or its blocks too many, only once it has been added to.
            return usual(loader, name)
        return code

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]


def placed(node: Node, at: ast.AST) -> Node:
    """`node`, with all that is in it on the first line of `at`."""
    for part in ast.walk(node):
        if "lineno" in part._attributes:
            line, column = getattr(at, "lineno", 1), getattr(at, "col_offset", 0)
            vars(part).update(lineno=line, end_lineno=line, col_offset=column, end_col_offset=column)
    return node


def call_to(name: str, number: int, *arguments: ast.expr, at: ast.AST) -> ast.Call:
    """`name(number, *arguments)`. The arguments keep their own places."""
    call = placed(ast.Call(ast.Name(name, ast.Load()), [ast.Constant(number)], []), at)
    call.args += arguments
    return call
