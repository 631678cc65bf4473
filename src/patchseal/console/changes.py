"""A diff as a page shows it: findings beside their lines, and a word on what a reader could miss."""

import time
from collections import defaultdict
from collections.abc import Mapping
from urllib.parse import urlencode

from markupsafe import Markup
from msgspec import Struct
from msgspec.structs import replace

from patchseal.console.highlight import highlighted
from patchseal.console.markup import has_unseen
from patchseal.console.paging import DiffLine, Paging, Part
from patchseal.model.diff import Diff, FileDiff
from patchseal.model.findings import Finding
from patchseal.model.verdict import Verdict

_SECONDS_FOR_COLOUR = 1.0


class Line(Struct, frozen=True):
    row: DiffLine
    html: Markup
    findings: list[Finding]
    is_not_run: bool


class Shown(Struct, frozen=True):
    part: Part
    lines: list[Line]
    findings: list[Finding]
    """About the file as a whole, or a line that the diff does not show."""
    notes: tuple[str, ...]


class Changes:
    def __init__(
        self,
        diff: Diff,
        verdict: Verdict,
        url: str,
        query: Mapping[str, str] | None = None,
        *,
        may_exceed_task: bool = False,
        is_paged: bool = True,
    ) -> None:
        """A plan's diff `may_exceed_task`: it starts at the last release, and the verdict at the baseline."""
        self.files = diff.shown_files
        self.paging = Paging(Diff(self.files), is_paged=is_paged)
        self.added = sum(file.added_lines for file in self.files)
        self.removed = sum(file.removed_lines for file in self.files)
        paths = {file.path for file in self.files}
        self.unjudged = paths.difference(verdict.changes.paths) if may_exceed_task else set()
        self.with_unseen = {file.path for file in self.files if has_unseen(f"{file.path}\n{file.hunks}")}
        self.url, self.query = url, dict(query or {})
        self._flagged = {item.path for item in verdict.findings}
        self._not_run = {path: set(lines.not_run) for path, lines in verdict.coverage.items()}
        self._places: dict[Finding, tuple[Part, int | None]] = {}
        self._beside: dict[tuple[int, int, int | None], list[Finding]] = defaultdict(list)
        for item in verdict.findings:
            if found := self.paging.locate(item.path, item.line):
                part, line = self._places[item] = found[0], item.line if found[1] else None
                self._beside[part.number, part.start, line].append(item)

    def first_parts(self, query: str = "") -> list[Part]:
        """One for each file that has `query` in its path, or as a tag."""
        wanted = query.strip().lower()
        return [
            part
            for part in self.paging.parts
            if not part.start and (wanted in part.file.path.lower() or wanted in self.tags(part.file))
        ]

    def tags(self, file: FileDiff) -> dict[str, str]:
        """Each with its tone."""
        candidates = (
            (file.change != "modified", "renamed" if file.renamed_from else file.change, ""),
            (bool(self._not_run.get(file.path)), "lines not run", "wait"),
            (file.path in self._flagged, "finding", "wait"),
            (file.path in self.with_unseen, "invisible characters", "bad"),
            (file.path in self.unjudged, "changed before the task", "wait"),
        )
        return {tag: tone for applies, tag, tone in candidates if applies}

    def on_page(self, page: int) -> list[Shown]:
        deadline = time.thread_time() + _SECONDS_FOR_COLOUR
        return [self._shown(part, time.thread_time() < deadline) for part in self.paging.on_page(page)]

    def page_url(self, page: int) -> str:
        query = urlencode(self.query | ({"page": str(page)} if page > 1 else {}))
        return f"{self.url}?{query}" if query else self.url

    def files_url(self, wanted: str = "") -> str:
        query = urlencode(self.query | ({"q": wanted} if wanted else {}))
        return f"{self.url}/files?{query}" if query else f"{self.url}/files"

    def within(self, page: int) -> int:
        return min(max(page, 1), self.paging.pages)

    def file_url(self, part: Part, line: int | None = None) -> str:
        return f"{self.page_url(part.page)}#f{part.number}" + (f"-L{line}" if line else "")

    def finding_url(self, item: Finding) -> str | None:
        return self.file_url(*self._places[item]) if item in self._places else None

    def _shown(self, part: Part, colour: bool) -> Shown:
        rows, notes = self.paging.rows(part), part.file.notes
        # Where only some lines end in a carriage return, each is shown.
        if _all_end_in_crlf(rows):
            rows = [replace(row, text=row.text.removesuffix("\r")) for row in rows]
            notes += ("lines end in CRLF",)
        not_run = self._not_run.get(part.file.path, ())
        lines = [
            Line(
                row,
                html,
                self._beside.get((part.number, part.start, row.new), []) if row.new else [],
                row.sign == "+" and row.new in not_run,
            )
            for row, html in zip(rows, highlighted(part.file.path, rows, colour=colour), strict=True)
        ]
        return Shown(part, lines, self._beside.get((part.number, part.start, None), []), notes)


def _all_end_in_crlf(rows: list[DiffLine]) -> bool:
    signs = [row.sign for row in rows[1:]] + [""]
    ended = [row for row, after in zip(rows, signs, strict=False) if row.sign in " +-" and after != "\\"]
    return bool(ended) and all(row.text.endswith("\r") for row in ended)
