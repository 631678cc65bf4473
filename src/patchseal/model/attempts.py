"""What the ledger keeps beside a verdict, so that a task can be listed and read with no work tree."""

from msgspec import Struct

from patchseal.model.verdict import Tally, Verdict

_MOST_PATHS = 10


class Summary(Struct, frozen=True, omit_defaults=True):
    """Enough of a verdict to list it and search for it without loading it."""

    codes: tuple[str, ...] = ()
    """Of all its findings, whatever their level."""
    files: int = 0
    paths: tuple[str, ...] = ()
    """The first few changed files."""
    passed: int = 0
    failed: int = 0
    skipped: int = 0

    @classmethod
    def of(cls, verdict: Verdict) -> "Summary":
        codes, paths, tests = {item.code for item in verdict.findings}, verdict.changes.paths, verdict.tests
        counts = tests.passed, tests.failed, tests.skipped
        return cls(tuple(sorted(codes)), len(paths), tuple(paths[:_MOST_PATHS]), *counts)

    @property
    def tests(self) -> Tally:
        return Tally(self.passed + self.failed + self.skipped, self.passed, self.failed, self.skipped)


class Context(Struct, frozen=True, omit_defaults=True):
    """Where and how a verdict was reached. Diffs are named by the digests of their attachments."""

    repository: str = ""
    """The name of the clone's folder, which all its work trees share."""
    branch: str = ""
    commit_subject: str = ""
    """That of HEAD, if it was committed during the task."""
    seconds: float | None = None
    diff: str | None = None
    """From the baseline."""
    since_last: str | None = None
    """From the content of the task's previous verdict."""
