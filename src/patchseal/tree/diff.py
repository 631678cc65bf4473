"""The diff between two snapshots, made in this process so that no attribute or driver can hide a line."""

import contextlib
import difflib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from json import detect_encoding
from typing import Protocol

from msgspec.structs import replace

from patchseal.model.alignment import Change, changes_between, shared_start
from patchseal.model.diff import Diff, FileDiff
from patchseal.model.errors import InputError
from patchseal.model.patch import Role
from patchseal.model.snapshot import Entry, Snapshot
from patchseal.model.text import decode, encodable, is_binary
from patchseal.tree.store import MAX_READ_BYTES

_ORDER: tuple[Role, ...] = ("test", "harness", "policy", "split", "meta", "source", "docs")
_CONTEXT = 3
_MOST_FILES_TO_COMPARE = 200
_MOST_BYTES_TO_COMPARE = 8 << 20

_Hunks = Callable[[list[str], list[str]], list[str]]


class Reader(Protocol):
    def read(self, path: str, entry: Entry) -> bytes:
        """Raises InputError if the bytes cannot be had."""


def diff_between(
    before: Snapshot, after: Snapshot, store: Reader, role_of: Callable[[str], Role], version: int = 2
) -> Diff:
    """A renamed file is shown against its old self. `version` 1 remakes a diff of the first release."""
    changes = after.changes_since(before)
    gone, come = {p: before.entries[p] for p in changes.removed}, {p: after.entries[p] for p in changes.added}
    old_names = _renames(gone, come, store) if version > 1 else {}
    new_names = {old: new for new, old in old_names.items()}
    files = []
    for path in sorted(changes.paths, key=lambda path: _ORDER.index(role_of(path))):
        name, role, source = encodable(path), role_of(path), old_names.get(path, path)
        if path in new_names:
            files.append(FileDiff(name, role, "removed", (f"renamed to {encodable(new_names[path])}",)))
            continue
        old, new = before.entries.get(source), after.entries.get(path)
        file = _file_diff(source, path, role, old, new, store, _hunks if version > 1 else _hunks_of_version_1)
        if source != path:
            notes = (f"renamed from {encodable(source)}", *file.notes)
            file = replace(file, change="added", notes=notes, renamed_from=encodable(source))
        files.append(file)
    return Diff(tuple(files), version)


def only_line_endings_differ(before: bytes, after: bytes) -> bool:
    return before != after and before.replace(b"\r\n", b"\n") == after.replace(b"\r\n", b"\n")


def _renames(gone: dict[str, Entry], come: dict[str, Entry], store: Reader) -> dict[str, str]:
    """Each added file's old path: that of a removed file with the same bytes, or with half of its lines."""
    old_lines, found = _lines_of_each(gone if come else {}, store), {}
    by_digest = defaultdict(list)
    for path in reversed(old_lines):
        by_digest[gone[path].digest].append(path)
    for path, entry in come.items():
        if by_digest[entry.digest]:
            found[path] = by_digest[entry.digest].pop()
            del old_lines[found[path]]
    rest = {path: entry for path, entry in come.items() if path not in found}
    if not old_lines or max(len(old_lines), len(rest)) > _MOST_FILES_TO_COMPARE:
        return found
    holders = defaultdict(list)
    for path, lines in old_lines.items():
        for line in lines:
            holders[line].append(path)
    likeness = [
        (-shared / max(len(lines), len(old_lines[old])), new, old)
        for new, lines in _lines_of_each(rest, store).items()
        for old, shared in Counter(old for line in lines for old in holders.get(line, ())).items()
    ]
    for share, new, old in sorted(likeness):
        if share <= -0.5 and new not in found and old in old_lines:
            found[new] = old
            del old_lines[old]
    return found


def _lines_of_each(entries: dict[str, Entry], store: Reader) -> dict[str, set[bytes]]:
    """Of the files that are not empty and can be read, up to a limit on their bytes in all."""
    found, room = {}, _MOST_BYTES_TO_COMPARE
    for path, entry in entries.items():
        if 0 < entry.size <= room:
            room -= entry.size
            with contextlib.suppress(InputError):
                found[path] = set(store.read(path, entry).splitlines())
    return found


def _file_diff(
    old_path: str, path: str, role: Role, old: Entry | None, new: Entry | None, store: Reader, hunks: _Hunks
) -> FileDiff:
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
            before = store.read(old_path, old) if old else b""
        except InputError:
            before = b""
            notes.append("its earlier bytes are not on this machine, so all of it is shown")
        after = store.read(path, new) if new else b""
        if only_line_endings_differ(before, after):
            notes.append("only line endings differ")
        elif _is_opaque(before) or _is_opaque(after):
            notes.append(f"binary: {sizes}")
        else:
            lines = hunks(_lines(before), _lines(after))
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
    lines = []
    for group in _near_each_other(changes_between(before, after)):
        first, last = group[0], group[-1]
        above, below = min(_CONTEXT, first.old_start), min(_CONTEXT, len(before) - last.old_end)
        old = _span(first.old_start - above, last.old_end + below)
        lines.append(f"@@ -{old} +{_span(first.new_start - above, last.new_end + below)} @@\n")
        at = first.old_start - above
        for change in group:
            lines += [f" {line}" for line in before[at : change.old_start]]
            lines += [f"-{line}" for line in before[change.old_start : change.old_end]]
            lines += [f"+{line}" for line in after[change.new_start : change.new_end]]
            at = change.old_end
        lines += [f" {line}" for line in before[at : at + below]]
    return lines


def _near_each_other(changes: list[Change]) -> Iterator[list[Change]]:
    start = 0
    for end in range(1, len(changes) + 1):
        if end == len(changes) or changes[end].old_start - changes[end - 1].old_end > 2 * _CONTEXT:
            yield changes[start:end]
            start = end


def _span(start: int, end: int) -> str:
    return str(end) if end - start == 1 else f"{start + (end > start)},{end - start}"


def _hunks_of_version_1(before: list[str], after: list[str]) -> list[str]:
    if max(len(before), len(after)) <= 20_000:
        return list(difflib.unified_diff(before, after, n=_CONTEXT))[2:]
    head = shared_start(before, after)
    tail = shared_start(before[head:][::-1], after[head:][::-1])
    gone, come = before[head : len(before) - tail], after[head : len(after) - tail]
    header = f"@@ -{head + bool(gone)},{len(gone)} +{head + bool(come)},{len(come)} @@\n"
    return [header, *(f"-{line}" for line in gone), *(f"+{line}" for line in come)] if gone or come else []
