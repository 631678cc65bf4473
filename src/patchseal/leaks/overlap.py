"""Sealed fixtures whose distinctive content is part of a prompt fixture."""

from collections.abc import Mapping, Sequence
from io import BytesIO

from patchseal.leaks.results import Leak, Secret
from patchseal.leaks.scanner import Scanner


def overlapping(sealed: Sequence[Secret], prompt: Mapping[str, bytes]) -> tuple[Leak, ...]:
    return Scanner(sealed).scan((name, BytesIO(data)) for name, data in prompt.items()).leaks
