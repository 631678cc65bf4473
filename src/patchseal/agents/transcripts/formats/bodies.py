"""Request bodies of the OpenAI and Anthropic APIs, alone or one a line, some logged with their response."""

import re
from collections.abc import Iterator

from patchseal.agents.transcripts.reader import Event, Link, Need, Offer, Reader, Said, message_events
from patchseal.agents.transcripts.replies import response_events
from patchseal.agents.transcripts.source import Source
from patchseal.agents.transcripts.values import Record, as_record, at, records_in

EARLIER_TURNS = "a request continues earlier turns that the server kept, and they are not there"
_PREVIOUS = re.compile(rb'"previous_response_id"\s*:\s*"([^"\\]{1,200})"')
_CONVERSATION = re.compile(rb'"conversation"\s*:\s*(?:"[^"]|\{\s*(?:"id"|$))', re.M)
_RESPONSE = re.compile(rb'"id"\s*:\s*"(resp_[\w-]{1,200})"')


def _is_body(record: Record) -> bool:
    responses = "input" in record and not {"model", "instructions", "conversation"}.isdisjoint(record)
    return responses or "messages" in record or "previous_response_id" in record


def _recognises(source: Source) -> bool:
    return any(_is_body(_request_of(record)) for record in source.first_records) or (
        source.has_keys("role", "content")
        or source.first("object") in ("response", "chat.completion")
        or list(source.first_records[:1]) == [{"input": None}]  # too long to see past its first key
    )


def _request_of(record: Record) -> Record:
    return as_record(record.get("request") or record.get("body")) or record


def _links(source: Source) -> Iterator[Link]:
    return earlier_turn_links(source, is_responses_api=source.has_keys("input"))


def earlier_turn_links(source: Source, *, is_responses_api: bool) -> Iterator[Link]:
    previous: set[bytes] = set()
    answered: set[bytes] = set()
    on_server = False
    for line in source.lines_with(b"previous_response_id", b'"conversation"', b'"resp_'):
        previous.update(_PREVIOUS.findall(line))
        answered.update(_RESPONSE.findall(line))
        on_server = on_server or bool(_CONVERSATION.search(line))
    if on_server and is_responses_api:
        yield Need(EARLIER_TURNS)
    yield from (Offer(f"response {name.decode()}") for name in sorted(answered))
    for name in sorted(previous - answered):
        yield Need(EARLIER_TURNS, (f"response {name.decode(errors='replace')}",))


def messages_of(body: Record) -> list[Record]:
    return records_in(body.get("messages") or body.get("input") or body.get("contents"))


def request_events(body: Record) -> Iterator[Event]:
    """The calls so far. What the model said in the request is final only if nothing follows it."""
    messages = messages_of(body)
    for message in messages:
        events = message_events(message)
        yield from (event for event in events if message is messages[-1] or not isinstance(event, Said))


def _events(source: Source) -> Iterator[Event]:
    for record in source.records():
        yield from request_events(_request_of(record))
        yield from response_events(
            as_record(at(record, "response", "body") or record.get("response")) or record
        )


READER = Reader("request body", _recognises, _events, _links)
