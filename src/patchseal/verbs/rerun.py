"""`rerun`: run one cell again and show the runner's own output. It records nothing."""

from patchseal.languages.definitions import is_named
from patchseal.model.config import seconds
from patchseal.model.outcomes import EVERYTHING, Cell, Selection
from patchseal.model.results import Rerun
from patchseal.model.text import decode
from patchseal.runners.runner import RunRequest
from patchseal.session.site import Folder, Progress, open_site
from patchseal.session.submission import Submission


def rerun(
    cell: Cell = "D", test: str | None = None, *, cwd: Folder = None, progress: Progress | None = None
) -> Rerun:
    """Runs one `cell` of the open task again: all its tests, or the file of the id `test`.

    Raises:
        InputError: `no-task` or `no-pytest`.
    """
    with open_site(cwd, progress) as site:
        case = Submission.under_review(site, cached=True).case
        case.refuse_unless_testable()
        path = (test or "").partition("::")[0]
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
