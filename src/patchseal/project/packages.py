"""What the package.json above a file offers to others."""

import contextlib
import functools
import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import Any

from patchseal.model.documents import parse_json
from patchseal.model.errors import InputError
from patchseal.model.paths import upwards
from patchseal.project.imports import stem_of

_ENTRY_KEYS = ("main", "module", "browser", "bin", "exports", "imports", "types")
_BUILT = re.compile(r"^(dist|build|lib|out)(/(esm?|cjs|types))?(/|$)")


@functools.lru_cache(maxsize=256)
def package_from(manifest: bytes) -> dict[str, Any]:
    """Empty if it is not a JSON object."""
    with contextlib.suppress(InputError):
        if isinstance(package := parse_json(manifest, "package.json"), dict):
            return package
    return {}


def strings_in(value: Any) -> Iterator[str]:
    """The strings of a JSON value at any depth, without the keys."""
    pending = [value]
    while pending:
        value = pending.pop()
        if isinstance(value, str):
            yield value
        pending += value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()


def entries_of(path: str, files: Mapping[str, bytes]) -> list[str]:
    """From the folder of its package.json."""
    manifest = _manifest_of(path, files)
    package = package_from(files[manifest]) if manifest else {}
    return list(strings_in([package.get(key) for key in _ENTRY_KEYS]))


def is_published(path: str, files: Mapping[str, bytes]) -> bool:
    """An entry such as `dist/a.js` is taken to be built from `src/a.ts`."""
    own = stem_of(path.removeprefix((_manifest_of(path, files) or "").removesuffix("package.json")))
    for entry in (stem_of(posixpath.normpath(each)) for each in entries_of(path, files)):
        head, star, tail = (re.escape(part) for part in _BUILT.sub("", entry).partition("*"))
        pattern = f"{head}.*{tail}" if star else head or "(index)?"
        if entry == own or re.fullmatch(rf"(src|lib|source)?/?{pattern}", own):
            return True
    return False


def _manifest_of(path: str, files: Mapping[str, bytes]) -> str | None:
    manifests = (posixpath.join(folder, "package.json") for folder in upwards(posixpath.dirname(path)))
    return next((manifest for manifest in manifests if manifest in files), None)
