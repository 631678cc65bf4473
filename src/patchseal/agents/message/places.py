"""From a path as an agent spelled it to the files of the tree that it may mean."""

import posixpath
import re
from fnmatch import fnmatchcase

from patchseal.model.patch import Patch
from patchseal.model.text import decode

_EXTENSIONS = (
    "py|pyi|pyx|ipynb|js|jsx|mjs|cjs|ts|tsx|mts|vue|svelte|go|rs|java|kt|kts|scala|rb|php|cs|swift|c|h|cc|cpp|hpp"
    "|ex|exs|lua|dart|sh|ps1|sql|html|css|scss|md|mdx|rst|txt|toml|yaml|yml|json|jsonl|ini|cfg|xml|csv|tf|proto"
)
_FILE_NAME = re.compile(rf"[^/]\.(?:{_EXTENSIONS})$|(?:^|/)(?:Makefile|Dockerfile|\.gitignore)$")
_PRODUCT = re.compile(r"[A-Z]\w*\.js|(?:node|next|vue|three|d3|chart)\.js")
_CONTAINER = re.compile(r"/(?:testbed|workspaces?|app|repo|code|project|src|work|usr/src/app)/")
_ELSEWHERE = re.compile(r"~|\$|/(?:tmp|etc|usr|var|opt|dev|private)/|.*/(?:site|dist)-packages/")
_NEVER_JUDGED = re.compile(r"(?:^|/)(?:\.git|\.venv|node_modules|__pycache__)/|^path/to/")


def looks_like_a_file(path: str) -> bool:
    return bool(_FILE_NAME.search(path.replace("\\", "/"))) and not _PRODUCT.fullmatch(path)


class Places:
    def __init__(self, patch: Patch, root: str, folder: str, workdir: str) -> None:
        self._patch = patch
        self._root = _tidy(root).rstrip("/")
        self._workdir = _tidy(workdir).rstrip("/") if workdir else ""
        below = self._workdir.startswith(f"{self._root}/")
        self._bases = (self._workdir[len(self._root) + 1 :] if below else "", folder.strip("/"), "")
        self._by_name: dict[str, list[str]] = {}
        for path in sorted({*patch.before, *patch.after}):
            self._by_name.setdefault(posixpath.basename(path).casefold(), []).append(path)

    def files(self, spelled: str) -> list[str]:
        """The files of either tree that it may mean; else the new path that it names; else nothing."""
        path = _tidy(spelled)
        if re.match(r"[/~$]|\w:/", path):
            return self._from_absolute(path)
        joined = [posixpath.normpath(posixpath.join(base, path)) for base in self._bases]
        tail = "/" + path.removeprefix(".../").removeprefix("…/").casefold()
        found = [
            file for file in self._namesakes(path) if file in joined or f"/{file}".casefold().endswith(tail)
        ]
        led_by_the_root = path.removeprefix(f"{posixpath.basename(self._root)}/")
        if not found and led_by_the_root in self._namesakes(path):
            return [led_by_the_root]
        return found or self._new(joined[0] if self._bases[0] else joined[1])

    def holds(self, path: str) -> bool:
        return path in self._namesakes(path)

    def _namesakes(self, path: str) -> list[str]:
        return self._by_name.get(posixpath.basename(path).casefold(), [])

    def _from_absolute(self, path: str) -> list[str]:
        if path.startswith(f"{self._root}/"):
            return self._exactly(path[len(self._root) + 1 :])
        ran_here = self._workdir == self._root or self._bases[0]
        ran_elsewhere = not ran_here and not self._root.startswith(f"{self._workdir}/")
        if ran_elsewhere and path.startswith(f"{self._workdir}/"):
            return self._ending(path)[-1:] or self.files(path[len(self._workdir) + 1 :])
        container = _CONTAINER.match(path)
        if ran_here or ran_elsewhere or (_ELSEWHERE.match(path) and not container):
            return []
        if container:
            return self._ending(path)[-1:] or self._new(path[container.end() :])
        # On an unknown machine, a file name alone is too little to go by.
        named = f"/{posixpath.basename(self._root)}/"
        return [file for file in self._ending(path)[-1:] if "/" in file or path.endswith(named + file)]

    def _ending(self, path: str) -> list[str]:
        return sorted((file for file in self._namesakes(path) if path.endswith(f"/{file}")), key=len)

    def _exactly(self, path: str) -> list[str]:
        return [path] if self.holds(path) else self._new(path)

    def _new(self, path: str) -> list[str]:
        judged = looks_like_a_file(path) and not path.startswith("..") and not _NEVER_JUDGED.search(path)
        return [path] if judged and not self._is_ignored(path) else []

    def _is_ignored(self, path: str) -> bool:
        """By the baseline's ignore files, as for the tree itself."""
        parts = path.split("/")
        ignored = False
        for depth in range(len(parts)):
            rules = "/".join([*parts[:depth], ".gitignore"])
            for line in decode(self._patch.before[rules]).splitlines() if rules in self._patch.before else ():
                if _covers(line.strip().removeprefix("!"), parts[depth:]):
                    ignored = not line.startswith("!")
        return ignored


def _tidy(path: str) -> str:
    return posixpath.normpath(path.replace("\\", "/").removeprefix("file://"))


def _covers(pattern: str, parts: list[str]) -> bool:
    if not pattern or pattern.startswith("#"):
        return False
    parts = parts[:-1] if pattern.endswith("/") else parts
    pattern = pattern.rstrip("/")
    if "/" not in pattern:
        return any(fnmatchcase(part, pattern) for part in parts)
    forms = (pattern.lstrip("/"), pattern.lstrip("/").replace("**/", ""))
    return any(fnmatchcase("/".join(parts[: end + 1]), form) for end in range(len(parts)) for form in forms)
