"""Go, with the tests of `go test` and of testify's suites."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from patchseal.languages.grammars import text_of
from patchseal.languages.language import Import, Title
from patchseal.languages.treesitter.code import Code
from patchseal.languages.treesitter.language import TreeLanguage, WrittenTest, descendants
from patchseal.languages.treesitter.literals import string_value

if TYPE_CHECKING:
    from tree_sitter import Node

_TEST_NAME = re.compile(r"(Test(?!Main$)|Example|Fuzz)(?![a-z])")
_RUN_BY_GO = re.compile(rf"{_TEST_NAME.pattern}|Benchmark")


class Go(TreeLanguage):
    def find_tests(self, module: Code) -> Iterator[WrittenTest]:
        for node in module.parts:
            if node.kind == "function" and _TEST_NAME.match(node.label):
                yield WrittenTest((node.label,), node, node)

    def find_titles(self, root: Node) -> Iterator[Title]:
        for node in root.named_children:
            name = text_of(node.child_by_field_name("name"))
            if node.type in ("function_declaration", "method_declaration") and _RUN_BY_GO.match(name):
                is_plain = node.type == "function_declaration" and name.startswith("Test")
                yield Title(name, node.start_point.row + 1, is_unconditional=is_plain)

    def is_conditional(self, source: bytes) -> bool:
        root = self.root(source)
        comments = (node for node in root.named_children if node.type == "comment") if root else ()
        return any(text_of(node).startswith(("//go:build ", "// +build ")) for node in comments)

    def find_imports(self, root: Node) -> Iterator[Import]:
        for declaration in (node for node in root.named_children if node.type == "import_declaration"):
            for node in descendants(declaration, "import_spec"):
                if path := node.child_by_field_name("path"):
                    yield Import(string_value(path), node.start_point.row + 1)
