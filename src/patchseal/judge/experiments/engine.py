"""The experiments on one suite: record during cell D, then replay within the time budget."""

from patchseal.execution import bubblewrap
from patchseal.judge.case import Case
from patchseal.judge.experiments.recording import Recording
from patchseal.judge.experiments.replay import Replayed, replay
from patchseal.judge.results import PlannedRun, Results
from patchseal.model.config import seconds
from patchseal.model.digests import sha256
from patchseal.model.measurements import ExperimentReport, Measurements, Mutants, NotChecked
from patchseal.model.outcomes import Run, Selection
from patchseal.model.text import encodable
from patchseal.rules.experiments.handlers import suspect_errors
from patchseal.runners.suite import log
from patchseal.tree.copy import Copy

NO_SANDBOX = "there is no sandbox here"
_LEAST_SECONDS = 1.0
_SHARE_OF_THE_SUITE = 0.15
_SHARE_FOR_CALLS = 0.75
"""Of the budget. The rest is for recording, and for starting the sandbox."""
_MOST_CALLS_SHOWN = 3


class Experiments:
    def __init__(self, case: Case) -> None:
        self._case = case
        self._is_refactor = case.request.task.kind == "refactor"
        self.recording = Recording(case.patch, is_refactor=self._is_refactor)

    def recall(self, run: Run) -> None:
        """Adds what was recorded when the tests that `run` reuses last ran."""
        case = self._case
        if folder := case.resources.records_folder:
            name = sha256(encodable(f"{case.suite.folder}\0{case.suite.name}").encode())[:16]
            self.recording.join_earlier(folder.with_name(f"{folder.name}.calls") / name, run.reused)

    def next_run(self, results: Results) -> PlannedRun | None:
        """A swallowed error counts only if it failed the test before, which the cells may not yet show."""
        suspects = {each.test for each in suspect_errors(self.recording.caught, self._case.patch)}
        rows = [row for row in results.rows if row.test in suspects and row.a != "fail" and row.b is None]
        if not rows or "selection" not in self._case.runner.capabilities:
            return None
        selection = Selection.of_files(row.path for row in rows if row.path)
        planned = PlannedRun("B", selection, "a new handler swallowed an error in these tests")
        return None if results.run_for(planned) else planned

    def measure(self, copy: Copy, results: Results) -> tuple[Measurements, ExperimentReport | None]:
        """The report is None where no Python function changed, unless in a refactoring."""
        case, recording, run = self._case, self.recording, results.cells["D"].run
        if run.incomplete:
            return Measurements(), None
        if not case.request.replays:
            return Measurements(
                tuple(recording.functions), tuple(recording.handlers), caught=recording.caught
            ), None
        calls = recording.calls(first={row.test for row in results.rows if row.is_fixed})
        replayed = Replayed()
        if calls and not has_sandbox(case):
            replayed = Replayed(problems=dict.fromkeys((each.function for each in calls), NO_SANDBOX))
        elif calls or (self._is_refactor and recording.functions and has_sandbox(case)):
            case.resources.progress("Trying the changed code on more inputs")
            configured = case.request.config.experiments.budget
            budget = (
                seconds(configured) if configured else max(_LEAST_SECONDS, _SHARE_OF_THE_SUITE * run.seconds)
            )
            with case.setup.sandbox(copy, case.request.current, recording.executable) as stage:
                replayed = replay(
                    stage, case.patch, recording, calls, _SHARE_FOR_CALLS * budget, compares=self._is_refactor
                )
            log.debug("experiments, %d calls on the old and the new code", replayed.calls)
        functions, handlers = tuple(recording.functions), tuple(recording.handlers)
        measured = Measurements(functions, handlers, replayed.surveys, replayed.differences, recording.caught)
        return measured, self._report(replayed) if functions or self._is_refactor else None

    def mutate(self, copy: Copy, run: Run) -> Mutants:
        """`run` is cell D."""
        from patchseal.judge.experiments.mutants import try_mutants

        obstacle = (
            "the tests did not finish" if run.incomplete else None if has_sandbox(self._case) else NO_SANDBOX
        )
        return try_mutants(self._case, copy, run, self.recording.executable, obstacle)

    def _report(self, replayed: Replayed) -> ExperimentReport:
        reasons = self.recording.reasons() | replayed.problems
        foreign = [edit.path for edit in self._case.patch.edits_to("source") if not edit.path.endswith(".py")]
        checked = []
        not_checked = [
            NotChecked(encodable(path), "", "it is not Python") for path in foreign if self._is_refactor
        ]
        differing = {number for each in replayed.differences for number in each.functions}
        for number, place in enumerate(self.recording.functions):
            if replayed.compared.get(number) or number in differing:
                checked.append(encodable(f"{place.path}::{place.name}"))
            else:
                not_checked.append(NotChecked(encodable(place.path), place.name, encodable(reasons[number])))
        shown = {each.function: each.witness for each in reversed(replayed.surveys)}
        nearby = [] if self._is_refactor else [each.witness for each in replayed.differences]
        others = (each.witness for each in replayed.surveys)
        changed = dict.fromkeys([*nearby, *reversed(shown.values()), *others])
        witnesses = tuple(each.encodable() for each in changed if each.before != each.after)
        return ExperimentReport(
            tuple(checked), replayed.calls, tuple(not_checked), witnesses[:_MOST_CALLS_SHOWN]
        )


def has_sandbox(case: Case) -> bool:
    return case.resources.mechanism == "bubblewrap" and bubblewrap.available(sandbox=True)
