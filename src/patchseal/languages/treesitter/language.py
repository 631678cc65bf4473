"""What the languages that tree-sitter parses have in common."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from patchseal.languages.grammars import as_utf8, parse_as
from patchseal.languages.language import Definition, Import, Language
from patchseal.languages.treesitter.assertions import is_assertion
from patchseal.languages.treesitter.code import NOTHING, Code
from patchseal.languages.treesitter.lowering import lowered
from patchseal.languages.treesitter.tokens import tokens_of
from patchseal.model.text import is_binary, lines_in

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_SOURCE_BYTES = 1 << 20
Mode = Literal["runs", "skipped", "may-skip", "expected-to-fail", "only"]


class WrittenTest(Struct, frozen=True):
    titles: tuple[str, ...]
    """Those of its suites, modules or classes, then its own."""
    node: Code
    """All of it, with its attributes."""
    function: Code
    mode: Mode = "runs"
    table: Code = NOTHING
    """The rows that the runner hands to the function."""


class TreeLanguage(Language):
    """A subclass says how its tests and imports are written."""

    separator = "::"
    """Between the titles in a test's id."""

    def __init__(self, grammar: str) -> None:
        self.grammar = grammar

    def find_tests(self, module: Code) -> Iterator[WrittenTest]:
        raise NotImplementedError

    def find_imports(self, root: Node) -> Iterator[Import]:
        raise NotImplementedError

    def root(self, source: bytes) -> Node | None:
        """The grammar's own tree; None for a file that is binary or too large."""
        is_readable = len(source) <= MAX_SOURCE_BYTES and not is_binary(source)
        return parse_as(self.grammar, as_utf8(source)) if is_readable else None

    def code(self, source: bytes) -> Code:
        """The common tree. It is empty for a file that cannot be read at all."""
        return _code(self, source) or NOTHING

    def syntax_errors(self, source: bytes) -> int | None:
        """How many places the grammar could not read; None if it read nothing."""
        root = self.root(source)
        if root is None or _code(self, source) is None:
            return None
        errors, stack = 0, [root]
        while stack:
            node = stack.pop()
            errors += node.is_error or node.is_missing
            stack += [child for child in node.children if child.has_error]
        return errors

    def tests(self, source: bytes) -> dict[str, Definition]:
        return _definitions(self, source)

    def imports(self, source: bytes) -> list[Import]:
        root = self.root(source)
        return list(self.find_imports(root)) if root else []

    def tokens(self, source: bytes) -> list[str] | None:
        root = self.root(source)
        try:
            return tokens_of(root, self.grammar) if root and not root.has_error else None
        except RecursionError:
            return None


def descendants(root: Node, *types: str) -> Iterator[Node]:
    stack = [root]
    while stack:
        node = stack.pop()
        if node.type in types:
            yield node
        stack += reversed(node.named_children)


def marked_functions(
    node: Code, titles: tuple[str, ...] = (), outer: tuple[Code, ...] = ()
) -> Iterator[tuple[WrittenTest, tuple[Code, ...]]]:
    """Each function that has attributes or annotations, with them and with those of what it lies in."""
    *marks, item = node.parts if node.kind == "marked" else [node]
    if item.kind == "function" and marks:
        yield WrittenTest((*titles, item.label), node, item), (*marks, *outer)
    elif item.kind in ("module", "block"):
        inner = (*titles, item.label) if item.kind == "module" else titles
        for part in item.parts:
            yield from marked_functions(part, inner, (*marks, *outer))


@functools.lru_cache(maxsize=128)
def _code(language: TreeLanguage, source: bytes) -> Code | None:
    root = language.root(source)
    try:
        return lowered(root) if root else None
    except RecursionError:
        return None


@functools.lru_cache(maxsize=512)
def _definitions(language: TreeLanguage, source: bytes) -> dict[str, Definition]:
    lines, found = lines_in(source), {}
    tests = list(language.find_tests(language.code(source)))
    uses = Counter(test.titles[-1] for test in tests)
    for test in tests:
        name = test.titles[-1] if uses[test.titles[-1]] == 1 else language.separator.join(test.titles)
        first, last, body = test.node.lines.first, test.node.lines.last, list(test.function.parts[1].walk())
        key = " ".join(f"{node.label}" or node.kind for node in body)
        found[name] = Definition(first, tuple(lines[first - 1 : last]), key, sum(map(is_assertion, body)))
    return found
