"""Finds the line numbers and file names that viewers and grep put before each line."""

import numpy as np

from patchseal.leaks.arrays import ODD, Bytes, Flags, Hashes, Ints, byte_set, eights, spread

_MOST_WORDS = 16
# aider's model history puts the speaker before each line.
_ROLES = (b"USER ", b"SYSTEM ", b"ASSISTAN")
# A backslash is the start of an escaped tab; 0xE2 that of an arrow or a box-drawing bar.
_AFTER_NUMBER = byte_set(b"\t:|- \\\xe2")


def outside_prefixes(data: Bytes, starts: Ints, ends: Ints, hashes: Hashes, breaks: Ints) -> Flags | None:
    """Which words belong to the lines themselves, or None if all do.

    A prefix ends in a number that is one more than the last line's, or in `.ext:` as the last line's
    did. Secrets lose such columns too, which costs nothing: they tell one file from no other.
    """
    if not len(breaks) or not len(starts):
        return None
    after = data[ends]
    numbers = np.flatnonzero(data[ends - 1] - 48 < 10)
    numbers = numbers[_AFTER_NUMBER[after[numbers]] & (data[starts[numbers]] - 48 < 10)]
    # After a backslash, only a tab sets a number off; its run has 1, 2, 4 or 8 of them.
    tabbed = (data[np.add.outer(ends[numbers], [1, 2, 4, 8])] == 9).any(axis=1)
    numbers = numbers[tabbed | (after[numbers] != ord("\\"))]
    colons = np.flatnonzero(after == ord(":"))
    names = colons[(data[starts[colons] - 1] == ord(".")) & (data[starts[colons]] > 57)]

    # The first word of each line that has one.
    firsts = np.concatenate(([0], np.searchsorted(starts, breaks)))
    firsts = firsts[np.diff(firsts, append=-1) != 0]
    end = ends[numbers]
    tens = np.where(end - starts[numbers] > 1, data[end - 2].astype(np.int64) - 48, 0)
    count = tens * 10 + data[end - 1] - 48
    lengths = np.zeros(len(firsts), np.int64)
    for last_words, values, step in ((names, np.zeros_like(names), 0), (numbers, count, 1)):
        lines, found = _repeating(last_words, values, step, firsts, hashes)
        np.maximum.at(lengths, lines, found)
    opening = eights(data)[starts[firsts[firsts < len(starts)]]]
    for role in _ROLES:
        spoken = np.flatnonzero(
            opening << np.uint64(64 - 8 * len(role)) == int.from_bytes(role.rjust(8, b"\0"), "little")
        )
        lengths[spoken] = np.maximum(lengths[spoken], 1)
    if not lengths.any():
        return None
    kept = np.ones(len(starts), bool)
    kept[spread(firsts, lengths)] = False
    return kept


def _repeating(last_words: Ints, values: Ints, step: int, firsts: Ints, hashes: Hashes) -> tuple[Ints, Ints]:
    """The lines whose prefix a neighbouring line repeats with its value `step` away, and its length."""
    lines = np.searchsorted(firsts, last_words, "right") - 1
    places = last_words - firsts[lines]
    near = np.flatnonzero(places < _MOST_WORDS)
    near = near[np.argsort(places[near].astype(np.uint8), kind="stable")]
    last_words, values, lines, places = last_words[near], values[near], lines[near], places[near]
    before = np.where(places > 0, hashes[last_words - 1], np.uint64(0)) * ODD
    if not step:
        before += hashes[last_words]
    follows = (np.diff(lines) == 1) & (np.diff(places) == 0) & (before[1:] == before[:-1])
    follows &= np.diff(values) % 100 == step
    chosen = np.flatnonzero(follows)
    chosen = np.concatenate((chosen, chosen + 1))
    return lines[chosen], places[chosen] + 1
