"""A diff cut into pages that a browser lays out quickly. Every line is on exactly one page."""

import bisect
import re
from collections.abc import Iterator

from msgspec import Struct

from patchseal.model.diff import Diff, FileDiff

MOST_FILES = 100
MOST_ROWS = 1000
_MOST_CHARACTERS = 400_000
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")


class DiffLine(Struct, frozen=True):
    sign: str
    """As in a unified diff: " ", "+", "-", "@" for a hunk's header or "\\" for a remark."""
    text: str
    old: int | None = None
    new: int | None = None


class Part(Struct, frozen=True):
    """As many of a file's rows as one page takes."""

    number: int
    """The file's place in the diff, from 1."""
    file: FileDiff
    page: int
    start: int
    stop: int
    total: int


class Paging:
    def __init__(self, diff: Diff, *, is_paged: bool = True) -> None:
        self.parts = list(_parts(diff) if is_paged else _on_one_page(diff))
        self.pages = self.parts[-1].page if self.parts else 1
        self._by_path: dict[str, list[Part]] = {}
        for part in self.parts:
            self._by_path.setdefault(part.file.path, []).append(part)
        self._rows: dict[int, list[DiffLine]] = {}

    def on_page(self, page: int) -> list[Part]:
        return [part for part in self.parts if part.page == page]

    def rows(self, part: Part) -> list[DiffLine]:
        return self._all_rows(part)[part.start : part.stop]

    def locate(self, path: str | None, line: int | None) -> tuple[Part, bool] | None:
        """The part in which to show something about this line, and whether the line itself is there."""
        parts = self._by_path.get(path or "")
        if not parts:
            return None
        rows = self._all_rows(parts[0]) if line else []
        index = next((index for index, row in enumerate(rows) if row.new == line), None)
        if index is None:
            return parts[0], False
        return parts[bisect.bisect_right(parts, index, key=lambda part: part.start) - 1], True

    def _all_rows(self, part: Part) -> list[DiffLine]:
        if part.number not in self._rows:
            self._rows[part.number] = rows_of(part.file.hunks)
        return self._rows[part.number]


def rows_of(hunks: str) -> list[DiffLine]:
    rows, old, new = [], 0, 0
    for line in _lines(hunks):
        sign = line[:1]
        if header := _HUNK.match(line):
            old, new = int(header[1]), int(header[2])
            rows.append(DiffLine("@", line))
        elif sign in (" ", "+", "-"):
            rows.append(DiffLine(sign, line[1:], None if sign == "+" else old, None if sign == "-" else new))
            old, new = old + (sign != "+"), new + (sign != "-")
        else:
            rows.append(DiffLine("\\", line.removeprefix("\\ ")))
    return rows


def _lines(hunks: str) -> list[str]:
    # Only a line feed ends a line: `splitlines` would let other characters fake one.
    return hunks.removesuffix("\n").split("\n") if hunks else []


def _on_one_page(diff: Diff) -> Iterator[Part]:
    for number, file in enumerate(diff.files, 1):
        count = len(_lines(file.hunks))
        yield Part(number, file, 1, 0, count, count)


def _parts(diff: Diff) -> Iterator[Part]:
    page, files, rows, characters = 1, 0, 0, 0
    for number, file in enumerate(diff.files, 1):
        lines = _lines(file.hunks)
        is_full = rows + len(lines) > MOST_ROWS or characters + len(file.hunks) > _MOST_CHARACTERS
        if files == MOST_FILES or (files and is_full):
            page, files, rows, characters = page + 1, 0, 0, 0
        start = 0
        for index, line in enumerate(lines):
            if rows == MOST_ROWS or characters > _MOST_CHARACTERS:
                yield Part(number, file, page, start, index, len(lines))
                page, files, rows, characters, start = page + 1, 0, 0, 0, index
            rows, characters = rows + 1, characters + len(line) + 1
        yield Part(number, file, page, start, len(lines), len(lines))
        files += 1
