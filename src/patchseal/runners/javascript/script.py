"""How `npm test` would start the runner: its variables, its options, and a build that comes first."""

import contextlib
import posixpath
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from msgspec import Struct

from patchseal.languages.shell import commands_in
from patchseal.model.documents import parse_json
from patchseal.model.errors import InputError

Name = Literal["vitest", "jest", "node"]

_MOST_STEPS = 100
_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_WRAPPERS = re.compile(r"cross-env|env|npx|pnpm|yarn|exec|c8|nyc|--?(offline|no|no-install|yes|y|)")
_VARIABLE = re.compile(r"[A-Za-z_]\w*=.*", re.DOTALL)
_BUILDS = re.compile(r"(npm|pnpm|yarn) (run )?(build|compile)\b.*|tsc(?!.*--noEmit)( .*)?")


class Call(Struct, frozen=True):
    """Its words keep their quotes, since a shell may have patterns and variables in them to expand."""

    runner: Name | None = None
    variables: tuple[str, ...] = ()
    words: tuple[str, ...] = ()
    build: tuple[str, ...] = ()


def package_in(files: Mapping[str, bytes], folder: str) -> dict[str, Any]:
    """Raises InputError if its package.json is not JSON."""
    path = posixpath.join(folder, "package.json")
    document = parse_json(files[path], path) if path in files else {}
    return document if isinstance(document, dict) else {}


def table(package: dict[str, Any], key: str) -> dict[str, Any]:
    return package[key] if isinstance(package.get(key), dict) else {}


def call_for(
    command: Sequence[str] | None, files: Mapping[str, bytes], folder: str, wanted: Name | None = None
) -> Call:
    return calls_for(command, files, folder, wanted)[0]


def calls_for(
    command: Sequence[str] | None, files: Mapping[str, bytes], folder: str, wanted: Name | None = None
) -> list[Call]:
    """The steps of `command`, or else of `npm test`, that start the `wanted` runner, or any.

    Where none does, there is one call without a runner.
    """
    calls: list[Call] = []
    scripts: dict[str, Any] = {}
    with contextlib.suppress(InputError):
        scripts = table(package_in(files, folder), "scripts")
    pending, build = [[shlex.quote(word) for word in command or ("npm", "test")]], ()
    for _ in range(_MOST_STEPS):
        if not pending:
            break
        step = pending.pop(0)
        start = next(
            (n for n, w in enumerate(step) if not _WRAPPERS.fullmatch(w) and not _VARIABLE.fullmatch(w)), 0
        )
        runner = _runner_of(step[start:])
        variables = tuple(word for word in step[:start] if _VARIABLE.fullmatch(word))
        if runner and wanted in (None, runner):
            calls.append(Call(runner, variables, tuple(step[start:]), build))
        elif _BUILDS.fullmatch(" ".join(step)):
            build = build or tuple(step)  # type: ignore[assignment]
        else:
            pending[:0] = [[*variables, *inner] for inner in _steps_started_by(step, scripts)]
    return list(dict.fromkeys(calls)) or [Call(build=build)]


def _steps_started_by(step: list[str], scripts: dict[str, Any]) -> list[list[str]]:
    """The steps of the scripts that `npm run NAME` and its like would run."""
    program, *rest = [word for word in step if not _VARIABLE.fullmatch(word) and word != "cross-env"] or [""]
    if program in ("run-s", "run-p", "npm-run-all"):
        return [["npm", "run", name] for name in rest if name in scripts]
    rest = [word for word in rest if word not in ("run", "run-script", "-s", "--silent")]
    if program not in _MANAGERS or not rest or rest[0] not in scripts:
        return []
    before, own = (_steps(scripts.get(name)) for name in (f"pre{rest[0]}", rest[0]))
    if own:
        own[-1] += [word for word in rest[1:] if word != "--"]
    return before + own


def _steps(script: object) -> list[list[str]]:
    """As shell words. A step ends at a pipe, a redirection or an `||`."""
    steps = [each.typed for each in commands_in(script) if each.typed] if isinstance(script, str) else []
    try:
        return [step for step in steps if "".join(shlex.split(" ".join(step))).isprintable()]
    except ValueError:  # A quotation is not closed.
        return []


def _runner_of(words: list[str]) -> Name | None:
    program = posixpath.basename(words[0])
    if program == "vitest":
        return "vitest"
    if program == "jest" or [program, *words[1:2]] == ["react-scripts", "test"]:
        return "jest"
    if program == "node" and any(re.search(r"/jest(\.js)?$", word) for word in words):
        return "jest"
    return "node" if program in ("node", "tsx") and "--test" in words else None
