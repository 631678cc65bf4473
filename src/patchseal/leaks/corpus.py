"""All secrets as one array of words, each with the evidence that it carries."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from patchseal.leaks.arrays import Flags, Floats, Hashes, Ints, spread
from patchseal.leaks.escapes import unescape
from patchseal.leaks.surprisal import bits_by_spelling, code_words, discount_repeats, keys_among
from patchseal.leaks.views import View
from patchseal.leaks.words import Words, hash_spans

_BATCH = 1 << 19
_UNITS_PER_BIT = 8
_IMPORTS = re.compile(rb"(?m)^[ \t]*(?:from \S+ import (?:\([^)]*\)|.*)|import .*)")


class Corpus:
    """View `v` is `hashes[firsts[v]:ends[v]]`. A zero stands before each view and after the last."""

    def __init__(self, views: Sequence[View]) -> None:
        self.views = views
        batches = [_read(batch) for batch in _batches(views)]
        counts, hashes, stems, bits, plain, keys = (list(column) for column in zip(*batches, strict=True))
        del batches
        lengths = np.concatenate(counts)
        self.ends: Ints = np.cumsum(lengths + 1)
        self.firsts: Ints = self.ends - lengths
        self.hashes: Hashes = _joined(hashes)
        self.bits: Floats = _joined(bits)
        self.plain: Flags = _joined(plain)
        self.keys: Flags = _joined(keys)
        self.spelled_bits: Floats = np.add.reduceat(self.bits, self.firsts - 1)
        owners = np.repeat(np.arange(len(views) + 1, dtype=np.int32), np.append(lengths + 1, 1))
        discount_repeats(self.bits, self.hashes, _joined(stems), owners, self.plain)
        self.add_up()

    def add_up(self) -> None:
        """Call after changing `bits`."""
        units = np.rint(self.bits * _UNITS_PER_BIT).astype(np.uint32)
        # The sums may wrap around; their differences are right all the same.
        self._sums = np.zeros((2, len(units) + 1), np.uint32)
        np.cumsum(units, out=self._sums[0, 1:])
        np.cumsum(units * self.plain, out=self._sums[1, 1:])

    def bits_between(self, starts: Ints, ends: Ints, plain: bool = False) -> Floats:
        sums = self._sums[int(plain)]
        return ((sums[ends] - sums[starts]) / _UNITS_PER_BIT).astype(np.float32)

    def view_at(self, positions: Ints) -> Ints:
        return np.searchsorted(self.ends, positions, "right")


def delimiter_of(text: bytes) -> bytes | None:
    """The delimiter of a table with a header line."""
    header, _, rest = text[:4096].partition(b"\n")
    if re.search(rb"[{}\[<=]|, [a-z]+ [a-z]+ ", header):
        return None
    delimiter = max((b",", b"\t", b";", b"|"), key=header.count)
    return delimiter if 0 < header.count(delimiter) <= rest.partition(b"\n")[0].count(delimiter) else None


def _joined(pieces: list[np.ndarray]) -> np.ndarray:
    whole = np.concatenate((*pieces, np.zeros(1, pieces[0].dtype)))
    pieces.clear()
    return whole


def _batches(views: Sequence[View]) -> Iterator[Sequence[View]]:
    start = size = 0
    for end, view in enumerate(views, 1):
        size += len(view.text)
        if size >= _BATCH or end == len(views):
            yield views[start:end]
            start, size = end, 0


def _read(views: Sequence[View]) -> tuple[np.ndarray, ...]:
    """The count of words in each view, then five columns with a zero before each view's words."""
    words = Words(unescape(b"".join(view.text + b"\n\n" for view in views))[0])
    feeds = np.cumsum([view.text.count(b"\n") + 2 for view in views])
    offsets = np.append(0, words.line_feeds[feeds - 1] + 1)
    bounds = np.searchsorted(words.starts, offsets)
    data, starts, ends = words.data, words.starts, words.ends
    bits, plain = bits_by_spelling(words)
    keys = keys_among(data, starts, ends) & plain
    is_code = np.repeat([view.kind == "code" for view in views], np.diff(bounds))
    if is_code.any():
        bits[is_code & code_words(words.hashes)] = 0
    for view, start, end in zip(views, offsets[:-1].tolist(), offsets[1:].tolist(), strict=True):
        if view.kind == "code":
            for found in _IMPORTS.finditer(words.text, start, end):
                bits[words.index_at(found.start()) : words.index_at(found.end())] = 0
        elif view.kind == "fixture" and delimiter_of(view.text):
            header = slice(words.index_at(start), words.index_at(words.text.index(b"\n", start)))
            keys[header] = plain[header]
    bits[keys] = 0
    # Numbers that differ only in their last digit share a stem.
    stems = np.zeros(len(words), np.uint64)
    numbered = np.flatnonzero((data[ends - 1] - 48 < 10) & (ends - starts > 2))
    stems[numbered] = hash_spans(data, starts[numbered], ends[numbered] - starts[numbered] - 1)

    counts = np.diff(bounds)
    places = spread(bounds[:-1] + np.arange(1, len(views) + 1), counts)
    columns = []
    for column in (words.hashes, stems, bits, plain, keys):
        columns.append(np.zeros(len(words) + len(views), column.dtype))
        columns[-1][places] = column
    return counts, *columns
