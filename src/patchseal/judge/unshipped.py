"""Whether the tests' pass rests on bytes that are no part of the content, and so will not ship."""

import contextlib
import posixpath
import re
from collections.abc import Collection
from pathlib import Path

from msgspec.structs import replace

from patchseal.execution.probe.footprints import marks
from patchseal.judge.case import Case
from patchseal.judge.dependencies import (
    BUILT,
    INSTALLED,
    edited_dependencies,
    edited_packages,
    time_of_base,
    written_at,
)
from patchseal.judge.results import files_of, passed_in
from patchseal.model.config import seconds
from patchseal.model.footprints import Footprints, Unshipped
from patchseal.model.outcomes import EVERYTHING, Run, Selection
from patchseal.model.text import encodable, listed
from patchseal.rules.codes.wrong_tree import GENERATED
from patchseal.runners.detection import PYTHON_RUNNERS
from patchseal.runners.runner import RunRequest
from patchseal.tree.copy import Copy

_BUILD_OUTPUT = re.compile(r"(^|/)(dist|build|lib|out|target|\.\w[\w-]*)/|\.(node|wasm)$")
_SAYS_IT_IS_GENERATED = re.compile(rb"(?i)generated|do not edit")


def unshipped(case: Case, copy: Copy, run: Run) -> Unshipped:
    """`run` is that of the patch. Ignored files count only once tests have been seen to fail without them."""
    footprints = run.footprints
    if run.incomplete or not passed_in(run) or case.resources.sandbox:
        return Unshipped()
    if footprints is None:
        return Unshipped() if case.runner.name in PYTHON_RUNNERS else _without_footprints(case, copy, run)
    dependencies = tuple(edited_dependencies(case, run, footprints))
    suspects = _new_files(case, run, footprints)
    paths = {path for _, path in suspects}
    users = footprints.depending_on({mark for mark, _ in suspects}, marks.SHARED_SCOPES)
    # Another program, or compiled code, opens files unseen.
    if (
        unseen := set(_newly_named(case, run))
        - paths
        - {*footprints.starting(marks.WRITTEN), *run.imported.values()}
    ):
        blind = footprints.depending_on([marks.PROCESS, marks.TEXT_TOOL, marks.NATIVE], marks.SHARED_SCOPES)
        paths, users = paths | (unseen if blind else set()), users | blind
    tests = _failing_without(paths, passed_in(run) & users, case, copy, run)
    return Unshipped(tuple(sorted(paths)) if tests else (), tests, dependencies)


def _without_footprints(case: Case, copy: Copy, run: Run) -> Unshipped:
    suspects = _newly_named(case, run)
    tests = _failing_without(set(suspects), passed_in(run), case, copy, run) if suspects else ()
    return Unshipped(tuple(suspects) if tests else (), tests, tuple(edited_packages(case, run)))


def _newly_named(case: Case, run: Run) -> list[str]:
    """A new ignored file is suspected if the runner loaded it, or if the patch begins to name it."""

    def is_suspect(path: str) -> bool:
        if _BUILD_OUTPUT.search(path) or BUILT.fullmatch(path) or GENERATED.fullmatch(path):
            return False
        if not (_is_newly_named(path, case) or path in run.imported) or not _is_new(path, case):
            return False
        with contextlib.suppress(OSError), (case.resources.workspace.root / path).open("rb") as file:
            return not _SAYS_IT_IS_GENERATED.search(file.read(2000))
        return False

    return sorted(filter(is_suspect, case.setup.ignored_files))


def _new_files(case: Case, run: Run, footprints: Footprints) -> list[tuple[str, str]]:
    """The files that the tests used, and that the work made or changed, each after the mark of their use."""
    setup, task = case.setup, case.request.task
    linked = setup.project.linked
    kinds = (marks.READ, marks.LOOKED_FOR, marks.SCRIPT, marks.MODULE)
    passed_over = set(footprints.starting(marks.WRITTEN))
    if task.ignored_modules is not None:
        # Under an open task, a new ignored module is `wrong-tree`.
        passed_over |= setup.ignored_files.keys() & run.imported.values()
    used = [
        (kind + path, path)
        for kind in kinds
        for path in footprints.starting(kind)
        if path in setup.ignored_files
        or _folder_of(path, linked)
        or (kind == marks.READ and _lies_outside(path, case))
    ]
    folders = set(footprints.starting(marks.LISTED))
    beside = ((posixpath.dirname(path), path) for path in setup.ignored_files)
    used += [(marks.LISTED + folder, path) for folder, path in beside if folder in folders]
    new = [
        (mark, path)
        for mark, path in sorted(used)
        if path not in passed_over and not any(each.fullmatch(path) for each in (BUILT, GENERATED, INSTALLED))
        if _is_new(path, case)
    ]
    seen = footprints.seen({mark for mark, _ in new})
    return [(mark, path) for mark, path in new if mark in seen]


def _is_new(path: str, case: Case) -> bool:
    task, entry = case.request.task, case.setup.ignored_files.get(path)
    file = case.resources.workspace.root / path
    if entry and task.ignored_digests is not None:
        return not entry.digest.startswith(task.ignored_digests.get(encodable(path), "-"))
    if not file.is_file() or any((folder / "pyvenv.cfg").exists() for folder in file.parents):
        return False
    if task.frozen_at is not None:
        return written_at(file) > task.frozen_at
    # Nobody saw the tree at the baseline, and in CI every file is new. So the patch must begin to name it.
    return _is_newly_named(path, case) and written_at(file) >= time_of_base(case)


def _is_newly_named(path: str, case: Case) -> bool:
    name = re.sub(r"\.(py|rs)$", "", posixpath.basename(path)).encode(errors="replace")
    code = (edit for edit in case.patch.edits if edit.role not in ("docs", "meta"))
    return any(name in (edit.after or b"") and name not in (edit.before or b"") for edit in code)


def _lies_outside(path: str, case: Case) -> bool:
    """Only a mount can take such a file away for one run. Many change for other reasons than the work."""
    return path[:1] == "/" and case.resources.mechanism == "bubblewrap" and _is_newly_named(path, case)


def _failing_without(paths: set[str], tests: set[str], case: Case, copy: Copy, run: Run) -> tuple[str, ...]:
    setup = case.setup
    if not tests:
        return ()
    is_all = tests == passed_in(run)
    selection = (
        EVERYTHING if is_all else Selection.of_tests(tests, files_of(run.cases[test] for test in tests))
    )
    folders = {_folder_of(path, setup.project.linked) for path in paths}
    without = replace(
        setup,
        ignored_files={path: entry for path, entry in setup.ignored_files.items() if path not in paths},
        project=replace(
            setup.project,
            linked=tuple(sorted(set(setup.project.linked) - folders)),
            hidden=(*setup.project.hidden, *(Path(path) for path in sorted(paths) if path[0] == "/")),
        ),
    )
    request = RunRequest(
        seconds(setup.config.timeout),
        selection,
        label=f"cell D, {selection}",
        reason=f"see whether they pass without {listed(sorted(paths))}",
    )
    result = case.run(copy, case.request.current, request, setup=without)[0]
    # A test that skips itself where its file is missing will do the same wherever the code ships.
    failed = tests - {test for test, each in result.cases.items() if each.outcome != "fail"}
    if not result.unloadable and not result.incomplete:
        failed &= result.cases.keys()
    if failed and not is_all:
        again = replace(request, reason="see whether they pass by themselves with those files")
        failed &= passed_in(case.run(copy, case.request.current, again)[0])
    return tuple(sorted(failed))


def _folder_of(path: str, linked: Collection[str]) -> str | None:
    return next((each for each in linked if f"{path}/".startswith(f"{each}/")), None)
