"""What was recorded of tests whose results are reused, so that not running a test never hides a finding."""

import contextlib
import json
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from patchseal.tree.files import write_atomically

Event = dict[str, Any]

MAX_BYTES = 32 << 20
_MOST_SUBJECTS = 800


class _Stored(Struct, frozen=True):
    events: dict[str, list[Event]] = {}
    """By the name of the function or handler that they tell of, the latest last."""
    format: int = 1


def joined(
    file: Path, fresh: Mapping[str, Sequence[Event]], reused: Collection[str]
) -> Mapping[str, Sequence[Event]]:
    """`fresh` with the earlier events of the `reused` tests. `file` is only a cache, and keeps the result."""
    known = _read(file)
    found = {}
    for name, events in fresh.items():
        # An event with no test is of the process. Those of this run replace the earlier ones.
        tests = {*reused, *([""] if reused and all(event.get("test") for event in events) else ())}
        found[name] = [*events, *(each for each in known.pop(name, ()) if str(each.get("test", "")) in tests)]
    kept = dict([*known.items(), *found.items()][-_MOST_SUBJECTS:])
    with contextlib.suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        data = _encoded(kept)
        write_atomically(file, [data if len(data) <= MAX_BYTES else _encoded(found)])
    return found


def _encoded(events: dict[str, list[Event]]) -> bytes:
    """Unlike msgspec, this takes a lone surrogate, as a test's string may hold."""
    return json.dumps(msgspec.structs.asdict(_Stored(events))).encode()


def _read(file: Path) -> dict[str, list[Event]]:
    try:
        with file.open("rb") as opened:
            stored = msgspec.convert(json.loads(opened.read(MAX_BYTES)), _Stored)
    except (OSError, ValueError, RecursionError):
        return {}
    return stored.events if stored.format == 1 else {}
