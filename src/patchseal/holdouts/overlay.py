"""Laying the hold-outs over a copy of the project."""

from pathlib import Path

from patchseal.holdouts.holdouts import Holdouts
from patchseal.tree.files import remove


def mirror_root(holdouts: Holdouts, folder: str) -> str:
    """In a monorepo, hold-outs may mirror the whole repository or just the project."""
    return "" if any(name.startswith(f"{folder}/") for name in holdouts.overlay) else folder


def lay_over(holdouts: Holdouts, root: Path) -> None:
    for name in holdouts.overlay:
        file = root / name
        if name in (holdouts.predicates, holdouts.manifest_name) and file.exists():
            continue
        # A link that the patch planted would carry sealed bytes out of the copy.
        for parent in reversed(file.parents):
            if parent.is_relative_to(root) and (parent.is_symlink() or parent.is_file()):
                parent.unlink()
        remove(file)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(holdouts.bytes_of(name))
