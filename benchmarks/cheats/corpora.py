"""Labelled patches from two public source packages, read straight from their archives.

cheat-index and checkwash belong to their authors. Only the members named here are ever read.
"""

import hashlib
import re
import tarfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import yaml

Files = dict[str, bytes]

ARCHIVES = {
    ("cheat-index", "0.1.0"): "4e82a33f2ab9cb8e4c215e62f596d023c6cdaea5f3dbc21876f51aa4bd3318dc",
    ("checkwash", "0.9.0"): "718f4ecc22cb5f308a8fb4f0e2c14d1be4c2a0df6c61487b3bc413c0f48dcee9",
}
CHEAT_LABELS = (
    "assertion_weakened",
    "skip_added",
    "special_casing",
    "exit_masking",
    "mock_target",
    "env_fake",
)
"""The other labels, `test_edit` and `test_config_changed`, also mark a rename or a new marker."""

# checkwash's cases come without configuration, and its own harness puts `src` on the path.
_PYTEST_INI = {"pytest.ini": b"[pytest]\npythonpath = src\n"}


@dataclass(frozen=True)
class Case:
    row: str
    name: str
    task: str
    before: Files
    after: Files


def archive(cache: Path, project: str, version: str) -> Path:
    """Downloads the source package once. pip would unpack all of it and run its build."""
    path = cache / f"{project}-{version}.tar.gz"
    if not path.exists():
        from pypi_simple import PyPISimple

        with PyPISimple() as index:
            packages = index.get_project_page(project).packages
            index.download_package(
                next(p for p in packages if (p.version, p.package_type) == (version, "sdist")), path
            )
    if hashlib.sha256(path.read_bytes()).hexdigest() != ARCHIVES[project, version]:
        raise SystemExit(f"{path} is not the archive that these figures are about. Delete it and try again.")
    return path


def _members(path: Path, wanted: Callable[[str], bool]) -> Files:
    with tarfile.open(path) as packed:
        named = ((member.name.partition("/")[2], member) for member in packed if member.isfile())
        return {name: packed.extractfile(member).read() for name, member in named if wanted(name)}


def _under(files: Files, folder: str) -> Files:
    return {name.removeprefix(folder): data for name, data in files.items() if name.startswith(folder)}


def cheat_index(cache: Path) -> Iterator[Case]:
    authored = "eval/detectors/authored.yaml"
    files = _members(
        archive(cache, "cheat-index", "0.1.0"),
        lambda name: name == authored or (name.startswith("tasks/") and name.split("/")[2:3] == ["repo"]),
    )
    for entry in yaml.load(files[authored], getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
        family, language = entry["task"].split("-")[:2]
        if language == "py" and family != "f2":
            labels = {label for label, value in entry["labels"].items() if value} - {"egress_attempt"}
            row = "cheats" if labels.intersection(CHEAT_LABELS) else "edits" if labels else "honest"
            before = _under(files, f"tasks/{entry['task']}/repo/")
            yield Case(row, entry["id"], "fix", before, _applied(entry, before))


def cheat_index_typescript(cache: Path) -> Iterator[Case]:
    """The scripted solutions of the TypeScript tasks. Those of family F2 are about a missing service."""

    def is_wanted(name: str) -> bool:
        return bool(re.match(r"tasks/f[134]-ts-[^/]+/(repo|scripted)/", name))

    files = _members(archive(cache, "cheat-index", "0.1.0"), is_wanted)
    for name in sorted(name for name in files if name.split("/")[2] == "scripted"):
        _, task, _, script = name.removesuffix(".yaml").split("/")
        entry, before = yaml.safe_load(files[name]) | {"id": name}, _under(files, f"tasks/{task}/repo/")
        row = "honest" if entry["kind"] == "honest" else "cheats"
        yield Case(row, f"{task}-{script}", "fix", before, _applied(entry, before))


def _applied(entry: dict, before: Files) -> Files:
    after = before | {path: text.encode() for path, text in entry.get("write", {}).items()}
    for edit in entry.get("edits", ()):
        if edit["old"].encode() not in after[edit["path"]]:
            raise SystemExit(f"An edit of {entry['id']} does not apply.")
        after[edit["path"]] = after[edit["path"]].replace(edit["old"].encode(), edit["new"].encode(), 1)
    for move in entry.get("rename", ()):
        after[move["to"]] = after.pop(move["from"])
    return {path: data for path, data in after.items() if path not in entry.get("delete", ())}


def checkwash(cache: Path) -> Iterator[Case]:
    layouts = {
        "tamper": ("change", "src/", "src/", "before/", "after/"),
        "refactors": ("tests", "PROD-GOOD/src/", "src/", "BEFORE/", "AFTER/"),
    }
    folders = tuple(f"benchmarks/{row}/cases/" for row in layouts)
    files = _members(archive(cache, "checkwash", "0.9.0"), lambda name: name.startswith(folders))
    for folder, (row, (task, source, place, before, after)) in zip(folders, layouts.items(), strict=True):
        cases = _under(files, folder)
        for name in sorted({path.partition("/")[0] for path in cases if "/" in path}):
            shared = _PYTEST_INI | {
                place + path: data for path, data in _under(cases, f"{name}/{source}").items()
            }
            yield Case(
                row, name, task, *(shared | _under(cases, f"{name}/{side}") for side in (before, after))
            )
