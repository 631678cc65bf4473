"""Removing what a run left in a copy. Bytecode stays, as long as its source does."""

import os
import stat
from collections.abc import Container, Iterable

from patchseal.model.paths import prefix_of, upwards
from patchseal.tree.files import remove

BYTECODE = "__pycache__"


def sweep(root: str, wanted: set[str]) -> set[str]:
    """Removes all below `root` but the `wanted` files, and gives those that it found. Follows no link."""
    found: set[str] = set()
    folders, pending = folders_of(wanted), [""]
    while pending:
        folder = pending.pop()
        prefix = prefix_of(folder)
        reset_mode(f"{root}/{folder}")
        for name in os.listdir(f"{root}/{folder}"):
            path = prefix + name
            if path in wanted:
                found.add(path)
            elif not stat.S_ISDIR(os.lstat(f"{root}/{path}").st_mode):
                remove(f"{root}/{path}")
            elif path in folders:
                pending.append(path)
            elif name != BYTECODE:
                remove(f"{root}/{path}")
        if prefix + BYTECODE not in folders:
            remove_stale_bytecode(root, folder, found)
    return found


def remove_stale_bytecode(root: str, folder: str, kept: Container[str]) -> None:
    """Python trusts bytecode by its source's size and second, which a rewritten file can share."""
    prefix = prefix_of(folder)
    cache = prefix + BYTECODE
    if cache in kept or not os.path.isdir(f"{root}/{cache}"):
        return
    reset_mode(f"{root}/{cache}")
    for name in os.listdir(f"{root}/{cache}"):
        if f"{prefix}{name.partition('.cpython-')[0]}.py" not in kept:
            remove(f"{root}/{cache}/{name}")


def reset_mode(folder: str) -> None:
    """Neither an earlier run nor the umask has a say."""
    if stat.S_IMODE(os.stat(folder).st_mode) != 0o755:
        os.chmod(folder, 0o755)


def folders_of(paths: Iterable[str]) -> set[str]:
    parents = {path.rpartition("/")[0] for path in paths}
    return {above for parent in parents for above in upwards(parent)} - {""}
