"""What running the hold-outs on one tree showed. It may quote them, so it is never stored."""

from msgspec import Struct

from patchseal.model.cohort import PropertyResult, SealedTestResult


class Obstacle(Struct, frozen=True):
    """Why a hold-out cannot run. Its words quote nothing sealed, so an agent may read them."""

    cause: str
    remedy: str


class Result(Struct, frozen=True):
    """Of one sealed test, one property on one fixture, or one file that gave no test."""

    record: SealedTestResult | PropertyResult
    path: str
    """The test's file, or that of the predicates."""
    source: bytes
    detail: str = ""
    """The error, or the reason for the skip."""
    is_whole_file: bool = False
    obstacle: Obstacle | None = None
    is_raised_elsewhere: bool = False
    """Whether its error passed through another file of the tree, such as a shared fixture's."""

    @property
    def name(self) -> str:
        record = self.record
        return (
            record.test if isinstance(record, SealedTestResult) else f"{record.property} on {record.fixture}"
        )

    @property
    def status(self) -> str:
        return self.record.status

    @property
    def counts(self) -> bool:
        """A row on a prompt fixture is only diagnostic."""
        return isinstance(self.record, SealedTestResult) or self.record.cohort == "sealed"


class Trial(Struct, frozen=True):
    results: tuple[Result, ...] = ()
    idle_properties: tuple[str, ...] = ()
    """Those that passed without running any of the project's code."""
    output: str = ""
    """The end of what the runs printed."""

    @classmethod
    def joined(cls, trials: "list[Trial]") -> "Trial":
        return cls(
            tuple(result for trial in trials for result in trial.results),
            tuple(name for trial in trials for name in trial.idle_properties),
            "".join(trial.output for trial in trials),
        )

    @property
    def counted(self) -> list[Result]:
        return [result for result in self.results if result.counts]

    @property
    def rows(self) -> tuple[PropertyResult, ...]:
        return tuple(each.record for each in self.results if isinstance(each.record, PropertyResult))

    @property
    def tests(self) -> tuple[SealedTestResult, ...]:
        return tuple(each.record for each in self.results if isinstance(each.record, SealedTestResult))

    def without_obstructed(self) -> "Trial":
        return Trial(tuple(result for result in self.results if result.obstacle is None))
