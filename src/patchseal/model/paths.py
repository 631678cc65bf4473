"""Paths of a tree: from its root, with forward slashes. The root itself is the empty path."""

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
