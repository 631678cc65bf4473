"""Text as a sequence of hashed words, the form in which secrets and bundles are compared.

A word is a stretch of letters and digits, whatever their case. Punctuation and white space only part
words, so JSON, YAML, a repr and a table of the same data read alike. In scripts that have no spaces,
each character is a word.
"""

from functools import cached_property

import numpy as np

from patchseal.leaks.arrays import ODD, Bytes, Flags, Hashes, Ints, as_array, eights, mixed, spread
from patchseal.leaks.decoding.prefixes import outside_prefixes

_PADDING = b" " * 32
_LOWER_CASE = np.uint64(0x2020202020202020)
_NOT_IN_WORDS = bytes(byte for byte in range(128) if not chr(byte).isalnum())
_HASHED = 64
_LONGEST = 128


class Words:
    def __init__(self, text: bytes) -> None:
        self.text = text
        self.data = as_array(text + _PADDING)
        starts, ends = _bounds(self.data, text.isascii())
        starts, ends = _without_zero_fractions(self.data, starts, ends)
        hashes = hash_spans(self.data, starts, ends - starts)
        hashes[hashes == _NONE] = _NULL
        self.breaks: Ints = np.flatnonzero((self.data == 10) | (self.data == 13))
        kept = outside_prefixes(self.data, starts, ends, hashes, self.breaks)
        self._all_starts = starts
        if kept is not None:
            starts, ends, hashes = starts[kept], ends[kept], hashes[kept]
        self.starts, self.ends, self.hashes = starts, ends, hashes

    def __len__(self) -> int:
        return len(self.hashes)

    @cached_property
    def line_feeds(self) -> Ints:
        return self.breaks.compress(self.data[self.breaks] == 10)

    def line_at(self, offset: int) -> int:
        """How many real line feeds come before `offset`."""
        return int(np.searchsorted(self.line_feeds, offset))

    def index_at(self, offset: int) -> int:
        """How many words start before `offset`."""
        return int(np.searchsorted(self.starts, offset))

    def had_prefixes(self, first: int, end: int) -> bool:
        """Whether line prefixes were dropped between the words `first` and `end`."""
        before, last = np.searchsorted(self._all_starts, self.starts[[first, end - 1]])
        return bool(last - before >= end - first)


def letters_of(text: bytes) -> bytes:
    """The words of `text` in lower case, with nothing between them."""
    return text.translate(None, _NOT_IN_WORDS).lower()


def hash_spans(data: Bytes, starts: Ints, lengths: Ints) -> Hashes:
    pieces = eights(data)
    hashes = _hash_piece(pieces, starts, lengths)
    longer = np.flatnonzero(lengths > 8)
    for offset in range(8, _HASHED, 8):
        if not len(longer):
            break
        left = lengths[longer] - offset
        hashes[longer] = hashes[longer] * ODD + _hash_piece(pieces, starts[longer] + offset, left)
        longer = longer[left > 8]
    return hashes


def _hash_piece(pieces: Hashes, starts: Ints, lengths: Ints) -> Hashes:
    piece = pieces[starts]
    piece |= _LOWER_CASE
    unused = np.maximum(8 - lengths, 0)
    unused <<= 3
    piece <<= unused.view(np.uint64)
    return mixed(piece)


def _bounds(data: Bytes, ascii_only: bool) -> tuple[Ints, Ints]:
    inside = np.zeros(len(data) + 1, bool)
    np.logical_or((data | 32) - 97 < 26, data - 48 < 10, out=inside[1:])
    cuts = [] if ascii_only else _add_other_scripts(data, inside[1:])
    edges = np.flatnonzero(inside[1:] != inside[:-1])
    starts, ends = edges[0::2].copy(), edges[1::2].copy()
    long = np.flatnonzero(ends - starts > _LONGEST)
    if len(long):
        cuts.append(_cuts_by_content(data, spread(starts[long] + 3, ends[long] - starts[long] - 3)))
    if cuts:
        at = np.concatenate(cuts)
        at = np.sort(at[inside[at] & inside[at + 1]])
        at = at[np.diff(at, prepend=-1) > 0]
        if len(at):
            starts = np.sort(np.concatenate((starts, at)), kind="stable")
            ends = np.sort(np.concatenate((ends, at)), kind="stable")
    return starts, ends


def _without_zero_fractions(data: Bytes, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """A program that reads numbers as floats writes `48217.0` or `48217.00` for `48217`."""
    at = np.flatnonzero(data.take(starts - 1) == ord("."))
    first, last = starts[at], ends[at] - 1
    at = at[(data[first - 2] - 48 < 10) & (data[first] == 48) & (data[last] == 48) & (last - first < 2)]
    return (np.delete(starts, at), np.delete(ends, at)) if len(at) else (starts, ends)


def _add_other_scripts(data: Bytes, inside: Flags) -> list[Ints]:
    """Marks the letters beyond ASCII, and returns the offsets that set wide characters apart."""
    inside |= data >= 0x80
    leads = np.flatnonzero(data >= 0xC2)
    first, second = data[leads], data[leads + 1]
    # Bytes that are not UTF-8 must not swallow their neighbours.
    proper = second >> 6 == 2
    leads, first, second = leads[proper], first[proper], second[proper]
    width = 2 + (first >= 0xE0).astype(np.int64) + (first >= 0xF0)
    mark = (first == 0xC2) | (first == 0xE2) | ((first == 0xE3) & (second == 0x80))
    mark |= (first == 0xEF) & (second >= 0xB8) & (second != 0xBD) & (second != 0xBE)
    inside[spread(leads[mark], width[mark])] = False
    wide = (width > 2) & ~mark
    return [leads[wide], leads[wide] + width[wide]]


def _cuts_by_content(data: Bytes, at: Ints) -> Ints:
    """Cuts a blob where its own bytes say, so that a piece of it falls into the same words."""
    context = mixed((eights(data)[at - 3] | _LOWER_CASE) << np.uint64(32))
    return at.compress((context >> np.uint64(60) == 0) & (data[at] < 0x80))


_NONE, _NULL = hash_spans(as_array(b"nonenull" + _PADDING), np.array([0, 4]), np.array([4, 4]))
