"""Puts together text that lies scattered: streamed replies, hex dumps and embedded UTF-16.

Each finder yields the offset at which the text starts, and the text.
"""

import re
from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from patchseal.leaks.arrays import as_array, stretches
from patchseal.leaks.decoding.words import Words

_DATA, _DELTA = Words(b"data delta").hashes
_EVENT = re.compile(rb'data: ?\{|delta\\*"')
_FIELD = re.compile(rb'"(?:text|partial_json|content|arguments|delta|thinking|reasoning_content)(\\*)": ?\1"')
_FARTHEST_FIELD = 400
_FARTHEST_EVENT = 4096

_BYTE = rb"(?:0x)?[0-9a-fA-F]{2}"
_GROUPS = rb"(?:" + _BYTE + rb"(?:, ?|:| {1,2})){%d,}(?:" + _BYTE + rb"\b)?"
_GROUPS += rb"|(?:[0-9a-f]{4} ){%d,8}(?:[0-9a-f]{2} )?"
_DUMP_START = re.compile(rb"\b(?:" + _GROUPS % (7, 7) + rb")")
_DUMP_LINE = re.compile(
    rb"[^\r\n]{0,64}(?:\r\\*[\r\n]?|\n)[ \t\\]*(?:\d+\\*\t)?(?:[0-9a-fA-F]{6,8}:? +)?("
    + _GROUPS % (1, 1)
    + rb")"
)
_NOT_DIGITS = re.compile(rb"0x|[ ,:]")
_WIDE_MARGIN = 4096


def streamed(words: Words, borders: Sequence[int]) -> Iterator[tuple[int, bytes]]:
    """The pieces of each reply that was sent as a stream of events, joined. Files part at `borders`."""
    pieces: list[bytes] = []
    start = end = 0
    text = words.text
    is_data = np.flatnonzero(words.hashes == _DATA)
    events = np.append(
        is_data[words.data[words.ends[is_data]] == ord(":")], np.flatnonzero(words.hashes == _DELTA)
    )
    for at in words.starts[np.sort(events)].tolist():
        field = _EVENT.match(text, at) and _FIELD.search(text, max(at - 1, end), at + _FARTHEST_FIELD)
        if not field:
            continue
        if (
            not pieces
            or field.start() - end > _FARTHEST_EVENT
            or bisect(borders, field.start()) > bisect(borders, start)
        ):
            yield from _joined(start, pieces)
            start, pieces = field.start(), []
        end = _string_end(text, field.end(), len(field[1]))
        pieces.append(text[field.end() : end])
    yield from _joined(start, pieces)


def _joined(start: int, pieces: list[bytes]) -> Iterable[tuple[int, bytes]]:
    return [(start, b"".join(pieces))] if len(pieces) > 1 else []


def _string_end(text: bytes, start: int, depth: int) -> int:
    """The end of a JSON string whose own quotes have `depth` backslashes before them."""
    at = start
    while (at := text.find(b'"', at, start + _FARTHEST_EVENT)) >= 0:
        before = text[max(start, at - 64) : at]
        if (len(before) - len(before.rstrip(b"\\"))) % (2 * depth + 2) == depth:
            return at - depth
        at += 1
    return start


def dumped(words: Words) -> Iterator[tuple[int, bytes]]:
    """The bytes shown by xxd, hexdump -C, od -tx1 or a list of hex numbers."""
    lengths = (words.ends - words.starts).astype(np.uint8)
    grouped = (lengths == 2) | (lengths == 4)
    grouped[1:] &= lengths[1:] == lengths[:-1]
    for span in (1, 2, 3):
        grouped = grouped[span:] & grouped[:-span]
    text, end = words.text, 0
    firsts, lasts = stretches(grouped)
    if not len(firsts):
        return
    # Without a letter among them, they are decimal numbers.
    letters = np.cumsum(words.data[words.ends - 1] > ord("9"))
    for first in firsts[letters[lasts + 5] > letters[firsts]].tolist():
        at = int(words.starts[max(first - 1, 0)])
        found = _DUMP_START.search(text, at, at + 64) if at >= end else None
        found = found and _DUMP_START.match(text, found.start())
        if not found:
            continue
        lines, end = [found[0]], found.end()
        while more := _DUMP_LINE.match(text, end):
            lines.append(more[1])
            end = more.end()
        digits = _NOT_DIGITS.sub(b"", b" ".join(lines))
        if len(digits) >= 24:
            yield found.start(), bytes.fromhex(digits.decode())


def widened(raw: bytes) -> Iterator[tuple[int, bytes]]:
    """UTF-16 amid other bytes, known by three ASCII characters in a row, read in both byte orders.

    Dropping zero bytes is enough for ASCII; this is for the other characters around it.
    """
    if b"\0" not in raw:
        return
    data = as_array(raw)
    narrow = (data[:-1] - 32 < 95) & (data[1:] == 0)
    found = np.flatnonzero(narrow[:-4] & narrow[2:-2] & narrow[4:])
    for parity in (0, 1):
        at = found[found % 2 == parity]
        for cluster in np.split(at, np.flatnonzero(np.diff(at) > 2 * _WIDE_MARGIN) + 1):
            if len(cluster) < 3:
                continue
            first, end = int(cluster[0]), int(cluster[-1]) + _WIDE_MARGIN
            for codec, shift in (("utf-16-le", 0), ("utf-16-be", 1)):
                start = max(first - _WIDE_MARGIN, parity) + shift
                yield first, raw[start:end].decode(codec, "replace").encode()
