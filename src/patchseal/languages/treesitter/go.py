"""Go, with the tests of `go test` and of testify's suites."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from patchseal.languages.language import Import
from patchseal.languages.treesitter.code import Code
from patchseal.languages.treesitter.language import TreeLanguage, WrittenTest, descendants
from patchseal.languages.treesitter.lowering import string_value

if TYPE_CHECKING:
    from tree_sitter import Node

_TEST_NAME = re.compile(r"(Test(?!Main$)|Example|Fuzz)(?![a-z])")


class Go(TreeLanguage):
    def find_tests(self, module: Code) -> Iterator[WrittenTest]:
        for node in module.parts:
            if node.kind == "function" and _TEST_NAME.match(node.label):
                yield WrittenTest((node.label,), node, node)

    def find_imports(self, root: Node) -> Iterator[Import]:
        for declaration in (node for node in root.named_children if node.type == "import_declaration"):
            for node in descendants(declaration, "import_spec"):
                if path := node.child_by_field_name("path"):
                    yield Import(string_value(path), node.start_point.row + 1)
