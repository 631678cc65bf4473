"""Patches made from text, for the pure rules."""

import textwrap

from patchseal.model.patch import Edit, Patch
from patchseal.project.roles import classifier


def patch_of(before, changes):
    """`changes` maps a path to its new text, or to None for a deletion."""
    old = _encoded(before)
    new = {path: data for path, data in (old | _encoded(changes)).items() if data is not None}
    role_of = classifier()
    moved = sorted(path for path in old.keys() | new.keys() if old.get(path) != new.get(path))
    return Patch(
        tuple(Edit(path, role_of(path), old.get(path), new.get(path)) for path in moved), old, new, role_of
    )


def _encoded(files):
    return {
        path: textwrap.dedent(text).encode() if isinstance(text, str) else text
        for path, text in files.items()
    }
