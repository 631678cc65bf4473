"""What `init` set up, and what will get in the way later."""

from typing import Literal, get_args

from msgspec import Struct

from patchseal.model.verdict import Tally

RunnerName = Literal["pytest", "vitest", "jest", "node", "go", "nextest", "maven"]
RUNNER_NAMES: tuple[RunnerName, ...] = get_args(RunnerName)


class SetupWarning(Struct, frozen=True):
    code: str
    message: str
    remedy: str


class Readiness(Struct, frozen=True, kw_only=True):
    runner: RunnerName | None
    """None where the configuration was there already, and has a command of its own."""
    path: str
    """The configuration's file, from the root."""
    written: bool
    command: tuple[str, ...] | None
    """None for pytest, which patchseal starts itself."""
    tests: Tally | None
    """None if the tests were not tried."""
    seconds: float = 0.0
    sandbox: bool
    warnings: tuple[SetupWarning, ...]
