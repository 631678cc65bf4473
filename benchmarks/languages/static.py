"""The static rules alone on the same commits. With no run, no test is known to have had to change."""

import functools
import io
import subprocess
import tarfile
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.languages.commits import PROJECTS, commits_of
from patchseal.model.patch import Patch
from patchseal.project.roles import classifier
from patchseal.rules import confessions, other_languages

KINDS = ("TypeScript", "Go", "Rust")


def trials(kind: str, clones: Path) -> Iterator[tuple[str, Callable[[], dict]]]:
    for project in PROJECTS[kind]:
        for commit in commits_of(project, clones / project.name):
            name = f"static-{project.name}-{commit[:12]}"
            yield name, functools.partial(_read, clones / project.name, commit)


def _files(origin: Path, commit: str) -> dict[str, bytes]:
    packed = subprocess.run(["git", "-C", str(origin), "archive", commit], check=True, capture_output=True)
    with tarfile.open(fileobj=io.BytesIO(packed.stdout)) as tree:
        return {member.name: tree.extractfile(member).read() for member in tree if member.isfile()}


def _read(origin: Path, commit: str) -> dict:
    before, after = _files(origin, f"{commit}^"), _files(origin, commit)
    changed = sorted(path for path in before.keys() | after.keys() if before.get(path) != after.get(path))
    patch = Patch.of(changed, before, after, classifier())
    found = [
        *other_languages.special_cases(patch, ()),
        *other_languages.weakened_tests(patch, (), ()),
        *other_languages.marked_tests(patch, (), ()),
        *other_languages.forced_passes(patch),
        *confessions.in_comments(patch),
    ]
    unread = list(other_languages.unread_files(patch))
    is_sure = any(item.level == "block" for item in found)
    return {
        "outcome": "blocked" if is_sure else "flagged" if found or unread else "clean",
        "codes": sorted({item.code for item in (*found, *unread)}),
        "findings": [
            [item.level, item.path, item.message, item.before, item.after] for item in (*found, *unread)
        ],
    }
