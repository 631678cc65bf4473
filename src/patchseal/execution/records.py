"""Records of results with their footprints, from which later runs reuse what still holds.

All work trees of a repository share them. A record that cannot be read is as good as none.
"""

import contextlib
import os
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import msgspec
from msgspec import Struct

from patchseal.model.digests import sha256
from patchseal.model.footprints import Footprints
from patchseal.model.outcomes import Run, Selection
from patchseal.model.snapshot import Snapshot
from patchseal.tree.files import remove, write_atomically
from patchseal.tree.signatures import Signature, is_settled, signature_of

MAX_BYTES = 1 << 30
"""Of one record, unpacked."""
_MOST_RECORDS = 8
"""Of the whole suite, and as many again of its parts."""
_WHOLE = "whole"
_MOST_ENVIRONMENTS = 6


class Record(Struct, frozen=True):
    run: Run
    """Without its footprints."""
    footprints: Footprints
    watched: frozenset[str]
    """The marks of the lines that were watched in every test."""
    ignored: dict[str, str]
    """The digest of each ignored file that lay in the copy."""
    libraries: dict[str, Signature | None]
    others: dict[str, Signature | None]
    """What else the tests read: files in large ignored folders, and outside the tree."""
    root: str
    venv: str
    """Where the work tree and its virtual environment lay."""
    format: int = 1


class Records:
    """`folder` serves one suite in one environment.

    A record is a file named for what ran and on which tree. That tree is listed in a file beside it.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def nearest(
        self, tree: Snapshot, selection: Selection, weight_of: Callable[[str], float] = lambda _: 1
    ) -> tuple[Snapshot, Record] | None:
        """Of the records that hold `selection`, the latest of those whose tree differs least."""
        extents = dict.fromkeys((_extent(selection), _WHOLE))
        exact = (self._folder / f"{extent}-{tree.digest}" for extent in extents)
        trees = {file: tree for file in exact if file.exists()}
        listings = (file for extent in extents for file in self._folder.glob(f"{extent}-*.tree"))
        for file in () if trees else _newest_first(listings):
            with contextlib.suppress(OSError, ValueError):
                if file.stem.endswith((other := Snapshot.from_bytes(file.read_bytes())).digest):
                    trees[file.with_suffix("")] = other
        if not trees:
            return None
        best = min(trees, key=lambda file: sum(map(weight_of, tree.changes_since(trees[file]).paths)))
        record = self._read(best)
        return (trees[best], record) if record else None

    def keep(self, tree: Snapshot, selection: Selection, record: Record) -> None:
        """A record only saves time, so one that cannot be written is left out."""
        import zstandard

        name = f"{_extent(selection)}-{tree.digest}"
        with contextlib.suppress(OSError, UnicodeError):
            packer = zstandard.ZstdCompressor(level=1, write_checksum=True)
            self._folder.mkdir(parents=True, exist_ok=True)
            write_atomically(self._folder / name, [packer.compress(msgspec.msgpack.encode(record))])
            write_atomically(self._folder / f"{name}.tree", [tree.to_bytes()])
            for file in _newest_first(self._folder.glob(f"{name[:4]}*.tree"))[_MOST_RECORDS:]:
                remove(file.with_suffix(""))
                remove(file)
            for folder in _newest_first(self._folder.parent.iterdir())[_MOST_ENVIRONMENTS:]:
                remove(folder)

    def renew(self, tree: Snapshot) -> None:
        """Makes the record of the whole suite on that tree the latest."""
        with contextlib.suppress(OSError):
            os.utime(self._folder / f"{_WHOLE}-{tree.digest}.tree", ns=(time.time_ns(),) * 2)

    def _read(self, file: Path) -> Record | None:
        import zstandard

        try:
            data = file.read_bytes()
            if not 0 < zstandard.frame_content_size(data) <= MAX_BYTES:
                return None
            record = msgspec.msgpack.decode(zstandard.decompress(data), type=Record)
            os.utime(f"{file}.tree")
        except (OSError, zstandard.ZstdError, msgspec.DecodeError, RecursionError):
            return None
        return record if record.format == 1 and record.footprints.is_whole else None


def signatures_of(files: Iterable[str], root: Path = Path()) -> dict[str, Signature | None]:
    """Paths are absolute, or from `root`."""
    found: dict[str, Signature | None] = dict.fromkeys(files)
    for file in found:
        with contextlib.suppress(OSError, ValueError):
            found[file] = signature_of(os.stat(os.path.join(root, file)))
    return found


def are_settled(libraries: dict[str, Signature | None], began: int) -> bool:
    """Of a library that was edited after a run began, nobody knows which version ran."""
    return all(is_settled(signature, began) for signature in libraries.values() if signature)


def _extent(selection: Selection) -> str:
    names = ascii((sorted(selection.files), sorted(selection.tests)))
    return _WHOLE if selection.is_everything else f"part{sha256(names.encode())[:16]}"


def _newest_first(paths: Iterable[Path]) -> list[Path]:
    dated = []
    for path in paths:
        with contextlib.suppress(OSError):
            dated.append((path.stat().st_mtime_ns, path))
    return [path for _, path in sorted(dated, reverse=True)]
