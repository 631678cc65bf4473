"""Text for people: from bytes as they save them, safe to show, and counted or listed in words."""

import codecs
import re
import unicodedata
from collections.abc import Sequence

_MOST_NAMES = 10

# UTF-32 first: its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_UNSEEN_CATEGORIES = frozenset({"Cc", "Cf", "Cs", "Co", "Zl", "Zp", "Zs"})
# Blank letters, a joiner and variation selectors: printable by category, yet nothing shows.
_UNSEEN_CODES = frozenset({0x034F, 0x115F, 0x1160, 0x17B4, 0x17B5, 0x2800, 0x3164, 0xFFA0}).union(
    range(0xFE00, 0xFE0F), range(0xE0100, 0xE01F0)
)


def encoding_of(data: bytes) -> str:
    """The codec that a byte-order mark, or the zero bytes of unmarked UTF-16, calls for."""
    for mark, codec in _MARKS:
        if data.startswith(mark):
            return codec
    head = data[:4]
    if len(head) >= 2 and any(head[0::2]) and not any(head[1::2]):
        return "utf-16-le"
    if len(head) >= 2 and any(head[1::2]) and not any(head[0::2]):
        return "utf-16-be"
    return "utf-8"


def decode(data: bytes) -> str:
    """Text from UTF-8, UTF-16, UTF-32 or, failing those, Windows-1252. Never raises."""
    codec = encoding_of(data)
    try:
        return data.decode(codec)
    except UnicodeDecodeError:
        return data.decode("cp1252" if codec == "utf-8" else codec, "replace")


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
