"""Running a plan's steps in the copy that holds the approved bytes."""

import os
import shlex
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from patchseal.execution.process import MARK, how_it_ended
from patchseal.model.config import Command
from patchseal.shipping.watchdog import end_step, watchdog

_STDERR = 2
_POINT_AT_THE_WORK_TREE = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "OLDPWD")


def run_steps(
    steps: Sequence[Command],
    cwd: Path,
    variables: Mapping[str, str],
    announce: Callable[[str], None],
    first: int = 1,
    lock: int | None = None,
) -> str | None:
    """Stops at the first step that fails, and says how. Steps print to stderr: stdout is the result's.

    If this process is killed, the descriptor `lock` stays open until the running step has been ended.
    """
    env = {name: value for name, value in os.environ.items() if name not in _POINT_AT_THE_WORK_TREE}
    for number, step in enumerate(steps, first):
        place = f"Step {number} of {len(steps) + first - 1}"
        named = f"{place}, `{shlex.join(step)}`,"
        announce(f"{place}: {shlex.join(step)}")
        try:
            status = _run(step, cwd, {**env, **variables, "PWD": str(cwd)}, lock)
        except OSError as error:
            return f"{named} could not start: {error.strerror}."
        if status != 0:
            return f"{named} {how_it_ended(status)}."
    return None


def _run(step: Command, cwd: Path, env: Mapping[str, str], lock: int | None) -> int:
    """A step keeps the terminal, to ask for a password, and may leave a server running when it ends."""
    mark = os.urandom(8).hex()
    with (
        watchdog(mark, lock) as watch,
        subprocess.Popen(
            step, cwd=cwd, env={**env, MARK: mark}, stdin=subprocess.DEVNULL, stdout=_STDERR
        ) as process,
    ):
        try:
            watch(process.pid)
            return process.wait()
        except BaseException:
            # The release is about to be recorded as over, so no part of this step may go on.
            end_step(process.pid, mark, lambda: process.poll() is not None)
            raise
