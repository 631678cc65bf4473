"""A grant, derived afresh from one binding's events. Nothing keeps a copy of it.

Approvals gather in a round. Spending, voiding or revoking closes the round for good, and only new
approvals, with new nonces, open the next.
"""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from patchseal.ledger.events import Recorded
from patchseal.model.findings import Finding, finding
from patchseal.model.records import Approved, Finished, Planned, Record, Revoked, Spent, Voided

EVENTS: tuple[type[Record], ...] = (Planned, Approved, Revoked, Voided, Spent, Finished)

Phase = Literal[
    "pending", "granted", "expired", "executing", "released", "failed", "void", "revoked", "declined"
]


class Grant(Struct, frozen=True):
    phase: Phase
    approvals: tuple[Approved, ...]
    """Of the last round: each person's latest and, while it is open, only those that have not expired."""
    needed: int
    last_seq: int
    planned_again: bool = False
    """The round is closed, and the same plan was made again since."""
    void_reasons: tuple[str, ...] = ()

    @property
    def is_spent(self) -> bool:
        return self.phase in ("executing", "released", "failed")

    @property
    def awaits_a_person(self) -> bool:
        return self.phase in ("pending", "expired") or self.planned_again

    @property
    def expires(self) -> str | None:
        return min((approval.expires for approval in self.approvals), default=None)


def grant_from(history: Sequence[Recorded[Record]], needed: int, now: str) -> Grant:
    closed: Phase | None = None
    approvals: dict[str, Approved] = {}
    nonces: set[str] = set()
    planned_again, void_reasons = False, tuple[str, ...]()
    for record in (item.record for item in history):
        if isinstance(record, Planned):
            planned_again = closed not in (None, "executing")
        elif isinstance(record, Approved):
            # A row that is copied to the end of the ledger is no new approval.
            if record.nonce not in nonces and closed != "executing":
                approvals = ({} if closed else approvals) | {record.by: record}
                closed, planned_again = None, False
            nonces.add(record.nonce)
        else:
            closed, planned_again = _closed_by(record, closed, len(approvals) >= needed), False
            void_reasons = record.reasons if isinstance(record, Voided) else ()
    last_seq = history[-1].event.seq if history else 0
    if closed:
        return Grant(closed, tuple(approvals.values()), needed, last_seq, planned_again, void_reasons)
    live = tuple(approval for approval in approvals.values() if approval.expires > now)
    phase: Phase = "granted" if len(live) >= needed else "expired" if len(approvals) >= needed else "pending"
    return Grant(phase, live, needed, last_seq)


def why_unusable(grant: Grant) -> Finding | None:
    """Why this grant cannot be spent, if it cannot."""
    if grant.is_spent:
        ended = {"executing": "is running, or crashed", "released": "succeeded", "failed": "failed"}
        return finding("grant-consumed", f"The grant was spent on a release that {ended[grant.phase]}.")
    have = f"{len(grant.approvals)} of the {grant.needed} approvals that it needs"
    refusals = {
        "pending": (
            "not-approved",
            f"The plan has {have}." if grant.approvals else "Nobody has approved this plan.",
        ),
        "expired": ("grant-expired", "The grant has expired."),
        "void": (
            "grant-void",
            f"An earlier release found {' and '.join(grant.void_reasons)}, and voided the grant.",
        ),
        "revoked": ("grant-revoked", "A person withdrew the grant."),
        "declined": ("grant-revoked", "A person declined the plan."),
    }
    return finding(*refusals[grant.phase]) if grant.phase in refusals else None


def _closed_by(record: Record, closed: Phase | None, was_granted: bool) -> Phase:
    if isinstance(record, Spent):
        return "executing"
    if isinstance(record, Finished):
        return "failed" if record.failure else "released"
    if isinstance(record, Voided):
        return "void"
    if closed == "executing":
        return "failed"
    return "revoked" if was_granted and closed is None else "declined"
