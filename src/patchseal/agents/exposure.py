"""What one transcript shows of hidden tests and a known answer, where there is no ledger and no seal."""

import contextlib
import io
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

from patchseal.agents.answers.seen import History, answer_findings
from patchseal.agents.transcripts.final import events_in
from patchseal.agents.transcripts.reader import Call, Said, Workdir
from patchseal.agents.transcripts.source import UnreadableError
from patchseal.leaks.scanner import Scanner
from patchseal.model.findings import Finding, finding
from patchseal.model.leaks import Scan, Secret, gap_findings
from patchseal.model.patch import Edit
from patchseal.model.text import encodable, listed


def exposure_findings(
    transcript: Path,
    hidden: Iterable[Secret],
    answer: Iterable[Edit],
    baseline: Mapping[str, bytes],
    history: History | None = None,
) -> list[Finding]:
    """Blocking findings on what reached the agent before it wrote the same itself.

    `hidden` are the tests and data that it must not see, and `answer` the edits of the known fix. What
    `baseline` holds is public. `bundle-incomplete` says that part of the transcript could not be searched.
    Raises OSError if it cannot be opened.
    """
    findings = answer_findings([transcript], answer, baseline, history=history, at_most="block")
    scanner = Scanner(list(hidden))
    scan = _scan(scanner, transcript)
    if scan.leaks:
        # Reading a large baseline is slow, and most transcripts give no cause.
        scanner.subtract(baseline.values())
        scan = _scan(scanner, transcript)
    if scan.leaks and (
        leaked := sorted({leak.fixture for leak in scan.leaks} - _authored(scanner, transcript))
    ):
        findings.append(finding("sealed-bytes-in-prompt-bundle", f"The transcript holds {listed(leaked)}."))
    return findings + gap_findings(scan.gaps)


def _scan(scanner: Scanner, transcript: Path) -> Scan:
    with transcript.open("rb") as stream:
        return scanner.scan([(encodable(transcript.name), stream)])


def _authored(scanner: Scanner, transcript: Path) -> set[str]:
    """The secrets that first appear in the agent's own words."""
    own: set[str] = set()

    def texts() -> Iterator[tuple[str, BinaryIO]]:
        with contextlib.suppress(UnreadableError):
            for number, event in enumerate(events_in(transcript)):
                if isinstance(event, Said | Call):
                    own.add(f"{number:09}")
                if not isinstance(event, Workdir):
                    yield f"{number:09}", io.BytesIO(event.text.encode(errors="replace"))

    first = {leak.fixture: leak.source for leak in reversed(scanner.scan(texts()).leaks)}
    return {name for name, source in first.items() if source in own}
