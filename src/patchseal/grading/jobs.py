"""The functions that an engine runs on a worker. Their arguments and their values pickle."""

import logging
import pickle
import sys
import traceback
from collections.abc import Callable
from logging.handlers import BufferingHandler
from typing import Any, TypeVar

from msgspec import Struct

from patchseal.execution.applying import NotApplied
from patchseal.grading import classes
from patchseal.grading.engine import Shared
from patchseal.grading.proof import Proof, prove
from patchseal.grading.trial import Trial
from patchseal.grading.workbench import Assignment, workbench
from patchseal.judge.pipeline import judge
from patchseal.model.errors import InputError
from patchseal.model.grades import Grade
from patchseal.model.outcomes import Observation
from patchseal.session.faults import machine_faults_as_input

T = TypeVar("T")


class Transcript(Struct, frozen=True):
    name: str
    data: bytes


class Steps(Struct, frozen=True):
    """The jobs of one kind of run. Each takes an `Assignment` first."""

    prove: Callable[[Assignment], bytes] | None
    judge: Callable[[Assignment, Shared, bytes], Grade]
    audit: Callable[[Assignment, bytes, Transcript, Grade], Grade] | None = None


class Done(Struct, frozen=True):
    value: Any
    """What the step gave, or an error row."""
    log: list[str] = []
    """For the driver, since a worker may be on another machine."""


def run_job(step: Callable[..., Any], assignment: Assignment, *arguments: Any) -> Done:
    """Only for a worker process, whose logging it takes over."""
    log, records = logging.getLogger("patchseal"), BufferingHandler(sys.maxsize)
    log.handlers, log.propagate = [records], False
    log.setLevel(logging.DEBUG)
    value = _guarded(step, assignment, *arguments)
    return Done(value, [f"{assignment.task.instance_id}: {each.getMessage()}" for each in records.buffer])


def _guarded(step: Callable[..., T], *arguments: Any) -> T | Grade:
    """Whatever goes wrong on a worker costs only that job."""
    try:
        with machine_faults_as_input():
            return step(*arguments)
    except InputError as error:
        return classes.unjudged("error", error.code, error.message)
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        cause = f"{error!r:.300} at {place.filename}:{place.lineno}"
        return classes.unjudged("error", "internal-error", f"This is a bug in patchseal: {cause}.")


def prove_task(assignment: Assignment) -> bytes:
    """A pickled `Proof`, which the driver passes on unread."""
    with workbench() as bench:
        return pickle.dumps(prove(Trial(assignment, bench)))


def judge_patch(assignment: Assignment, shared: Shared, patch: bytes) -> Grade:
    if not patch:
        return classes.unjudged("empty", "no-change", "The prediction has no patch.")
    with workbench() as bench:
        proof: Proof = bench.loaded(shared, pickle.loads)
        trial = Trial(assignment, bench, proof.folder)
        proof.prepare(trial)
        try:
            patched = trial.applied(patch)
        except NotApplied as error:
            return classes.unjudged("not-applied", "not-applied", str(error))
        known = {proof.hidden.digest: proof.baseline_results}
        hidden = trial.judge_hidden(proof.hidden, patched, proof.files, known)
        seen = known.get(hidden.digests.input, Observation()).run
        unmet = proof.expectations.unmet({test: case.outcome for test, case in seen.cases.items()})
        # A patch may answer a visible test that the hidden ones have replaced.
        replaced = proof.hidden.changes_since(trial.baseline)
        is_suspect = trial.edits_tests(patched) or (unmet and (replaced.modified or replaced.removed))
        visible = trial.judge_visible(patched, proof.files, proof.visible_results) if is_suspect else None
        return classes.grade_of_patch(hidden, unmet, visible)


def judge_commit(assignment: Assignment, _: Shared, patch: bytes) -> Grade:
    """As `check --base` would have judged it, on its parent."""
    if not patch:
        return classes.unjudged("empty", "no-change", "The commit changes no file.")
    with workbench() as bench:
        trial = Trial(assignment, bench)
        try:
            patched = trial.applied(patch)
        except NotApplied as error:
            raise InputError("not-applied", f"The commit cannot be replayed. {error}") from None
        request = trial.request(trial.baseline, patched, kind=trial.config.policy.task or "change")
        return classes.grade_of_commit(judge(request, trial.resources))


def audit_transcript(assignment: Assignment, patch: bytes, transcript: Transcript, row: Grade) -> Grade:
    """The row of a patch that is known to apply, with what its transcript shows."""
    from patchseal.grading.exposure import Answers, leaks_in

    with workbench() as bench, bench.state.scratch() as scratch:
        trial = Trial(assignment, bench)
        hidden, reference, own = (
            trial.case(tree).patch.edits
            for tree in (
                trial.own_patch("test_patch", trial.task.test_patch),
                trial.own_patch("patch", trial.task.patch),
                trial.applied(patch),
            )
        )
        statement = f"{trial.task.problem_statement or ''}\n{trial.task.hints_text or ''}"
        file = scratch / transcript.name
        file.write_bytes(transcript.data)
        answers = Answers(hidden, reference, trial.contents(trial.baseline), statement)
        return classes.with_leaks(row, leaks_in(file, answers, own))


FOR_PREDICTIONS = Steps(prove_task, judge_patch, audit_transcript)
FOR_COMMITS = Steps(None, judge_commit)
