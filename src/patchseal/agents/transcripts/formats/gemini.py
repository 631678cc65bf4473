"""Gemini CLI: one document, or a log whose later records replace earlier ones."""

import re
from collections.abc import Iterator

from patchseal.agents.transcripts.nearby import base_name, inside, is_plain_name, wanted
from patchseal.agents.transcripts.reader import Event, Link, Offer, Reader, RelatedFile, Result, Said, call
from patchseal.agents.transcripts.source import Source
from patchseal.agents.transcripts.values import Record, all_text, at, records_in, string, text_of

_AGENT = re.compile(rb'"agentId"\s*:\s*"([\w-]{1,100})"')
_SPILL = re.compile(
    rb'(?:(?:[Ff]ull output|saved)[\w ]{0,20}: |"outputFile"\s*:\s*")'
    rb'((?:[^"\\]|\\[\\/u]){0,500}?tool-outputs(?:[\w./-]|\\\\){1,500}\w)'
)


def _links(source: Source) -> Iterator[Link]:
    session = string(source.first("sessionId"))
    session = session if is_plain_name(session) else "unknown"
    yield Offer(f"session {session}")
    folder = source.path.absolute().parent
    projects = [folder, *(path.parent for path in (folder, folder.parent) if path.name == "chats")]
    yield from map(RelatedFile, inside(folder, session))
    for project in projects:
        yield from map(RelatedFile, inside(project, f"tool-outputs/session-{session}"))
    for agent in source.matches(b'"agentId"', _AGENT):
        logs = inside(folder, f"{session}/{agent}.jsonl", f"{session}/{agent}.json")
        yield from wanted(logs, "it ran a subagent whose log is not there", f"session {agent}")
    for spill in source.matches(b"tool-outputs", _SPILL):
        tail = spill[spill.rindex("tool-outputs") :].replace("\\", "/")
        found = () if ".." in tail else (path for project in projects for path in inside(project, tail))
        yield from wanted(found, "a spilled tool result is not there", base_name(spill))


def _final_state(source: Source) -> list[Record]:
    messages: dict[str, Record] = {}
    for record in source.records():
        if "$rewindTo" in record:
            target = string(record, "$rewindTo")
            while target in messages:
                messages.popitem()
        replacement = record.get("messages", at(record, "$set", "messages"))
        if replacement is not None:
            messages = {}
        for message in records_in(record if replacement is None else replacement):
            if "type" in message:
                messages[string(message, "id") or f"#{len(messages)}"] = message
    return list(messages.values())


def _events(source: Source) -> Iterator[Event]:
    for message in _final_state(source):
        if message["type"] == "gemini":
            yield Said(text_of(message.get("content")))
        for used in records_in(message.get("toolCalls")):
            if used.get("status") not in ("error", "cancelled"):
                yield call(string(used, "name"), used.get("args"))
                yield Result("", False, all_text(used.get("result")))


READER = Reader("Gemini CLI", lambda source: source.has_keys("sessionId", "projectHash"), _events, _links)
