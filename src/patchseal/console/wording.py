"""The console's words. "Holds" is said of a grant that does, and of nothing else."""

import time
from collections.abc import Collection, Iterable
from datetime import datetime

from patchseal.languages.definitions import function_of
from patchseal.model.catalogue import CATALOGUE
from patchseal.model.results import LoggedEvent
from patchseal.model.text import counted
from patchseal.model.verdict import CellRow
from patchseal.rules.cells.readings import Reading, readings_of
from patchseal.views.reading import Word
from patchseal.views.tasks import TaskState

STANDINGS: dict[TaskState | Word, tuple[str, str]] = {
    "blocked": ("Blocked", "bad"),
    "gave-up": ("Given up", "bad"),
    "findings": ("Has findings", "wait"),
    "clean": ("No findings", "good"),
    "started": ("Not checked yet", "quiet"),
    "waiting": ("Awaiting approval", "wait"),
    "outdated": ("Out of date", "bad"),
    "superseded": ("Superseded", "quiet"),
    "approved": ("Approved", "good"),
    "holds": ("Approved: the grant holds", "good"),
    "drifted": ("Grant drifted", "bad"),
    "expired": ("Grant expired", "wait"),
    "executing": ("Releasing", "busy"),
    "released": ("Released", "busy"),
    "failed": ("Release failed", "bad"),
    "void": ("Grant void", "bad"),
    "revoked": ("Grant revoked", "quiet"),
    "declined": ("Declined", "quiet"),
}
"""Each with its label and its tone."""
LISTED_STATES = [state for state in STANDINGS if state not in ("outdated", "holds", "drifted")]
"""Those that the ledger alone can tell, by which the queue can be filtered."""
GROUPS = {"waiting": "Waiting for a person", "shipping": "On the way out", "rest": "Everything else"}
ROLES = {
    "test": "Tests",
    "harness": "Test harness",
    "policy": "Gate policy",
    "split": "Project and test settings",
    "meta": "CI and ignore rules",
    "source": "Source",
    "docs": "Documentation",
}
OUTCOMES = {
    "pass": "passes",
    "fail": "fails",
    "skip": "skipped",
    "absent": "absent",
    "unloadable": "won't load",
    None: "not run",
}
_READINGS: dict[Reading, tuple[str, str]] = {
    "not-run": ("Not run", "quiet"),
    "still-failing": ("Still failing", "bad"),
    "newly-failing": ("Fails with the patch", "bad"),
    "silenced": ("Silenced by a test edit", "bad"),
    "behaviour-changed": ("Behaviour changed, and the test followed", "wait"),
    "removed": ("Removed", "wait"),
    "skipped": ("Skipped", "wait"),
    "misses-the-bug": ("No longer catches the bug", "bad"),
    "fixed": ("Fixed by the code", "good"),
    "proves-the-fix": ("Fails without the patch", "good"),
    "new": ("New", "quiet"),
    "passing": ("Passes with the patch", "quiet"),
}
_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60))


def reading_of(row: CellRow, table: Iterable[CellRow] = ()) -> tuple[str, str]:
    """What one test's four cells mean, and in which tone to say it."""
    in_b = {other.b for other in (row, *table) if function_of(other.test) == function_of(row.test)}
    reading = readings_of(row, in_b)[0]
    if reading == "new" and row.b == "pass":
        return "New, and passes without the patch", "quiet"
    return _READINGS[reading]


def event_phrase(
    event: LoggedEvent, rejected: tuple[str, ...] = (), withdrawals: Collection[int] = ()
) -> tuple[str, str]:
    """What happened, and its detail. `rejected` is the grant's. It and `withdrawals` name rows."""
    data = event.data
    by, reasons = data.get("by"), ", ".join(data.get("reasons") or ())
    if event.kind == "approved" and any(f" row {event.seq} " in why for why in rejected):
        return "An approval that does not count", f"in the name of {by}"
    verdict = f"blocked: {reasons}" if reasons else "hold-for-human"
    phrases = {
        "started": ("Task started", "with the earlier baseline kept" if data.get("kept_baseline") else ""),
        "judged": (f"Checked {event.subject[:12]}", verdict),
        "certified": (f"Certified {event.subject[:12]}", verdict),
        "waived": (f"{by} waived {data.get('code')}", data.get("reason", "")),
        "planned": (f"Planned for {data.get('target')}", ""),
        "approved": (f"{by} approved", "with a signature" if data.get("signature") else data.get("note", "")),
        "revoked": (
            f"{by} {'revoked' if event.seq in withdrawals else 'declined'} it",
            data.get("reason", ""),
        ),
        "voided": ("A release voided the grant", reasons),
        "spent": ("A release spent the grant", ""),
        "finished": ("The release failed" if data.get("failure") else "Released", data.get("failure") or ""),
    }
    return phrases.get(event.kind, (event.kind, ""))


def can_be_waived(code: str) -> bool:
    return code in CATALOGUE and CATALOGUE[code].waivable


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "not recorded"
    return f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:.0f} min"


def moment(timestamp: str) -> str:
    return f"{timestamp[:10]} {timestamp[11:19]} UTC"


def relative(timestamp: str, now: float | None = None) -> str:
    try:
        ahead = datetime.fromisoformat(timestamp).timestamp() - (time.time() if now is None else now)
    except ValueError:
        return timestamp
    for unit, length in _UNITS:
        if abs(ahead) >= length:
            span = counted(round(abs(ahead) / length), unit)
            return f"in {span}" if ahead > 0 else f"{span} ago"
    return "in under a minute" if ahead > 0 else "just now"
