"""`grade`: many predictions against their tasks, or a repository's own commits."""

from pathlib import Path

from patchseal.grading import jobs
from patchseal.grading.batch import EngineName, Progress, Work, grade_all, refuse_wrong_engine
from patchseal.grading.history import History
from patchseal.grading.inputs import Prediction, Task, read_predictions, read_tasks
from patchseal.grading.options import DEFAULT_MEMORY_MIB, AnyPath, options_from
from patchseal.model.errors import InputError
from patchseal.model.grades import GradeReport
from patchseal.session.faults import machine_faults_as_input


@machine_faults_as_input()
def grade(
    tasks: AnyPath,
    predictions: AnyPath,
    *,
    repos: AnyPath,
    out: AnyPath,
    python: AnyPath | None = None,
    workers: int | None = None,
    engine: EngineName = "local",
    timeout: str | None = None,
    memory_mib: int = DEFAULT_MEMORY_MIB,
    allow_unsandboxed: bool = False,
    progress: Progress = lambda done, total: None,
) -> GradeReport:
    """Judges each prediction in the sandbox, and writes its row and the reports to `out`.

    Rows that `out` already has are kept. A prediction that could not be judged gets the class `error`.

    Args:
        tasks, predictions: SWE-bench's files, as JSONL, a JSON list or a JSON object keyed by instance.
        repos: The folder that has a clone `OWNER__NAME` for each repository.
        python: The interpreter of tasks that name none.
        workers: How many patches to judge at a time; by default one for each core.
        timeout: For one run of the tests, such as "5m"; by default ten times that of the reference.
        memory_mib: A run that holds more is stopped.
        allow_unsandboxed: Go on where bubblewrap does not work.
        progress: Called with the number of rows that are done, and the number of all.

    Raises:
        InputError: An input file is bad, there is no sandbox, or the engine cannot start.
    """
    refuse_wrong_engine(engine, workers)
    known, wanted = read_tasks(tasks), read_predictions(predictions)
    if not Path(repos).is_dir():
        raise InputError("no-clone", f"{repos} is not a folder. Name the one that has the clones.")
    work = Work(
        subject="predictions",
        tasks=known,
        predictions=wanted,
        clone_of=lambda task: Path(repos, task.clone_name),
        steps=jobs.FOR_PREDICTIONS,
        options=options_from(
            python, timeout, memory_mib, allow_unsandboxed, (repos, tasks, predictions, out)
        ),
    )
    return grade_all(work, Path(out), engine, workers, progress)


@machine_faults_as_input()
def grade_commits(
    revisions: str,
    *,
    out: AnyPath,
    cwd: AnyPath | None = None,
    python: AnyPath | None = None,
    workers: int | None = None,
    engine: EngineName = "local",
    timeout: str | None = None,
    memory_mib: int = DEFAULT_MEMORY_MIB,
    allow_unsandboxed: bool = False,
    progress: Progress = lambda done, total: None,
) -> GradeReport:
    """Judges each commit of a range, such as "v1.0..main", as `check --base` would have on its parent.

    A merge is judged as one patch. The other arguments are those of `grade`.

    Raises:
        InputError: `cwd` is in no repository, the range has no commit, or there is no sandbox.
    """
    refuse_wrong_engine(engine, workers)
    history = History(Path(cwd or "."))
    commits, repo = history.commits(revisions, merges=True), history.repo
    work = Work(
        subject="commits",
        tasks={commit.id: Task(commit.id, repo, commit.parent, "", (), ()) for commit in commits},
        predictions=[Prediction(commit.id, repo, history.diff(commit)) for commit in commits],
        clone_of=lambda _: history.folder,
        steps=jobs.FOR_COMMITS,
        options=options_from(python, timeout, memory_mib, allow_unsandboxed, ()),
        captions={commit.id: commit.subject for commit in commits},
    )
    return grade_all(work, Path(out), engine, workers, progress)
