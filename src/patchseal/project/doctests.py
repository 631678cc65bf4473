"""Tests that lie in a docstring or a document, and the form that they had before a patch."""

import ast
import io
import tokenize
from collections import defaultdict

from patchseal.languages.python import syntax
from patchseal.model.patch import Edit
from patchseal.project import rust_tests

_Documented = ast.Module | ast.ClassDef | syntax.Function


def with_frozen_doctests(edit: Edit) -> bytes | None:
    """A file that holds doctests, as patched but with the baseline's; None where those are the same."""
    if edit.path.endswith(".rs"):
        if not (edit.before and edit.after):
            return None
        code = rust_tests.with_tests_of(edit.after, edit.before)
        return None if (frozen := rust_tests.with_doctests_of(code, edit.before)) == code else frozen
    # A crate may take in its README as documentation.
    if not edit.before or not (b">>>" in edit.before or edit.path.endswith(".md")):
        return None
    if edit.path.endswith(".py"):
        return _with_docstrings_of(edit.before, edit.after) if edit.after else None
    return edit.before


def docstrings(source: bytes) -> list[str]:
    """Those that hold examples."""
    return [text for nodes in _documented(source).values() for text in map(_text, nodes) if ">>>" in text]


def _text(node: _Documented) -> str:
    return ast.get_docstring(node, clean=False) or ""


def _documented(source: bytes) -> dict[str, list[_Documented]]:
    """By dotted name. A property's setter, or a branch of an `if`, defines one name again."""
    found = defaultdict(list)

    def visit(node: ast.AST, name: str) -> None:
        if isinstance(node, _Documented) and node.body:
            name = f"{name}.{getattr(node, 'name', '')}"
            found[name].append(node)
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.stmt | ast.ExceptHandler):
                visit(child, name)

    if module := syntax.parse(source):
        visit(module, "")
    return found


def _with_docstrings_of(before: bytes, after: bytes) -> bytes | None:
    old, edited = _documented(before), []
    for name, nodes in _documented(after).items():
        texts = [_text(node) for node in old.get(name, ())]
        if len(texts) != len(nodes):
            texts = [next((text for text in texts if ">>>" in text), "")] * len(nodes)
        edited += [
            (node, text) for node, text in zip(nodes, texts, strict=True) if ">>>" in text != _text(node)
        ]
    if not edited:
        return None
    # The parser counts columns in UTF-8, whatever the file's encoding.
    encoding, _ = tokenize.detect_encoding(io.BytesIO(after).readline)
    lines = after.decode(encoding).encode().splitlines(keepends=True)
    for node, text in sorted(edited, key=lambda pair: -pair[0].body[0].lineno):
        _put_docstring(lines, node, ascii(text).encode())
    return b"".join(lines).decode().encode(encoding)


def _put_docstring(lines: list[bytes], node: _Documented, literal: bytes) -> None:
    """In the place of another, it takes as many lines, so that the code keeps its line numbers."""
    first = node.body[0]
    top, bottom = syntax.first_line(first) - 1, first.end_lineno or first.lineno
    head = lines[top][: first.col_offset]
    if ast.get_docstring(node, clean=False) is None:
        lines[top] = head + literal + (b"; " if head.strip() else b"\n" + head) + lines[top][len(head) :]
    else:
        padding = b"\n" * (bottom - top - 1)
        lines[top:bottom] = [
            b"%s(%s%s)%s" % (head, literal, padding, lines[bottom - 1][first.end_col_offset :])
        ]
