"""What a syntax can tell of a file. Each method takes the file's bytes and runs none of it."""

from msgspec import Struct

GAP = "${}"


class Definition(Struct, frozen=True):
    """A test as it is written."""

    line: int
    lines: tuple[str, ...]
    """With its decorators."""
    key: str
    """Equal for tests that differ only in name, place and layout."""
    assertions: int
    """How many assertions it makes in its own body."""


class Import(Struct, frozen=True):
    module: str
    """As it is written, such as `..billing.tax` or `./tax.js`."""
    line: int
    names: tuple[str, ...] = ()
    """What is taken from the module."""


class Title(Struct, frozen=True):
    """The name of a test or of a suite, where it is written."""

    text: str
    """A part that is computed is `GAP`."""
    line: int
    is_suite: bool = False
    marks: tuple[str, ...] = ()
    """Such as `todo` or `ignore`."""
    is_unconditional: bool = True
    """No suite, loop or function lies around it."""


class Language:
    """A syntax that tells nothing. A subclass overrides what it can tell."""

    def tests(self, source: bytes) -> dict[str, Definition]:
        """By name: `Class::function` in Python; elsewhere the bare title, unless two tests share it."""
        return {}

    def titles(self, source: bytes) -> list[Title]:
        """Far quicker than `tests`, where only names are wanted."""
        return []

    def is_conditional(self, source: bytes) -> bool:
        """Whether the file, or a part of it, is compiled only on some system, or with a tag or a feature."""
        return False

    def imports(self, source: bytes) -> list[Import]:
        return []

    def tokens(self, source: bytes) -> list[str] | None:
        """Equal for two versions that differ only in comments and layout; None where that cannot be told."""
        return None
