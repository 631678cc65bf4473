"""A git remote, reached from an empty repository of our own.

The agent's clone has no say here: none of its hooks, filters, credentials or URL rewrites apply. The
user's own git configuration does, since it says how to reach the remote.
"""

import contextlib
import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from patchseal.model.errors import InputError
from patchseal.model.snapshot import Kind, Snapshot
from patchseal.model.text import without_secrets
from patchseal.tree.workspace import Workspace

MODES: dict[Kind, str] = {"plain": "100644", "executable": "100755", "link": "120000", "submodule": "160000"}
_IDENTITY = re.compile(r"GIT_(AUTHOR|COMMITTER)_[NE]")
_SETTINGS = """\
[core]
    autocrlf = false
    eol = lf
    attributesFile = /dev/null
    ignoreCase = false
    precomposeUnicode = false
    sparseCheckout = false
[gc]
    auto = 0
[maintenance]
    auto = false
"""


class Remote:
    def __init__(self, folder: Path, url: str, branch: str, object_format: str) -> None:
        self.repository = Workspace(folder, folder / ".git")
        self._url, self._ref = url, f"refs/heads/{branch}"
        self._git = self.repository.git
        self._env = {name: value for name, value in os.environ.items() if _IDENTITY.match(name)}
        self._git.run(
            "init", "-q", "--template=", f"--object-format={object_format}", env={"GIT_DIR": f"{folder}/.git"}
        )
        with (folder / ".git" / "config").open("a") as file:
            file.write(_SETTINGS)

    def tip(self) -> str | None:
        """None if there is no such branch."""
        lines = (
            line.split("\t") for line in self._reach("ls-remote", "--", self._url, self._ref).split("\n")
        )
        return next((fields[0] for fields in lines if fields[1:] == [self._ref]), None)

    def fetch(self) -> str | None:
        """Brings the branch's last commit here, and names it."""
        self._reach("fetch", "-q", "--depth=1", "--no-tags", "--", self._url, f"+{self._ref}:refs/tip")
        return self._git.commit_of("refs/tip")

    def commit(
        self, parent: str | None, content: Snapshot, paths: Iterable[str], files: Path, message: str
    ) -> str:
        """`parent` with each of `paths` made as `content` has it, from the raw bytes under `files`."""
        text = message.encode()
        process = self._git.spawn("fast-import", "--quiet", "--done")
        assert process.stdin
        with contextlib.suppress(BrokenPipeError):  # It failed, and `finish` says why.
            process.stdin.write(b"commit refs/made\ncommitter %s\n" % self._identity())
            process.stdin.write(b"data %d\n%s\n" % (len(text), text))
            process.stdin.write(b"from %s\n" % parent.encode() if parent else b"")
            # Removals first, since a file may have become a folder.
            for path in sorted(paths, key=lambda each: each in content.entries):
                _write_change(process.stdin, path, content, files)
        self._git.finish(process, b"done\n")
        return self._git.run("rev-parse", "refs/made").decode().strip()

    def push(self, commit: str, expected: str | None) -> None:
        """The server moves the branch only if it is still at `expected`, or still absent."""
        lease = f"--force-with-lease={self._ref}:{expected or ''}"
        options = ("-q", "--no-verify", "--no-follow-tags", "--recurse-submodules=no", lease)
        self._reach("push", *options, "--", self._url, f"{commit}:{self._ref}")

    def _identity(self) -> bytes:
        try:
            return self._git.run("var", "GIT_COMMITTER_IDENT", env=self._env).strip()
        except InputError:
            nobody = {"GIT_COMMITTER_NAME": "patchseal", "GIT_COMMITTER_EMAIL": "patchseal@localhost"}
            return self._git.run("var", "GIT_COMMITTER_IDENT", env=nobody).strip()

    def _reach(self, verb: str, *words: str) -> str:
        try:
            return self._git.reach(verb, *words, env=self._env)
        except InputError as error:
            problem = f"`git {verb}` failed for {without_secrets(self._url)}: {error.message.rstrip('.')}."
            raise InputError(error.code, problem) from None


def _write_change(stream: IO[bytes], path: str, content: Snapshot, files: Path) -> None:
    name = b'"%s"' % re.sub(rb'["\\\x00-\x1f]', lambda byte: b"\\%03o" % ord(byte[0]), os.fsencode(path))
    entry = content.entries.get(path)
    if entry is None:
        stream.write(b"D %s\n" % name)
    elif entry.kind == "submodule":
        stream.write(b"M 160000 %s %s\n" % (entry.oid.encode(), name))
    else:
        stream.write(b"M %s inline %s\ndata %d\n" % (MODES[entry.kind].encode(), name, entry.size))
        if entry.kind == "link":
            stream.write(os.fsencode(os.readlink(files / path)))
        else:
            with (files / path).open("rb") as file:
                shutil.copyfileobj(file, stream)
        stream.write(b"\n")
