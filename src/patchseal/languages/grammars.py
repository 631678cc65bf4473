"""The tree-sitter grammars. Each is imported when the first file of its kind is parsed."""

from __future__ import annotations

import functools
import importlib
import posixpath
from typing import TYPE_CHECKING

from patchseal.model.text import decode

if TYPE_CHECKING:
    import tree_sitter

GRAMMARS = {
    **dict.fromkeys((".js", ".mjs", ".cjs", ".jsx"), "javascript"),
    **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
    ".tsx": "tsx",
    ".go": "go",
    ".rs": "rust",
    ".java": "java",
}
"""By a file's suffix."""


def has_grammar(path: str) -> bool:
    return posixpath.splitext(path)[1] in GRAMMARS


def parse(path: str, source: bytes) -> tree_sitter.Node:
    """The root of the file's tree. Its byte offsets are those of `source`. Bad syntax gives ERROR nodes.

    Raises:
        KeyError: No grammar goes with the path's suffix.
    """
    return parse_as(GRAMMARS[posixpath.splitext(path)[1]], source)


@functools.lru_cache(maxsize=256)
def parse_as(grammar: str, source: bytes) -> tree_sitter.Node:
    import tree_sitter

    return tree_sitter.Parser(grammar_named(grammar)).parse(source).root_node


def text_of(node: tree_sitter.Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


@functools.lru_cache(maxsize=64)
def as_utf8(source: bytes) -> bytes:
    """The file with the encoding and line endings that the grammars expect."""
    return decode(source).replace("\r\n", "\n").encode(errors="replace")


@functools.cache
def grammar_named(name: str) -> tree_sitter.Language:
    import tree_sitter

    if name in ("typescript", "tsx"):
        load = getattr(importlib.import_module("tree_sitter_typescript"), f"language_{name}")
    else:
        load = importlib.import_module(f"tree_sitter_{name}").language
    return tree_sitter.Language(load())
