"""Taking out of a copy the test code that does not compile, so that the rest of its package still runs."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from patchseal.project.declarations import without_declarations_at
from patchseal.runners.runner import Job

CompileError = tuple[str, int, str]
"""A file, a line and a message."""
_MOST_ROUNDS = 12
"""For one file. Each round is a compilation that fails early, and taking out a helper breaks its callers."""


class Pruner:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._written: dict[str, bytes] = {}
        self._rounds: Counter[str] = Counter()
        self.unloadable: dict[str, str] = {}
        """The files that did not compile whole, each with its first error."""

    def source(self, path: str) -> bytes:
        return self._written[path] if path in self._written else self._job.files[path]

    def write(self, path: str, data: bytes) -> None:
        """The copy is put right again before the next run."""
        file = self._job.stage.tree / path
        file.unlink(missing_ok=True)  # It may be a link.
        file.write_bytes(data)
        self._written[path] = data

    def note(self, errors: Iterable[CompileError]) -> None:
        for path, _, message in errors:
            self.unloadable.setdefault(path, message[:300])

    def prune(self, errors: Collection[CompileError]) -> bool:
        """Says whether another compilation may get further."""
        self.note(errors)
        lines: dict[str, list[int]] = defaultdict(list)
        for path, line, _ in errors:
            lines[path].append(line)
        has_changed = False
        for path in lines if self._job.stage.is_copy else ():
            self._rounds[path] += 1
            pruned = without_declarations_at(path, self.source(path), lines[path])
            if pruned != self.source(path) and self._rounds[path] <= _MOST_ROUNDS:
                self.write(path, pruned)
                has_changed = True
        return has_changed
