"""The parts of a test module, found by their look, so that any language and broken code will do."""

import re
from collections.abc import Iterator

_TEST_START = re.compile(
    rb"(?m)^([ \t]*)(?:(?:async )?def (?:test|prop_)\w*|(?:it|test)(?:\.\w+)?\(.*|func Test\w+|fn test\w*)"
)
_IMPORTS = re.compile(rb"(?m)^[ \t]*(?:from \S+ import (?:\([^)]*\)|.*)|import .*)")


def tests_in(text: bytes, start: int, end: int) -> Iterator[tuple[int, int, int]]:
    """For each test function: its start, the end of its name, and the next line indented no deeper."""
    for head in _TEST_START.finditer(text, start, end):
        following = re.compile(rb"\n[ \t]{0,%d}[^\s)\]}#]" % len(head[1])).search(text, head.end(), end)
        yield head.start(), head.end(), following.start() if following else end


def imports_in(text: bytes, start: int, end: int) -> Iterator[tuple[int, int]]:
    return (found.span() for found in _IMPORTS.finditer(text, start, end))
