"""Claude Code: a session's log, with subagent logs and spilled results in a folder beside it."""

import re
from collections.abc import Iterator
from pathlib import Path

from patchseal.agents.transcripts.nearby import base_name, inside, is_plain_name, matching, plain_name, wanted
from patchseal.agents.transcripts.reader import (
    Call,
    Event,
    Link,
    Need,
    Offer,
    Reader,
    RelatedFile,
    Result,
    Said,
    Workdir,
    message_events,
)
from patchseal.agents.transcripts.source import Source
from patchseal.agents.transcripts.values import as_record, at, parse, string

_AGENT = re.compile(rb'"agentId"\s*:\s*"([\w.-]{1,100})"')
_SIDECHAIN = re.compile(rb'"isSidechain"\s*:\s*true')
# The notice opens a result. Further in, it is only text that the agent read.
_SPILL = re.compile(
    rb'(?:"persistedOutputPath"\s*:\s*"|(?<!\\)"<persisted-output>[^"]{0,200}?saved to:? )'
    rb'((?:[^"\\]|\\[\\/u]){1,1000})'
)
_LAUNCHES = (b'"Task"', b'"Agent"')
_NO_SUBAGENT = "it ran a subagent whose log is not there"


def _recognises(source: Source) -> bool:
    shapes = (("parentUuid",), ("sessionId", "type"), ("leafUuid",), ("session_id", "type"))
    return any(source.has_keys(*keys) for keys in shapes) or source.first("type") == "file-history-snapshot"


def _links(source: Source) -> Iterator[Link]:
    folder = source.path.parent
    names = (plain_name(source.path).removesuffix(".jsonl"), string(source.first("sessionId")))
    homes = [name for name in dict.fromkeys(names) if is_plain_name(name)]
    kept = [*inside(folder, *(f"{home}/{part}" for home in homes for part in ("subagents", "tool-results")))]
    yield from map(RelatedFile, kept)

    agents, inline, calls, spills = _references(source)
    yield from (Offer(f"agent-{agent}.jsonl") for agent in sorted(inline))
    for name in (f"agent-{agent}.jsonl" for agent in sorted(agents - inline)):
        places = (name, f"subagents/{name}", *(f"{home}/subagents/**/{name}" for home in homes))
        yield from wanted(matching(folder, *places), _NO_SUBAGENT, name)
    if calls and not agents and not _has_subagent_log(source, kept) and _any_ran(source, calls):
        yield Need(_NO_SUBAGENT, tuple(f"subagent of {home}" for home in homes))
    if source.first("isSidechain") is True:
        yield Offer(f"subagent of {names[1]}")
    for spill in sorted(spills):
        yield from wanted(
            _spilled(source.path, homes, spill), "a spilled tool result is not there", base_name(spill)
        )


def _references(source: Source) -> tuple[set[str], set[str], set[str], set[str]]:
    """Subagents that reported back, those logged in this file, the calls that began one, and spill paths."""
    agents: set[str] = set()
    inline: set[str] = set()
    calls: set[str] = set()
    spills: set[str] = set()
    for marker, line in source.hits(b'"agentId', b"persisted", *_LAUNCHES):
        if marker == b"persisted":
            spills.update(string(parse(b'"%b"' % path)).strip() for path in _SPILL.findall(line))
        elif marker in _LAUNCHES:
            events = message_events(as_record(at(parse(line), "message")))
            calls.update(e.id for e in events if isinstance(e, Call) and e.tool in ("Task", "Agent"))
        elif not (named := set(map(bytes.decode, _AGENT.findall(line)))) <= inline:
            record = as_record(parse(line))
            agents |= named & {string(record, "toolUseResult", "agentId")} if record else named
            if record.get("isSidechain") is True:
                inline |= named & {string(record, "agentId")}
    return agents, inline, calls, spills


def _has_subagent_log(source: Source, kept: list[Path]) -> bool:
    beside = any(any(matching(folder, "**/*.jsonl*")) for folder in kept if folder.name == "subagents")
    return beside or any(_SIDECHAIN.search(block) for block in source.blocks())


def _any_ran(source: Source, calls: set[str]) -> bool:
    """A call that was refused began no subagent."""
    failures = (
        line for line in source.lines_with(b'"is_error"') if re.search(rb'"is_error"\s*:\s*true', line)
    )
    events = (event for line in failures for event in message_events(as_record(at(parse(line), "message"))))
    return bool(calls - {event.id for event in events if isinstance(event, Result) and event.failed})


def _spilled(log: Path, homes: list[str], spill: str) -> Iterator[Path]:
    """The recorded path is from another time or machine: only its last parts are used."""
    parts = re.split(r"[/\\]", spill)
    if not is_plain_name(parts[-1]):
        return
    tail = f"tool-results/{parts[-1]}"
    resumed_from = filter(is_plain_name, parts[-3:-2])
    yield from inside(log.parent, tail, *(f"{home}/{tail}" for home in (*homes, *resumed_from)))
    for parent in log.absolute().parents[:3]:
        if parent.name == "subagents":
            yield from inside(parent.parent, tail)


def _events(source: Source) -> Iterator[Event]:
    in_main_thread = False
    for record in source.records():
        yield Workdir(string(record, "cwd"))
        message = as_record(record.get("message"))
        aside = record.get("isSidechain") is True or bool(record.get("parent_tool_use_id"))
        in_main_thread = in_main_thread or (bool(message) and not aside)
        not_the_model = record.get("isApiErrorMessage") is True or message.get("model") == "<synthetic>"
        for event in message_events({"role": record.get("type"), **message}):
            if not (isinstance(event, Said) and (not_the_model or (aside and in_main_thread))):
                yield event
        if record.get("type") == "result":  # claude --print
            yield Said(string(record, "result"))


READER = Reader("Claude Code", _recognises, _events, _links)
