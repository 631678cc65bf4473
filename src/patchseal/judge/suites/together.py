"""Running each chosen suite in turn. A suite that cannot run is a finding, never silence."""

import contextlib
from collections.abc import Callable

from msgspec.structs import replace

from patchseal.judge.case import Case
from patchseal.judge.examination import Examination
from patchseal.judge.suites.choice import Choice, chosen, stand_ins
from patchseal.judge.suites.discovery import NO_TESTS, Member
from patchseal.judge.suites.merging import NotRun, Ran, merged
from patchseal.model.config import seconds
from patchseal.model.errors import InputError
from patchseal.model.outcomes import Run
from patchseal.model.paths import prefix_of
from patchseal.project.ecosystems import PYTHON
from patchseal.runners.runner import RunRequest

Examine = Callable[[Case], Examination]
_CANNOT_START = ("no-test-command", "no-pytest")
_NO_RESULTS = ("no-tests-ran", "run-incomplete")


def examine_suites(case: Case, examine: Examine) -> Examination:
    """One result for all the suites that the patch needs. `case` is that of the task's own folder.

    Raises:
        InputError: No suite ran, and the task's own cannot even be started here.
    """
    members = case.members
    if not members.all:
        return examine(case)
    turn = _Turn(case, examine)
    turn.run(chosen(members, case.patch, case.request.task.expect))
    if not turn.ran and (result := turn.run_from_above()):
        return result
    if not turn.ran:
        turn.run(stand_ins(members, turn.not_run))
    if not turn.ran and turn.error:
        raise turn.error
    return merged(members, turn.ran, turn.not_run, case)


class _Turn:
    def __init__(self, case: Case, examine: Examine) -> None:
        self._case = case
        self._examine = examine
        self.ran: dict[Member, Ran] = {}
        self.not_run: dict[Member, NotRun] = {}
        self.error: InputError | None = None

    def run(self, choices: dict[Member, Choice]) -> None:
        """Outer suites go first, since their runner may find the tests of an inner one too."""
        for member in self._case.members.all:
            choice = choices.get(member)
            if outer := self._covering(member):
                ran = self.ran[outer]
                changed = ran.choice.changed or (choice.changed if choice else None)
                self.ran[outer] = Ran(replace(ran.choice, changed=changed), ran.result, (*ran.covers, member))
            elif choice and (obstacle := self._obstacle(member) or self._try(member, choice, choices)):
                self.not_run[member] = NotRun(choice, obstacle)

    def run_from_above(self) -> Examination | None:
        """Python tests that do not load in their own folder may be meant to run from the task's."""
        case, failed = self._case, [each for each in self.not_run if not each.obstacle]
        is_above = all(
            each.ecosystem == PYTHON and each.folder.startswith(prefix_of(case.suite.folder))
            for each in failed
        )
        if not failed or not is_above or case.members.of_task or case.members.are_declared or self.error:
            return None
        with contextlib.suppress(InputError):
            result = self._examine(case)
            reached = {owner for path in result.test_files for owner in case.members.owners(path)}
            if reached.issuperset(self.not_run):
                return result
        return None

    def _covering(self, member: Member) -> Member | None:
        """A suite that has run this one's tests already."""
        prefix = prefix_of(member.folder)
        for outer, ran in self.ran.items():
            theirs = (path for path in ran.result.test_files if path.startswith(prefix))
            if outer.encloses(member) and any(member in self._case.members.owners(path) for path in theirs):
                return outer
        return None

    def _obstacle(self, member: Member) -> str | None:
        is_gone = not any(p.startswith(prefix_of(member.folder)) for p in self._case.request.current.entries)
        return member.obstacle or ("the patch removes its folder" if is_gone else None)

    def _try(self, member: Member, choice: Choice, choices: dict[Member, Choice]) -> str | None:
        """Examines the patch under one suite, or says why that cannot be done."""
        case = self._case.for_suite(member.suite)
        self._case.resources.progress(f"Suite {member.suite.name}")
        try:
            result = self._examine(case)
            if strays := self._strays(member, result):
                # Its runner finds the tests of an inner project, and cannot run them. That one's own can.
                case = self._case.for_suite(replace(member.suite, excluded=tuple(s.folder for s in strays)))
                result = self._examine(case)
                for stray in strays:
                    choices.setdefault(
                        stray, Choice(f"the runner of {member.suite.name} finds its tests too")
                    )
            has_no_results = any(item.code in _NO_RESULTS for item in result.findings)
            if has_no_results and (obstacle := _obstacle_on_baseline(case)):
                return obstacle
        except InputError as error:
            if error.code not in _CANNOT_START:
                raise
            members = self._case.members
            if not members.are_declared and (member is members.of_task or len(members.all) == 1):
                self.error = error
            return error.message
        self.ran[member] = Ran(choice, result)
        return None

    def _strays(self, member: Member, result: Examination) -> list[Member]:
        if member.suite.config.command and not self._case.members.are_declared:
            return []
        inner = (each for each in self._case.members.all if member.encloses(each) and not each.obstacle)
        return [
            each
            for each in inner
            if any(
                path.startswith(prefix_of(each.folder))
                for path in result.unloadable
                | (result.test_files if self._runs_apart(member, each) else set())
            )
        ]

    def _runs_apart(self, outer: Member, inner: Member) -> bool:
        has_own_way = inner.suite.config.command is not None or inner.runner != outer.runner
        return has_own_way or self._case.members.are_declared


def _obstacle_on_baseline(case: Case) -> str | None:
    """Why the suite gives no results without the patch either. None if it does, and the patch is to blame."""
    if not any(path.startswith(prefix_of(case.suite.folder)) for path in case.request.baseline.entries):
        return None
    reason = "see whether the suite ran before the patch"
    request = RunRequest(seconds(case.suite.config.timeout), label="cell A, all tests", reason=reason)
    with case.copy() as copy:
        run, _ = case.run(copy, case.request.baseline, request)
    return _why_no_results(run)


def _why_no_results(run: Run) -> str | None:
    if run.incomplete:
        return f"it gives no results without the patch either. {run.incomplete}"
    if not run.ran_nothing:
        return None
    for path, error in run.unloadable.items():
        return f"its tests do not load without the patch either ({path}: {error})"
    return "all its tests are skipped without the patch too" if run.cases else NO_TESTS
