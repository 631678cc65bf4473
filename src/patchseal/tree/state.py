"""The state folder: all that patchseal keeps, outside any workspace."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

from patchseal.model.errors import InputError
from patchseal.tree.files import is_locked, remove, write_atomically
from patchseal.tree.home import state_folders

FORMAT = 1
TEMPORARY_LINK = "temporary"
"""In a scratch folder, leads to a run's temporary folder elsewhere."""


def temporary_name(scratch: Path) -> str:
    """Short, since tests put sockets below it, whose paths are limited."""
    return f"ps-{scratch.name[-10:]}"


class StateFolder:
    """Nothing is created until something is written, so a refused command leaves no trace."""

    def __init__(self, path: Path) -> None:
        self.path = path
        marker = path / "format"
        try:
            found = marker.read_text(errors="replace").strip() or str(FORMAT)
        except FileNotFoundError:
            return
        except OSError as error:
            problem = f"{path}: cannot use it as the state folder: {error.strerror}."
            raise InputError(
                "bad-state-folder", f"{problem} Set PATCHSEAL_HOME to a folder of yours."
            ) from None
        if found != str(FORMAT):
            raise InputError(
                "newer-state",
                f"{path}: the state folder has format {found[:20]}, from a newer patchseal; this one reads "
                f"format {FORMAT}. Upgrade patchseal, or set PATCHSEAL_HOME to another folder.",
            )

    @classmethod
    def from_environment(cls) -> "StateFolder":
        return cls(Path(state_folders()[0]))

    def folder(self, *parts: str) -> Path:
        """A folder inside, created if need be."""
        if not (self.path / "format").exists():
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_atomically(self.path / "format", [b"%d\n" % FORMAT])
        folder = self.path.joinpath(*parts)
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    @contextlib.contextmanager
    def lock(self, name: str, *, shared: bool = False) -> Iterator[None]:
        """Waits for a lock that the kernel frees if its holder dies."""
        with open(self.folder("locks") / name, "ab") as file:
            fcntl.flock(file, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
            yield

    def is_locked(self, name: str) -> bool:
        return is_locked(self.path / "locks" / name)

    @contextlib.contextmanager
    def scratch(self) -> Iterator[Path]:
        """A private folder that is gone afterwards, whatever happened. It is locked while in use."""
        folder = self.folder("scratch") / os.urandom(8).hex()
        descriptor = None
        try:
            folder.mkdir(mode=0o700)
            descriptor = os.open(folder, os.O_RDONLY)
            fcntl.flock(descriptor, fcntl.LOCK_SH)
            yield folder
        finally:
            try:
                remove(folder)
            finally:
                # A second attempt, for an interrupt that arrived during the first.
                remove(folder)
                if descriptor is not None:
                    os.close(descriptor)
