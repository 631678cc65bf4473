"""OpenHands: V1 keeps one numbered file an event; V0 exports one list."""

import re
from collections.abc import Iterator

from patchseal.agents.transcripts.nearby import inside
from patchseal.agents.transcripts.reader import (
    Event,
    Link,
    Need,
    Offer,
    Reader,
    RelatedFile,
    Result,
    Said,
    call,
)
from patchseal.agents.transcripts.source import Source
from patchseal.agents.transcripts.values import at, string, text_of

EVENT_FILE = re.compile(r"event-(\d{5,9})-")


def _recognises_v1(source: Source) -> bool:
    return source.has_keys("kind", "source") or source.has_keys("id", "timestamp", "source", "tool_call_id")


def _v1_links(source: Source) -> Iterator[Link]:
    numbered = EVENT_FILE.match(source.path.name)
    if not numbered:
        return
    folder, number = source.path.absolute().parent, int(numbered[1])
    yield Offer(f"{folder} {number}")
    if number:
        yield Need("the event before this one is not there", (f"{folder} {number - 1}",))
    if folder.name == "events":
        yield RelatedFile(folder)
        yield from map(RelatedFile, inside(folder.parent, "base_state.json", "observations"))


def _v1_events(source: Source) -> Iterator[Event]:
    for event in source.records():
        call_id = string(event, "tool_call_id")
        if string(event, "action", "kind") == "FinishAction":
            yield Said(string(event, "action", "message"))
        elif event.get("action"):
            yield call(string(event, "tool_name"), event["action"], call_id)
        elif call_id:
            failed = "observation" not in event or at(event, "observation", "is_error") is True
            yield Result(call_id, failed, text_of(at(event, "observation", "content")))
        elif event.get("source") == "agent":
            yield Said(text_of(at(event, "llm_message", "content")))


def _recognises_v0(source: Source) -> bool:
    return source.has_keys("source", "action", "args") or source.has_keys("source", "observation", "extras")


def _v0_events(source: Source) -> Iterator[Event]:
    for event in source.records():
        action = string(event, "action")
        if event.get("observation") and (content := string(event, "content")):
            yield Result("", False, content)
        if event.get("source") != "agent":
            continue
        if action in ("message", "finish"):
            texts = (string(event, "args", key) for key in ("content", "final_thought", "thought"))
            yield Said(next(filter(None, texts), "") or string(event, "message"))
        elif action:
            yield call(action, event.get("args"))


V1_READER = Reader("OpenHands V1", _recognises_v1, _v1_events, _v1_links)
V0_READER = Reader("OpenHands V0", _recognises_v0, _v0_events)
