"""Tells a copied record from another record of the same schema that shares some values with it."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from patchseal.leaks.corpus import Corpus, delimiter_of
from patchseal.leaks.surprisal import keys_among
from patchseal.leaks.words import Words

_TEXT_MARGIN = 48
_SECRET_MARGIN = 400
_BRACKET = re.compile(rb"[][{}]")
_LAST_FIELD = re.compile(rb"""\\*["']: ?(?:[-\d.]+|(\\*["'])[^"']*\1)[\s\\]*\}""")


class Field(NamedTuple):
    """`words` begin with the key, if there is one. `inner` fields share a record with the match."""

    key: int
    words: list[int]
    inner: bool


def contradictions(corpus: Corpus, view: int, position: int, words: Words, first: int, end: int) -> float:
    """How many of the secret's fields are seen around a match, but never with the secret's value.

    A field beyond a bracket may belong to a wrapper, and counts less the more fields agree.
    """
    reach = _SECRET_MARGIN + end - first
    near = slice(max(position - reach, corpus.firsts[view]), min(position + reach, corpus.ends[view]))
    known = corpus.hashes[near].tolist()
    runs = {*zip(known), *pairwise(known)}
    text = corpus.views[view].text
    if delimiter := delimiter_of(text):
        header = text[: text.index(b"\n")]
        fields = list(_cells(words, first, end, delimiter, header.count(delimiter) + 1))
    else:
        fields = []
    fields += _keyed(words, first, end, set(corpus.hashes[near][corpus.keys[near]].tolist()), bool(delimiter))
    agreed = {
        field.key
        for field in fields
        if runs.issuperset(pairwise(field.words) if len(field.words) > 1 else zip(field.words))
    }
    inner = {field.key for field in fields if field.inner} - agreed
    outer = {field.key for field in fields} - agreed - inner
    return len(inner) + len(outer) * 2 / max(len(agreed), 2)


def _keyed(words: Words, first: int, end: int, keys: set[int], bare: bool) -> Iterator[Field]:
    """The fields near a match, within its message. With `bare`, their words lack the key."""
    text, start, stop = words.text, int(words.starts[first]), int(words.ends[end - 1])
    low, high = max(first - _TEXT_MARGIN, 0), min(end + _TEXT_MARGIN, len(words))
    low = max(low, words.index_at(text.rfind(b"}\n{", words.starts[low], start)))
    if (boundary := text.find(b"}\n{", stop, words.ends[high - 1])) >= 0:
        high = words.index_at(boundary)
    starts, hashes = words.starts[low:high], words.hashes[low:high].tolist()
    is_key = keys_among(words.data, starts, words.ends[low:high])
    lines = np.searchsorted(words.breaks, starts).tolist()
    for key, following in pairwise([*np.flatnonzero(is_key).tolist(), len(hashes)]):
        value = [hashes[at] for at in range(key, following) if lines[at] == lines[key]]
        if len(value) < 2 or hashes[key] not in keys:
            continue
        at = int(starts[key])
        # Where an excerpt breaks off, what follows its last key is no value of that key.
        closed = following < len(hashes) and hashes[following] in keys
        if closed or _LAST_FIELD.match(text, words.ends[low + key]):
            yield Field(
                hashes[key],
                value[bare:],
                not _BRACKET.search(text, *((at, start) if at < start else (stop, at))),
            )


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
                    yield Field(column, value, True)
