"""The known answer, which is sealed as a unified diff."""

import re
from collections import ChainMap

from patchseal.execution.applying import NotApplied, applied
from patchseal.languages.grammars import as_utf8
from patchseal.model.errors import InputError
from patchseal.model.patch import Edit
from patchseal.model.snapshot import Snapshot
from patchseal.project.roles import classifier
from patchseal.tree.state import StateFolder
from patchseal.tree.store import Store

_FILE = re.compile(r'(?m)^--- .*\n\+\+\+ "?(?:b/)?([^\t\n"]++).*\n')


def edits_in(patch: bytes) -> list[Edit]:
    """Its edits to source. Each side holds only the lines that the hunks show."""
    _, *parts = _FILE.split(as_utf8(patch).decode())
    role_of = classifier()

    def side(hunks: str, sign: str) -> bytes:
        return "\n".join(re.findall(rf"(?m)^[ {sign}](.*)", hunks)).encode()

    return [
        Edit(path, "source", side(hunks, "-"), side(hunks, "+"))
        for path, hunks in zip(parts[::2], parts[1::2], strict=True)
        if role_of(path) == "source"
    ]


def with_reference(patch: bytes, tree: Snapshot, store: Store, state: StateFolder) -> Snapshot:
    """Raises InputError if it does not apply."""
    old, new = _Blobs(store, tree), dict[str, bytes]()
    complaints = []
    for form in dict.fromkeys((patch, as_utf8(patch))):
        try:
            with state.scratch() as scratch:
                result = applied(form, tree, ChainMap(new, old), scratch, sandboxed=False)
        except NotApplied as error:
            complaints.append(str(error))
        else:
            store.hold_in_memory(new)
            return result
    remedy = "Give --reference a unified diff against the baseline, as `git diff` writes it."
    raise InputError("not-applied", f"The reference cannot be used. {complaints[-1].rstrip('.')}. {remedy}")


class _Blobs(dict[str, bytes]):
    """A tree's bytes by digest, read when asked for."""

    def __init__(self, store: Store, tree: Snapshot) -> None:
        self._store = store
        self._files = {entry.digest: (path, entry) for path, entry in tree.entries.items()}

    def __missing__(self, digest: str) -> bytes:
        return self._store.read(*self._files[digest])
