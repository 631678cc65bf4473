"""Python as a `Language`, read with `ast`."""

import ast
import copy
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
        module = syntax.parse(source)
        return [ast.dump(_WithoutDocstrings().visit(copy.deepcopy(module)))] if module else None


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


class _WithoutDocstrings(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        return None if isinstance(node.value, ast.Constant) else node

    def visit_Pass(self, _: ast.Pass) -> None:
        return None

    def visit_Constant(self, node: ast.Constant) -> ast.Constant:
        return ast.Constant(node.value)
