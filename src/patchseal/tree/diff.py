"""The diff between two snapshots, made in this process so that no attribute or driver can hide a line."""

import difflib
from collections.abc import Callable
from json import detect_encoding
from typing import Protocol

from patchseal.model.diff import Diff, FileDiff
from patchseal.model.errors import InputError
from patchseal.model.patch import Role
from patchseal.model.snapshot import Entry, Snapshot
from patchseal.model.text import decode, encodable, is_binary
from patchseal.tree.store import MAX_READ_BYTES

_ORDER: tuple[Role, ...] = ("test", "harness", "policy", "split", "meta", "source", "docs")
_MOST_LINES_TO_ALIGN = 20_000
_CONTEXT = 3


class Reader(Protocol):
    def read(self, path: str, entry: Entry) -> bytes:
        """Raises InputError if the bytes cannot be had."""


def diff_between(before: Snapshot, after: Snapshot, store: Reader, role_of: Callable[[str], Role]) -> Diff:
    paths = sorted(after.changes_since(before).paths, key=lambda path: _ORDER.index(role_of(path)))
    return Diff(
        tuple(
            _file_diff(path, role_of(path), before.entries.get(path), after.entries.get(path), store)
            for path in paths
        )
    )


def only_line_endings_differ(before: bytes, after: bytes) -> bool:
    return before != after and before.replace(b"\r\n", b"\n") == after.replace(b"\r\n", b"\n")


def _file_diff(path: str, role: Role, old: Entry | None, new: Entry | None, store: Reader) -> FileDiff:
    notes, lines = [], []
    if old and new and old.kind != new.kind:
        notes.append(f"was {old.kind}, is now {new.kind}")
    elif (present := new or old) and present.kind != "plain":
        notes.append(present.kind)
    sizes = f"{old.size if old else 0:,} bytes before, {new.size if new else 0:,} after"
    if any(entry and entry.size > MAX_READ_BYTES for entry in (old, new)):
        notes.append(f"too large to show: {sizes}")
    else:
        try:
            before = store.read(path, old) if old else b""
        except InputError:
            before = b""
            notes.append("its earlier bytes are not on this machine, so all of it is shown")
        after = store.read(path, new) if new else b""
        if only_line_endings_differ(before, after):
            notes.append("only line endings differ")
        elif _is_opaque(before) or _is_opaque(after):
            notes.append(f"binary: {sizes}")
        else:
            lines = _hunks(_lines(before), _lines(after))
            if (
                before
                and after
                and (detect_encoding(before) != detect_encoding(after) or (before != after and not lines))
            ):
                notes.append("its encoding changed")
    return FileDiff(
        path=encodable(path),
        role=role,
        change="modified" if old and new else "added" if new else "removed",
        notes=tuple(notes),
        hunks="".join(
            line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
        ),
        added_lines=sum(line.startswith("+") for line in lines),
        removed_lines=sum(line.startswith("-") for line in lines),
    )


def _is_opaque(data: bytes) -> bool:
    # One zero byte in a comment must not take a script out of the reviewer's sight.
    return is_binary(data) and (data.count(b"\0") * 100 > len(data) or not _is_utf8(data))


def _is_utf8(data: bytes) -> bool:
    return data.decode(errors="ignore").encode() == data


def _lines(data: bytes) -> list[str]:
    # Only a line feed ends a line: `splitlines` would let other characters fake one.
    *whole, last = decode(data).split("\n")
    return [f"{line}\n" for line in whole] + ([last] if last else [])


def _hunks(before: list[str], after: list[str]) -> list[str]:
    """Unified hunks. Aligning is quadratic at worst, so a huge changed stretch is shown whole instead."""
    if max(len(before), len(after)) <= _MOST_LINES_TO_ALIGN:
        return list(difflib.unified_diff(before, after, n=_CONTEXT))[2:]
    head = _shared_start(before, after)
    tail = _shared_start(before[head:][::-1], after[head:][::-1])
    gone, come = before[head : len(before) - tail], after[head : len(after) - tail]
    if not gone and not come:
        return []
    header = f"@@ -{head + bool(gone)},{len(gone)} +{head + bool(come)},{len(come)} @@\n"
    return [header, *(f"-{line}" for line in gone), *(f"+{line}" for line in come)]


def _shared_start(one: list[str], other: list[str]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (left, right) in pairs if left != right), min(len(one), len(other)))
