"""Tells a copied record from another record of the same schema that shares some values with it."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from patchseal.leaks.decoding.words import Words
from patchseal.leaks.matching.corpus import Corpus, delimiter_of
from patchseal.leaks.matching.surprisal import keys_among

_TEXT_MARGIN = 48
_SECRET_MARGIN = 400
_MOST_ROWS = 8
# A value that begins with this many of the secret's words is the secret's, cut short.
_OPENING = 5
_BRACKET = re.compile(rb"[][{}]")
_LAST_FIELD = re.compile(rb"""\\*["']: ?(?:[-\d.]+|(\\*["'])[^"']*\1)[\s\\]*\}""")

Pairs = set[tuple[int, int]]


class Field(NamedTuple):
    """`key` is a key's hash or a column's number. `inner` fields share a record with the match."""

    key: int
    agrees: bool
    inner: bool


def contradictions(corpus: Corpus, view: int, position: int, words: Words, first: int, end: int) -> float:
    """How many of the secret's fields are seen around a match, but never with the secret's value.

    A field beyond a bracket may belong to a wrapper, and counts less the more fields agree.
    """
    reach = _SECRET_MARGIN + end - first
    near = slice(max(position - reach, corpus.firsts[view]), min(position + reach, corpus.ends[view]))
    known = corpus.hashes[near].tolist()
    pairs, keys = set(pairwise(known)), set(corpus.hashes[near][corpus.keys[near]].tolist())
    text = corpus.views[view].text
    if delimiter := delimiter_of(text):
        columns = text.count(delimiter, 0, text.index(b"\n")) + 1
        header = slice(corpus.firsts[view], corpus.firsts[view] + 3 * columns)
        keys |= set(corpus.hashes[header][corpus.keys[header]].tolist())
        fields = [
            *_cells(words, first, end, pairs, delimiter, columns),
            *_keyed(words, first, end, pairs, keys, {*known}),
        ]
    else:
        fields = list(_keyed(words, first, end, pairs, keys, set()))
    agreed = {field.key for field in fields if field.agrees}
    inner = {field.key for field in fields if field.inner} - agreed
    outer = {field.key for field in fields} - agreed - inner
    return len(inner) + len(outer) * 2 / max(len(agreed), 2)


def _keyed(
    words: Words, first: int, end: int, pairs: Pairs, keys: set[int], anywhere: set[int]
) -> Iterator[Field]:
    """The fields near a match, within its message. The words in `anywhere` may begin any value."""
    text, start, stop = words.text, int(words.starts[first]), int(words.ends[end - 1])
    low, high = max(first - _TEXT_MARGIN, 0), min(end + _TEXT_MARGIN, len(words))
    is_escaped = b'\\"' in text[max(start - 4, 0) : stop + 4]
    next_message = b"\n" if is_escaped else b"}\n{"
    low = max(low, words.index_at(text.rfind(next_message, words.starts[low], start)))
    if (boundary := text.find(next_message, stop, words.ends[high - 1])) >= 0:
        high = words.index_at(boundary)
    starts, hashes = words.starts[low:high], words.hashes[low:high].tolist()
    is_key = keys_among(words.data, starts, words.ends[low:high])
    lines = words.breaks.searchsorted(starts).tolist()
    for key, following in pairwise([*np.flatnonzero(is_key).tolist(), len(hashes)]):
        if hashes[key] not in keys or not (
            value := [hashes[at] for at in range(key + 1, following) if lines[at] == lines[key]]
        ):
            continue
        begins = (hashes[key], value[0]) in pairs or value[0] in anywhere
        agrees = begins and pairs.issuperset(pairwise(value[:_OPENING]))
        # Where an excerpt breaks off, what follows its last key is no value of that key.
        closed = following < len(hashes) and hashes[following] in keys
        if agrees or closed or _LAST_FIELD.match(text, words.ends[low + key]):
            at = int(starts[key])
            between = (at, start) if at < start else (stop, at)
            yield Field(hashes[key], agrees, not _BRACKET.search(text, *between))


def _cells(
    words: Words, first: int, end: int, pairs: Pairs, delimiter: bytes, columns: int
) -> Iterator[Field]:
    """The cells of the whole rows that a match touches."""
    breaks = words.breaks
    low, high = breaks.searchsorted(words.starts[[first, end - 1]]).tolist()
    cell = re.compile(rb'(?:"[^"]*"|[^%b])*' % re.escape(delimiter))
    for line in range(max(low, high - _MOST_ROWS), high + 1):
        start = int(breaks[line - 1]) + 1 if line else 0
        row = words.text[start : breaks[line] if line < len(breaks) else None][:8192]
        bounds = [0]
        while bounds[-1] <= len(row) and (found := cell.match(row, bounds[-1])):
            bounds.append(found.end() + 1)
        if len(bounds) != columns + 1 or b'":' in row or re.search(rb'"[]}]', row):
            continue
        edges = words.starts.searchsorted(np.array(bounds) + start).tolist()
        hashes = [0, *words.hashes[edges[0] : edges[-1]].tolist(), 0]
        for column, (at, after) in enumerate(pairwise(edges)):
            if after > at:
                # The cell with a word to either side: a lone number is known only by its neighbours.
                known = [pair in pairs for pair in pairwise(hashes[at - edges[0] : after - edges[0] + 2])]
                yield Field(column, any(known) and all(known[1:-1][:_OPENING]), True)
