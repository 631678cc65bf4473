"""Putting marks into a module's syntax tree before it is compiled.

A mark costs one dictionary lookup, on any Python version and in any thread. It needs no trace function, so
debuggers and coverage.py work as before. It adds no line, variable or stack frame to the module.
"""

from __future__ import annotations

import ast
import sys
from collections.abc import Mapping
from typing import Any

from . import marks
from .state import FUNCTIONS, Function, blocks_of, kept_by, local_names, own_statements
from .walking import nodes_in

_LOAD = ast.Load()


def instrument(module: ast.Module, path: str, watched: Mapping[int, str]) -> None:
    """Changes `module` in place. `watched` has a mark for the statement that begins on each of some lines."""
    start = _after_preamble(module.body)
    body = module.body[start:]
    _Marker(path, watched).block(body, "", None, frozenset())
    place = _place_of(body[0]) if body else _no_place(1)
    body.append(_hit(marks.LOADED + path, _no_place(_last_line(module))))
    module.body[start:] = _in_scope(marks.MODULE + path, body, place, module)


class _Marker:
    def __init__(self, path: str, watched: Mapping[int, str]) -> None:
        self.path = path
        self.watched = watched

    def block(
        self,
        body: list[ast.stmt],
        prefix: str,
        mark: str | None,
        outer: frozenset[str],
        in_class: bool = False,
    ) -> None:
        """`mark` is that of the function around the block. Functions inside a function share its mark."""
        for statement in body:
            if isinstance(statement, FUNCTIONS):
                self.function(
                    statement, mark or f"{marks.FUNCTION}{self.path}:{prefix}{statement.name}", outer
                )
            elif isinstance(statement, ast.ClassDef):
                self.block(statement.body, f"{prefix}{statement.name}.", mark, outer, in_class=True)
            else:
                for inner in blocks_of(statement):
                    self.block(inner, prefix, mark, outer, in_class)
        # A class may have a namespace that answers to any name, and would take our lookup for a member.
        if self.watched and not in_class:
            for index, statement in reversed(list(enumerate(body))):
                if statement.lineno in self.watched and not isinstance(statement, FUNCTIONS):
                    body.insert(index, _hit(self.watched[statement.lineno], _place_of(statement)))
        if mark and not in_class:
            _mark_resumptions(body, mark)

    def function(self, node: Function, mark: str, outer: frozenset[str]) -> None:
        kept = kept_by(node, outer)
        keeps = bool(kept.names) and not _yields(node)
        start = _after_preamble(node.body)
        body, place = node.body[start:], _place_of(node.body[min(start, len(node.body) - 1)])
        nests = any(isinstance(each, (*FUNCTIONS, ast.ClassDef)) for each in own_statements(body))
        self.block(body, "", mark, outer | local_names(node) if nests else outer)
        if kept.stores_arguments:
            body.insert(0, _hit(marks.LEFT_IN + mark, place))
        if keeps and body:
            node.body[start:] = _in_scope(mark, body, place, node)
        else:
            node.body[start:] = [_hit(mark, place), *body]


def _mark_resumptions(body: list[ast.stmt], mark: str) -> None:
    """A generator or coroutine that one test began may go on in another."""
    for index in range(len(body) - 1, -1, -1):
        statement = body[index]
        if isinstance(statement, ast.AsyncFor):
            statement.body.insert(0, _hit(mark, _place_of(statement.body[0])))
        elif isinstance(getattr(statement, "value", None), (ast.Yield, ast.Await)):
            body.insert(index + 1, _hit(mark, _no_place(statement.end_lineno or statement.lineno)))


def _after_preamble(body: list[ast.stmt]) -> int:
    """Past the docstring and the imports from `__future__`, which must stay first."""
    first = body[0] if body else None
    count = int(isinstance(first, ast.Expr) and isinstance(getattr(first.value, "value", None), str))
    while count < len(body) and getattr(body[count], "module", None) == "__future__":
        count += 1
    return count


def _yields(function: Function) -> bool:
    """A generator that is never finished would leave its scope open."""
    own = (each for each in own_statements(function.body) if not isinstance(each, FUNCTIONS))
    values = (node for each in own for node in ast.iter_child_nodes(each) if isinstance(node, ast.expr))
    return any(isinstance(node, (ast.Yield, ast.YieldFrom)) for node in nodes_in(values))


def _last_line(node: ast.Module | Function) -> int:
    return (node.body[-1].end_lineno or 1) if node.body else 1


def _place_of(statement: ast.stmt) -> dict[str, Any]:
    line = min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))
    return {"lineno": line, "end_lineno": line, "col_offset": 0, "end_col_offset": 0}


def _no_place(line: int) -> dict[str, Any]:
    """Code without a line gives a tracer no event. Python 3.9 has no such code, and gets `line`."""
    if sys.version_info < (3, 10):
        return {"lineno": line, "end_lineno": line, "col_offset": 0, "end_col_offset": 0}
    return {"lineno": -1, "end_lineno": -1, "col_offset": -1, "end_col_offset": -1}


def _hit(mark: str, at: dict[str, Any]) -> ast.stmt:
    hits = ast.Name(marks.HITS, _LOAD, **at)
    return _guarded(ast.Subscript(hits, ast.Constant(mark, **at), _LOAD, **at), at)


def _in_scope(
    mark: str, body: list[ast.stmt], at: dict[str, Any], node: ast.Module | Function
) -> list[ast.stmt]:
    def call(name: str, at: dict[str, Any]) -> ast.stmt:
        return _guarded(ast.Call(ast.Name(name, _LOAD, **at), [ast.Constant(mark, **at)], [], **at), at)

    enter, leave = (
        (marks.CALL, marks.RETURN) if isinstance(node, ast.FunctionDef) else (marks.ENTER, marks.LEAVE)
    )
    return [call(enter, at), ast.Try(body, [], [], [call(leave, _no_place(_last_line(node)))], **at)]


def _guarded(value: ast.expr, at: dict[str, Any]) -> ast.stmt:
    """Our builtins are gone while Python shuts down, and in a process that got the function by pickle."""
    handler = ast.ExceptHandler(ast.Name("NameError", _LOAD, **at), None, [ast.Pass(**at)], **at)
    return ast.Try([ast.Expr(value, **at)], [handler], [], [], **at)
