"""What the other verbs answer. The field names are the JSON contract."""

from typing import Any, Literal

from msgspec import Struct

from patchseal.model.cohort import PropertyResult, SealedTestResult
from patchseal.model.config import Command
from patchseal.model.conversation import HookFired
from patchseal.model.diff import Diff
from patchseal.model.findings import Finding, TaskKind, reasons_of
from patchseal.model.leaks import Leak
from patchseal.model.records import PlanDigests, Planned
from patchseal.model.snapshot import Changes
from patchseal.model.verdict import TaskBrief, Verdict, Word

State = Literal[
    "started",
    "blocked",
    "audited",
    "awaiting-approval",
    "approved",
    "executing",
    "released",
    "failed",
    "needs-audit",
]
GrantStatus = Literal["holds", "drifted", "void", "consumed", "expired", "revoked"]


class Started(Struct, frozen=True):
    state: State
    task: TaskKind
    baseline: str
    files: int
    seal: str | None
    kept_baseline: bool
    warnings: tuple[str, ...] = ()


class TreeDigest(Struct, frozen=True):
    input: str
    files: int


class TrialCounts(Struct, frozen=True):
    """Of sealed tests, and of properties on sealed fixtures. A file that does not load counts once."""

    failed_on_baseline: int
    passed_on_baseline: int
    unusable: int


class Seal(Struct, frozen=True):
    """With `reasons`, nothing was sealed."""

    seal: str
    tests: int
    fixtures: int
    properties: int
    warnings: tuple[str, ...]
    files: dict[str, str]
    """Each sealed file by absolute path, with its SHA-256."""
    trial: TrialCounts | None = None
    reference: str | None = None
    """The path of the known answer."""
    reasons: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()


class Audit(Struct, frozen=True, kw_only=True):
    schema: int = 1
    verdict: Word
    reasons: tuple[str, ...]
    findings: tuple[Finding, ...]
    sealed_digests: dict[str, str]
    prompt_digests: dict[str, str]
    leaks: tuple[Leak, ...]


class RevealedVerdict(Verdict, frozen=True, kw_only=True):
    """A certification with the names and digests of hold-outs: for a person, never for an agent."""

    sealed_digests: dict[str, str]
    prompt_digests: dict[str, str]
    leaks: tuple[Leak, ...]
    results: tuple[PropertyResult, ...]
    sealed_tests: tuple[SealedTestResult, ...]


class Decision(Struct, frozen=True):
    """An action that was done or, if there are reasons, refused."""

    state: State
    reasons: tuple[str, ...]
    findings: tuple[Finding, ...]
    summary: str
    binding: str | None = None


def done(state: State, summary: str, binding: str | None = None) -> Decision:
    return Decision(state, (), (), summary, binding)


def refused(state: State, findings: list[Finding], binding: str | None = None) -> Decision:
    return Decision(state, reasons_of(findings), tuple(findings), "Refused.", binding)


class Plan(Struct, frozen=True):
    state: State
    binding: str
    digests: PlanDigests
    steps: tuple[Command, ...]
    target: str
    changes: Changes
    diff_from: str
    reasons: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    """Those of the verdict, for the reviewer."""


class Proposal(Struct, frozen=True):
    """All that an approver is shown, from the ledger alone."""

    plan: Planned
    verdict: Verdict
    diff: Diff


class GrantView(Struct, frozen=True):
    binding: str
    status: GrantStatus
    target: str
    approvers: tuple[str, ...]
    expires: str | None


class Status(Struct, frozen=True):
    state: State
    grant: GrantView | None
    task: TaskBrief | None
    """None only where hooks are installed and have opened no task yet."""
    input: str | None
    next: str
    """What to do now, as a sentence."""
    binding: str | None = None
    """Of the plan in play, with or without a grant."""
    reasons: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    """What has drifted, if anything has."""
    seal: str | None = None
    sealed_digests: dict[str, str] | None = None
    hooks: tuple[HookFired, ...] = ()
    hook_problems: tuple[str, ...] = ()
    """Why hooks that were installed would not run for an agent that starts in this folder."""
    last_verdict: Verdict | None = None
    """Of this task. It may be about earlier content than `input`."""


class LoggedEvent(Struct, frozen=True):
    seq: int
    at: str
    host: str
    kind: str
    subject: str
    hash: str
    data: dict[str, Any]


class Log(Struct, frozen=True):
    events: tuple[LoggedEvent, ...]


class ChainReport(Struct, frozen=True):
    valid: bool
    reasons: tuple[str, ...]
    findings: tuple[Finding, ...]
    rows: int
    head: str | None
    first_bad_row: int | None = None


class Rerun(Struct, frozen=True):
    cell: str
    outcomes: dict[str, str]
    output: str


class Freed(Struct, frozen=True):
    bytes: int
    items: dict[str, int]
