"""Every object that someone in the work tree could read out of git, reachable from a ref or not."""

import io
from collections.abc import Iterator
from typing import IO, Any, BinaryIO

from patchseal.tree.git import Git
from patchseal.tree.ignore import submodule_paths
from patchseal.tree.workspace import Workspace


def git_objects(git: Git) -> Iterator[tuple[str, BinaryIO]]:
    """Each blob, commit and tag as a name and a stream, which is good until the next is asked for."""
    process = git.spawn("cat-file", "--batch", "--batch-all-objects", "--unordered", "--buffer")
    assert process.stdout
    try:
        while header := process.stdout.readline().decode().split():
            if len(header) != 3:
                continue
            oid, kind, size = header
            body = _Slice(process.stdout, int(size))
            if kind != "tree":
                yield f"git {kind} {oid[:12]}", io.BufferedReader(body)
            body.skip_rest()
            process.stdout.read(1)
        git.finish(process)
    finally:
        if process.poll() is None:
            process.kill()
            process.communicate()
    for path in submodule_paths(git):
        if nested := Workspace.at(git.root / path):
            yield from git_objects(nested.git)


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
