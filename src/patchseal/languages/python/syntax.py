"""Parsing Python, and finding the tests in it."""

import ast
import functools
import re
import textwrap
import warnings
from collections.abc import Iterator

from patchseal.languages.python.long_data import without_long_data
from patchseal.model.text import decode

Function = ast.FunctionDef | ast.AsyncFunctionDef

MAX_SOURCE_BYTES = 4 << 20
MAX_DEPTH = 200
"""Deeper trees count as unparsed, so that no rule can run out of stack on one."""


@functools.lru_cache(maxsize=256)
def parse(source: bytes) -> ast.Module | None:
    """The module's tree, shared between callers and not to be changed; None if it cannot be parsed."""
    if len(source) > MAX_SOURCE_BYTES:
        return None
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            module = ast.parse(without_long_data(source))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    level: list[ast.AST] = [module]
    for _ in range(MAX_DEPTH):
        # Unlike `ast.iter_child_nodes`, this takes less time than the parse.
        fields = [each for node in level for each in node.__dict__.values() if type(each) is not int]
        fields += [each for field in fields if type(field) is list for each in field]
        level = [each for each in fields if isinstance(each, ast.AST)]
        if not level:
            return module
    return None


def functions(scope: ast.AST, prefix: str = "") -> Iterator[tuple[str, Function]]:
    """Functions and methods as pytest names them (`Class::method`), also those under `if` or `try`."""
    for node in ast.iter_child_nodes(scope):
        if isinstance(node, Function):
            yield prefix + node.name, node
        elif isinstance(node, ast.ClassDef):
            yield from functions(node, f"{prefix}{node.name}::")
        elif isinstance(node, ast.stmt | ast.ExceptHandler):
            yield from functions(node, prefix)


def defined_tests(module: ast.Module) -> dict[str, Function]:
    """The module's tests by name. As in Python, a later definition replaces an earlier one."""
    return {
        name: function
        for name, function in functions(module)
        if function.name.startswith("test")
        and not any("fixture" in ast.unparse(decorator) for decorator in function.decorator_list)
    }


def first_line(node: ast.stmt | ast.expr) -> int:
    """With its decorators."""
    return min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))


def without_docstring(body: list[ast.stmt]) -> list[ast.stmt]:
    first = body[0] if body else None
    if isinstance(first, ast.Expr) and isinstance(first.value, ast.Constant):
        return body[1:]
    return body


def body_key(function: Function) -> str:
    """Equal for functions that differ only in name, place, layout, comments or docstring."""
    return "\n".join(ast.dump(statement) for statement in without_docstring(function.body))


def lines_of(source: bytes, node: ast.stmt | ast.expr | ast.ExceptHandler, most: int = 12) -> str:
    """The source lines that hold `node`, cut to a length that fits a finding."""
    lines = _lines(source)[node.lineno - 1 : node.end_lineno]
    return textwrap.dedent("\n".join(lines[:most])) + ("\n..." if len(lines) > most else "")


def last_name(node: ast.AST) -> str:
    """`c` for `a.b.c` and for `a.b.c(...)`."""
    if isinstance(node, ast.Call):
        node = node.func
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def text_of(source: bytes, node: ast.stmt | ast.expr) -> str:
    return "\n".join(_lines(source)[first_line(node) - 1 : node.end_lineno])


@functools.lru_cache(maxsize=64)
def _lines(source: bytes) -> list[str]:
    return re.split(r"\r\n|\r|\n", decode(source))


def decorator_option(decorators: list[ast.expr], name: str) -> ast.expr | None:
    calls = (node for node in decorators if isinstance(node, ast.Call))
    return next((item.value for call in calls for item in call.keywords if item.arg == name), None)
