"""What the languages that tree-sitter parses have in common."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from patchseal.languages.grammars import as_utf8, parse_as, text_of
from patchseal.languages.language import Definition, Import, Language, Title
from patchseal.languages.treesitter.assertions import is_assertion
from patchseal.languages.treesitter.code import NOTHING, Code, make
from patchseal.languages.treesitter.lowering import FUNCTIONS, lowered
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

    def find_titles(self, root: Node) -> Iterator[Title]:
        yield from ()

    def find_imports(self, root: Node) -> Iterator[Import]:
        raise NotImplementedError

    def bindings(self, source: bytes) -> dict[str, tuple[str, str]]:
        """For each imported name, the module and the name there: none for the whole of it."""
        return {}

    def doctests(self, source: bytes) -> bytes:
        """The examples in the file's documentation, as a file of tests."""
        return b""

    def is_inline_test(self, item: Code) -> bool:
        """Whether an item of a source file exists only for the tests."""
        return False

    def inline_tests(self, module: Code) -> Code:
        """A source file without its source."""
        if self.is_inline_test(module):
            return module.parts[1] if module.kind == "if" else module
        inner = module.parts if module.kind in ("block", "module", "marked") else ()
        kept = [found for part in inner if (found := self.inline_tests(part)).parts]
        return make("module" if module.kind == "module" and kept else "block", module.label, kept)

    def shipped(self, module: Code) -> Code:
        """A source file without its inline tests."""
        if module.kind not in ("block", "module", "marked"):
            return module
        kept = [self.shipped(part) for part in module.parts if not self.is_inline_test(part)]
        return make(module.kind, module.label, kept or [NOTHING], module.lines)

    def without_functions_of(self, source: bytes, other: bytes) -> bytes:
        """With the functions emptied that `other` has byte for byte, so that they need not be read."""
        root, other_root = self.root(source), self.root(other)
        if root is None or other_root is None:
            return source
        same, text = {node.text for node in _outer_functions(other_root)}, bytearray(as_utf8(source))
        for node in reversed(list(_outer_functions(root))):
            body = node.child_by_field_name("body")
            if body and node.text in same and (written := body.text or b"").startswith(b"{"):
                text[body.start_byte : body.end_byte] = b"{%s}" % (b"\n" * written.count(b"\n"))
        return bytes(text)

    def comments(self, source: bytes) -> list[tuple[int, str]]:
        """Each run of comments, with the line where it begins."""
        root, found, last = self.root(source), list[tuple[int, str]](), -2
        for node in descendants(root, "comment", "line_comment", "block_comment") if root else ():
            line, text = found.pop() if node.start_point.row == last + 1 else (node.start_point.row + 1, "")
            written = text_of(node).rstrip()
            found.append((line, " ".join([text, *(each.strip("/*! \t") for each in written.splitlines())])))
            last = node.start_point.row + written.count("\n")
        return found

    def root(self, source: bytes) -> Node | None:
        """The grammar's own tree; None for a file that is binary or too large."""
        is_readable = len(source) <= MAX_SOURCE_BYTES and not is_binary(source)
        return parse_as(self.grammar, as_utf8(source)) if is_readable else None

    def code(self, source: bytes) -> Code:
        """The common tree. It is empty for a file that cannot be read at all.

        Raises:
            RecursionError: The code is nested too deeply.
        """
        return _code(self, source)

    def syntax_errors(self, source: bytes) -> list[int] | None:
        """The line of each place that the grammar could not read; None if it read nothing."""
        root = self.root(source)
        lines, stack = [], [root] if root else []
        while stack:
            node = stack.pop()
            if node.is_error or node.is_missing:
                lines.append(node.start_point.row + 1)
            else:
                stack += [child for child in reversed(node.children) if child.has_error]
        return lines if root else None

    def tests(self, source: bytes) -> dict[str, Definition]:
        try:
            return _definitions(self, source)
        except RecursionError:
            return {}

    def titles(self, source: bytes) -> list[Title]:
        root = self.root(source)
        try:
            return list(self.find_titles(root)) if root else []
        except RecursionError:
            return []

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


def _outer_functions(root: Node) -> Iterator[Node]:
    stack = [root]
    while stack:
        node = stack.pop()
        if node.type in FUNCTIONS:
            yield node
        else:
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
def _code(language: TreeLanguage, source: bytes) -> Code:
    return lowered(language.root(source))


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
