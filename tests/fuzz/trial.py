"""One input through one parser, within a limit on processor time."""

import signal
import traceback
import warnings
from collections.abc import Callable

from patchseal.model.errors import InputError


class TooSlow(BaseException):
    """No handler of the product's may catch it."""


def fault_in(read: Callable[[bytes], object], data: bytes, seconds: float) -> str | None:
    """What went wrong and in which of the product's functions, or None."""

    def stop(*_):
        raise TooSlow

    earlier = signal.signal(signal.SIGVTALRM, stop)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
        try:
            with warnings.catch_warnings(action="ignore"):
                read(data)
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    except InputError:
        return None
    except (Exception, TooSlow) as error:
        frames = traceback.extract_tb(error.__traceback__)
        ours = [frame for frame in frames if "/src/patchseal/" in frame.filename] or frames
        places = dict.fromkeys(f"{each.filename.rpartition('patchseal/')[2]}:{each.lineno}" for each in ours)
        return f"{type(error).__name__} in {' < '.join(reversed(list(places)[-3:]))}"
    finally:
        signal.signal(signal.SIGVTALRM, earlier)
    return None
