"""Hold-outs as they lie on disk, and their seal.

Invariants:
- Each file is read once, so the bytes that are hashed are the bytes that are run and searched for.
- The seal covers the name and bytes of every sealed file, the manifest, the predicates and any reference.
  It covers neither the prompt fixtures, which are public, nor the place where the files lie.
- A file that cannot be read is an error, never a smaller seal.
"""

import functools
import json
import os
import posixpath
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from patchseal.holdouts.cohort import CohortFacts, Fingerprint
from patchseal.model.cohort import MANIFEST_NAME, Manifest
from patchseal.model.digests import compound, sha256
from patchseal.model.documents import parse_json, typed
from patchseal.model.errors import InputError
from patchseal.model.paths import as_typed
from patchseal.model.records import SealedFiles
from patchseal.model.text import decode, encodable
from patchseal.project.roles import classifier
from patchseal.tree.files import read_file

MAX_FILE_BYTES = 256 << 20
MAX_REFERENCE_BYTES = 16 << 20
REFERENCE = "(reference)"
"""Its name among the digests, wherever it lies."""
_NOT_SEALED = re.compile(r"\.git|__pycache__|\.(pytest|mypy|ruff)_cache|\.hypothesis|\.DS_Store|.*\.py[co]")


class Holdouts:
    """Names run from `base`, with forward slashes."""

    def __init__(self, base: Path, manifest: Manifest, manifest_file: Path | None) -> None:
        self.base = base
        self.properties = tuple(dict.fromkeys(manifest.properties))
        self.manifest_name = manifest_file.name if manifest_file else None
        self.predicates = _on_disk(base, manifest.predicates) if self.properties else None
        self.fixtures = _read_listed(base, manifest.sealed, "sealed", manifest_file)
        self.prompt = _read_listed(base, manifest.prompt, "prompt", manifest_file)
        self.files = dict(self.fixtures)
        """All that the seal covers."""
        self.overlay: list[str] = []
        """The files that are laid over the project."""
        self.reference: bytes | None = None
        """The known answer, as a patch."""

    @classmethod
    def for_audit(cls, manifest_file: Path, root: Path) -> "Holdouts":
        """The fixtures alone: the report was made elsewhere, so there need be no predicates."""
        manifest = _parse_manifest(read_file(manifest_file, "manifest"), manifest_file)
        if not root.is_dir():
            raise InputError(
                "missing-file", f"{root}: ROOT is not a folder. Name the one that the fixtures lie under."
            )
        return cls(root, manifest, manifest_file)

    @classmethod
    def of(cls, sealed: SealedFiles) -> "Holdouts":
        """Those that were sealed, as they are now."""
        return cls.at(Path(sealed.path), Path(sealed.reference) if sealed.reference else None)

    @classmethod
    def at(cls, path: Path, reference: Path | None = None) -> "Holdouts":
        """A folder with all that is in it, or a manifest with what it names."""
        is_folder = path.is_dir()
        base, manifest_file = (path, path / MANIFEST_NAME) if is_folder else (path.parent, path)
        if is_folder and not os.path.lexists(manifest_file):
            holdouts = cls(base, Manifest(), None)
        else:
            data = read_file(manifest_file, "manifest" if is_folder else "folder or manifest")
            holdouts = cls(base, _parse_manifest(data, manifest_file), manifest_file)
            holdouts.files[manifest_file.name] = data
        if holdouts.predicates:
            holdouts.files |= _read_listed(base, (holdouts.predicates,), "predicates", manifest_file)
        if reference:
            holdouts.reference = read_file(reference, "reference patch", MAX_REFERENCE_BYTES)
        for name in _files_below(base) if is_folder else ():
            if base / name == reference:
                continue
            holdouts.overlay.append(name)
            if name not in holdouts.files and name not in holdouts.prompt:
                holdouts.files[name] = read_file(base / name, "sealed file", MAX_FILE_BYTES)
        return holdouts

    @functools.cached_property
    def digests(self) -> dict[str, str]:
        files = self.files if self.reference is None else self.files | {REFERENCE: self.reference}
        return {encodable(name): sha256(data) for name, data in sorted(files.items())}

    @property
    def seal(self) -> str:
        return compound("seal/1", self.digests)

    @functools.cached_property
    def tests(self) -> list[str]:
        role_of = classifier()
        special = {self.predicates, *self.fixtures, *self.prompt}
        return [name for name in self.overlay if role_of(name) == "test" and name not in special]

    @functools.cached_property
    def facts(self) -> CohortFacts:
        return CohortFacts(
            sealed={name: fingerprint(data) for name, data in self.fixtures.items()},
            prompt={name: fingerprint(data) for name, data in self.prompt.items()},
            properties=self.properties,
            has_tests=bool(self.tests),
        )

    def bytes_of(self, name: str) -> bytes:
        return self.files[name] if name in self.files else self.prompt[name]


def fingerprint(data: bytes) -> Fingerprint:
    """JSON is keyed by its value: layout, key order, encoding and `1.0` for `1` make no difference."""
    digest = sha256(data)
    try:
        value = json.loads(decode(data), parse_float=_number)
        return Fingerprint(digest, sha256(b"json\0" + json.dumps(value, sort_keys=True).encode()))
    except (ValueError, RecursionError):
        return Fingerprint(digest, digest)


def _number(text: str) -> int | float:
    value = float(text)
    return int(value) if value.is_integer() else value


def _parse_manifest(data: bytes, file: Path) -> Manifest:
    return typed(parse_json(data, str(file)), Manifest, str(file), "invalid-manifest")


def _on_disk(base: Path, name: str) -> str:
    """macOS may have written a name's accents apart from their letters, in the manifest or on the disk."""
    plain = posixpath.normpath(name.replace("\\", "/"))
    forms = (plain, as_typed(name), unicodedata.normalize("NFD", plain))
    return next((form for form in forms if os.path.lexists(base / form)), plain)


def _read_listed(
    base: Path, names: tuple[str, ...], field: str, manifest_file: Path | None
) -> dict[str, bytes]:
    files = {}
    for index, name in enumerate(_on_disk(base, name) for name in names):
        try:
            files[name] = read_file(base / name, "file", MAX_FILE_BYTES)
        except InputError as error:
            place = field if field == "predicates" else f"{field}[{index}]"
            raise InputError(error.code, f"{manifest_file}: `{place}` names {error.message}") from None
    return files


def _files_below(base: Path) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise InputError("unreadable-file", f"{error.filename}: {error.strerror}. Make it readable.")

    for folder, folders, names in os.walk(base, onerror=refuse):
        folders[:] = sorted(name for name in folders if not _NOT_SEALED.fullmatch(name))
        if linked := [name for name in folders if os.path.islink(os.path.join(folder, name))]:
            problem = f"{os.path.join(folder, linked[0])}: a link to a folder cannot be sealed."
            raise InputError("unreadable-file", f"{problem} Copy its files in.")
        for name in sorted(names):
            if not _NOT_SEALED.fullmatch(name):
                yield os.path.relpath(os.path.join(folder, name), base)
