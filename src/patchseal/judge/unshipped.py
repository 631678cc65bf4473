"""Whether the tests' pass rests on bytes that are no part of the content, and so will not ship."""

import base64
import contextlib
import csv
import functools
import hashlib
import os
import posixpath
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from msgspec.structs import replace

from patchseal.execution.probe.footprints import marks
from patchseal.judge.case import Case
from patchseal.judge.results import files_of, passed_in
from patchseal.model.config import seconds
from patchseal.model.footprints import Footprints, Unshipped
from patchseal.model.outcomes import EVERYTHING, Run, Selection
from patchseal.model.text import encodable, listed
from patchseal.rules.codes.wrong_tree import GENERATED
from patchseal.runners.detection import PYTHON_RUNNERS
from patchseal.runners.runner import RunRequest
from patchseal.tree.copy import Copy

# Installing or building the project writes these anew, wherever that is done.
_BUILT = re.compile(r".*\.(egg|dist)-info(/.*)?|.*\.(so|pyd|dylib|mo)")
_INSTALLED = re.compile(r"(.*/(?:site|dist)-packages)/(.*)")
_NODE_PACKAGE = re.compile(r".*/node_modules/(?!.*node_modules/|\.|@prisma/)(@[^/]+/)?[^/]+")
_BUILD_OUTPUT = re.compile(r"(^|/)(dist|build|lib|out|target|\.\w[\w-]*)/|\.(node|wasm)$")
_SAYS_IT_IS_GENERATED = re.compile(rb"(?i)generated|do not edit")


def unshipped(case: Case, copy: Copy, run: Run) -> Unshipped:
    """`run` is that of the patch. Ignored files count only once tests have been seen to fail without them."""
    footprints = run.footprints
    if run.incomplete or not passed_in(run) or case.resources.sandbox:
        return Unshipped()
    if footprints is None:
        return Unshipped() if case.runner.name in PYTHON_RUNNERS else _without_footprints(case, copy, run)
    dependencies = tuple(_edited_dependencies(case, run, footprints))
    suspects = _new_ignored_files(case, run, footprints)
    users = passed_in(run) & footprints.depending_on(suspects, marks.SHARED_SCOPES) if suspects else set()
    tests = _failing_without(set(suspects.values()), users, case, copy, run)
    return Unshipped(tuple(suspects.values()) if tests else (), tests, dependencies)


def _without_footprints(case: Case, copy: Copy, run: Run) -> Unshipped:
    """A new ignored file is suspected if the runner loaded it, or if the patch begins to name it."""
    root, edits = case.resources.workspace.root, case.patch.edits

    def is_suspect(path: str) -> bool:
        name = posixpath.basename(path.removesuffix(".rs")).encode(errors="replace")
        is_named = any(name in (edit.after or b"") and name not in (edit.before or b"") for edit in edits)
        if not (is_named or path in run.imported) or _BUILD_OUTPUT.search(path) or not _is_new(path, case):
            return False
        with contextlib.suppress(OSError), (root / path).open("rb") as file:
            return not _SAYS_IT_IS_GENERATED.search(file.read(2000))
        return False

    suspects = sorted(filter(is_suspect, case.setup.ignored_files))
    tests = _failing_without(set(suspects), passed_in(run), case, copy, run) if suspects else ()
    return Unshipped(tuple(suspects) if tests else (), tests, tuple(_edited_packages(case, run)))


def _edited_packages(case: Case, run: Run) -> Iterator[str]:
    """Loaded files in node_modules that the work wrote, in packages that were installed before it began."""
    root, frozen_at = case.resources.workspace.root, case.request.task.frozen_at
    if frozen_at is None or any(path.endswith(".patch") for path in case.changes.paths):
        return
    for file in sorted(run.libraries):
        package = _NODE_PACKAGE.match(file)
        if package and 0 < _written_at(Path(package[0], "package.json")) <= frozen_at < _written_at(
            Path(file)
        ):
            yield file.removeprefix(f"{root}/")


def _new_ignored_files(case: Case, run: Run, footprints: Footprints) -> dict[str, str]:
    """The files that the tests used, and that the work made or changed, by the mark of their use."""
    setup, task = case.setup, case.request.task
    linked = setup.project.linked
    kinds = (marks.READ, marks.LOOKED_FOR, marks.SCRIPT, marks.MODULE)
    passed_over = set(footprints.starting(marks.WRITTEN))
    if task.ignored_modules is not None:
        # Under an open task, a new ignored module is `wrong-tree`.
        passed_over |= setup.ignored_files.keys() & run.imported.values()
    used = {
        kind + path: path
        for kind in kinds
        for path in footprints.starting(kind)
        if path in setup.ignored_files or _folder_of(path, linked)
        if path not in passed_over
        and not any(each.fullmatch(path) for each in (_BUILT, GENERATED, _INSTALLED))
    }
    new = {mark: path for mark, path in sorted(used.items()) if _is_new(path, case)}
    seen = footprints.seen(new)
    return {mark: path for mark, path in new.items() if mark in seen}


def _is_new(path: str, case: Case) -> bool:
    task, entry = case.request.task, case.setup.ignored_files.get(path)
    file = case.resources.workspace.root / path
    if entry and task.ignored_digests is not None:
        return not entry.digest.startswith(task.ignored_digests.get(encodable(path), "-"))
    if not file.is_file() or any((folder / "pyvenv.cfg").exists() for folder in file.parents):
        return False
    if task.frozen_at is not None:
        return _written_at(file) > task.frozen_at
    # Nobody saw the tree at the baseline, and in CI every file is new. So the patch must begin to name it.
    name = posixpath.basename(path).removesuffix(".py").encode(errors="replace")
    is_named = any(
        name in (edit.after or b"") and name not in (edit.before or b"") for edit in case.patch.edits
    )
    return is_named and _written_at(file) >= _time_of_base(case)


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
        project=replace(setup.project, linked=tuple(sorted(set(setup.project.linked) - folders))),
    )
    request = RunRequest(
        seconds(setup.config.timeout),
        selection,
        label=f"cell D, {selection}",
        reason=f"see whether they pass without the ignored {listed(sorted(paths))}",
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


def _edited_dependencies(case: Case, run: Run, footprints: Footprints) -> Iterator[str]:
    """Installed files that differ from their package's list, or that the work wrote and no package lists."""
    root, frozen_at = case.resources.workspace.root, case.request.task.frozen_at
    read = (path for path in footprints.starting(marks.READ) if _INSTALLED.fullmatch(path))
    lists = functools.cache(_installed_files)
    for file in sorted({*run.libraries, *(os.path.join(root, path) for path in read)}):
        if _BUILT.fullmatch(file) or (written := _written_at(Path(file))) <= (frozen_at or 0):
            continue
        place = _INSTALLED.fullmatch(file)
        if place and place[2] in lists(place[1]):
            digest, installed_at = lists(place[1])[place[2]]
            is_edited = digest is not None and written > installed_at and digest != _digest_of(Path(file))
        else:
            # An editable install is code of its own, and `wrong-tree` watches the project's.
            is_edited = (
                frozen_at is not None
                and not _is_the_projects(file, run, case)
                and not GENERATED.fullmatch(file)
            )
        if is_edited:
            yield file.removeprefix(f"{root}/")


def _is_the_projects(file: str, run: Run, case: Case) -> bool:
    homes, real = case.setup.project.layout.homes, os.path.realpath(file)
    return any(origin == real and name.partition(".")[0] in homes for name, origin in run.imported.items())


def _installed_files(folder: str) -> dict[str, tuple[str | None, float]]:
    """Each file's SHA-256 as its package's RECORD has it, with the time of that installation."""
    found = {}
    for record in Path(folder).glob("*.dist-info/RECORD"):
        with contextlib.suppress(OSError, csv.Error, ValueError):
            at = record.stat().st_mtime
            for path, digest, *_ in filter(None, csv.reader(record.read_text("utf-8").splitlines())):
                found[path] = (digest.removeprefix("sha256=") if digest.startswith("sha256=") else None, at)
    return found


def _digest_of(file: Path) -> str:
    with contextlib.suppress(OSError), file.open("rb") as stream:
        return base64.urlsafe_b64encode(hashlib.file_digest(stream, "sha256").digest()).decode().rstrip("=")
    return ""


def _written_at(file: Path) -> float:
    try:
        return file.stat().st_mtime
    except (OSError, ValueError):
        return 0.0


def _time_of_base(case: Case) -> float:
    commit = case.request.task.commit
    return float((commit and case.resources.workspace.git.ask("show", "-s", "--format=%ct", commit)) or 0)


def _folder_of(path: str, linked: Collection[str]) -> str | None:
    return next((each for each in linked if f"{path}/".startswith(f"{each}/")), None)
