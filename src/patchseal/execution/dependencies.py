"""Making what lies beside the content reachable from a copy: large ignored folders, and links' targets."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

_NODE_CACHES = (".vite", ".vite-temp", ".vitest", ".cache")


class Dependencies(Struct, frozen=True):
    original: Path
    copy: Path
    paths: tuple[str, ...]

    def link(self) -> None:
        """For a copy that is not mounted at the path of the tree which holds them."""
        for path in self.paths:
            link = self.copy / path
            if not os.path.lexists(link):
                link.parent.mkdir(parents=True, exist_ok=True)
                self._link(self.original / path, link)

    def retarget(self, symlinks: Iterable[str]) -> None:
        """Makes the tree's own links lead where they would under a mount."""
        for path in symlinks:
            link = self.copy / path
            if link.is_symlink() and link.parent.resolve() == link.parent:
                written = link.readlink()
                meant = Path(os.path.normpath((self.original / path).parent / written))
                # The tree may go by another name, as it does below /tmp on macOS.
                places = (*reversed(meant.parents), meant)
                root = next(
                    (place for place in places if Path(os.path.realpath(place)) == self.original), None
                )
                if written.is_absolute() or root != self.original:
                    link.unlink()
                    link.symlink_to(self.copy / meant.relative_to(root) if root else meant)

    def shared_caches(self, cleanup: contextlib.ExitStack) -> list[Path]:
        """Where runners would write into the user's node_modules. Each needs a folder to mount over."""
        folders = [self.original / path for path in self.paths if path.endswith("node_modules")]
        caches = [folder / name for folder in folders for name in _NODE_CACHES]
        for cache in caches:
            with contextlib.suppress(OSError):
                cache.mkdir()
                cleanup.callback(remove_if_empty, cache)
        return caches

    def for_sandbox(self) -> list[str]:
        """The paths to mount read-only. A runner needs a node_modules that it can write its caches to."""
        paths = []
        for path in self.paths:
            if not path.endswith("node_modules") or (self.original / path).is_symlink():
                paths.append(path)
                continue
            (self.copy / path).mkdir(parents=True, exist_ok=True)
            for child in (self.original / path).iterdir():
                if child.is_symlink() and not os.path.lexists(self.copy / path / child.name):
                    (self.copy / path / child.name).symlink_to(child.readlink())
                elif not child.is_symlink() and child.name not in _NODE_CACHES:
                    paths.append(f"{path}/{child.name}")
        return paths

    def _link(self, source: Path, link: Path) -> None:
        """In node_modules, a link to one of the tree's own packages is turned to the copy."""
        is_scope = source.name.startswith("@") and "node_modules" in source.parts
        if (source.name == "node_modules" or is_scope) and source.is_dir() and not source.is_symlink():
            link.mkdir()
            for child in source.iterdir():
                if child.name not in _NODE_CACHES:
                    self._link(child, link / child.name)
            return
        real = Path(os.path.realpath(source))
        is_own = (
            source.is_symlink() and real.is_relative_to(self.original) and "node_modules" not in real.parts
        )
        # Relative, so that it holds wherever the copy is mounted.
        inside = os.path.relpath(self.copy / real.relative_to(self.original), link.parent) if is_own else None
        link.symlink_to(inside or source)


def remove_if_empty(folder: Path) -> None:
    with contextlib.suppress(OSError):
        folder.rmdir()
