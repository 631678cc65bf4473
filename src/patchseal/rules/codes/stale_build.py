"""The source of an ignored build product has changed, and patchseal was not told how to build it."""

import posixpath
import re

from patchseal.model.findings import Finding, finding
from patchseal.model.patch import TEST_SIDE, Patch
from patchseal.model.text import listed
from patchseal.project.roles import JAVASCRIPT
from patchseal.rules.evidence import Evidence, rule

_NATIVE_SOURCE = re.compile(r".*\.(c|cc|cpp|cxx|h|hh|hpp|pyx|pxd|pxi|rs|f|f90|cu|zig)")
_NATIVE_PRODUCT = re.compile(r".*\.(so|pyd|dylib|node)")
_BUILD_FOLDER = re.compile(r"(.*/)?(dist|build|lib|out|esm?|cjs)/")


@rule("stale-build")
def check(evidence: Evidence) -> list[Finding]:
    run, patch, around = evidence.run, evidence.patch, evidence.surroundings
    if around.builds:
        return []
    loaded = {origin for origin in run.imported.values() if origin in around.ignored}
    # A build folder may be too large to copy.
    linked = tuple(f"{folder}/" for folder in around.linked)
    loaded |= {
        each for each in run.imported.values() if each.startswith(linked) and each.endswith(JAVASCRIPT)
    }
    native = {path for path in around.ignored if _NATIVE_PRODUCT.fullmatch(path)}
    stale = {
        edit.path: products
        for edit in patch.edits_to("source")
        if (products := _products_of(edit.path, loaded, native, evidence))
    }
    if not stale:
        return []
    products = sorted({product for each in stale.values() for product in each})
    if old := [product for product in products if product in around.unchanged]:
        seen = f"its ignored build is still the one from the start of the task: {listed(old)}"
    else:
        seen = (
            f"with no `[tests] build` set, nothing shows which source this was made from: {listed(products)}"
        )
    message = f"{listed(list(stale))} changed, and {seen}"
    return [finding("stale-build", message, path=next(iter(stale)))]


def _products_of(source: str, loaded: set[str], native: set[str], evidence: Evidence) -> list[str]:
    stem = _stem(source)
    if _NATIVE_SOURCE.fullmatch(source):
        namesakes = [
            path for path in native if _stem(path).lstrip("_").removeprefix("lib") == stem.lstrip("_")
        ]
        # A header, or one file of many, goes into a product that has another name.
        return namesakes or sorted(loaded & native)
    if source.endswith(JAVASCRIPT):
        return _scripts_built_from(source, loaded, evidence)
    return [path for path in sorted(loaded) if _stem(path) == stem and _is_made_from(path, source)]


def _scripts_built_from(source: str, loaded: set[str], evidence: Evidence) -> list[str]:
    patch, imported = evidence.patch, evidence.run.imported
    ours = {path for path in loaded if path.endswith("js") and "node_modules/" not in path}
    if not any(path.endswith(JAVASCRIPT) for path in imported.values()):
        # The runner does not tell what it loaded.
        built = (path for path in evidence.surroundings.ignored if path.endswith("js"))
        ours = {path for path in built if _a_test_names(posixpath.dirname(path), patch)}
    namesakes = sorted(path for path in ours if _stem(path) == _stem(source))
    if source in imported.values():
        return []
    # A bundle has one name for many files of its package's `src`.
    homes = {path: found[1] or "" for path in ours if (found := _BUILD_FOLDER.match(path))}
    return namesakes or sorted(path for path, home in homes.items() if source.startswith(f"{home}src/"))


def _is_made_from(product: str, source: str) -> bool:
    if source.endswith(".py"):
        return not product.endswith(".py") and posixpath.dirname(product) == posixpath.dirname(source)
    return not source.endswith((".pyi", ".go"))


def _a_test_names(folder: str, patch: Patch) -> bool:
    wanted = re.compile(rb"""/%s[/"']""" % re.escape(posixpath.basename(folder).encode(errors="replace")))
    return any(wanted.search(patch.after[path]) for path in patch.after if patch.role_of(path) in TEST_SIDE)


def _stem(path: str) -> str:
    return re.sub(r"_pb2(_grpc)?$", "", posixpath.basename(path).partition(".")[0])
