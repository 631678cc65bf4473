"""Whether the recordings in a bundle hold every turn that its transcripts give to the model."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping

from patchseal.agents.answers.lines import key_of
from patchseal.agents.transcripts.formats import recording
from patchseal.agents.transcripts.reader import Call, Event, Reader, Said
from patchseal.agents.transcripts.source import Source, UnreadableError
from patchseal.agents.transcripts.values import texts_in
from patchseal.model.text import counted

# A reader makes these calls up from a notice or a summary, so the model never spelled them.
_DERIVED_TOOLS = ("shell", "edit", "undo", "undo_edit")


def unrecorded_turns(readers: Mapping[Source, Reader]) -> Iterator[tuple[Source, str]]:
    """Each transcript that shows a request to have gone round the proxy, with the reason."""
    recordings = [source for source, reader in readers.items() if reader is recording.READER]
    if not recordings or len(recordings) == len(readers):
        return
    ids: set[str] = set()
    texts: dict[bytes, None] = {}
    for event in (event for source in recordings for event in _turns(source, recording.READER)):
        texts[key_of(event.text)] = None
        ids.add(event.id if isinstance(event, Call) else "")
    for source in recordings:
        with contextlib.suppress(UnreadableError):
            texts |= dict.fromkeys(map(key_of, recording.replies_of_unknown_shape(source)))
    recorded = b"\n".join(texts)
    for source, reader in readers.items():
        if reader is not recording.READER:
            lacking = {repr(turn) for turn in _turns(source, reader) if not _is_recorded(turn, ids, recorded)}
            if lacking:
                yield source, f"the recording lacks {counted(len(lacking), 'model turn')} that it shows"


def _turns(source: Source, reader: Reader) -> Iterable[Said | Call]:
    with contextlib.suppress(UnreadableError):
        events: Iterable[Event] = reader.events(source)
        yield from (event for event in events if isinstance(event, Said | Call))


def _is_recorded(turn: Said | Call, ids: set[str], recorded: bytes) -> bool:
    """Agents join, trim and add to what the model said, so one line or one argument has to do."""
    if isinstance(turn, Said):
        first_line = turn.text.strip().partition("\n")[0]
        return key_of(first_line) in recorded or first_line == "The submitted patch:"
    if turn.id in ids if turn.id else turn.tool in _DERIVED_TOOLS:
        return True
    return key_of(max(texts_in(turn.arguments), key=len, default="")) in recorded
