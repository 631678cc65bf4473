"""Peels sources layer by layer, and hands every layer to a reader in overlapping windows.

A `Stream` takes the bytes of one source or payload, and opens whatever is compressed in them as a
further stream. A `Sheet` cuts bytes into windows, and opens whatever is encoded in them likewise.
Short streams share a sheet, so that many small files cost no more than one large one.
"""

import codecs
from collections.abc import Callable, Iterable
from json import detect_encoding
from typing import BinaryIO

from patchseal.leaks.arrays import count_lines
from patchseal.leaks.decoding import compression, fragments, payloads
from patchseal.leaks.decoding.compression import HEADER_BYTES, CorruptError, Inflater, Unreadable
from patchseal.leaks.decoding.escapes import MOST_ROUNDS, safe_cut, unescape
from patchseal.leaks.decoding.windows import OVERLAP, Origin, Source, Window
from patchseal.model.leaks import Gap

MOST_LAYERS = 12
FREE_EXPANSION = 128 << 20
MOST_EXPANSION = 100

BLOCK = 1 << 20
_BETWEEN = b"\n\n"
# Encoded text that ends this close to a window's end may go on in the next.
_OPEN_END = 256
# A mark met by chance fails before it gives this much.
_BEYOND_CHANCE = 4096
_LONGEST_ID = 96


class Peeler:
    """`binary` says that a secret is not text, so that noise has to be searched too."""

    def __init__(self, read: Callable[[Window], None], binary: bool, history: int = 0) -> None:
        self.read, self.binary, self.history = read, binary, history
        self.gaps: dict[Gap, None] = {}
        self.shared = [Sheet(self) for _ in range(MOST_LAYERS + 1)]

    def peel(self, sources: Iterable[tuple[str, BinaryIO]]) -> None:
        for name, file in sources:
            source = Source(name)
            stream = Stream(self, Origin(source))
            try:
                while block := file.read(BLOCK):
                    source.size += len(block)
                    stream.write(block)
            except OSError as error:
                self.gap(stream.origin, f"it could not be read ({error.strerror or 'input error'})")
            stream.close()
        for sheet in self.shared:
            sheet.close()

    def gap(self, origin: Origin, reason: str) -> None:
        self.gaps[Gap(origin.source.name, reason)] = None

    def open(self, origin: Origin) -> "Stream | None":
        if len(origin.layers) > MOST_LAYERS:
            self.gap(origin, f"it is encoded more than {MOST_LAYERS} layers deep")
            return None
        return Stream(self, origin)

    def pour(self, origin: Origin, data: bytes) -> None:
        if stream := self.open(origin):
            stream.write(data)
            stream.close()

    def affords(self, origin: Origin, size: int) -> bool:
        """Counts `size` decoded bytes against the source's limit."""
        source = origin.source
        source.expanded += size
        if source.expanded <= FREE_EXPANSION + MOST_EXPANSION * source.size:
            return True
        self.gap(
            origin, f"it expands to over {FREE_EXPANSION >> 20} MiB plus {MOST_EXPANSION} times its size"
        )
        return False


class Stream:
    def __init__(self, peeler: Peeler, origin: Origin) -> None:
        self.origin = origin
        self._peeler = peeler
        self._waiting = b""
        self._sheet: Sheet | None = None
        self._unpacker = Unpacker(peeler, origin)
        self._wide: tuple[codecs.IncrementalDecoder, Stream] | None = None

    def write(self, data: bytes) -> None:
        if self.origin.layers and not self._peeler.affords(self.origin, len(data)):
            return
        self._waiting += data
        if len(self._waiting) >= BLOCK:
            self._pass_on(final=False)

    def close(self) -> None:
        self._pass_on(final=True)

    def _pass_on(self, final: bool) -> None:
        data, self._waiting = self._waiting, b""
        if self._sheet is None:
            self._look_for_wide_text(data)
            self._sheet = self._peeler.shared[len(self.origin.layers)] if final else Sheet(self._peeler)
            self._sheet.begin(self.origin)
        self._sheet.write(data)
        if final and self._sheet is not self._peeler.shared[len(self.origin.layers)]:
            self._sheet.close()
        self._unpacker.write(data, final)
        if self._wide:
            decoder, stream = self._wide
            stream.write(decoder.decode(data, final).encode())
            if final:
                stream.close()

    def _look_for_wide_text(self, head: bytes) -> None:
        codec = detect_encoding(head)
        if codec in ("utf-16", "utf-32") and (stream := self._peeler.open(self.origin.inside(codec))):
            self._wide = codecs.getincrementaldecoder(codec)("replace"), stream


class Unpacker:
    """Opens compressed data wherever it starts in a stream, which also serves tar and zip."""

    def __init__(self, peeler: Peeler, origin: Origin) -> None:
        self._peeler, self._origin = peeler, origin
        self._held = b""
        self._offset = self._lines = 0
        self._open: tuple[Inflater, Stream] | None = None
        self._certain = self._lacks_zip_end = False
        self._given = self._last_end = 0

    def write(self, data: bytes, final: bool) -> None:
        data = self._held + data
        end = len(data) if final else max(len(data) - HEADER_BYTES, 0)
        if self._offset == 0:
            self._lacks_zip_end = data.startswith(b"PK\x03\x04")
        self._lacks_zip_end = self._lacks_zip_end and b"PK\x05\x06" not in data
        done = self._feed(data, 0, end) if self._open else 0
        for at in compression.marks_in(data, self._offset == 0):
            if done <= at < end:
                self._begin(data, at)
                done = self._feed(data, at, end) if self._open else at
        if final:
            self._finish()
            return
        self._held, self._offset = data[end:], self._offset + end
        self._lines += count_lines(data[:end])

    def _begin(self, data: bytes, at: int) -> None:
        found = compression.opened(data[at : at + HEADER_BYTES], self._offset + at == 0)
        # Among millions of hex ids, some begin as an archive does.
        may_be_id = self._origin.is_encoded and len(data) <= _LONGEST_ID
        if isinstance(found, Unreadable):
            if not may_be_id:
                self._peeler.gap(self._origin, found.reason)
        elif found:
            follows = self._offset + at == self._last_end
            # A compressed file is read as the file it holds, with that file's lines.
            line = None if follows or found.name == "zip" else self._lines + data.count(b"\n", 0, at)
            if stream := self._peeler.open(self._origin.inside(found.name, line)):
                self._open, self._given = (found, stream), 0
                is_file = follows and found.name != "zlib" and not self._origin.is_encoded
                self._certain = is_file or (found.sure and not may_be_id)

    def _feed(self, data: bytes, start: int, end: int) -> int:
        """Feeds the open stream, and returns the offset up to which `data` belonged to it."""
        assert self._open
        inflater, stream = self._open
        try:
            for piece in inflater.feed(data[start:end]):
                self._given += len(piece)
                stream.write(piece)
                if not self._peeler.affords(self._origin, 0):
                    self._shut()
                    return end
        except CorruptError:
            if self._certain or self._given > _BEYOND_CHANCE:
                self._peeler.gap(self._origin, f"{inflater.name} data is corrupt")
            self._shut()
            return start
        if inflater.rest is None:
            return end
        self._shut()
        self._last_end = self._offset + end - len(inflater.rest)
        return end - len(inflater.rest)

    def _shut(self) -> None:
        assert self._open
        self._open[1].close()
        self._open = None

    def _finish(self) -> None:
        # Encoded output that was cut short is all that the model saw; a file cut short is not.
        is_file = not self._origin.is_encoded
        if self._open:
            if is_file and (self._certain or self._given > _BEYOND_CHANCE):
                self._peeler.gap(self._origin, f"{self._open[0].name} data is cut short")
            self._shut()
        elif is_file and self._lacks_zip_end:
            self._peeler.gap(self._origin, "zip data is cut short")


class Sheet:
    def __init__(self, peeler: Peeler) -> None:
        self._peeler = peeler
        self._waiting: list[bytes] = []
        self._size = self._lines = 0
        self._origins: list[tuple[int, Origin]] = []
        self._last: Window | None = None
        # Where encoded text is still to be read from, counted back from the last window's end.
        self._unread = 0
        self._open: _Payload | None = None

    def begin(self, origin: Origin) -> None:
        if self._origins:
            self.write(_BETWEEN)
        self._origins.append((self._lines, origin))

    def write(self, data: bytes) -> None:
        self._waiting.append(data)
        self._size += len(data)
        self._lines += count_lines(data)
        if self._size >= BLOCK:
            raw = b"".join(self._waiting)
            cut = safe_cut(raw)
            self._waiting, self._size = [raw[cut:]], len(raw) - cut
            self._read(raw[:cut], final=False)

    def close(self) -> None:
        if self._origins:
            self._read(b"".join(self._waiting), final=True)

    def _read(self, raw: bytes, final: bool) -> None:
        text, complete = unescape(raw)
        window = Window(raw, text, self._last, self._origins, final, self._peeler.history)
        self._origins = window.origins_still_needed()
        self._last = window
        if not complete:
            for origin in window.origins():
                self._peeler.gap(origin, f"it is escaped more than {MOST_ROUNDS} layers deep")
        self._peeler.read(window)
        self._decode_runs(window)
        for layer, found in (
            ("streamed", fragments.streamed(window.words, window.borders())),
            ("hex", fragments.dumped(window.words)),
        ):
            for offset, data in found:
                self._peeler.pour(window.origin_inside(layer, window.words.line_at(offset)), data)
        for offset, data in fragments.widened(window.raw):
            origin = window.origin_inside("utf-16", window.line_of_raw(offset))
            if "utf-16" not in origin.layers[:-1]:
                self._peeler.pour(origin, data)

    def _decode_runs(self, window: Window) -> None:
        text = window.text
        done = window.old - self._unread
        if self._open:
            done = self._continue(self._open, window, done)
        for run in payloads.runs_in(window.words.data, self._peeler.binary):
            if run.start < done:
                continue
            if not window.final and run.start > len(text) - OVERLAP // 2:
                break
            origin = window.origin_inside(run.codec, window.words.line_at(run.start))
            done = self._continue(_Payload(self._peeler, origin, run), window, run.start)
        self._unread = len(text) - (done if self._open else max(done, len(text) - OVERLAP // 2))

    def _continue(self, payload: "_Payload", window: Window, start: int) -> int:
        run = payloads.follow(window.text, start, payload.codec, payload.width)
        ended = window.final or run.end < len(window.text) - _OPEN_END or run.end == start
        payload.width = run.width
        payload.write(run.chars, ended)
        self._open = None if ended else payload
        return run.sure_end if ended else run.end


class _Payload:
    """One run of base64 or hex, decoded at each alignment that looked promising."""

    def __init__(self, peeler: Peeler, origin: Origin, run: payloads.Run) -> None:
        self.codec, self.width = run.codec, 0
        self._peeler, self._origin = peeler, origin
        self._decoders = [payloads.Decoder(run.codec, skip) for skip in run.skips]
        self._streams: list[Stream | None] = []

    def write(self, chars: bytes, final: bool) -> None:
        pieces = [decoder.decode(chars, final) for decoder in self._decoders]
        if not self._streams:
            self._streams = [
                self._peeler.open(self._origin) if not final or self._may_matter(piece) else None
                for piece in pieces
            ]
        for stream, piece in zip(self._streams, pieces, strict=True):
            if stream:
                stream.write(piece)
                if final:
                    stream.close()

    def _may_matter(self, plain: bytes) -> bool:
        return self._peeler.binary or not payloads.is_noise(plain)
