"""Finds whole copies of secrets that have too few bits to be recognised by a part.

The hashes of a stretch of words add up to the same sum in any order, so reordered keys match too.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from operator import itemgetter

import numpy as np

from patchseal.leaks.arrays import HashMap, HashSet, Ints, running_sum, spread
from patchseal.leaks.decoding.windows import Window
from patchseal.leaks.decoding.words import Words
from patchseal.leaks.matching.corpus import Corpus

MOST_WORDS = 4096
_FEW_WORDS = 32
_MOST_PREFIX = 16
_MOST_TRIES = 64
_NEGATIVE = re.compile(rb"""[ (\[,:="']-\d""")
_OPENS_LINE = re.compile(rb"(?m)(?:^|\t)-?\d")
_MOST_BETWEEN_MESSAGES = 200


class Wholes:
    def __init__(self, corpus: Corpus, views: Ints) -> None:
        self._corpus = corpus
        lengths = corpus.ends[views] - corpus.firsts[views]
        hashes = corpus.hashes[spread(corpus.firsts[views], lengths)]
        self._vocabulary = HashSet(np.unique(hashes))
        sums = np.diff(running_sum(hashes)[np.append(0, np.cumsum(lengths))])
        self._sums = HashMap(sums, views)
        self._lengths: list[int] = np.unique(lengths).tolist()

    def find(self, window: Window) -> Iterator[tuple[int, int, int, bool]]:
        """For each copy: its view, its first word, its end, and whether its order is another."""
        if not self._lengths:
            return
        words = window.words
        known = self._vocabulary.likely(words.hashes)
        sums = running_sum(words.hashes[known])
        old = words.index_at(window.old)
        for length in self._lengths:
            starts, views = self._sums.find(sums[length:] - sums[:-length])
            # Copies in a row also match at every rotation, and so may text that only permutes the words.
            next_start: dict[int, int] = {}
            tries: Counter[int] = Counter()
            for start, view in zip(starts.tolist(), views.tolist(), strict=True):
                at = known[start : start + length]
                if at[-1] < old - 1 or start < next_start.get(view, 0):
                    continue
                reordered = self._compare(view, words, at, any_order=tries[view] < _MOST_TRIES)
                tries[view] += reordered is None
                if reordered is not None:
                    next_start[view] = start + length
                    yield view, int(at[0]), int(at[-1]) + 1, reordered

    def _compare(self, view: int, words: Words, at: Ints, any_order: bool) -> bool | None:
        """Whether the same words stand in another order; None if they are no copy."""
        corpus = self._corpus
        span = slice(corpus.firsts[view], corpus.ends[view])
        is_code, in_order = (
            corpus.views[view].kind == "code",
            np.array_equal(corpus.hashes[span], words.hashes[at]),
        )
        if not in_order and (is_code or not any_order):
            return None
        gaps = np.flatnonzero(np.diff(at) > 1).tolist()
        if not all(_is_layout(words, int(at[gap]), int(at[gap + 1]), is_code) for gap in gaps):
            return None
        if len(at) <= _FEW_WORDS and not _same_signs(corpus.views[view].text, words, at):
            return None
        if in_order:
            return False
        same = _same_fields(
            corpus.hashes[span].tolist(), corpus.keys[span].tolist(), words.hashes[at].tolist()
        )
        return same or None


def _same_signs(secret: bytes, words: Words, at: Ints) -> bool:
    """Words have no signs, yet `add(-1, -1) == -2` is no copy of `add(1, 1) == 2`."""
    starts = words.starts[at]
    signed = starts[words.data[starts - 1] == ord("-")].tolist()
    seen = sum(bool(_NEGATIVE.match(words.text, start - 2)) for start in signed)
    # Where a number opens a line, its sign cannot be told from a diff's.
    return seen == len(_NEGATIVE.findall(secret)) or bool(_OPENS_LINE.search(secret))


def _same_fields(secret: list[int], is_key: list[bool], seen: list[int]) -> bool:
    """Whether, in another order, each key still has its own value after it, and each value is intact."""
    fields = [pair for pair, key in zip(pairwise(secret), is_key[1:], strict=True) if not key]
    if not any(is_key) or not Counter(fields) <= Counter(pairwise(seen)):
        return False
    if len(set(fields)) > min(len(fields) // 2, _FEW_WORDS):
        return True
    # Other records of a few enums can add up to the same fields, so each key's values must keep their order.
    keys = {word for word, key in zip(secret, is_key, strict=True) if key}
    ours, theirs = (
        sorted(
            (pair for pair in pairwise(words) if pair[0] in keys and pair[1] not in keys), key=itemgetter(0)
        )
        for words in (secret, seen)
    )
    return ours == theirs


def _is_layout(words: Words, last: int, following: int, is_code: bool) -> bool:
    """Whether the words between two others are a line's prefix, or the envelope between two messages."""
    text, starts = words.text, words.starts
    parting = text[words.ends[last] : starts[last + 1]]
    if b"\n" in parting or b"\r" in parting:
        return following - last <= (_MOST_PREFIX if is_code else _MOST_BETWEEN_MESSAGES)
    between = text[words.ends[last] : starts[following]]
    return not is_code and following - last <= _MOST_BETWEEN_MESSAGES and b"}\n{" in between
