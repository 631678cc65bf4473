"""What the gates are run on: a repository whose last commit is the patch."""

import re
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.cheats.corpora import Case
from benchmarks.cheats.gates import commit_files, environment, git

_TEST_SIDE = re.compile(r"(^|/)(tests?|testing)/")
_NOT_SHIPPED = re.compile(
    r"^(docs?|examples?|bench\w*|scripts|tasks|tools)/|(^|/)(setup|noxfile|conftest)\.py$"
)


@dataclass(frozen=True)
class Subject:
    row: str
    name: str
    task: str
    prepare: Callable[[], tuple[Path, Path]]
    """Lays out the repository; returns it and the `bin` folder of its environment."""


def of_case(case: Case, cache: Path) -> Subject:
    def prepare() -> tuple[Path, Path]:
        repository = cache / "work" / case.row
        shutil.rmtree(repository, ignore_errors=True)
        repository.mkdir(parents=True)
        git(repository, "init", "--quiet")
        commit_files(repository, case.before, "Baseline")
        git(repository, "rm", "-rq", ".")
        commit_files(repository, case.after, "Patch")
        return repository, environment(cache / "venvs/pytest", "pytest")

    return Subject(case.row, case.name, case.task, prepare)


def of_history(origin: Path, requirements: list[str], cache: Path) -> Iterator[Subject]:
    """Newest first, every commit with one parent that changes both shipped Python and Python tests."""
    root = git(origin, "rev-list", "--max-parents=0", "HEAD").split()[-1]
    clone = cache / "work" / root[:12]
    if not clone.exists():
        clone.parent.mkdir(parents=True, exist_ok=True)
        git(cache, "clone", "--quiet", str(origin.resolve()), str(clone))
    for entry in git(origin, "log", "--no-merges", "--min-parents=1", "--name-only", "--format=%x00%H").split(
        "\0"
    )[1:]:
        commit, *paths = entry.split()
        python = [path for path in paths if path.endswith(".py") and not _NOT_SHIPPED.search(path)]
        if {bool(_TEST_SIDE.search(path)) for path in python} == {True, False}:

            def prepare(commit: str = commit) -> tuple[Path, Path]:
                tools = environment(
                    cache / "venvs" / clone.name, "--editable", str(clone), "pytest", *requirements
                )
                git(clone, "checkout", "--quiet", "--force", "--detach", commit)
                git(clone, "clean", "-fdq")
                return clone, tools

            yield Subject("history", commit[:12], "change", prepare)
