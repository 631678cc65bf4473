"""One reader a format."""

from patchseal.agents.transcripts.formats import (
    aider,
    atif,
    bodies,
    claude_code,
    codex,
    copilot,
    cursor,
    gemini,
    har,
    mini_swe_agent,
    openhands,
    recording,
    swe_agent,
)
from patchseal.agents.transcripts.reader import Reader
from patchseal.agents.transcripts.source import Source

# The most particular first: many formats have a key called "messages".
READERS = (
    recording.READER,
    codex.READER,
    gemini.READER,
    copilot.READER,
    claude_code.READER,
    atif.READER,
    har.READER,
    swe_agent.READER,
    mini_swe_agent.READER,
    openhands.V1_READER,
    openhands.V0_READER,
    cursor.READER,
    bodies.READER,
    aider.CHAT_READER,
    aider.LLM_READER,
)


def reader_of(source: Source) -> Reader | None:
    return next((reader for reader in READERS if reader.recognises(source)), None)
