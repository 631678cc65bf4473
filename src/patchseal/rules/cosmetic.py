"""Edits that leave what a file means as it was."""

import posixpath
from collections.abc import Collection

from patchseal.languages.definitions import language_of, tree_language_of
from patchseal.model.patch import Edit, Patch, once_per_patch
from patchseal.model.text import is_binary


def meaningful_edits(patch: Patch, kind_changed: Collection[str]) -> list[Edit]:
    """Those that change more than documentation, comments or layout."""
    return [
        edit
        for edit in patch.edits
        if edit.role != "docs" and (edit.path in kind_changed or edit.path not in _cosmetic_paths(patch))
    ]


@once_per_patch
def _cosmetic_paths(patch: Patch) -> set[str]:
    return {edit.path for edit in patch.edits if edit.role != "docs" and _is_cosmetic(edit)}


def _is_cosmetic(edit: Edit) -> bool:
    if edit.after is None or edit.before == edit.after:  # Equal sides were too large to read.
        return False
    if edit.before is None and (
        not edit.path.endswith(".py") or posixpath.basename(edit.path) == "__init__.py"
    ):
        return False
    before, after = edit.before or b"", edit.after
    # Most edits show in a file that is emptied of the functions they left alone, which is quicker to read.
    if language := tree_language_of(edit.path):
        parts = language.without_functions_of(before, after), language.without_functions_of(after, before)
        if not _mean_the_same(edit.path, *parts):
            return False
    return _mean_the_same(edit.path, before, after)


def _mean_the_same(path: str, before: bytes, after: bytes) -> bool:
    meaning = _meaning(path, before)
    return meaning is not None and meaning == _meaning(path, after)


def _meaning(path: str, data: bytes) -> object:
    tokens = None if is_binary(data) else language_of(path).tokens(data)
    shebang = data.partition(b"\n")[0] if data.startswith(b"#!") else b""
    return None if tokens is None else (shebang, tokens)
