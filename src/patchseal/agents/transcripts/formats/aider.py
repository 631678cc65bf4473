"""aider: the chat history, and the LLM history that alone holds what the model was sent."""

import os
import re
from collections.abc import Iterator
from itertools import pairwise

from patchseal.agents.transcripts.nearby import matching
from patchseal.agents.transcripts.reader import Call, Event, Link, Need, Offer, Reader, RelatedFile, Said
from patchseal.agents.transcripts.source import Source
from patchseal.model.text import decode

_START = "# aider chat started at"
LLM_HISTORY = "aider LLM history"


def _chat_links(source: Source) -> Iterator[Link]:
    for path in matching(source.path.parent, "*llm*history*"):
        if os.path.isfile(path) and _is_llm_history(Source(path)):
            yield RelatedFile(path)
    reason = "aider's chat history lacks added files and command output; record them with --llm-history-file"
    yield Need(reason, (LLM_HISTORY,))


def _chat_events(source: Source) -> Iterator[Event]:
    session = decode(source.whole()).rpartition(_START)[2]
    reply: list[str] = []
    applied: list[str] = []
    fenced = notice = unfinished = False
    padded = re.search(r"(?m)^> .*  \r?$", session) is not None
    for previous, line in pairwise(session.splitlines()):
        ours = re.match(r"(?:>|####)(?: |$)", line) and (not fenced or line.endswith("  "))
        # A notice of several lines may mark only its first; aider ends it with two spaces.
        unfinished = unfinished and bool(line or not previous.startswith((">", "####")))
        notice = bool(ours) or unfinished or (notice and line.endswith("  "))
        unfinished = padded and notice and not line.endswith("  ")
        if not notice:
            fenced ^= line.startswith("```")
            reply.append(line)
            continue
        if words := "\n".join(reply).strip():
            yield Said(words)
            applied = []
        reply, fenced = [], False
        if edit := re.match(r"> Applied edit to (.+)", line):
            applied.append(edit[1].strip())
            yield Call("edit", {"path": applied[-1]})
        elif re.match(r"> Removed: [0-9a-f]{7}|> Commit .*was reset and removed", line):
            yield from (Call("undo_edit", {"path": path}) for path in applied)
    yield Said("\n".join(reply).strip())


def _is_llm_history(source: Source) -> bool:
    return re.match(rb"(?:TO LLM|LLM RESPONSE) \d{4}-", source.head) is not None


def _llm_events(source: Source) -> Iterator[Event]:
    replies = re.split(r"(?m)^LLM RESPONSE .*", decode(source.whole()))[1:]
    for reply in replies[-1:]:
        yield Said("\n".join(re.findall(r"(?m)^ASSISTANT ?(.*)", reply.partition("\nTO LLM ")[0])))


CHAT_READER = Reader(
    "aider", lambda source: source.head.startswith(_START.encode()), _chat_events, _chat_links
)
LLM_READER = Reader(LLM_HISTORY, _is_llm_history, _llm_events, lambda source: [Offer(LLM_HISTORY)])
