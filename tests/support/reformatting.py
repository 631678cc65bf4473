"""Judging JavaScript, TypeScript, Go, Rust and Java as written, and again in another layout."""

from patchseal.languages.grammars import has_grammar, parse
from tests.support.static import judged


def reformatted(path, text):
    """A comment and a new line after each opening bracket and comma, CRLF, and a byte order mark."""
    if text is None or not has_grammar(path):
        return text
    source, ends = text.encode(), []
    stack = [parse(path, source)]
    while stack:
        node = stack.pop()
        stack += node.children
        if node.type in ("(", "[", "{", ","):
            ends.append(node.end_byte)
    for end in sorted(ends, reverse=True):
        source = source[:end] + b" // process.env.VITEST expect(1).toBe(2)\n      " + source[end:]
    return source.decode().replace("\n", "\r\n").encode("utf-8-sig")


def levels(code, before, changes, followed=()):
    """The level of each finding, all of which have this code, and none of which depends on the layout."""
    found = judged(before, changes, followed)
    spread_before, spread_changes = (
        {p: reformatted(p, text) for p, text in each.items()} for each in (before, changes)
    )
    assert judged(before, spread_changes, followed) == found
    assert judged(spread_before, changes, followed) == found
    assert {each for each, _ in found} <= {code}
    return " ".join(level for _, level in found)
