"""Writing a recording.

Invariants:
- No header and no query string is written, and a credential that a body repeats is masked.
- Only a recording in which every write succeeded gets its `end` frame.
"""

import contextlib
import hashlib
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

import msgspec

from patchseal.agents.recording.body import MAX_IN_MEMORY, Body, UnreadableBodyError
from patchseal.agents.recording.frames import FIRST_LINE, End, Fault, Frame, Pieces, Reply, Request

# A shorter one is a placeholder, such as "none", which honest text may well contain.
SHORTEST_CREDENTIAL = 12
_MOST_CREDENTIALS = 64
_MOST_PIECES_IN_A_BODY = 20_000
_MOST_PIECES_REMEMBERED = 200_000
_LONG_PIECE = 16 << 10
# A piece that goes on from an earlier one repeats this much of it, so that no copy is cut in two.
_OVERLAP = 4 << 10
_FIELDS = msgspec.json.Decoder(dict[str, msgspec.Raw])
_ELEMENTS = msgspec.json.Decoder(list[msgspec.Raw])


class Recorder:
    """Not thread-safe. Only creating it raises OSError; a later failure is kept in `failure`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.failure: str | None = None
        self._file = path.open("xb")
        self._file.write(FIRST_LINE)
        self._file.flush()
        self._credentials: deque[bytes] = deque(maxlen=_MOST_CREDENTIALS)
        self._numbers: dict[bytes, int] = {}
        self._count = 0
        self._long_pieces: deque[tuple[int, bytes]] = deque(maxlen=4)

    def never_store(self, credentials: Iterable[bytes]) -> None:
        for credential in credentials:
            if len(credential) >= SHORTEST_CREDENTIAL and credential not in self._credentials:
                self._credentials.append(credential)

    def request(self, exchange: int, method: str, path: str, body: Body) -> None:
        with self._writing("request", body):
            if body.size > MAX_IN_MEMORY:
                numbers = [self._store_huge(body)]
            else:
                numbers = self._store(_split(b"".join(body.chunks(self._credentials))))
            for credential in self._credentials:
                path = path.replace(credential.decode("latin-1"), "*")
            self._write(Request(exchange, method, path, _ranges(numbers)))

    def reply(self, exchange: int, status: int, body: Body) -> None:
        with self._writing("reply", body):
            self._write(Reply(exchange, status, body.size), body.chunks(self._credentials))

    def close(self) -> None:
        with self._noting_failure(), self._file:
            if self.failure is None:
                self._write(End())

    @contextlib.contextmanager
    def _writing(self, what: str, body: Body) -> Iterator[None]:
        with contextlib.closing(body):
            with self._noting_failure():
                try:
                    body.decode()
                except UnreadableBodyError as error:
                    self._write(Fault(f"a {what} could not be read: {error}"))
            with self._noting_failure():
                yield
                self._file.flush()

    @contextlib.contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.failure = self.failure or error.strerror or "output error"

    def _write(self, frame: Frame, chunks: Iterable[bytes | memoryview] | None = None) -> None:
        if self.failure is None:
            self._file.write(msgspec.json.encode(frame) + b"\n")
            if chunks is not None:
                self._file.writelines(chunks)
                self._file.write(b"\n")

    def _number_of(self, digest: bytes) -> tuple[int, bool]:
        """The piece's number, and whether it is new."""
        if digest in self._numbers:
            return self._numbers[digest], False
        if len(self._numbers) >= _MOST_PIECES_REMEMBERED:
            self._numbers.clear()
        self._numbers[digest] = self._count
        self._count += 1
        return self._count - 1, True

    def _store_huge(self, body: Body) -> int:
        digest = hashlib.sha256()
        for chunk in body.chunks(self._credentials):
            digest.update(chunk)
        number, is_new = self._number_of(digest.digest())
        if is_new:
            self._write(Pieces((body.size,)), body.chunks(self._credentials))
        return number

    def _store(self, pieces: list[memoryview]) -> list[int]:
        """Neighbours that are new share a frame, so that the file has them as the request did."""
        numbers: list[int] = []
        frames: list[tuple[int | None, int, list[memoryview]]] = []
        follows_new = False
        for piece in pieces:
            number, is_new = self._number_of(hashlib.sha256(piece).digest())
            numbers.append(number)
            if is_new:
                base, keep = self._shared_start(number, piece)
                if keep or not follows_new:
                    frames.append((base, keep, []))
                frames[-1][2].append(piece[keep:])
            follows_new = is_new
        for base, keep, stored in frames:
            self._write(Pieces(tuple(map(len, stored)), base, keep), stored)
        return numbers

    def _shared_start(self, number: int, piece: memoryview) -> tuple[int | None, int]:
        """For an agent that keeps its conversation in one growing text: the piece that this one extends."""
        if len(piece) < _LONG_PIECE:
            return None, 0
        recent = self._long_pieces
        common, base = max(((_common_length(old, piece), base) for base, old in recent), default=(0, 0))
        recent.append((number, bytes(piece)))
        while sum(len(old) for _, old in recent) > MAX_IN_MEMORY:
            recent.popleft()
        return (base, common - _OVERLAP) if common >= 2 * _OVERLAP else (None, 0)


def _split(body: bytes) -> list[memoryview]:
    """Cuts a JSON object around each element of its lists: the messages, and the tools."""
    cuts, at = [0], 0
    with contextlib.suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        for value in _FIELDS.decode(body).values():
            if (
                memoryview(value)[0] != ord("[")
                or len(elements := _ELEMENTS.decode(value)) > _MOST_PIECES_IN_A_BODY
            ):
                continue
            # Wherever a cut falls the pieces add up to the body, so a wrong guess costs only room.
            start = body.find(memoryview(value)[:256], at)
            for index, element in enumerate(elements if start >= 0 else ()):
                at = max(body.find(memoryview(element)[:1], at if index else start + 1), at)
                cuts += (at, at + len(element)) if index == 0 else (at + len(element),)
                at += len(element)
    bounds = sorted({*(cut for cut in cuts if cut < len(body)), len(body)})
    return [memoryview(body)[start:end] for start, end in pairwise(bounds)]


def _common_length(one: bytes, other: memoryview) -> int:
    low, high = 0, min(len(one), len(other))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if one.startswith(other[low:middle], low) else (low, middle - 1)
    return low


def _ranges(numbers: list[int]) -> tuple[tuple[int, int], ...]:
    ranges: list[tuple[int, int]] = []
    for number in numbers:
        start = ranges.pop()[0] if ranges and ranges[-1][1] == number else number
        ranges.append((start, number + 1))
    return tuple(ranges)
