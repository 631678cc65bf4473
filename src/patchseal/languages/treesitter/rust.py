"""Rust, with the tests of `#[test]` and of attributes like it, such as `#[tokio::test]`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec.structs import replace

from patchseal.languages.grammars import text_of
from patchseal.languages.language import Import, Title
from patchseal.languages.treesitter.code import Code, make
from patchseal.languages.treesitter.language import (
    Mode,
    TreeLanguage,
    WrittenTest,
    descendants,
    marked_functions,
)
from patchseal.languages.treesitter.lowering import lowered

if TYPE_CHECKING:
    from tree_sitter import Node


class Rust(TreeLanguage):
    def find_tests(self, module: Code) -> Iterator[WrittenTest]:
        for test, marks in marked_functions(module):
            if any(_marks_a_test(mark.name) for mark in test.node.parts[:-1]):
                rows = [
                    make("data", "", each.arguments) for each in marks if each.name in ("case", "test_case")
                ]
                yield replace(test, mode=_mode(marks), table=make("data", "", rows) if rows else test.table)

    def doctests(self, source: bytes) -> bytes:
        root = self.root(source) if b"```" in source else None
        lines = (text_of(node).strip("\n") for node in descendants(root, "doc_comment")) if root else ()
        examples = "\n".join(line.strip().removeprefix("# ") for line in lines).split("```")[1::2]
        bodies = (each.partition("\n")[2] for each in examples)
        return "".join(f"#[test]\nfn doctest() {{\n{body}}}\n" for body in bodies).encode()

    def is_inline_test(self, item: Code) -> bool:
        return item.kind == "marked" and any(map(is_for_tests, item.parts[:-1]))

    def find_titles(self, root: Node) -> Iterator[Title]:
        for node in descendants(root, "function_item"):
            marks, before = [], node.prev_named_sibling
            while before and (before.type == "attribute_item" or before.is_extra):
                marks += [] if before.is_extra else [lowered(before).name]
                before = before.prev_named_sibling
            if any(map(_marks_a_test, marks)):
                name = text_of(node.child_by_field_name("name"))
                yield Title(name, node.start_point.row + 1, marks=tuple(marks), is_unconditional=False)

    def is_conditional(self, source: bytes) -> bool:
        root = self.root(source)
        marks = map(lowered, descendants(root, "attribute_item", "inner_attribute_item") if root else ())
        return any(map(_is_a_condition, marks))

    def find_imports(self, root: Node) -> Iterator[Import]:
        """`use a::{b, c}` takes two names from `a`, and `mod a;` imports `self::a`."""
        for node in descendants(root, "use_declaration", "mod_item"):
            line, used = node.start_point.row + 1, node.child_by_field_name("argument")
            if used is not None:
                used = used.child_by_field_name("path") or used if used.type == "use_as_clause" else used
                module = text_of(used.child_by_field_name("path")) or text_of(used).removesuffix("::*")
                listed = used.child_by_field_name("list")
                named = listed.named_children if listed else filter(None, [used.child_by_field_name("name")])
                yield Import(module, line, tuple(text_of(name).split()[0] for name in named if name.text))
            elif node.type == "mod_item" and not node.child_by_field_name("body"):
                yield Import(f"self::{text_of(node.child_by_field_name('name'))}", line)


def is_for_tests(mark: Code) -> bool:
    """Whether an attribute is `#[test]`, `#[cfg(test)]` or `#[cfg(all(test, ...))]`."""
    given = [inner for each in mark.arguments for inner in (each.arguments if each.name == "all" else [each])]
    return _marks_a_test(mark.name) or (mark.name == "cfg" and Code("name", "test") in given)


def _marks_a_test(attribute: str) -> bool:
    return attribute.endswith("test") or attribute == "test_case"


def _is_a_condition(mark: Code) -> bool:
    return mark.name == "cfg" and mark.arguments != (Code("name", "test"),)


def _mode(marks: tuple[Code, ...]) -> Mode:
    if any(mark.name == "ignore" for mark in marks):
        return "skipped"
    if any(mark.name == "should_panic" for mark in marks):
        return "expected-to-fail"
    may_ignore = any(mark.name == "cfg_attr" and mark.contains(Code("name", "ignore")) for mark in marks)
    return "may-skip" if may_ignore or any(map(_is_a_condition, marks)) else "runs"
