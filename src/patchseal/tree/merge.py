"""Carrying one author's edits past another's. Unlike in git, edits to neighbouring lines do not clash."""

import difflib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from patchseal.model.snapshot import Entry, Snapshot
from patchseal.model.text import is_binary
from patchseal.tree.hashing import entry_for
from patchseal.tree.store import Store

Files = Mapping[str, Entry | None]
"""Some files of a tree by path. None stands for one that the tree lacks."""
_Hunk = tuple[int, int, list[bytes]]

MOST_MERGED_BYTES = 1 << 20
_MOST_WORDS = 4000
_WORD = re.compile(rb"\w+|.", re.DOTALL)
_CONFLICT = re.compile(
    rb"^<{7}%(label)b\n(%(ours)b)(?:\|{7}%(label)b\n%(ours)b)?={7}\r?\n(%(theirs)b)>{7}%(label)b(?:\n|\Z)"
    % {
        b"label": rb"(?: .*)?\r?",
        b"ours": rb"(?:(?![<|=]{7}[ \r\n]).*\n)*+",
        b"theirs": rb"(?:(?![<>]{7}(?:[ \r\n]|\Z)).*\n)*+",
    },
    re.MULTILINE,
)


def without_the_first_edit(original: bytes, first: bytes, second: bytes) -> tuple[bytes, bool]:
    """`original` with only the edit from `first` to `second`, and whether all of that edit is in it.

    A part that rewrites lines of the first edit is left out.
    """
    lines = _lines(first)
    undoing, wanted = _hunks(lines, _lines(original)), _hunks(lines, _lines(second))
    apart = [hunk for hunk in wanted if not any(_clash(hunk, other) for other in undoing)]
    return _applied(lines, undoing + apart), len(apart) == len(wanted)


def merged(base: bytes, ours: bytes, theirs: bytes) -> bytes:
    """Both edits. Lines that both changed are merged word by word, and where that clashes they are theirs."""
    lines, hunks = _lines(base), []
    for start, end, mine, other in _groups(_hunks(lines, _lines(ours)), _hunks(lines, _lines(theirs))):
        if mine and other:
            sides = [_applied(lines[start:end], side, start) for side in (mine, other)]
            hunks.append((start, end, [_settled(b"".join(lines[start:end]), *sides)]))
        else:
            hunks += mine or other
    return _applied(lines, hunks)


def merged_trees(base: Snapshot, ours: Snapshot, theirs: Snapshot, store: Store) -> Snapshot:
    paths = theirs.changes_since(base).paths
    one, two, three = ({path: tree.entries.get(path) for path in paths} for tree in (base, ours, theirs))
    return ours.edited(merged_files(one, two, three, store))


def merged_files(
    base: Files, ours: Files, theirs: Files, store: Store, renames: Mapping[str, str] | None = None
) -> dict[str, Entry | None]:
    """The merge at each path that any side names. Our edit follows a file that they have renamed."""
    result = {}
    came_from = {new: old for old, new in (renames or {}).items() if theirs.get(old) is None}
    for path in dict.fromkeys([*base, *ours, *theirs]):
        old = came_from.get(path, path) if ours.get(path) is None else path
        versions = base.get(old), ours.get(old), theirs.get(path)
        if same(versions[0], versions[1]) or same(versions[1], versions[2]):
            result[path] = versions[2]
        elif same(versions[0], versions[2]):
            result[path] = versions[1]
        else:
            result[path] = merged_entry(path, versions, store, merged) or versions[2]
    return result


def merged_entry(
    path: str,
    versions: Sequence[Entry | None],
    store: Store,
    merge: Callable[[bytes, bytes, bytes], bytes | None],
) -> Entry | None:
    """Stores what `merge` makes of the base's, our and their text. None unless all are text of a fit size."""
    entries = [e for e in versions if e and e.kind in ("plain", "executable") and e.size <= MOST_MERGED_BYTES]
    if len(entries) < len(versions):
        return None
    texts = [store.read(path, entry) for entry in entries]
    data = None if any(map(is_binary, texts)) else merge(*texts)
    if data is None:
        return None
    base, ours, theirs = entries
    entry = entry_for(ours.kind if theirs.kind == base.kind else theirs.kind, data)
    store.put(entry.digest, [data])
    return entry


def without_conflicts(text: bytes, *, first_side: bool) -> bytes:
    """A file with git's conflict markers, with one side of each conflict in their place."""
    return _CONFLICT.sub(lambda found: found[1 if first_side else 2], text)


def same(one: Entry | None, other: Entry | None) -> bool:
    return one.same_as(other) if one else other is None


def _settled(base: bytes, ours: bytes, theirs: bytes) -> bytes:
    if not base:
        # Both inserted at one place, as two people do who each append a test.
        return theirs if ours in theirs else ours if theirs in ours else ours + theirs
    words, mine, other = (_WORD.findall(text) for text in (base, ours, theirs))
    if not ours or not theirs or max(map(len, (words, mine, other))) > _MOST_WORDS:
        return theirs
    groups = list(_groups(_hunks(words, mine), _hunks(words, other)))
    if any(one and two and one != two for _, _, one, two in groups):
        return theirs
    return _applied(words, [hunk for _, _, one, two in groups for hunk in one or two])


def _groups(ours: list[_Hunk], theirs: list[_Hunk]) -> Iterator[tuple[int, int, list[_Hunk], list[_Hunk]]]:
    """Each range in which hunks clash, or one stands alone, with both sides' hunks in it."""
    start = end = -1
    sides: tuple[list[_Hunk], list[_Hunk]] = ([], [])
    for hunk, side in sorted([(h, 0) for h in ours] + [(h, 1) for h in theirs], key=lambda item: item[0][:2]):
        if not _clash(hunk, (start, end, [])):
            if any(sides):
                yield start, end, *sides
            start, sides = hunk[0], ([], [])
        end = max(end, hunk[1])
        sides[side].append(hunk)
    if any(sides):
        yield start, end, *sides


def _lines(text: bytes) -> list[bytes]:
    return text.splitlines(keepends=True)


def _hunks(old: list[bytes], new: list[bytes]) -> list[_Hunk]:
    steps = difflib.SequenceMatcher(None, old, new).get_opcodes()
    return [(start, end, new[low:high]) for kind, start, end, low, high in steps if kind != "equal"]


def _applied(parts: list[bytes], hunks: list[_Hunk], offset: int = 0) -> bytes:
    parts = list(parts)
    for start, end, new in sorted(hunks, key=lambda hunk: hunk[:2], reverse=True):
        parts[start - offset : end - offset] = new
    return b"".join(parts)


def _clash(one: _Hunk, other: _Hunk) -> bool:
    return one[:2] == other[:2] or (one[0] < other[1] and other[0] < one[1])
