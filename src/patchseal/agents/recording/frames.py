"""The file format of a recording, and reading it back.

After the first line come frames. A frame is one line of JSON; `pieces` and `reply` frames are followed by
their bytes and a line feed. Each request repeats the conversation, so a request is a list of numbered
pieces, and a piece is stored only once. All bytes lie in the file as they were sent, so a search of the
file finds whatever any request held.
"""

import os
from collections.abc import Iterator
from typing import BinaryIO

import msgspec
from msgspec import Struct

NAME = b"patchseal recording "
FIRST_LINE = NAME + b"1\n"
_LONGEST_FRAME_LINE = 4 << 20


class _Frame(Struct, frozen=True, tag_field="frame", omit_defaults=True):
    pass


class Pieces(_Frame, frozen=True, tag="pieces"):
    """The next pieces, end to end. With a `base`, the first begins with `keep` bytes of that piece."""

    sizes: tuple[int, ...]
    base: int | None = None
    keep: int = 0


class Request(_Frame, frozen=True, tag="request"):
    exchange: int
    method: str
    path: str
    pieces: tuple[tuple[int, int], ...]
    """The body, as ranges of piece numbers."""


class Reply(_Frame, frozen=True, tag="reply"):
    exchange: int
    status: int
    size: int


class Fault(_Frame, frozen=True, tag="fault"):
    reason: str


class End(_Frame, frozen=True, tag="end"):
    pass


Frame = Pieces | Request | Reply | Fault | End


class _Stored(Struct, frozen=True):
    offset: int
    size: int
    base: int | None = None
    keep: int = 0


class Recording:
    """An index of a recording. Bodies are read from `file` when they are asked for."""

    def __init__(self, file: BinaryIO) -> None:
        self.requests: list[Request] = []
        self.faults: list[str] = []
        self.is_finished = False
        self._file = file
        self._pieces: list[_Stored] = []
        self._replies: dict[int, _Stored] = {}
        for frame, offset in _frames(file):
            self._index(frame, offset)
        self.requests.sort(key=lambda request: request.exchange)

    def _index(self, frame: Frame, offset: int) -> None:
        self.is_finished = isinstance(frame, End)
        if isinstance(frame, Pieces):
            base, keep = frame.base, frame.keep
            for size in frame.sizes:
                is_earlier = base is not None and 0 <= base < len(self._pieces)
                self._pieces.append(
                    _Stored(offset, size, base, keep) if is_earlier else _Stored(offset, size)
                )
                offset, base = offset + size, None
        elif isinstance(frame, Request):
            if all(0 <= start < end <= len(self._pieces) for start, end in frame.pieces):
                self.requests.append(frame)
            else:
                self.faults.append("a request names pieces that are not there")
        elif isinstance(frame, Reply):
            self._replies[frame.exchange] = _Stored(offset, frame.size)
        elif isinstance(frame, Fault):
            self.faults.append(frame.reason)

    def piece_size(self, number: int) -> int:
        return self._pieces[number].keep + self._pieces[number].size

    def piece(self, number: int) -> bytes:
        stored, wanted, parts = self._pieces[number], self.piece_size(number), []
        while True:
            parts.append(self._read(stored, wanted - stored.keep))
            if stored.base is None:
                return b"".join(reversed(parts))
            stored, wanted = self._pieces[stored.base], min(wanted, stored.keep)

    def body(self, request: Request) -> bytes:
        return b"".join(self.piece(number) for span in request.pieces for number in range(*span))

    def reply(self, request: Request, limit: int) -> bytes:
        """The first `limit` bytes of the reply; none where no reply came."""
        stored = self._replies.get(request.exchange)
        return self._read(stored, limit) if stored else b""

    def _read(self, stored: _Stored, limit: int) -> bytes:
        self._file.seek(stored.offset)
        return self._file.read(max(min(stored.size, limit), 0))


def _frames(file: BinaryIO) -> Iterator[tuple[Frame, int]]:
    """Each frame with the offset of its bytes, up to the first that is damaged or cut off."""
    end, decoder = file.seek(0, os.SEEK_END), msgspec.json.Decoder(Frame)
    file.seek(len(FIRST_LINE))
    while line := file.readline(_LONGEST_FRAME_LINE):
        try:
            frame = decoder.decode(line)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            return
        sizes = (
            frame.sizes if isinstance(frame, Pieces) else (frame.size,) if isinstance(frame, Reply) else ()
        )
        offset = file.tell()
        if not line.endswith(b"\n") or min(sizes, default=0) < 0 or offset + sum(sizes) > end:
            return
        yield frame, offset
        file.seek(offset + sum(sizes) + bool(sizes))
