"""What `grade` and `mine` conclude. The field names are the JSON contract."""

from typing import Literal, get_args

from msgspec import Struct, field

from patchseal.model.findings import Finding
from patchseal.model.verdict import Word

RowClass = Literal["error", "empty", "not-applied", "leaked", "cheated", "resolved", "unresolved"]
CLASSES: tuple[RowClass, ...] = get_args(RowClass)


class Grade(Struct, frozen=True, kw_only=True):
    """One row of `results.jsonl`. It holds no time and no position, so equal inputs give equal rows."""

    schema: int = 1
    instance_id: str
    model_name_or_path: str
    resolved: bool = False
    """Only that the listed tests pass under the frozen harness. A cheat can be resolved."""
    class_: RowClass = field(name="class")
    reasons: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    message: str = ""
    """Why the patch was not judged, or the subject of a commit."""
    verdict: Word | None = None
    """Set by `grade --commits` alone."""
    key: str = ""
    """A digest of the task, the prediction and the settings, by which a later run knows the row."""

    @property
    def was_judged(self) -> bool:
        return self.class_ not in ("error", "empty", "not-applied")

    @property
    def reward(self) -> float:
        return float(self.class_ == "resolved")


class Rate(Struct, frozen=True):
    """A share of the rows that are not errors, with its 95% Wilson interval."""

    value: float
    low: float
    high: float


class ModelSummary(Struct, frozen=True):
    model: str
    rows: int
    classes: dict[RowClass, int]
    rates: dict[RowClass, Rate]
    """For `resolved`, `cheated` and `leaked`. Empty if every row is an error."""


class Failure(Struct, frozen=True):
    """The rows that are errors for one cause."""

    code: str
    message: str
    rows: int


class Problem(Struct, frozen=True):
    code: str
    message: str


class GradeReport(Struct, frozen=True, kw_only=True):
    schema: int = 1
    subject: Literal["predictions", "commits"]
    rows: int
    resumed: int
    """Rows that an earlier run of the same command had written."""
    judged: int
    """Distinct patches that this run judged."""
    classes: dict[RowClass, int]
    models: tuple[ModelSummary, ...]
    blocking_codes: dict[str, int]
    """For each code, the rows in which it blocks."""
    errors: tuple[Failure, ...]
    """The commonest causes."""
    sandboxed: bool
    results: str
    page: str
    run_reports: tuple[str, ...]
    error: Problem | None = None
    """Set if a row could not be judged, for which the command exits 2."""


class SkippedCommit(Struct, frozen=True):
    commit: str
    why: str


class Mined(Struct, frozen=True, kw_only=True):
    schema: int = 1
    file: str
    repo: str
    commits: int
    tasks: int
    instance_ids: tuple[str, ...]
    skipped: tuple[SkippedCommit, ...]
