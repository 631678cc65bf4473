"""Plain files in the state folder for the hook before a tool call, which has no time for the ledger.

No verdict rests on them. This module imports only what a bare Python has loaded, and zlib.
"""

import os
import zlib

from patchseal.tree.home import state_folders


def path_of(*parts: str) -> str:
    return os.path.join(state_folders()[0], "hooks", *parts)


def name_for(text: str) -> str:
    """A file name for any text."""
    data = text.encode(errors="backslashreplace")
    readable = "".join(char if char.isascii() and char.isalnum() else "-" for char in text[-60:])
    return f"{zlib.crc32(data):08x}{zlib.adler32(data):08x}-{readable}"


def read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""


def write(path: str, data: bytes = b"") -> bool:
    """Whether it was written. The state folder itself is left for a verb to vet and create."""
    if not os.path.exists(os.path.join(state_folders()[0], "format")):
        return False
    partial = os.path.join(os.path.dirname(path), f".{os.getpid()}.partial")
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(partial, "wb") as file:
            file.write(data)
        os.replace(partial, path)
    except OSError:
        return False
    return True


def names_in(folder: str) -> list[str]:
    try:
        return sorted(name for name in os.listdir(folder) if not name.startswith("."))
    except OSError:
        return []


def set_holdouts(clone: str, places: list[str]) -> None:
    write(path_of("holdouts", clone), os.fsencode("\0".join(places)))


def holdouts() -> list[str]:
    """Where the hold-outs of every project lie."""
    folders = [os.path.join(state, "hooks", "holdouts") for state in state_folders()]
    lists = [read(os.path.join(folder, name)) for folder in folders for name in names_in(folder)]
    return [place for data in lists for place in os.fsdecode(data).split("\0") if place]


def note_fired(root: str, agent: str, event: str) -> None:
    write(_stamp(root, f"{agent}.{event}"), b"fired")


def note_installed(root: str, agent: str, events: list[str]) -> None:
    """Starts the agent's stamps afresh if `events` is empty, and else adds those that are missing."""
    for name in names_in(_stamp(root, "")):
        if not events and name.startswith(f"{agent}."):
            os.unlink(_stamp(root, name))
    for event in events:
        if not os.path.exists(stamp := _stamp(root, f"{agent}.{event}")):
            write(stamp)


def fired(root: str) -> dict[tuple[str, str], float | None]:
    """When each agent's hook for each event last fired here; None for one that is only installed."""
    found = {}
    for name in names_in(_stamp(root, "")):
        agent, _, event = name.partition(".")
        status = os.stat(_stamp(root, name))
        found[agent, event] = status.st_mtime if status.st_size else None
    return found


def _stamp(root: str, name: str) -> str:
    return path_of("fired", name_for(root), name)
