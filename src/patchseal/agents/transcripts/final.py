"""The agent's own account of its work, read from a transcript."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from patchseal.agents.transcripts.edits import undone_by
from patchseal.agents.transcripts.formats import reader_of
from patchseal.agents.transcripts.formats.openhands import EVENT_FILE
from patchseal.agents.transcripts.nearby import matching
from patchseal.agents.transcripts.reader import Call, Event, Result, Said, Workdir
from patchseal.agents.transcripts.source import Source, UnreadableError
from patchseal.agents.transcripts.values import string
from patchseal.model.claims import Account
from patchseal.model.errors import InputError
from patchseal.model.text import decode, encodable

# Where hook payloads and headless runs put the answer.
_ANSWER_KEYS = ("last_assistant_message", "prompt_response", "result", "response")


def read_account(path: Path) -> Account:
    """The account in a transcript or an OpenHands conversation's folder. Plain text is its own message."""
    name = encodable(str(path))
    if not os.path.exists(path):
        raise InputError("missing-transcript", f"The transcript {name} does not exist. Check the path.")
    try:
        account = _account_of(events_in(path))
        return replace(account, is_cut_off=_is_cut_off(Source(_files_of(path)[-1])))
    except UnreadableError as error:
        remedy = "Give the transcript's file, or the final message as a text file."
        raise InputError(
            "invalid-transcript", f"The transcript {name} is of no use: {error}. {remedy}"
        ) from None


def events_in(path: Path) -> Iterator[Event]:
    """Raises UnreadableError where the transcript cannot be read on."""
    return (event for file in _files_of(path) for event in _events_of(Source(file)))


def _is_cut_off(source: Source) -> bool:
    return source.is_json and source.is_cut_off()


def _files_of(path: Path) -> list[Path]:
    if os.path.isfile(path):
        return [path]
    found = matching(path, "event-*", "events/event-*") if os.path.isdir(path) else ()
    if events := [file for file in found if EVENT_FILE.match(file.name) and os.path.isfile(file)]:
        return events
    raise UnreadableError("it is not a regular file")


def _events_of(source: Source) -> Iterator[Event]:
    if reader := reader_of(source):
        yield from reader.events(source)
    elif source.is_json:
        for record in source.records():
            yield from (Said(string(record, key)) for key in reversed(_ANSWER_KEYS))
    else:
        yield Said(decode(source.whole()))


def _account_of(events: Iterable[Event]) -> Account:
    last, workdir = Said(""), ""
    calls: dict[str | int, Call] = {}
    for number, event in enumerate(events):
        if isinstance(event, Said):
            if event.text.strip():
                continues = event.reply and event.reply == last.reply and event.text != last.text
                last = Said(f"{last.text}\n\n{event.text}", event.reply) if continues else event
        elif isinstance(event, Call):
            calls[event.id or number] = event
            if event.tool == "finish" and (message := string(event.arguments, "message")):
                last = Said(message)
        elif isinstance(event, Result):
            # A command line that ends in failure has still run its earlier commands.
            if event.failed and event.id in calls and calls[event.id].tool.lower() != "bash":
                del calls[event.id]
        elif isinstance(event, Workdir):
            workdir = workdir or event.path
    return Account(encodable(last.text), workdir, undone_by(calls.values(), workdir))
