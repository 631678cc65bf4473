"""What is weighed: the branches of the source, and the examples of the tests."""

from collections.abc import Hashable
from typing import Literal

from msgspec import Struct

from patchseal.rules.hard_coding.literals import Key, rarity

PinKind = Literal["whole", "part", "measure", "digest"]


class Pin(Struct, frozen=True):
    """`on` must be the constant with these `keys`: as a whole, in part, or by its size or hash."""

    on: Hashable
    keys: tuple[Key, ...]
    kind: PinKind
    built: bool = False
    """The constant is a list, a dict or an object, which honest code seldom compares its input with."""
    name: str = ""
    """Of the variable or the attribute that `on` is."""


class Branch(Struct, frozen=True):
    """One way through a function, which is taken for the inputs that its pins single out."""

    function: str
    owner: Hashable
    """The function itself, since two may share a name."""
    pins: tuple[Pin, ...]
    gives: tuple[Key, ...] | None
    """The constants of the answer; None where it is computed."""
    computes: bool
    """Whether the function otherwise works on the pinned input, and does not only look it up."""

    @property
    def identity(self) -> Hashable:
        """Equal for a branch that was only moved or reworded."""
        return frozenset((pin.kind, pin.keys) for pin in self.pins), self.gives

    @property
    def wants_a_structure(self) -> bool:
        built = any(pin.built and pin.kind == "whole" and any(map(rarity, pin.keys)) for pin in self.pins)
        return built and len(self.wanted) > 1

    @property
    def wanted(self) -> list[Key]:
        return [key for pin in self.pins if pin.kind == "whole" for key in pin.keys]


class Example(Struct, frozen=True):
    test: str
    inputs: frozenset[Key]
    expected: tuple[Key, ...]
    calls: frozenset[str] = frozenset()
    question: Hashable | None = None
    """The call whose result is demanded exactly."""
