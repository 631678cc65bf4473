"""The bodies of ledger events. A released field is never renamed or removed, and a new one has a default.

Each event is filed under a scope and a subject, named in its record's docstring. Every scope begins
with the project. A field called `sealed` holds names and digests of hold-outs, and is shown only
with `--reveal`.
"""

from typing import Any, ClassVar

from msgspec import Struct

from patchseal.model.attempts import Context, Summary
from patchseal.model.cohort import FlakeNote, PropertyResult, SealedTestResult
from patchseal.model.config import Command, TargetConfig
from patchseal.model.findings import TaskKind
from patchseal.model.following import Anchor, Arrival, BaselineMove, SeenTests
from patchseal.model.snapshot import Changes
from patchseal.model.verdict import TaskBrief


class Record(Struct, frozen=True, kw_only=True):
    EVENT: ClassVar[str]


class Task(Record, frozen=True, kw_only=True):
    """Scope: project. Subject: work tree."""

    EVENT = "started"
    id: str
    lineage: str
    """The id of the task that first froze this baseline; `--keep-baseline` carries it on."""
    project: str
    worktree: str
    root: str
    kind: TaskKind
    baseline: str
    commit: str | None
    """HEAD at the start, or the merge base: the committed baseline, from which targets come."""
    base: str | None = None
    folder: str = ""
    """Where the tests run, from the root."""
    config: dict[str, Any] = {}
    config_folder: str = ""
    test_globs: tuple[str, ...] = ()
    """Where the baseline's pytest settings put tests, from the root."""
    ignore_rules: dict[str, bytes] = {}
    """For the root ("") and each nested repository, its ignore rules as one file."""
    known_paths: bytes = b""
    """Files of the baseline that the rules would ignore if they were untracked, NUL-separated."""
    ignored_modules: dict[str, str] | None = None
    """The digest of each ignored Python file at the start; None where no start saw the tree."""
    ignored_digests: dict[str, str] | None = None
    """The same for all small ignored files, cut short; also None where they are too many to list."""
    frozen_at: float | None = None
    """When the baseline was read from the disk, in seconds since 1970."""
    expect: tuple[str, ...] = ()
    message: str = ""
    seal: str | None = None
    kept_baseline: bool = False
    opened_by: str = "start"
    sealed_under: str | None = None
    """The scope of this task's own seal, where `start --seal` gave it one."""
    anchor: Anchor | None = None
    """None where the baseline cannot follow git: before the first commit, or in an older version's task."""
    origin: str = ""
    """The baseline before anything moved it."""
    moved: BaselineMove | None = None
    arrivals: tuple[Arrival, ...] = ()
    seen: tuple[SeenTests, ...] = ()
    conversation: str = ""
    """A digest of the agent and its id for the conversation, where hooks keep the task."""
    is_delegated: bool = False
    """Whether it is a sub-agent's."""

    @property
    def snapshots(self) -> set[str]:
        """The stored trees that judging under it may need."""
        earlier = [
            self.origin,
            self.anchor.baseline if self.anchor else None,
            *(each.content for each in self.arrivals),
        ]
        at_stops = (digest for each in self.seen for digest in (each.content, each.baseline))
        return {self.baseline, *filter(None, earlier), *at_stops}

    @property
    def brief(self) -> TaskBrief:
        return TaskBrief(self.kind, self.message, self.expect, self.kept_baseline, self.moved)

    @property
    def verdict_scope(self) -> str:
        return f"{self.project}/{self.lineage}"

    @property
    def plan_scope(self) -> str:
        return f"{self.project}/{self.worktree}"

    def target_scope(self, target: str) -> str:
        return f"{self.project}/target/{target}"


class SealedFiles(Struct, frozen=True, omit_defaults=True):
    path: str
    digests: dict[str, str]
    reference: str | None = None
    """The path of the known answer, whose digest is among the others."""


class Sealed(Record, frozen=True, kw_only=True):
    """Scope: project. Subject: clone. For one task's own: its `sealed_under`, and its work tree."""

    EVENT = "sealed"
    seal: str
    sealed: SealedFiles


class Judged(Record, frozen=True, kw_only=True):
    """Scope: lineage. Subject: input digest."""

    EVENT = "judged"
    task: str
    kind: TaskKind
    input: str
    reasons: tuple[str, ...]
    verdict: str
    """The digest of the attachment that holds the whole verdict."""
    environment: str = ""
    """A digest of what the verdict rests on besides content: configuration and installed packages."""
    summary: Summary | None = None
    context: Context | None = None


class GaveUp(Record, frozen=True, kw_only=True):
    """Scope: lineage. Subject: work tree. An agent was let go with its work undone."""

    EVENT = "gave-up"
    is_admitted: bool
    """Whether the agent said so itself. Otherwise it was sent back as often as it may be."""
    words: str = ""
    """The end of its final message."""


class Dismissed(Record, frozen=True, kw_only=True):
    """Scope: lineage. Subject: work tree. A person has seen the task as it stands. No verdict changes."""

    EVENT = "dismissed"
    by: str


class Certified(Judged, frozen=True, kw_only=True):
    """Scope: lineage. Subject: input digest."""

    EVENT = "certified"
    seal: str
    bundle: str | None
    bundle_files: tuple[str, ...] = ()
    """The SHA-256 of each archived file, except one that is itself a hold-out."""
    certifier: str | None = None
    """The certifying host's public key, as an OpenSSH line."""
    signature: str | None = None


class TranscriptSeen(Record, frozen=True, kw_only=True):
    """Scope: lineage. Subject: work tree. `certify` takes these files where it is given no bundle."""

    EVENT = "transcript"
    path: str


class HoldoutResults(Struct, frozen=True):
    predicates: str | None = None
    rows: tuple[PropertyResult, ...] = ()
    tests: tuple[SealedTestResult, ...] = ()


class HoldoutsRan(Record, frozen=True, kw_only=True):
    """Scope: project. Subject: input digest."""

    EVENT = "holdouts-ran"
    seal: str
    sealed: HoldoutResults


class Burned(Record, frozen=True, kw_only=True):
    """Scope: project. Subject: task."""

    EVENT = "burned"
    sealed: tuple[str, ...]
    """Content keys of the hold-outs that leaked."""


class FlakeNoted(Record, frozen=True, kw_only=True):
    """Scope: project. Subject: seal."""

    EVENT = "flake-noted"
    sealed: FlakeNote


class Waived(Record, frozen=True, kw_only=True):
    """Scope: project. Subject: input digest."""

    EVENT = "waived"
    code: str
    reason: str
    input: str
    by: str
    signature: str | None = None


class PlanTerms(Struct, frozen=True):
    """All that the plan digest covers."""

    steps: tuple[Command, ...]
    rules: TargetConfig
    task: TaskKind
    seal: str | None
    waivers: dict[str, str]
    """Each waived code with its reason."""
    folder: str = ""
    """Where the steps and the probe run, from the root."""
    key_files: dict[str, str] = {}
    """The digest of each `approvers` or `certifiers` file that the committed baseline supplies."""


class PlanDigests(Struct, frozen=True):
    plan: str
    input: str
    target: str


class Planned(Record, frozen=True, kw_only=True):
    """Scope: work tree. Subject: binding. Attachments are named by their digests."""

    EVENT = "planned"
    binding: str
    digests: PlanDigests
    target: str
    terms: PlanTerms
    target_state: str
    """The start of the probe's output, to show to a person."""
    task: Task
    verdict: str
    snapshot: str
    diff: str
    diff_from: str
    changes: Changes
    target_key: str = ""
    """What the target digest covers besides the name."""
    base: str | None = None
    """The snapshot from which the diff starts, where the target needs signatures."""
    base_commit: str | None = None

    @property
    def target_scope(self) -> str:
        return self.task.target_scope(self.target)


class Approved(Record, frozen=True, kw_only=True):
    """Scope: target. Subject: binding."""

    EVENT = "approved"
    by: str
    nonce: str
    expires: str
    signature: str | None = None
    plan: str = ""
    """The hash of the `planned` row that the person was shown."""
    note: str = ""
    """It is not signed."""


class Revoked(Record, frozen=True, kw_only=True):
    """Scope: target. Subject: binding."""

    EVENT = "revoked"
    by: str
    reason: str = ""


class Voided(Record, frozen=True, kw_only=True):
    """Scope: target. Subject: binding."""

    EVENT = "voided"
    reasons: tuple[str, ...]


class Spent(Record, frozen=True, kw_only=True):
    """Scope: target. Subject: binding."""

    EVENT = "spent"
    digests: PlanDigests
    """As the release computed them."""
    nonces: tuple[str, ...]
    executor: str = ""


class Finished(Record, frozen=True, kw_only=True):
    """Scope: target. Subject: binding."""

    EVENT = "finished"
    failure: str | None = None
    spent: int | None = None
    """The row at which this release began."""
    commit: str | None = None
    """What a git target's branch was moved to."""
