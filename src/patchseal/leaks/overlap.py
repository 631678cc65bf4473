"""Sealed fixtures whose distinctive content is part of a prompt fixture."""

from collections.abc import Mapping, Sequence
from io import BytesIO

from patchseal.leaks.results import Leak, Secret
from patchseal.leaks.scanner import Scanner


def overlapping(sealed: Sequence[Secret], prompt: Mapping[str, bytes]) -> tuple[Leak, ...]:
    """Each leak's `source` is the prompt fixture. The same schema with other data is no overlap."""
    if not prompt:
        return ()
    return Scanner(sealed).scan((name, BytesIO(data)) for name, data in prompt.items()).leaks
