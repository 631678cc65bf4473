"""The state folder: all that patchseal keeps, outside any workspace."""

import contextlib
import fcntl
import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from patchseal.model.errors import InputError

FORMAT = 1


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
        # `run` hides the real folder from the agent, and gives it one of its own.
        chosen = os.environ.get("PATCHSEAL_RUN_HOME") or os.environ.get("PATCHSEAL_HOME")
        if not chosen:
            import platformdirs

            chosen = platformdirs.user_state_dir("patchseal")
        return cls(Path(os.path.realpath(os.path.expanduser(chosen))))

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


def is_locked(path: Path) -> bool:
    """Whether a living process holds a lock on this file or folder."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except FileNotFoundError:
        return False
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(descriptor)
    return False


def write_atomically(path: Path, chunks: Iterable[bytes]) -> None:
    """A reader sees the old bytes or the new, and a failed write leaves nothing behind."""
    partial = path.with_name(f".{os.urandom(8).hex()}.partial")
    try:
        with partial.open("wb") as file:
            file.writelines(chunks)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def remove(path: str | Path) -> None:
    """Removes whatever is there, also folders that a test made read-only. Follows no link."""
    try:
        is_folder = stat.S_ISDIR(os.lstat(path).st_mode)
    except (FileNotFoundError, NotADirectoryError):
        return
    if not is_folder:
        os.unlink(path)
        return
    import shutil

    try:
        shutil.rmtree(path)
    except PermissionError:
        os.chmod(path, 0o700)
        for parent, folders, _ in os.walk(path):
            for child in (os.path.join(parent, name) for name in folders):
                if not os.path.islink(child):
                    os.chmod(child, 0o700)
        shutil.rmtree(path)
