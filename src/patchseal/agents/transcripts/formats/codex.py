"""Codex: a rollout. Each subagent has a rollout of its own, named by its thread id."""

import re
from collections.abc import Iterator
from pathlib import Path

from patchseal.agents.transcripts.nearby import matching, wanted
from patchseal.agents.transcripts.reader import (
    Event,
    Link,
    Offer,
    Reader,
    Result,
    Said,
    Workdir,
    call,
    message_events,
)
from patchseal.agents.transcripts.source import Source
from patchseal.agents.transcripts.values import as_record, string

_SPAWNED = re.compile(
    rb'"(?:new|agent)_thread_id"\s*:\s*"([\w-]{1,100})"'
    rb'|"output"\s*:\s*"\{\\"agent_id\\": ?\\"([0-9a-f-]{36})\\"'
)
_KINDS = ("session_meta", "response_item", "event_msg", "turn_context", "thread.started")


def _recognises(source: Source) -> bool:
    return source.first("type") in _KINDS


def _links(source: Source) -> Iterator[Link]:
    own = string(source.first("payload"), "id")
    yield Offer(f"thread {own}")
    lines = source.lines_with(b'_thread_id"', b'{\\"agent_id\\"')
    threads = {b"".join(groups).decode() for line in lines for groups in _SPAWNED.findall(line)}
    for thread in sorted(threads - {own}):
        reason = "it ran a subagent whose rollout is not there"
        yield from wanted(_rollouts(source.path, thread), reason, f"thread {thread}")


def _rollouts(log: Path, thread: str) -> Iterator[Path]:
    name = f"rollout-*{thread}.jsonl*"
    yield from matching(log.parent, name)
    day = log.absolute().parent
    if re.search(r"/\d{4}/\d\d/\d\d$", day.as_posix()):  # a subagent may begin after midnight
        yield from matching(day.parents[2], f"[0-9]*/[0-9]*/[0-9]*/{name}")


def _events(source: Source) -> Iterator[Event]:
    for record in source.records():
        kind, payload = record.get("type"), as_record(record.get("payload"))
        detail = payload.get("type")
        if kind in ("session_meta", "turn_context"):
            yield Workdir(string(payload, "cwd"))
        elif kind == "response_item":
            yield from message_events(payload)
        elif detail in ("task_complete", "agent_message"):
            yield Said(string(payload, "last_agent_message") or string(payload, "message"))
        elif detail == "patch_apply_end":
            yield Result(string(payload, "call_id"), failed=payload.get("success") is False)
        elif detail == "undo_completed" and payload.get("success") is True:
            yield call("undo", {})
        elif string(record, "item", "type") == "agent_message":  # codex exec --json
            yield Said(string(record, "item", "text"))


READER = Reader("Codex", _recognises, _events, _links)
