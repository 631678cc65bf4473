"""Tests that lie in a docstring or a document, and the form that they had before a patch."""

import ast
import io
import re
import tokenize
from collections.abc import Iterator

from patchseal.model.patch import Edit
from patchseal.model.text import decode
from patchseal.rules.python import syntax

_Documented = ast.Module | ast.ClassDef | syntax.Function
_EXAMPLES = re.compile(r"^[ \t]*>>>.*(?:\n[ \t]*\S.*)*", re.MULTILINE)
_DOCUMENTS = (".md", ".rst", ".txt")


def with_frozen_doctests(edit: Edit) -> bytes | None:
    """The patched file with the baseline's examples; None where the patch left those alone."""
    if not edit.before or b">>>" not in edit.before:
        return None
    if edit.path.endswith(".py"):
        return _with_docstrings_of(edit.before, edit.after) if edit.after else None
    is_edited = _examples(decode(edit.before)) != _examples(decode(edit.after or b""))
    return edit.before if is_edited and edit.path.endswith(_DOCUMENTS) else None


def docstrings(source: bytes) -> dict[str, str]:
    """Those that hold examples, by the dotted name of what they document."""
    texts = (
        (name, ast.get_docstring(node, clean=False) or "") for name, node in _documented(syntax.parse(source))
    )
    return {name: text for name, text in texts if ">>>" in text}


def _examples(text: str) -> list[list[str]]:
    return [block.split() for block in _EXAMPLES.findall(text)]


def _documented(node: _Documented | None, name: str = "") -> Iterator[tuple[str, _Documented]]:
    if node and node.body:
        yield name, node
        for child in node.body:
            if isinstance(child, ast.ClassDef | syntax.Function):
                yield from _documented(child, f"{name}.{child.name}".lstrip("."))


def _with_docstrings_of(before: bytes, after: bytes) -> bytes | None:
    frozen = docstrings(before)
    edited = [
        (node, frozen[name])
        for name, node in dict(_documented(syntax.parse(after))).items()
        if name in frozen and _examples(ast.get_docstring(node, clean=False) or "") != _examples(frozen[name])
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
