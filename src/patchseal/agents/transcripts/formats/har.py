"""HAR: recorded HTTP calls, each with a request body and a response that may be streamed or encoded."""

import base64
import re
import zlib
from collections.abc import Iterator

from patchseal.agents.transcripts.formats.bodies import EARLIER_TURNS, request_events
from patchseal.agents.transcripts.reader import Event, Link, Need, Offer, Reader
from patchseal.agents.transcripts.replies import reply_events
from patchseal.agents.transcripts.source import MAX_RECORD, Source
from patchseal.agents.transcripts.values import Record, as_record, at, parse, records_in, string

_MODEL_CALL = re.compile(r"/(?:messages|completions|responses)/?(?:\?|$)|enerateContent")
_RESPONSE_ID = re.compile(r'"id"\s*:\s*"(resp_[\w-]{1,200})"')
_ESCAPED_PREVIOUS = re.compile(rb'(?<!\\)\\"previous_response_id\\"\s*:\s*\\"([\w-]{1,200})')
_ESCAPED_ID = re.compile(rb'(?<!\\)\\"id\\"\s*:\s*\\"(resp_[\w-]{1,200})')
_ESCAPED_CONVERSATION = re.compile(rb'(?<!\\)\\"conversation\\"\s*:\s*(?:\{\s*\\"id\\"\s*:\s*)?\\"(conv)')


def _recognises(source: Source) -> bool:
    return source.has_keys("log") and b'"entries"' in source.head


def _entries(document: object) -> list[Record]:
    return records_in(at(document, "log", "entries"))


def _links(source: Source) -> Iterator[Link]:
    data = source.read(MAX_RECORD)
    if data is None:
        yield from _links_by_search(source)
    for entry in _entries(parse(data)):
        request = as_record(entry.get("request"))
        text = string(request, "postData", "text")
        if not text and request.get("method") == "POST" and _MODEL_CALL.search(string(request, "url")):
            yield Need("a call to a model was recorded without its request body")
        body = as_record(parse(text))
        if previous := string(body, "previous_response_id"):
            yield Need(EARLIER_TURNS, (f"response {previous}",))
        if body.get("conversation") and "input" in body:
            yield Need(EARLIER_TURNS)
        yield from (Offer(f"response {name}") for name in _RESPONSE_ID.findall(_response_text(entry))[:1])


def _links_by_search(source: Source) -> Iterator[Link]:
    yield from (Offer(f"response {name}") for name in source.matches(b'"resp_', _ESCAPED_ID))
    for name in source.matches(b"previous_response_id", _ESCAPED_PREVIOUS):
        yield Need(EARLIER_TURNS, (f"response {name}",))
    if source.matches(b'\\"conversation\\"', _ESCAPED_CONVERSATION):
        yield Need(EARLIER_TURNS)


def _response_text(entry: Record) -> str:
    text = string(entry, "response", "content", "text")
    if at(entry, "response", "content", "encoding") != "base64":
        return text
    chunks = parse(text)
    try:
        data = b"".join(
            base64.b64decode(str(chunk)) for chunk in (chunks if isinstance(chunks, list) else [text])
        )
        if data.startswith(b"\x1f\x8b"):
            data = zlib.decompressobj(wbits=31).decompress(data, MAX_RECORD)
    except (ValueError, zlib.error):
        return ""
    return data.decode(errors="replace")


def _events(source: Source) -> Iterator[Event]:
    for document in source.records():
        for entry in _entries(document):
            yield from request_events(as_record(parse(string(entry, "request", "postData", "text"))))
            yield from reply_events(_response_text(entry))


READER = Reader("HAR", _recognises, _events, _links)
