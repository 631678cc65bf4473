"""bubblewrap: a mount that relocates and hides for `check`, and a sandbox for hold-outs."""

import functools
import os
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

from patchseal.model.errors import InputError

_OWN_PROCESSES = ("--die-with-parent", "--unshare-pid", "--proc", "/proc")
_RELOCATING = ("--dev-bind", "/", "/", *_OWN_PROCESSES, "--cap-drop", "CAP_SYS_ADMIN")
_SANDBOX = ("--ro-bind", "/", "/", "--dev", "/dev", "--unshare-all", *_OWN_PROCESSES, "--cap-drop", "ALL")
# Sockets live in these, and a read-only mount does not stop a connection to one.
_EMPTIED = ("/tmp", "/var/tmp", "/run")
_KEY_FOLDERS = (
    *(".ssh", ".gnupg", ".aws", ".netrc", ".git-credentials", ".pgpass", ".docker", ".config/gh"),
    *(".cargo/credentials", ".cargo/credentials.toml"),
)


def available(*, sandbox: bool = False) -> bool:
    """Whether it works here; PATCHSEAL_ISOLATION=finder turns it off."""
    choice = os.environ.get("PATCHSEAL_ISOLATION") or "auto"
    if choice not in ("auto", "finder"):
        raise InputError(
            "invalid-setting", f"PATCHSEAL_ISOLATION is `{choice}`. Set it to `auto` or `finder`."
        )
    program = shutil.which("bwrap")
    return choice == "auto" and program is not None and _works(program, sandbox)


@functools.cache
def _works(program: str, sandbox: bool) -> bool:
    trial = [program, *(_SANDBOX if sandbox else _RELOCATING), "/bin/sh", "-c", ":"]
    try:
        return subprocess.run(trial, capture_output=True, timeout=10, check=False).returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False


def relocating(hidden: Iterable[Path]) -> list[str]:
    """The start of a command that sees the whole machine and its network, except `hidden`."""
    return [shutil.which("bwrap") or "bwrap", *_RELOCATING, *hiding(hidden)]


def sandbox(hidden: Iterable[Path], needed: Iterable[Path]) -> list[str]:
    """The start of a command with no network and nothing writable. It can read `needed` even below /tmp."""
    emptied = [Path(folder) for folder in _EMPTIED if os.path.isdir(folder) and not os.path.islink(folder)]
    words = [shutil.which("bwrap") or "bwrap", *_SANDBOX, *hiding(emptied)]
    for path in sorted(set(needed)):
        if path.exists() and any(folder in path.parents for folder in emptied):
            words += mount(path, path, writable=False)
    keys = [Path.home() / name for name in _KEY_FOLDERS]
    return words + hiding([*keys, *hidden])


def hiding(paths: Iterable[Path]) -> list[str]:
    words = []
    for path in paths:
        if os.path.isdir(path):
            words += ["--tmpfs", os.path.realpath(path)]
        elif os.path.exists(path):
            words += ["--ro-bind", "/dev/null", os.path.realpath(path)]
    return words


def mount(source: Path, target: Path, *, writable: bool) -> list[str]:
    return ["--bind" if writable else "--ro-bind", str(source), str(target)]
