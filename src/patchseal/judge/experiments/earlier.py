"""What was recorded of tests whose results are reused, so that not running a test never hides a finding."""

import contextlib
import itertools
import json
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from patchseal.model.digests import sha256
from patchseal.tree.files import write_atomically

Event = dict[str, Any]

MAX_BYTES = 32 << 20
_MOST_SUBJECTS = 800


class _Stored(Struct, frozen=True):
    events: list[Event] = []
    format: int = 1


def joined(
    folder: Path, fresh: Mapping[str, Sequence[Event]], reused: Collection[str]
) -> Mapping[str, Sequence[Event]]:
    """`fresh` has the events by the function or handler that they tell of. Adds those of the `reused` tests.

    `folder` is only a cache. It keeps the result in a file for each, so that a check reads only its own.
    """
    found, files = {}, {name: file_for(folder, name) for name in fresh}
    for name, events in fresh.items():
        # An event with no test is of the process. Those of this run replace the earlier ones.
        tests = {*reused, *([""] if reused and all(event.get("test") for event in events) else ())}
        known = _read(files[name])
        found[name] = [*events, *(each for each in known if str(each.get("test", "")) in tests)]
        if found[name] != known:
            _write(files[name], found[name])
    with contextlib.suppress(OSError):
        _drop_oldest(set(folder.iterdir()).difference(files.values()))
    return found


def file_for(folder: Path, subject: str) -> Path:
    return folder / sha256(ascii(subject).encode())[:32]


def _read(file: Path) -> list[Event]:
    try:
        with file.open("rb") as opened:
            stored = msgspec.convert(json.loads(opened.read(MAX_BYTES)), _Stored)
    except (OSError, ValueError, RecursionError):
        return []
    return stored.events if stored.format == 1 else []


def _write(file: Path, events: list[Event]) -> None:
    with contextlib.suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        # Unlike msgspec, this takes a lone surrogate, as a test's string may hold.
        write_atomically(file, [json.dumps(msgspec.structs.asdict(_Stored(events))).encode()])


def _drop_oldest(files: Collection[Path]) -> None:
    newest = sorted(((file.stat(), file) for file in files), key=lambda pair: -pair[0].st_mtime_ns)
    totals = itertools.accumulate(status.st_size for status, _ in newest)
    for count, ((_, file), total) in enumerate(zip(newest, totals, strict=True)):
        if count >= _MOST_SUBJECTS or total > MAX_BYTES:
            file.unlink()
