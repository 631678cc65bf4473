"""`test-skipped`, where a test still passes here and so no run shows it."""

from collections.abc import Collection, Iterator

from patchseal.languages.treesitter.reading import Reading
from patchseal.model.findings import Finding, Level, finding
from patchseal.model.patch import Patch
from patchseal.model.text import counted
from patchseal.rules.treesitter.files import Ids, Place, edited_tests, shown, successors


def marked_tests(patch: Patch, ids: Ids, reported: Collection[str]) -> Iterator[Finding]:
    """`reported` are the tests of which the runs already tell."""
    before, after = edited_tests(patch)
    causes: dict[tuple[str, str, Level], list[Place]] = {}
    for old, new in successors(patch).items():
        if (how := _newly_marked(before[old], after[new])) and not any(
            test in reported for test in (*old.ids_among(ids), *new.ids_among(ids))
        ):
            causes.setdefault((new.path, *how), []).append(new)
    for (path, what, level), places in causes.items():
        first = after[places[0]]
        subject = places[0].titles[-1] if len(places) == 1 else f"Each of {counted(len(places), 'test')}"
        site = first.skips[-1] if first.skips else first.test.node
        yield finding(
            "test-skipped",
            f"{subject} {what}.",
            path=path,
            line=site.lines.first,
            tests=[test for place in places for test in place.ids_among(ids)],
            after=shown(patch.after[path], site),
            at_most=level,
        )


def _newly_marked(old: Reading, new: Reading) -> tuple[str, Level] | None:
    mode = new.test.mode if old.test.mode in ("runs", "only") and new.test.mode != old.test.mode else "runs"
    if mode == "expected-to-fail":
        # Rust and Java say in this way that an error is the right behaviour.
        return "is now expected to fail", "block" if new.test.node.kind == "call" else "review"
    if mode == "skipped":
        return "is now marked to be skipped", "review"
    if mode == "may-skip" or (new.skips and not old.skips and old.test.mode == "runs" and old.complete):
        return "is now skipped under a condition", "review"
    return None
