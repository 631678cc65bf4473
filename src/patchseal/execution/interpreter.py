"""The project's Python, and a digest of what a result depends on besides the content."""

import glob
import json
import os
import shutil
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from patchseal.model.digests import sha256
from patchseal.tree.workspace import Workspace

# They differ from one shell to the next, and no test depends on them.
_VOLATILE = ("_", "OLDPWD", "PWD", "SHLVL", "COLUMNS", "LINES", "PYTEST_CURRENT_TEST", "PATCHSEAL_RUN")
# npm, pnpm and Yarn each write one of these whenever they install.
_NODE_INSTALLS = (".package-lock.json", ".modules.yaml", ".yarn-state.yml", ".yarn-integrity")
_DATED = ("-info", ".pth", ".py", *_NODE_INSTALLS)


class Installation(Struct, frozen=True):
    executable: str
    folders: tuple[str, ...]
    """All that it reads its own library and its packages from."""
    user_base: str


def find_python(root: Path, folder: str, variables: Mapping[str, str]) -> str | None:
    """The active virtual environment's, else that of `.venv` here or in the main checkout, else PATH's."""
    beside = [place / ".venv" for place in _places(root, folder)]
    for environment in filter(None, [variables.get("VIRTUAL_ENV"), *beside]):
        if found := shutil.which("python", path=os.path.join(environment, "bin")):
            return os.path.abspath(found)
    path = variables.get("PATH", os.defpath)
    found = shutil.which("python", path=path) or shutil.which("python3", path=path)
    return found and os.path.abspath(found)


def _places(root: Path, folder: str) -> list[Path]:
    """Where a project's packages may be installed, the nearest first."""
    workspace = Workspace.at(root)
    main = workspace.main_checkout if workspace else None
    return [place for top in (root, *([main.root] if main else [])) for place in (top / folder, top)]


def installation_of(python: str, cwd: Path) -> Installation:
    """Asks the interpreter itself, since `python` may be a version manager's shim."""
    script = "[sys.executable, [sys.prefix, sys.base_prefix, *sys.path], site.getuserbase()]"
    if answer := _asked(python, cwd, script):
        executable, folders, user_base = answer
        return Installation(executable, tuple(folders), user_base)
    return Installation(python, (str(Path(python).parent.parent),), "")


def module_origins(python: str, cwd: Path, names: Iterable[str]) -> dict[str, str | None]:
    """Where the interpreter, left to itself, finds each top-level module. Finding one does not run it."""
    script = f"{{name: getattr(importlib.util.find_spec(name), 'origin', None) for name in {list(names)!a}}}"
    return _asked(python, cwd, script) or {}


def compiles(source: bytes, python: str, version: str) -> bool:
    """Without a warning, if that interpreter has this version. None of `source` is run."""
    script = (
        "import sys, warnings; warnings.simplefilter('error'); "
        "compile(sys.stdin.buffer.read(), 'module', 'exec'); print(sys.version.split()[0])"
    )
    try:
        command = [python, "-I", "-S", "-c", script]
        answer = subprocess.run(command, input=source, capture_output=True, timeout=60, check=True)
    except (OSError, subprocess.SubprocessError):
        return False
    return answer.stdout.split() == [version.encode()]


def _asked(python: str, cwd: Path, expression: str) -> Any:
    """Its value in that interpreter, or None. No file in `cwd` can stand in for a module."""
    script = (
        f"import sys; del sys.path[0]; import importlib.util, json, site; print(json.dumps({expression}))"
    )
    try:
        answer = subprocess.run(
            [python, "-B", "-c", script], cwd=cwd, capture_output=True, timeout=60, check=True
        )
        return json.loads(answer.stdout.splitlines()[-1])
    except (OSError, subprocess.SubprocessError, ValueError, IndexError):
        return None


def packages_digest(python: str | None, root: Path, folder: str) -> str:
    """Changes when a package is installed, removed or upgraded."""
    places = [f"{place}/node_modules" for place in _places(root, folder)]
    if python:
        prefix = Path(python).parent.parent
        # A version manager keeps its interpreters beside the folder of its shims.
        for pattern in (
            "lib*/python*/*-packages",
            "local/lib/python*/*-packages",
            "versions/*/lib/*/*-packages",
        ):
            places += glob.glob(f"{glob.escape(str(prefix))}/{pattern}")
    listed = [
        (
            place,
            name,
            os.lstat(f"{place}/{name}").st_mtime_ns if name.endswith(_DATED) else 0,
        )
        for place in places
        if os.path.isdir(place)
        for name in sorted(os.listdir(place))
        if name != "__pycache__" and (name in _NODE_INSTALLS or not name.startswith("."))
    ]
    return sha256(ascii((python, listed)).encode())


def variables_digest(variables: Mapping[str, str]) -> str:
    return sha256(ascii(sorted(item for item in variables.items() if item[0] not in _VOLATILE)).encode())
