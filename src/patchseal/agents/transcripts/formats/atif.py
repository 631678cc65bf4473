"""ATIF: a trajectory that names the files of its subagents and its continuation."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from patchseal.agents.transcripts.nearby import base_name, inside, matching, wanted
from patchseal.agents.transcripts.reader import Event, Link, Offer, Reader, RelatedFile, Result, Said, call
from patchseal.agents.transcripts.source import MAX_RECORD, Source, UnreadableError
from patchseal.agents.transcripts.values import (
    Record,
    all_text,
    as_record,
    at,
    parse,
    records_in,
    string,
    text_of,
)

_REFERENCE = re.compile(rb'"(?:trajectory_path|continued_trajectory_ref)"\s*:\s*"((?:[^"\\]|\\.){1,1000})"')
_MAX_SIBLINGS = 200


def _recognises(source: Source) -> bool:
    return string(source.first("schema_version")).startswith("ATIF")


def _links(source: Source) -> Iterator[Link]:
    session = string(source.first("session_id"))
    yield Offer(f"trajectory {session}")
    document = as_record(parse(source.read(MAX_RECORD)))
    if not document:
        for path in source.matches(b"trajectory_", _REFERENCE):
            yield from _follow(source, path, "", "a trajectory that it refers to")
        return
    yield from _continuation(source, document)
    first, number = _part_of(session)
    if number:
        yield from _follow(
            source, "", f"{first}-cont-{number - 1}" if number > 1 else first, "its earlier part"
        )
    yield from _subagents(source, document)


def _part_of(session: str) -> tuple[str, int]:
    numbered = re.fullmatch(r"(.*)-cont-(\d{1,6})", session)
    return (numbered[1], int(numbered[2])) if numbered else (session, 0)


def _continuation(source: Source, document: Record) -> list[Link]:
    path = string(document, "continued_trajectory_ref")
    first, number = _part_of(string(document, "session_id"))
    return _follow(source, path, f"{first}-cont-{number + 1}", "its continuation") if path else []


def _subagents(source: Source, document: Record) -> Iterator[Link]:
    trajectories = [document]
    for trajectory in trajectories:
        trajectories += records_in(trajectory.get("subagent_trajectories"))
    embedded = {string(item, key) for item in trajectories[1:] for key in ("trajectory_id", "session_id")} - {
        ""
    }
    for step in (step for trajectory in trajectories for step in records_in(trajectory.get("steps"))):
        results = records_in(at(step, "observation", "results"))
        for ref in (ref for result in results for ref in records_in(result.get("subagent_trajectory_ref"))):
            session, path = string(ref, "session_id"), string(ref, "trajectory_path")
            if (string(ref, "trajectory_id") or session) not in embedded:
                # Subagents may share their parent's session id, which then identifies nothing.
                own = "" if session == document.get("session_id") else session
                yield from _follow(source, path, own, "a subagent's trajectory")
        contents = (step.get("message"), *(result.get("content") for result in results))
        images = (string(part, "source", "path") for content in contents for part in records_in(content))
        yield from (RelatedFile(path) for path in inside(source.path.parent, *images) if os.path.isfile(path))


def _follow(source: Source, path: str, session: str, what: str) -> list[Link]:
    folder, name = source.path.parent, base_name(path)
    found = [file for file in inside(folder, path, name) if file != source.path and os.path.isfile(file)]
    names = (name, f"trajectory {session}") if session else (name,)
    return wanted(found or _renamed(folder, session), f"{what} is not there", *names)


def _renamed(folder: Path, session: str) -> Iterator[Path]:
    for path in list(matching(folder, "*.json"))[:_MAX_SIBLINGS] if session else ():
        with suppress(UnreadableError):
            if (
                os.path.isfile(path)
                and _recognises(other := Source(path))
                and other.first("session_id") == session
            ):
                yield path


def _events(source: Source) -> Iterator[Event]:
    parts = [source.path]
    for part in parts:
        for record in Source(part).records():
            for step in records_in(record.get("steps", record)):
                if step.get("source") == "agent":
                    yield Said(text_of(step.get("message")))
                    for used in records_in(step.get("tool_calls")):
                        yield call(string(used, "function_name"), used.get("arguments"))
                    yield Result("", False, all_text(step.get("observation")))
            found = (link.path for link in _continuation(source, record) if isinstance(link, RelatedFile))
            parts += [path for path in found if not any(map(path.samefile, parts))][:1]


READER = Reader("ATIF", _recognises, _events, _links)
