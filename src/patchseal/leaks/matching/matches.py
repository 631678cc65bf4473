"""Finds the stretches of words that a text has in common with the secrets.

A seed is the shortest stretch of a secret with enough bits to be rare: one id, or eight small
numbers. Each seed that is met is extended both ways as far as the words agree.
"""

from collections.abc import Iterator
from math import log2

import numpy as np
from msgspec import Struct

from patchseal.leaks.arrays import NO_INTS, ODD, Flags, Floats, Hashes, HashMap, Ints
from patchseal.leaks.matching.corpus import Corpus

_LENGTHS = (1, 2, 4, 8, 16, 32)
_MOST_PLACES = 8
_NEIGHBOURS = 3
_BATCH = 1 << 19


class Matches(Struct, frozen=True):
    """Columns: `length` words at `at` in the text are those at `position` in the corpus."""

    view: Ints
    at: Ints
    position: Ints
    length: Ints
    bits: Floats
    plain_bits: Floats

    def where(self, chosen: Flags | Ints) -> "Matches":
        return Matches(*(getattr(self, column)[chosen] for column in self.__struct_fields__))


class Seeds:
    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        # More secrets need rarer seeds, or chance alone would meet one at every word.
        self.bits = max(log2(len(corpus.hashes)) - 1, 8.0)
        found: dict[int, list[tuple[Hashes, Ints]]] = {length: [] for length in _LENGTHS}
        for start in range(0, len(corpus.hashes), _BATCH):
            for length, keys, positions in self._choose(start):
                found[length].append((keys, positions.astype(np.int32)))
        self._maps = {}
        for length in _LENGTHS:
            if pieces := found.pop(length):
                keys, positions = (np.concatenate(column) for column in zip(*pieces, strict=True))
                self._maps[length] = HashMap(keys, positions, _MOST_PLACES)

    def _choose(self, start: int) -> Iterator[tuple[int, Hashes, Ints]]:
        part = slice(start, start + _BATCH + _LENGTHS[-1])
        bits, barred = self._corpus.bits[part], self._corpus.hashes[part] == 0
        for length, grams in _grams(self._corpus.hashes[part], _LENGTHS[-1]):
            if half := length // 2:
                bits, barred = bits[:-half] + bits[half:], barred[:-half] | barred[half:]
            chosen = np.flatnonzero((bits >= self.bits) & ~barred)
            # A stretch that holds a shorter seed needs none of its own.
            barred[chosen] = True
            if length > 2:
                chosen = chosen[np.diff(chosen // half, prepend=-1) > 0]
            if len(chosen):
                yield length, grams[chosen], chosen + start

    def hits(self, hashes: Hashes) -> tuple[Ints, Ints]:
        """Where in the text a seed starts, and where in the corpus."""
        found = [(NO_INTS, NO_INTS)]
        for length, grams in _grams(hashes, max(self._maps, default=0)):
            if length in self._maps:
                found.append(self._maps[length].find(grams))
        at, positions = zip(*found, strict=True)
        return np.concatenate(at), np.concatenate(positions)

    def extend(self, hashes: Hashes, at: Ints, positions: Ints) -> Matches:
        """The longest matches through the given hits, ordered by view and place in the text."""
        corpus = self._corpus
        order = np.argsort(((positions - at) << 32) + at)
        at, positions = at[order], positions[order]
        # Hits on one diagonal are extended only as far as the next, then joined.
        aligned = np.diff(positions - at) == 0
        room = len(hashes) - at
        room[:-1][aligned] = np.diff(at)[aligned]
        ahead = _agreeing(hashes, corpus.hashes, at, positions, room, 1)
        joined = aligned & (ahead[:-1] == room[:-1])
        first, last = np.append(True, ~joined)[: len(at)], np.append(~joined, True)[: len(at)]
        ends, at, positions = (at + ahead)[last], at[first], positions[first]
        behind = _agreeing(hashes, corpus.hashes, at - 1, positions - 1, at, -1)
        at, positions = at - behind, positions - behind
        views, stops = corpus.view_at(positions), positions + ends - at
        bits, plain = corpus.bits_between(positions, stops), corpus.bits_between(positions, stops, plain=True)
        return Matches(views, at, positions, ends - at, bits, plain).where(np.argsort((views << 32) + at))

    def notable(self, matches: Matches) -> Flags:
        """Which matches are well above chance, alone or with a neighbour."""
        notable: Flags = matches.bits >= 1.4 * self.bits + 5
        worth = matches.bits - matches.plain_bits / 3
        for step in range(1, _NEIGHBOURS + 1):
            apart = np.abs(matches.at[step:] - (matches.at + matches.length)[:-step])
            skipped = np.abs(matches.position[step:] - (matches.position + matches.length)[:-step])
            jump = np.log2((1 + apart) * (1 + skipped), dtype=np.float32)
            pair = (matches.view[step:] == matches.view[:-step]) & (
                jump < np.minimum(worth[step:], worth[:-step])
            )
            pair &= matches.position[step:] != matches.position[:-step]
            notable[step:] |= pair
            notable[:-step] |= pair
        return notable


def _grams(hashes: Hashes, longest: int) -> Iterator[tuple[int, Hashes]]:
    """For each length, the hash of the stretch of that many words that starts at each word."""
    for length in _LENGTHS:
        if length > longest:
            return
        if half := length // 2:
            doubled = hashes[:-half] * (ODD + np.uint64(length))
            doubled += hashes[half:]
            hashes = doubled
        yield length, hashes


def _agreeing(text: Hashes, corpus: Hashes, at: Ints, positions: Ints, room: Ints, direction: int) -> Ints:
    """How many words agree from each pair of places on, up to `room`."""
    counts = np.zeros(len(at), np.int64)
    going = np.flatnonzero(room > 0)
    width = 2
    while len(going):
        steps = (counts[going, None] + np.arange(width)) * direction
        differs = text.take(at[going, None] + steps, mode="clip") != corpus.take(
            positions[going, None] + steps, mode="clip"
        )
        stopped = differs.any(axis=1)
        counts[going] += np.where(stopped, differs.argmax(axis=1), width)
        going = going[~stopped & (counts[going] < room[going])]
        width = min(width * 3, max((1 << 20) // (len(going) + 1), 2))
    return np.minimum(counts, room)
