"""Which definitions of a module a change can reach, from its text alone, so that the rest go unread."""

import ast
import functools
import re
from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct

from patchseal.languages.python.syntax import Function, parse, text_of

EVERYTHING = "*"
"""Bound by what runs for every test: an autouse fixture, or a bare statement."""

_WORD = re.compile(r"[^\W\d]\w*")
_RUNS_ALWAYS = re.compile(r"autouse|def (setup|teardown)_(module|function)|def setUpModule|^pytestmark")


class Piece(Struct, frozen=True, cache_hash=True):
    """A statement of a module or class. It `binds` its own name, and that of a class it is a fixture of."""

    owner: str
    binds: frozenset[str]
    text: str


@functools.lru_cache(maxsize=4096)
def words(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(text))


@functools.lru_cache(maxsize=64)
def pieces(source: bytes) -> frozenset[Piece]:
    tree = parse(source)
    return frozenset(_pieces(source, tree.body, "") if tree else ())


def _pieces(source: bytes, body: Iterable[ast.stmt], owner: str) -> Iterator[Piece]:
    for node in body:
        if isinstance(node, ast.ClassDef):
            header = " ".join(map(ast.unparse, (*node.decorator_list, *node.bases)))
            yield Piece(owner, frozenset({node.name}), header)
            yield from _pieces(source, node.body, node.name)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                name = alias.asname or alias.name.partition(".")[0]
                yield Piece(owner, frozenset({name}), f"{getattr(node, 'module', '')} {alias.name}")
        elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
            text = text_of(source, node)
            names = _bound_by(node)
            if not (isinstance(node, Function) and node.name.startswith("test")):
                everywhere = not names or _RUNS_ALWAYS.search(text)
                names |= {owner} if owner else {EVERYTHING} if everywhere else set()
            yield Piece(owner, frozenset(names), text)


def _bound_by(node: ast.stmt) -> set[str]:
    if isinstance(node, Function):
        return {node.name}
    names = set()
    for inner in ast.walk(node):
        if isinstance(inner, Function | ast.ClassDef):
            names.add(inner.name)
        elif isinstance(inner, ast.alias):
            names.add(inner.asname or inner.name.partition(".")[0])
        elif isinstance(inner, ast.Name) and isinstance(inner.ctx, ast.Store):
            names.add(inner.id)
    return names


def changed_names(before: bytes, after: bytes) -> set[str]:
    return {name for piece in pieces(before) ^ pieces(after) for name in piece.binds}


def names_holding(source: bytes, wanted: Callable[[str], bool]) -> set[str]:
    return {name for piece in pieces(source) if wanted(piece.text) for name in piece.binds}


def reached_from(names: set[str], source: bytes) -> set[str]:
    """`names`, and every name of the module whose definition leads to one of them."""
    reached, fresh = set(names), set(names)
    while fresh:
        using = (piece for piece in pieces(source) if not fresh.isdisjoint(words(piece.text)))
        fresh = {name for piece in using for name in piece.binds} - reached
        reached |= fresh
    return reached
