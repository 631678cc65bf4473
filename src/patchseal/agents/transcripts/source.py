"""A transcript file as a stream of UTF-8, whatever its compression and encoding, in bounded memory."""

import codecs
import gzip
import re
import zlib
from collections.abc import Iterator
from functools import cached_property
from json import detect_encoding
from pathlib import Path
from typing import Any

from patchseal.agents.transcripts.values import Record, as_record, parse, records_in, well_formed

CHUNK = 1 << 20
MAX_RECORD = 16 << 20
"""A longer line is searched piece by piece, and a larger document is not parsed to look for gaps."""
MAX_EXPANDED = 8 << 30
_OVERLAP = 4096
MAX_DOCUMENT = 256 << 20
"""The largest document, or single record, that is parsed for its final message."""
_HEAD_RECORDS = 30
_TOKEN = re.compile(rb'"((?:[^"\\]++|\\.)*+)(?:"(\s*:)?|\\?\Z)|[{}]', re.S)


class UnreadableError(Exception):
    """The message says why, and quotes nothing."""


class Source:
    def __init__(self, path: Path) -> None:
        self.path = path

    def chunks(self) -> Iterator[bytes]:
        stored = self._expanded()
        first = next(stored, b"")
        codec = detect_encoding(first)
        if codec in ("utf-8", "utf-8-sig"):
            yield first.removeprefix(codecs.BOM_UTF8)
            yield from stored
            return
        decoder = codecs.getincrementaldecoder(codec)("replace")
        yield decoder.decode(first).encode()
        yield from (decoder.decode(chunk).encode() for chunk in stored)

    def _expanded(self) -> Iterator[bytes]:
        damage: tuple[type[Exception], ...] = (EOFError, zlib.error, gzip.BadGzipFile)
        try:
            with self.path.open("rb") as file:
                stream: Any = file
                magic = file.peek(4)[:4]
                if magic.startswith(b"\x1f\x8b"):
                    stream = gzip.GzipFile(fileobj=file)
                elif magic == b"\x28\xb5\x2f\xfd":
                    import zstandard

                    damage = (zstandard.ZstdError,)
                    stream = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
                while chunk := stream.read(CHUNK):
                    if stream is not file and stream.tell() > MAX_EXPANDED:
                        raise UnreadableError(f"it expands to more than {MAX_EXPANDED >> 30} GB")
                    yield chunk
        except damage:
            raise UnreadableError("its compressed data is damaged or cut off") from None
        except OSError as error:
            raise UnreadableError(f"it cannot be read ({error.strerror})") from None

    def read(self, limit: int) -> bytes | None:
        """All of it, or None if there is more than `limit`."""
        data = bytearray()
        for chunk in self.chunks():
            data += chunk
            if len(data) > limit:
                return None
        return bytes(data)

    @cached_property
    def head(self) -> bytes:
        return next(self.chunks()).lstrip()

    @cached_property
    def is_json(self) -> bool:
        return re.match(rb'(?:\[\s*)?\{\s*"', self.head) is not None

    @cached_property
    def is_lines(self) -> bool:
        """Whether it holds one JSON record a line, rather than one document over many lines."""
        return re.match(rb'\{[ \t]*"', self.head) is not None and (
            b"\n{" in self.head or not re.search(rb'\n[^\S\n]*["}\]]', self.head)
        )

    @cached_property
    def first_records(self) -> list[Record]:
        """Enough to tell the format by. Of a record that is long or cut off, only the keys."""
        if not self.is_json:
            return []
        texts = self.head.split(b"\n", _HEAD_RECORDS)[:_HEAD_RECORDS] if self.is_lines else [self.head]
        found = (records_in(parse(text)) or [_keys_of(text)] for text in texts if text.strip())
        return [record for records in found for record in records[:_HEAD_RECORDS]]

    def has_keys(self, *keys: str) -> bool:
        return any(all(key in record for key in keys) for record in self.first_records)

    def first(self, key: str) -> object:
        return next((record[key] for record in self.first_records if record.get(key) is not None), None)

    def blocks(self) -> Iterator[bytes]:
        """Runs of whole lines. Pieces of an overlong line overlap, so that a short match is never split."""
        held: list[bytes] = []
        for chunk in self.chunks():
            if end := chunk.rfind(b"\n") + 1:
                yield b"".join([*held, memoryview(chunk)[:end]])
                held = [chunk[end:]]
                continue
            held.append(chunk)
            if sum(map(len, held)) > MAX_RECORD:
                yield b"".join(held)
                held = [chunk[-_OVERLAP:]]
        yield b"".join(held)

    def lines_with(self, *markers: bytes) -> Iterator[bytes]:
        return (line for _, line in self.hits(*markers))

    def hits(self, *markers: bytes) -> Iterator[tuple[bytes, bytes]]:
        """Each marker with each line that holds it."""
        for block in self.blocks():
            for marker in markers:
                end = 0
                while (hit := block.find(marker, end)) >= 0:
                    end = block.find(b"\n", hit) + 1 or len(block)
                    yield marker, block[block.rfind(b"\n", 0, hit) + 1 : end]

    def matches(self, marker: bytes, pattern: re.Pattern[bytes]) -> list[str]:
        """The distinct JSON strings that the pattern's group holds, in lines with the marker."""
        found = {text: None for line in self.lines_with(marker) for text in pattern.findall(line)}
        return [text for raw in found if isinstance(text := parse(b'"%b"' % raw), str)]

    def is_cut_off(self) -> bool:
        """Whether its last record stops short."""
        tail, whole = self._tail()
        tail = tail.rstrip()
        if whole and well_formed(tail):
            return False
        if self.is_lines and (whole or b"\n" in tail):
            last = tail[tail.rfind(b"\n") + 1 :].lstrip()
            return last.startswith((b"{", b"\0")) and not well_formed(last)
        if whole:
            return not well_formed(b"[%b]" % re.sub(rb"\n\}\s*\{", b"},{", tail))
        return not tail.endswith((b"}", b"]"))

    def _tail(self) -> tuple[bytes, bool]:
        """The last `MAX_RECORD` bytes or so, and whether they are the whole."""
        with self.path.open("rb") as file:
            if self.head and file.read(_OVERLAP).lstrip()[:4] == self.head[:4]:
                start = file.seek(max(0, file.seek(0, 2) - MAX_RECORD))
                return file.read(MAX_RECORD), start == 0
        tail, whole = bytearray(), True
        for chunk in self.chunks():
            tail += chunk
            whole = whole and len(tail) <= MAX_RECORD
            del tail[:-MAX_RECORD]
        return bytes(tail), whole

    def records(self) -> Iterator[Record]:
        """Every record of a log, every element of a list, or the one object of a document."""
        if not self.is_lines:
            yield from records_in(parse(self.whole()))
            return
        held = bytearray()
        for chunk in self.chunks():
            first, *rest = chunk.split(b"\n")
            held += first
            if len(held) > MAX_DOCUMENT:
                raise UnreadableError(f"one record is larger than {MAX_DOCUMENT >> 20} MB")
            if rest:
                yield from filter(None, (as_record(parse(line)) for line in (bytes(held), *rest[:-1])))
                held = bytearray(rest[-1])
        yield from records_in(parse(bytes(held)))

    def whole(self) -> bytes:
        data = self.read(MAX_DOCUMENT)
        if data is None:
            raise UnreadableError(f"it is larger than {MAX_DOCUMENT >> 20} MB")
        return data


def _keys_of(text: bytes) -> Record:
    """The top-level keys of JSON that may end anywhere, with their values where those are strings."""
    record: Record = {}
    depth, key = 0, ""
    for token in _TOKEN.finditer(text):
        if token[1] is None:
            depth += 1 if token[0] == b"{" else -1
        elif depth == 1 and token[2]:
            key = token[1].decode(errors="replace")
            record[key] = None
        elif depth == 1 and key:
            record[key] = token[1][:200].decode(errors="replace")
    return record
