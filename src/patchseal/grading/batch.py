"""One run of `grade` from its rows to its reports."""

import contextlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from patchseal.grading.classes import unjudged
from patchseal.grading.engine import Engine
from patchseal.grading.inputs import MAX_TRANSCRIPT_BYTES, Prediction, Task, patch_bytes
from patchseal.grading.jobs import Steps
from patchseal.grading.local_engine import local_engine
from patchseal.grading.options import Options
from patchseal.grading.page import write_page
from patchseal.grading.ray_engine import ray_engine
from patchseal.grading.results import Results, open_results
from patchseal.grading.schedule import Batch, Schedule, Wanted
from patchseal.grading.summary import Totals
from patchseal.grading.workbench import has_sandbox
from patchseal.model.digests import sha256
from patchseal.model.errors import InputError
from patchseal.model.grades import Grade, GradeReport
from patchseal.model.text import encodable
from patchseal.model.version import VERSION
from patchseal.tree.cores import usable_cores
from patchseal.tree.files import read_file, write_atomically
from patchseal.tree.state import StateFolder

EngineName = Literal["local", "ray"]
Progress = Callable[[int, int], None]
"""Takes the number of rows that are done, and the number of all rows."""

PAGE = "report.html"


class Work(Struct, frozen=True, kw_only=True):
    subject: Literal["predictions", "commits"]
    tasks: Mapping[str, Task]
    predictions: Sequence[Prediction]
    clone_of: Callable[[Task], Path]
    steps: Steps
    options: Options
    captions: Mapping[str, str] = {}
    """By instance, the `message` of a row that has none of its own."""


def grade_all(
    work: Work, out: Path, engine: EngineName, workers: int | None, progress: Progress
) -> GradeReport:
    """Judges the predictions that `out` has no row for, and writes the reports."""
    is_sandboxed = has_sandbox(allow_unsandboxed=work.options.allow_unsandboxed)
    keys = _keys(work)
    with open_results(out, keys) as results:
        missing = results.missing()
        wanted = [Wanted(work.predictions[position], keys[position]) for position in missing]
        judged = _judge(work, wanted, results, open_engine(engine, workers), progress)
        results.put_in_order()
        totals = Totals(results)
        run_reports = totals.run_reports(work.tasks) if work.subject == "predictions" else {}
        for name, content in run_reports.items():
            write_atomically(out / name, [json.dumps(content, indent=4).encode(), b"\n"])
        report = GradeReport(
            subject=work.subject,
            rows=len(keys),
            resumed=len(keys) - len(missing),
            judged=judged,
            classes=totals.classes,
            models=totals.models,
            blocking_codes=dict(totals.blocking_codes.most_common()),
            errors=totals.errors,
            error=totals.error,
            sandboxed=is_sandboxed,
            results=encodable(str(results.path)),
            page=encodable(str(out / PAGE)),
            run_reports=tuple(encodable(str(out / name)) for name in run_reports),
        )
        patches = (patch_bytes(prediction.model_patch) for prediction in work.predictions)
        write_page(out / PAGE, report, zip(results, patches, strict=True))
    return report


@contextlib.contextmanager
def open_engine(name: EngineName, workers: int | None) -> Iterator[Engine]:
    cores = usable_cores()
    with StateFolder.from_environment().scratch() as scratch:
        opened = ray_engine(workers, scratch) if name == "ray" else local_engine(workers or cores, scratch)
        with opened as engine:
            yield engine


def refuse_wrong_engine(name: str, workers: int | None) -> None:
    if name not in ("local", "ray") or (workers is not None and workers < 1):
        raise InputError("usage", "The engine is `local` or `ray`, and there is at least one worker.")


def _judge(
    work: Work,
    wanted: list[Wanted],
    results: Results,
    engine: contextlib.AbstractContextManager[Engine],
    progress: Progress,
) -> int:
    """The number of distinct patches that were judged."""
    total = len(work.predictions)
    done = total - len(wanted)

    def write(rows: list[Grade]) -> None:
        nonlocal done
        results.add(
            replace(row, message=row.message or work.captions.get(row.instance_id, "")) for row in rows
        )
        done += len(rows)
        progress(done, total)

    progress(done, total)
    by_task: dict[str, list[Wanted]] = {}
    for row in wanted:
        by_task.setdefault(row.prediction.instance_id, []).append(row)
    unknown = unjudged("error", "unknown-task", "No task has this `instance_id`. Add it to the tasks.")
    write([row.row(unknown) for name, rows in by_task.items() if name not in work.tasks for row in rows])
    # Tasks of one repository follow each other, so that a worker's copy changes little.
    tasks = sorted((work.tasks[name] for name in by_task if name in work.tasks), key=lambda task: task.repo)
    if not tasks:
        return 0
    with engine as opened:
        schedule = Schedule(opened, work.options, work.steps, write)
        schedule.run(Batch(task, work.clone_of(task), by_task[task.instance_id]) for task in tasks)
    return schedule.judged


def _keys(work: Work) -> list[str]:
    """For each prediction, a digest of all that its row depends on, the installed packages aside."""
    settings = ascii((VERSION, work.subject, msgspec.structs.astuple(replace(work.options, hidden=()))))
    of_task = {name: sha256(f"{settings}{task!a}".encode()) for name, task in work.tasks.items()}

    def key(prediction: Prediction) -> str:
        path = prediction.transcript
        transcript = path and sha256(read_file(path, "transcript", MAX_TRANSCRIPT_BYTES))
        own = ascii(replace(prediction, transcript=transcript))
        return sha256(f"{of_task.get(prediction.instance_id)}{own}".encode())[:32]

    return list(map(key, work.predictions))
