"""When and where something happened, as the ledger writes it."""

import os
import re
import time

from patchseal.model.text import encodable

_TIMESTAMP = r"(?a)\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z"


def timestamp(seconds: float | None = None) -> str:
    """UTC to the millisecond, in a form whose order as text is its order in time."""
    moment = time.time() if seconds is None else seconds
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(moment)) + f".{int(moment % 1 * 1000):03d}Z"


def moment_of(text: str) -> float | None:
    """The seconds that `timestamp` wrote as `text`; None for any other text."""
    from datetime import datetime

    try:
        return datetime.fromisoformat(text).timestamp() if re.fullmatch(_TIMESTAMP, text) else None
    except ValueError:
        return None


def this_host() -> str:
    return encodable(os.uname().nodename)
