"""A commit as a checkout would write it, worked out without running any filter program."""

import hashlib
import os
import posixpath
import re
import shutil
import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path

from msgspec.structs import replace

from patchseal.model.documents import refuse_larger
from patchseal.model.errors import InputError
from patchseal.model.snapshot import Entry, Kind, Snapshot
from patchseal.tree.git import Git, ObjectReader, TreeItem, names
from patchseal.tree.hashing import entry_for, hash_files
from patchseal.tree.ignore import MAX_RULES_BYTES, flatten, rules_on_disk, submodule_paths, user_rules
from patchseal.tree.partial_clone import fetch_missing
from patchseal.tree.store import MAX_READ_BYTES, Store
from patchseal.tree.workspace import Workspace

_KINDS: dict[str, Kind] = {"100755": "executable", "120000": "link"}
_LFS_POINTER = re.compile(rb"version https://git-lfs[^\n]*\noid sha256:([0-9a-f]{64})\nsize (\d+)\n")


def rules_of_commit(workspace: Workspace, commit: str) -> dict[str, bytes]:
    """The ignore rules that a commit holds, after the user's global ones."""
    git = workspace.git
    items = [item for item in git.tree_of(commit) if posixpath.basename(item.path) == ".gitignore"]
    if len(items) > 1:
        fetch_missing(git, commit, [item.oid for item in items])
    with ObjectReader(git) as objects:
        files = {posixpath.dirname(item.path): _blob(objects, item) for item in items}
    for folder, text in files.items():
        refuse_larger(
            len(text), MAX_RULES_BYTES, f"{posixpath.join(folder, '.gitignore')} (as of {commit[:12]})"
        )
    nested = rules_on_disk(workspace) if submodule_paths(git) else {}
    return nested | {"": user_rules(workspace) + flatten(files)}


def snapshot_of_commit(
    workspace: Workspace,
    commit: str,
    store: Store,
    on_disk: Mapping[str, Entry],
    only: Collection[str] | None = None,
) -> Snapshot:
    """The commit's content, or `only` those paths. Entries `on_disk` spare reading unchanged blobs."""
    entries: dict[str, Entry] = {}
    unread = []
    sparse = outside_sparse_checkout(workspace.git)
    items = [item for item in workspace.git.tree_of(commit) if only is None or item.path in only]
    for item in items:
        _refuse_unsafe(item.path, commit)
        present = on_disk.get(item.path)
        if item.path in sparse and present is None:
            _refuse_sparse_change(item, sparse)
        elif item.mode == "160000":
            entries |= _submodule(workspace, item, store, on_disk)
        elif present and present.oid == item.oid:
            entries[item.path] = Entry(_KINDS.get(item.mode, "plain"), present.digest, present.size, item.oid)
        else:
            unread.append(item)
    if unread:
        # All at once, and with the attributes, which git would silently do without.
        rules = [item for item in items if posixpath.basename(item.path) == ".gitattributes"]
        fetch_missing(workspace.git, commit, [item.oid for item in (*unread, *rules)])
        entries |= _checked_out(workspace, commit, unread, store, on_disk)
    return Snapshot(entries)


def with_kinds_on_disk(git: Git, commit: str, baseline: Snapshot, current: Snapshot) -> Snapshot:
    """A commit's `baseline`, where git is told that this file system keeps no executable bit or no links.

    There a checkout's kinds say nothing, and a file changes its kind only through the index.
    """
    differing = [
        path
        for path, entry in baseline.entries.items()
        if path in current.entries and current.entries[path].kind != entry.kind
    ]
    lost = {"core.fileMode": {"plain", "executable"}, "core.symlinks": {"plain", "executable", "link"}}
    off = [key for key in lost if differing and git.ask("config", "--type=bool", "--get", key) == "false"]
    if not off:
        return baseline
    staged = {line.partition("\t")[2]: line[:6] for line in names(git.run("ls-files", "-z", "--stage"))}
    committed = {item.path: item.mode for item in git.tree_of(commit)}
    entries = dict(baseline.entries)
    for path in differing:
        was, now = entries[path].kind, current.entries[path].kind
        setting = "core.symlinks" if was == "link" else "core.fileMode"
        if setting in off and {was, now} <= lost[setting] and staged.get(path) == committed.get(path):
            entries[path] = replace(entries[path], kind=now)
    return Snapshot(entries)


def snapshot_of_index(workspace: Workspace, index: Path, store: Store, on_disk: Snapshot) -> Snapshot:
    """What a commit of this index would hold, as a checkout would write it."""
    git = workspace.git
    with tempfile.TemporaryDirectory(prefix="patchseal-index-") as folder:
        # `write-tree` updates the index that it is given.
        env = {"GIT_INDEX_FILE": shutil.copy(index, f"{folder}/index")}
        tree = git.run("-c", "core.splitIndex=false", "write-tree", "--missing-ok", env=env).decode().strip()
        staged = snapshot_of_commit(workspace, tree, store, on_disk.entries)
        differing = os.fsencode("".join(f"{path}\0" for path in on_disk.changes_since(staged).modified))
        fields = names(git.run("check-attr", "-z", "--stdin", "filter", stdin=differing))
    # We run no filter, such as git-crypt's, so only the work tree has these files in a usable form.
    filters = dict(zip(fields[0::3], fields[2::3], strict=True))
    filtered = [path for path, name in filters.items() if name not in ("unspecified", "unset", "lfs")]
    staged = Snapshot(staged.entries | {path: on_disk.entries[path] for path in filtered})
    return with_kinds_on_disk(git, tree, staged, on_disk)


def _checked_out(
    workspace: Workspace, commit: str, items: list[TreeItem], store: Store, on_disk: Mapping[str, Entry]
) -> dict[str, Entry]:
    git, entries = workspace.git, {}
    attributes = _attributes(git, commit, [item.path for item in items])
    autocrlf = git.ask("config", "--type=bool-or-str", "--get", "core.autocrlf")
    native_crlf = autocrlf == "true" or (autocrlf != "input" and git.ask("config", "core.eol") == "crlf")
    with ObjectReader(git) as objects:
        for item in items:
            kind = _KINDS.get(item.mode, "plain")
            entry, blob = _read_entry(objects, item, kind)
            if blob is not None and kind != "link":
                if pointer := _LFS_POINTER.fullmatch(blob):
                    entry = _large_file(workspace, pointer, kind, store, on_disk.get(item.path)) or entry
                else:
                    written = convert(blob, item.oid, attributes[item.path], autocrlf == "true", native_crlf)
                    if written != blob:
                        entry = entry_for(kind, written)
                        store.put(entry.digest, [written])
            entries[item.path] = entry
    return entries


def convert(blob: bytes, oid: str, attributes: Mapping[str, str], autocrlf: bool, native_crlf: bool) -> bytes:
    """What git's own conversions (`ident`, line endings, `working-tree-encoding`) make of a blob."""
    if attributes.get("ident") == "set":
        blob = blob.replace(b"$Id$", b"$Id: %s $" % oid.encode())
    text, eol = attributes.get("text"), attributes.get("eol")
    if text is None:
        text = "set" if eol else "auto" if autocrlf else "unset"
    guessed_unfit = text == "auto" and (b"\0" in blob or b"\r" in blob)
    if text != "unset" and not guessed_unfit and (eol == "crlf" or (eol != "lf" and native_crlf)):
        blob = re.sub(rb"(?<!\r)\n", b"\r\n", blob)
    if encoding := attributes.get("working-tree-encoding"):
        mark = "\ufeff" if encoding.upper().endswith("-BOM") else ""
        try:
            return (mark + blob.decode()).encode(encoding.upper().removesuffix("-BOM"))
        except (LookupError, UnicodeError):
            return blob
    return blob


def _read_entry(objects: ObjectReader, item: TreeItem, kind: Kind) -> tuple[Entry, bytes | None]:
    """The blob's entry, and its bytes unless it is too large to be worth converting."""
    digest, size, kept = hashlib.sha256(), 0, []
    try:
        for chunk in objects.chunks(item.oid):
            digest.update(chunk)
            size += len(chunk)
            if size <= MAX_READ_BYTES:
                kept.append(chunk)
    except KeyError:
        raise _missing(item) from None
    blob = b"".join(kept) if size <= MAX_READ_BYTES else None
    # git does not check a loose object against its name when it reads one.
    if (
        blob is not None
        and entry_for(kind, blob, "sha1" if len(item.oid) == 40 else "sha256").oid != item.oid
    ):
        raise _missing(item)
    return Entry(kind, digest.hexdigest(), size, item.oid), blob


def _large_file(
    workspace: Workspace, pointer: re.Match[bytes], kind: Kind, store: Store, present: Entry | None
) -> Entry | None:
    """The file behind a Git LFS pointer, if this clone has its bytes."""
    entry = Entry(kind, pointer[1].decode(), int(pointer[2]))
    if present and present.digest == entry.digest:
        return entry
    name = f"lfs/objects/{entry.digest[:2]}/{entry.digest[2:4]}/{entry.digest}"
    [cached] = hash_files(str(workspace.common_folder), [name])
    if cached is None or cached.digest != entry.digest:
        return None
    with (workspace.common_folder / name).open("rb") as file:
        store.put(entry.digest, iter(lambda: file.read(1 << 20), b""))
    return entry


def _submodule(
    workspace: Workspace, item: TreeItem, store: Store, on_disk: Mapping[str, Entry]
) -> dict[str, Entry]:
    entries = {item.path: entry_for("submodule", item.oid.encode())}
    store.put(entries[item.path].digest, [item.oid.encode()])
    nested = Workspace.at(workspace.root / item.path)
    if nested is None:
        return entries
    if not nested.git.commit_of(item.oid):
        problem = f"{item.path}: the submodule lacks commit {item.oid[:12]}."
        raise InputError("missing-object", f"{problem} Run `git fetch` in it.")
    prefix = f"{item.path}/"
    inside = {path[len(prefix) :]: entry for path, entry in on_disk.items() if path.startswith(prefix)}
    with ObjectReader(nested.git) as objects:
        for path, entry in snapshot_of_commit(nested, item.oid, store, inside).entries.items():
            entries[prefix + path] = entry
            # The store looks only in the outer repository's objects.
            if entry.oid and not entry.same_as(inside.get(path)) and not store.has(entry):
                store.put(entry.digest, objects.chunks(entry.oid))
    return entries


def _attributes(git: Git, commit: str, paths: list[str]) -> dict[str, dict[str, str]]:
    """Each path's attributes as the commit's own `.gitattributes` files give them."""
    wanted = ("text", "eol", "ident", "working-tree-encoding")
    with tempfile.TemporaryDirectory(prefix="patchseal-index-") as folder:
        env = {"GIT_INDEX_FILE": str(Path(folder, "index"))}
        git.run(
            "-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false", "read-tree", commit, env=env
        )
        asked = os.fsencode("".join(f"{path}\0" for path in paths))
        fields = names(git.run("check-attr", "--cached", "-z", "--stdin", *wanted, stdin=asked, env=env))
    found: dict[str, dict[str, str]] = {path: {} for path in paths}
    for path, name, value in zip(fields[0::3], fields[1::3], fields[2::3], strict=True):
        if value != "unspecified":
            found[path][name] = value
    return found


def outside_sparse_checkout(git: Git) -> dict[str, str]:
    """The paths that a sparse checkout leaves out, each with its staged object."""
    if git.ask("config", "--type=bool", "--get", "core.sparseCheckout") != "true":
        return {}
    staged = (line.split("\t", 1) for line in names(git.run("ls-files", "-z", "-t", "--stage")))
    return {path: fields.split(" ")[2] for fields, path in staged if fields.startswith("S")}


def _refuse_sparse_change(item: TreeItem, sparse: Mapping[str, str]) -> None:
    if sparse[item.path] != item.oid:
        raise InputError(
            "sparse-checkout",
            f"{item.path} changed since the base, and this sparse checkout leaves it out. "
            "Add its folder with `git sparse-checkout add`.",
        )


def _refuse_unsafe(path: str, commit: str) -> None:
    if not {"", ".", "..", ".git"}.isdisjoint(path.lower().split("/")):
        raise InputError("unsafe-path", f"Commit {commit[:12]} holds the path {path}. Name another base.")


def _blob(objects: ObjectReader, item: TreeItem) -> bytes:
    try:
        return objects.read(item.oid)
    except KeyError:
        raise _missing(item) from None


def _missing(item: TreeItem) -> InputError:
    return InputError(
        "missing-object",
        f"{item.path}: git's object {item.oid[:12]} is missing or damaged. Fetch again, or use a full clone.",
    )
