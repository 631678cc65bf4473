"""A git folder for a copy made without bubblewrap: tests can read the history, and cannot alter it."""

import os
import shutil
from pathlib import Path

from patchseal.tree.workspace import Workspace


def write_git_stub(workspace: Workspace, copy: Path) -> None:
    stub = copy / ".git"
    if os.path.lexists(stub):
        return
    (stub / "refs").mkdir(parents=True)
    (stub / "objects" / "info").mkdir(parents=True)
    (stub / "objects" / "info" / "alternates").write_bytes(os.fsencode(workspace.common_folder / "objects"))
    (stub / "packed-refs").write_bytes(workspace.git.run("for-each-ref", "--format=%(objectname) %(refname)"))
    if workspace.object_format != "sha1":
        (stub / "config").write_text(
            f"[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = {workspace.object_format}\n"
        )
    # With the reftable format, the file HEAD is only a placeholder.
    branch = workspace.git.ask("symbolic-ref", "--quiet", "HEAD")
    (stub / "HEAD").write_bytes(
        os.fsencode(f"ref: {branch}\n" if branch else f"{workspace.git.commit_of('HEAD')}\n")
    )
    indexes = (workspace.git_folder / "index", *workspace.git_folder.glob("sharedindex.*"))
    for file in (*indexes, workspace.common_folder / "shallow"):
        if file.is_file():
            shutil.copyfile(file, stub / file.name)
