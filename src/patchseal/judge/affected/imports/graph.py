"""From the changed files back along the imports to the test files that they can reach."""

import abc
import fnmatch
import posixpath
from collections import defaultdict
from collections.abc import Iterable, Mapping

from msgspec import Struct

from patchseal.judge.affected.choice import Choice, Difference, Wishes, wished
from patchseal.judge.affected.sources import ReachesEverything
from patchseal.model.outcomes import Run
from patchseal.model.paths import prefix_of, upwards

_NOT_RUN = ("docs", "meta", "policy")


class Node(Struct, frozen=True):
    """A file, or a package, which goes by its folder and a final slash."""

    needs: frozenset[str] = frozenset()
    strings: frozenset[str] = frozenset()
    reads_files: bool = False
    """Perhaps code, as text."""
    is_opaque: bool = False
    """It starts a process, or loads something that the graph does not show."""


class Graph(abc.ABC):
    def __init__(self, run: Run, difference: Difference, folder: str) -> None:
        """`run` is that of the whole suite on the earlier tree."""
        self.run = run
        self.difference = difference
        self.files = difference.after
        self.paths = sorted({*difference.before, *difference.after})
        """An import of a file that is gone still leads to it."""
        self.folder = folder
        self._nodes: dict[str, Node] = {}
        self._needed_by: dict[str, list[str]] = defaultdict(list)

    @abc.abstractmethod
    def is_code(self, path: str) -> bool:
        """Whether only imports lead to it."""

    @abc.abstractmethod
    def node(self, name: str) -> Node: ...

    @abc.abstractmethod
    def to_try(self) -> Iterable[str]:
        """Files without a known test that the runner must be given all the same, if they are reached."""

    def shared(self, reachable: Iterable[str]) -> Iterable[str]:
        """What the runner loads for all tests. `reachable` is what the tests themselves lead to."""
        return ()

    def reached_by_any_code(self) -> Iterable[str]:
        return ()

    def choose(self, wishes: Wishes) -> Choice:
        """Raises ReachesEverything if no result can be reused."""
        changed, role_of = self.difference.changes.paths, self.difference.role_of
        for path in self.difference.not_content:
            raise ReachesEverything(f"{path} has changed, which is not content")
        for path in changed:
            if not self.is_code(path) and role_of(path) not in _NOT_RUN and self._is_near(path):
                raise ReachesEverything(f"{path} changed, and imports do not show what uses it")
        tests = {case.path for case in self.run.cases.values() if case.path} | self.run.unloadable.keys()
        entries = tests.union(self.to_try())
        self._explore(tests)
        shared = list(self.shared(self._nodes))
        self._explore([*entries, *shared])
        reached = self._spread(self._touched())
        for path in (path for path in shared if path in reached):
            raise ReachesEverything(f"{reached[path]}, and the runner loads {path} for every test")
        only_documents = all(role_of(path) == "docs" and not self.is_code(path) for path in changed)
        unknown = self._spread(self._unknown(with_readers=not only_documents)) if changed else {}
        # Settings often read package.json. What runs beside the tests may read anything for them.
        for path in (path for path in shared if path in unknown and path in self.run.imported):
            raise ReachesEverything(f"{unknown[path]}, and the runner loads {path} for every test")
        files = {path: unknown[path] for path in tests if path in unknown}
        files |= {path: reached[path] for path in entries if path in reached}
        if not only_documents:
            files = dict.fromkeys(self.reached_by_any_code(), "they check the whole project") | files
        for test, why in wished(self.run, self.difference, wishes).items():
            files.setdefault(self.run.cases[test].path or "", why)
        if files or not changed or not only_documents:
            failed = [case.path or "" for case in self.run.cases.values() if case.outcome == "fail"]
            files = dict.fromkeys([*failed, *self.run.unloadable], "they failed last time") | files
        if any(case.path is None for case in self.run.cases.values()):
            raise ReachesEverything("the file of some test is not known")
        return Choice({}, files, frozenset(), frozenset())

    def _is_near(self, path: str) -> bool:
        """Settings and data lie in the suite's folder or straight in one above it."""
        return path.startswith(prefix_of(self.folder)) or posixpath.dirname(path) in upwards(self.folder)

    def _explore(self, names: Iterable[str]) -> None:
        pending = list(names)
        while pending:
            if (name := pending.pop()) not in self._nodes:
                self._nodes[name] = node = self.node(name)
                pending += node.needs
                for needed in node.needs:
                    self._needed_by[needed].append(name)

    def _touched(self) -> dict[str, str]:
        """The changed files, and the code that may name one that is no code."""
        found = {}
        for path in self.difference.changes.paths:
            found[path] = f"{path} changed"
            for name, node in () if self.is_code(path) else self._nodes.items():
                if any(_may_name(text, path) for text in node.strings):
                    found.setdefault(name, f"{path} changed, which {name} may read")
        return found

    def _unknown(self, *, with_readers: bool) -> dict[str, str]:
        nodes = self._nodes.items()
        found = {name: f"{name} reads files" for name, node in nodes if node.reads_files and with_readers}
        return found | {name: f"{name} may run other code" for name, node in nodes if node.is_opaque}

    def _spread(self, reasons: Mapping[str, str]) -> dict[str, str]:
        found, pending = dict(reasons), sorted(reasons)
        for name in pending:
            for user in self._needed_by[name]:
                if user not in found:
                    found[user] = found[name]
                    pending.append(user)
        return found


def _may_name(text: str, path: str) -> bool:
    """By its name, its ending, a pattern, or a folder that holds it."""
    last, parts = text.rstrip("/").rpartition("/")[2], path.split("/")
    if "*" in last and len(last) < 100:
        # A lone star is seldom about files.
        is_telling = "." in last or text.rpartition("/")[0].rpartition("/")[2] in (*parts, ".", "..", "**")
        return is_telling and fnmatch.fnmatchcase(parts[-1], last)
    return bool(last) and last in (*parts, posixpath.splitext(path)[1])
