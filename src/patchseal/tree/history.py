"""What someone in the work tree could read out of git: every object, reachable from a ref or not."""

import functools
import io
import posixpath
import tempfile
from collections.abc import Collection, Iterable, Iterator
from typing import IO, Any, BinaryIO

from patchseal.tree.git import Git
from patchseal.tree.ignore import submodule_paths
from patchseal.tree.workspace import Workspace

_MOST_COMMITS = "2000"


def repositories(git: Git) -> Iterator[Git]:
    """This repository and those of its submodules."""
    yield git
    for path in submodule_paths(git):
        if nested := Workspace.at(git.root / path):
            yield from repositories(nested.git)


def object_ids(git: Git) -> list[bytes]:
    """Reads only the indexes, and no object."""
    options = ("--batch-check=%(objectname)", "--batch-all-objects", "--unordered", "--buffer")
    return git.run("cat-file", *options).split()


def git_objects(git: Git, oids: Iterable[bytes]) -> Iterator[tuple[bytes, str, BinaryIO]]:
    """Each blob, commit and tag of `oids`: its id, a name, and a stream that is good until the next."""
    with tempfile.TemporaryFile() as wanted:
        wanted.writelines(oid + b"\n" for oid in oids)
        if not wanted.tell():
            return
        wanted.seek(0)
        process = git.spawn("cat-file", "--batch", "--buffer", stdin=wanted)
    assert process.stdout
    try:
        while header := process.stdout.readline().decode().split():
            if len(header) != 3:
                continue
            oid, kind, size = header
            body = _Slice(process.stdout, int(size))
            if kind != "tree":
                yield oid.encode(), f"git {kind} {oid[:12]}", io.BufferedReader(body)
            body.skip_rest()
            process.stdout.read(1)
        git.finish(process)
    finally:
        if process.poll() is None:
            process.kill()
            process.communicate()


class History:
    """The commits around a baseline. A revision is an agent's word, and may name nothing."""

    def __init__(self, git: Git, baseline_commit: str | None) -> None:
        self._git, self._baseline = git, baseline_commit
        self._commit_of = functools.cache(lambda name: None if "\0" in name else git.commit_of(name[:256]))

    def is_on_this_branch(self, revision: str) -> bool:
        commit = self._commit_of(revision)
        return bool(commit) and self._git.ask("merge-base", "--is-ancestor", str(commit), "HEAD") is not None

    def file_at(self, revision: str, path: str) -> bytes | None:
        """None for an unknown revision, and no bytes where the revision has no such file."""
        commit = self._commit_of(revision)
        if commit is None:
            return None
        with self._git.spawn("cat-file", "blob", f"{commit}:{path}") as process:
            return process.communicate()[0]

    def earlier_versions(self, paths: Collection[str]) -> Iterator[bytes]:
        """The lines that the baseline's ancestors had in these files, then in others with their suffixes."""
        suffixes = {f"*{posixpath.splitext(path)[1]}" for path in paths}
        diffs = ("--format=", "--patch", "--unified=0", "--no-ext-diff", "--no-textconv", "--no-renames")
        for most, pathspecs in (("-1", [f":(literal){path}" for path in paths]), (_MOST_COMMITS, suffixes)):
            limit = (f"--max-count={most}", "--no-show-signature")
            with self._git.spawn(
                "log", *diffs, *limit, self._baseline or "HEAD", "--", *pathspecs
            ) as process:
                assert process.stdout
                try:
                    while self._baseline and (lines := process.stdout.readlines(1 << 20)):
                        yield b"".join(lines)
                finally:
                    process.kill()


class _Slice(io.RawIOBase):
    """The next `size` bytes of a stream."""

    def __init__(self, stream: IO[bytes], size: int) -> None:
        self._stream = stream
        self._left = size

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(min(len(buffer), self._left))
        self._left -= len(data)
        buffer[: len(data)] = data
        return len(data)

    def skip_rest(self) -> None:
        while self._left and (data := self._stream.read(min(self._left, 1 << 20))):
            self._left -= len(data)
