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
_CREATE = os.O_CREAT | os.O_RDWR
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

    @property
    def is_read_only(self) -> bool:
        """A command that only reads then does without its caches."""
        return self.path.is_dir() and not os.access(self.path, os.W_OK)

    @contextlib.contextmanager
    def lock(self, name: str, *, shared: bool = False) -> Iterator[int]:
        """Waits for a lock that the kernel frees once no process has the yielded descriptor."""
        file, flags = (
            (self.path, os.O_RDONLY) if self.is_read_only else (self.folder("locks") / name, _CREATE)
        )
        with _locked(
            file, fcntl.LOCK_SH if shared or self.is_read_only else fcntl.LOCK_EX, flags
        ) as descriptor:
            yield descriptor

    def is_locked(self, name: str) -> bool:
        return is_locked(self.path / "locks" / name)

    @contextlib.contextmanager
    def scratch(self) -> Iterator[Path]:
        """A private folder that is gone afterwards, whatever happened. It is locked while in use."""
        if self.is_read_only:
            import tempfile

            home = Path(os.path.realpath(tempfile.gettempdir()))
        else:
            home = self.folder("scratch")
        folder = home / os.urandom(8).hex()
        with contextlib.ExitStack() as cleanup:
            try:
                # Until it has its own lock, it would look abandoned.
                with _locked(home, fcntl.LOCK_SH):
                    folder.mkdir(mode=0o700)
                    cleanup.enter_context(_locked(folder, fcntl.LOCK_SH))
                yield folder
            finally:
                try:
                    _remove_scratch(folder)
                finally:
                    # A second attempt, for an interrupt that arrived during the first.
                    _remove_scratch(folder)

    def abandoned_scratch(self) -> list[Path]:
        """The scratch folders of processes that were killed."""
        home = self.path / "scratch"
        if not home.is_dir():
            return []
        with _locked(home, fcntl.LOCK_EX):
            return [folder for folder in sorted(home.iterdir()) if not is_locked(folder)]

    def free_abandoned_scratch(self) -> None:
        with contextlib.suppress(OSError):  # Another command may be doing the same.
            for folder in self.abandoned_scratch():
                _remove_scratch(folder)


@contextlib.contextmanager
def _locked(path: Path, how: int, flags: int = os.O_RDONLY) -> Iterator[int]:
    descriptor = os.open(path, flags, 0o666)
    try:
        fcntl.flock(descriptor, how)
        yield descriptor
    finally:
        os.close(descriptor)


def _remove_scratch(folder: Path) -> None:
    link = folder / TEMPORARY_LINK
    # Tested code can write to the link, so its word counts only for a folder of the right name.
    if os.path.islink(link) and link.readlink().name == temporary_name(folder):
        remove(folder / link.readlink())
    remove(folder)
