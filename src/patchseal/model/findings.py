"""A finding is data: rules build them, `rules.grading` sets their levels, renderers present them."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from patchseal.model.text import encodable

Level = Literal["block", "review"]
TaskKind = Literal["fix", "change", "tests", "refactor"]
TASK_KINDS: tuple[TaskKind, ...] = ("fix", "change", "tests", "refactor")


class Witness(Struct, frozen=True, omit_defaults=True):
    """A call, as Python where it can be written so, and what the old and the new code give for it."""

    call: str
    before: str
    after: str
    neighbours: tuple["Witness", ...] = ()
    """Calls that differ from it in one value."""

    def encodable(self) -> "Witness":
        texts = (encodable(self.call), encodable(self.before), encodable(self.after))
        return Witness(*texts, tuple(each.encodable() for each in self.neighbours))


class Finding(Struct, frozen=True):
    """One cause, shown once however many tests it touches."""

    code: str
    level: Level
    message: str
    remedy: str
    path: str | None = None
    line: int | None = None
    test: str | None = None
    tests: tuple[str, ...] = ()
    """Every test that the cause touches, `test` included."""
    before: str | None = None
    after: str | None = None
    reproduce: str | None = None
    """A shell command that shows the same thing."""
    waived: str | None = None
    """The reason a person gave for lowering it."""
    witness: Witness | None = None


def finding(
    code: str,
    message: str,
    *,
    path: str | None = None,
    line: int | None = None,
    tests: Iterable[str] = (),
    before: str | None = None,
    after: str | None = None,
    reproduce: str | None = None,
    remedy: str | None = None,
    witness: Witness | None = None,
    at_most: Level = "block",
) -> Finding:
    """A finding with the catalogue's remedy. Grading gives it the task's level, capped by `at_most`."""
    from patchseal.model.catalogue import CATALOGUE

    names = tuple(encodable(test) for test in tests)
    return Finding(
        code=code,
        level=at_most,
        message=encodable(message),
        remedy=encodable(remedy or CATALOGUE[code].remedy),
        path=path and encodable(path),
        line=line,
        test=names[0] if names else None,
        tests=names,
        before=before and encodable(before),
        after=after and encodable(after),
        reproduce=reproduce and encodable(reproduce),
        witness=witness and witness.encodable(),
    )


def reasons_of(findings: Iterable[Finding]) -> tuple[str, ...]:
    return tuple(sorted({item.code for item in findings if item.level == "block"}))
