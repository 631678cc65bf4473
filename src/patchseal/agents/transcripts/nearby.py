"""Finds the files that belong with a transcript. No name read from it leads out of the folder searched."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from patchseal.agents.transcripts.reader import Link, Need, RelatedFile

COMPRESSED = ("", ".zst", ".gz")


def is_plain_name(name: str) -> bool:
    """Whether an id can stand in a file name or a glob as it is."""
    return re.fullmatch(r"\w[\w.-]{0,199}", name) is not None


def base_name(path: str) -> str:
    return re.split(r"[/\\]", path)[-1]


def plain_name(path: Path) -> str:
    return path.name.removesuffix(".zst").removesuffix(".gz")


def inside(folder: Path, *relatives: str) -> Iterator[Path]:
    """Those of the paths that exist and, with links followed, lie below the folder."""
    for relative in relatives:
        for suffix in COMPRESSED:
            path = folder / (relative + suffix)
            if (
                os.path.exists(path)
                and Path(os.path.realpath(folder)) in Path(os.path.realpath(path)).parents
            ):
                yield path


def matching(folder: Path, *patterns: str) -> Iterator[Path]:
    for pattern in patterns:
        try:
            found = sorted(folder.glob(pattern))
        except OSError:
            continue
        yield from inside(folder, *(str(path.relative_to(folder)) for path in found))


def wanted(found: Iterable[Path], reason: str, *names: str) -> list[Link]:
    """The files found, or else the need for them."""
    files: list[Link] = [RelatedFile(path) for path in found if os.path.isfile(path)]
    return files or [Need(reason, names)]
