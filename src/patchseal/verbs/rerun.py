"""`rerun`: run one cell again and show the runner's own output. It records nothing."""

from patchseal.judge.case import Case
from patchseal.languages.definitions import is_named
from patchseal.model.config import seconds
from patchseal.model.errors import InputError
from patchseal.model.outcomes import EVERYTHING, Cell, Selection
from patchseal.model.results import Rerun
from patchseal.model.text import decode, listed
from patchseal.runners.runner import RunRequest
from patchseal.session.site import Folder, Progress, open_site
from patchseal.session.submission import Submission


def rerun(
    cell: Cell = "D",
    test: str | None = None,
    *,
    suite: str | None = None,
    cwd: Folder = None,
    progress: Progress | None = None,
) -> Rerun:
    """Runs one `cell` of the open task again: all its tests, or the file of the id `test`.

    Args:
        suite: Its name, where there are several. By default it is that of `test`, or else of the patch.
    Raises:
        InputError: `no-task`, `no-pytest`, or `usage` for an unknown suite.
    """
    with open_site(cwd, progress) as site:
        case = Submission.under_review(site, cached=True).case
        path = (test or "").partition("::")[0]
        case = _named(case, suite) if suite else case.for_tests([path] if path else case.changes.paths)
        case.refuse_unless_testable()
        tree, config = case.cell_trees(frozen_doctests=[path])[cell], case.suite.config
        selection = Selection.of_files([path]) if path in tree.entries else EVERYTHING
        site.progress(f"Running cell {cell}")
        request = RunRequest(seconds(config.timeout), selection, f"cell {cell}, {selection}", is_shown=True)
        with case.copy() as copy:
            run, output = case.run(copy, tree, request, in_place=config.in_place and cell == "D")
        outcomes: dict[str, str] = dict.fromkeys(run.unloadable, "unloadable")
        outcomes |= {
            name: result.outcome for name, result in run.cases.items() if not test or is_named(name, test)
        }
        return Rerun(cell, outcomes, decode(output))


def _named(case: Case, name: str) -> Case:
    suites = {each.suite.name: each.suite for each in case.members.all} or {case.suite.name: case.suite}
    if name not in suites:
        raise InputError("usage", f"No suite is called `{name}`. Use one of: {listed(list(suites))}.")
    return case.for_suite(suites[name])
