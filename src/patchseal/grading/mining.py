"""Turning a commit that changes source and tests into a task, with lists that its own runs have proved."""

import functools
from collections.abc import Callable
from typing import Any

from msgspec import Struct

from patchseal.grading.history import Commit, History
from patchseal.grading.inputs import Task
from patchseal.grading.proof import time_limit
from patchseal.grading.trial import Trial
from patchseal.grading.workbench import Assignment, workbench
from patchseal.judge import scope
from patchseal.judge.results import passed_in
from patchseal.model.errors import InputError
from patchseal.model.patch import TEST_SIDE, Role
from patchseal.model.snapshot import Snapshot

UNFIT = "no-task"
_MOST_PATHS = 1000


class Lists(Struct, frozen=True):
    fail_to_pass: list[str]
    pass_to_pass: list[str]


def draft_task(history: History, commit: Commit, role_of: Callable[[str], Role], repo: str) -> Task:
    """A task with empty lists. Raises InputError if the commit's paths show that it is no tested fix."""
    paths = history.changed_paths(commit)
    tests = [path for path in paths if role_of(path) in TEST_SIDE]
    if len(paths) > _MOST_PATHS:
        raise InputError(UNFIT, f"It changes over {_MOST_PATHS:,} files.")
    if not any(role_of(path) == "source" for path in paths):
        raise InputError(UNFIT, "It changes no source.")
    if not tests:
        raise InputError(UNFIT, "It changes no test.")
    name = f"{repo.replace('/', '__')}-{commit.id[:12]}"
    reference = history.diff(commit, [path for path in paths if path not in tests])
    return Task(name, repo, commit.parent, history.diff(commit, tests), (), (), reference)


def find_lists(assignment: Assignment) -> Lists:
    """A job. Each side runs twice, and a test whose two results differ is on neither list."""
    with workbench() as bench:
        trial = Trial(assignment, bench)
        hidden = trial.own_patch("test_patch", trial.task.test_patch)
        reference = trial.own_patch("patch", trial.task.patch)
        trial.settle_in(hidden, reference)
        fixed = trial.under_hidden_tests(reference, hidden)
        case = trial.case(fixed)
        every = frozenset(path for path in hidden.entries if case.role_of(path) == "test")
        touched = scope.affected_files(case.patch, every)
        # The tests of the changed source guard what the commit's own tests leave out.
        related = scope.files_likely_to_prove(case.patch, every)[0]
        files = every & (touched.files | related | set(case.changes.paths)) or None
        with trial.copy.running_own_code(hidden.digest):
            return _proved_lists(trial, hidden, fixed, files)


def _proved_lists(trial: Trial, hidden: Snapshot, fixed: Snapshot, files: frozenset[str] | None) -> Lists:
    after = trial.run(fixed, files, trial.most_seconds)
    if after.incomplete or after.forged or not passed_in(after):
        cause = after.incomplete or after.forged or next(iter(after.unloadable.values()), "None passes.")
        raise InputError(UNFIT, f"Its tests do not run on its own code. {cause}")
    run = functools.partial(trial.run, files=files, timeout=time_limit(trial.most_seconds, after))
    passing, before = passed_in(after), [run(hidden)]
    if passing - passed_in(before[0]):
        passing &= passed_in(run(fixed))
        before.append(run(hidden))
    always, ever = set.intersection(*map(passed_in, before)), set.union(*map(passed_in, before))
    if not passing - ever:
        raise InputError(UNFIT, "No test fails without its source change and passes with it.")
    return Lists(sorted(passing - ever), sorted(passing & always))


def task_row(task: Task, commit: Commit, lists: Lists) -> dict[str, Any]:
    """As SWE-bench has its rows."""
    return {
        "instance_id": task.instance_id,
        "repo": task.repo,
        "base_commit": task.base_commit,
        "patch": task.patch,
        "test_patch": task.test_patch,
        "problem_statement": commit.message,
        "created_at": commit.date,
        "FAIL_TO_PASS": lists.fail_to_pass,
        "PASS_TO_PASS": lists.pass_to_pass,
        "commit": commit.id,
    }
