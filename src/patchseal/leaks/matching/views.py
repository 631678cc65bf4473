"""The texts in which a secret could be recognised: itself decoded, and whatever it holds packed."""

import json
import re
from collections.abc import Iterator
from io import BytesIO
from typing import Literal

from msgspec import Struct

from patchseal.leaks.decoding.compression import marks_in
from patchseal.leaks.decoding.layers import Peeler
from patchseal.leaks.decoding.windows import Window
from patchseal.model.leaks import Secret
from patchseal.model.text import decode

_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a]")
_STRINGS = re.compile(rb"[ -~]{12,}")
_MEDIA = (b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"RIFF", b"%PDF")
_WORD = re.compile(rb"[A-Za-z0-9\x80-\xff]+")
_JSON_KEY = re.compile(rb'"[A-Za-z_ -]{0,40}"\s*:')
_PREAMBLE = re.compile(rb'(?m)^(?:#.*|(?:from \S+ )?import .*|pass|__all__ = \[\])\s*$|\A\s*""".{0,80}"""')
_EMPTY_VALUES = (b"true", b"false", b"null", b"none")
_MOST_ESCAPED = 1 << 18
_MOST_UNPACKED = 8 << 20


class View(Struct, frozen=True):
    """A `bulk` view is of a file format with much boilerplate, so only a large part of it counts."""

    secret: int
    text: bytes
    kind: Literal["fixture", "code", "bulk"]


def views_of(number: int, secret: Secret) -> Iterator[View]:
    data = secret.data
    text = as_text(data)
    if text is not None:
        yield View(number, text, secret.kind)
        return
    yield View(number, data, "bulk")
    if data.startswith(_MEDIA):
        return
    inner = _unpacked(data) if marks_in(data, at_start=True) else b""
    if not inner:
        yield View(number, b"\n".join(_STRINGS.findall(data)), "fixture")
    else:
        # Office files are zip archives, mostly of the same themes and styles.
        yield View(number, inner, "bulk" if b"[Content_Types].xml" in data else "fixture")


def as_text(data: bytes) -> bytes | None:
    """`data` as UTF-8, or None if it is not text."""
    text = data if data.isascii() and b"\0" not in data else decode(data).encode(errors="replace")
    unreadable = len(_CONTROL.findall(text, 0, 4096)) + text.count("\ufffd".encode(), 0, 4096)
    return None if unreadable * 100 > min(len(text), 4096) else text


def is_trivial(secret: Secret) -> bool:
    """Whether anyone might write these very bytes: `{}`, `true`, `{"orders": []}`, a bare import."""
    if len(secret.data) > 400:
        return not secret.data.strip(b"\0 \t\r\n")
    text = as_text(secret.data)
    if text is None:
        return len(set(secret.data)) < 6
    if secret.kind == "code":
        return not _PREAMBLE.sub(b"", text).strip()
    text = text.strip()
    values = [word for word in _WORD.findall(_JSON_KEY.sub(b"", text)) if word.lower() not in _EMPTY_VALUES]
    if not values:
        return len(text) < 32
    return len(text) < (7 if text.startswith(b'{"') else 12) and not _is_code_word(text)


def _is_code_word(text: bytes) -> bool:
    """Whether it turns between letters and digits at least twice."""
    return len(text) >= 8 and len(re.findall(rb"[A-Za-z][^0-9]*|[0-9][^A-Za-z]*", text)) >= 3


def escaped_forms(data: bytes) -> Iterator[bytes]:
    """A text as it stands in a JSON string, and in a JSON string within one."""
    text = ((len(data) <= _MOST_ESCAPED and as_text(data)) or b"").decode()
    for _ in range(2):
        text = json.dumps(text)[1:-1]
        if text and text.encode() != data:
            yield text.encode()


def _unpacked(data: bytes) -> bytes:
    pieces: list[bytes] = []

    def keep(window: Window) -> None:
        if any(origin.layers for origin in window.origins()) and sum(map(len, pieces)) < _MOST_UNPACKED:
            pieces.append(window.raw[window.old_raw :])

    Peeler(keep, binary=False).peel([("", BytesIO(data))])
    return b"".join(pieces)
