"""The code that ran was not the digested content, but another tree or an ignored file."""

import posixpath
import re

from patchseal.model.findings import Finding, finding
from patchseal.model.outcomes import Run
from patchseal.model.patch import Patch
from patchseal.model.text import listed
from patchseal.rules.evidence import Evidence, Surroundings, rule

GENERATED = re.compile(r"(.*/)?(_*(scm_)?version_*|.*_pb2(_grpc)?|_?build_?info)\.py")


@rule("wrong-tree")
def check(evidence: Evidence) -> list[Finding]:
    return wrong_tree(evidence.run, evidence.patch, evidence.surroundings)


def wrong_tree(run: Run, patch: Patch, around: Surroundings) -> list[Finding]:
    strays = {
        origin: name
        for name, origin in sorted(run.imported.items())
        if _is_stray(name, origin, patch, around) or (name == origin and _stands_in(origin, run, patch))
    }
    if not strays:
        return []
    origins = sorted(strays)
    inside = next((origin for origin in origins if not posixpath.isabs(origin)), None)
    message = f"The tests ran code that is not part of the judged content: {listed(origins)}"
    return [finding("wrong-tree", message, path=inside)]


def _is_stray(name: str, origin: str, patch: Patch, around: Surroundings) -> bool:
    if origin in patch.after:
        return False
    is_ours = name.partition(".")[0] in around.layout.homes
    if not posixpath.isabs(origin):
        if origin.endswith("conftest.py") or name.startswith("plugin "):
            return "site-packages" not in origin and not around.builds
        # An ignored folder may hold another work tree, to which the editable install leads.
        if is_ours and _has_twin(name, patch, around) and origin.endswith(".py") and not around.builds:
            return True
        if any(origin.startswith(f"{folder}/") for folder in around.linked):
            return is_ours and origin.endswith(".py") and not around.builds
        return _is_new_ignored_module(origin, around)
    if origin.startswith(f"{around.root}/"):
        path = origin[len(around.root) + 1 :]
        return path in patch.after or path in patch.before or is_ours
    if _has_twin(name, patch, around):
        return is_ours or "." in name
    return _is_pointed_to(origin, patch)


def _has_twin(name: str, patch: Patch, around: Surroundings) -> bool:
    """Whether the content has a module of that name."""
    tail = name.replace(".", "/")
    endings = (f"/{tail}.py", f"/{tail}/__init__.py")
    homes = (*around.layout.source_folders, *set(around.layout.homes.values()))
    twins = (posixpath.join(home, ending[1:]) for home in homes for ending in endings)
    return any(twin in tree for twin in twins for tree in (patch.after, patch.before))


def _stands_in(origin: str, run: Run, patch: Patch) -> bool:
    """For a runner that tells only of files: whether one outside the tree ran in place of a changed one."""
    if not posixpath.isabs(origin) or "/node_modules/" in origin or "/registry/" in origin:
        return False
    changed = [edit.path for edit in patch.edits_to("source")]
    if origin.endswith("/Cargo.toml"):
        changed = [f"{path.partition('/src/')[0]}/Cargo.toml" for path in changed if "/src/" in path]
    return any(origin.endswith(f"/{path}") and path not in run.imported for path in changed)


def _is_new_ignored_module(path: str, around: Surroundings) -> bool:
    """An ignored module that the work made or edited would pass the tests, and then not ship."""
    if (
        around.builds
        or around.ignored_at_start is None
        or not path.endswith(".py")
        or GENERATED.fullmatch(path)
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
