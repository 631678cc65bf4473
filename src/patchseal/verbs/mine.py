"""`mine`: tasks from a repository's own fixes."""

import json
import os
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from pathlib import Path

from patchseal.grading import jobs
from patchseal.grading.baseline import Clone
from patchseal.grading.batch import Progress, open_engine, refuse_wrong_engine
from patchseal.grading.engine import Engine, Shared
from patchseal.grading.history import Commit, History
from patchseal.grading.inputs import Task
from patchseal.grading.mining import UNFIT, Lists, draft_task, find_lists, task_row
from patchseal.grading.options import DEFAULT_MEMORY_MIB, AnyPath, Options, options_from
from patchseal.grading.schedule import value_of
from patchseal.grading.workbench import Assignment, has_sandbox
from patchseal.model.errors import InputError
from patchseal.model.grades import Grade, Mined, SkippedCommit
from patchseal.model.text import encodable
from patchseal.project.roles import classifier
from patchseal.session.faults import machine_faults_as_input
from patchseal.tree.files import write_atomically


@machine_faults_as_input()
def mine(
    revisions: str,
    *,
    out: AnyPath,
    cwd: AnyPath | None = None,
    repo: str | None = None,
    python: AnyPath | None = None,
    workers: int | None = None,
    timeout: str | None = None,
    memory_mib: int = DEFAULT_MEMORY_MIB,
    allow_unsandboxed: bool = False,
    progress: Progress = lambda done, total: None,
) -> Mined:
    """Writes to `out`, as JSONL, a task for each commit of the range whose tests prove its source change.

    `repo` is the OWNER/NAME that the tasks get; by default it comes from the address of `origin`. The other
    arguments are those of `grade`.

    Raises:
        InputError: The range has no commit, there is no sandbox, or the tests of no commit could be started.
    """
    refuse_wrong_engine("local", workers)
    history, file = History(Path(cwd or ".")), Path(out)
    commits, repo = history.commits(revisions, merges=False), repo or history.repo
    if file.is_dir() or not os.access(file.parent, os.W_OK):
        raise InputError("file-error", f"{out} is not a file in a folder that can be written. Name another.")
    options = options_from(python, timeout, memory_mib, allow_unsandboxed, ())
    has_sandbox(allow_unsandboxed=allow_unsandboxed)
    rows, skipped, failures = [], [], []
    with open_engine("local", workers) as engine:
        for commit, task, found in _tried(history, commits, repo, options, engine):
            if task and isinstance(found, Lists):
                rows.append(task_row(task, commit, found))
            elif isinstance(found, InputError):
                skipped.append(SkippedCommit(commit.id, found.message))
                failures += [] if found.code == UNFIT else [found]
            progress(len(rows) + len(skipped), len(commits))
    if failures and not rows:
        raise failures[-1]
    write_atomically(file, (json.dumps(row).encode() + b"\n" for row in rows))
    order = {commit.id: position for position, commit in enumerate(commits)}
    return Mined(
        file=encodable(str(file)),
        repo=repo,
        commits=len(commits),
        tasks=len(rows),
        instance_ids=tuple(row["instance_id"] for row in rows),
        skipped=tuple(sorted(skipped, key=lambda each: order[each.commit])),
    )


def _tried(
    history: History, commits: list[Commit], repo: str, options: Options, engine: Engine
) -> Iterator[tuple[Commit, Task | None, Lists | InputError]]:
    """Each commit with its lists, or with the reason that it has none."""
    clone, role_of = Clone(history.folder), classifier()
    running: deque[tuple[Commit, Task, Shared, Future[jobs.Done]]] = deque()

    def oldest() -> tuple[Commit, Task, Lists | InputError]:
        commit, task, baseline, future = running.popleft()
        found = value_of(future)
        engine.release(baseline)
        return (
            commit,
            task,
            InputError(found.reasons[0], found.message) if isinstance(found, Grade) else found,
        )

    for commit in commits:
        try:
            task = draft_task(history, commit, role_of, repo)
            baseline = engine.share(clone.packed(commit.parent))
        except InputError as error:
            yield commit, None, error
            continue
        assignment = Assignment(task, str(clone.folder), baseline, options)
        running.append((commit, task, baseline, engine.submit(jobs.run_job, find_lists, assignment)))
        if len(running) >= engine.capacity():
            yield oldest()
    while running:
        yield oldest()
