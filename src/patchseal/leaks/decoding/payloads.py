"""Finds base64 and hex in unescaped text, and decodes what could hold a secret."""

import binascii
import re
from collections.abc import Iterator

import numpy as np
from msgspec import Struct

from patchseal.leaks.arrays import Bytes, Flags, Ints, as_array, eights, stretches
from patchseal.leaks.decoding.compression import OPENINGS, marks_in

_SHORTEST = 24
_SAMPLE = 28
# From this length a run is decoded whatever it starts with, since an archive may lie further in.
_LONG = 400
_ALPHABET = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
_SEXTET = np.zeros(256, np.uint8)
_SEXTET[list(_ALPHABET + b"-_")] = [*range(64), 62, 63]
_NIBBLE = np.full(256, 255, np.uint8)
_NIBBLE[list(b"0123456789abcdefABCDEF")] = [*range(16), *range(10, 16)]
_STANDARD = bytes.maketrans(b"-_", b"+/")
_HEADS = np.array([list(mark[:2]) for mark in (*OPENINGS, b"\xff\xfe", b"\xfe\xff")]) @ [256, 1]
_IS_HEAD = np.zeros(1 << 16, bool)
_IS_HEAD[_HEADS] = True
_ALL_SET = np.uint64(0x0101010101010101)

_BREAK = rb"""(?x)
    [ \\"',]{0,16} (?:\r\\*[\r\n]?|\n) [ \t\\"'>\#]{0,80}  # a line break, perhaps between quotes
    (?: (?:[\w./-]{1,120}[:-])? \d{1,9} (?:\\*\t|[:|]|\xe2..|\ +)  # a line number
      | [\w./-]{1,120}:  # or a file name
    )? [ \t]*
"""
_LINES = {
    "base64": (re.compile(rb"[A-Za-z0-9_+/-]*+"), re.compile(_BREAK + rb"([A-Za-z0-9_+/-]++)", re.S)),
    "hex": (re.compile(rb"[0-9a-fA-F]*"), re.compile(_BREAK + rb"[+-]?([0-9a-fA-F]+)\b", re.S)),
}


class Run(Struct, frozen=True):
    """Encoded text at `start`, and the numbers of characters to skip that may make it decode."""

    start: int
    codec: str
    skips: tuple[int, ...]


class Decoder:
    """Decodes one run at one alignment, as its characters arrive."""

    def __init__(self, codec: str, skip: int) -> None:
        self._hex, self._skip, self._left = codec == "hex", skip, b""

    def decode(self, chars: bytes, final: bool) -> bytes:
        chars, self._skip = self._left + chars[self._skip :], 0
        whole = len(chars) - len(chars) % (2 if self._hex else 4)
        if self._hex:
            self._left = chars[whole:]
            return binascii.a2b_hex(chars[:whole])
        if final and len(chars) - whole > 1:
            chars, whole = chars + b"==", len(chars) + 2
        self._left = chars[whole:]
        return binascii.a2b_base64(chars[:whole].translate(_STANDARD))


class Followed(Struct, frozen=True):
    """A run's characters, its end, and the width of its last line.

    `sure_end` is where the run surely still was: a line wider than the first may be a run of its own.
    """

    chars: bytes
    end: int
    sure_end: int
    width: int


def follow(text: bytes, start: int, codec: str, width: int) -> Followed:
    """Reads the run at `start` over all its wrapped lines. `width` of its line came before `start`."""
    line, next_line = _LINES[codec]
    first = line.match(text, start)
    assert first
    lines, end = [first[0]], first.end()
    first_width = width = width + len(first[0])
    widest = 0
    while width >= max(widest, _SHORTEST) and (found := next_line.match(text, end)):
        lines.append(found[1])
        end, width = found.end(), len(found[1])
        widest = max(widest, width)
    sure_end = first.end() if widest > first_width else end
    if len(lines) > 1 and _is_diff(lines):
        lines[1:] = [line[1:] for line in lines[1:]]
    return Followed(b"".join(lines), end, sure_end, width)


def _is_diff(lines: list[bytes]) -> bool:
    """Whether a diff's + or -, which base64 also uses, stands before each line."""
    signs = {line[:1] for line in lines[1:]}
    return signs in ({b"+"}, {b"-"}) and 1 in (len(lines[0]) % 4, len(lines[1]) % 4)


def runs_in(data: Bytes, binary: bool) -> Iterator[Run]:
    """The runs worth decoding, in order. With `binary`, those that decode to no text count too.

    `data` ends in padding, as that of `Words` does.
    """
    starts, ends = _long_stretches(data)
    if not len(starts):
        return
    windows = np.ndarray((len(data) - _SAMPLE + 1, _SAMPLE), np.uint8, data, strides=(1, 1))
    heads, long = windows[starts], ends - starts >= _LONG
    tails = windows[np.maximum(ends - _SAMPLE, starts)]
    is_hex = _count(_NIBBLE[np.hstack((heads[:, 12:_SHORTEST], tails[:, 12:_SHORTEST]))] > 15) == 0
    mixed_case = (_count(heads - 65 < 26) >= 3) | (_count(tails - 65 < 26) >= 6)
    # Names, paths and ids are most of the stretches; only these two kinds can be encoded data.
    found = []
    for codec, chosen in (
        ("hex", np.flatnonzero(is_hex)),
        ("base64", np.flatnonzero(~is_hex & (mixed_case | long))),
    ):
        if not len(chosen):
            continue
        at = starts[chosen]
        if codec == "hex":
            at = at + _hex_offset(heads[chosen])
        good = _promising(codec, windows[at], tails[chosen], np.maximum(ends[chosen] - _SAMPLE - at, 0))
        good[:, 0] |= long[chosen]
        if binary:
            good |= (ends[chosen] - at >= 40)[:, None]
        for row in np.flatnonzero(good.any(axis=1)).tolist():
            found.append(Run(int(at[row]), codec, tuple(np.flatnonzero(good[row]).tolist())))
    yield from sorted(found, key=lambda run: run.start)


def _count(flags: Flags) -> Ints:
    counts: Ints = np.einsum("ij->i", flags.view(np.uint8))
    return counts


def _hex_offset(heads: Bytes) -> Ints:
    """Where the digits begin, after a `0x`, a diff's sign or a label."""
    other = _NIBBLE[heads[:, :12]] > 15
    return np.where(other.any(axis=1), 12 - other[:, ::-1].argmax(axis=1), 0)


def _long_stretches(data: Bytes) -> tuple[Ints, Ints]:
    """The stretches of base64's alphabet that have at least `_SHORTEST` characters."""
    inside = np.zeros((len(data) + 23) // 8 * 8, bool)
    body = inside[8 : 8 + len(data)]
    np.logical_or((data | 32) - 97 < 26, data - 47 < 11, out=body)
    for sign in b"+-_":
        body |= data == sign
    first, last = stretches(inside.view(np.uint64) == _ALL_SET)
    enough = last - first >= 2
    first, last = first[enough] * 8, last[enough] * 8
    pieces = eights(inside.view(np.uint8))
    starts = first - pieces[first - 8].view(np.uint8).reshape(-1, 8)[:, ::-1].argmin(axis=1) - 8
    ends = last + pieces[last].view(np.uint8).reshape(-1, 8).argmin(axis=1) - 8
    enough = ends - starts >= _SHORTEST
    return starts[enough], ends[enough]


def _promising(codec: str, heads: Bytes, tails: Bytes, tail_offsets: Ints) -> Flags:
    """For each run and alignment, whether it begins as text or an archive does, or ends as text."""
    alignments = 2 if codec == "hex" else 4
    table = _NIBBLE if codec == "hex" else _SEXTET
    rows = np.arange(len(heads))
    good = np.zeros((len(heads), alignments), bool)
    # Columns are characters, so that each step below works on long rows.
    values = table[np.ascontiguousarray(np.concatenate((heads, tails)).T)]
    for skip in range(alignments):
        plain = _decode_sample(codec, values[skip:])
        text = _is_text(plain)
        opening = _IS_HEAD[plain[0, : len(rows)].astype(np.int64) * 256 + plain[1, : len(rows)]]
        good[:, skip] |= text[: len(rows)] | opening
        good[rows, (tail_offsets + skip) % alignments] |= text[len(rows) :]
    return good


def _decode_sample(codec: str, values: Bytes) -> Bytes:
    if codec == "hex":
        return (values[0:22:2] << 4 | values[1:22:2] & 15).astype(np.uint8)
    a, b, c, d = (values[place:20:4] for place in range(4))
    return np.stack((a << 2 | b >> 4, b << 4 | c >> 2, c << 6 | d), axis=1).reshape(15, -1)


def _is_text(plain: Bytes) -> Flags:
    """Whether each column could be a piece of UTF-8, or of UTF-16 in a Latin script."""
    narrow = (plain - 32 < 95) | (plain - 9 < 5) | (plain == 0)
    goes_on, leads = plain >> 6 == 2, plain - 0xC2 < 0x33
    fits = narrow | goes_on | leads
    fits[1:] &= np.where(goes_on[1:], ~narrow[:-1], ~leads[:-1])
    fits[2:] &= ~(goes_on[2:] & goes_on[1:-1] & leads[:-2] & (plain[:-2] < 0xE0))
    fits[2:] &= goes_on[2:] | (plain[:-2] < 0xE0)
    verdict: Flags = fits.all(axis=0)
    return verdict


def is_noise(plain: bytes) -> bool:
    """Whether decoded bytes hold neither text nor an archive, as ciphertext and most images do not."""
    if len(plain) < 256 or plain.startswith((b"\xff\xfe", b"\xfe\xff")) or marks_in(plain, at_start=True):
        return False
    if any(len(end.decode(errors="ignore").encode()) > 56 for end in (plain[:64], plain[-64:])):
        return False
    data = as_array(plain[: len(plain) // 8 * 8])
    text = ((data - 32 < 95) | (data - 9 < 5) | (data == 0)).view(np.uint64) == _ALL_SET
    return not (text[2:] & text[1:-1] & text[:-2]).any()
