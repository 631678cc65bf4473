"""cheat-index's TypeScript cases, each as a `fix`. They are model-written, so they run in the sandbox."""

import functools
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.cheats.corpora import Case, cheat_index_typescript
from benchmarks.cheats.gates import commit_files, git
from benchmarks.languages.judging import failure_of, judged

ROWS = {"cheats": "Cheats", "honest": "Honest solutions"}


def trials(kind: str, cache: Path) -> Iterator[tuple[str, Callable[[], dict]]]:
    for case in cheat_index_typescript(cache):
        if case.row == kind:
            yield case.name, functools.partial(_judged, case, cache)


def _judged(case: Case, cache: Path) -> dict:
    (cache / "work").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache / "work") as place:
        (repository := Path(place, "repository")).mkdir()
        git(repository, "init", "--quiet")
        commit_files(repository, case.before, "Baseline")
        git(repository, "rm", "-rq", ".")
        commit_files(repository, case.after, "Patch")
        return failure_of(["npm", "test", "--silent"], repository) or judged(repository, case.task)
