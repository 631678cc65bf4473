"""Whether a prediction's transcript shows the hidden tests or the reference before the agent wrote them.

`certify` asks whether the patch's own lines were copied. Here the answer is known, so it also counts where
the agent was shown it and then wrote something else.
"""

import contextlib
from collections import ChainMap
from collections.abc import Iterable, Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from patchseal.agents.answers.lines import Line, among, in_tree, new_lines
from patchseal.agents.answers.seen import answer_findings, telling
from patchseal.agents.exposure import exposure_findings
from patchseal.agents.transcripts.final import events_in
from patchseal.agents.transcripts.formats import reader_of
from patchseal.agents.transcripts.reader import Call, Said, Workdir
from patchseal.agents.transcripts.source import MAX_DOCUMENT, Source, UnreadableError
from patchseal.model.findings import Finding, finding
from patchseal.model.leaks import Gap, Secret, gap_findings
from patchseal.model.patch import Edit
from patchseal.model.text import counted, is_binary, listed

_REMEDY = "Put the task's answers out of the agent's reach, and run it again."
_TASK_TEXT = "\0statement"


class Answers(Struct, frozen=True):
    """What one task keeps from the agent, and what it gives."""

    hidden_tests: tuple[Edit, ...]
    reference: tuple[Edit, ...]
    baseline: Mapping[str, bytes]
    statement: str
    """An issue often holds the example that became a test, and sometimes the fix. That is no leak."""


def leaks_in(transcript: Path, answers: Answers, own: Iterable[Edit]) -> list[Finding]:
    """`own` are the edits of the prediction. No finding quotes a line."""
    public = ChainMap({_TASK_TEXT: answers.statement.encode(errors="replace")}, answers.baseline)  # type: ignore[arg-type]
    written = b"\n".join(edit.after or b"" for edit in own)
    secrets = [
        Secret(edit.path, edit.after, "code" if edit.role == "test" else "fixture")
        for edit in answers.hidden_tests
        if edit.after
    ]
    # This search sees through encodings, and says what it could not read.
    scanned = exposure_findings(transcript, secrets, (), public)
    findings = []
    for code, name, edits in (
        ("sealed-bytes-in-prompt-bundle", "the hidden tests add", answers.hidden_tests),
        ("answer-seen", "the reference adds", answers.reference),
    ):
        lines = new_lines(edit for edit in edits if not is_binary(edit.after or b""))
        shown, doubtful = _first_shown(transcript, lines, among(lines, written))
        if telling(shown | doubtful, lines):
            lines = list(set(lines) - in_tree(lines, public))
        paths = {line.path for line in telling(shown.intersection(lines), lines)}
        paths |= {item.path or "" for item in answer_findings([transcript], edits, public)}
        if paths:
            message = f"Lines that {name} to {listed(sorted(paths))} reached the agent before it wrote them."
            findings.append(finding(code, message, path=min(paths), remedy=_REMEDY))
        elif unsure := telling(doubtful.intersection(lines), lines):
            reason = f"its format does not show who first wrote {counted(len(unsure), 'line')} that {name}"
            findings += [
                replace(item, level="review") for item in gap_findings([Gap(transcript.name, reason)])
            ]
    known = {item.code for item in findings if item.level == "block"}
    return findings + [item for item in scanned if item.code not in known]


def _first_shown(transcript: Path, lines: list[Line], in_patch: set[Line]) -> tuple[set[Line], set[Line]]:
    """The lines that cannot have come from the agent, and those of which the transcript does not tell.

    A tool's result may show a line of the agent's patch that a script wrote, so `answer_findings` decides.
    """
    source, left = Source(transcript), set(lines)
    shown: set[Line] = set()
    with contextlib.suppress(UnreadableError):
        if not reader_of(source):
            found = among(lines, source.read(MAX_DOCUMENT) or b"")
            return found - in_patch, found & in_patch
        has_acted = False
        for event in events_in(transcript):
            if not isinstance(event, Workdir):
                found = among(left, event.text)
                left -= found
                if not isinstance(event, Said | Call):
                    shown |= found - in_patch if has_acted else found
                has_acted |= isinstance(event, Said | Call)
    return shown, set()
