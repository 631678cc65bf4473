"""Running the hold-outs on the patched code and the frozen harness.

Only statuses leave this module. What the runs print, and why a test failed, is dropped here.
"""

import posixpath
import secrets
from collections import ChainMap
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import cast

import msgspec
from msgspec import Struct

from patchseal.model.cohort import Row, SealedTestResult
from patchseal.model.config import seconds
from patchseal.model.digests import sha256
from patchseal.model.outcomes import Run, Selection
from patchseal.model.snapshot import Snapshot
from patchseal.model.text import encodable
from patchseal.rules.project.layout import configured_import_folders
from patchseal.runner import bubblewrap
from patchseal.runner.bench import Setup
from patchseal.runner.interpreter import Installation, installation_of
from patchseal.runner.stage import Stage
from patchseal.runner.suite import Request, run_suite
from patchseal.sealed.attribution import completed, statuses_in
from patchseal.sealed.holdouts import Holdouts
from patchseal.sealed.predicates import as_given, function_name, is_json
from patchseal.tree.copy import Copy
from patchseal.tree.files import remove

_STATUSES = ("pass", "fail", "skip", "timeout", "error")
_START_UP_SECONDS = 60


class Trial(Struct, frozen=True):
    rows: tuple[Row, ...]
    tests: tuple[SealedTestResult, ...]
    idle_properties: tuple[str, ...]
    """Those that passed without running any of the project's code."""
    sandboxed: bool
    obstacle: str | None = None
    """Why the suite does not start in the sandbox, as a run without the hold-outs tells."""


class _Answer(Struct, frozen=True):
    index: int
    status: str
    touched: bool


def run_holdouts(holdouts: Holdouts, setup: Setup, tree: Snapshot) -> Trial:
    project = setup.project
    sandboxed = bubblewrap.available(sandbox=True)
    here = project.workspace.root / project.folder
    python = installation_of(project.python, here) if project.python else Installation("python", (), "")
    rows: tuple[Row, ...] = ()
    tests: tuple[SealedTestResult, ...] = ()
    idle: tuple[str, ...] = ()
    obstacle = None
    with setup.state.scratch() as folder:
        copy = Copy(folder / project.workspace.root.name, setup.store)

        def stage_in(scratch: Path, *, laid_over: bool = True) -> Stage:
            setup.fill(copy, tree)
            if laid_over:
                _lay_over(holdouts, copy.folder / _mirror_root(holdouts, project.folder))
            return Stage(project, copy.folder, scratch, "bubblewrap" if sandboxed else "finder", python)

        def run_on(overlay: Mapping[str, bytes], request: Request) -> Run:
            files = ChainMap(dict(overlay), cast("dict[str, bytes]", setup.store.contents(tree)))
            with setup.state.scratch() as scratch:
                return run_suite(stage_in(scratch, laid_over=bool(overlay)), setup.config, files, request)[0]

        if holdouts.tests:
            tests = _run_tests(holdouts, setup, tree, run_on)
        if sandboxed and tests and all(test.status == "missing" for test in tests):
            remove(copy.folder)  # Nothing that a run left there may carry sealed content into a message.
            obstacle = run_on({}, Request(seconds(setup.config.timeout), Selection(frozenset()))).incomplete
        if holdouts.properties:
            with setup.state.scratch() as scratch:
                rows, idle = _run_properties(holdouts, setup, tree, stage_in(scratch))
    return Trial(rows, tests, idle, sandboxed, obstacle)


def _mirror_root(holdouts: Holdouts, folder: str) -> str:
    """In a monorepo, hold-outs may mirror the whole repository or just the project."""
    return "" if any(name.startswith(f"{folder}/") for name in holdouts.overlay) else folder


def _lay_over(holdouts: Holdouts, root: Path) -> None:
    for name in holdouts.overlay:
        file = root / name
        if name in (holdouts.predicates, holdouts.manifest_name) and file.exists():
            continue
        # A link that the patch planted would carry sealed bytes out of the copy.
        for parent in reversed(file.parents):
            if parent.is_relative_to(root) and (parent.is_symlink() or parent.is_file()):
                parent.unlink()
        remove(file)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(holdouts.bytes_of(name))


def _seconds_each(setup: Setup) -> float:
    return min(seconds(setup.config.holdout_timeout), seconds(setup.config.timeout))


def _run_tests(
    holdouts: Holdouts,
    setup: Setup,
    tree: Snapshot,
    run_on: Callable[[Mapping[str, bytes], Request], Run],
) -> tuple[SealedTestResult, ...]:
    """`run_on` runs the suite with those files laid over the tree."""
    root, each = _mirror_root(holdouts, setup.project.folder), _seconds_each(setup)
    overlay = {posixpath.join(root, name): holdouts.bytes_of(name) for name in holdouts.overlay}
    sources = {posixpath.join(root, name): holdouts.files[name] for name in holdouts.tests}
    request = Request(
        timeout=seconds(setup.config.timeout) + 2 * each,
        selection=Selection(frozenset(sources)),
        by_name=True,
        seconds_each=each,
    )
    run = run_on(overlay, request)
    by_file = {path: statuses_in(run, path) for path in sources}
    if setup.config.writes_junit and not run.incomplete:
        by_file = completed(by_file, run, sources, tree.entries, lambda: run_on({}, request))
    results = []
    for path, statuses in by_file.items():
        if not statuses or run.incomplete or run.forged or path in run.unloadable:
            statuses[encodable(path)] = "error" if run.forged or path in run.unloadable else "missing"
        results += [
            SealedTestResult(test, sha256(sources[path]), status) for test, status in statuses.items()
        ]
    return tuple(results)


def _run_properties(
    holdouts: Holdouts, setup: Setup, tree: Snapshot, stage: Stage
) -> tuple[tuple[Row, ...], tuple[str, ...]]:
    rows, jobs = [], []
    for cohort, fixtures in (("sealed", holdouts.fixtures), ("prompt", holdouts.prompt)):
        for name, data in fixtures.items():
            file, digest = stage.scratch / secrets.token_hex(8), sha256(data)
            file.write_bytes(as_given(name, data))
            for property_id in holdouts.properties:
                seed = secrets.randbelow(1 << 31)
                rows.append(Row(property_id, cohort, "error", seed, encodable(name), digest))
                function = function_name(property_id)
                jobs.append({"function": function, "file": str(file), "is_json": is_json(name), "seed": seed})
    answers = _answers(holdouts, setup, tree, stage, jobs)
    for answer in answers:
        rows[answer.index] = msgspec.structs.replace(rows[answer.index], status=answer.status)
    passed = {rows[answer.index].property for answer in answers if answer.status == "pass"}
    touched = {rows[answer.index].property for answer in answers if answer.touched}
    return tuple(rows), tuple(sorted(passed - touched))


def _answers(
    holdouts: Holdouts, setup: Setup, tree: Snapshot, stage: Stage, jobs: list[dict[str, object]]
) -> list[_Answer]:
    assert holdouts.predicates
    build, each = setup.config.build, _seconds_each(setup)
    if build and stage.run(build, seconds(setup.config.timeout)).status != 0:
        return []
    # Apart from the copy, so that no module of the project can stand in for the predicates or their helpers.
    _lay_over(holdouts, stage.scratch / "holdouts")
    predicates = stage.scratch / "holdouts" / holdouts.predicates.replace("../", "").lstrip("/")
    predicates.parent.mkdir(parents=True, exist_ok=True)
    predicates.write_bytes(holdouts.files[holdouts.predicates])
    import_folders = configured_import_folders(setup.store.contents(tree), setup.project.folder)
    settings = {
        "predicates": str(predicates),
        "rows": jobs,
        "seconds_each": each,
        "import_folders": [str(stage.root / folder) for folder in import_folders],
        "not_project": [
            posixpath.join(_mirror_root(holdouts, setup.project.folder), n) for n in holdouts.overlay
        ],
    }
    stage.run(
        stage.script("properties"), len(jobs) * (each + 1) + each + _START_UP_SECONDS, settings=settings
    )
    answers = []
    for line in stage.channel.read_bytes().splitlines() if stage.channel.exists() else ():
        try:
            answers.append(msgspec.json.decode(line, type=_Answer))
        except msgspec.DecodeError:
            return []
    # One answer a row, in order: any other is not the probe's.
    in_order = [answer.index for answer in answers] == list(range(min(len(answers), len(jobs))))
    return [answer for answer in answers if answer.status in _STATUSES] if in_order else []
