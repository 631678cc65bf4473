"""The settings of a run of `grade` or `mine`, which travel to every worker."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from msgspec import Struct

from patchseal.model.config import seconds, validated
from patchseal.model.documents import MAX_TOML_BYTES, parse_toml
from patchseal.model.errors import InputError
from patchseal.tree.files import read_file
from patchseal.tree.state import StateFolder

DEFAULT_MEMORY_MIB = 4096
AnyPath = str | os.PathLike[str]


class Options(Struct, frozen=True, kw_only=True):
    python: str | None
    """For tasks that name no interpreter."""
    timeout: str | None
    memory_mib: int
    allow_unsandboxed: bool
    hidden: tuple[str, ...]
    """What holds the answers: the clones, the input files and the results."""
    operator: dict[str, Any]
    """The operator's configuration."""


def options_from(
    python: AnyPath | None,
    timeout: str | None,
    memory_mib: int,
    allow_unsandboxed: bool,
    hidden: Iterable[AnyPath],
) -> Options:
    """Raises InputError for a value that is of no use, or a broken file in PATCHSEAL_CONFIG."""
    try:
        seconds(timeout or "1s")
    except ValueError:
        raise InputError("usage", f'The timeout is `{timeout}`. Write one such as "90s" or "10m".') from None
    if memory_mib < 1:
        raise InputError("usage", "The memory limit is a number of MiB, and at least 1.")
    operator, file = {}, os.path.expanduser(os.environ.get("PATCHSEAL_CONFIG", ""))
    if file:
        data = read_file(file, "operator's file (PATCHSEAL_CONFIG)", MAX_TOML_BYTES)
        operator = validated(parse_toml(data, file), file)
    interpreter = os.fspath(python) if python else None
    return Options(
        # Links are kept: a virtual environment's interpreter is one.
        python=os.path.abspath(interpreter) if interpreter and "/" in interpreter else interpreter,
        timeout=timeout,
        memory_mib=memory_mib,
        allow_unsandboxed=allow_unsandboxed,
        hidden=tuple(str(Path(path).resolve()) for path in (*hidden, StateFolder.from_environment().path)),
        operator=operator,
    )
