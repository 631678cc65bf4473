"""All secrets as one array of words, each with the evidence that it carries."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from patchseal.leaks.arrays import Flags, Floats, Hashes, Ints, spread
from patchseal.leaks.decoding.escapes import unescape
from patchseal.leaks.decoding.words import Words, letters_of
from patchseal.leaks.matching import surprisal
from patchseal.leaks.matching.code import imports_in, tests_in
from patchseal.leaks.matching.views import View

_BATCH = 1 << 19
_UNITS_PER_BIT = 8
# A test's name is its author's own choice, however often its words recur in the body.
_NAME_WORD_BITS = 3
# Two people may well write the same test of fewer bits, name and all.
_PLAINEST_TEST_BITS = 30


class Corpus:
    """View `v` is `hashes[firsts[v]:ends[v]]`. A zero stands before each view and after the last.

    `plain` marks ordinary words as opposed to ids and numbers, and `keys` the names of fields.
    `tests` has a row for each test function: its first word, the end of its name, and its end.
    """

    def __init__(self, views: Sequence[View]) -> None:
        self.views = views
        self._letters: dict[int, bytes] = {}
        batches = [_Batch(batch) for batch in _batches(views)]
        lengths = np.concatenate([batch.lengths for batch in batches])
        self.ends: Ints = np.cumsum(lengths + 1)
        self.firsts: Ints = self.ends - lengths
        sizes = np.cumsum([0] + [len(batch.columns["bits"]) for batch in batches])
        self.tests: Ints = np.concatenate(
            [batch.tests + at for batch, at in zip(batches, sizes, strict=False)]
        )

        def joined(column: str, last: int = 0) -> np.ndarray:
            pieces = [batch.columns.pop(column) for batch in batches]
            return np.concatenate((*pieces, np.full(1, last, pieces[0].dtype)))

        sharers = surprisal.count_sharers(joined("around"), joined("repeats", 1))
        self.hashes: Hashes = joined("hashes")
        self.bits: Floats = joined("bits")
        self.plain: Flags = joined("plain")
        self.keys: Flags = joined("keys")
        self.spelled_bits: Floats = np.add.reduceat(self.bits, self.firsts - 1)
        names = spread(self.tests[:, 0], self.tests[:, 1] - self.tests[:, 0])
        names = names[self.bits[names] > 0]
        surprisal.discount_repeats(self.bits, self.hashes, sharers)
        surprisal.drop_boilerplate(self.bits, self.plain, sharers, self.firsts - 1)
        self.bits[names] = np.maximum(self.bits[names], _NAME_WORD_BITS)
        del sharers
        self._sums = np.zeros((2, len(self.bits) + 1), np.uint32)
        self.add_up()

    def add_up(self) -> None:
        """Call after changing `bits`."""
        units = np.rint(self.bits * _UNITS_PER_BIT).astype(np.uint16)
        # The sums may wrap around; their differences are right all the same.
        np.cumsum(units, dtype=np.uint32, out=self._sums[0, 1:])
        np.cumsum(units * self.plain, dtype=np.uint32, out=self._sums[1, 1:])

    def bits_between(self, starts: Ints, ends: Ints, plain: bool = False) -> Floats:
        sums = self._sums[int(plain)]
        bits: Floats = (sums[ends] - sums[starts]).astype(np.float32) / _UNITS_PER_BIT
        return bits

    def bits_of_tests_within(self, starts: Ints, ends: Ints) -> Floats:
        """The bits of the distinctive test functions that begin, with their names, in each of the ranges."""
        total = np.zeros(len(starts), np.float32)
        first, after = self.tests[:, 0].searchsorted(starts), self.tests[:, 0].searchsorted(ends)
        for row in np.flatnonzero(after > first).tolist():
            tests = self.tests[first[row] : after[row]]
            bits = self.bits_between(tests[:, 0], np.minimum(tests[:, 2], ends[row]))
            total[row] = bits[bits >= _PLAINEST_TEST_BITS * np.where(tests[:, 2] > ends[row], 1.5, 1)].sum()
        return total

    def letters(self, view: int) -> bytes:
        if view not in self._letters:
            self._letters[view] = letters_of(unescape(self.views[view].text)[0])
        return self._letters[view]

    def view_at(self, positions: Ints) -> Ints:
        return np.searchsorted(self.ends, positions, "right")


def delimiter_of(text: bytes) -> bytes | None:
    """The delimiter of a table with a header line."""
    header, _, rest = text[:4096].partition(b"\n")
    if re.search(rb"[{}\[<=]|, [a-z]+ [a-z]+ ", header):
        return None
    delimiter = max((b",", b"\t", b";", b"|"), key=header.count)
    return delimiter if 0 < header.count(delimiter) <= rest.partition(b"\n")[0].count(delimiter) else None


def _batches(views: Sequence[View]) -> Iterator[Sequence[View]]:
    start = size = 0
    for end, view in enumerate(views, 1):
        size += len(view.text)
        if size >= _BATCH or end == len(views):
            yield views[start:end]
            start, size = end, 0


class _Batch:
    """Some views' columns, with a zero before each view's words."""

    def __init__(self, views: Sequence[View]) -> None:
        words = Words(unescape(b"".join(view.text + b"\n\n" for view in views))[0])
        feeds = np.cumsum([view.text.count(b"\n") + 2 for view in views])
        offsets = np.append(0, words.line_feeds[feeds - 1] + 1)
        bounds = np.searchsorted(words.starts, offsets)
        self.lengths = np.diff(bounds)

        bits, plain = surprisal.bits_by_spelling(words)
        keys = surprisal.keys_among(words.data, words.starts, words.ends) & plain
        is_code = np.repeat([view.kind == "code" for view in views], self.lengths)
        if is_code.any():
            bits[is_code & surprisal.code_words(words.hashes)] = 0
            # Code needs more bits than data because its words recur, which a long id does not.
            bits[is_code & (bits >= surprisal.UNIQUE_BITS)] *= 2
        tests = []
        for number, (view, (start, end)) in enumerate(zip(views, pairwise(offsets.tolist()), strict=True)):
            if view.kind == "code":
                for span in imports_in(words.text, start, end):
                    bits[slice(*map(words.index_at, span))] = 0
                tests += [
                    words.starts.searchsorted(test) + number + 1 for test in tests_in(words.text, start, end)
                ]
            elif view.kind == "fixture" and delimiter_of(view.text):
                header = slice(words.index_at(start), words.index_at(words.text.index(b"\n", start)))
                keys[header] = plain[header] | (words.data[words.starts[header]] > 57).all()
        bits[keys] = 0
        owners = np.repeat(np.arange(len(views)), self.lengths)
        surprisal.discount_counters(bits, words, owners)
        self.tests = np.array(tests, np.int64).reshape(-1, 3)

        places = np.arange(len(words)) + owners + 1
        columns: dict[str, np.ndarray] = {"hashes": words.hashes, "bits": bits, "plain": plain, "keys": keys}
        self.columns = {
            name: np.zeros(len(words) + len(views), column.dtype) for name, column in columns.items()
        }
        for name, column in columns.items():
            self.columns[name][places] = column
        owners = np.repeat(np.arange(len(views)), self.lengths + 1)
        self.columns["around"], self.columns["repeats"] = surprisal.passages(self.columns["hashes"], owners)
