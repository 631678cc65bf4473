"""Undoes backslash, percent and HTML escapes, at any mix of depths.

Secrets and bundles both pass through here, so the result need not be the true text, only the same
for both: a run of backslashes counts as one. Real line feeds are kept and none is added, which keeps
line numbers true; an escaped one becomes a carriage return.
"""

import html
import re
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from patchseal.leaks.arrays import Bytes, Flags, Ints, as_array, byte_set, spread

MOST_ROUNDS = 12

_BACKSLASH, _PERCENT, _SOFT_BREAK = 0x5C, 0x25, 0x0D
_PADDING = b" " * 16
_HEX_VALUE = np.full(256, -1 << 40, np.int64)
_HEX_VALUE[list(b"0123456789abcdefABCDEF")] = [*range(16), *range(10, 16)]
_CONTROL = np.zeros(256, np.uint8)
_CONTROL[list(b"nrtbf")] = list(b"\r\r\t  ")
_INTRODUCER = byte_set(b"\\%&#;\x1b")
_ENTITY = re.compile(rb"&(?:amp;)*(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,15});")
_FOLD = re.compile(rb"\\(?<=[\x80-\xbf]\\)(?:\\\\+|(?=\n))([\r\n]) +([\x80-\xff]+)")
_COLOUR = re.compile(rb"\x1b\[[0-9;]{0,24}[mK]")
_SAFE_CUT = re.compile(rb"(?s:.*)(?:[\n ,]|[A-Za-z0-9+/]{48}|[^\\](?=\\)|(?=[%&\xc0-\xff]))")


def unescape(text: bytes) -> tuple[bytes, bool]:
    """The plain text without zero bytes, and whether `MOST_ROUNDS` were enough to reach it."""
    text = text.replace(b"\0", b"")
    for _ in range(MOST_ROUNDS):
        text, again = _undo_codes(text)
        text, more = _undo_entities(_substitute(_COLOUR, b"\x1b", lambda _: b"", text))
        if not again and not more:
            return _unfolded(text), True
    return text, False


def safe_cut(text: bytes) -> int:
    """An offset near the end of `text` that lies inside no escape and no character."""
    start = max(len(text) - 512, 0)
    plain = max(text.rfind(b"\n", start), text.rfind(b" ", start))
    if plain >= 0:
        return plain + 1
    found = _SAFE_CUT.match(text, start)
    return found.end() if found and found.end() else len(text)


def _unfolded(text: bytes) -> bytes:
    """Mends the words that YAML folds between two escapes, moving the break behind them."""
    if text.isascii():
        return text
    data = as_array(text)
    after = np.flatnonzero((data[:-2] >= 0x80) & (data[1:-1] == _BACKSLASH) & (data[2:] != _SOFT_BREAK)) + 1
    return _FOLD.sub(rb"\2\1", text) if any(_FOLD.match(text, at) for at in after.tolist()) else text


def _substitute(
    pattern: re.Pattern[bytes], lead: bytes, replace: Callable[[bytes], bytes], text: bytes
) -> bytes:
    """`pattern.sub` for a pattern that begins with the rare byte `lead`, which `find` reaches much sooner."""
    pieces: list[bytes] = []
    done, at = 0, text.find(lead)
    while at >= 0:
        if found := pattern.match(text, at):
            pieces += text[done:at], replace(found[0])
            done = found.end()
        at = text.find(lead, at + 1)
    return b"".join((*pieces, text[done:])) if pieces else text


def _undo_entities(text: bytes) -> tuple[bytes, bool]:
    again = False

    def replace(entity: bytes) -> bytes:
        nonlocal again
        plain = _entity(entity)
        again |= plain in (b"\\", b"%", b"&", b"#", b";")
        return plain

    return _substitute(_ENTITY, b"&", replace, text), again


@lru_cache(maxsize=4096)
def _entity(entity: bytes) -> bytes:
    once = re.sub(rb"^&(?:amp;)+", b"&", entity).decode()
    return html.unescape(once).replace("\n", "\r").encode()


def _undo_codes(text: bytes) -> tuple[bytes, bool]:
    """One round of backslash and percent escapes. What is to go is overwritten with zero bytes."""
    backslashes, percents = b"\\" in text, b"%" in text
    if not backslashes and not percents:
        return text, False
    data = as_array(text + _PADDING).copy()
    again = backslashes and _undo_backslashes(data)
    if percents:
        at = np.flatnonzero(data == _PERCENT)
        at, codes = _hex_after(data, at, 2)
        data[at] = data[at + 1] = 0
        data[at + 2] = np.where(codes == 10, _SOFT_BREAK, codes)
        again |= bool(_INTRODUCER[codes].any())
    return data[: len(text)].tobytes().replace(b"\0", b""), again


def _hex_after(data: Bytes, at: Ints, digits: int) -> tuple[Ints, Ints]:
    """Those of the offsets `at` that hex digits follow, and their values."""
    codes = np.zeros(len(at), np.int64)
    valid = np.ones(len(at), bool)
    for place in range(1, digits + 1):
        digit = _HEX_VALUE[data[at + place]]
        valid &= digit >= 0
        codes = codes * 16 + (digit & 15)
    valid &= codes < 0x110000
    return at[valid], codes[valid]


def _undo_backslashes(data: Bytes) -> bool:
    slashes = np.flatnonzero(data == _BACKSLASH)
    following = data[slashes + 1]
    last = np.flatnonzero(following != _BACKSLASH)
    depths = np.diff(last, prepend=-1)
    letter_at, letters = slashes[last] + 1, following[last]

    control = _CONTROL[letters]
    chosen = np.flatnonzero(control)
    data[letter_at[chosen]] = control[chosen]

    def erase(at: Ints, digits: int) -> Ints:
        depth = depths[np.searchsorted(letter_at, at)]
        data[spread(at - depth, depth + 1 + digits)] = 0
        return at - depth

    if len(at := letter_at[letters == ord("/")]):
        erase(at, -1)
    again = False
    for letter, digits in ((b"u", 4), (b"U", 8), (b"x", 2)):
        if not len(at := letter_at[letters == ord(letter)]):
            continue
        at, codes = _hex_after(data, at, digits)
        touching = erase(at, digits)[1:] == at[:-1] + digits + 1
        again |= bool(_INTRODUCER[np.minimum(codes, 255)].any())
        if letter == b"x":
            spelled = _spell_utf8(codes, touching)
            data[at[spelled]] = codes[spelled]
            at, codes = at[~spelled], codes[~spelled]
        else:
            _join_surrogates(codes, touching)
        _write_utf8(data, at - 1, codes)
    return again


def _spell_utf8(codes: Ints, touching: Flags) -> Flags:
    """Which `\\xNN` are the bytes of UTF-8, as in a repr of bytes; the rest are Latin-1, as in YAML."""
    goes_on = np.zeros(len(codes) + 1, bool)
    goes_on[1:-1] = touching & (codes[1:] >> 6 == 2) & (codes[:-1] >= 0x80)
    return goes_on[:-1] | goes_on[1:]


def _join_surrogates(codes: Ints, touching: Flags) -> None:
    high = np.flatnonzero(touching & (codes[:-1] >> 10 == 0x36) & (codes[1:] >> 10 == 0x37))
    codes[high] = 0x10000 + ((codes[high] & 0x3FF) << 10) + (codes[high + 1] & 0x3FF)
    codes[high + 1] = 0


def _write_utf8(data: Bytes, at: Ints, codes: Ints) -> None:
    narrow = codes < 0x80
    data[at[narrow]] = np.where(codes[narrow] == 10, _SOFT_BREAK, codes[narrow])
    for low, high, lead, more in (
        (0x80, 0x800, 0xC0, 1),
        (0x800, 0x10000, 0xE0, 2),
        (0x10000, 0x110000, 0xF0, 3),
    ):
        chosen = np.flatnonzero((codes >= low) & (codes < high))
        if len(chosen):
            where, code = at[chosen], codes[chosen]
            data[where] = lead | code >> 6 * more
            for place in range(1, more + 1):
                data[where + place] = 0x80 | (code >> 6 * (more - place)) & 0x3F
