"""Sealed content in the work tree or its history."""

from collections.abc import Callable, Iterable, Sequence
from typing import BinaryIO

from patchseal.leaks.results import Scan, Secret
from patchseal.leaks.scanner import Scanner


def exposed(
    secrets: Sequence[Secret],
    files: Callable[[], Iterable[tuple[str, BinaryIO]]],
    public: Iterable[bytes] = (),
) -> Scan:
    return Scanner(secrets, public).scan(files())
