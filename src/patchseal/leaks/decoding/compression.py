"""Recognises compressed data by its first bytes, and opens it a bounded piece at a time."""

import bz2
import lzma
import re
import struct
import zlib
from collections.abc import Callable, Iterator
from typing import Any

from msgspec import Struct

HEADER_BYTES = 32

_PIECE = 1 << 20
_MOST_MEMORY = 128 << 20
_ZIP = b"PK\x03\x04"
_ZLIB = (b"\x78\x01", b"\x78\x5e", b"\x78\x9c", b"\x78\xda")
_CLOSED = {
    b"7z\xbc\xaf\x27\x1c": "7z",
    b"Rar!\x1a\x07": "rar",
    b"\x04\x22\x4d\x18": "lz4",
    b"\x1f\x9d\x90": "compress",
    b"LZIP\x01": "lzip",
    b"\xff\x06\x00\x00sNaPpY": "snappy",
}
# Each mark, after a byte of it that text does not hold: one byte is much quicker to rule out.
_MARKS = (
    (b"\x1f", re.compile(rb"\x1f\x8b\x08[\x00-\x1f]")),
    (b"\xfd", re.compile(rb"\x28\xb5\x2f\xfd")),
    (b"\xfd", re.compile(rb"\xfd7zXZ\x00")),
    (b"\x03", re.compile(_ZIP)),
    (b"\x00", re.compile(rb"BZh[1-9]1AY&SY")),
)
OPENINGS = (b"\x1f\x8b\x08", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", _ZIP, b"BZh", *_ZLIB, *_CLOSED)


class CorruptError(Exception):
    """The data does not go on as its format says."""


class Inflater:
    """One compressed stream. `rest` is None until its end is reached, then the bytes after it.

    `sure` says that its header is too particular to have been met by chance.
    """

    def __init__(self, name: str, engine: Any, skip: int = 0, sure: bool = True) -> None:
        self.name, self.sure = name, sure
        self.rest: bytes | None = None
        self._engine, self._skip = engine, skip

    def feed(self, data: bytes) -> Iterator[bytes]:
        skipped = min(self._skip, len(data))
        self._skip -= skipped
        # The first slices are small, so that a fault further on does not take their output with it.
        at, step = skipped, 256
        while at < len(data):
            yield from self._drain(data[at : at + step])
            at += step
            if self._engine.eof:
                self.rest = self._engine.unused_data + data[at:]
                return
            # zstandard cannot bound its output, and a byte of it can stand for 32 KiB.
            step = step if self.name == "zstd" else min(step * 2, 1 << 16)

    def _drain(self, data: bytes) -> Iterator[bytes]:
        engine = self._engine
        try:
            if self.name == "zstd":
                yield engine.decompress(data)
                return
            while True:
                piece = engine.decompress(data, _PIECE)
                yield piece
                if engine.eof or len(piece) < _PIECE:
                    return
                data = getattr(engine, "unconsumed_tail", b"")
        except _faults(self.name) as error:
            raise CorruptError from error


class Unreadable(Struct, frozen=True):
    reason: str


def _faults(name: str) -> tuple[type[Exception], ...]:
    if name == "zstd":
        import zstandard

        return (zstandard.ZstdError,)
    return zlib.error, lzma.LZMAError, OSError


def _zstd() -> Any:
    import zstandard

    return zstandard.ZstdDecompressor(max_window_size=_MOST_MEMORY).decompressobj()


_ENGINES: dict[int, tuple[str, Callable[[], Any]]] = {
    0x1F: ("gzip", lambda: zlib.decompressobj(31)),
    0x28: ("zstd", _zstd),
    0xFD: ("xz", lambda: lzma.LZMADecompressor(memlimit=_MOST_MEMORY)),
    0x42: ("bzip2", bz2.BZ2Decompressor),
    0x78: ("zlib", zlib.decompressobj),
}


def marks_in(data: bytes, at_start: bool) -> list[int]:
    """The offsets at which something compressed may begin. Short marks count only at the very start."""
    offsets = [found.start() for rare, mark in _MARKS if rare in data for found in mark.finditer(data)]
    if at_start and data.startswith(OPENINGS) and 0 not in offsets:
        is_text = data.startswith(b"BZh") and data[4:10] != b"1AY&SY"
        offsets += [] if is_text else [0]
    return sorted(offsets)


def opened(head: bytes, at_start: bool) -> Inflater | Unreadable | None:
    """What to do with the data at a mark. None where it needs no opening, or the mark was chance."""
    for mark, name in _CLOSED.items():
        if head.startswith(mark):
            return Unreadable(f"{name} compression cannot be opened")
    if head.startswith(_ZIP):
        return _zip_member(head, at_start)
    name, engine = _ENGINES[head[0]]
    usual_gzip = name == "gzip" and head[8:9] in (b"\0", b"\2", b"\4") and not b"\x14" <= head[9:10] < b"\xff"
    return Inflater(name, engine(), sure=usual_gzip or name in ("xz", "bzip2"))


def _zip_member(head: bytes, at_start: bool) -> Inflater | Unreadable | None:
    """Reads a member by its own header, which needs no seeking and no directory."""
    version, flags, method, name, extra = struct.unpack_from("<4xHHH16xHH", head.ljust(HEADER_BYTES, b"\xff"))
    if version & 0xFF > 63 or method > 99 or not 0 < name < 4096:
        return Unreadable("a zip archive is corrupt") if at_start else None
    if flags & 1:
        return Unreadable("a zip member is encrypted")
    if method == 8:
        return Inflater("zip", zlib.decompressobj(-15), skip=30 + name + extra)
    if method == 12:
        return Inflater("zip", bz2.BZ2Decompressor(), skip=30 + name + extra)
    # Stored members are searched where they lie; zstd and xz members carry their own marks.
    return None if method in (0, 93, 95) else Unreadable(f"zip method {method} cannot be opened")
