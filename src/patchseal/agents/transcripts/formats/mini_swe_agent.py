"""mini-swe-agent: chat messages whose only tool is the shell."""

from collections.abc import Iterator

from patchseal.agents.transcripts.reader import (
    Event,
    Reader,
    Said,
    Workdir,
    fenced_commands,
    message_events,
    with_submission,
)
from patchseal.agents.transcripts.source import Source
from patchseal.agents.transcripts.values import records_in, string


def _recognises(source: Source) -> bool:
    bare = source.head.startswith(b"[") and source.has_keys("role", "content")
    return bare or source.has_keys("trajectory_format") or source.has_keys("info", "messages")


def _events(source: Source) -> Iterator[Event]:
    words = submission = ""
    for record in source.records():
        yield Workdir(string(record, "info", "config", "environment", "cwd"))
        submission = string(record, "info", "submission")
        for message in records_in(record.get("messages", record)):
            for item in (message, *records_in(message.get("output"))):
                for event in (*message_events(item), *fenced_commands(item)):
                    if isinstance(event, Said):
                        words = event.text or words
                    else:
                        yield event
    yield with_submission(words, submission)


READER = Reader("mini-swe-agent", _recognises, _events)
