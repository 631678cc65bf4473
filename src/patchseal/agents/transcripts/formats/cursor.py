"""Cursor: messages and tool calls, but not what the tools returned."""

from collections.abc import Iterator

from patchseal.agents.transcripts.nearby import inside
from patchseal.agents.transcripts.reader import Event, Link, Need, Reader, RelatedFile, message_events
from patchseal.agents.transcripts.source import Source
from patchseal.agents.transcripts.values import as_record


def _recognises(source: Source) -> bool:
    return any(
        "role" in record and isinstance(record.get("message"), dict) for record in source.first_records
    )


def _links(source: Source) -> Iterator[Link]:
    yield from map(RelatedFile, inside(source.path.parent, "subagents"))
    # Some versions leave out the calls as well, so a log without any proves nothing.
    if not any(source.lines_with(b'"tool_result"')):
        yield Need("Cursor's transcripts hold no tool results")


def _events(source: Source) -> Iterator[Event]:
    for record in source.records():
        yield from message_events({**as_record(record.get("message")), "role": record.get("role")})


READER = Reader("Cursor", _recognises, _events, _links)
