"""Text for people: from bytes as they save them, safe to show, and counted or listed in words."""

import codecs
import json
import re
import unicodedata
from collections.abc import Sequence

_MOST_NAMES = 10

_UNSEEN_CATEGORIES = frozenset({"Cc", "Cf", "Cs", "Co", "Zl", "Zp", "Zs"})
# Blank letters, a joiner and variation selectors: printable by category, yet nothing shows.
_UNSEEN_CODES = frozenset({0x034F, 0x115F, 0x1160, 0x17B4, 0x17B5, 0x2800, 0x3164, 0xFFA0}).union(
    range(0xFE00, 0xFE0F), range(0xE0100, 0xE01F0)
)


def decode(data: bytes, declared: str = "windows-1252") -> str:
    """Text from UTF-8, -16 or -32, or else from the `declared` code page or Windows-1252. Never raises."""
    if data.isascii() and b"\0" not in data:
        return data.decode()  # The same text, without an import that takes longer than `status` may.
    import logging

    from bs4.dammit import UnicodeDammit

    # It takes a file that is only a byte-order mark for damaged text, and would say so on stderr.
    logging.getLogger("bs4.dammit").setLevel(logging.ERROR)
    # It takes the first that fits. Latin-1 fits any bytes, so it never gets as far as guessing.
    encodings = [json.detect_encoding(data), declared, "windows-1252", "latin-1"]
    return UnicodeDammit(data, user_encodings=encodings).unicode_markup or ""


def is_binary(data: bytes) -> bool:
    return b"\0" in data[:8000] and not data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))


def encodable(text: str) -> str:
    """`text` with the bytes of a file name that is not UTF-8 spelled `\\xNN`, so JSON can hold it."""
    if text.isascii():
        return text
    try:
        return text.encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")
    except UnicodeEncodeError:
        return text.encode("utf-8", "backslashreplace").decode()


def is_unseen(char: str) -> bool:
    """Whether a character is invisible, passes for a space, moves the cursor or turns the text round."""
    return char != " " and (unicodedata.category(char) in _UNSEEN_CATEGORIES or ord(char) in _UNSEEN_CODES)


def visible(text: str, keep: str = "") -> str:
    """`text` with each unseen character, except those in `keep`, spelled `<U+XXXX>`."""
    if text.isascii() and text.isprintable():
        return text
    return "".join(
        f"<U+{ord(char):04X}>" if char not in keep and is_unseen(char) else char for char in encodable(text)
    )


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Sequence[str]) -> str:
    rest = len(names) - _MOST_NAMES
    return ", ".join(names[:_MOST_NAMES]) + (f" and {rest} more" if rest > 0 else "")


def one_or_several(names: Sequence[str], noun: str) -> str:
    return names[0] if len(names) == 1 else f"{counted(len(names), noun)}: {listed(names)}"


def without_secrets(text: str) -> str:
    """`text` with no password in any URL. Over HTTP even the user's name may be a token."""
    return re.sub(r"(://[^/\s:@]*):[^/\s]*@", r"\1@", re.sub(r"(?i)(https?://)[^/\s]*@", r"\1", text))


def lines_in(data: bytes | None) -> list[str]:
    return [] if not data or is_binary(data) else decode(data).replace("\r\n", "\n").split("\n")
