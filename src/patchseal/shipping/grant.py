"""A grant, derived afresh from one binding's events, with no I/O. Nothing keeps a copy of it.

Invariants:
- Approvals gather in a round. Spending, voiding or revoking closes it for good, so a grant is used once.
- Only an approval with an unseen nonce counts or opens the next round, and none does while a release runs.
- A person counts once, under whichever key or name, and for no longer than the target's `expires`.
- An approval that does not count changes nothing.
Whether the bound digests still hold is left to `inspection`, which `release` calls before it spends.
"""

from collections.abc import Callable, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from patchseal.ledger.events import Recorded, moment_of, timestamp
from patchseal.model.config import TargetConfig, seconds
from patchseal.model.findings import Finding, finding
from patchseal.model.records import Approved, Finished, Planned, Record, Revoked, Spent, Voided
from patchseal.shipping.binding import is_what_it_names

EVENTS: tuple[type[Record], ...] = (Planned, Approved, Revoked, Voided, Spent, Finished)
_CLOCK_SKEW_SECONDS = 300

Phase = Literal[
    "pending", "granted", "expired", "executing", "released", "failed", "void", "revoked", "declined"
]


class Signer(Struct, frozen=True):
    name: str
    marks: frozenset[str]
    """The key and every name that it stands under. Two signers who share a mark are one person."""


Vouch = Callable[[Approved], Signer | str]
"""Who gave an approval, or a clause that says why it does not count."""


class Grant(Struct, frozen=True):
    phase: Phase
    approvals: tuple[Approved, ...]
    """Of the last round: each person's latest and, while it is open, only those that have not expired."""
    needed: int
    last_seq: int
    planned_again: bool = False
    """The round is closed, and the same plan was made again since."""
    void_reasons: tuple[str, ...] = ()
    rejected: tuple[str, ...] = ()
    """Why each approval since the last closed round does not count."""
    closed_at: int = 0
    """The row that last closed a round."""
    shown: tuple[Recorded[Planned], ...] = ()
    """The rows of the plan that the approvers read, that of the newest approval last."""

    @property
    def is_spent(self) -> bool:
        return self.phase in ("executing", "released", "failed")

    @property
    def awaits_a_person(self) -> bool:
        return self.phase in ("pending", "expired") or self.planned_again

    @property
    def expires(self) -> str | None:
        return min((approval.expires for approval in self.approvals), default=None)


def on_their_word(approval: Approved) -> Signer:
    """Accepts the name that the approval claims, for a target that lists no approvers."""
    return Signer(approval.by, frozenset({approval.by}))


def grant_from(
    history: Sequence[Recorded[Record]], rules: TargetConfig, now: float, vouch: Vouch = on_their_word
) -> Grant:
    rounds = _Rounds(rules, now, vouch)
    for item in history:
        rounds.take(item)
    approvals, needed = tuple(rounds.approvals.values()), rules.approvals
    phase = rounds.closed
    if phase is None:
        given, approvals = len(approvals), tuple(each for each in approvals if each.expires > timestamp(now))
        phase = "granted" if len(approvals) >= needed else "expired" if given >= needed else "pending"
    return Grant(
        phase,
        approvals,
        needed,
        last_seq=history[-1].event.seq if history else 0,
        planned_again=rounds.planned_again,
        void_reasons=rounds.void_reasons if phase == "void" else (),
        rejected=tuple(rounds.rejected),
        closed_at=rounds.closed_at,
        shown=tuple(rounds.plans[each.plan] for each in approvals if each.plan in rounds.plans),
    )


def why_unusable(grant: Grant) -> Finding | None:
    """Why this grant cannot be spent, if it cannot."""
    if grant.is_spent:
        ended = {"executing": "is running, or crashed", "released": "succeeded", "failed": "failed"}
        return finding("grant-consumed", f"The grant was spent on a release that {ended[grant.phase]}.")
    if grant.phase == "pending" and grant.rejected:
        return finding("signature-invalid", " ".join(grant.rejected[-3:]))
    have = f"{len(grant.approvals)} of the {grant.needed} approvals that it needs, each from another person"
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


class _Rounds:
    """The history so far, taken one row at a time."""

    def __init__(self, rules: TargetConfig, now: float, vouch: Vouch) -> None:
        self._rules, self._now, self._vouch = rules, now, vouch
        self._nonces: set[str] = set()
        self._spent_at: int | None = None
        self.plans: dict[str, Recorded[Planned]] = {}
        self.approvals: dict[frozenset[str], Approved] = {}
        self.rejected: list[str] = []
        self.closed: Phase | None = None
        self.closed_at = 0
        self.planned_again = False
        self.void_reasons: tuple[str, ...] = ()

    def take(self, item: Recorded[Record]) -> None:
        event, record = item.event, item.record
        if isinstance(record, Planned):
            if is_what_it_names(record, event.subject):
                self.plans[event.hash] = Recorded(event, record)
                self.planned_again = self.closed not in (None, "executing")
        elif isinstance(record, Approved):
            # A row that is copied to the end of the ledger is no new approval.
            if record.nonce not in self._nonces and self.closed != "executing":
                self._approve(Recorded(event, record))
            self._nonces.add(record.nonce)
        # A release that was taken for crashed can end late, and must not close a later round.
        elif not isinstance(record, Finished) or record.spent in (None, self._spent_at):
            self.closed, self.closed_at = self._closed_by(record), event.seq
            self.planned_again, self.rejected = False, []
            self.void_reasons = record.reasons if isinstance(record, Voided) else ()
            self._spent_at = event.seq if isinstance(record, Spent) else self._spent_at

    def _approve(self, item: Recorded[Approved]) -> None:
        signer = self._fault_in(item) or self._vouch(item.record)
        if isinstance(signer, str):
            self.rejected.append(f"The approval in row {item.event.seq} {signer}.")
            return
        earlier = {} if self.closed else self.approvals
        self.approvals = {marks: each for marks, each in earlier.items() if marks.isdisjoint(signer.marks)}
        self.approvals[signer.marks] = replace(item.record, by=signer.name)
        self.closed, self.planned_again, self._spent_at = None, False, None

    def _fault_in(self, item: Recorded[Approved]) -> str | None:
        given, expires = moment_of(item.event.at), moment_of(item.record.expires)
        if given is None or expires is None:
            return "has no valid expiry"
        if expires > min(given + 1, self._now + _CLOCK_SKEW_SECONDS) + seconds(self._rules.expires):
            return f"would last longer than the target's {self._rules.expires}"
        if self._rules.approvers and item.record.signature and item.record.plan not in self.plans:
            return "names no plan in this ledger"
        return None

    def _closed_by(self, record: Record) -> Phase:
        if isinstance(record, Spent):
            return "executing"
        if isinstance(record, Finished):
            return "failed" if record.failure else "released"
        if isinstance(record, Voided):
            return "void"
        if self.closed == "executing":
            return "failed"
        was_granted = self.closed is None and len(self.approvals) >= self._rules.approvals
        return "revoked" if was_granted else "declined"
