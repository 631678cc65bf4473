"""Applying a diff to a snapshot as SWE-bench does: with `git apply`, or else with `patch --fuzz`.

Only the files that the diff names are written out, in a scratch folder, so the cost is that of the diff.
"""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Mapping, MutableMapping
from pathlib import Path

from patchseal.execution import bubblewrap
from patchseal.model.errors import InputError
from patchseal.model.paths import folders_above, leaves_the_tree
from patchseal.model.snapshot import Entry, Kind, Snapshot
from patchseal.tree.files import remove
from patchseal.tree.hashing import entry_for

MAX_PATCH_BYTES = 16 << 20
_MAX_RESULT_BYTES = 256 << 20
_SECONDS = 120
_CACHES = frozenset({"__pycache__", ".pytest_cache"})
_GIT_APPLY = ("git", "apply", "--whitespace=nowarn", "-")
_PATCH = (
    *("patch", "--batch", "--forward", "--unified", "--fuzz=5", "-p1"),
    *("--no-backup-if-mismatch", "--reject-file=-"),
)
_NAME = rb'("(?:[^"\\\n]|\\.)*+"|[^\t\r\n]*+)'
_OLD_AND_NEW = re.compile(rb"(?m)^--- %s.*\n\+\+\+ %s" % (_NAME, _NAME))
_MOVED = re.compile(rb"(?m)^(?:rename|copy) (?:from|to) %s" % _NAME)
_GIT_HEADER = re.compile(rb"(?m)^diff --git ([^\r\n]*)")


class NotApplied(Exception):
    """The message says why."""


def applied(
    patch: bytes, tree: Snapshot, blobs: MutableMapping[str, bytes], scratch: Path, *, sandboxed: bool
) -> Snapshot:
    """`tree` with the patch. New bytes are added to `blobs`. Raises NotApplied."""
    if len(patch) > MAX_PATCH_BYTES:
        raise NotApplied(f"The patch is larger than the limit of {MAX_PATCH_BYTES >> 20} MiB.")
    named = named_paths(patch)
    if not named:
        raise NotApplied("The patch is not a unified diff: it names no file.")
    involved = {place for path in named for place in (path, *folders_above(path))}
    before = {path: tree.entries[path] for path in involved if path in tree.entries}
    folder, complaint = scratch / "apply", ""
    for command in (_GIT_APPLY, _PATCH):
        try:
            _write(folder, before, blobs)
            failure = _run(command, patch if patch.endswith(b"\n") else patch + b"\n", folder, sandboxed)
            if failure is None:
                return _replaced(tree, before, _read(folder, blobs))
        finally:
            remove(folder)
        complaint = complaint or failure
    raise NotApplied(f"The patch does not apply: {complaint}")


def named_paths(patch: bytes) -> set[str]:
    """The paths in the diff's headers. Raises NotApplied for one that leaves the tree."""
    prefixed = [name for pair in _OLD_AND_NEW.findall(patch) for name in pair]
    for names in _GIT_HEADER.findall(patch):
        # Unless the file is renamed, which has lines of its own, the two halves name the same path.
        middle = len(names) // 2
        if names[:middle].partition(b"/")[2] == names[middle + 1 :].partition(b"/")[2]:
            prefixed.append(names[:middle])
    written = [_unquoted(name) for name in prefixed if name.strip() != b"/dev/null"]
    paths = {name if name.startswith("/") else name.partition("/")[2] or name for name in written}
    paths |= {_unquoted(name) for name in _MOVED.findall(patch)}
    paths = {re.sub(r"(?<![^/])\./|(?<=/)/", "", path) for path in paths}
    for path in sorted(paths | {name for name in written if name.startswith("../")}):
        if leaves_the_tree(path) or "\0" in path:
            raise NotApplied(f"The patch names a path that is not inside the tree: {path[:200]}")
    # Where no tab ends a name, a date may follow it.
    return paths | {path.partition(" ")[0] for path in paths}


def _unquoted(name: bytes) -> str:
    if name.startswith(b'"'):
        try:
            name = name[1:-1].decode("unicode_escape").encode("latin-1")
        except UnicodeError:
            raise NotApplied("The patch has a badly quoted path.") from None
    return os.fsdecode(name)


def _write(folder: Path, entries: Mapping[str, Entry], blobs: Mapping[str, bytes]) -> None:
    folder.mkdir()
    for path, entry in entries.items():
        file = folder / path
        file.parent.mkdir(parents=True, exist_ok=True)
        if entry.kind == "submodule":
            file.mkdir()
        elif entry.kind == "link":
            file.symlink_to(os.fsdecode(blobs[entry.digest]))
        else:
            file.write_bytes(blobs[entry.digest])
            file.chmod(0o755 if entry.kind == "executable" else 0o644)


def _run(command: Iterable[str], patch: bytes, folder: Path, sandboxed: bool) -> str | None:
    """What the program said, if it failed."""
    name, *options = command
    program = shutil.which(name)
    if program is None:
        raise InputError("missing-program", f"`{name}` is not on PATH, and a patch needs it. Install it.")
    walls = []
    if sandboxed:
        walls = bubblewrap.sandbox([], [Path(program).parent.parent])
        walls += [*bubblewrap.mount(folder, folder, writable=True), "--chdir", str(folder), "--"]
    # A binary patch is compressed, so its size says little about that of the files.
    capped = ["/bin/sh", "-c", f'ulimit -f {_MAX_RESULT_BYTES // 512}; exec "$@"', "sh"]
    variables = {"LC_ALL": "C", "GIT_CEILING_DIRECTORIES": str(folder.parent), "GIT_CONFIG_NOSYSTEM": "1"}
    try:
        done = subprocess.run(
            [*walls, *capped, program, *options],
            input=patch,
            cwd=folder,
            env=variables | {"TMPDIR": str(folder)},
            capture_output=True,
            timeout=_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return f"`{name}` did not end within {_SECONDS} s."
    said = " ".join((done.stderr or done.stdout).decode(errors="replace").split())[:400]
    if done.returncode and (said.startswith("bwrap:") or "No space left on device" in said):
        raise InputError("file-error", f"Could not run `{name}`: {said}")
    return said if done.returncode else None


def _read(folder: Path, blobs: MutableMapping[str, bytes]) -> dict[str, Entry]:
    entries, room = {}, _MAX_RESULT_BYTES
    for parent, folders, files in os.walk(folder):
        for file in (Path(parent, name) for name in (*folders, *files)):
            status = file.lstat()
            if (room := room - status.st_size) < 0:
                raise NotApplied(f"The patched files exceed the limit of {_MAX_RESULT_BYTES >> 20} MiB.")
            kind: Kind
            if file.is_symlink():
                kind, data = "link", os.fsencode(os.readlink(file))
            elif file.is_file():
                kind, data = "executable" if status.st_mode & 0o100 else "plain", file.read_bytes()
            else:
                continue
            entry = entries[file.relative_to(folder).as_posix()] = entry_for(kind, data)
            blobs[entry.digest] = data
    return entries


def _replaced(tree: Snapshot, before: Mapping[str, Entry], after: Mapping[str, Entry]) -> Snapshot:
    # As in `check`, a new file in a well-known cache is no content: bytecode would stand in for source.
    kept = {
        path: entry for path, entry in after.items() if path in before or _CACHES.isdisjoint(path.split("/"))
    }
    entries = {
        path: entry for path, entry in tree.entries.items() if path not in before or entry.kind == "submodule"
    }
    added = kept.keys() - before.keys()
    folders = {folder for path in entries for folder in folders_above(path)} if added else set()
    result = Snapshot(entries | kept)
    for path in sorted(added):
        if path in entries or path in folders or leaves_the_tree(path) or not result.has_room_for(path):
            raise NotApplied(f"The patch adds a file where the tree has no room for one: {path[:200]}")
    return result
