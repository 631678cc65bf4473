"""The few array idioms that the matchers share."""

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Flags = NDArray[np.bool_]
Floats = NDArray[np.float32]
Hashes = NDArray[np.uint64]
Ints = NDArray[np.int64]

ODD = np.uint64(0x9E3779B97F4A7C15)
NO_INTS: Ints = np.zeros(0, np.int64)


def as_array(data: bytes) -> Bytes:
    return np.frombuffer(data, np.uint8)


def count_lines(data: bytes) -> int:
    return data.count(b"\n") if len(data) < 4096 else int(np.count_nonzero(as_array(data) == 10))


def byte_set(members: bytes) -> Flags:
    """A table that says, for each byte value, whether it is one of `members`."""
    table = np.zeros(256, bool)
    table[list(members)] = True
    return table


def eights(data: Bytes) -> Hashes:
    """A view of the eight bytes that start at each offset."""
    return np.ndarray((len(data) - 7,), "<u8", data, strides=(1,))


def mixed(values: Hashes) -> Hashes:
    """Scrambles `values` in place, one to one."""
    values ^= values >> np.uint64(32)
    values *= ODD
    values ^= values >> np.uint64(29)
    return values


def running_sum(values: Hashes) -> Hashes:
    sums = np.zeros(len(values) + 1, np.uint64)
    np.cumsum(values, out=sums[1:])
    return sums


def spread(starts: Ints, lengths: Ints) -> Ints:
    """Every index of the given ranges, one range after another."""
    indices: Ints = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())
    return indices


def stretches(flags: Flags) -> tuple[Ints, Ints]:
    """The starts and ends of the stretches of True."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return edges[0::2], edges[1::2]


class HashSet:
    """Distinct 64-bit hashes, each known by its rank, and looked up a whole array at a time."""

    def __init__(self, ascending: Hashes) -> None:
        self.keys = ascending
        # A Bloom filter, small enough to stay in the cache, turns most strangers away.
        self._bits = min(max(len(ascending).bit_length() + 4, 14), 24)
        self._maybe = np.zeros(1 << self._bits, bool)
        for which in range(2):
            self._maybe[self._slots(ascending, which)] = True

    def _slots(self, hashes: Hashes, which: int) -> Ints:
        return ((hashes << np.uint64(self._bits) if which else hashes) >> np.uint64(64 - self._bits)).view(
            np.int64
        )

    def likely(self, hashes: Hashes) -> Ints:
        """The indices of those of `hashes` that are members, and of a very few others."""
        at = self._maybe.take(self._slots(hashes, 0), mode="clip").nonzero()[0]
        return at.compress(self._maybe.take(self._slots(hashes.take(at), 1), mode="clip"))

    def find(self, hashes: Hashes) -> tuple[Ints, Ints]:
        """The indices of those of `hashes` that are members, and their ranks."""
        at = self.likely(hashes)
        if not len(at):
            return at, at
        wanted = hashes[at]
        ranks = self._ranks(wanted)
        present = self.keys.take(ranks, mode="clip") == wanted
        return at[present], ranks[present]

    def _ranks(self, wanted: Hashes) -> Ints:
        if min(len(self.keys), 8 * len(wanted)) < 4096:
            return np.searchsorted(self.keys, wanted)
        # In order, one search warms the cache for the next.
        order = np.argsort(wanted)
        ranks = np.empty(len(wanted), np.int64)
        ranks[order] = np.searchsorted(self.keys, wanted[order])
        return ranks


class HashMap:
    """From a hash to the values filed under it, of which the first `most` are kept."""

    def __init__(self, keys: Hashes, values: Ints, most: int | None = None) -> None:
        order = np.argsort(keys, kind="stable")
        keys = keys[order]
        first = np.ones(len(keys), bool)
        first[1:] = keys[1:] != keys[:-1]
        self._set = HashSet(keys[first])
        self._bounds = np.append(np.flatnonzero(first), len(keys)).astype(np.int32)
        self._values = values[order].astype(np.int32)
        self._most = most

    def find(self, hashes: Hashes) -> tuple[Ints, Ints]:
        """Pairs of an index into `hashes` and a value filed under that hash."""
        at, ranks = self._set.find(hashes)
        if not len(at):
            return at, at
        starts = self._bounds[ranks].astype(np.int64)
        counts = self._bounds[ranks + 1] - starts
        if self._most:
            counts = np.minimum(counts, self._most)
        return np.repeat(at, counts), self._values[spread(starts, counts)].astype(np.int64)
