"""Java, with the tests of JUnit 4, JUnit 5 and TestNG."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec.structs import replace

from patchseal.languages.language import Import
from patchseal.languages.treesitter.code import FALSE, Code
from patchseal.languages.treesitter.language import Mode, TreeLanguage, WrittenTest, marked_functions
from patchseal.languages.treesitter.lowering import lowered

if TYPE_CHECKING:
    from tree_sitter import Node

_TESTS = frozenset({"Test", "ParameterizedTest", "RepeatedTest", "TestFactory"})


class Java(TreeLanguage):
    def find_tests(self, module: Code) -> Iterator[WrittenTest]:
        for test, marks in marked_functions(module):
            if any(mark.name in _TESTS for mark in test.node.parts[:-1]):
                sources = [mark for mark in marks if mark.name in ("CsvSource", "ValueSource")]
                tables = (node for mark in sources for node in mark.walk() if node.kind == "data")
                yield replace(test, mode=_mode(marks), table=next(tables, test.table))

    def find_imports(self, root: Node) -> Iterator[Import]:
        for node in root.named_children:
            if node.type == "import_declaration" and node.named_children:
                *package, name = lowered(node.named_children[0]).chain
                if node.named_children[-1].type == "asterisk":
                    package, name = [*package, name], "*"
                yield Import(".".join(package), node.start_point.row + 1, (name,))


def _mode(marks: tuple[Code, ...]) -> Mode:
    pairs = (pair for mark in marks if mark.name == "Test" for pair in mark.arguments if pair.kind == "pair")
    options = {pair.parts[0].name: pair.parts[1] for pair in pairs}
    if any(mark.name in ("Disabled", "Ignore") for mark in marks) or options.get("enabled") == FALSE:
        return "skipped"
    if options.keys() & {"expected", "expectedExceptions"}:
        return "expected-to-fail"
    return "may-skip" if any(mark.name.startswith(("Disabled", "Enabled")) for mark in marks) else "runs"
