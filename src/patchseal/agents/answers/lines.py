"""The lines of a patch that nobody would write in the same way by chance, and finding them in a text."""

import re
from collections.abc import Iterable, Mapping

from msgspec import Struct

from patchseal.model.patch import Edit
from patchseal.model.text import is_binary, lines_in

MOST_LINES = 300
_LEAST_CHARACTERS = 12
_LEAST_WORDS = 2
_IMPORT = re.compile(r"\s*(?:from \S+ )?(?:import|use|package|#include) ")
# What viewers, shells, JSON and formatters add, drop or change.
_LAYOUT = b" \t\r\n\\\"'`"


class Line(Struct, frozen=True):
    path: str
    number: int
    key: bytes


def key_of(text: str | bytes) -> bytes:
    """`text` without white space, quotes and backslashes. A line is in a text if its key is in the text's."""
    return (text.encode(errors="replace") if isinstance(text, str) else text).translate(None, _LAYOUT)


def new_lines(edits: Iterable[Edit]) -> list[Line]:
    """The distinctive lines that the edits add; of a large patch, the longest."""
    lines: dict[bytes, Line] = {}
    for edit in edits:
        old = set(map(key_of, lines_in(edit.before)))
        for number, text in enumerate(lines_in(edit.after), 1):
            key = key_of(text)
            is_long = len(key) >= _LEAST_CHARACTERS and len(re.findall(r"\w+", text)) >= _LEAST_WORDS
            if is_long and key not in old and not _IMPORT.match(text):
                lines.setdefault(key, Line(edit.path, number, key))
    return sorted(lines.values(), key=lambda line: -len(line.key))[:MOST_LINES]


def among(lines: Iterable[Line], text: str | bytes) -> set[Line]:
    whole = key_of(text)
    return {line for line in lines if line.key in whole}


def in_tree(lines: Iterable[Line], tree: Mapping[str, bytes]) -> set[Line]:
    """Those that some file has already: the patch only moves or repeats them."""
    left = set(wanted := list(lines))
    for path in tree:
        if left and not is_binary(data := tree[path]):
            left -= among(left, data)
    return set(wanted) - left
