"""Learns from the bundle which of a secret's values come from a pool: names, products, stock phrases.

A pooled value turns up again and again, each time among other words. A leak that is repeated, as the
history in request bodies is, has the same words around it and counts once.
"""

import numpy as np
from msgspec.structs import replace

from patchseal.leaks.arrays import NO_INTS, ODD, Flags, Hashes, Ints, spread
from patchseal.leaks.matching.corpus import Corpus
from patchseal.leaks.matching.matches import Matches
from patchseal.leaks.matching.surprisal import UNIQUE_BITS

# Seen in more settings than this, a word's bits are shared out among them.
_FREE_SETTINGS = 6
_MOST_SETTINGS = 120
_AROUND = (1, 3, 6, 10, 15)


class Pools:
    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._settings = np.zeros(len(corpus.hashes), np.uint8)
        self._last = NO_INTS, self._settings[:0]

    def exhausted(self, positions: Ints) -> Flags:
        """Which of the corpus's words are so common that a match need not start from them."""
        return self._settings[positions] >= _MOST_SETTINGS

    def discounted(self, matches: Matches, hashes: Hashes) -> Matches:
        """Counts the settings of `matches` in the text `hashes`, and lowers the bits of pooled words."""
        corpus = self._corpus
        parts = np.flatnonzero(matches.length < (corpus.ends - corpus.firsts)[matches.view])
        self._count(matches.where(parts), hashes)
        if not len(parts):
            return matches
        lengths = matches.length[parts]
        covered = spread(matches.position[parts], lengths)
        settings, bits = self._settings[covered], corpus.bits[covered]
        lost = bits * (1 - _FREE_SETTINGS / np.maximum(settings, _FREE_SETTINGS, dtype=np.float32))
        starts = np.cumsum(lengths) - lengths
        all_bits, plain_bits = matches.bits.copy(), matches.plain_bits.copy()
        all_bits[parts] -= np.add.reduceat(lost, starts)
        plain_bits[parts] -= np.add.reduceat(lost * corpus.plain[covered], starts)
        return replace(matches, bits=np.maximum(all_bits, 0), plain_bits=np.maximum(plain_bits, 0))

    def forget_last(self, leaked: Flags) -> None:
        """Takes back the last counts for the views that leaked: their values recur for that reason."""
        positions, before = self._last
        undone = leaked[self._corpus.view_at(positions)]
        self._settings[positions[undone]] = before[undone]

    def _count(self, matches: Matches, hashes: Hashes) -> None:
        setting = ((matches.position << 24) + matches.length).view(np.uint64)
        for distance in _AROUND:
            setting = setting * ODD + hashes.take(matches.at - distance, mode="clip")
            setting = setting * ODD + hashes.take(matches.at + matches.length + distance - 1, mode="clip")
        _, distinct = np.unique(setting, return_index=True)
        covered = spread(matches.position[distinct], matches.length[distinct])
        positions, counts = np.unique(covered[self._corpus.bits[covered] < UNIQUE_BITS], return_counts=True)
        self._last = positions, self._settings[positions]
        self._settings[positions] = np.minimum(self._settings[positions] + counts, _MOST_SETTINGS)
