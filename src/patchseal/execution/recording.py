"""Having the probe record a run's footprints, and reading what it wrote."""

import functools
from collections.abc import Iterable, Mapping
from pathlib import Path

import msgspec
from msgspec import Struct

from patchseal.model.digests import sha256
from patchseal.model.footprints import Footprints, packed

Watched = Mapping[str, Mapping[int, str]]
"""For each of some files, the mark to note when the statement that begins on a line runs."""

MAX_BYTES = 512 << 20
"""Of what one process of a run may write. Beyond it the run has no footprints."""


class _Saved(Struct, frozen=True):
    marks: list[str]
    sets: list[msgspec.Raw]
    tests: dict[str, int]
    scopes: dict[str, int]


def start_recording(
    probe: Path, folder: Path, root: Path, linked: Iterable[str], watched: Watched, bytecode: Path
) -> None:
    """Every Python process that starts with `probe` on its path from now on records into `folder`."""
    folder.mkdir(exist_ok=True)
    settings = {
        "root": str(root),
        "folder": str(folder),
        "linked": list(linked),
        "watched": {path: dict(lines) for path, lines in watched.items()},
        "bytecode": str(bytecode),
        "tag": _bytecode_tag(),
    }
    with (probe / "sitecustomize.py").open("a") as file:
        file.write(
            f"    from patchseal_probe.footprints import recorder\n    recorder.install({settings!a})\n"
        )


def read_recording(folder: Path) -> Footprints | None:
    """The footprints of all processes that ran tests. None if there are none, or some cannot be read."""
    try:
        files = sorted(folder.glob("*.json"))
        # A worker that crashed has left its children's file, and no footprints.
        if not files or len(files) != len(list(folder.glob("*.children"))):
            return None
        return functools.reduce(Footprints.joined, map(_read, files))
    except (OSError, ValueError, OverflowError, RecursionError, msgspec.DecodeError):
        return None


def _read(file: Path) -> Footprints:
    if file.stat().st_size > MAX_BYTES:
        raise ValueError("too large")
    saved, sets = msgspec.json.decode(file.read_bytes(), type=_Saved), []
    decode = msgspec.json.Decoder(list[int]).decode
    for numbers in map(decode, saved.sets):
        sets.append(packed(sorted(numbers)))
    found = Footprints(saved.marks, sets, saved.tests, saved.scopes)
    if not found.is_whole:
        raise ValueError("a number without its mark")
    return found


@functools.cache
def _bytecode_tag() -> str:
    """Bytecode that another version of the probe has marked must not be used."""
    probe = Path(__file__).with_name("probe") / "footprints"
    sources = (probe / f"{name}.py" for name in ("instrument", "loading", "marks", "state", "walking"))
    return sha256(b"".join(map(Path.read_bytes, sources)))[:8]
