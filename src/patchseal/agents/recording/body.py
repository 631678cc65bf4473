"""The body of a request or reply on its way to the recording, in bounded memory."""

import gzip
import tempfile
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

MAX_IN_MEMORY = 16 << 20
MAX_DECODED = 1 << 30
_CHUNK = 1 << 20


class UnreadableBodyError(Exception):
    """The message says why, and quotes nothing."""


class Body:
    """Adding never fails, since traffic must flow even on a full disk. Reading then does."""

    def __init__(self, scratch: Path, encoding: str = "") -> None:
        self.size = 0
        self._scratch = scratch
        self._encoding = encoding.strip().lower()
        self._file = tempfile.SpooledTemporaryFile(MAX_IN_MEMORY, dir=str(scratch))  # noqa: SIM115
        self._error: OSError | None = None

    def add(self, chunk: bytes) -> None:
        self.size += len(chunk)
        try:
            if self._error is None:
                self._file.write(chunk)
        except OSError as error:
            self._error = error

    def close(self) -> None:
        try:
            self._file.close()
        except OSError as error:
            self._error = error

    def decode(self) -> None:
        """Takes off the `Content-Encoding`. Raises UnreadableBodyError, or OSError for a failed write."""
        if self._error:
            raise self._error
        if self._encoding in ("", "identity") or not self.size:
            return
        plain = Body(self._scratch)
        for chunk in self._decoded():
            plain.add(chunk)
            if plain.size > MAX_DECODED:
                plain.close()
                raise UnreadableBodyError(f"it expands to more than {MAX_DECODED >> 30} GB")
        self.close()
        self.size, self._file, self._error, self._encoding = plain.size, plain._file, plain._error, ""
        if self._error:
            raise self._error

    def _decoded(self) -> Iterator[bytes]:
        import zstandard

        self._file.seek(0)
        packed: Any = self._file
        try:
            if self._encoding == "gzip":
                stream: Any = gzip.GzipFile(fileobj=packed, mode="rb")
            elif self._encoding == "zstd":
                stream = zstandard.ZstdDecompressor().stream_reader(
                    packed, read_across_frames=True, closefd=False
                )
            else:
                raise UnreadableBodyError("its content encoding is neither gzip nor zstd")
            while chunk := stream.read(_CHUNK):
                yield chunk
        except (EOFError, zlib.error, gzip.BadGzipFile, zstandard.ZstdError):
            raise UnreadableBodyError("its compressed data is damaged or cut off") from None

    def chunks(self, credentials: Collection[bytes]) -> Iterator[bytes]:
        """The bytes, with asterisks over each credential. A body that fits in memory is one chunk."""
        self._file.seek(0)
        size = self.size if self.size <= MAX_IN_MEMORY else _CHUNK
        carried, longest = b"", max(map(len, credentials), default=0)
        while chunk := self._file.read(size):
            chunk = carried + chunk
            for credential in credentials:
                chunk = chunk.replace(credential, b"*" * len(credential))
            cut = len(chunk) if self._file.tell() == self.size else max(len(chunk) - longest, 0)
            yield chunk[:cut]
            carried = chunk[cut:]
