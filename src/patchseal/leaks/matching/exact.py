"""Finds thousands of exact byte strings in one pass."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from patchseal.leaks.arrays import ODD, Hashes, HashMap, as_array, eights, mixed, running_sum

LONGEST = 2048

# A needle covers this many aligned eight-byte pieces of the text, wherever it lies.
_SPANS = (24, 7, 3, 1)
_CHOICES = 6
_CASE = np.uint64(0x2020202020202020)


class Needles:
    """Needles of at most `LONGEST` bytes. Those in `caseless` are lower case and match either case."""

    def __init__(self, needles: Sequence[bytes], caseless: frozenset[int] = frozenset()) -> None:
        self._needles = needles
        self._numbers: dict[tuple[bytes, bool], list[int]] = defaultdict(list)
        by_span: dict[int, list[int]] = defaultdict(list)
        for number, needle in enumerate(needles):
            self._numbers[needle, number in caseless].append(number)
            by_span[next((span for span in _SPANS if len(needle) >= 8 * span + 7), 0)].append(number)
        self._short = by_span.pop(0, [])
        self._anchors = {span: self._choose_anchors(numbers, span) for span, numbers in by_span.items()}

    def find(self, text: bytes) -> Iterator[tuple[int, int]]:
        """Pairs of a needle's number and an offset at which it stands."""
        for number in self._short:
            at = text.find(self._needles[number])
            while at >= 0:
                yield number, at
                at = text.find(self._needles[number], at + 1)
        if not self._anchors:
            return
        sums = running_sum(mixed(np.frombuffer(text, "<u8", len(text) // 8) | _CASE))
        for span, anchors in self._anchors.items():
            pieces, shapes = anchors.find(sums[span:] - sums[:-span])
            starts = pieces * 8 - shapes % LONGEST
            for at, length in zip(starts.tolist(), (shapes // LONGEST).tolist(), strict=True):
                if at >= 0 and len(seen := text[at : at + length]) == length:
                    for key in ((seen, False), (seen.lower(), True)):
                        yield from ((number, at) for number in self._numbers.get(key, ()))

    def _choose_anchors(self, numbers: list[int], span: int) -> HashMap:
        """For each needle and alignment, the stretch that the fewest other needles share."""
        lengths = np.array([len(self._needles[number]) for number in numbers])[:, None, None]
        alignments = np.arange(8)[None, :, None]
        room = (lengths - 8 * span - alignments) // 8
        offsets = alignments + 8 * (room * np.arange(_CHOICES) // (_CHOICES - 1))
        places = offsets + (np.cumsum(lengths).reshape(-1, 1, 1) - lengths)
        pieces = eights(as_array(b"".join(self._needles[number] for number in numbers)))
        hashes: Hashes = np.zeros(offsets.shape, np.uint64)
        for piece in range(span):
            hashes += mixed(pieces[places + 8 * piece] | _CASE)
        slots = (hashes >> np.uint64(64 - hashes.size.bit_length())).view(np.int64)
        best = np.bincount(slots.ravel())[slots].argmin(axis=2)[:, :, None]
        keys = np.take_along_axis(hashes, best, 2).ravel()
        shapes = (np.take_along_axis(offsets, best, 2) + lengths * LONGEST).ravel()
        # Needles that share an anchor, its offset and their length need only one look.
        _, distinct = np.unique(keys * ODD + shapes.view(np.uint64), return_index=True)
        return HashMap(keys[distinct], shapes[distinct])
