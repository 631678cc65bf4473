"""Running the hold-outs on a tree, and finding out which of them could not run."""

import contextlib
import posixpath
from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from patchseal.execution.probe.channel import NO_PREDICATE
from patchseal.execution.variables import for_tools
from patchseal.holdouts.attribution import completed, statuses_in
from patchseal.holdouts.holdouts import Holdouts
from patchseal.holdouts.obstacles import Setting, awaits_a_name, is_assertion, obstacle_to
from patchseal.holdouts.overlay import mirror_root
from patchseal.holdouts.properties import run_properties
from patchseal.holdouts.results import Obstacle, Result, Trial
from patchseal.holdouts.sealed_copy import SealedCopy
from patchseal.judge.case import Case
from patchseal.model.cohort import SealedTestResult
from patchseal.model.config import seconds
from patchseal.model.digests import sha256
from patchseal.model.outcomes import CaseResult, Observation, Run, Selection, governs
from patchseal.model.paths import folders_above, prefix_of
from patchseal.model.snapshot import Snapshot
from patchseal.model.text import encodable
from patchseal.project.ecosystems import PYTHON
from patchseal.runners.runner import RunRequest

_MOST_VISIBLE_FILES = 3
_SUITE_REMEDY = (
    "A person must make the suite work with no network, a cleared environment and nothing writable outside "
    "the tree. `[tests] holdout_ports` and `holdout_variables` let some of that in."
)


class Trials:
    """Runs of one set of hold-outs. Run a trusted tree before the patch, since they share build caches."""

    def __init__(self, suites: "list[_InSuite]") -> None:
        self._suites = suites

    def on(self, tree: Snapshot, label: str) -> Trial:
        return Trial.joined([suite.on(tree, label) for suite in self._suites])

    def diagnosed(self, trial: Trial, tree: Snapshot, *, is_trusted: bool = False) -> Trial:
        """With the obstacles that only visible tests can show: they meet them too, in the sandbox alone.

        On a tree that `is_trusted`, a suite that runs nowhere is an obstacle as well.
        """
        for suite in self._suites:
            trial = suite.diagnosed(trial, tree, is_trusted=is_trusted)
        return trial


@contextlib.contextmanager
def trials(holdouts: Holdouts, case: Case, *, is_shown: bool = False) -> Iterator[Trials]:
    """Each sealed test runs with the suite that would own its file."""
    root = mirror_root(holdouts, case.suite.folder)
    cases: dict[str, Case] = {}
    paths: dict[str, list[str]] = defaultdict(list)

    def name_of(owner: Case) -> str:
        cases.setdefault(owner.suite.name, owner)
        return owner.suite.name

    for path in (posixpath.join(root, name) for name in holdouts.tests):
        paths[name_of(case.for_tests([path]))].append(path)
    with_properties = name_of(_for_properties(case)) if holdouts.properties else None
    with case.resources.state.scratch() as folder:
        copies = {
            name: SealedCopy(holdouts, root, it, folder / str(n))
            for n, (name, it) in enumerate(cases.items())
        }
        yield Trials(
            [_InSuite(it, paths[name], name == with_properties, is_shown) for name, it in copies.items()]
        )


def _for_properties(case: Case) -> Case:
    """The same with and without a patch, which must not choose where it is tried."""
    members = [member for member in case.members.all if member.ecosystem == PYTHON and not member.obstacle]
    own = [member for member in members if member is case.members.of_task]
    return case.for_suite((own or members)[0].suite) if members else case


class _InSuite(Struct, frozen=True):
    """The hold-outs that one suite runs."""

    copy: SealedCopy
    paths: list[str]
    has_properties: bool
    is_shown: bool

    def on(self, tree: Snapshot, label: str) -> Trial:
        holdouts = self.copy.holdouts
        tests = self._tests(tree, label) if self.paths else Trial()
        rows = Trial()
        if self.has_properties:
            with self.copy.stage(tree) as stage:
                rows = run_properties(holdouts, self.copy.case.setup, tree, stage)
            rows = self._with_obstacles(rows, tree, frozenset(stage.unanswered_ports))
        return Trial.joined([rows, tests])

    def diagnosed(self, trial: Trial, tree: Snapshot, *, is_trusted: bool) -> Trial:
        own = [*self.paths, self.copy.holdouts.predicates if self.has_properties else None]
        doubtful = [result for result in trial.counted if result.path in own and _is_unexplained(result)]
        if not doubtful:
            return trial
        case, files = self.copy.case, self._visible_files(tree, doubtful[0].path)
        timeout, why = seconds(case.setup.config.timeout), "a hold-out may have met an obstacle"
        request = RunRequest(timeout, Selection.of_files(files), "visible tests in the sandbox", why)
        inside = self.copy.run_unsealed(tree, request)
        shared = _errors_of(inside) & {result.detail for result in doubtful}
        if not shared and not inside.incomplete:
            return trial
        with case.copy() as copy:
            outside = case.run(copy, tree, replace(request, label="the same tests outside it"))[0]
        shared -= _errors_of(outside)

        def explained(result: Result) -> Result:
            if inside.incomplete and not outside.incomplete:
                cause = f"the suite does not run in the sandbox, even without hold-outs. {inside.incomplete}"
            elif inside.incomplete and is_trusted:
                cause = f"the suite does not run, even without hold-outs and sandbox. {inside.incomplete}"
                return replace(result, obstacle=Obstacle(cause.rstrip("."), "Correct `[tests] command`."))
            elif result.detail in shared:
                cause = f"visible tests meet the same error, and only in the sandbox: {result.detail}"
            else:
                return result
            return replace(result, obstacle=Obstacle(cause.rstrip("."), _SUITE_REMEDY))

        return replace(trial, results=tuple(explained(r) if r in doubtful else r for r in trial.results))

    def _visible_files(self, tree: Snapshot, near: str) -> list[str]:
        case = self.copy.case
        own = (path for path in tree.entries if governs(case.suite.folder, path))
        tests = sorted(path for path in own if case.role_of(path) == "test")
        tests.sort(key=lambda path: -len({*folders_above(path)} & {*folders_above(near)}))
        return tests[:_MOST_VISIBLE_FILES]

    def _tests(self, tree: Snapshot, label: str) -> Trial:
        copy = self.copy
        holdouts, config = copy.holdouts, copy.case.setup.config
        sources = {path: holdouts.files[path.removeprefix(prefix_of(copy.root))] for path in self.paths}
        request = RunRequest(
            timeout=seconds(config.timeout) + 2 * config.holdout_seconds,
            selection=Selection.of_files(sources),
            label=f"hold-outs on {label}",
            reason="they are sealed for this project",
            by_name=True,
            seconds_each=config.holdout_seconds,
            is_shown=self.is_shown,
        )
        ran = copy.run(tree, request)
        run = ran.run
        by_file = {path: statuses_in(run, path) for path in sources}
        if "selection" not in copy.case.runner.capabilities and not run.incomplete:
            by_file = completed(
                by_file, run, sources, tree.entries, lambda: copy.run(tree, request, laid_over=False).run
            )
        results = (each for path in sources for each in _results(path, sources[path], by_file[path], run))
        trial = Trial(tuple(results), output=ran.output.decode(errors="replace"))
        return trial if run.forged else self._with_obstacles(trial, tree, ran.unanswered_ports)

    def _with_obstacles(self, trial: Trial, tree: Snapshot, unanswered_ports: frozenset[int]) -> Trial:
        setup = self.copy.case.setup
        variables = setup.project.variables
        withheld = variables.keys() - for_tools(variables, setup.config.holdout_variables).keys()
        setting = Setting(
            setup.store.contents(tree),
            setup.project.layout.homes,
            withheld,
            unanswered_ports,
            self.copy.hides,
        )
        return replace(
            trial, results=tuple(replace(r, obstacle=obstacle_to(r, setting)) for r in trial.results)
        )


def _results(path: str, source: bytes, statuses: dict[str, str], run: Run) -> Iterator[Result]:
    digest = sha256(source)
    for test, status in statuses.items():
        case = run.cases.get(test) or CaseResult("skip")
        elsewhere = any(place != path for place, *_ in case.trace)
        record = SealedTestResult(test, digest, status)
        yield Result(record, path, source, case.detail, is_raised_elsewhere=elsewhere)
    place = path if path in run.unloadable else None if statuses else Observation(run).load_error(path)
    if run.forged or place is not None:
        status, detail = "error", run.forged or run.unloadable[place or ""]
    elif not statuses and any(governs(skipped, path) for skipped in run.skipped_files):
        status, detail = "skip", ""
    elif not statuses or run.incomplete:
        status, detail = "missing", run.incomplete or ""
    else:
        return
    yield Result(SealedTestResult(encodable(path), digest, status), path, source, detail, is_whole_file=True)


def _is_unexplained(result: Result) -> bool:
    if result.status in ("pass", "timeout") or result.obstacle or result.detail in ("", NO_PREDICATE):
        return False
    if is_assertion(result):
        return result.is_raised_elsewhere
    return not (result.path.endswith(".py") and awaits_a_name(result))


def _errors_of(run: Run) -> set[str]:
    """The reasons for skips are among them."""
    return {*run.unloadable.values(), *(case.detail for case in run.cases.values() if case.outcome != "pass")}
