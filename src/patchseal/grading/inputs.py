"""SWE-bench's tasks and predictions, as they are published. Fields that grading does not use are dropped."""

import json
import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct, field
from msgspec.structs import replace

from patchseal.grading.rows import numbered_rows
from patchseal.model.config import Name, validated
from patchseal.model.documents import typed
from patchseal.model.errors import InputError
from patchseal.model.text import encodable
from patchseal.tree.files import read_file

MAX_FILE_BYTES = 1 << 30
MAX_TRANSCRIPT_BYTES = 256 << 20

_LISTS = ("FAIL_TO_PASS", "PASS_TO_PASS")
# A task's own fields, each with the key of `[tests]` that it sets.
_SUITE_FIELDS = {
    "test_cmd": "command",
    "test_command": "command",
    "runner": "runner",
    "build": "build",
    "timeout": "timeout",
}
_EXAMPLES = {
    **dict.fromkeys(_LISTS, "a list of test ids, or such a list as JSON inside a string"),
    "repo": 'it as "OWNER/NAME"',
}


class Task(Struct, frozen=True):
    instance_id: Name
    repo: Annotated[str, Meta(pattern=r"^(?!\.\.?$)[^\x00]+$")]
    base_commit: Name
    test_patch: str
    fail_to_pass: tuple[Name, ...] = field(name="FAIL_TO_PASS")
    pass_to_pass: tuple[Name, ...] = field(name="PASS_TO_PASS")
    patch: str | None = None
    """The reference."""
    problem_statement: str | None = None
    hints_text: str | None = None
    python: Name | None = None
    tests: dict[str, Any] = {}
    """Keys of `[tests]`, which win over those of the repository."""

    @property
    def clone_name(self) -> str:
        return self.repo.replace("/", "__")


class Prediction(Struct, frozen=True):
    instance_id: Name
    model_name_or_path: Name
    model_patch: str | None
    transcript: str | None = None


def read_tasks(path: str | os.PathLike[str]) -> dict[str, Task]:
    """The tasks by id. Raises InputError, naming the line, for a bad row or two tasks with one id."""
    tasks: dict[str, Task] = {}
    for line, row in numbered_rows(read_file(path, "file of tasks", MAX_FILE_BYTES), os.fspath(path)):
        task = task_from(row, f"{path}, line {line}", Path(path).parent)
        if tasks.setdefault(task.instance_id, task) != task:
            problem = f"an earlier, different task has the id `{task.instance_id}`"
            raise InputError("invalid-task", f"{path}, line {line}: {problem}. Remove one of them.")
    if not tasks:
        raise InputError("invalid-task", f"{path}: the file holds no task. Check the path.")
    return tasks


def task_from(row: Any, place: str, folder: Path) -> Task:
    """One row as a task. A relative path to its interpreter runs from `folder`."""
    if isinstance(row, Mapping):
        try:
            lists = {key: _as_list(row[key]) for key in _LISTS if key in row}
            suite = {key: _suite_value(key, row[own]) for own, key in _SUITE_FIELDS.items() if row.get(own)}
        except (ValueError, RecursionError) as error:
            problem = f"a list of tests or a command is not well formed: {error}"
            raise InputError("invalid-task", f"{place}: {problem}. Correct that field.") from None
        tests = row.get("tests")
        row = {**row, **lists, "tests": (tests if isinstance(tests, dict) else {}) | suite}
    task = typed(row, Task, place, "invalid-task", _EXAMPLES)
    validated({"tests": task.tests}, place)
    python = task.python and (os.path.abspath(folder / task.python) if "/" in task.python else task.python)
    return replace(task, instance_id=encodable(task.instance_id), python=python)


def read_predictions(path: str | os.PathLike[str]) -> list[Prediction]:
    """Each with the absolute path of its transcript. Raises InputError, naming the line, for a bad row."""
    predictions = []
    for line, row in numbered_rows(read_file(path, "file of predictions", MAX_FILE_BYTES), os.fspath(path)):
        place = f"{path}, line {line}"
        found = typed(row, Prediction, place, "invalid-prediction")
        transcript = _transcript_at(found.transcript, Path(path).parent, place) if found.transcript else None
        names = encodable(found.instance_id), encodable(found.model_name_or_path)
        predictions.append(Prediction(*names, found.model_patch, transcript))
    if not predictions:
        raise InputError("invalid-prediction", f"{path}: the file holds no prediction. Check the path.")
    return predictions


def patch_bytes(patch: str | None) -> bytes:
    """A diff as its tool wrote it. Python's graders keep bytes that are not UTF-8 as lone surrogates."""
    if not patch or patch.isspace():
        return b""
    try:
        return patch.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        return patch.encode(errors="replace")


def _as_list(value: Any) -> Any:
    return json.loads(value) if isinstance(value, str) else value


def _suite_value(key: str, value: Any) -> Any:
    if key == "timeout" and isinstance(value, int | float):
        return f"{value}s"
    if key in ("command", "build") and isinstance(value, str):
        return ["sh", "-c", value] if re.search(r"[;&|<>$`*\n]|^\w+=", value) else shlex.split(value)
    return value


def _transcript_at(path: str, folder: Path, place: str) -> str:
    found = next((file for file in (folder / path, Path(path)) if os.path.isfile(file)), None)
    if found is None:
        raise InputError("missing-file", f"{place}: the transcript {path} is not a file. Check the path.")
    if found.stat().st_size > MAX_TRANSCRIPT_BYTES:
        problem = f"the transcript {path} is larger than the limit of {MAX_TRANSCRIPT_BYTES >> 20} MiB"
        raise InputError("too-large", f"{place}: {problem}. Make it smaller.")
    return os.path.abspath(found)
