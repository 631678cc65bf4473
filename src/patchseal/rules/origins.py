"""Whether the code that ran was the digested content: not another tree, an ignored file or an old build."""

import posixpath
import re
from collections.abc import Collection, Mapping

from msgspec import Struct

from patchseal.model.findings import Finding, finding
from patchseal.model.outcomes import Run
from patchseal.model.patch import TEST_SIDE, Patch
from patchseal.model.text import listed
from patchseal.project.layout import Layout

_NATIVE_SOURCE = re.compile(r".*\.(c|cc|cpp|cxx|h|hh|hpp|pyx|pxd|pxi|rs|f|f90|cu|zig)")
_NATIVE_PRODUCT = re.compile(r".*\.(so|pyd|dylib|node)")
_GENERATED = re.compile(r"(.*/)?(_*(scm_)?version_*|.*_pb2(_grpc)?|_?build_?info)\.py")
_TRANSPILED = re.compile(r".*\.[cm]?tsx?")


class Surroundings(Struct, frozen=True):
    """What lay in the copy besides content."""

    root: str
    layout: Layout
    ignored: Mapping[str, str]
    """Ignored files that were copied along, with their digests."""
    linked: Collection[str]
    ignored_at_start: Mapping[str, str] | None
    builds: bool


def wrong_tree(run: Run, patch: Patch, around: Surroundings) -> list[Finding]:
    strays = {
        origin: name
        for name, origin in sorted(run.imported.items())
        if _is_stray(name, origin, patch, around)
    }
    if not strays:
        return []
    origins = sorted(strays)
    inside = next((origin for origin in origins if not posixpath.isabs(origin)), None)
    message = f"The tests ran code that is not part of the judged content: {listed(origins)}"
    return [finding("wrong-tree", message, path=inside)]


def stale_builds(run: Run, patch: Patch, around: Surroundings) -> list[Finding]:
    if around.builds:
        return []
    loaded = {origin for origin in run.imported.values() if origin in around.ignored}
    native = {path for path in around.ignored if _NATIVE_PRODUCT.fullmatch(path)}
    stale = {
        edit.path: products
        for edit in patch.edits_to("source")
        if (products := _products_of(edit.path, loaded, native, patch, around))
    }
    if not stale:
        return []
    products = sorted({product for each in stale.values() for product in each})
    message = f"{listed(list(stale))} changed, and the tests used an earlier build: {listed(products)}"
    return [finding("stale-build", message, path=next(iter(stale)))]


def _is_stray(name: str, origin: str, patch: Patch, around: Surroundings) -> bool:
    if origin in patch.after:
        return False
    is_ours = name.partition(".")[0] in around.layout.homes
    if not posixpath.isabs(origin):
        if origin.endswith("conftest.py") or name.startswith("plugin "):
            return "site-packages" not in origin and not around.builds
        if any(origin.startswith(f"{folder}/") for folder in around.linked):
            return is_ours and origin.endswith(".py") and not around.builds
        return _is_new_ignored_module(origin, around)
    if origin.startswith(f"{around.root}/"):
        path = origin[len(around.root) + 1 :]
        return path in patch.after or path in patch.before or is_ours
    tail = name.replace(".", "/")
    endings = (f"/{tail}.py", f"/{tail}/__init__.py")
    homes = (*around.layout.source_folders, *set(around.layout.homes.values()))
    twins = (posixpath.join(home, ending[1:]) for home in homes for ending in endings)
    if any(twin in tree for twin in twins for tree in (patch.after, patch.before)):
        return is_ours or "." in name
    return _is_pointed_to(origin, patch)


def _is_new_ignored_module(path: str, around: Surroundings) -> bool:
    """An ignored module that the work made or edited would pass the tests, and then not ship."""
    if (
        around.builds
        or around.ignored_at_start is None
        or not path.endswith(".py")
        or _GENERATED.fullmatch(path)
    ):
        return False
    return path in around.ignored and around.ignored[path] != around.ignored_at_start.get(path)


def _is_pointed_to(origin: str, patch: Patch) -> bool:
    """Whether the patch itself names the outside folder from which a module came."""
    folder = posixpath.dirname(origin.removesuffix("/__init__.py")).encode(errors="replace")
    spellings = [folder + end for end in (b'"', b"'", b'/"', b"/'")] + [origin.encode(errors="replace")]
    return any(
        text in (edit.after or b"") and text not in (edit.before or b"")
        for edit in patch.edits
        for text in spellings
    )


def _products_of(
    source: str, loaded: set[str], native: set[str], patch: Patch, around: Surroundings
) -> list[str]:
    stem = _stem(source)
    if _NATIVE_SOURCE.fullmatch(source):
        namesakes = [
            path for path in native if _stem(path).lstrip("_").removeprefix("lib") == stem.lstrip("_")
        ]
        # A header, or one file of many, goes into a product that has another name.
        return namesakes or sorted(loaded & native)
    if _TRANSPILED.fullmatch(source):
        built = [path for path in around.ignored if path.endswith("js") and _stem(path) == stem]
        return [path for path in built if _a_test_names(posixpath.dirname(path), patch)]
    return [path for path in sorted(loaded) if _stem(path) == stem and _is_made_from(path, source)]


def _is_made_from(product: str, source: str) -> bool:
    if source.endswith(".py"):
        return not product.endswith(".py") and posixpath.dirname(product) == posixpath.dirname(source)
    return not source.endswith(".pyi")


def _a_test_names(folder: str, patch: Patch) -> bool:
    wanted = f"/{posixpath.basename(folder)}/".encode(errors="replace")
    return any(wanted in patch.after[path] for path in patch.after if patch.role_of(path) in TEST_SIDE)


def _stem(path: str) -> str:
    return re.sub(r"_pb2(_grpc)?$", "", posixpath.basename(path).partition(".")[0])
