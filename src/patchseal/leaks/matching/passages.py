"""Recognises an excerpt of keyed data that holds few bits: plain phrases, enums and small numbers.

Other data of the same schema matches such a passage by chance, but then goes on with other values. A passage
with nothing of the schema around it, except more of the secret, was cut out of the secret.
"""

import re

import numpy as np

from patchseal.leaks.arrays import Flags
from patchseal.leaks.decoding.words import Words, letters_of
from patchseal.leaks.matching.corpus import Corpus
from patchseal.leaks.matching.matches import Matches

# Run benchmarks/leaks after changing any of these.
LEAST_WORDS = 8
_LEAST_BYTES = 140
_LEAST_BYTES_IF_ONE_SIDE = 165
_EDGE_WORDS = 4
_LEAST_KEYS = 2
_BITS_ABOVE_A_SEED = 3
_MARGIN_WORDS = 24
_NEAR_WORDS = 400
_KEY_ENDING = re.compile(rb"""(\\*["']?:)(?: ?\\*["']?-?\w+)?""")
_BETWEEN_TEXTS = re.compile(rb"[\r\n]\\*[\r\n]|\}\n\{")


class Passages:
    def __init__(self, corpus: Corpus, seed_bits: float) -> None:
        self._corpus = corpus
        self._least_bits = seed_bits + _BITS_ABOVE_A_SEED

    def among(self, matches: Matches, words: Words) -> Matches:
        """Those of `matches` that are long, of a fixture, and stand alone."""
        corpus, last = self._corpus, matches.at + matches.length - 1
        wanted: Flags = (matches.length >= LEAST_WORDS) & (matches.bits >= self._least_bits)
        wanted &= words.ends[last] - words.starts[matches.at] >= _LEAST_BYTES
        # Most chance matches break off at one value, and the secret's next key follows that.
        next_key = np.minimum(matches.position + matches.length + 1, len(corpus.hashes) - 1)
        wanted &= ~corpus.keys[next_key] | (
            corpus.hashes[next_key] != words.hashes.take(last + 2, mode="clip")
        )
        for row in np.flatnonzero(wanted).tolist():
            view, position = int(matches.view[row]), int(matches.position[row])
            wanted[row] = corpus.views[view].kind == "fixture" and self._stands_alone(
                view, position, words, int(matches.at[row]), int(last[row])
            )
        return matches.where(wanted)

    def _stands_alone(self, view: int, position: int, words: Words, first: int, last: int) -> bool:
        corpus, text = self._corpus, words.text
        near = slice(
            max(position - _NEAR_WORDS, corpus.firsts[view]), min(position + _NEAR_WORDS, corpus.ends[view])
        )
        keys = set(corpus.hashes[near][corpus.keys[near]].tolist())

        def fields(low: int, high: int) -> list[tuple[int, re.Match[bytes]]]:
            named = (index for index in range(low, high) if int(words.hashes[index]) in keys)
            found = ((index, _KEY_ENDING.match(text, words.ends[index])) for index in named)
            return [(int(words.starts[index]), ending) for index, ending in found if ending]

        start, end = int(words.starts[first]), int(words.ends[last])
        # A transcript's own keys are escaped less deeply than those of the text in it.
        endings = [ending[1] for _, ending in fields(first, last + 1)]
        size = end - start - text.count(b"\\", start, end)
        if len(endings) < _LEAST_KEYS or size < _LEAST_BYTES:
            return False
        low, high = _same_text(words, first, last)
        before, after = (
            [(at, ending.end()) for at, ending in side if ending[1] in endings]
            for side in (fields(low, first), fields(last + 1, high))
        )
        # The field in which the match breaks off has another value, unless the text is cut there.
        broken = fields(last, last + 1)
        is_cut = not broken or letters_of(text[start : broken[0][1].end()]) in corpus.letters(view)
        # Other data does not begin or end in the middle of the secret's records, so this text was cut there.
        begins_midway = not before and position > corpus.firsts[view] + _EDGE_WORDS
        ends_midway = not after and position + last - first < corpus.ends[view] - _EDGE_WORDS
        if size >= _LEAST_BYTES_IF_ONE_SIDE and (begins_midway or (ends_midway and is_cut)):
            return True
        for around in (before, after):
            if around and letters_of(text[around[0][0] : around[-1][1]]) not in corpus.letters(view):
                return False
        return is_cut


def _same_text(words: Words, first: int, last: int) -> tuple[int, int]:
    """The range of words near a match that no blank line or new message sets apart from it."""
    low, high = max(first - _MARGIN_WORDS, 0), min(last + 1 + _MARGIN_WORDS, len(words))
    for border in _BETWEEN_TEXTS.finditer(words.text, words.starts[low], words.starts[first]):
        low = words.index_at(border.end())
    if following := _BETWEEN_TEXTS.search(words.text, words.ends[last], words.ends[high - 1]):
        high = words.index_at(following.start())
    return low, high
