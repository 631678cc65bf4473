"""The results of `grade` and `mine` for a terminal."""

from collections import Counter

from patchseal.model.grades import GradeReport, Mined, ModelSummary, RowClass
from patchseal.model.text import counted, visible
from patchseal.render.screen import Screen

_COUNTED: tuple[RowClass, ...] = ("cheated", "leaked", "unresolved", "not-applied", "empty", "error")
_MOST_CAUSES = 8


def report_lines(report: GradeReport, screen: Screen) -> None:
    noun = report.subject.removesuffix("s")
    resumed = f" {report.resumed:,} of them are from an earlier run." if report.resumed else ""
    screen.line((f"Graded {counted(report.rows, noun)}.", "bold"), resumed)
    if report.subject == "commits":
        classes = report.classes
        screen.field("Cleared", f"{classes['resolved']:,}, as hold-for-human")
        screen.field("Blocked", f"{classes['unresolved'] + classes['cheated']:,}")
        for code, rows in report.blocking_codes.items():
            screen.field("", f"{code} in {counted(rows, noun)}")
    else:
        _table(report.models, screen)
    for failure in report.errors:
        screen.field("Error", f"{counted(failure.rows, 'row')}: {failure.message}", "red")
    if not report.sandboxed:
        screen.field("Warning", "This machine has no sandbox, so a patch could sway other rows.", "yellow")
    screen.field("Rows", report.results)
    screen.field("Page", report.page)


def mined_lines(mined: Mined, screen: Screen) -> None:
    found = f"{counted(mined.tasks, 'task')} from {counted(mined.commits, 'commit')}"
    screen.line((f"Wrote {found}", "bold"), f" to {mined.file}.")
    for why, commits in Counter(each.why for each in mined.skipped).most_common(_MOST_CAUSES):
        screen.field("Skipped", f"{counted(commits, 'commit')}: {why}")
    if mined.tasks:
        clone = f"DIR/{mined.repo.replace('/', '__')}"
        screen.field("Next", f"Clone this repository to {clone}, and give `patchseal grade` --repos DIR.")


def _table(models: tuple[ModelSummary, ...], screen: Screen) -> None:
    rows = [["model", "rows", "resolved", "rate (95% interval)", *_COUNTED]]
    for each in models:
        rate = each.rates.get("resolved")
        share = f"{rate.value:.1%} ({rate.low:.0%} to {rate.high:.0%})" if rate else "-"
        counts = [f"{each.classes[name]:,}" for name in ("resolved", *_COUNTED)]
        rows.append([visible(each.model), f"{each.rows:,}", counts[0], share, *counts[1:]])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    screen.line()
    for number, (name, *cells) in enumerate(rows):
        numbers = "  ".join(cell.rjust(width) for cell, width in zip(cells, widths[1:], strict=True))
        screen.line((f"  {name.ljust(widths[0])}  {numbers}", "plain" if number else "dim"))
    screen.line()
