"""`rerun`: run one cell again and show the runner's own output. It records nothing."""

from patchseal.languages.definitions import is_named
from patchseal.model.config import seconds
from patchseal.model.outcomes import Cell, Selection
from patchseal.model.results import Rerun
from patchseal.model.text import decode
from patchseal.runners.suite import Request
from patchseal.session.case import Case
from patchseal.session.site import Folder, Progress, open_site


def rerun(
    cell: Cell = "D", test: str | None = None, *, cwd: Folder = None, progress: Progress | None = None
) -> Rerun:
    """Runs one `cell` of the open task again: all its tests, or the file of the id `test`.

    Raises:
        InputError: `no-task` or `no-pytest`.
    """
    with open_site(cwd, progress) as site:
        case = Case.open(site, cached=True)
        case.refuse_unless_testable()
        path = (test or "").partition("::")[0]
        case.freeze_doctests([path])
        tree, suite = case.tree(cell), case.config.tests
        selection = Selection(frozenset([path])) if path in tree.entries else Selection()
        site.progress(f"Running cell {cell}")
        bench, request = case.kept_bench(), Request(seconds(suite.timeout), selection, is_shown=True)
        run = bench.run(tree, request, in_place=suite.in_place and cell == "D")
        outcomes: dict[str, str] = dict.fromkeys(run.unloadable, "unloadable")
        outcomes |= {
            name: result.outcome for name, result in run.cases.items() if not test or is_named(name, test)
        }
        return Rerun(cell, outcomes, decode(bench.last_output))
