"""Other people's text for a pull request or a CI log, where it must stay text."""

import itertools
import re

from patchseal.model.text import visible

# Only such words are safe as prose. Escaping is not enough: forges find mentions, links and emoji in the
# rendered text, everywhere but in code.
_PLAIN_WORD = re.compile(r"""["(]?(?:[A-Za-z]+(?:['-][a-z]+)*|\d{1,6})[")]?[.,;:]?""")
_OWN_CODE = re.compile(r"(?<![^ ])`([^`]+)`([.,;:]?)(?![^ ])")


def inert(text: str, most: int) -> str:
    """One line of at most `most` characters, with nothing unseen and no `##[`, which a CI log obeys."""
    shown = re.sub(r"##(?=\[)", "#<U+0023>", visible(text[: most + 1].replace("\t", "    ")))
    return shown if len(shown) <= most else f"{shown[: most - 3]}..."


def code(text: str, most: int = 300) -> str:
    """A Markdown code span that nothing in the text can close."""
    shown = inert(text, most).strip(" ")
    ticks = "`" * (_longest_ticks(shown) + 1)
    return f"{ticks} {shown} {ticks}" if "`" in shown or not shown else f"`{shown}`"


def block(lines: list[str], language: str) -> str:
    fence = "`" * max(3, _longest_ticks("\n".join(lines)) + 1)
    return "\n".join([fence + language, *lines, fence])


def prose(text: str, most: int = 1500) -> str:
    """Markdown in which ordinary words are prose, and all else is code."""
    words = [word for word in inert(text, most).split(" ") if word]
    plain = [bool(_PLAIN_WORD.fullmatch(word)) for word in words]
    if words and words[0][0].isdigit():
        plain[0] = False  # It would begin a list.
    runs = itertools.groupby(zip(words, plain, strict=True), lambda pair: pair[1])
    joined = ((" ".join(word for word, _ in run), is_plain) for is_plain, run in runs)
    return " ".join(piece if is_plain else code(piece, most) for piece, is_plain in joined)


def advice(text: str) -> str:
    """As `prose`, for patchseal's own sentences, in which backticks mark commands."""
    pieces = _OWN_CODE.split(text)
    parts = [prose(pieces[0])]
    for command, mark, following in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        parts += [code(command) + mark, prose(following)]
    return " ".join(filter(None, parts))


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall(r"`+", text)), default=0)
