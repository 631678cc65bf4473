"""A test that passes whatever the project's code does."""

from msgspec import Struct


class HollowTest(Struct, frozen=True):
    test: str
    """The id of its function."""
    why: str
    path: str
    line: int
    text: str
    may_prove: bool = False
    """It is an older test, and only what the patch added to it is hollow."""
