"""Sealed fixtures whose distinctive content is part of a prompt fixture."""

from collections.abc import Mapping, Sequence
from io import BytesIO

from patchseal.leaks.scanner import Scanner
from patchseal.model.leaks import Leak, Secret


def overlapping(
    sealed: Sequence[Secret], prompt: Mapping[str, bytes], scanner: Scanner | None = None
) -> tuple[Leak, ...]:
    """Each leak's `source` is the prompt fixture. The same schema with other data is no overlap.

    A `scanner` that has these secrets among its own, and no public text yet, saves building one.
    """
    if not sealed or not prompt:
        return ()
    names = {secret.name for secret in sealed}
    scan = (scanner or Scanner(sealed)).scan((name, BytesIO(data)) for name, data in prompt.items())
    return tuple(leak for leak in scan.leaks if leak.fixture in names)
