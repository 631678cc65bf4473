"""One row of the ledger: its time, its host, and the hash that chains it to the row before."""

import hashlib
import os
import re
import time
from collections.abc import Iterable
from typing import Generic, TypeVar

from msgspec import Struct

from patchseal.model.records import Record
from patchseal.model.text import encodable

R_co = TypeVar("R_co", bound=Record, covariant=True)

GENESIS = "0" * 64
_TIMESTAMP = r"(?a)\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z"


class Event(Struct, frozen=True):
    seq: int
    at: str
    host: str
    kind: str
    scope: str
    subject: str
    body: str
    """JSON, kept as written so that re-encoding cannot alter what was hashed."""
    previous: str
    hash: str = ""

    def computed_hash(self) -> str:
        digest = hashlib.sha256(b"patchseal/event/1\0")
        for field in (
            self.seq,
            self.at,
            self.host,
            self.kind,
            self.scope,
            self.subject,
            self.body,
            self.previous,
        ):
            data = str(field).encode()
            digest.update(b"%d:%s" % (len(data), data))
        return digest.hexdigest()


class Recorded(Struct, Generic[R_co], frozen=True):
    """An event with its body decoded."""

    event: Event
    record: R_co


class Break(Struct, frozen=True):
    seq: int
    problem: str


def first_break(events: Iterable[Event], start: int = 1, previous: str = GENESIS) -> Break | None:
    """The first row, in order, that is missing, edited or out of place."""
    for expected, event in enumerate(events, start):
        if event.seq != expected:
            return Break(expected, "is missing")
        if event.previous != previous:
            return Break(
                expected, "does not follow the row before it: rows were reordered, removed or replaced"
            )
        if event.hash != event.computed_hash():
            return Break(expected, "was edited")
        previous = event.hash
    return None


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
