"""Other people's text as HTML that stays text, and in which nothing is invisible or out of order."""

import functools
import itertools
import unicodedata

from markupsafe import Markup, escape

from patchseal.model.text import encodable, is_unseen, visible

_RIGHT_TO_LEFT = ("R", "AL", "AN")


def text(value: object) -> Markup:
    """Escaped, with each unseen character spelled out in a badge that plain text cannot imitate."""
    shown = encodable(str(value))
    if shown.isascii() and shown.replace("\t", " ").isprintable():
        return escape(shown)
    kinds = list(map(_kind_of, shown))
    for index in range(1, len(shown) - 1):
        if shown[index] == " " and kinds[index - 1] == kinds[index + 1] == "right-to-left":
            kinds[index] = "right-to-left"
    runs = itertools.groupby(zip(kinds, shown, strict=True), key=lambda pair: pair[0])
    return Markup("").join(_run(kind, "".join(char for _, char in pairs)) for kind, pairs in runs)


def lines(value: str) -> Markup:
    return Markup("\n").join(map(text, value.split("\n")))


def prose(value: str) -> Markup:
    """One of patchseal's own sentences, in which backticks mark code."""
    parts = value.split("`")
    if len(parts) % 2 == 0:
        return text(value)
    return Markup("").join(
        Markup("<code>{}</code>").format(text(part)) if index % 2 else text(part)
        for index, part in enumerate(parts)
    )


def has_unseen(value: str) -> bool:
    """Line endings and tabs aside."""
    return any(_kind_of(char) == "unseen" for char in set(value.replace("\r\n", "\n")) - {"\n"})


@functools.lru_cache(maxsize=4096)
def _kind_of(char: str) -> str:
    if char != "\t" and is_unseen(char):
        return "unseen"
    return "right-to-left" if unicodedata.bidirectional(char) in _RIGHT_TO_LEFT else "plain"


def _run(kind: str, run: str) -> Markup:
    if kind == "unseen":
        name = unicodedata.name(run[0], "control character").capitalize()
        return Markup('<span class="unseen" title="{}">{}</span>').format(name, visible(run))
    # Left alone, Hebrew or Arabic letters would reorder the digits and operators around them.
    return Markup("<bdi>{}</bdi>").format(run) if kind == "right-to-left" else escape(run)
