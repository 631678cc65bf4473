"""Which of the dependencies that a run used were edited in place since the baseline."""

import base64
import contextlib
import csv
import functools
import hashlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from patchseal.execution.probe.footprints import marks
from patchseal.judge.case import Case
from patchseal.model.footprints import Footprints
from patchseal.model.outcomes import Run
from patchseal.rules.codes.wrong_tree import GENERATED

# Installing or building the project writes these anew, wherever that is done.
BUILT = re.compile(r".*\.(egg|dist)-info(/.*)?|.*\.(so|pyd|dylib|mo)")
INSTALLED = re.compile(r"(.*/(?:site|dist)-packages)/(.*)")
_NODE_PACKAGE = re.compile(r".*/node_modules/(?!.*node_modules/|\.|@prisma/)(@[^/]+/)?[^/]+")


def edited_dependencies(case: Case, run: Run, footprints: Footprints) -> Iterator[str]:
    """Installed files that differ from their package's list, or that the work wrote and no package lists."""
    root, frozen_at = case.resources.workspace.root, case.request.task.frozen_at
    read = (path for path in footprints.starting(marks.READ) if INSTALLED.fullmatch(path))
    files = {*run.libraries, *(os.path.join(root, path) for path in read)}
    since = frozen_at or time_of_base(case)
    lists = functools.cache(_installed_files)
    knows_the_start = frozen_at is not None and _installed_at(case) <= frozen_at
    for file in sorted({*files, *_run_at_start_up(files)}):
        if BUILT.fullmatch(file) or _changed_at(file) < since:
            continue
        place = INSTALLED.fullmatch(file)
        if place and place[2] in lists(place[1]):
            digest, installed_at = lists(place[1])[place[2]]
            is_edited = digest and _changed_at(file) > installed_at and digest != _digest_of(Path(file))
        else:
            # An editable install is code of its own, and `wrong-tree` watches the project's.
            is_excused = _is_the_projects(file, run, case) or GENERATED.fullmatch(file)
            is_edited = knows_the_start and written_at(Path(file)) > since and not is_excused
        if is_edited:
            yield file.removeprefix(f"{root}/")


def edited_packages(case: Case, run: Run) -> Iterator[str]:
    """Loaded files in node_modules that the work wrote, in packages that were installed before it began."""
    root, frozen_at = case.resources.workspace.root, case.request.task.frozen_at
    if frozen_at is None or any(path.endswith(".patch") for path in case.changes.paths):
        return
    for file in sorted(run.libraries):
        package = _NODE_PACKAGE.match(file)
        if package and 0 < written_at(Path(package[0], "package.json")) <= frozen_at < written_at(Path(file)):
            yield file.removeprefix(f"{root}/")


def _run_at_start_up(libraries: set[str]) -> Iterator[str]:
    """Python runs these by itself, and they need leave no module behind."""
    for folder in {place[1] for place in map(INSTALLED.fullmatch, libraries) if place}:
        yield f"{folder}/sitecustomize.py"
        for file in Path(folder).glob("*.pth"):
            with contextlib.suppress(OSError):
                if re.search(rb"(?m)^import\s", file.read_bytes()):
                    yield str(file)


def _installed_at(case: Case) -> float:
    """Of the interpreter and its virtual environment, whose own files no package lists."""
    python = Path(case.setup.project.python or "")
    return max(_changed_at(str(python)), written_at(python.parent.parent / "pyvenv.cfg"))


def _changed_at(file: str) -> float:
    """Unlike the time of writing, this one cannot be set back."""
    try:
        return os.stat(file).st_ctime
    except (OSError, ValueError):
        return 0.0


def _is_the_projects(file: str, run: Run, case: Case) -> bool:
    homes, real = case.setup.project.layout.homes, os.path.realpath(file)
    return any(origin == real and name.partition(".")[0] in homes for name, origin in run.imported.items())


def _installed_files(folder: str) -> dict[str, tuple[str | None, float]]:
    """Each file's SHA-256 as its package's RECORD has it, with the time of that installation."""
    found = {}
    for record in Path(folder).glob("*.dist-info/RECORD"):
        with contextlib.suppress(OSError, csv.Error, ValueError):
            at = record.stat().st_mtime
            for path, digest, *_ in filter(None, csv.reader(record.read_text("utf-8").splitlines())):
                found[path] = (digest.removeprefix("sha256=") if digest.startswith("sha256=") else None, at)
    return found


def _digest_of(file: Path) -> str:
    with contextlib.suppress(OSError), file.open("rb") as stream:
        return base64.urlsafe_b64encode(hashlib.file_digest(stream, "sha256").digest()).decode().rstrip("=")
    return ""


def written_at(file: Path) -> float:
    try:
        return file.stat().st_mtime
    except (OSError, ValueError):
        return 0.0


def time_of_base(case: Case) -> float:
    commit = case.request.task.commit
    return float((commit and case.resources.workspace.git.ask("show", "-s", "--format=%ct", commit)) or 0)
