"""A stretch of one layer's bytes, and the way back from it to a bundle file and line."""

import re
from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property

import numpy as np
from msgspec import Struct

from patchseal.leaks.arrays import Ints, as_array
from patchseal.leaks.decoding.words import Words

OVERLAP = 1 << 14

_SURFACES = (
    ("utf-16", re.compile(rb"(?:[ -~]\x00){4}")),
    ("percent-encoded", re.compile(rb"(?:%[0-9A-Fa-f]{2}[^%]{0,24}){3}")),
    ("html-escaped", re.compile(rb"(?:&(?:quot|amp|lt|gt|#\w+);[^&]{0,48}){2}")),
    ("json-escaped", re.compile(rb'\\["nu]')),
)


class Source:
    """One bundle file, with the counts that the limit on expansion needs."""

    __slots__ = ("expanded", "name", "size")

    def __init__(self, name: str) -> None:
        self.name = name
        self.size = self.expanded = 0


class Origin(Struct, frozen=True):
    """Where a stream came from. `line` is None while the stream's own lines are the file's."""

    source: Source
    layers: tuple[str, ...] = ()
    line: int | None = None

    @property
    def is_encoded(self) -> bool:
        return "base64" in self.layers or "hex" in self.layers

    def inside(self, layer: str, lines_before: int | None = None) -> "Origin":
        line = self.line if self.line is not None or lines_before is None else lines_before + 1
        return Origin(self.source, (*self.layers, layer), line)


class Place(Struct, frozen=True):
    source: str
    line: int
    layers: tuple[str, ...]


class Window:
    """`raw` is the bytes as they came and `text` the same unescaped.

    Each begins with the end of the window before: `old_raw` and `old` bytes of it. Lines are counted
    from the start of `text`.
    """

    def __init__(
        self,
        raw: bytes,
        text: bytes,
        last: "Window | None",
        origins: list[tuple[int, Origin]],
        final: bool,
        history: int,
    ) -> None:
        self.raw: bytes
        self.text: bytes
        raw_tail, tail = (last.raw[-OVERLAP:], last.text[-OVERLAP:]) if last else (b"", b"")
        self.raw, self.old_raw = raw_tail + raw, len(raw_tail)
        self.text, self.old = tail + text, len(tail)
        self.final = final
        self.words = Words(self.text)
        lines_before: int = last._first_line + len(last.words.line_feeds) if last else 0
        self._first_line: int = lines_before - tail.count(b"\n")
        self._raw_shift = tail.count(b"\n") - raw_tail.count(b"\n")
        self._origins = origins
        # The blocks before this one, as far back as the longest secret reaches.
        self._blocks: list[bytes] = [*last._blocks, raw] if last else [raw]
        while len(self._blocks) > 1 and sum(map(len, self._blocks[1:-1])) >= history:
            del self._blocks[0]

    def origins(self) -> list[Origin]:
        return [origin for _, origin in self._origins]

    def origins_still_needed(self) -> list[tuple[int, Origin]]:
        lines = max(self.text.count(b"\n", -OVERLAP), self.raw.count(b"\n", -OVERLAP))
        return self._origins[self._rank(len(self.words.line_feeds) - lines) :]

    def _rank(self, line: int) -> int:
        return max(bisect_right(self._origins, self._first_line + line, key=lambda entry: entry[0]) - 1, 0)

    def _locate(self, line: int) -> tuple[Origin, int]:
        first, origin = self._origins[self._rank(line)]
        return origin, self._first_line + line - first

    def origin_inside(self, layer: str, line: int) -> Origin:
        origin, lines_before = self._locate(line)
        return origin.inside(layer, lines_before)

    def place(self, line: int) -> Place:
        origin, lines_before = self._locate(line)
        return Place(origin.source.name, origin.line or lines_before + 1, origin.layers)

    def place_of_word(self, index: int) -> Place:
        return self.place(self.words.line_at(int(self.words.starts[index])))

    def sources_of(self, indices: Ints) -> list[str]:
        """The name of the source that each of the given words lies in."""
        lines = np.searchsorted(self.words.line_feeds, self.words.starts[indices]) + self._first_line
        ranks = np.searchsorted([first for first, _ in self._origins[1:]], lines, "right")
        return [self._origins[rank][1].source.name for rank in ranks.tolist()]

    def borders(self) -> list[int]:
        """The offsets in `text` at which one stream ends and another begins."""
        feeds = self.words.line_feeds
        lines = np.array([first - self._first_line - 1 for first, _ in self._origins[1:]], np.int64)
        offsets: list[int] = feeds[lines[(lines >= 0) & (lines < len(feeds))]].tolist()
        return offsets

    @cached_property
    def _raw_feeds(self) -> Ints:
        return np.flatnonzero(as_array(self.raw) == 10)

    def line_of_raw(self, offset: int) -> int:
        return int(np.searchsorted(self._raw_feeds, offset)) + self._raw_shift

    def raw_ends_with(self, data: bytes, end: int) -> bool:
        """Whether `data`, which may be longer than the window, ends at the offset `end`."""
        if len(data) <= end:
            return self.raw.endswith(data, 0, end)
        known = b"".join(self._blocks)
        return known.endswith(data, 0, len(known) - (len(self.raw) - end))

    def surface(self, first: int, end: int) -> tuple[str, ...]:
        """How the words from `first` to `end` were written, judged from the raw bytes near them."""
        start, stop = int(self.words.starts[first]), int(self.words.ends[end - 1])
        raw = self.raw[self._raw_offset(start) : self._raw_offset(stop) + 1][:4096]
        names = [name for name, sign in _SURFACES if sign.search(raw)]
        return (*names, "line-prefixed") if self.words.had_prefixes(first, end) else tuple(names)

    def _raw_offset(self, offset: int) -> int:
        """Lines correspond exactly; within a line the offset is in proportion."""
        line = self.words.line_at(offset)
        start, end = _line_bounds(self.words.line_feeds, line, len(self.text))
        raw_start, raw_end = _line_bounds(self._raw_feeds, line - self._raw_shift, len(self.raw))
        return raw_start + (offset - start) * (raw_end - raw_start) // max(end - start, 1)


@contextmanager
def one_behind(read: Callable[[Window], None]) -> Iterator[Callable[[Window], None]]:
    """Has a second thread read the windows, in order, while this one prepares the next."""
    pending: deque[Future[None]] = deque()

    def hand_over(window: Window) -> None:
        pending.append(reader.submit(read, window))
        if len(pending) > 2:
            pending.popleft().result()

    with ThreadPoolExecutor(1) as reader:
        yield hand_over
        for reading in pending:
            reading.result()


def _line_bounds(feeds: Ints, line: int, size: int) -> tuple[int, int]:
    line = min(max(line, 0), len(feeds))
    return int(feeds[line - 1]) + 1 if line else 0, int(feeds[line]) if line < len(feeds) else size
