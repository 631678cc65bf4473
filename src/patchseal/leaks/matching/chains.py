"""Adds up matches into evidence that a distinctive part of a secret was copied.

A chain's score is the bits of its matches, less the bits needed to say where each next one lies in
the text and in the secret. So a copy scores high however it was cut up or reordered, and chance
matches, which lie anywhere, cancel out.
"""

from collections import defaultdict, deque
from collections.abc import Callable
from math import log2
from typing import NamedTuple, cast

import numpy as np
from msgspec.structs import replace

from patchseal.leaks.arrays import Floats
from patchseal.leaks.decoding.windows import OVERLAP, Place, Window
from patchseal.leaks.matching.corpus import Corpus
from patchseal.leaks.matching.matches import Matches, Seeds
from patchseal.leaks.matching.passages import Passages
from patchseal.leaks.matching.pools import Pools
from patchseal.leaks.matching.records import contradictions
from patchseal.leaks.matching.surprisal import UNIQUE_BITS

_REMEMBERED = 10
# Words further apart than this belong to different messages.
_APART = 64
# Beyond this, only a continuation or an id adds to a chain: in enough text, any value turns up.
_FAR = 256
# One phrase alone may be a message of the program, which the agent has read in its source.
_LONE_PHRASE = 0.65
# Honest tests resemble each other in their bodies; one that agrees from its name on counts extra.
_WHOLE_TEST = 1.5

Report = Callable[[int, Place, tuple[str, ...]], None]


class Link(NamedTuple):
    """The end of a chain. `at`, `end` and `first` count words since the scan began."""

    score: float
    plain: float
    at: int
    end: int
    position: int
    first: int
    shape: str
    before: "Link | None"


class Chains:
    """One scan's chains. `settled(view, source)` says that no more evidence is wanted."""

    def __init__(
        self,
        corpus: Corpus,
        seeds: Seeds,
        needed: Floats,
        report: Report,
        settled: Callable[[int, str], bool],
    ) -> None:
        self._corpus, self._seeds, self._needed = corpus, seeds, needed
        self._report, self._settled = report, settled
        self._recent: dict[int, deque[Link]] = defaultdict(lambda: deque(maxlen=_REMEMBERED))
        self._best: dict[int, Link] = {}
        self._pools = Pools(corpus)
        self._passages = Passages(corpus, seeds.bits)
        self._by_part = np.isfinite(needed)
        self._leaked = np.zeros(len(corpus.views), bool)
        self._words_read = 0

    def read(self, window: Window) -> None:
        words = window.words
        old = words.index_at(window.old)
        base = self._words_read - old
        self._words_read = base + len(words)
        at, positions = self._seeds.hits(words.hashes)
        rare = ~self._pools.exhausted(positions)
        if not rare.any():
            return
        matches = self._seeds.extend(words.hashes, at[rare], positions[rare])
        # A match near the end waits for the next window, which shows what follows it.
        low = words.index_at(window.old - OVERLAP // 2)
        high = len(words) if window.final else words.index_at(len(window.text) - OVERLAP // 2)
        matches = matches.where(
            (matches.at < high) & ((matches.at >= low) | (matches.at + matches.length >= old))
        )
        self._leaked[:] = False
        passages = self._passages.among(matches, words)
        passages = passages.where(self._by_part[passages.view])
        matches = self._pools.discounted(matches, words.hashes)
        matches = matches.where(self._seeds.notable(matches))
        tests = self._corpus.bits_of_tests_within(matches.position, matches.position + matches.length)
        self._follow(window, replace(matches, bits=matches.bits + _WHOLE_TEST * tests), base)
        self._pools.forget_last(self._leaked)
        for view, first, length in np.column_stack((passages.view, passages.at, passages.length)).tolist():
            self._report(
                view, window.place_of_word(first), (*window.surface(first, first + length), "excerpt")
            )

    def _follow(self, window: Window, matches: Matches, base: int) -> None:
        columns = (getattr(matches, column).tolist() for column in matches.__struct_fields__)
        for source, view, at, position, length, bits, plain in zip(
            window.sources_of(matches.at), *columns, strict=True
        ):
            if self._settled(view, source):
                self._leaked[view] = True
                continue
            alone = Link(bits, plain, base + at, base + at + length, position, base + at, "", None)
            link = self._linked(view, alone)
            if link.score >= self._needed[view] and not self._holds_telling_id(view, link):
                link = self._weighed(view, link, window, base)
            if link.score >= self._needed[view]:
                self._conclude(view, link, window, base)
                continue
            self._recent[view].append(link)
            best = self._best.get(view)
            if not best or link.score >= best.score - log2(1 + abs(link.at - best.end)) / 4:
                self._best[view] = link

    def _linked(self, view: int, new: Link) -> Link:
        """`new` as the end of the chain that it adds most to."""
        best = new
        is_code = self._corpus.views[view].kind == "code"
        for last in (*self._recent[view], self._best.get(view)):
            if last is None or last.score + new.score <= best.score or new.at < last.end:
                continue
            apart, skipped = new.at - last.end, new.position - (last.position + last.end - last.at)
            plain, shape = new.plain, last.shape
            if 0 <= skipped <= 1:
                cost = 0.5 + skipped + log2(1 + apart)
                shape = shape or "split"
            elif apart > _FAR and new.score - new.plain < UNIQUE_BITS:
                continue
            else:
                # Words come from small pools more often than ids do, so out of order they count less.
                plain, shape = plain / 2, "values"
                cost = 1 + plain + log2((1 + apart) * (1 + abs(skipped)))
            score = last.score + new.score - (2 * cost if is_code and skipped else cost)
            if score > best.score and not _repeats(new, last):
                first = last.first if apart <= _APART else new.at
                best = Link(score, last.plain + plain, new.at, new.end, new.position, first, shape, last)
        return best

    def _holds_telling_id(self, view: int, link: Link) -> bool:
        """Whether the chain's long ids would be a leak alone. No values around them can undo that."""
        bits, each = 0.0, cast("Link | None", link)
        while each and bits < self._needed[view]:
            span = slice(each.position, each.position + each.end - each.at)
            ids = self._corpus.bits[span][~self._corpus.plain[span]]
            if ids.max(initial=0) >= UNIQUE_BITS:
                bits += float(ids[ids >= UNIQUE_BITS / 3].sum())
            each = each.before
        return bool(bits >= self._needed[view])

    def _weighed(self, view: int, link: Link, window: Window, base: int) -> Link:
        """Discounts a chain that lies in a record whose other fields have other values."""
        if self._corpus.views[view].kind != "fixture" or link.score > 8 * self._needed[view]:
            return link
        first, end = link.at - base, link.end - base
        against = contradictions(self._corpus, view, link.position, window.words, first, end)
        ids = max(link.score - link.plain, 0)
        plain = (link.score - ids) / 3**against
        if (
            not link.before
            and not self._corpus.keys[link.position + 1 : link.position + end - first - 1].any()
        ):
            plain *= _LONE_PHRASE
        return link._replace(score=ids / min(2**against, 5) + plain, plain=plain)

    def _conclude(self, view: int, link: Link, window: Window, base: int) -> None:
        first = max(link.first - base, 0)
        whole = link.end - link.at >= self._corpus.ends[view] - self._corpus.firsts[view] - 2
        shape = link.shape or ("" if whole else "excerpt")
        surface = window.surface(first, link.end - base)
        self._report(view, window.place_of_word(first), (*surface, shape) if shape else surface)
        self._leaked[view] = True
        self._recent.pop(view, None)
        self._best.pop(view, None)


def _repeats(new: Link, chain: Link | None) -> bool:
    """Whether the chain has counted the middle of this match already, or `new` holds one of its own."""
    length = new.end - new.at
    while chain:
        other = chain.end - chain.at
        common = min(new.position + length, chain.position + other) - max(new.position, chain.position)
        if common > 0 and 3 * common >= min(length, other):
            return True
        chain = chain.before
    return False
