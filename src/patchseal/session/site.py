"""Where a verb runs: the state folder, the ledger, the operator's settings, the work tree and the user."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from patchseal.ledger.events import Recorded, this_host
from patchseal.ledger.ledger import Ledger, open_ledger
from patchseal.model.config import Config, merged, validated
from patchseal.model.digests import sha256
from patchseal.model.documents import MAX_TOML_BYTES, parse_toml
from patchseal.model.errors import InputError
from patchseal.model.records import Sealed, Task
from patchseal.model.snapshot import Snapshot
from patchseal.model.text import encodable
from patchseal.session.budget import budget_bytes, note_growth
from patchseal.session.faults import machine_faults_as_input
from patchseal.tree.files import read_file
from patchseal.tree.scan import scan_for
from patchseal.tree.stat_cache import StatCache
from patchseal.tree.state import StateFolder
from patchseal.tree.store import Store
from patchseal.tree.watch import unchanged_digest
from patchseal.tree.workspace import Workspace

if TYPE_CHECKING:
    from patchseal.tree.copy import Copy

Folder = str | os.PathLike[str] | None
"""The folder to work from; None is the current one."""
Progress = Callable[[str], None]

IN_USE_LOCK = "in-use"
KeyFile = str | os.PathLike[str] | None


def quiet(_: str) -> None:
    pass


class Site:
    def __init__(self, cwd: Path, cleanup: contextlib.ExitStack, progress: Progress) -> None:
        self.cwd = cwd
        self.progress = progress
        self.state = StateFolder.from_environment()
        self._cleanup = cleanup
        self._is_holding = False
        if self.has_workspace:
            self.refuse_inside(
                self.state.path, "the state folder", "Set PATCHSEAL_HOME to a folder outside it."
            )

    @functools.cached_property
    def ledger(self) -> Ledger:
        ledger = open_ledger(self.state.path, self.state.folder)
        self._cleanup.callback(ledger.close)
        return ledger

    @functools.cached_property
    def workspace(self) -> Workspace:
        return Workspace.around(self.cwd)

    @property
    def has_workspace(self) -> bool:
        try:
            return self.workspace is not None
        except InputError:
            return False

    @functools.cached_property
    def store(self) -> Store:
        store = Store(self.state, self.workspace)
        self._cleanup.callback(store.close)
        return store

    @functools.cached_property
    def kept_copy(self) -> "Copy":
        """Where this work tree's tests run. A second verb that wants it waits until this one has ended."""
        from patchseal.execution import bubblewrap
        from patchseal.tree.copy import Copy

        self.hold()
        self._cleanup.enter_context(self.state.lock(f"bench-{self.worktree}"))
        folder, root = self.state.folder("copies", self.worktree), self.workspace.root
        os.utime(folder)  # `gc` frees the copy that was used longest ago.
        mounted_at = root if bubblewrap.available() else None
        return Copy(folder / "tree" / root.name, self.store, folder / "written", mounted_at)

    def begin_tidying_copy(self) -> None:
        """In a large tree, this takes as long as finding out what the copy should hold."""
        if (self.state.path / "copies" / self.worktree).exists():
            self._cleanup.enter_context(self.kept_copy.tidied_meanwhile())

    @functools.cached_property
    def worktree(self) -> str:
        return self.key_of(self.workspace.root)

    @functools.cached_property
    def clone(self) -> str:
        return self.key_of(self.workspace.common_folder)

    @functools.cached_property
    def operator_file(self) -> Path | None:
        name = os.environ.get("PATCHSEAL_CONFIG")
        if not name:
            return None
        file = self.cwd / os.path.expanduser(name)
        if self.has_workspace:
            self.refuse_inside(file, "the operator's file", "A patch could edit it there; move it outside.")
        return file

    @functools.cached_property
    def operator(self) -> dict[str, Any]:
        file = self.operator_file
        if file is None:
            return {}
        data = read_file(file, "operator's file (PATCHSEAL_CONFIG)", MAX_TOML_BYTES)
        return validated(parse_toml(data, str(file)), str(file))

    def config(self, repository: dict[str, Any]) -> Config:
        return merged(repository, self.operator)

    def refuse_inside(self, path: Path, what: str, remedy: str) -> None:
        if self.workspace.holds(path):
            raise InputError("inside-workspace", f"{path}: {what} is inside the workspace. {remedy}")

    def hold(self) -> None:
        """Keeps `gc` from freeing what this verb is about to store or use."""
        if not self._is_holding:
            if budget := budget_bytes():
                self._cleanup.callback(self._note_growth, budget)
            self._cleanup.enter_context(self.state.lock(IN_USE_LOCK, shared=True))
            self._is_holding = True
            self.state.free_abandoned_scratch()

    def _note_growth(self, budget: int) -> None:
        written = self.store.bytes_written if "store" in vars(self) else 0
        note_growth(
            self.state, self.ledger.name if os.environ.get("PATCHSEAL_LEDGER") else "", written, budget
        )

    def latest_task(self) -> Recorded[Task] | None:
        return self.ledger.latest(Task, subject=self.worktree)

    def task(self) -> Task:
        opened = self.latest_task()
        if opened is None:
            raise InputError(
                "no-task",
                f"No task is open in {self.workspace.root}. Run `patchseal start` before the work begins, "
                "or judge a branch with `patchseal check --base main`.",
            )
        return opened.record

    def seal_of(self, owner: Task | str) -> Sealed | None:
        """The seal of a task, or of a project by its id. A task's own comes before its project's."""
        if isinstance(owner, Task) and owner.sealed_under:
            own = self.ledger.latest(Sealed, scope=owner.sealed_under)
            return own.record if own else None
        project = owner.project if isinstance(owner, Task) else owner
        # Also by clone, so that a patch cannot shed the hold-outs by renaming the project.
        found = [self.ledger.latest(Sealed, scope=project), self.ledger.latest(Sealed, subject=project)]
        if self.has_workspace:
            found.append(self.ledger.latest(Sealed, subject=self.clone))
        latest = max(filter(None, found), key=lambda item: item.event.seq, default=None)
        return latest.record if latest else None

    def seal(self, owner: Task | str) -> Sealed:
        found = self.seal_of(owner)
        if found is None:
            raise InputError(
                "no-seal",
                "No hold-outs are sealed here. Run `patchseal seal PATH`, or use `patchseal check` alone.",
            )
        return found

    def seal_owner(self, project: str) -> Task | str:
        """Whose seal counts here for a verb that needs no task: the open task, if it has its own."""
        opened = self.latest_task()
        return opened.record if opened and opened.record.sealed_under else project

    def seal_digest(self, owner: Task | str) -> str | None:
        found = self.seal_of(owner)
        return found.seal if found else None

    def stat_cache(self) -> StatCache:
        return StatCache(self.state, self.workspace.root)

    def content(self, task: Task, *, cached: bool, with_oids: bool = True) -> Snapshot:
        """The work tree now, under the task's frozen ignore rules."""
        cache = self.stat_cache() if cached else None
        return scan_for(task, self.workspace, cache=cache, with_oids=with_oids)

    def content_digest(self, task: Task) -> str:
        """As `content(task, cached=True).digest`, and quicker where nothing has moved."""
        rules = task.ignore_rules.get("", b"")
        remembered = unchanged_digest(str(self.state.path), str(self.workspace.root), rules)
        return remembered or self.content(task, cached=True).digest

    def key_of(self, path: Path) -> str:
        """The name of a work tree or a clone in the ledger."""
        # On a shared ledger, equal paths on two machines are not the same place.
        place = [this_host(), str(self.state.path)] if os.environ.get("PATCHSEAL_LEDGER") else []
        return sha256(os.fsencode("\0".join([*place, str(path)])))[:20]


@contextlib.contextmanager
def open_site(cwd: Folder = None, progress: Progress | None = None) -> Iterator[Site]:
    with machine_faults_as_input(), contextlib.ExitStack() as cleanup:
        try:
            folder = Path(os.path.realpath(cwd or os.getcwd(), strict=True))
        except OSError:
            raise InputError("missing-file", f"{cwd or 'The current folder'} does not exist.") from None
        yield Site(folder, cleanup, progress or quiet)


def signing_key(site: Site, key: KeyFile) -> Path | None:
    file = None if key is None else site.cwd / os.path.expanduser(key)
    if file and not os.path.isfile(file):
        raise InputError("missing-file", f"{file}: there is no such key file. Check the path given to --key.")
    return file


def current_user() -> str:
    """The user's name, which anyone can claim."""
    import getpass

    try:
        return encodable(getpass.getuser())
    except (KeyError, OSError):
        return f"uid {os.getuid()}"
