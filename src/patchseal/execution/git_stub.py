"""Git folders for copies, through which nothing can alter the real one."""

import os
import shutil
from pathlib import Path

from patchseal.tree.workspace import Workspace

_REFS = "--format=%(objectname) %(refname)"


def write_git_stub(workspace: Workspace, copy: Path) -> None:
    """One that can read the whole history."""
    stub = copy / ".git"
    if not os.path.lexists(stub):
        _write_frame(workspace, stub, workspace.git.run("for-each-ref", _REFS))
        (stub / "objects/info/alternates").write_bytes(os.fsencode(workspace.common_folder / "objects"))


def write_version_stub(workspace: Workspace, stub: Path) -> None:
    """One that answers `git describe` and its like. It has no file's content, and no other branch.

    Its objects are HEAD's ancestors, their tags, and the names in HEAD's tree.
    """
    git = workspace.git
    head = git.commit_of("HEAD")
    if head is None:
        _write_frame(workspace, stub, b"")
        return
    branch = git.ask("symbolic-ref", "--quiet", "HEAD")
    refs = git.run("for-each-ref", _REFS, f"--merged={head}", "refs/tags", *filter(None, [branch]))
    _write_frame(workspace, stub, refs)
    trees = git.run("rev-list", "--objects", "--no-object-names", "--no-walk", "--filter=blob:none", head)
    objects = {*git.run("rev-list", head).split(), *trees.split(), *refs.split()[::2]}
    # Given a path, git would write the pack in the real repository first.
    pack = git.run("pack-objects", "-q", "--stdout", "--window=0", stdin=b"\n".join(objects) + b"\n")
    git.run("index-pack", "--stdin", stdin=pack, env={"GIT_DIR": str(stub)})


def _write_frame(workspace: Workspace, stub: Path, refs: bytes) -> None:
    (stub / "refs").mkdir(parents=True)
    (stub / "objects" / "info").mkdir(parents=True)
    (stub / "packed-refs").write_bytes(refs)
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
