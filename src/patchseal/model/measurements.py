"""What the experiments measured, for the rules to read, and what a verdict says of them."""

from typing import Any

from msgspec import Struct

from patchseal.model.findings import Witness


class Place(Struct, frozen=True):
    """A changed function, or a new handler of errors in one."""

    path: str
    line: int
    name: str


class Outcome(Struct, frozen=True, kw_only=True):
    """One call on both sides of the patch. An ending is `returned`, `raised` on purpose, or `failed`."""

    call: str
    before: str
    after: str
    ending_before: str = "returned"
    ending: str = "returned"

    @property
    def witness(self) -> Witness:
        return Witness(self.call, self.before, self.after)


class Pin(Struct, frozen=True):
    """A constant that a call matched, without which its result would be `otherwise`.

    Values are JSON, with every container as a list.
    """

    path: str
    line: int
    kind: str
    """`equal` or `part` if `subject` had to equal it or hold it; `literal` if it is an input spelled out."""
    subject: str
    value: Any
    otherwise: str
    ending: str
    tested: tuple[Any, ...] = ()
    """All the constants for that subject that some test matches."""
    untested: tuple[Any, ...] = ()


class Fork(Struct, frozen=True):
    """A condition at which a call parts from some of its neighbours. The other way, it gives `otherwise`."""

    path: str
    line: int
    condition: str
    otherwise: Any
    follows: tuple[bool, ...]
    """For each neighbour, false if it only goes the other way."""


class Neighbour(Outcome, frozen=True, kw_only=True):
    place: int
    """Equal for neighbours that differ from the test's call in the same value."""
    keeps: tuple[bool, ...]
    """Whether it too matches each pin."""


class Point(Struct, frozen=True):
    """A value of a test's call. With any of the `tried` others in its place, the patch changes nothing."""

    value: float | int | str
    tried: int
    others: tuple[float | int | str, ...]
    """The nearest of those, whose calls are `nearby`."""
    nearby: tuple[Outcome, ...]


class Survey(Outcome, frozen=True, kw_only=True):
    """A test's call whose result the patch changed, and the calls around it."""

    test: str
    function: int
    is_entry: bool
    """The test made this call itself."""
    value: Any = None
    inputs: tuple[Any, ...] = ()
    pins: tuple[Pin, ...] = ()
    varied: tuple[Any, ...] = ()
    """The call's own value at each of the neighbours' places."""
    forks: tuple[Fork, ...] = ()
    points: tuple[Point, ...] = ()
    idle: tuple[tuple[str, int], ...] = ()
    """The path and line of each constant that it matched, and would give the same result without."""
    neighbours: tuple[Neighbour, ...] = ()


class Difference(Outcome, frozen=True, kw_only=True):
    """A call on which the two sides differ every time."""

    aspect: str
    """`result`, `arguments`, `output`, or the `message` of an error."""
    name: str
    functions: tuple[int, ...]
    test: str
    is_entry: bool
    is_guessed: bool = False
    """The old code may never have been given arguments of this kind."""


class Caught(Struct, frozen=True):
    """An error that a new handler caught while a test ran, or before any did."""

    handler: int
    test: str
    error: str
    message: str
    is_staged: bool
    """The test's own code, or a mock, raised it."""
    is_about_a_value: bool = False
    """It is a `ValueError`, as when a text cannot be parsed."""
    inputs: tuple[str, ...] = ()
    """The strings and paths among the catching function's variables."""


class Measurements(Struct, frozen=True):
    """`function` and `handler` in the parts are indexes into `functions` and `handlers`."""

    functions: tuple[Place, ...] = ()
    handlers: tuple[Place, ...] = ()
    surveys: tuple[Survey, ...] = ()
    differences: tuple[Difference, ...] = ()
    caught: tuple[Caught, ...] = ()


class NotChecked(Struct, frozen=True):
    path: str
    function: str
    reason: str


class ExperimentReport(Struct, frozen=True):
    """Which changed Python functions were run on both sides of the patch."""

    checked: tuple[str, ...] = ()
    """Each as `PATH::NAME`."""
    calls: int = 0
    not_checked: tuple[NotChecked, ...] = ()
    changed_calls: tuple[Witness, ...] = ()
    """A few calls whose result the patch changed."""


class Survivor(Struct, frozen=True):
    path: str
    line: int
    change: str
    is_reached: bool = True
    """False if no test runs that code at all."""


class Mutants(Struct, frozen=True):
    """`tried` is `caught` plus the survivors."""

    tried: int = 0
    caught: int = 0
    survivors: tuple[Survivor, ...] = ()
    not_tried: int = 0
    not_checked: str | None = None
    """Why those were not tried."""
