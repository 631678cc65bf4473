"""What the reader of one format provides."""

from collections.abc import Callable, Iterable
from pathlib import Path

from msgspec import Struct

from patchseal.agents.transcripts.source import Source
from patchseal.agents.transcripts.values import Record, as_record, parse

MAX_DOCUMENT = 256 << 20
"""The largest document, or single record, that is parsed for its final message."""


class RelatedFile(Struct, frozen=True):
    """A file or folder that belongs with the transcript."""

    path: Path


class Need(Struct, frozen=True):
    """A gap, unless the bundle holds a file of one of these names, or one that offers one of them."""

    reason: str
    names: tuple[str, ...] = ()


class Offer(Struct, frozen=True):
    name: str


class Said(Struct, frozen=True):
    text: str
    reply: str = ""
    """Texts that share this id are parts of one reply."""


class Call(Struct, frozen=True):
    tool: str
    arguments: Record
    id: str = ""


class Result(Struct, frozen=True):
    id: str
    failed: bool


class Workdir(Struct, frozen=True):
    path: str


Link = RelatedFile | Need | Offer
Event = Said | Call | Result | Workdir


class Reader(Struct, frozen=True):
    name: str
    recognises: Callable[[Source], bool]
    events: Callable[[Source], Iterable[Event]]
    links: Callable[[Source], Iterable[Link]] = lambda source: ()
    """Must stream, and parse as little as it can."""


def call(tool: str, arguments: object, id: str = "") -> Call:
    """A call whose arguments are an object, the JSON text of one, or free text."""
    record = as_record(arguments) or as_record(parse(arguments))
    return Call(tool, record or {"input": arguments}, id)


def shell(command: object) -> Call:
    return Call("shell", {"command": command})
