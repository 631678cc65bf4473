"""Blanking the declarations of a Go, Rust or Java test file in which the compiler found errors."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from patchseal.languages.grammars import parse

if TYPE_CHECKING:
    from tree_sitter import Node

_HOLDERS = ("import_declaration", "mod_item", "class_declaration")
_LISTS = ("import_spec_list", "declaration_list", "class_body")


def without_declarations_at(path: str, source: bytes, lines: Iterable[int]) -> bytes:
    """Every other declaration keeps its line. A file whose syntax is broken loses them all."""
    root = parse(path, source)
    found = [_declaration_at(root, line - 1) for line in lines]
    if root.has_error and path.endswith(".go"):
        clauses = (node for node in root.named_children if node.type == "package_clause")
        return source[: clause.end_byte] + b"\n" if (clause := next(clauses, None)) else source
    blanked = bytearray(source)
    for node in filter(None, found):
        first = node
        while (before := first.prev_named_sibling) and (before.type == "attribute_item" or before.is_extra):
            if path.endswith(".go") or (before.text or b"").startswith(b"//!"):
                break
            first = before
        span = slice(first.start_byte, node.end_byte)
        blanked[span] = re.sub(rb"[^\n]", b" ", source[span])
    return bytes(blanked)


def _declaration_at(container: "Node", row: int) -> "Node | None":
    members = (each for each in container.named_children if not each.is_extra)
    node = next((each for each in members if each.start_point[0] <= row <= each.end_point[0]), None)
    while node and node.type == "attribute_item":
        node = node.next_named_sibling
    if node is None or node.type in ("package_clause", "package_declaration"):
        return None
    lists = (each for each in node.named_children if each.type in _LISTS)
    inner = next(lists, None) if node.type in _HOLDERS else None
    return (inner and _declaration_at(inner, row)) or node
