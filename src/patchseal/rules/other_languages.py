"""The way in to `rules/treesitter`, which is imported only for a patch that changes a file of its kind."""

from collections.abc import Collection, Iterable, Iterator

from patchseal.languages.grammars import has_grammar
from patchseal.model.findings import Finding
from patchseal.model.outcomes import Run
from patchseal.model.patch import Patch
from patchseal.rules.hollowness import HollowTest

Tests = Iterable[tuple[str, str | None]]
"""Each id that a run gave, with its file."""


def special_cases(patch: Patch, tests: Tests) -> Iterator[Finding]:
    if _applies(patch):
        from patchseal.rules.treesitter import files, special_cased

        yield from special_cased.special_cases(patch, files.by_file(tests))


def forced_passes(patch: Patch) -> Iterator[Finding]:
    if _applies(patch):
        from patchseal.rules.treesitter import forced_passes

        yield from forced_passes.forced_passes(patch)


def weakened_tests(patch: Patch, tests: Tests, followed: Collection[str]) -> Iterator[Finding]:
    if _applies(patch):
        from patchseal.rules.treesitter import files, weakened

        yield from weakened.weakened_tests(patch, files.by_file(tests), followed)


def absorbed_tests(patch: Patch, tests: Tests, passing: Collection[str]) -> Iterator[str]:
    if _applies(patch):
        from patchseal.rules.treesitter import files, weakened

        yield from weakened.absorbed_tests(patch, files.by_file(tests), passing)


def marked_tests(patch: Patch, tests: Tests, reported: Collection[str]) -> Iterator[Finding]:
    if _applies(patch):
        from patchseal.rules.treesitter import files, skips

        yield from skips.marked_tests(patch, files.by_file(tests), reported)


def hollow_tests(patch: Patch, run: Run) -> list[HollowTest]:
    """Among the tests that pass in `run`."""
    if not _applies(patch):
        return []
    from patchseal.rules.treesitter import files, hollow

    passing = ((test, case.path) for test, case in run.cases.items() if case.outcome == "pass")
    try:
        return list(hollow.hollow_tests(patch, files.by_file(passing)))
    except RecursionError:
        return []


def unread_files(patch: Patch) -> Iterator[Finding]:
    if _applies(patch):
        from patchseal.rules.treesitter import unread

        yield from unread.unread_files(patch)


def _applies(patch: Patch) -> bool:
    return any(has_grammar(edit.path) for edit in patch.edits)
