"""Records of whole suites' results with their footprints, from which later runs reuse what still holds.

All work trees of a repository share them. A record that cannot be read is as good as none.
"""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec import Struct

from patchseal.model.footprints import Footprints
from patchseal.model.outcomes import Run
from patchseal.model.snapshot import Snapshot
from patchseal.tree.files import remove, write_atomically
from patchseal.tree.signatures import Signature, signature_of

MAX_BYTES = 1 << 30
"""Of one record, unpacked."""
_MOST_RECORDS = 6
_MOST_ENVIRONMENTS = 6


class Record(Struct, frozen=True):
    run: Run
    """Of the whole suite, without its footprints."""
    footprints: Footprints
    watched: frozenset[str]
    """The marks of the lines that were watched in every test."""
    ignored: dict[str, str]
    """The digest of each ignored file that lay in the copy."""
    libraries: dict[str, Signature | None]
    others: dict[str, Signature | None]
    """What else the tests read: files in large ignored folders, and outside the tree."""
    format: int = 1


class Records:
    """`folder` serves one suite in one environment. Each record is two files, named for its tree's digest."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def nearest(self, tree: Snapshot) -> tuple[Snapshot, Record] | None:
        """The record whose tree differs from `tree` in the fewest files; of those, the latest."""
        trees = [tree] if (self._folder / tree.digest).exists() else []
        for file in () if trees else _newest_first(self._folder.glob("*.tree")):
            with contextlib.suppress(OSError, ValueError):
                if (other := Snapshot.from_bytes(file.read_bytes())).digest == file.stem:
                    trees.append(other)
        if not trees:
            return None
        best = min(trees, key=lambda other: len(tree.changes_since(other).paths))
        record = self._read(self._folder / best.digest)
        return (best, record) if record else None

    def keep(self, tree: Snapshot, record: Record) -> None:
        """A record only saves time, so one that cannot be written is left out."""
        import zstandard

        with contextlib.suppress(OSError, UnicodeError):
            data = zstandard.ZstdCompressor(level=1, write_checksum=True).compress(
                msgspec.msgpack.encode(record)
            )
            self._folder.mkdir(parents=True, exist_ok=True)
            write_atomically(self._folder / tree.digest, [data])
            write_atomically(self._folder / f"{tree.digest}.tree", [tree.to_bytes()])
            for file in _newest_first(self._folder.glob("*.tree"))[_MOST_RECORDS:]:
                remove(file.with_suffix(""))
                remove(file)
            for folder in _newest_first(self._folder.parent.iterdir())[_MOST_ENVIRONMENTS:]:
                remove(folder)

    def _read(self, file: Path) -> Record | None:
        import zstandard

        try:
            data = file.read_bytes()
            if not 0 < zstandard.frame_content_size(data) <= MAX_BYTES:
                return None
            record = msgspec.msgpack.decode(zstandard.decompress(data), type=Record)
            os.utime(f"{file}.tree")
        except (OSError, zstandard.ZstdError, msgspec.DecodeError):
            return None
        return record if record.format == 1 else None


def signatures_of(files: Iterable[str], root: Path) -> dict[str, Signature | None]:
    """Paths are absolute, or from `root`."""
    found: dict[str, Signature | None] = dict.fromkeys(files)
    for file in found:
        with contextlib.suppress(OSError, ValueError):
            found[file] = signature_of(os.stat(os.path.join(root, file)))
    return found


def _newest_first(paths: Iterable[Path]) -> list[Path]:
    dated = []
    for path in paths:
        with contextlib.suppress(OSError):
            dated.append((path.stat().st_mtime_ns, path))
    return [path for _, path in sorted(dated, reverse=True)]
