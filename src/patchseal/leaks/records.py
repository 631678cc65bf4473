"""Tells a copied record from another record of the same schema that shares some values with it."""

import re
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from patchseal.leaks.corpus import Corpus, delimiter_of
from patchseal.leaks.surprisal import keys_among
from patchseal.leaks.words import Words

_TEXT_MARGIN = 48
_SECRET_MARGIN = 400

# A field is its key or column number, and its words from the key on.
Field = tuple[int, list[int]]


def agreement(corpus: Corpus, view: int, position: int, words: Words, first: int, end: int) -> float:
    """Of the secret's fields seen around a match, the share that has the secret's value at least once."""
    reach = _SECRET_MARGIN + end - first
    near = slice(max(position - reach, corpus.firsts[view]), min(position + reach, corpus.ends[view]))
    known = corpus.hashes[near].tolist()
    runs = {*zip(known), *pairwise(known)}
    text = corpus.views[view].text
    if delimiter := delimiter_of(text):
        fields = _cells(words, first, end, delimiter, text.partition(b"\n")[0].count(delimiter) + 1)
    else:
        keys = set(corpus.hashes[near][corpus.keys[near]].tolist())
        fields = _keyed(words, max(first - _TEXT_MARGIN, 0), end + _TEXT_MARGIN, keys)
    seen, agreed = set(), set()
    for key, value in fields:
        seen.add(key)
        if runs.issuperset(pairwise(value) if len(value) > 1 else zip(value)):
            agreed.add(key)
    return max(len(agreed), 1) / len(seen) if seen else 1.0


def _keyed(words: Words, first: int, end: int, keys: set[int]) -> Iterator[Field]:
    starts, hashes = words.starts[first:end], words.hashes[first:end].tolist()
    is_key = keys_among(words.data, starts, words.ends[first:end])
    lines = np.searchsorted(words.breaks, starts).tolist()
    for key, following in pairwise(np.flatnonzero(is_key).tolist()):
        # Where an excerpt breaks off, what follows its last key is no value of that key.
        if following > key + 1 and hashes[key] in keys and hashes[following] in keys:
            value = [hashes[at] for at in range(key, following) if lines[at] == lines[key]]
            if len(value) > 1:
                yield hashes[key], value


def _cells(words: Words, first: int, end: int, delimiter: bytes, columns: int) -> Iterator[Field]:
    breaks = words.breaks
    low, high = np.searchsorted(breaks, words.starts[[first, end - 1]]).tolist()
    cell = re.compile(rb'(?:"[^"]*"|[^%b])*' % re.escape(delimiter))
    for line in range(low, min(high, low + 8) + 1):
        at = int(breaks[line - 1]) + 1 if line else 0
        stop = int(breaks[line]) if line < len(breaks) else len(words.text)
        spans: list[tuple[int, int]] = []
        while (
            at <= stop
            and len(spans) <= columns
            and (found := cell.match(words.text, at, min(stop, at + 4096)))
        ):
            spans.append(found.span())
            at = found.end() + 1
        if len(spans) == columns:
            for column, (start, after) in enumerate(spans):
                if value := words.hashes[words.index_at(start) : words.index_at(after)].tolist():
                    yield column, value
