"""Which git objects may hold sealed content, so that each of the others is read only once for a seal.

Invariant: an object is remembered as clean only after a search that excuses nothing of the project's own.
It is then clean under any baseline.
"""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO

from patchseal.model.digests import compound, sha256
from patchseal.model.leaks import Secret
from patchseal.model.version import VERSION
from patchseal.tree.files import write_atomically
from patchseal.tree.git import Git
from patchseal.tree.history import git_objects, object_ids, repositories
from patchseal.tree.state import StateFolder


class SuspectObjects:
    """Iterating reads the suspects again, by name."""

    def __init__(
        self, git: Git, state: StateFolder, secrets: Sequence[Secret], public: Iterable[bytes]
    ) -> None:
        from patchseal.leaks.exposure import suspects

        public = list(public)
        sought = [
            sorted([secret.kind, sha256(secret.data)] for secret in secrets),
            sorted(map(sha256, public)),
        ]
        record = state.folder("scanned") / compound("scanned/1", [VERSION, *sought])
        clean: set[bytes] = set()
        with contextlib.suppress(FileNotFoundError):
            clean = set(record.read_bytes().split())
        known = len(clean)
        self._suspects: list[tuple[Git, list[bytes]]] = []
        for repository in repositories(git) if secrets else ():
            if new := [oid for oid in object_ids(repository) if oid not in clean]:
                objects = ((oid.decode(), stream) for oid, _, stream in git_objects(repository, new))
                found = {name.encode() for name in suspects(secrets, objects, public)}
                clean.update(oid for oid in new if oid not in found)
                self._suspects.append((repository, sorted(found)))
        if len(clean) > known:
            write_atomically(record, [b"\n".join(clean)])

    def __iter__(self) -> Iterator[tuple[str, BinaryIO]]:
        for repository, oids in self._suspects:
            yield from ((name, stream) for _, name, stream in git_objects(repository, oids))
