"""What a worker keeps from one job to the next, and the `Resources` that it gives to `judge`.

Nothing that a candidate's code wrote is kept: the copy is restored before each run, and only the task's own
runs are shared.
"""

import atexit
import contextlib
import functools
import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct

from patchseal.execution import bubblewrap
from patchseal.execution.interpreter import Installation, find_python, installation_of
from patchseal.execution.stage import Sandbox
from patchseal.grading.baseline import Baseline
from patchseal.grading.copy import CleanCopy, MemoryStore
from patchseal.grading.engine import Shared
from patchseal.grading.inputs import Task
from patchseal.grading.options import Options
from patchseal.judge.request import Resources
from patchseal.ledger.events import this_host, timestamp
from patchseal.model.errors import InputError
from patchseal.tree.files import remove
from patchseal.tree.ignored_files import IgnoredFiles
from patchseal.tree.state import StateFolder
from patchseal.tree.workspace import Workspace

T = TypeVar("T")
# Two tasks' baselines and proofs: the last jobs of one task overlap with the first of the next.
_MOST_SHARED = 4
# Where the sandbox shows a tree that has no work tree on this machine.
_ROOTS = Path("/tmp/patchseal-tree")


class Assignment(Struct, frozen=True):
    """The part of a job that all jobs of one task share."""

    task: Task
    clone: str
    """The path on the driver. A worker that has it too can reach its large ignored folders."""
    baseline: Shared
    options: Options


class Workbench:
    def __init__(self) -> None:
        self.state = StateFolder.from_environment()
        self._cleanup = contextlib.ExitStack()
        self.folder = self._cleanup.enter_context(self.state.scratch())
        self.store = MemoryStore()
        self._copy: CleanCopy | None = None
        self._loaded: dict[str, Any] = {}
        self._owner = os.getpid()
        atexit.register(self.close)

    @property
    def is_usable(self) -> bool:
        """A forked child must not use its parent's."""
        is_home = self.state.path == StateFolder.from_environment().path
        return self._owner == os.getpid() and is_home and self.folder.is_dir()

    def close(self) -> None:
        if self._owner == os.getpid():
            atexit.unregister(self.close)
            self._cleanup.close()

    def loaded(self, shared: Shared, decode: Callable[[bytes], T]) -> T:
        value: T = self._loaded.pop(shared.digest, None) or decode(shared.load())
        self._loaded[shared.digest] = value
        if len(self._loaded) > _MOST_SHARED:
            del self._loaded[next(iter(self._loaded))]
        return value

    def copy_named(self, name: str) -> CleanCopy:
        """Tasks of one repository share a copy, so that only what differs is written."""
        if self._copy is None or self._copy.folder.name != name:
            remove(self.folder / "copy")
            self._copy = CleanCopy(self.folder / "copy" / name, self.store)
        return self._copy

    def resources(self, assignment: Assignment, baseline: Baseline) -> Resources:
        """Raises InputError if this machine has no sandbox, or not the task's interpreter."""
        clone, options = Path(assignment.clone), assignment.options
        is_sandboxed = has_sandbox(allow_unsandboxed=options.allow_unsandboxed)
        workspace = Workspace.at(clone) or Workspace(_ROOTS / clone.name, clone)
        python = _interpreter(assignment.task.python or options.python, clone)
        linked = tuple(path for path in baseline.ignored.linked if (workspace.root / path).is_dir())
        tools = [Path(path) for path in (*python.folders, *os.get_exec_path()) if os.path.isabs(path)]
        hidden = [
            path
            for path in (*map(Path, options.hidden), clone)
            if (path.is_dir() or path.is_file()) and not any(tool.is_relative_to(path) for tool in tools)
        ]
        return Resources(
            store=self.store,
            state=self.state,
            workspace=workspace,
            variables=dict(os.environ),
            mechanism="bubblewrap" if is_sandboxed else "finder",
            host=this_host(),
            now=timestamp,
            hidden=(*hidden, self.state.path),
            kept_copy=lambda: self.copy_named(clone.name),
            sandbox=Sandbox(python, options.memory_mib << 20),
            ignored_files=IgnoredFiles(baseline.ignored.copied, linked),
        )


_idle: list[Workbench] = []


@contextlib.contextmanager
def workbench() -> Iterator[Workbench]:
    """One for this thread alone, which a later job of this process takes over."""
    try:
        while not (bench := _idle.pop()).is_usable:
            bench.close()
    except IndexError:
        bench = Workbench()
    try:
        yield bench
    except BaseException as error:
        # A copy that failed in mid-change must not serve another patch.
        if not isinstance(error, InputError):
            bench.close()
        raise
    finally:
        _idle.append(bench)


def has_sandbox(*, allow_unsandboxed: bool) -> bool:
    """Raises InputError if there is none, unless that is allowed."""
    works = bubblewrap.available(sandbox=True)
    if not works and not allow_unsandboxed:
        raise InputError(
            "no-sandbox",
            "Grading runs code that nobody has read, and bubblewrap does not work here. Install it and "
            "allow user namespaces. In a throw-away container or machine, pass --allow-unsandboxed.",
        )
    return works


def _interpreter(named: str | None, clone: Path) -> Installation:
    found = shutil.which(named) if named else find_python(clone, "", os.environ)
    if named and not found:
        problem = f"The interpreter {named} does not exist on {this_host()}, or cannot be run."
        raise InputError("no-interpreter", f"{problem} Correct --python, or the task's `python`.")
    return _installation(found) if found else Installation("python", (), "")


@functools.cache
def _installation(python: str) -> Installation:
    return installation_of(python, Path("/"))
