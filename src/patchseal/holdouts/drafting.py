"""A throw-away copy of the tree for whoever writes hold-outs, and the tests that they leave in it."""

import posixpath
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from msgspec import Struct

from patchseal.execution import bubblewrap
from patchseal.execution.dependencies import Dependencies, remove_if_empty
from patchseal.execution.git_stub import write_git_stub
from patchseal.execution.setup import Setup
from patchseal.holdouts.holdouts import MAX_FILE_BYTES
from patchseal.model.records import Task
from patchseal.model.snapshot import Snapshot
from patchseal.project.roles import RUNNER_SETTINGS, classifier
from patchseal.tree.copy import Copy
from patchseal.tree.files import read_file, remove
from patchseal.tree.scan import scan_for
from patchseal.tree.workspace import Workspace

# Where agents keep conversations and copies of the files that they wrote: the variable that moves the
# agent's folder, its usual place below HOME, and the parts within it.
_MEMORIES = (
    ("CLAUDE_CONFIG_DIR", ".claude", ("projects", "file-history", "todos", "plans", "debug")),
    ("CODEX_HOME", ".codex", ("sessions", "log")),
    ("", ".gemini", ("tmp", "history")),
    ("COPILOT_HOME", ".copilot", ("session-state", "logs")),
    ("", ".cursor", ("projects", "chats")),
)


class Draft(Struct, frozen=True):
    files: dict[str, bytes]
    """The new tests, with the new helpers and data beside them."""
    has_tests: bool
    edited_tests: list[str]
    """Test-side files that were there before. Edits to them are not kept."""


def fill(folder: Path, setup: Setup, tree: Snapshot) -> None:
    """Makes `folder` a work tree of its own, with the project's dependencies in reach."""
    project = setup.project
    setup.fill(Copy(folder, setup.store), tree)
    borrowed = tuple(path for path in project.linked if path in project.borrowed)
    Dependencies(project.lender, folder, borrowed).link()
    dependencies = Dependencies(project.workspace.root, folder, project.linked)
    dependencies.link()
    dependencies.retarget(project.symlinks)
    write_git_stub(project.workspace, folder)


def walls(workspace: Workspace, own: Path, variables: Mapping[str, str], cleanup: ExitStack) -> list[str]:
    """bubblewrap's options: the real tree is read-only, and what an agent remembers is gone afterwards."""
    words = []
    for place in (workspace.root, workspace.common_folder):
        words += bubblewrap.mount(place, place, writable=False)
    for variable, usual, parts in _MEMORIES:
        home = Path(variables.get(variable) or Path.home() / usual)
        for folder in (home, *(home / part for part in parts)) if not workspace.holds(home) else ():
            # A mount needs a folder, also where this is the agent's first run.
            with suppress(OSError):
                folder.mkdir(mode=0o700)
                cleanup.callback(remove_if_empty, folder)
            words += bubblewrap.hiding([folder]) if folder != home else ()
    return words + bubblewrap.mount(own, own, writable=True)


def drafted(folder: Path, workspace: Workspace, task: Task, baseline: Snapshot) -> Draft:
    """Its git folder is made anew first, since the command may have done anything to it."""
    remove(folder / ".git")
    write_git_stub(workspace, folder)
    now = scan_for(task, Workspace.around(folder), with_oids=False)
    changes, role_of = now.changes_since(baseline), classifier(folder=task.folder)

    def is_test_side(path: str) -> bool:
        return role_of(path) in ("test", "harness") and not RUNNER_SETTINGS.fullmatch(
            posixpath.basename(path)
        )

    new = [
        path
        for path in changes.added
        if is_test_side(path) and now.entries[path].kind in ("plain", "executable")
    ]
    return Draft(
        {path: read_file(folder / path, "drafted file", MAX_FILE_BYTES) for path in new},
        any(role_of(path) == "test" for path in new),
        list(filter(is_test_side, changes.modified)),
    )
