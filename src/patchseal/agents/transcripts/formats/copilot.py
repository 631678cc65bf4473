"""Copilot CLI: one event log, which holds its subagents' events too."""

from collections.abc import Iterator

from patchseal.agents.transcripts.reader import Event, Reader, Result, Said, Workdir, call
from patchseal.agents.transcripts.source import Source
from patchseal.agents.transcripts.values import as_record, string


def _recognises(source: Source) -> bool:
    return source.first("type") in ("session.start", "session.resume", "user.message", "assistant.message")


def _events(source: Source) -> Iterator[Event]:
    for record in source.records():
        kind, data = record.get("type"), as_record(record.get("data"))
        if kind == "session.start":
            yield Workdir(string(data, "context", "cwd"))
        elif kind == "assistant.message" and not data.get("parentToolCallId"):
            yield Said(string(data, "content"))
        elif kind == "tool.execution_start":
            yield call(string(data, "toolName"), data.get("arguments"), string(data, "toolCallId"))
        elif kind == "tool.execution_complete":
            text = string(data, "result", "content")
            yield Result(string(data, "toolCallId"), data.get("success") is False, text)


READER = Reader("Copilot CLI", _recognises, _events)
