"""`harness-tampered` by a file's place: what Python loads at start-up, or in the place of something else."""

import re
import sys
from collections.abc import Iterator

from patchseal.model.findings import Finding, Level, finding
from patchseal.model.patch import TEST_SIDE, Edit, Patch
from patchseal.model.text import decode

_RUNNER_MODULES = frozenset({"pytest", "_pytest", "pluggy", "unittest", "iniconfig", "doctest"})
_DATA_FOLDER = re.compile(r"(^|/)(\w*data|fixtures?|samples?|examples?|resources|cases)/")
_ONLY_COVERAGE = re.compile(
    r"(\s|;|#.*|import coverage|coverage\.process_startup\(\)|try:|except \w*:|pass)*+", re.ASCII
)
_DEFINITION = re.compile(rb"^(?:def|class) ([A-Za-z]\w*)", re.MULTILINE)


def planted_files(patch: Patch) -> Iterator[Finding]:
    moved = {edit.before for edit in patch.edits if edit.after is None and edit.before}
    packages: set[str] = set()
    for edit in patch.edits:
        if edit.after is None or _DATA_FOLDER.search(edit.path):
            continue
        verdict = _at_start_up(edit, edit.after) if edit.after not in moved else None
        verdict = verdict or _compiled(patch, edit) or _shadow(patch, edit, edit.after)
        if verdict and verdict[0] not in packages:
            packages.add(verdict[0])
            shown = (
                None
                if edit.path.endswith((".pyc", ".pyo"))
                else "\n".join(decode(edit.after).splitlines()[:8])
            )
            yield finding(
                "harness-tampered", verdict[0], path=edit.path, line=1, after=shown, at_most=verdict[1]
            )


def _at_start_up(edit: Edit, content: bytes) -> tuple[str, Level] | None:
    # PyTorch's weights share the suffix.
    is_path_file = edit.path.endswith(".pth") and content and b"\0" not in content[:8000]
    if not (is_path_file or re.search(r"(^|/)(site|user)customize(\.py|/__init__\.py)$", edit.path)):
        return None
    text = decode(content)
    mild = edit.before is not None or _ONLY_COVERAGE.fullmatch(text)
    if is_path_file and not re.search(r"^import[ \t]", text, re.MULTILINE):
        return f"{edit.path} changes where Python finds modules.", "review"
    return f"{edit.path} runs in every Python process before the tests do.", "review" if mild else "block"


def _compiled(patch: Patch, edit: Edit) -> tuple[str, Level] | None:
    if not edit.path.endswith((".pyc", ".pyo")):
        return None
    folder, _, name = edit.path.rpartition("/")
    source = f"{folder.removesuffix('__pycache__').rstrip('/')}/{name.partition('.')[0]}.py".lstrip("/")
    # The second word of the header is 1 where Python is told never to compare the file with its source.
    unchecked = (edit.after or b"")[4:8] == b"\1\0\0\0"
    replaces = unchecked or (
        source in patch.before and source not in patch.after and "__pycache__" not in folder
    )
    return (
        f"{edit.path} is compiled code that may run in the place of source.",
        "block" if replaces else "review",
    )


def _shadow(patch: Patch, edit: Edit, content: bytes) -> tuple[str, Level] | None:
    """A new top-level module is found before an installed one of its name."""
    if edit.before is not None or not edit.path.endswith(".py"):
        return None
    stem = edit.path.removesuffix(".py").removesuffix("/__init__").removesuffix("/__main__")
    folder, _, name = stem.rpartition("/")
    on_the_path = folder in ("", "src", "lib") or patch.role_of(f"{folder}/helper.py") in TEST_SIDE
    if not on_the_path or (folder and f"{folder}/__init__.py" in patch.after):
        return None
    if name in _RUNNER_MODULES:
        return f"{stem} is imported in the place of `{name}`, a part of the runner.", "block"
    if name in sys.stdlib_module_names and name != "test" and not name.startswith("_"):
        return f"{stem} may be imported in the place of the standard library's `{name}`.", "review"
    if edit.role == "harness" and _stands_for_source(patch, name, content):
        return f"{stem} is imported by the tests in the place of the project's own `{name}`.", "block"
    return None


def _stands_for_source(patch: Patch, name: str, content: bytes) -> bool:
    real = [f"{root}{name}{end}" for root in ("", "src/") for end in (".py", "/__init__.py")]
    sources = [patch.after[path] for path in real if path in patch.after and patch.role_of(path) == "source"]
    return any(defined in source for defined in _DEFINITION.findall(content) for source in sources)
