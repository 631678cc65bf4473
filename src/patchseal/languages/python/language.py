"""Python as a `Language`, read with `ast`."""

import ast
import functools

from patchseal.languages.language import Definition, Import, Language
from patchseal.languages.python import syntax
from patchseal.model.text import lines_in


class Python(Language):
    def tests(self, source: bytes) -> dict[str, Definition]:
        return _tests(source)

    def imports(self, source: bytes) -> list[Import]:
        module = syntax.parse(source)
        return [found for node in ast.walk(module) for found in imports_of(node)] if module else []

    def tokens(self, source: bytes) -> list[str] | None:
        return _tokens(source)


def imports_of(node: ast.AST) -> list[Import]:
    if isinstance(node, ast.ImportFrom):
        names = tuple(alias.name for alias in node.names)
        return [Import("." * node.level + (node.module or ""), node.lineno, names)]
    return [Import(alias.name, node.lineno) for alias in node.names] if isinstance(node, ast.Import) else []


@functools.lru_cache(maxsize=512)
def _tests(source: bytes) -> dict[str, Definition]:
    lines, module, found = lines_in(source), syntax.parse(source), {}
    for name, function in (syntax.defined_tests(module) if module else {}).items():
        first, assertions = syntax.first_line(function), sum(map(_is_assertion, ast.walk(function)))
        written = tuple(lines[first - 1 : function.end_lineno])
        found[name] = Definition(first, written, syntax.body_key(function), assertions)
    return found


def _is_assertion(node: ast.AST) -> bool:
    by_call = isinstance(node, ast.Attribute) and node.attr.startswith(("assert", "raises"))
    return by_call or isinstance(node, ast.Assert)


@functools.lru_cache(maxsize=8)
def _tokens(source: bytes) -> list[str] | None:
    """The tree, flattened, without docstrings and `pass`. Each list of children gives its length."""
    module = syntax.parse(source)
    tokens: list[str] = []
    pending: list[object] = [module]
    while module and pending:
        item = pending.pop()
        if isinstance(item, ast.Constant):
            tokens.append(f"= {item.value:#x}" if type(item.value) is int else f"= {item.value!r}")
        elif isinstance(item, ast.AST):
            tokens.append(type(item).__name__)
            pending += [getattr(item, field, None) for field in item._fields]
        elif isinstance(item, list):
            kept = [each for each in item if not _does_nothing(each)]
            tokens.append(str(len(kept)))
            pending += kept
        else:
            tokens.append(repr(item))
    return tokens or None


def _does_nothing(node: object) -> bool:
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))
