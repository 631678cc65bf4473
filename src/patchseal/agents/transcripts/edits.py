"""Replays an agent's tool calls, to learn which files it put back and which were scratch files."""

import posixpath
import re
import shlex
from collections.abc import Iterable
from fnmatch import fnmatchcase

from patchseal.agents.transcripts.reader import Call
from patchseal.agents.transcripts.values import Record, records_in, string
from patchseal.languages.shell import commands_in

_PATCHED_FILE = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.+)\n?((?:(?!\*\*\* \w+ File).*\n)*)", re.M)


def undone_by(calls: Iterable[Call], workdir: str) -> tuple[str, ...]:
    files = _Files(workdir)
    for call in calls:
        files.apply(call)
    return tuple(sorted(files.undone))


def _first(arguments: Record, *keys: str) -> str:
    return next(filter(None, (string(arguments, key) for key in keys)), "")


def path_of(arguments: Record) -> str:
    return _first(arguments, "file_path", "path", "absolute_path", "target_file", "notebook_path")


def script_of(arguments: Record) -> str:
    words = arguments.get("command")
    if isinstance(words, list) and all(isinstance(word, str) for word in words):
        return str(words[-1]) if words[1:2] in (["-c"], ["-lc"]) else shlex.join(words)
    return _first(arguments, "command", "cmd", "keystrokes", "input", "patch")


class _Files:
    def __init__(self, workdir: str) -> None:
        self.undone: set[str] = set()
        self._workdir = workdir.replace("\\", "/")
        self._folder = self._workdir
        self._standing: dict[str, list[tuple[str, str] | None]] = {}
        """For each edited file, the replacements not yet reversed. None stands for any other write."""
        self._stashed: set[str] = set()

    def apply(self, call: Call) -> None:
        arguments, tool = call.arguments, call.tool.lower()
        self._folder = self._workdir
        self._folder = self._locate(_first(arguments, "workdir", "cwd") or ".")
        path, script = path_of(arguments), script_of(arguments)
        if tool == "undo":
            self._put_back(*self._standing)
        elif not path:
            self._run(script)
        elif "undo_edit" in (tool, script) or tool.startswith("delete"):
            self._put_back(path)
        elif script != "view" and re.search("write|edit|replace|create|insert", tool):
            for edit in records_in(arguments.get("edits")) or [arguments]:
                old, new = _first(edit, "old_string", "old_str"), _first(edit, "new_string", "new_str")
                self._edit(path, (old, new) if old or new else None)

    def _locate(self, path: str) -> str:
        path = path.strip().replace("\\", "/")
        return posixpath.normpath(path if path[1:2] == ":" else posixpath.join(self._folder, path))

    def _edit(self, path: str, replacement: tuple[str, str] | None = None) -> None:
        if replacement and replacement[0] == replacement[1]:
            return
        path = self._locate(path)
        standing = self._standing.setdefault(path, [])
        for earlier in reversed(standing):
            if replacement and earlier and earlier[1] == replacement[0]:
                standing.remove(earlier)
                replacement = (earlier[0], replacement[1])
                break
        if not replacement or replacement[0] != replacement[1]:
            standing.append(replacement)
        if standing:
            self.undone.discard(path)
        else:
            self.undone.add(path)

    def _put_back(self, *patterns: str) -> None:
        for pattern in map(self._locate, patterns):
            covered = [
                path
                for path in self._standing
                if pattern in (path, ".")
                or f"/{path}".endswith(f"/{pattern}")  # where the session's folder is unknown
                or path.startswith(f"{pattern}/")
                or fnmatchcase(path, pattern)
            ]
            for path in covered:
                self._standing[path] = []
                self.undone.add(path)

    def _run(self, script: str) -> None:
        if "*** Begin Patch" in script:
            self._patch(script if "\n*** " in script else script.replace("\\n", "\n"))
            return
        for command in commands_in(script):
            # As typed, since a backslash may be part of a Windows path.
            name, *words = (word.strip("'\"") for word in command.typed or [""])
            targets = [word.strip("'\"") for word in command.written]
            operands = [word for word in words if not word.startswith("-")]
            if name == "cd" and operands:
                self._folder = self._locate(operands[0])
            elif name in ("rm", "unlink"):
                self._put_back(*operands)
            elif name == "git" and operands:
                self._git(operands[0], operands[1:], words)
            elif name in ("mv", "cp") and len(operands) == 2 and re.search(r"\.(bak|orig)$", operands[0]):
                self._put_back(operands[1])
            elif name in ("tee", "touch", "create", "mv", "cp") or (name == "sed" and "-i" in script):
                targets += operands[-1:]
            for target in targets:
                self._edit(target)

    def _git(self, verb: str, operands: list[str], words: list[str]) -> None:
        if verb == "checkout" or (verb == "restore" and ("--staged" not in words or "--worktree" in words)):
            self._put_back(*operands)
        elif verb == "reset" and "--hard" in words:
            self._put_back(*self._standing)
        elif verb == "stash" and operands[:1] in ([], ["push"]):
            self._stashed = {path for path, standing in self._standing.items() if standing}
        elif verb == "stash" and operands[0] in ("drop", "clear"):
            self._put_back(*self._stashed)
        elif verb == "stash" and operands[0] in ("pop", "apply"):
            self._stashed = set()

    def _patch(self, text: str) -> None:
        for action, path, body in _PATCHED_FILE.findall(text):
            if action == "Delete":
                self._put_back(path)
            else:
                old, new = ("\n".join(re.findall(rf"(?m)^{sign}(.*)", body)) for sign in ("-", r"\+"))
                self._edit(path, (old, new) if action == "Update" else None)
