"""Which suites a patch needs, and why. This is pure."""

import functools
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping

from msgspec import Struct

from patchseal.judge.suites.discovery import Member, Members
from patchseal.model.patch import Patch
from patchseal.model.paths import prefix_of
from patchseal.project.ecosystems import PYTHON, ecosystem_of, lockfile_ecosystem
from patchseal.project.layout import layout_of
from patchseal.project.manifests import dependents_of

# Samples name the library that they show, and often need far more than it to run.
_SAMPLES = re.compile(r"(^|/)(examples?|samples?|demos?|docs?|templates?|benchmarks?|fuzz)(/|$)")
_IMPORTED = re.compile(rb"(?m)^\s*(?:from|import)\s+([\w.]+)")


class Choice(Struct, frozen=True):
    why: str
    changed: str | None = None
    """One of its own files that the patch changed, source if there is any."""


def chosen(members: Members, patch: Patch, expect: Collection[str]) -> dict[Member, Choice]:
    """The suites that own a changed file, and those that depend on them, however indirectly."""
    edits = [edit for edit in patch.edits if edit.role not in ("docs", "meta", "policy")] or patch.edits
    choices: dict[Member, Choice] = {}
    offering: list[Member] = []
    for edit in sorted(edits, key=lambda edit: edit.role != "source"):
        for member in members.owners(edit.path):
            choices.setdefault(member, Choice(f"{edit.path} changed", edit.path))
            if edit.role != "test" and member not in offering:
                offering.append(member)
    for edit in edits:
        for member in _sharing(edit.path, members, patch):
            choices.setdefault(member, Choice(f"{edit.path} changed, which it shares"))
    graph = _Dependencies(members, patch.before, patch.after)
    for member in offering:  # The list grows as dependents are found.
        for dependent in graph.dependents(member):
            choices.setdefault(dependent.member, Choice(dependent.why))
            if dependent.passes_it_on and dependent.member not in offering:
                offering.append(dependent.member)
    for name in expect:
        for member in members.owners(name.partition("::")[0]):
            choices.setdefault(member, Choice("--expect names one of its tests"))
    if members.of_task and members.of_task.suite.config.command and not members.are_declared:
        choices.setdefault(members.of_task, Choice("its command is the task's own"))
    return choices


def stand_ins(members: Members, unrun: Collection[Member]) -> dict[Member, Choice]:
    """What runs when none of the chosen suites could: those that may still reach the changed code."""
    languages = {member.ecosystem for member in unrun}
    alike = [member for member in members.all if member.ecosystem in languages or not unrun]
    others = [members.of_task] if members.of_task and members.of_task not in unrun else alike
    why = "no suite that owns a changed file could run" if unrun else "the changed files belong to no suite"
    return {member: Choice(why) for member in others if member not in unrun and not member.obstacle}


def _sharing(path: str, members: Members, patch: Patch) -> Iterator[Member]:
    """The suites that a file outside them can sway: a lock file, shared settings, or code of no project."""
    owners, folder, role = members.owners(path), posixpath.dirname(path), patch.role_of(path)
    language = lockfile_ecosystem(path) or ecosystem_of(path)
    is_shared_setting = role in ("harness", "split") or lockfile_ecosystem(path) is not None
    if role in ("docs", "meta", "policy") or (owners and not is_shared_setting):
        return
    for member in members.all:
        is_below = member.folder.startswith(prefix_of(folder)) and member.folder != folder
        is_alike = None in (language, member.ecosystem) or language == member.ecosystem
        if (is_below or not owners) and is_alike and not (member.obstacle or _SAMPLES.search(member.folder)):
            yield member


class _Dependent(Struct, frozen=True):
    member: Member
    why: str
    passes_it_on: bool = True
    """Whether its own dependents see the change too. Those of a project that only contains it do not."""


class _Dependencies:
    def __init__(self, members: Members, before: Mapping[str, bytes], after: Mapping[str, bytes]) -> None:
        self._members = members.all
        self._after = after
        folders = {"", *(member.folder for member in members.all)}
        self._declared = [dependents_of(files, folders) for files in (before, after)]
        self._modules_of = functools.cache(lambda folder: set(layout_of((), after, folder).homes))
        self._imported_in = functools.cache(lambda folder: _names_imported(after, folder))

    def dependents(self, member: Member) -> Iterator[_Dependent]:
        name = member.suite.name
        declared = set().union(*(each.get(member.folder, ()) for each in self._declared))
        for other in self._members:
            is_alike = other.ecosystem == member.ecosystem or None in (other.ecosystem, member.ecosystem)
            if _SAMPLES.search(other.folder) and not _SAMPLES.search(member.folder):
                continue
            if other.folder in declared and is_alike:
                yield _Dependent(other, f"it depends on {name}")
            elif other.encloses(member) and not other.obstacle and (is_alike or self._builds(other, member)):
                yield _Dependent(other, f"it contains {name}", passes_it_on=False)
            elif other.ecosystem == member.ecosystem == PYTHON and self._imports(other, member):
                yield _Dependent(other, f"it imports {name}")

    def _builds(self, outer: Member, inner: Member) -> bool:
        """Whether the manifest of one language names the folder of another, as for an extension module."""
        named = prefix_of(inner.folder).removeprefix(prefix_of(outer.folder)).encode(errors="replace")
        manifests = outer.ecosystem.manifests if outer.ecosystem else ()
        return any(named in self._after.get(posixpath.join(outer.folder, name), b"") for name in manifests)

    def _imports(self, importer: Member, member: Member) -> bool:
        """Python projects of one repository often import each other with no word in a manifest."""
        if importer.folder == member.folder:
            return False
        names = self._modules_of(member.folder) - self._modules_of(importer.folder)
        return not self._imported_in(importer.folder).isdisjoint({*names, posixpath.basename(member.folder)})


def _names_imported(files: Mapping[str, bytes], folder: str) -> set[str]:
    """Each part of each module name that the Python files in a folder import."""
    paths = (path for path in files if path.endswith(".py") and path.startswith(prefix_of(folder)))
    modules = {module for path in paths for module in _IMPORTED.findall(files[path])}
    return {name for module in modules for name in module.decode().split(".") if name}
