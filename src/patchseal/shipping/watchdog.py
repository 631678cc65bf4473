"""Ending a release's step, also when patchseal itself is killed and cannot."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator

from patchseal.execution.memory_limit import MemoryMeter
from patchseal.execution.process import end_strays

GRACE_SECONDS = 10
_WAITS_FOR_OUR_END = 'read -r step; read -r _; exec "$0" -P -c "$1" "${step:-0}" "$2"'
_ENDS_THE_STEP = f"import sys; from {__name__} import end_step; end_step(int(sys.argv[1]), sys.argv[2])"


@contextlib.contextmanager
def watchdog(mark: str, lock: int | None) -> Iterator[Callable[[int], object]]:
    """Yields the function that names the step's process. The descriptor `lock` stays open while it lives."""
    with subprocess.Popen(
        ["/bin/sh", "-c", _WAITS_FOR_OUR_END, sys.executable, _ENDS_THE_STEP, mark],
        bufsize=0,
        cwd="/",
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        pass_fds=() if lock is None else (lock,),
        start_new_session=True,
    ) as waiting:
        pipe = waiting.stdin
        assert pipe
        try:
            yield lambda step: pipe.write(b"%d\n" % step)
        finally:
            waiting.kill()


def end_step(step: int, mark: str, has_ended: Callable[[], bool] | None = None) -> None:
    """Asks the step to end, and then kills all that it started. `step` is 0 if it had only just begun."""
    family = list(MemoryMeter(step).family()) if step else []
    try:
        _signal(family[:1], signal.SIGTERM)
        deadline = time.monotonic() + GRACE_SECONDS
        while step and time.monotonic() < deadline and not (has_ended() if has_ended else _is_gone(step)):
            time.sleep(0.02)
    finally:
        _signal(family, signal.SIGKILL)
        end_strays(mark)


def _signal(processes: list[int], number: int) -> None:
    for process in processes:
        with contextlib.suppress(OSError):
            os.kill(process, number)


def _is_gone(process: int) -> bool:
    try:
        os.kill(process, 0)
        # In a container, nothing may ever collect an orphan.
        with contextlib.suppress(FileNotFoundError), open(f"/proc/{process}/stat", "rb") as file:
            return file.read().rpartition(b") ")[2].startswith(b"Z")
    except ProcessLookupError:
        return True
    except PermissionError:
        pass
    return False
