"""Which language's tooling a manifest, a source file or a runner belongs to."""

import posixpath

from msgspec import Struct

from patchseal.project.roles import JAVASCRIPT


class Ecosystem(Struct, frozen=True):
    manifests: tuple[str, ...]
    suffixes: tuple[str, ...]
    runners: tuple[str, ...] = ()
    lockfiles: tuple[str, ...] = ()
    """With the other files that a workspace keeps at its top for all its members."""


PYTHON = Ecosystem(
    ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "pytest.toml", "tox.ini", "manage.py"),
    (".py", ".pyi", ".pyx"),
    ("pytest", "unittest", "django"),
    ("uv.lock", "poetry.lock", "pdm.lock", "requirements.txt"),
)
RUST = Ecosystem(("Cargo.toml",), (".rs",), ("cargo", "nextest"), ("Cargo.lock",))
NODE = Ecosystem(
    ("package.json",),
    (*JAVASCRIPT, ".vue", ".svelte"),
    ("vitest", "jest", "node"),
    (
        "package-lock.json",
        "pnpm-lock.yaml",
        "pnpm-workspace.yaml",
        "yarn.lock",
        "tsconfig.json",
        "tsconfig.base.json",
    ),
)
JVM = Ecosystem(("pom.xml", "build.gradle", "build.gradle.kts"), (".java", ".kt", ".scala"), ("maven",))
ECOSYSTEMS = (
    PYTHON,
    RUST,
    NODE,
    Ecosystem(("go.mod",), (".go",), ("go",), ("go.sum", "go.work")),
    JVM,
    # patchseal has no runner for these. It knows them so that it can say what it did not test.
    Ecosystem(("Gemfile",), (".rb",)),
    Ecosystem(("composer.json",), (".php",)),
    Ecosystem(("mix.exs",), (".ex", ".exs")),
    Ecosystem(("Package.swift",), (".swift",)),
    Ecosystem(("pubspec.yaml",), (".dart",)),
)
MANIFESTS = frozenset(name for each in ECOSYSTEMS for name in each.manifests)


def ecosystem_of(path: str) -> Ecosystem | None:
    name = posixpath.basename(path)
    return next((each for each in ECOSYSTEMS if name in each.manifests or name.endswith(each.suffixes)), None)


def ecosystem_of_runner(runner: str | None) -> Ecosystem | None:
    return next((each for each in ECOSYSTEMS if runner in each.runners), None)


def lockfile_ecosystem(path: str) -> Ecosystem | None:
    return next((each for each in ECOSYSTEMS if posixpath.basename(path) in each.lockfiles), None)
