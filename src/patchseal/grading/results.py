"""`results.jsonl`: it grows as rows are judged, and is also what a later run resumes from."""

import contextlib
import fcntl
import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import msgspec

from patchseal.model.errors import InputError
from patchseal.model.grades import Grade
from patchseal.tree.files import write_atomically

RESULTS, EARLIER = "results.jsonl", "earlier.jsonl"
_DECODER = msgspec.json.Decoder(Grade)


class Results:
    """`keys` has one for each row that is wanted, in order. Only the rows' places are kept in memory."""

    def __init__(self, file: BinaryIO, path: Path, keys: Sequence[str]) -> None:
        self.path = path
        self._file = file
        self._keys = keys
        self._offsets: dict[str, list[int]] = defaultdict(list)
        file.seek(0)
        offset = 0
        for line in file:
            self._offsets[_DECODER.decode(line).key].append(offset)
            offset += len(line)

    def missing(self) -> list[int]:
        """The positions in `keys` that have no row yet."""
        seen: Counter[str] = Counter()
        positions = []
        for position, key in enumerate(self._keys):
            seen[key] += 1
            if seen[key] > len(self._offsets.get(key, ())):
                positions.append(position)
        return positions

    def add(self, rows: Iterable[Grade]) -> None:
        for row in rows:
            self._offsets[row.key].append(self._file.seek(0, 2))
            self._file.write(json.dumps(msgspec.to_builtins(row)).encode() + b"\n")
        self._file.flush()

    def __iter__(self) -> Iterator[Grade]:
        """The rows in the order of `keys`, once none is missing."""
        return map(_DECODER.decode, self._lines())

    def put_in_order(self) -> None:
        write_atomically(self.path, self._lines())

    def _lines(self) -> Iterator[bytes]:
        offsets = {key: iter(places) for key, places in self._offsets.items()}
        for key in self._keys:
            self._file.seek(next(offsets[key]))
            yield self._file.readline()


@contextlib.contextmanager
def open_results(folder: Path, keys: Sequence[str]) -> Iterator[Results]:
    """Keeps the rows that are wanted again. Raises InputError if another run is writing to `folder`."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError):
        raise InputError("file-error", f"{folder} is not a folder. Name another with --out.") from None
    path = folder / RESULTS
    with open(folder / ".lock", "ab") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            problem = f"Another `patchseal grade` is writing to {folder}"
            raise InputError("out-busy", f"{problem}. Wait for it, or name another folder.") from None
        if path.exists():
            write_atomically(path, _still_wanted(path, Counter(keys)))
        with open(path, "a+b") as file:
            yield Results(file, path, keys)


def _still_wanted(path: Path, wanted: Counter[str]) -> Iterator[bytes]:
    """Errors are tried again. What other inputs gave is set aside, since it may have taken hours."""
    with path.open("rb") as lines:
        for line in lines:
            try:
                row = _DECODER.decode(line)
            except (ValueError, RecursionError):
                row = None
            if row and wanted[row.key] and row.class_ != "error":
                wanted[row.key] -= 1
                yield line.rstrip() + b"\n"
            # A line with no end is one that a kill cut short.
            elif row.class_ != "error" if row else line.endswith(b"\n"):
                with path.with_name(EARLIER).open("ab") as earlier:
                    earlier.write(line.rstrip() + b"\n")
