"""Carrying out planned runs: each cell's tree is put in one copy in turn, and its results are remembered."""

from collections.abc import Callable, Iterable

from msgspec.structs import replace

from patchseal.execution.memory import Memory
from patchseal.judge.affected.reuse import Reuse
from patchseal.judge.case import Case, Watch
from patchseal.judge.planner import FIRST_RUN
from patchseal.judge.results import Attempt, PlannedRun, Results, failures_in, files_of, passed_in
from patchseal.model.config import seconds
from patchseal.model.outcomes import EVERYTHING, Cell, Observation, Run
from patchseal.model.snapshot import Snapshot
from patchseal.runners.runner import RunRequest
from patchseal.runners.suite import log
from patchseal.tree.copy import Copy
from patchseal.tree.scan import scan_for

_NAMES: dict[Cell, str] = {
    "A": "frozen tests on the baseline",
    "B": "patched tests on the baseline",
    "C": "frozen tests on the patch",
    "D": "tests",
}


class CellRunner:
    def __init__(self, case: Case, copy: Copy, watch: Watch | None = None) -> None:
        """`watch` surrounds the first run of the patched tree."""
        self._watch = watch
        self._case = case
        self._copy = copy
        self._trees = case.cell_trees()
        folder = case.resources.results_folder
        key = case.setup.results_key() if folder else None
        self._records = "affected-tests" in case.runner.capabilities and case.request.only_files is None
        self._reuses = self._records and case.request.affected_only
        self._firsthand = Memory(folder / key if folder and key else None)
        # What rests on reused results is remembered apart, so that a plain check never builds on it.
        apart = folder / f"{key}-affected" if folder and key and self._reuses else None
        self._memory = Memory(apart) if apart else self._firsthand
        self._reuse = Reuse(case, self._start)
        self.results = Results(case.patch, self._digests())

    def follow(self, next_run: Callable[[Results], PlannedRun | None]) -> None:
        """Carries out what a planner asks for, until it asks for no more."""
        while planned := next_run(self.results):
            self.carry_out(planned)

    def carry_out(self, planned: PlannedRun) -> Run:
        tree, shared = self._trees[planned.cell], self._case.resources.shared_results
        attempt = self._attempt(planned, tree) if shared is None else self._shared(planned, tree, shared)
        if attempt.tree == self._trees["A"].digest:
            # Only a run shows which source files and documents hold failing doctests, which C must freeze.
            failing = [*failures_in(self.results.cells["A"].run), *failures_in(attempt.seen.run)]
            self._trees = self._case.cell_trees(frozen_doctests=files_of(failing))
        self.results = replace(
            self.results, trees=self._digests(), attempts=(*self.results.attempts, attempt)
        )
        return attempt.seen.run

    def failed_earlier(self) -> frozenset[str]:
        """The files in which an earlier check saw a test fail on this baseline."""
        return files_of(failures_in(self._recall(self._trees["A"]).run))

    def forget(self, cell: Cell) -> None:
        for memory in {self._memory, self._firsthand}:
            memory.remember(self._trees[cell], Observation())

    def remember_if_green(self) -> None:
        """A green patch may be the next task's baseline."""
        seen = self.results.cells["D"]
        if self._records:
            self._reuse.finish()
        if not (seen.run.incomplete or seen.run.forged or seen.run.flaky or failures_in(seen.run)):
            self._memory.remember(self._trees["D"], replace(seen, run=replace(seen.run, footprints=None)))

    def rule_out_as_proof(self, functions: Iterable[str]) -> None:
        self.results = replace(self.results, hollow=frozenset(functions))

    def _recall(self, tree: Snapshot) -> Observation:
        seen = self._firsthand.recall(tree)
        return self._memory.recall(tree).joined(seen) if self._reuses and not seen.whole else seen

    def _digests(self) -> dict[Cell, str]:
        return {cell: tree.digest for cell, tree in self._trees.items()}

    def _shared(self, planned: PlannedRun, tree: Snapshot, shared: dict[str, Observation]) -> Attempt:
        """A tree that others will ask about is run whole, and once."""
        if planned.purpose == "repeat":
            return self._attempt(planned, tree)
        if tree.digest not in shared:
            shared[tree.digest] = self._attempt(replace(planned, selection=EVERYTHING), tree).seen
        return Attempt(planned, tree.digest, shared[tree.digest])

    def _attempt(self, planned: PlannedRun, tree: Snapshot) -> Attempt:
        wanted = planned.selection
        present = replace(wanted, files=frozenset(path for path in wanted.files if path in tree.entries))
        if present.is_empty:
            return Attempt(planned, tree.digest, Observation.of(Run(), wanted))
        known = self._recall(tree) if planned.purpose == "observe" else None
        if known and known.answers(present):
            log.debug("cell %s, %s, remembered: %s", planned.cell, present, planned.reason)
            return Attempt(planned, tree.digest, Observation.of(known.narrowed(present), wanted), True)
        run = self._run(replace(planned, selection=present), tree)
        if known and not run.incomplete:
            self._memory.remember(tree, known.joined(Observation.of(run, present)))
        failing = (test for test, case in self.results.cells["D"].run.cases.items() if case.outcome == "fail")
        is_old = not run.reused.difference(self._reuse.just_passed(tree)).isdisjoint(failing)
        return Attempt(planned, tree.digest, Observation.of(run, wanted), is_old)

    def _run(self, planned: PlannedRun, tree: Snapshot) -> Run:
        case, cell, is_repeat = self._case, planned.cell, planned.purpose == "repeat"
        progress, config = case.resources.progress, case.suite.config
        doing = f"{'Rerunning' if is_repeat else 'Running'} the {_NAMES[cell]}"
        progress(doing)
        timeout = seconds(config.timeout)
        if cell in ("A", "B"):
            # The bug may be a hang, and waiting it out in full would tell no more.
            timeout = min(timeout, 30 + 10 * self.results.cells["D"].run.usual_seconds)
        request = RunRequest(
            timeout,
            planned.selection,
            label=f"cell {cell}, {planned.selection}",
            reason=planned.reason,
            exit_status_counts=cell == "D" and not is_repeat,
            on_count=lambda count: progress(f"{doing}: {count} begun" if count else doing),
        )
        is_first = planned == FIRST_RUN
        if self._reuses and (is_first or planned.purpose == "observe"):
            run = self._reuse.run_affected(tree, request)
        elif self._records and (is_first or planned.purpose == "observe"):
            run = self._reuse.run_all(tree, request)
        else:
            run = self._start(tree, request)
        return run if is_first else replace(run, footprints=None)

    def _start(self, tree: Snapshot, request: RunRequest) -> Run:
        case, config = self._case, self._case.suite.config
        in_place = config.in_place and tree.digest == case.request.current.digest
        is_first = not self.results.attempts and tree.digest == case.request.current.digest
        run, _ = case.run(
            self._copy, tree, request, in_place=in_place, watch=self._watch if is_first else None
        )
        if in_place:
            after = scan_for(case.request.task, case.resources.workspace, with_oids=False)
            if moved := after.changes_since(tree).paths:
                return Run(run.cases, incomplete=f"The tests changed the tree, at {moved[0]}.")
        # A suite that cannot move fails in a copy whatever the code does, unless a mount keeps its path.
        elif config.in_place and case.resources.mechanism == "finder" and not passed_in(run):
            return Run(incomplete="The suite does not run outside its own folder.")
        return run
