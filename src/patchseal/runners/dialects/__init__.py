"""From a JUnit report to a run of the same shape as pytest's, one module a family of runners.

Reports differ in what they leave out. Many name no file, and most tell of a failed hook or build as one
more test, which an honest fix would then seem to have removed.
"""

import posixpath
from collections.abc import Mapping

from msgspec.structs import replace

from patchseal.languages.definitions import definition_of
from patchseal.model.outcomes import Run
from patchseal.runners.dialects import attempts, classes, go, groups, node, rust
from patchseal.runners.dialects.tree import Tree, at
from patchseal.runners.junit import Case, run_of


def run_in_tree(cases: list[Case], files: Mapping[str, bytes], folder: str, failure_output: str = "") -> Run:
    """`failure_output` is what a runner that failed has printed. It can add a failure, and never a pass."""
    tree = Tree(files, folder, failure_output)
    cases = [at(case, _stated_file(case, tree), case.result.line) for case in cases]
    for dialect in (node, go, classes, rust, groups, attempts):
        cases = dialect.translated(cases, tree)
    broken: dict[str, str] = {}
    for case in cases:
        if case.unloadable and case.result.path:
            broken.setdefault(case.result.path, case.result.detail)
    run = run_of([_with_line(case, tree) for case in cases if not (case.unloadable and case.result.path)])
    return replace(run, unloadable=run.unloadable | broken)


def _stated_file(case: Case, tree: Tree) -> str | None:
    names = filter(None, (case.result.path, case.classname))
    paths = (posixpath.normpath(posixpath.join(tree.folder, name)) for name in names)
    return next((path for path in paths if path in tree.files), None)


def _with_line(case: Case, tree: Tree) -> Case:
    if case.result.outcome != "fail" or case.result.line:
        return case
    definition = definition_of(case.id, case.result.path, tree.files)
    return at(case, case.result.path, definition.line) if definition else case
