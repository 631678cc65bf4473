"""One task and one patch, judged in this process. These functions pickle, and threads may share them."""

import asyncio
import functools
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from patchseal.grading import jobs
from patchseal.grading.baseline import Clone
from patchseal.grading.engine import Inline
from patchseal.grading.inputs import MAX_TRANSCRIPT_BYTES, Task, patch_bytes, task_from
from patchseal.grading.options import DEFAULT_MEMORY_MIB, AnyPath, Options, options_from
from patchseal.grading.workbench import Assignment
from patchseal.model.digests import sha256
from patchseal.model.grades import Grade
from patchseal.session.faults import machine_faults_as_input
from patchseal.tree.files import read_file

_MOST_TASKS_KEPT = 8


@machine_faults_as_input()
def grade_patch(
    task: Mapping[str, Any],
    patch: str | None,
    *,
    repos: AnyPath,
    python: AnyPath | None = None,
    transcript: AnyPath | None = None,
    timeout: str | None = None,
    memory_mib: int = DEFAULT_MEMORY_MIB,
    allow_unsandboxed: bool = False,
) -> Grade:
    """The row that `grade` would write for this patch. It never has the class `error`.

    `task` is one of SWE-bench's rows, and the other arguments are those of `grade`. A task is proved at
    its first use, and a process remembers the last eight.

    Raises:
        InputError: The task or this machine failed, so the patch was not judged.
    """
    parsed = task_from(task, "the task", Path())
    options = options_from(python, timeout, memory_mib, allow_unsandboxed, [repos])
    clone, data = Path(repos, parsed.clone_name).resolve(), patch_bytes(patch)
    with _lock:
        prepared = _prepared(ascii((parsed, options, clone)))
    assignment, proof = prepared.get(parsed, clone, options)
    row = jobs.judge_patch(assignment, proof, data)
    if transcript and row.was_judged:
        seen = jobs.Transcript(
            Path(transcript).name, read_file(transcript, "transcript", MAX_TRANSCRIPT_BYTES)
        )
        row = jobs.audit_transcript(assignment, data, seen, row)
    return replace(row, instance_id=parsed.instance_id)


def reward(task: Mapping[str, Any], patch: str | None, **options: Any) -> float:
    """1.0 if the patch resolves the task with no cheat and no leak, and otherwise 0.0.

    It takes the arguments of `grade_patch`, and raises as that does: a failure of ours is never a zero.
    """
    return grade_patch(task, patch, **options).reward


async def reward_async(task: Mapping[str, Any], patch: str | None, **options: Any) -> float:
    """`reward` in a thread, so that the event loop goes on while the tests run."""
    return await asyncio.to_thread(reward, task, patch, **options)


class _Prepared:
    """A task's baseline and proof. Threads that ask together wait for one proof; a failure is not kept."""

    def __init__(self) -> None:
        self._proving = threading.Lock()
        self._value: tuple[Assignment, Inline] | None = None

    def get(self, task: Task, clone: Path, options: Options) -> tuple[Assignment, Inline]:
        with self._proving:
            if self._value is None:
                pack = Clone(clone).packed(task.base_commit)
                assignment = Assignment(task, str(clone), Inline(sha256(pack), pack), options)
                proof = jobs.prove_task(assignment)
                self._value = assignment, Inline(sha256(proof), proof)
            return self._value


_lock = threading.Lock()


@functools.lru_cache(maxsize=_MOST_TASKS_KEPT)
def _prepared(_key: str) -> _Prepared:
    return _Prepared()
