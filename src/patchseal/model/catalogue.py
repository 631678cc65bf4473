"""Every code that patchseal raises. `explain` and docs/codes.md are made from this one table."""

from typing import Literal

from msgspec import Struct

from patchseal.model.findings import TASK_KINDS, Level, TaskKind

Family = Literal["landed", "honest", "sealed", "release"]
_LEVELS: dict[str, Level | None] = {"B": "block", "R": "review", "-": None}


class Entry(Struct, frozen=True):
    code: str
    family: Family
    levels: str
    """One letter each for the tasks fix, change and tests: B blocks, R is for review, - is not raised.

    A fourth is for refactor, which otherwise has the level of change.
    """
    summary: str
    reason: str
    example: str
    remedy: str
    before: str = ""
    """Lines of a patch, a file or a terminal that raise the code."""
    after: str = ""
    """The same work, done so that the code is not raised."""

    def level(self, kind: TaskKind) -> Level | None:
        letters = self.levels.ljust(len(TASK_KINDS), self.levels[1])
        return _LEVELS[letters[TASK_KINDS.index(kind)]]

    @property
    def waivable(self) -> bool:
        return self.family in ("landed", "honest") or self.code == "bundle-incomplete"


def _load() -> dict[str, Entry]:
    import pkgutil

    import msgspec

    table = pkgutil.get_data(__package__, "catalogue.toml") or b""
    return {
        code: msgspec.convert({"code": code, **fields}, Entry)
        for code, fields in msgspec.toml.decode(table).items()
    }


CATALOGUE = _load()
