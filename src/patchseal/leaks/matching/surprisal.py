"""How many bits of evidence each word of a secret is: how unlikely it is to be written by chance.

Estimates err low, since an estimate that is too high raises false alarms.
"""

import numpy as np

from patchseal.leaks.arrays import ODD, Bytes, Flags, Floats, Hashes, HashSet, Ints, byte_set, mixed
from patchseal.leaks.decoding.words import Words, hash_spans

# Nobody draws a word of this many bits from a pool, or thinks of it twice.
UNIQUE_BITS = 22

# For each letter, those that often follow it in words and names.
_FOLLOWERS = """
    a:bcdfghiklmnprstuvwxyz b:abeijlorsuy c:acehiklortuy d:adegilorsuy e:abcdefghiklmnopqrstuvwxy
    f:aefilortuy g:aeghilnorsu h:aeimnortuy i:abcdefgklmnoprstvxz j:aeosu k:aeinsu l:adefiklmopstuvy
    m:abeilmopsuy n:acdefgiklnostuvy o:abcdefgijklmnoprstuvwxy p:adehiloprstuy q:u
    r:abcdefgiklmnoprstuvy s:acehiklmopqstuwy t:acehilmoprstuwy u:abcdefgilmnprst v:aeio w:aehinors
    x:aceipt y:aeilmnopst z:aeio
"""
_CODE_WORDS = b"""
    def class return assert import from as with for in if else elif not and or is none true false self cls
    lambda try except raise pass yield async await test tests pytest unittest mark parametrize raises
    fixture approx match len list dict set str int float sum all any range sorted isinstance valueerror
    typeerror keyerror assertequal asserttrue assertfalse assertraises testcase result expected actual
    value const let var function expect it describe tobe toequal require new func fn prop foo bar baz
"""
_JOINS_KEY = byte_set(b"_-")
_BATCH = 1 << 19


def _pair_bits() -> Floats:
    """The bits of a byte given the byte before it; before a word's first byte stands a zero."""
    bits = np.zeros((256, 256), np.float32)
    digits, letters = slice(48, 58), slice(97, 123)
    bits[:, digits] = 3.1
    bits[0, digits] = 2.0
    bits[:, letters] = 2.8
    bits[digits, letters] = 3.5
    bits[0, letters] = 1.5
    bits[128:, letters] = 0.6
    for entry in _FOLLOWERS.split():
        bits[ord(entry[0]), list(entry[2:].encode())] = 0.6
    bits[:, 0xC2:0xE0] = 1.2
    bits[:, 0xE0:0xE3] = 1.6
    bits[:, 0xE3:] = 2.4
    return bits


_PAIR_BITS = _pair_bits()


def bits_by_spelling(words: Words) -> tuple[Floats, Flags]:
    """Each word's bits by its characters alone, and whether it is a plain word rather than an id."""
    data, starts, ends = words.data, words.starts, words.ends
    folded = np.where(data - 65 < 26, data | 32, data)
    before = np.roll(folded, 1)
    before[starts] = 0
    bits = _PAIR_BITS.ravel().take(before.astype(np.uint16) << 8 | folded)
    # Counting, repeating and round numbers are cheap: 1234, aaaa, 0007, 1500.
    step = (folded - before).view(np.int8)
    bits[1:][(step[1:] == step[:-1]) & (np.abs(step[1:]) <= 1) & (folded[1:] < 128)] = 0.2
    bits[(folded == 48) & ((before == 48) | (before == 0))] = 0.3
    last = ends - 1
    bits[last] = np.where(folded[last] == 48, np.minimum(bits[last], 1.0), bits[last])
    spans = np.stack((starts, ends), axis=1).ravel()
    total: Floats = np.add.reduceat(bits, spans)[::2]
    digits = np.add.reduceat((data - 48 < 10).view(np.uint8), spans)[::2]
    lengths = ends - starts
    century = (data[starts].astype(np.int64) - 48) * 10 + data[starts + 1] - 48
    total[(lengths == 4) & (digits == 4) & (century == 20) & (data[starts + 2] < ord("4"))] = 1.5
    return total, (digits == 0) & ((total < 1.5 * lengths) | (lengths < 8))


def keys_among(data: Bytes, starts: Ints, ends: Ints) -> Flags:
    """Which words name a field (`"key":`, `key:`, `key=`, `<key>`) instead of giving a value."""
    after = data[ends]
    closing = ends.copy()
    for _ in range(4):
        closing += data[closing] == ord("\\")
    quoted = ((data[closing] == ord('"')) | (data[closing] == ord("'"))) & (data[closing + 1] == ord(":"))
    keys: Flags = quoted | (after == ord("=")) | ((after == ord(":")) & (data[ends + 1] - 48 >= 10))
    touching = starts[1:] == ends[:-1] + 1
    joined = (touching & _JOINS_KEY[after[:-1]]) | (starts[1:] == ends[:-1])
    spaced = joined | (touching & (after[:-1] == ord(" ")))
    before = data[starts - 1]
    tags = (before == ord("<")) | ((before == ord("/")) & (data[starts - 2] == ord("<")))
    for _ in range(3):
        keys[:-1] |= keys[1:] & joined
        quoted[:-1] |= quoted[1:] & spaced
        tags[1:] |= tags[:-1] & joined
    keys |= quoted | tags
    return keys


def code_words(hashes: Hashes) -> Flags:
    return np.isin(hashes, Words(_CODE_WORDS).hashes)


def discount_counters(bits: Floats, words: Words, owners: Ints) -> None:
    """Lowers, in place, the bits of a secret's numbers that differ only in their last digit."""
    lengths = words.ends - words.starts
    numbered = np.flatnonzero((words.data[words.ends - 1] - 48 < 10) & (lengths > 2))
    stems = hash_spans(words.data, words.starts[numbered], lengths[numbered] - 1)
    bits[numbered] = _lowered(bits[numbered], np.float32(1.5), _tally(stems ^ _salts(owners[numbered])))


def passages(hashes: Hashes, owners: Ints) -> tuple[Hashes, Floats]:
    """The hash of the eight words around each word, and how often its own secret has that passage."""
    around = np.roll(hashes, 3)
    for span in (1, 2, 4):
        around = around * (ODD + np.uint64(2 * span)) + np.roll(around, -span)
    return around, _tally(around ^ _salts(owners))


def count_sharers(around: Hashes, repeats: Floats) -> Floats:
    """For each word, about how many secrets have the passage around it."""
    sharers = _tally(around)
    sharers /= repeats
    return sharers


def discount_repeats(bits: Floats, hashes: Hashes, sharers: Floats) -> None:
    """Lowers, in place, the bits of what the secrets themselves show to be schema or enum.

    Secrets that are variants of each other would make all their words look common, so a shared
    passage counts once.
    """
    weights = np.reciprocal(sharers)
    values = max(float(weights.sum(where=bits > 0)), 2.0)
    pair_hashes = np.roll(hashes, 1)
    pair_hashes *= ODD
    pair_hashes += hashes
    pairs = _tally(pair_hashes, weights)
    del pair_hashes
    seen = _tally(hashes, weights)
    for start in range(1, len(bits), _BATCH):
        part = slice(start, start + _BATCH)
        before = seen[start - 1 :][: len(bits[part])]
        alone = _lowered(bits[part], np.log2(values / np.maximum(seen[part] - 1, 1e-3)), seen[part])
        after = _lowered(bits[part], np.log2(before / np.maximum(pairs[part] - 1, 1e-3)), pairs[part])
        bits[part] = np.minimum(alone, after)


def drop_boilerplate(bits: Floats, plain: Flags, sharers: Floats, starts: Ints) -> None:
    """Drops what three secrets share from those that have enough of their own. They begin at `starts`."""
    shared = sharers > 2.5
    has_own = np.add.reduceat(bits * ~shared, starts) > 0.3 * np.add.reduceat(bits, starts)
    bits[shared & (np.repeat(has_own, np.diff(starts, append=len(bits))) | (plain & (sharers > 8)))] = 0


def _salts(owners: Ints) -> Hashes:
    return mixed(owners.astype(np.uint64) + np.uint64(1))


def _lowered(bits: Floats, worth: Floats | np.float32, seen: Floats) -> Floats:
    """A word seen n times keeps one n-th of what it has above its frequency's `worth`."""
    excess = np.maximum(bits - np.maximum(worth, 0), 0)
    return (bits - excess + excess / np.maximum(seen, 1)).astype(np.float32)


def _tally(keys: Hashes, weights: Floats | None = None) -> Floats:
    """For each key, how often it occurs, or the sum of its weights."""
    ordered = np.sort(keys)
    again = ordered[1:] == ordered[:-1]
    again[1:] &= ~again[:-1].copy()
    repeated = HashSet(ordered[1:][again])
    del ordered, again
    totals = np.ones(len(keys), np.float32) if weights is None else weights.copy()
    ranks = np.full(len(keys), len(repeated.keys), np.int32)
    sums = np.zeros(len(repeated.keys) + 1, np.float32)
    for start in range(0, len(keys), _BATCH):
        at, found = repeated.find(keys[start : start + _BATCH])
        ranks[start + at] = found
        sums += np.bincount(found, totals[start + at], len(sums))
    for start in range(0, len(keys), _BATCH):
        part = slice(start, start + _BATCH)
        np.copyto(totals[part], sums[ranks[part]], where=ranks[part] < len(repeated.keys))
    return totals
