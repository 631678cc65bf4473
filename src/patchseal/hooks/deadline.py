"""Ending a hook before its time is up, or when its agent ends it. No test process is left behind."""

import contextlib
import os
import signal
import time
from collections.abc import Iterator

_TICK_SECONDS = 0.5
_SHARE_OF_THE_TIME = 0.98


@contextlib.contextmanager
def ending_on_time(seconds: float) -> Iterator[None]:
    """Raises KeyboardInterrupt inside, shortly before `seconds` are up or when the agent ends the hook.

    An agent may signal only the shell that runs the hook, so the end of that shell counts as a signal too.
    """
    parent, deadline = os.getppid(), time.monotonic() + _SHARE_OF_THE_TIME * seconds

    def look(*_: object) -> None:
        is_late = time.monotonic() > deadline
        if is_late or os.getppid() != parent:
            signal.setitimer(signal.ITIMER_REAL, 0)
            late = "The hook ran out of time. Run `patchseal check`, which has no such limit."
            raise KeyboardInterrupt(late if is_late else "")

    earlier = {
        signal.SIGTERM: signal.signal(signal.SIGTERM, signal.default_int_handler),
        signal.SIGALRM: signal.signal(signal.SIGALRM, look),
    }
    signal.setitimer(signal.ITIMER_REAL, _TICK_SECONDS, _TICK_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        for number, handler in earlier.items():
            signal.signal(number, handler)
