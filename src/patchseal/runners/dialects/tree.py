"""What the dialects consult besides the report."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from patchseal.languages.definitions import language_of
from patchseal.languages.language import Title
from patchseal.model.paths import prefix_of
from patchseal.model.text import decode
from patchseal.runners.junit import Case


class Tree(Struct, frozen=True):
    files: Mapping[str, bytes]
    folder: str
    """Where the command ran."""
    failure_output: str

    def paths(self, *endings: str) -> list[str]:
        """The project's files with one of those endings, in order."""
        prefix = prefix_of(self.folder)
        return sorted(path for path in self.files if path.endswith(endings) and path.startswith(prefix))

    def titles(self, path: str) -> list[Title]:
        return language_of(path).titles(self.files[path])

    def text(self, path: str) -> str:
        return decode(self.files[path])


def at(case: Case, path: str | None, line: int | None = None) -> Case:
    return replace(case, result=replace(case.result, path=path, line=line if path else None))


def ended(case: Case, outcome: Literal["pass", "fail", "skip"], detail: str) -> Case:
    return replace(case, result=replace(case.result, outcome=outcome, detail=detail))
