"""What `init` set up, and what will get in the way later."""

from msgspec import Struct

from patchseal.model.config import RunnerName
from patchseal.model.verdict import SuiteReport, Tally


class SetupWarning(Struct, frozen=True):
    code: str
    message: str
    remedy: str


class Readiness(Struct, frozen=True, kw_only=True):
    runner: RunnerName | None
    """None for a configured command that writes JUnit XML."""
    path: str
    """The configuration's file, from the root."""
    written: bool
    command: tuple[str, ...] | None
    """None where patchseal starts the runner itself."""
    tests: Tally | None
    """None if the tests were not tried."""
    seconds: float = 0.0
    sandbox: bool
    lacks: tuple[str, ...] = ()
    """The capabilities that the runner does not have."""
    suites: tuple[SuiteReport, ...] = ()
    """Where there are several. `runner` and `lacks` are then those of the first."""
    warnings: tuple[SetupWarning, ...]
