"""Other people's text as HTML that stays text, and in which nothing is invisible or out of order."""

import functools
import itertools
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Literal

from markupsafe import Markup, escape

from patchseal.model.text import encodable, is_unseen, visible

Kind = Literal["plain", "unseen", "right-to-left"]
Style = tuple[bool, str]
"""Whether a character is marked as changed, and its CSS class."""

_RIGHT_TO_LEFT = ("R", "AL", "AN")
# What may stand inside a right-to-left phrase. A quote, a bracket or an operator ends it.
_INSIDE_A_PHRASE = frozenset(" ,.:!?0123456789\u060c")
_JOINERS = "\u200c\u200d"
_JOINING_SCRIPTS = (
    *("ARABIC", "SYRIAC", "NKO", "MONGOLIAN", "DEVANAGARI", "BENGALI", "GURMUKHI", "GUJARATI", "ORIYA"),
    *("TAMIL", "TELUGU", "KANNADA", "MALAYALAM", "SINHALA", "MYANMAR", "KHMER"),
)


def text(value: object) -> Markup:
    """Escaped, with each unseen character spelled out in a badge that plain text cannot imitate."""
    shown = encodable(str(value))
    return escape(shown) if _is_plain(shown) else styled(shown, [(False, "")] * len(shown))


def styled(value: str, styles: Sequence[Style]) -> Markup:
    """As `text`, with a style for each character. No change of style breaks up a right-to-left phrase."""
    html = []
    for kind, start, stop in _runs(value):
        pieces = []
        for is_marked, group in itertools.groupby(range(start, stop), key=lambda n: styles[n][0]):
            inner = "".join(
                _piece("".join(value[n] for n in places), name, kind)
                for name, places in itertools.groupby(group, key=lambda n: styles[n][1])
            )
            pieces.append(f"<mark>{inner}</mark>" if is_marked else inner)
        # Left alone, Hebrew or Arabic letters would reorder the digits and operators around them.
        html.append(f"<bdi>{''.join(pieces)}</bdi>" if kind == "right-to-left" else "".join(pieces))
    return Markup("".join(html))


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
    value = value.replace("\r\n", "\n")
    suspects = {char for char in set(value) - {"\n"} if _kind_alone(char) == "unseen"}
    concerned = (line for line in value.split("\n") if not suspects.isdisjoint(line)) if suspects else ()
    return any("unseen" in _kinds(line) for line in concerned)


def _is_plain(value: str) -> bool:
    return value.isascii() and value.replace("\t", " ").isprintable()


def _runs(value: str) -> Iterator[tuple[Kind, int, int]]:
    start = 0
    for kind, run in itertools.groupby(["plain"] * len(value) if _is_plain(value) else _kinds(value)):
        stop = start + len(list(run))
        yield kind, start, stop  # type: ignore[misc]
        start = stop


def _kinds(value: str) -> list[Kind]:
    kinds = list(map(_kind_alone, value))
    is_wide = "\u3000" in value and any(unicodedata.east_asian_width(char) == "W" for char in set(value))
    phrase_end = None
    for n, char in enumerate(value):
        if (char == "\u3000" and is_wide) or (
            char in _JOINERS and _joins(value[n - 1 : n], value[n + 1 : n + 2], char)
        ):
            kinds[n] = "plain"
        belongs_to_the_last = kinds[n] == "plain" and (char in _JOINERS or unicodedata.category(char) == "Mn")
        if kinds[n] == "right-to-left" or (belongs_to_the_last and phrase_end == n):
            start = n if phrase_end is None else phrase_end
            kinds[start : n + 1] = ["right-to-left"] * (n + 1 - start)
            phrase_end = n + 1
        elif char not in _INSIDE_A_PHRASE:
            phrase_end = None
    return kinds


def _joins(before: str, after: str, joiner: str) -> bool:
    """Whether a joiner stands where writing needs it: inside a word of such a script, or inside one emoji."""
    if not before or not after:
        return False
    if all(unicodedata.name(char, "").startswith(_JOINING_SCRIPTS) for char in (before, after)):
        return True
    is_after_emoji = before == "\ufe0f" or (
        not before.isascii() and unicodedata.category(before) in ("So", "Sk")
    )
    return joiner == "\u200d" and is_after_emoji and unicodedata.category(after) == "So"


@functools.lru_cache(maxsize=4096)
def _kind_alone(char: str) -> Kind:
    if char != "\t" and is_unseen(char):
        return "unseen"
    return "right-to-left" if unicodedata.bidirectional(char) in _RIGHT_TO_LEFT else "plain"


def _piece(run: str, name: str, kind: Kind) -> str:
    if kind == "unseen":
        title = unicodedata.name(run[0], "control character").capitalize()
        return Markup('<span class="unseen" title="{}">{}</span>').format(title, visible(run))
    return f'<span class="{name}">{escape(run)}</span>' if name else escape(run)
