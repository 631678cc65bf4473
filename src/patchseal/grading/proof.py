"""Proving a task with its reference, and keeping what its candidates share."""

import math

from msgspec import Struct
from msgspec.structs import replace

from patchseal.grading import listed_tests
from patchseal.grading.classes import UNSOUND
from patchseal.grading.copy import Bytecode
from patchseal.grading.expectations import Expectations, expectations
from patchseal.grading.trial import Trial
from patchseal.model.errors import InputError
from patchseal.model.outcomes import Observation, Run
from patchseal.model.snapshot import Snapshot
from patchseal.runners.python_suites import test_modules

_STEP_SECONDS = 30


class Proof(Struct, frozen=True):
    hidden: Snapshot
    """The baseline with the hidden tests."""
    blobs: dict[str, bytes]
    """Of the files that the task's two patches change."""
    folder: str
    runner: str
    source_paths: frozenset[str]
    files: frozenset[str] | None
    """The test files that matter, or None if the lists do not tell."""
    expectations: Expectations
    timeout: str
    baseline_results: Observation
    bytecode: Bytecode
    builds: bool
    """Whether the runner keeps a build cache, which each worker must fill for itself."""
    visible_results: dict[frozenset[str], Observation] = {}
    """Of the plain baseline. Each worker adds to its own."""

    def prepare(self, trial: Trial) -> None:
        trial.bench.store.blobs.maps.append(self.blobs)
        trial.source_paths = self.source_paths
        trial.use_runner(self.runner)
        if self.builds and trial.copy.built_for != self.hidden.digest:
            with trial.copy.running_own_code(self.hidden.digest):
                trial.run(self.hidden, self.files, trial.most_seconds)
        trial.timeout, trial.copy.bytecode = self.timeout, self.bytecode


def prove(trial: Trial) -> Proof:
    """Runs the listed tests on the reference and on the baseline. Raises InputError if the task is unfit."""
    task = trial.task
    fail_to_pass, pass_to_pass = map(listed_tests.real_names, (task.fail_to_pass, task.pass_to_pass))
    hidden = trial.own_patch("test_patch", task.test_patch)
    reference = trial.own_patch("patch", task.patch) if task.patch and task.patch.strip() else None
    trial.settle_in(hidden, reference)
    files = files_that_matter(trial, hidden, [*fail_to_pass, *pass_to_pass])

    limit = trial.most_seconds
    shared: dict[str, Observation] = {}
    with trial.copy.running_own_code(hidden.digest):
        fixed = _run_of_reference(trial, hidden, reference, files, shared) if reference else None
        before = shared.get(hidden.digest) or Observation(
            trial.run(hidden, files, time_limit(limit, fixed) if fixed else limit), whole=True
        )

    if not fixed and before.run.incomplete and not pass_to_pass and not before.run.cases:
        problem = f"The task has no reference, and its tests do not start. {before.run.incomplete}"
        raise InputError("task-broken", problem)
    docstrings = listed_tests.docstring_names({path: trial.contents(hidden)[path] for path in files or ()})
    # A baseline that does not load tells nothing of how long the tests take.
    measure = fixed or (None if before.run.incomplete or before.run.unloadable else before.run)
    return Proof(
        hidden=hidden,
        blobs=dict(trial.bench.store.blobs.maps[0]),
        folder=trial.folder,
        runner=trial.config.tests.runner or "",
        source_paths=trial.source_paths,
        files=files,
        expectations=expectations(fail_to_pass, pass_to_pass, docstrings, before.run, fixed),
        timeout=trial.timeout or f"{time_limit(limit, measure) if measure else limit:g}s",
        baseline_results=replace(before, run=replace(before.run, libraries=frozenset())),
        bytecode=trial.copy.bytecode,
        builds=trial.copy.has_builds,
    )


def files_that_matter(trial: Trial, hidden: Snapshot, names: list[str]) -> frozenset[str] | None:
    case = trial.case(hidden)
    tests = {path for path in hidden.entries if case.role_of(path) == "test"}
    tests.update(test_modules(trial.contents(hidden), trial.folder))
    written = tests.intersection(case.changes.paths)
    return listed_tests.files_for(names, written, tests - written, trial.contents(hidden)) or None


def time_limit(limit: float, run: Run) -> float:
    """Ten times as long as the task's own run, in coarse steps so that the figure is the same next time."""
    return min(limit, _STEP_SECONDS * math.ceil((10 * run.seconds + 10) / _STEP_SECONDS))


def _run_of_reference(
    trial: Trial,
    hidden: Snapshot,
    reference: Snapshot,
    files: frozenset[str] | None,
    shared: dict[str, Observation],
) -> Run:
    verdict = trial.judge_hidden(hidden, reference, files, shared, is_candidate=False)
    for item in verdict.findings:
        if item.level == "block" and item.code in UNSOUND | {"no-change"}:
            raise InputError("reference-fails", f"The reference patch gets `{item.code}`. {item.message}")
    return shared[verdict.digests.input].run
