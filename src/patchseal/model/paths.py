"""Paths of a tree: from its root, with forward slashes. The root itself is the empty path."""

import posixpath
import unicodedata
from collections.abc import Iterator


def prefix_of(folder: str) -> str:
    """What every path below the folder begins with."""
    return f"{folder}/" if folder else ""


def folders_above(path: str) -> Iterator[str]:
    """The nearest first, without the root."""
    while path := path.rpartition("/")[0]:
        yield path


def upwards(folder: str) -> list[str]:
    """The folder itself and all above it, the root last."""
    return [*folders_above(prefix_of(folder)), ""]


def as_typed(name: str) -> str:
    """One spelling for a path that another system wrote, whatever its slashes and its form of accents."""
    return unicodedata.normalize("NFC", posixpath.normpath(name.replace("\\", "/")))


def leaves_the_tree(path: str) -> bool:
    return not {"", ".", "..", ".git"}.isdisjoint(path.lower().split("/"))


def stem_of(path: str) -> str:
    """The last name of the Python module in that file."""
    return path.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]
