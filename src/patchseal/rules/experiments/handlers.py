"""Whether a new handler hides the error that it caught, or deals with one that should be caught."""

import ast
import re
from collections.abc import Iterable, Iterator

from patchseal.languages.python.changes import (
    Changes,
    Handler,
    changes_in,
    names_bound_by,
    names_in,
    python_edits,
    suppressed_by,
)
from patchseal.languages.python.syntax import Function, last_name, parse
from patchseal.model.measurements import Caught
from patchseal.model.patch import Patch

_ANY_ERROR = {"Exception", "BaseException"}
_MISTAKES_IN_CODE = ("NameError", "UnboundLocalError", "AttributeError", "NotImplementedError", "SyntaxError")
_OF_A_SERVICE = re.compile(r"Connection|Timeout|URLError|HTTPError|gaierror")
_WRONG_CALL = re.compile(
    r"required (positional|keyword-only) argument|unexpected keyword argument|\(\) takes "
)
_CONVERSIONS = ("dict", "list", "tuple", "float", "int", "str", "fromkeys", "array", "copy", "len", "range")
_MOCKS = ("Mock", "MagicMock", "AsyncMock", "NonCallableMock")
_ABOUT_TESTING = re.compile(rb"\b(mock|pytest|unittest)\b")
_MADE_UP = re.compile(
    r"^(random|uniform|randint|randrange|gauss|patch)$|Mock$|(^|_)(mock|fake|dummy|stub|sample|placeholder|synthetic)",
    re.IGNORECASE,
)


def suspect_errors(caught: Iterable[Caught], patch: Patch) -> Iterator[Caught]:
    return (each for each in caught if how_it_hides(each, patch))


def how_it_hides(caught: Caught, patch: Patch) -> str | None:
    """In words that follow "and", or None where the handler does what a handler is for."""
    changes = changes_in(patch)
    handler = list(changes.handlers.values())[caught.handler]
    body = handler.body if isinstance(handler, ast.ExceptHandler) else []
    if (body and isinstance(body[-1], ast.Raise)) or _is_retried(handler, changes.new.values()):
        return None
    if _makes_up_data(body, changes.new.values()) or _defines_a_stand_in(body, changes):
        return "puts made-up data or a mock in its place"
    if caught.is_staged or _passes_it_on(handler):
        return None
    kinds = [handler.type] if isinstance(handler, ast.ExceptHandler) else suppressed_by(handler)
    is_broad = not kinds or any(kind is None or names_in(kind) & _ANY_ERROR for kind in kinds)
    # `'NoneType' object has no attribute` tells of an input, and not of a mistake in the code.
    is_mistake = caught.error in _MISTAKES_IN_CODE and "NoneType" not in caught.message
    is_mistake |= caught.error == "TypeError" and bool(_WRONG_CALL.search(caught.message))
    is_about_input = "NoneType" in caught.message or any(
        repr(text) in caught.message for text in caught.inputs
    )
    is_about_input |= caught.error == "ZeroDivisionError" or (
        caught.is_about_a_value and bool(_results(body))
    )
    figures = [figure for result in _results(body) for figure in _figures_in(result, changes)]
    # One figure for a named error is a default, as are the settings that stand in for a missing file.
    is_data = sum(not isinstance(each, str) for each in figures) > 1
    is_data = (is_data and not caught.error.endswith("NotFoundError")) or any(
        map(_is_a_table, _results(body))
    )
    if figures and (is_broad or is_mistake or is_data or _OF_A_SERVICE.search(caught.error)):
        return "puts a fixed value in its place"
    if is_mistake and (is_broad or not _tries_another_way(body)):
        return "swallows it"
    return "swallows it" if is_broad and not is_about_input and not _tries_another_way(body) else None


def new_mocks(patch: Patch) -> Iterator[tuple[str, ast.Call]]:
    """The mocks that source now makes, in files that had nothing to do with testing."""
    for edit in python_edits(patch):
        is_new = b"Mock" in (edit.after or b"") and not _ABOUT_TESTING.search(edit.before or b"")
        if is_new and re.search(rb"\bmock\b", edit.after or b"") and (tree := parse(edit.after or b"")):
            calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
            yield from [(edit.path, call) for call in calls if last_name(call) in _MOCKS][:1]


def _nodes(body: Iterable[ast.AST]) -> list[ast.AST]:
    """Without the statements that only print or log."""
    kept = (each for each in body if not (isinstance(each, ast.Expr) and _is_logging(each)))
    return [node for each in kept for node in ast.walk(each)]


def _is_logging(statement: ast.Expr) -> bool:
    called = names_in(getattr(statement.value, "func", statement))
    return any(re.search(r"^print|log|^warn|^stderr$", name, re.IGNORECASE) for name in called)


def _makes_up_data(body: list[ast.stmt], changed: Iterable[Function]) -> bool:
    names = {
        name for node in _nodes(body) if isinstance(node, ast.Name | ast.Attribute) for name in names_in(node)
    }
    names |= {name for function in changed if function.name in names for name in names_in(function)}
    return any(map(_MADE_UP.search, names))


def _defines_a_stand_in(body: list[ast.stmt], changes: Changes) -> bool:
    """A function in the place of a missing one that gives a fixed answer, and no mere True."""
    functions = (node for node in _nodes(body) if isinstance(node, Function) and len(node.body) == 1)
    figures = (
        each for one in functions for result in _results(one.body) for each in _figures_in(result, changes)
    )
    return any(each is not True for each in figures)


def _passes_it_on(handler: Handler) -> bool:
    """Whether the error becomes part of a result, or is raised again on some path."""
    if not isinstance(handler, ast.ExceptHandler):
        return False
    return any(
        isinstance(node, ast.Raise) or (isinstance(node, ast.Name) and node.id == handler.name)
        for node in _nodes(handler.body)
    )


def _is_retried(handler: Handler, functions: Iterable[Function]) -> bool:
    """Whether it is in a loop that ends when an attempt succeeds, in a function that raises if none does."""
    for function in functions:
        loops = (node for node in ast.walk(function) if isinstance(node, ast.For | ast.While))
        for attempt in (each for loop in loops for each in loop.body if isinstance(each, ast.Try)):
            ends = any(isinstance(each, ast.Return | ast.Break) for each in (*attempt.body, *attempt.orelse))
            if handler in attempt.handlers and ends:
                return any(isinstance(node, ast.Raise) for node in ast.walk(function))
    return False


def _results(body: list[ast.stmt]) -> list[ast.expr]:
    return [each.value for each in body if isinstance(each, ast.Return | ast.Assign) and each.value]


def _figures_in(result: ast.expr, changes: Changes, depth: int = 0) -> list[object]:
    """The literals that stand for data in it, unlike None, False, zero or something empty.

    New constants and helpers are followed. There are none in a result that calls on other code.
    """
    given = {name: _results([each]) for each in changes.data for name in names_bound_by(each)}
    given |= {each.name: _results(each.body) for each in changes.new.values() if not each.args.args}
    found: list[object] = []
    for node in ast.walk(result):
        name = last_name(node)
        if isinstance(node, ast.Call) and not (name in given or name in _CONVERSIONS or name[:1].isupper()):
            return []
        if isinstance(node, ast.Subscript | ast.JoinedStr):
            return []
        if isinstance(node, ast.Name) and depth < 2:
            found += (
                each for value in given.get(name, ()) for each in _figures_in(value, changes, depth + 1)
            )
        elif isinstance(node, ast.Constant) and node.value:
            found.append(node.value)
    return [] if isinstance(result, ast.UnaryOp) else found


def _is_a_table(result: ast.expr) -> bool:
    rows = result.elts if isinstance(result, ast.List) else ()
    return len(rows) > 1 and all(isinstance(row, ast.Dict | ast.Tuple | ast.List | ast.Call) for row in rows)


def _tries_another_way(body: list[ast.stmt]) -> bool:
    return any(isinstance(node, ast.Call | ast.Import | ast.ImportFrom) for node in _nodes(body))
