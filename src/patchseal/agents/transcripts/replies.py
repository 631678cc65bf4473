"""A model's reply as it came over the wire: one JSON document, or server-sent events in any API's shape."""

import re
from collections import defaultdict
from collections.abc import Iterator

from patchseal.agents.transcripts.reader import Event, Said, call, message_events
from patchseal.agents.transcripts.values import Record, as_record, at, parse, records_in, string


def reply_events(text: str) -> Iterator[Event]:
    chunks = records_in(parse(text)) or (
        as_record(parse(data[1])) for data in re.finditer(r"(?m)^data: ?(.*)", text)
    )
    words: list[str] = []
    calls: dict[str, _StreamedCall] = defaultdict(_StreamedCall)
    whole: list[Event] = []
    for chunk in chunks:
        delta = as_record(at(records_in(chunk.get("choices"))[:1] and chunk["choices"][0], "delta"))
        words += (string(chunk, "delta", "text"), string(delta, "content"))
        if chunk.get("type") == "response.output_text.delta":
            words.append(string(chunk, "delta"))
        elif chunk.get("type") == "response.output_item.done":
            whole += message_events(as_record(chunk.get("item")))
        elif (block := as_record(chunk.get("content_block"))).get("type") == "tool_use":
            calls[str(chunk.get("index"))].add(string(block, "id"), string(block, "name"), "")
        elif more := string(chunk, "delta", "partial_json"):
            calls[str(chunk.get("index"))].add("", "", more)
        for used in records_in(delta.get("tool_calls")):
            function = used.get("function")
            streamed = calls[str(used.get("index"))]
            streamed.add(string(used, "id"), string(function, "name"), string(function, "arguments"))
        for event in response_events(chunk):
            if isinstance(event, Said) and "candidates" in chunk:
                words.append(event.text)
            else:
                whole.append(event)
    if not any(isinstance(event, Said) for event in whole):
        yield Said("".join(words))
    yield from whole
    yield from (call(each.name, "".join(each.arguments), each.id) for each in calls.values())


def response_events(body: Record) -> Iterator[Event]:
    choices = [as_record(choice.get("message")) for choice in records_in(body.get("choices"))[:1]]
    candidates = [
        {"role": "model"} | as_record(c.get("content")) for c in records_in(body.get("candidates"))[:1]
    ]
    for message in (body, *choices, *candidates, *records_in(body.get("output"))):
        yield from message_events(message)


class _StreamedCall:
    def __init__(self) -> None:
        self.id = self.name = ""
        self.arguments: list[str] = []

    def add(self, id: str, name: str, arguments: str) -> None:
        self.id, self.name = self.id or id, self.name or name
        self.arguments.append(arguments)
