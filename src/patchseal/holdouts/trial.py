"""Running the hold-outs on the patched code and the frozen harness.

Only statuses leave this module. What the runs print, and why a test failed, is dropped here.
"""

import posixpath
from collections import ChainMap
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import cast

from msgspec import Struct

from patchseal.execution import bubblewrap
from patchseal.execution.interpreter import Installation, installation_of
from patchseal.execution.setup import Setup
from patchseal.execution.stage import Stage
from patchseal.holdouts.attribution import completed, statuses_in
from patchseal.holdouts.holdouts import Holdouts
from patchseal.holdouts.overlay import lay_over, mirror_root
from patchseal.holdouts.properties import run_properties
from patchseal.model.cohort import PropertyResult, SealedTestResult
from patchseal.model.config import seconds
from patchseal.model.digests import sha256
from patchseal.model.outcomes import Run, Selection
from patchseal.model.snapshot import Snapshot
from patchseal.model.text import encodable
from patchseal.runners.runner import Runner, RunRequest
from patchseal.runners.suite import run_suite
from patchseal.tree.copy import Copy
from patchseal.tree.files import remove


class Trial(Struct, frozen=True):
    rows: tuple[PropertyResult, ...]
    tests: tuple[SealedTestResult, ...]
    idle_properties: tuple[str, ...]
    """Those that passed without running any of the project's code."""
    sandboxed: bool
    obstacle: str | None = None
    """Why the suite does not start in the sandbox, as a run without the hold-outs tells."""


def run_holdouts(holdouts: Holdouts, runner: Runner, setup: Setup, tree: Snapshot) -> Trial:
    project = setup.project
    sandboxed = bubblewrap.available(sandbox=True)
    here = project.workspace.root / project.folder
    python = installation_of(project.python, here) if project.python else Installation("python", (), "")
    rows: tuple[PropertyResult, ...] = ()
    tests: tuple[SealedTestResult, ...] = ()
    idle: tuple[str, ...] = ()
    obstacle = None
    with setup.state.scratch() as folder:
        copy = Copy(folder / project.workspace.root.name, setup.store)

        def stage_in(scratch: Path, *, laid_over: bool = True) -> Stage:
            setup.fill(copy, tree)
            if laid_over:
                lay_over(holdouts, copy.folder / mirror_root(holdouts, project.folder))
            return Stage(project, copy.folder, scratch, "bubblewrap" if sandboxed else "finder", python)

        def run_on(overlay: Mapping[str, bytes], request: RunRequest) -> Run:
            files = ChainMap(dict(overlay), cast("dict[str, bytes]", setup.store.contents(tree)))
            with setup.state.scratch() as scratch:
                return run_suite(
                    runner, stage_in(scratch, laid_over=bool(overlay)), setup.config, files, request
                )[0]

        if holdouts.tests:
            tests = _run_tests(holdouts, runner, setup, tree, run_on)
        if sandboxed and tests and all(test.status == "missing" for test in tests):
            remove(copy.folder)  # Nothing that a run left there may carry sealed content into a message.
            obstacle = run_on(
                {}, RunRequest(seconds(setup.config.timeout), Selection.of_files(()))
            ).incomplete
        if holdouts.properties:
            with setup.state.scratch() as scratch:
                rows, idle = run_properties(holdouts, setup, tree, stage_in(scratch))
    return Trial(rows, tests, idle, sandboxed, obstacle)


def _run_tests(
    holdouts: Holdouts,
    runner: Runner,
    setup: Setup,
    tree: Snapshot,
    run_on: Callable[[Mapping[str, bytes], RunRequest], Run],
) -> tuple[SealedTestResult, ...]:
    """`run_on` runs the suite with those files laid over the tree."""
    root, each = mirror_root(holdouts, setup.project.folder), setup.config.holdout_seconds
    overlay = {posixpath.join(root, name): holdouts.bytes_of(name) for name in holdouts.overlay}
    sources = {posixpath.join(root, name): holdouts.files[name] for name in holdouts.tests}
    request = RunRequest(
        timeout=seconds(setup.config.timeout) + 2 * each,
        selection=Selection.of_files(sources),
        label="hold-outs",
        reason="they are sealed for this project",
        by_name=True,
        seconds_each=each,
    )
    run = run_on(overlay, request)
    by_file = {path: statuses_in(run, path) for path in sources}
    if "selection" not in runner.capabilities and not run.incomplete:
        by_file = completed(by_file, run, sources, tree.entries, lambda: run_on({}, request))
    results = []
    for path, statuses in by_file.items():
        if not statuses or run.incomplete or run.forged or path in run.unloadable:
            statuses[encodable(path)] = "error" if run.forged or path in run.unloadable else "missing"
        results += [
            SealedTestResult(test, sha256(sources[path]), status) for test, status in statuses.items()
        ]
    return tuple(results)
