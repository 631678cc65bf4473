"""The tests used an ignored build product whose source has changed."""

import posixpath
import re

from patchseal.model.findings import Finding, finding
from patchseal.model.patch import TEST_SIDE, Patch
from patchseal.model.text import listed
from patchseal.rules.evidence import Evidence, Surroundings, rule

_NATIVE_SOURCE = re.compile(r".*\.(c|cc|cpp|cxx|h|hh|hpp|pyx|pxd|pxi|rs|f|f90|cu|zig)")
_NATIVE_PRODUCT = re.compile(r".*\.(so|pyd|dylib|node)")
_TRANSPILED = re.compile(r".*\.[cm]?tsx?")


@rule("stale-build")
def check(evidence: Evidence) -> list[Finding]:
    run, patch, around = evidence.run, evidence.patch, evidence.surroundings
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
