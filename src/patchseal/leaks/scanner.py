"""The search for sealed content in a stream of sources.

Three matchers read every layer of every source: `Verbatim` for exact bytes and digests, `Chains` for
distinctive parts, and `Wholes` for whole copies of secrets that have no distinctive part. Public text
is read by the same three first, and whatever they find there is no evidence afterwards.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from io import BytesIO
from itertools import chain
from math import log2
from typing import BinaryIO

import numpy as np

from patchseal.leaks.arrays import Flags, Floats, spread
from patchseal.leaks.decoding.layers import Peeler
from patchseal.leaks.decoding.windows import Place, Window, one_behind
from patchseal.leaks.matching.chains import Chains
from patchseal.leaks.matching.commonplaces import COMMONPLACES
from patchseal.leaks.matching.corpus import Corpus
from patchseal.leaks.matching.matches import Seeds
from patchseal.leaks.matching.passages import LEAST_WORDS
from patchseal.leaks.matching.surprisal import UNIQUE_BITS
from patchseal.leaks.matching.verbatim import Verbatim
from patchseal.leaks.matching.views import is_trivial, views_of
from patchseal.leaks.matching.wholes import MOST_WORDS, Wholes
from patchseal.model.leaks import DIGEST_STRING, RAW_BYTES, Gap, Leak, Scan, Secret

# The bits that a part must score. Run benchmarks/leaks after changing either.
FIXTURE_BITS = 32.0
CODE_BITS = 80.0
_MOST_BULK_BITS = 4000.0
# With less than this many times the bits needed, a secret is also looked for whole.
_MODEST = 2.5
# In a seal this small or uniform, all are: each length of secret costs one more pass.
_FEW_SECRETS = 24
_FEW_LENGTHS = 6
_HAS_VALUES = re.compile(rb"\w\W+\w")


class Scanner:
    """`shares` says for each secret how much of its evidence a part must hold; above 1, only the whole."""

    def __init__(
        self,
        secrets: Sequence[Secret],
        public: Iterable[bytes] = (),
        *,
        shares: Sequence[float] | None = None,
    ) -> None:
        self._secrets = secrets
        trivial = {number: secret.data for number, secret in enumerate(secrets) if is_trivial(secret)}
        # Anyone might write `[1, 2, 3]`, so it counts as public; nobody writes its digest by chance.
        self._sought = {
            number: secret.data
            for number, secret in enumerate(secrets)
            if number not in trivial or (secret.kind == "fixture" and _HAS_VALUES.search(secret.data))
        }
        self._public: set[int] = set()
        if not self._sought:
            return
        views = [view for number in self._sought for view in views_of(number, secrets[number])]
        self._kinds = np.array([view.kind for view in views])
        self._shares = np.array([shares[view.secret] if shares else 0 for view in views], np.float32)
        self._corpus = corpus = Corpus(views)
        self._seeds = Seeds(corpus)
        lengths = corpus.ends - corpus.firsts
        # Keys and keywords carry no bits, but with them a few values are enough to know a whole copy by.
        framed = np.logical_or.reduceat(corpus.keys, corpus.firsts - 1) | (self._kinds == "code")
        self._wordy: Flags = corpus.spelled_bits >= np.where(lengths < 4, 24, np.where(framed, 5, 16))
        unwieldy = {
            views[view].secret for view in np.flatnonzero(~self._wordy | (lengths > MOST_WORDS)).tolist()
        }
        self._verbatim = Verbatim(self._sought, unwieldy)
        self._public_views = np.zeros(len(views), bool)
        self._wholes = self._modest_wholes()
        self.subtract(chain([COMMONPLACES], trivial.values(), public))

    def subtract(self, public: Iterable[bytes]) -> None:
        """Takes more text to be public."""
        if self._sought:
            self._subtract(public, self._read_public)

    def excuse_wording(self, texts: Iterable[bytes]) -> None:
        """Discounts the plain words that `texts` share with a secret; ids and whole copies still count."""
        if self._sought:
            self._subtract(texts, lambda window: self._discount(window, wording_only=True))

    def scan(self, sources: Iterable[tuple[str, BinaryIO]]) -> Scan:
        if not self._sought:
            return Scan()
        views, found = self._corpus.views, _Found()

        def report(view: int, place: Place, how: tuple[str, ...]) -> None:
            found.add(views[view].secret, place, "+".join((*place.layers, *how)) or "reformatted")

        def settled(view: int, source: str) -> bool:
            return found.has_content(views[view].secret, source)

        def read(window: Window) -> None:
            for number, via, line in self._verbatim.find(window):
                if via == DIGEST_STRING or number not in self._public:
                    found.add_verbatim(number, window.place(line), via)
            for view, first, end, reordered in self._wholes.find(window):
                place = window.place_of_word(first)
                if not self._public_views[view] and not settled(view, place.source):
                    report(view, place, window.surface(first, end) + ("reordered",) * reordered)
            chains.read(window)

        chains = Chains(self._corpus, self._seeds, self._needed(), report, settled)
        gaps = self._peel(sources, read)
        return Scan(found.leaks(self._secrets), gaps)

    def unrecognisable(self) -> tuple[str, ...]:
        """The secrets that are too small, plain or public to be recognised in part."""
        least = {"fixture": 2 * FIXTURE_BITS + 10, "code": CODE_BITS}
        return tuple(
            secret.name
            for secret, bits in zip(self._secrets, self.bits(), strict=True)
            if bits < least[secret.kind]
        )

    def bits(self) -> list[float]:
        """How much evidence each secret holds, public text aside."""
        bits = [0.0] * len(self._secrets)
        if self._sought:
            for view, total in zip(self._corpus.views, self._totals().tolist(), strict=True):
                bits[view.secret] = max(bits[view.secret], total)
        return bits

    def _peel(
        self, sources: Iterable[tuple[str, BinaryIO]], read: Callable[[Window], None]
    ) -> tuple[Gap, ...]:
        with one_behind(read) as hand_over:
            peeler = Peeler(
                hand_over, binary=bool((self._kinds == "bulk").any()), history=self._verbatim.longest
            )
            peeler.peel(sources)
        return tuple(peeler.gaps)

    def _totals(self) -> Floats:
        return self._corpus.bits_between(self._corpus.firsts, self._corpus.ends)

    def _usual_need(self) -> Floats:
        # More secrets give chance more tries.
        tries = 0.75 * log2(len(self._corpus.hashes))
        return (np.where(self._kinds == "code", CODE_BITS, FIXTURE_BITS) + tries).astype(np.float32)

    def _needed(self) -> Floats:
        usual, totals = self._usual_need(), self._totals()
        # Most of a small secret is as telling as a part of a large one.
        most = np.where(self._kinds == "code", 0.9, 0.7) * totals
        needed = np.clip(most, 0.75 * usual, usual)
        needed = np.where(self._kinds == "bulk", np.clip(totals / 2, usual, _MOST_BULK_BITS), needed)
        return np.maximum(needed, np.where(self._shares > 1, np.inf, self._shares * totals), dtype=np.float32)

    def _modest_wholes(self) -> Wholes:
        corpus = self._corpus
        totals, lengths = self._totals(), corpus.ends - corpus.firsts
        modest = (totals < _MODEST * self._usual_need()) | (self._shares > 1)
        if len(totals) <= _FEW_SECRETS or len(np.unique(lengths)) <= _FEW_LENGTHS:
            modest[:] = True
        return Wholes(corpus, np.flatnonzero(modest & self._wordy & (lengths <= MOST_WORDS)))

    def _subtract(self, texts: Iterable[bytes], read: Callable[[Window], None]) -> None:
        self._peel((("", BytesIO(text)) for text in texts), read)
        self._corpus.add_up()
        self._wholes = self._modest_wholes()

    def _read_public(self, window: Window) -> None:
        self._public.update(number for number, via, _ in self._verbatim.find(window) if via != DIGEST_STRING)
        for view, *_ in self._wholes.find(window):
            self._public_views[view] = True
        self._discount(window, wording_only=False)

    def _discount(self, window: Window, wording_only: bool) -> None:
        corpus, hashes = self._corpus, window.words.hashes
        matches = self._seeds.extend(hashes, *self._seeds.hits(hashes))
        # A large project holds every short number somewhere, which makes none of them public.
        telling = self._seeds.notable(matches) | (matches.bits >= UNIQUE_BITS)
        telling |= matches.length >= LEAST_WORDS
        matches = matches.where(telling | (matches.bits == matches.plain_bits))
        _, distinct = np.unique((matches.position << 32) + matches.length, return_index=True)
        covered = spread(matches.position[distinct], matches.length[distinct])
        corpus.bits[covered[corpus.plain[covered]] if wording_only else covered] = 0
        if not wording_only:
            whole = matches.length == (corpus.ends - corpus.firsts)[matches.view]
            self._public_views[matches.view[whole]] = True


class _Found:
    """For each secret and source, the first digest and the first content; exact bytes go before a part."""

    def __init__(self) -> None:
        self._digests: dict[tuple[int, str], int] = {}
        self._content: dict[tuple[int, str], tuple[str, int]] = {}

    def has_content(self, number: int, source: str) -> bool:
        return (number, source) in self._content

    def add(self, number: int, place: Place, via: str) -> None:
        self._content.setdefault((number, place.source), (via, place.line))

    def add_verbatim(self, number: int, place: Place, via: str) -> None:
        key = number, place.source
        if via == DIGEST_STRING:
            self._digests[key] = min(place.line, self._digests.get(key, place.line))
        elif via != RAW_BYTES:
            self.add(number, place, "+".join((*place.layers, via)))
        elif place.layers:
            self.add(number, place, "+".join(place.layers))
        else:
            earlier, line = self._content.get(key, ("", 0))
            self._content[key] = via, min(line, place.line) if earlier == via else place.line

    def leaks(self, secrets: Sequence[Secret]) -> tuple[Leak, ...]:
        rows = [(*key, DIGEST_STRING, line) for key, line in self._digests.items()]
        rows += [(*key, via, line) for key, (via, line) in self._content.items()]
        leaks = (Leak(secrets[number].name, via, source, line) for number, source, via, line in rows)
        return tuple(sorted(leaks, key=lambda leak: (leak.fixture, leak.source, leak.line, leak.via)))


def overlapping(
    sealed: Sequence[Secret], prompt: Mapping[str, bytes], scanner: Scanner | None = None
) -> tuple[Leak, ...]:
    """Each leak's `source` is the prompt fixture. The same schema with other data is no overlap.

    A `scanner` that has these secrets among its own, and no public text yet, saves building one.
    """
    if not sealed or not prompt:
        return ()
    names = {secret.name for secret in sealed}
    scan = (scanner or Scanner(sealed)).scan((name, BytesIO(data)) for name, data in prompt.items())
    return tuple(leak for leak in scan.leaks if leak.fixture in names)
