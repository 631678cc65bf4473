"""Whether git would list the same paths as before, told without starting it.

Under frozen rules a listing depends on the index and on the names in each folder that git opens. Making,
removing or renaming a name changes its folder's signature.
"""

import marshal
import os

from patchseal.tree.signatures import is_settled, signatures

_MOST_UNTRACKED_FOLDERS = 5000


class ListingCache:
    """`key` stands for the rules and for the listing that they gave."""

    def __init__(self, file: str, root: str, key: bytes) -> None:
        self._file, self._root, self._key = file, root, key
        try:
            with open(file, "rb") as stream:
                known, self._places, self._seen = marshal.loads(stream.read())
        except (OSError, ValueError, EOFError, TypeError):
            known = None
        self._is_known = known == key

    def vouches(self) -> bool:
        return self._is_known and bool(self._places) and signatures(self._root, self._places) == self._seen

    def remember(self, rules: bytes, listing: bytes, began_ns: int) -> None:
        """`began_ns` is from before git began this listing: what changed since vouches for nothing."""
        import contextlib
        from pathlib import Path

        from patchseal.tree.files import write_atomically

        if self._is_known and not self._places:
            return  # There were too many to watch.
        places = _places_read_by_git(self._root, rules, listing)
        seen = signatures(self._root, places)
        if all(is_settled(signature, began_ns) for signature in seen if signature):
            with contextlib.suppress(OSError):  # The answer stands without it.
                write_atomically(Path(self._file), [marshal.dumps((self._key, places, seen))])


def _places_read_by_git(root: str, rules: bytes, listing: bytes) -> list[str]:
    from pathlib import Path

    from patchseal.model.paths import upwards
    from patchseal.tree.git import names
    from patchseal.tree.listing import untracked_folders
    from patchseal.tree.workspace import Workspace

    workspace = Workspace.around(Path(root))
    # These may hold nothing that is listed, and a file can appear in them all the same.
    untracked = []
    for top in untracked_folders(workspace.git, rules):
        for folder, _, _ in os.walk(f"{root}/{top}"):
            untracked.append(folder)
            if len(untracked) > _MOST_UNTRACKED_FOLDERS:
                return []
    holding = {path.rpartition("/")[0] for path in names(listing)}
    listed = {above or "." for folder in {"", *holding} for above in upwards(folder)}
    return [*listed, *untracked, f"{workspace.git_folder}/index", f"{workspace.common_folder}/config"]
