"""The driver's loop: prove each task, then judge each of its distinct patches, with the engine kept busy.

Only a few tasks are open at a time, so the shared baselines take bounded room however many tasks there are.
"""

import functools
import queue
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from patchseal.grading import jobs
from patchseal.grading.baseline import Clone
from patchseal.grading.classes import unjudged
from patchseal.grading.engine import Engine, Shared
from patchseal.grading.inputs import MAX_TRANSCRIPT_BYTES, Prediction, Task, patch_bytes
from patchseal.grading.options import Options
from patchseal.grading.workbench import Assignment
from patchseal.model.errors import InputError
from patchseal.model.grades import Grade
from patchseal.runners.suite import log
from patchseal.tree.files import read_file


class Wanted(Struct, frozen=True):
    """A row that is still to be written."""

    prediction: Prediction
    key: str

    def row(self, grade: Grade) -> Grade:
        names = self.prediction.instance_id, self.prediction.model_name_or_path
        return replace(grade, instance_id=names[0], model_name_or_path=names[1], key=self.key)


class Batch(Struct, frozen=True):
    task: Task
    clone: Path
    rows: list[Wanted]


class _Job(Struct, frozen=True):
    start: Callable[[], Future[Any]]
    then: Callable[[Any], None]
    """Takes the job's value, or the error row that stands for it."""
    owner: "_OpenTask"


class _OpenTask(Struct):
    assignment: Assignment
    shared: list[Shared]
    jobs: int = 0


class Schedule:
    def __init__(
        self, engine: Engine, options: Options, steps: jobs.Steps, write: Callable[[list[Grade]], None]
    ) -> None:
        self._engine = engine
        self._options = options
        self._steps = steps
        self._write = write
        self._ready: deque[_Job] = deque()
        self.judged = 0

    def run(self, batches: Iterable[Batch]) -> None:
        waiting, running = iter(batches), 0
        done: queue.SimpleQueue[tuple[_Job, Future[Any]]] = queue.SimpleQueue()
        while True:
            while running < self._engine.capacity() and (job := self._next_job(waiting)):
                job.start().add_done_callback(functools.partial(lambda *pair: done.put(pair), job))
                running += 1
            if not running:
                return
            job, future = done.get()
            running -= 1
            job.then(value_of(future))
            job.owner.jobs -= 1
            while job.owner.shared and not job.owner.jobs:
                self._engine.release(job.owner.shared.pop())

    def _next_job(self, waiting: Iterator[Batch]) -> _Job | None:
        while not self._ready and (batch := next(waiting, None)):
            self._open(batch)
        return self._ready.popleft() if self._ready else None

    def _open(self, batch: Batch) -> None:
        try:
            clone = Clone(batch.clone)
            baseline = self._engine.share(clone.packed(batch.task.base_commit))
        except InputError as error:
            self._finish(batch.rows, unjudged("error", error.code, error.message))
            return
        task = _OpenTask(Assignment(batch.task, str(clone.folder), baseline, self._options), [baseline])
        if self._steps.prove:
            self._add(task, self._steps.prove, tuple, functools.partial(self._proved, task, batch.rows))
        else:
            self._proved(task, batch.rows, b"")

    def _proved(self, task: _OpenTask, rows: list[Wanted], proof: bytes | Grade) -> None:
        if isinstance(proof, Grade):
            self._finish(rows, proof)
            return
        shared = self._engine.share(proof)
        task.shared.append(shared)
        by_patch: dict[str, list[Wanted]] = {}
        for row in rows:
            by_patch.setdefault(row.prediction.model_patch or "", []).append(row)
        for patch, equal in by_patch.items():
            judged = functools.partial(self._judged, task, equal)
            self._add(task, self._steps.judge, functools.partial(_judging, shared, patch), judged)

    def _judged(self, task: _OpenTask, rows: list[Wanted], grade: Grade) -> None:
        self.judged += 1
        audit = self._steps.audit if grade.was_judged else None
        self._finish([row for row in rows if not (audit and row.prediction.transcript)], grade)
        for row in rows:
            if audit and row.prediction.transcript:
                arguments = functools.partial(_auditing, row.prediction, grade)
                self._add(task, audit, arguments, functools.partial(self._finish, [row]))

    def _finish(self, rows: list[Wanted], grade: Grade) -> None:
        self._write([row.row(grade) for row in rows])

    def _add(
        self,
        task: _OpenTask,
        step: Callable[..., Any],
        arguments: Callable[[], tuple[Any, ...]],
        then: Callable[[Any], None],
    ) -> None:
        """`arguments` is called when the job starts, so that waiting jobs hold no transcript."""

        def start() -> Future[Any]:
            try:
                return self._engine.submit(jobs.run_job, step, task.assignment, *arguments())
            except InputError as error:
                failed: Future[jobs.Done] = Future()
                failed.set_result(jobs.Done(unjudged("error", error.code, error.message)))
                return failed

        task.jobs += 1
        self._ready.append(_Job(start, then, task))


def _judging(proof: Shared, patch: str) -> tuple[Shared, bytes]:
    return proof, patch_bytes(patch)


def _auditing(prediction: Prediction, grade: Grade) -> tuple[bytes, jobs.Transcript, Grade]:
    path = prediction.transcript or ""
    transcript = jobs.Transcript(Path(path).name, read_file(path, "transcript", MAX_TRANSCRIPT_BYTES))
    return patch_bytes(prediction.model_patch), transcript, grade


def value_of(future: Future[jobs.Done]) -> Any:
    if error := future.exception():
        cause = str(error).strip().rpartition("\n")[2].rstrip(".")
        return unjudged("error", "worker-lost", f"The job failed each time that it was tried: {cause}.")
    for line in future.result().log:
        log.debug("%s", line)
    return future.result().value
