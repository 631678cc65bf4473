"""A real repository whose newest commit and reflog are written by hand, and all that reads them."""

import functools
import hashlib
import zlib
from pathlib import Path

from patchseal.grading import history as mined
from patchseal.model.following import Position
from patchseal.tree.following.history import history_since
from patchseal.tree.git import Git
from patchseal.tree.history import git_objects
from patchseal.tree.workspace import Workspace


def read_history(commit: bytes, reflog: bytes) -> None:
    """TREE, PARENT and COMMIT stand for the ids of a tree, of the first commit and of this one."""
    root = Path("repository").absolute()
    tree, parent = _first_commit(root)
    head = _stored(root, b"commit", commit.replace(b"TREE", tree).replace(b"PARENT", parent))
    (root / ".git/HEAD").write_bytes(head + b"\n")
    (root / ".git/logs/HEAD").write_bytes(reflog.replace(b"PARENT", parent).replace(b"COMMIT", head))
    workspace = Workspace(root, root / ".git")
    history_since(workspace, Position(head=parent.decode(), branch="main"), (), lambda _: None)
    for _, _, stream in git_objects(workspace.git, [head]):
        stream.read()
    mined.History(root).commits("HEAD", merges=False)


@functools.cache
def _first_commit(root):
    root.mkdir()
    Git(root).run("--git-dir=.git", "init", "--quiet", "--object-format=sha1")
    (root / ".git/logs").mkdir()
    tree, person = _stored(root, b"tree", b""), b"Developer <developer@example.com> 1 +0000"
    return tree, _stored(root, b"commit", b"tree %s\nauthor %s\ncommitter %s\n\nA\n" % (tree, person, person))


def _stored(root, kind, body):
    data = b"%s %d\0%s" % (kind, len(body), body)
    name = hashlib.sha1(data).hexdigest()
    (folder := root / ".git/objects" / name[:2]).mkdir(exist_ok=True)
    (folder / name[2:]).write_bytes(zlib.compress(data))
    return name.encode()
