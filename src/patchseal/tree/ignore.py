"""Which paths are content: the tracked ones, and the untracked ones that the ignore rules leave.

A task freezes each repository's rules as one file, so that later edits to them hide nothing.
"""

import os
import posixpath
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import IO

from patchseal.tree.files import read_file
from patchseal.tree.git import Git, names
from patchseal.tree.workspace import Workspace

IgnoreRules = Mapping[str, bytes]
"""By the path of the repository from the root, which is "" for the workspace itself."""

CACHES = (
    "__pycache__",
    "*.py[co]",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".hypothesis",
    ".coverage",
    ".tox",
    ".nox",
    ".DS_Store",
)
DEPENDENCIES = (".venv", "node_modules")
NEVER_CONTENT = tuple(f"--exclude={pattern}" for pattern in CACHES + DEPENDENCIES)
MAX_RULES_BYTES = 1 << 20
_PERSONAL_SETTINGS = b"/.claude/settings.local.json"


def flatten(files: Mapping[str, bytes]) -> bytes:
    """The `.gitignore` files of several folders, by folder, as one file for the root that means the same."""
    rules = []
    for folder in sorted(files, key=lambda name: (name.count("/") + bool(name), name)):
        for line in files[folder].removeprefix(b"\xef\xbb\xbf").split(b"\n"):
            line = line.removesuffix(b"\r")
            if line.strip() and not line.startswith(b"#"):
                rules.append(_anchored(line, folder) + b"\n")
    return b"".join(rules)


def rules_on_disk(workspace: Workspace) -> dict[str, bytes]:
    """The rules that git would apply now, also in submodules. Virtual environments count as ignored."""
    git = workspace.git
    wanted = (".gitignore", "pyvenv.cfg", ".gitmodules")
    listed = git.run(
        *("ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard", *NEVER_CONTENT),
        *("--exclude=!.gitignore", "--", *(f":(glob)**/{name}" for name in wanted)),
    )
    files, environments = {}, b""
    rules: dict[str, bytes] = {}
    for line in names(listed):
        folder, name = posixpath.split(line[2:])
        if name == ".gitignore" and not (git.root / line[2:]).is_symlink():
            files[folder] = _read(git.root / line[2:])
        elif name == "pyvenv.cfg" and folder and line.startswith("?"):
            environments += b"/" + _literal(folder) + b"/\n"
    for path in submodule_paths(git):
        if nested := Workspace.at(git.root / path):
            rules |= {posixpath.join(path, key).rstrip("/"): v for key, v in rules_on_disk(nested).items()}
    personal = [_read(_excludes_file(git, None)), _read(workspace.common_folder / "info" / "exclude")]
    rules[""] = b"".join(flatten({"": text}) for text in personal) + flatten(files) + environments
    return rules


def user_rules(workspace: Workspace) -> bytes:
    """The user's global rules, which a patch cannot have written, and the one that `install` adds."""
    own = _read(workspace.common_folder / "info" / "exclude").splitlines()
    installed = b"%s\n" % _PERSONAL_SETTINGS if _PERSONAL_SETTINGS in own else b""
    return flatten({"": _read(_excludes_file(workspace.git, ("system", "global", "command")))}) + installed


def submodule_paths(git: Git) -> list[str]:
    if not (git.root / ".gitmodules").is_file():
        return []
    staged = names(git.run("ls-files", "-z", "--stage"))
    return [line.split("\t", 1)[1] for line in staged if line.startswith("160000")]


def _anchored(rule: bytes, folder: str) -> bytes:
    if not folder:
        return rule
    negation, pattern = (b"!", rule[1:]) if rule.startswith(b"!") else (b"", rule)
    at_any_depth = b"/" not in pattern.rstrip(b" ").rstrip(b"/")
    return negation + b"/" + _literal(folder) + (b"/**/" if at_any_depth else b"/") + pattern.lstrip(b"/")


def _literal(path: str) -> bytes:
    return re.sub(rb"([\\*?\[])", rb"\\\1", os.fsencode(path)).replace(b"\n", b"?")


def _excludes_file(git: Git, scopes: tuple[str, ...] | None) -> Path:
    # Asked for one scope by name, git would follow no `[include]`, and read only one of the user's two files.
    found = git.ask("config", "-z", "--show-scope", "--type=path", "--get-all", "core.excludesFile") or ""
    fields = found.split("\0")[:-1]
    named = zip(fields[0::2], fields[1::2], strict=True)
    configured = next((path for scope, path in reversed(list(named)) if not scopes or scope in scopes), None)
    settings = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return git.root / configured if configured else Path(settings, "git", "ignore")


def _read(path: Path) -> bytes:
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return b""
    return read_file(path, "file of ignore rules", MAX_RULES_BYTES)


def begin_listing(git: Git, rules: bytes) -> Callable[[], bytes]:
    """Starts git, so that the caller can work meanwhile. The result is NUL-terminated paths.

    A nested repository is listed as one path, with a slash at its end if it is untracked.
    """
    return _begin(git, rules, "--cached", "--others")


def tracked_paths(git: Git) -> list[str]:
    return names(git.run("ls-files", "-z", "--cached"))


def untracked_paths(git: Git, rules: bytes) -> list[str]:
    return names(_begin(git, rules, "--others")())


def tracked_but_ignored(git: Git, rules: bytes) -> list[str]:
    return names(_begin(git, rules, "--cached", "--ignored")())


def untracked_folders(git: Git, rules: bytes) -> list[str]:
    """The outermost that hold no tracked file and that no rule names, empty ones too."""
    return [path for path in names(_begin(git, rules, "--others", "--directory")()) if path.endswith("/")]


def ignored_paths(git: Git, rules: bytes) -> list[str]:
    """Untracked paths that the rules ignore. A wholly ignored folder is one path, ending in a slash."""
    listed = sorted(names(_begin(git, rules, "--others", "--ignored", "--directory")()))
    outermost: list[str] = []
    for path in listed:
        if not (outermost and outermost[-1].endswith("/") and path.startswith(outermost[-1])):
            outermost.append(path)
    return outermost


def _begin(git: Git, rules: bytes, *selection: str) -> Callable[[], bytes]:
    # git takes the size of a rules file from stat, so a pipe will not do.
    with _nameless_file() as file:
        file.write(rules)
        file.seek(0)
        process = git.spawn(
            "ls-files", "-z", *selection, "--exclude-from=/dev/stdin", *NEVER_CONTENT, stdin=file
        )
    return lambda: git.finish(process)


def _nameless_file() -> IO[bytes]:
    if hasattr(os, "memfd_create"):
        return open(os.memfd_create("rules"), "w+b")
    import tempfile

    return tempfile.TemporaryFile()
