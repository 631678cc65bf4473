"""patchseal's own recording of an agent's requests and the model's replies."""

import contextlib
from collections.abc import Iterator

from patchseal.agents.recording.frames import FIRST_LINE, NAME, Recording
from patchseal.agents.transcripts.formats.aider import LLM_HISTORY
from patchseal.agents.transcripts.formats.bodies import earlier_turn_links, messages_of
from patchseal.agents.transcripts.reader import (
    Event,
    Link,
    Need,
    Offer,
    Reader,
    Said,
    fenced_commands,
    message_events,
)
from patchseal.agents.transcripts.replies import reply_events
from patchseal.agents.transcripts.source import MAX_RECORD, Source, UnreadableError
from patchseal.agents.transcripts.values import Record, all_text, as_record, parse, string

# The next request repeats what the model said, so the end of a longer reply is read there.
_MOST_REPLY_BYTES = 4 << 20


@contextlib.contextmanager
def _opened(source: Source) -> Iterator[Recording]:
    with source.path.open("rb") as file:
        first_line = file.read(len(FIRST_LINE))
        if first_line != FIRST_LINE:
            is_newer = first_line.startswith(NAME)
            raise UnreadableError(
                "a newer patchseal recorded it" if is_newer else "unpack this recording first"
            )
        yield Recording(file)


def _links(source: Source) -> Iterator[Link]:
    with _opened(source) as recording:
        if not recording.is_finished:
            yield Need("the recording was not written to its end")
        elif not any(request.pieces for request in recording.requests):
            yield Need("the recording holds no request, so the agent did not use the proxy")
        yield from map(Need, recording.faults)
    yield Offer(LLM_HISTORY)
    yield from earlier_turn_links(source, is_responses_api=any(source.lines_with(b'"path":"/responses"')))


def _events(source: Source) -> Iterator[Event]:
    """Each message once, in the order in which the model first got or gave it."""
    with _opened(source) as recording:
        read: set[int] = set()
        for request in recording.requests:
            for number in (
                number for span in request.pieces for number in range(*span) if number not in read
            ):
                read.add(number)
                if recording.piece_size(number) > MAX_RECORD:
                    continue  # No model reads so much text in one message. The leak scan still searches it.
                for message in _messages_in(as_record(parse(recording.piece(number).lstrip(b", \t\r\n")))):
                    yield from message_events(message)
                    yield from fenced_commands(message)
            for event in reply_events(recording.reply(request, _MOST_REPLY_BYTES).decode(errors="replace")):
                yield event
                if isinstance(event, Said):
                    yield from fenced_commands({"role": "assistant", "content": event.text})


def replies_of_unknown_shape(source: Source) -> Iterator[str]:
    """The text of each reply in which no API that is known here has the model say or call anything."""
    with _opened(source) as recording:
        for request in recording.requests:
            text = recording.reply(request, _MOST_REPLY_BYTES).decode(errors="replace")
            if all(event == Said("") for event in reply_events(text)):
                yield all_text(parse(text)) or text


def _messages_in(piece: Record) -> list[Record]:
    """A piece is a message, a tool's definition, or a whole request that was not cut up."""
    is_message = "role" in piece or string(piece, "type").endswith(("_call", "_output"))
    return [piece] if is_message else messages_of(piece)


READER = Reader("recording", lambda source: source.head.startswith(NAME), _events, _links)
