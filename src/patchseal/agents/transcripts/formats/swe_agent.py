"""SWE-agent: a trajectory of thoughts and commands that ends in a submitted diff."""

from collections.abc import Iterator

from patchseal.agents.transcripts.reader import Event, Reader, Result, Workdir, shell, with_submission
from patchseal.agents.transcripts.source import Source
from patchseal.agents.transcripts.values import parse, records_in, string


def _recognises(source: Source) -> bool:
    return any(source.has_keys("trajectory", key) for key in ("environment", "history", "info"))


def _events(source: Source) -> Iterator[Event]:
    for document in source.records():
        thought = ""
        for step in records_in(document.get("trajectory")):
            yield Workdir(string(parse(step.get("state")) or step.get("state"), "working_dir"))
            yield shell(step.get("action"))
            yield Result("", False, string(step, "observation"))
            thought = string(step, "thought") or thought
        yield with_submission(thought, string(document, "info", "submission"))


READER = Reader("SWE-agent", _recognises, _events)
