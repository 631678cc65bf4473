"""Running other people's code with no network, and with only the named folders writable."""

import subprocess
from collections.abc import Sequence
from pathlib import Path


def walls(*writable: Path, mounts: Sequence[str] = ()) -> list[str]:
    """The start of a command. `mounts` are further options of bubblewrap."""
    words = ["bwrap", "--unshare-net", "--die-with-parent", "--ro-bind", "/", "/", "--dev", "/dev"]
    # Root may read any file, which fails the tests of a project that expects "permission denied".
    words += ["--unshare-user", "--uid", "1000", "--gid", "1000"]
    # With a /proc of its own, patchseal could not start its own sandbox in there.
    words += ["--bind", "/proc", "/proc", *mounts]
    return words + [word for folder in writable for word in ("--bind", str(folder), str(folder))]


def captured(
    command: Sequence[str], folder: Path, variables: dict[str, str], timeout: int
) -> subprocess.CompletedProcess[str]:
    """Past the timeout, the status is -1."""
    streams = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "errors": "replace"}
    try:
        return subprocess.run(command, cwd=folder, env=variables, timeout=timeout, **streams)
    except subprocess.TimeoutExpired:
        return subprocess.CompletedProcess(command, -1, "", "timed out")
