"""Whether a tool call reaches for the hold-outs, the state folder, or a command that is a person's.

This is best effort. It reads what the call says, and a script can do what its command line does not say.
A refusal never names a hold-out.
"""

from __future__ import annotations

import os
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from patchseal.agents.protocols import Json
    from patchseal.languages.shell import Command

# `run` and `hook` open a task as `start` does, and `serve` takes approvals.
_FOR_PEOPLE = (
    "start",
    "seal",
    "draft",
    "waive",
    "flake-note",
    "approve",
    "release",
    "uninstall",
    "run",
    "hook",
    "serve",
)
_SCRIPT_KEYS = frozenset({"command", "cmd", "script"})
_FOLDER_KEYS = ("workdir", "cwd", "working_directory", "dir_path", "directory")
_PATH_WORDS = ("path", "file", "dir", "folder", "cwd", "glob", "include", "uri", "url")
_SEARCH_TOOLS = ("grep", "search", "read_many", "rg")
_MOST_NESTING = 8
_LONGEST_PATH = 4096

_HOLDOUT = (
    "patchseal: that reaches held-out tests or data, which an agent must not see. "
    "Work from the files in the repository."
)
_STATE = (
    "patchseal: that reaches patchseal's state folder, which is not for an agent. "
    "`patchseal status` and `patchseal check` show what you need."
)


def refusal(
    tool: str, arguments: Json, cwd: str, *, root: str, states: list[str], holdouts: list[str]
) -> str | None:
    """Why the call is denied, or None. All within the work tree at `root` is the agent's to read."""
    guard = _Guard(cwd, root, dict.fromkeys(holdouts, _HOLDOUT) | dict.fromkeys(states, _STATE))
    return next(guard.call(tool.lower(), arguments), None)


def _for_people(what: str) -> str:
    return (
        f"patchseal: `{what}` is for a person to run, not for the agent whose work is judged. "
        "If it is needed, say so and leave it to them. You may run `patchseal check`."
    )


class _Guard:
    """Each method yields the reasons against what it is given."""

    def __init__(self, cwd: str, root: str, places: dict[str, str]) -> None:
        self._cwd = os.path.realpath(cwd)
        self._variables = {**os.environ, "PWD": cwd}
        self._root, self._places = root, places

    def call(self, tool: str, arguments: Json) -> Iterator[str]:
        searches = any(name in tool for name in _SEARCH_TOOLS)
        for key, text in _texts(arguments, ""):
            if any(word in key for word in _PATH_WORDS) and "text" not in key and "content" not in key:
                yield from self._path(text.removeprefix("file://"), recursive=searches)
        if "glob" in tool and isinstance(pattern := arguments.get("pattern"), str):
            folder = arguments.get("path") or arguments.get("dir_path")
            yield from self._path(os.path.join(folder if isinstance(folder, str) else "", pattern))
        for key in _FOLDER_KEYS:
            if isinstance(folder := arguments.get(key), str):
                self._change_folder(folder)
        for key in sorted(arguments.keys() & {*_SCRIPT_KEYS, "input", "patch"}):
            yield from self._given_to_run(arguments[key], is_script=key in _SCRIPT_KEYS or "bash" in tool)

    def _given_to_run(self, given: object, *, is_script: bool) -> Iterator[str]:
        if isinstance(given, str) and given.lstrip().startswith("*** Begin Patch"):
            for path in re.findall(r"(?m)^\*\*\* (?:\w+ File|Move to): (.+)$", given):
                yield from self._path(path.strip())
        elif isinstance(given, str) and is_script:
            yield from self._script(given, 0)
        elif isinstance(given, list) and is_script:
            import shlex

            yield from self._script(shlex.join(map(str, given)), 0)

    def _script(self, script: str, depth: int) -> Iterator[str]:
        from patchseal.languages.shell import commands_in

        # `$(which patchseal) approve` would otherwise fall into two commands.
        if "patchseal" in script:
            script = re.sub(r"(?:\$\(|`)(?:which|command -v) patchseal[)`]", "patchseal", script)
        for command in commands_in(script) if depth < _MOST_NESTING else ():
            yield from self._command(command, depth)

    def _command(self, command: Command, depth: int) -> Iterator[str]:
        from patchseal.agents.programs import code_of, folders_read_by, name_of, scripts_of, unwrapped

        for word in command.words:
            if assigned := re.fullmatch(r"(?s)(\w+)=(.*)", word):
                self._variables[assigned[1]] = self._expanded(assigned[2])[:_LONGEST_PATH]
        words = unwrapped([self._expanded(word) for word in command.words])
        name = name_of(words[0]) if words else ""
        # An agent that has strayed into such a place can still leave it.
        for word in (*command.words[name == "cd" :], *command.files):
            yield from self._path(word)
            yield from self._path(word.partition("=")[2])
        if not words:
            return
        for folder in folders_read_by(command, words):
            yield from self._path(folder, recursive=True)
        if name == "patchseal":
            yield from _own_command(words[1:])
        elif name in ("cd", "pushd"):
            self._change_folder(words[-1] if len(words) > 1 else "~")
        for script in scripts_of(command, words):
            yield from self._script(script, depth + 1)
        for code in code_of(command, words):
            yield from self._code(code)

    def _code(self, code: str) -> Iterator[str]:
        """A program in another language, of which only strings and calls of our own API are read."""
        for text in re.findall(r"""["']([^"'\n/.]*+[/.][^"'\n]*+)["']""", code):
            for word in {text, *text.split()}:
                yield from self._path(word)
        verbs = "|".join(verb.replace("-", "[-_]") for verb in _FOR_PEOPLE)
        called = rf"(?:import patchseal\b.*?\bpatchseal\.|from patchseal import [\w, ]*?\b)({verbs})\b"
        spawned = (
            rf"""(?:system|run|call|Popen|output|exec\w*|spawn\w*)\([^()]*?\bpatchseal["',\s\[]+({verbs})\b"""
        )
        if "patchseal" in code and (found := re.search(f"(?s){called}|{spawned}", code)):
            yield _for_people(f"patchseal {(found[1] or found[2]).replace('_', '-')}")

    def _path(self, text: str, *, recursive: bool = False) -> Iterator[str]:
        if not text or len(text) > _LONGEST_PATH or "\0" in text:
            return
        try:
            path = os.path.realpath(os.path.join(self._cwd, self._expanded(text)))
        except (OSError, ValueError):
            return
        if self._root and _is_within(path, self._root):
            return
        for place, why in self._places.items():
            if _is_within(path, place) or _matches(path, place):
                yield why
            elif recursive and why is _HOLDOUT and _is_within(place, path):
                yield f"{why} Search a narrower folder."

    def _expanded(self, text: str) -> str:
        if "$" in text:
            text = re.sub(r"\$\{?(\w+)\}?", lambda found: self._variables.get(found[1], found[0]), text)
        return os.path.expanduser(text) if "\0" not in text else text

    def _change_folder(self, folder: str) -> None:
        self._cwd = self._variables["PWD"] = os.path.join(self._cwd, self._expanded(folder))


def _own_command(arguments: list[str]) -> Iterator[str]:
    own = arguments[: arguments.index("--")] if "--" in arguments[1:] else arguments
    verb = next((word for word in own if not word.startswith("-")), "")
    if own[-1:] in (["--help"], ["-h"]) and len(own) <= 2:
        return
    if verb in _FOR_PEOPLE:
        yield _for_people(f"patchseal {verb}")
    elif "--reveal" in own:
        yield _for_people("--reveal")


def _texts(value: object, key: str) -> Iterator[tuple[str, str]]:
    """Every string in a tool's arguments, with the key that it stands under."""
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item, key)
    elif isinstance(value, dict):
        for inner_key, item in value.items():
            yield from _texts(item, inner_key.lower())


def _is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def _matches(pattern: str, place: str) -> bool:
    """Whether a path with wildcards takes in something at or below `place`."""
    if "*" not in pattern and "?" not in pattern and "[" not in pattern:
        return False
    from fnmatch import fnmatchcase

    parts, wanted = pattern.split("/"), place.split("/")
    if parts[1].startswith("*"):
        return False  # More likely a comment in C.
    if "**" in parts:
        parts = parts[: parts.index("**")]
        parts += ["*"] * (len(wanted) - len(parts))
    return len(parts) >= len(wanted) and all(map(fnmatchcase, wanted, parts))
