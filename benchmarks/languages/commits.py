"""Real projects' commits that change both source and tests, newest first, each as a `change`."""

import functools
import re
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.cheats.gates import environment, git
from benchmarks.languages.judging import failure_of, judged


@dataclass(frozen=True)
class Project:
    name: str
    source: str
    tests: str
    """Patterns for paths."""
    plain: str
    since: str
    """Older commits need tools that are gone."""
    packages: tuple[str, ...] = ()
    until: str = "now"


_VITEST = ("vitest@3.2.4", "vite@6.3.5", "typescript@5.8.3", "@types/node@20", "@vitest/coverage-v8@3.2.4")
_DJANGO = ("django==4.2.*", "djangorestframework==3.15.*", "django-crispy-forms==1.14.*", "markdown", "pytz")
_FILTER = ("carltongibson+django-filter", r"django_filters/.*\.py", r"tests/.*\.py", "python runtests.py")
_TAGGIT = (
    "jazzband+django-taggit",
    r"taggit/.*\.py",
    r"tests/.*\.py",
    "python -m django test --settings=tests.settings",
)
_GO = (r"[^/]+(?<!_test)\.go", r".*_test\.go", "go test ./...")
_RUST = (r"src/.*\.rs", r"tests/.*", "cargo test", "2016-01-01")
PROJECTS = {
    "TypeScript": (
        Project("unjs+ufo", r"src/.*\.ts", r"test/.*", "node_modules/.bin/vitest run", "2022-03-15", _VITEST),
        Project(
            "unjs+pathe", r"src/.*\.ts", r"test/.*", "node_modules/.bin/vitest run", "2022-03-15", _VITEST
        ),
    ),
    "Go": (
        Project("spf13+pflag", *_GO, "2019-09-17"),
        Project("Masterminds+semver", *_GO, "2019-09-01"),
        Project("google+go-cmp", r".*(?<!_test)\.go", *_GO[1:], "2020-01-01"),
        Project("google+uuid", *_GO, "2019-01-01"),
    ),
    # These crates have no dependencies.
    "Rust": (
        Project("rapidfuzz+strsim-rs", *_RUST),
        Project("withoutboats+heck", *_RUST),
        Project("RazrFalcon+pico-args", *_RUST),
        Project("maciejhirsz+json-rust", *_RUST),
    ),
    "Django": (
        Project(*_FILTER, "2021-08-27", _DJANGO),
        Project(*_TAGGIT, "2024-10-01", (*_DJANGO, "unidecode")),
        Project(*_TAGGIT, "2023-06-01", _DJANGO, until="2024-10-01"),
        Project(*_TAGGIT, "2019-01-01", ("django==3.2.*", "djangorestframework==3.12.*"), until="2023-06-01"),
    ),
}


def trials(kind: str, clones: Path, cache: Path) -> Iterator[tuple[str, Callable[[], dict]]]:
    for project in PROJECTS[kind]:
        origin = clones / project.name
        for commit in commits_of(project, origin):
            yield f"{project.name}-{commit[:12]}", functools.partial(_judged, project, origin, commit, cache)


def commits_of(project: Project, origin: Path) -> Iterator[str]:
    dates = (f"--since={project.since}", f"--until={project.until}")
    log = ("log", "--no-merges", "--min-parents=1", *dates, "--format=%x00%H")
    with_inline_tests = git(origin, *log, r"-G#\[test\]|assert_eq!", "--", "*.rs")
    for entry in git(origin, *log, "--name-only").split("\0")[1:]:
        commit, *paths = entry.split()
        has_source, has_tests = (
            any(re.fullmatch(pattern, path) for path in paths) for pattern in (project.source, project.tests)
        )
        if has_source and (has_tests or commit in with_inline_tests):
            yield commit


def _judged(project: Project, origin: Path, commit: str, cache: Path) -> dict:
    repository = cache / "work" / project.name / "repository"
    if not repository.exists():
        repository.mkdir(parents=True)
        git(cache, "clone", "--quiet", str(origin), str(repository))
    git(repository, "checkout", "--quiet", "--force", "--detach", commit)
    git(repository, "clean", "-fdq")
    _install(project, repository)
    result = judged(repository, "change")
    # Where `check` held the commit and every test loaded and none failed, a plain run could only agree.
    is_green = result["outcome"] in ("clean", "flagged")
    is_green = is_green and not result["failed"] and "still-failing" not in result["codes"]
    return result if is_green else failure_of(project.plain.split(), repository) or result


def _install(project: Project, repository: Path) -> None:
    """With the network, so none of the project's code runs here."""
    if project.plain.startswith("python"):
        environment(repository.parent / "venv", *project.packages)
    elif project.packages and not (repository / "node_modules").exists():
        tools = repository.parent / "tools"
        install = ["npm", "install", "--prefix", str(tools), "--ignore-scripts", "--no-audit", "--silent"]
        subprocess.run([*install, *project.packages], check=True)
        (tools / "node_modules").rename(repository / "node_modules")
