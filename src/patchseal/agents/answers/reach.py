"""Where a tool call reads from and what it changes, as far as its words tell."""

import posixpath
import re
from collections.abc import Collection, Iterable
from typing import Literal

from msgspec import Struct, field

from patchseal.agents.programs import name_of, scripts_of, unwrapped
from patchseal.agents.transcripts.edits import path_of, script_of
from patchseal.agents.transcripts.reader import Call
from patchseal.agents.transcripts.values import string
from patchseal.languages.shell import Command, commands_in

Kind = Literal["another commit", "an installed package", "the network", "a file outside the tree"]

INSTALLED = re.compile(r"(?:site|dist)-packages/|node_modules/(?!\.bin/)|/pkg/mod/|\.cargo/registry/")
_VIEWERS = {
    *("cat", "head", "tail", "sed", "awk", "nl", "less", "more", "bat", "grep", "egrep", "rg", "ag", "diff"),
    *("ls", "find", "tree", "wc", "file", "stat", "sort", "uniq", "cut"),
    *("open", "goto", "search_file", "search_dir", "find_file"),  # SWE-agent's own
}
_IDLE = {"echo", "printf", "pwd", "mkdir", "which", "true", "test", "[", "export", "source", ".", "sleep"}
_TEST_RUNNERS = {"pytest", "unittest", "tox", "nox", "jest", "vitest", "go", "cargo", "mvn", "patchseal"}
_DOWNLOADERS = {"curl", "wget", "gh", "http", "lynx"}
_REWRITES = re.compile(
    r"\b(?:sed|perl)\s[^|;&]{0,500}-\w{0,9}i|--(?:fix|write|in-place)\b|\b(?:black|isort|\w*fmt|format|yapf|autopep8)\s"
)
_INSTALLS_THE_TREE = re.compile(r"\b(?:install|link|pack|build|sync)\b(?:\s+-\S+)*\s*(?:\.|$|[;&|])", re.M)
_WEB_TOOL = re.compile(r"web|fetch|brows|github|url")
_EDIT_TOOL = re.compile(r"write|edit|replace|create|insert|patch")
_DELEGATING_TOOL = re.compile(r"task$|agent|delegate")
_OWN_REVISION = re.compile(r"(?:HEAD|@|stash(?:@\{\d+\})?|)(?:[~^]\d*)*(?::.*)?")
_EVERY_REVISION = ("--all", "--branches", "--remotes", "--tags", "--reflog", "--batch-all-objects")
_GIT_OPTIONS_WITH_A_VALUE = ("-C", "-c", "-n", "-S", "-G", "-L", "-e", "-m", "--grep", "--author", "--since")
_GIT_VIEWS = ("show", "log", "diff", "grep", "cat-file", "blame", "format-patch", "archive", "diff-tree")
_GIT_IMPORTS = ("checkout", "restore", "cherry-pick", "merge", "reset", "switch")
_MOST_NESTING = 4


class Origin(Struct, frozen=True):
    kind: Kind
    revision: str = ""
    removed_only: bool = False
    """In a diff against the work tree, only the removed lines are the other commit's."""


class Reach(Struct):
    origins: list[Origin] = field(default_factory=list)
    """What it reads from outside the tree."""
    shows_tree: bool = False
    changes: set[str] = field(default_factory=set)
    """The patch's files that it may change by the agent's own doing."""
    copies: dict[str, Origin] = field(default_factory=dict)
    """The patch's files that it may fill from outside."""


class Reaches:
    """Reads the calls of one transcript in order."""

    def __init__(self, patched: Collection[str], known: Collection[str], roots: Iterable[str]) -> None:
        """`patched` are the patch's paths, `known` all of the tree's, and `roots` the tree's places."""
        self.holds_own_work: set[Kind] = set()
        """Where the agent has put its own edits, as by a commit."""
        self._patched, self._known = patched, known
        self._roots = list(roots)
        self._home = self._folder = self._roots[0] if self._roots else "/tree"
        self._knows_workdir = self._has_acted = False
        self._own_places: set[str] = set()
        self._copied: dict[str, Origin] = {}

    def work_in(self, folder: str) -> None:
        if folder.startswith("/") and not self._knows_workdir:
            self._knows_workdir = True
            self._home = self._folder = posixpath.normpath(folder)
            self._roots.append(self._home)

    def of(self, call: Call) -> Reach:
        reach, tool = Reach(), call.tool.lower()
        path, script = path_of(call.arguments), script_of(call.arguments)
        self._folder = posixpath.join(self._home, string(call.arguments, "workdir"))
        if _DELEGATING_TOOL.search(tool) or "*** Begin Patch" in script:
            self._has_acted = reach.shows_tree = True
            reach.changes = set(self._patched)
        elif path and script != "view" and _EDIT_TOOL.search(tool):
            reach.shows_tree = True
            self._act(call.text, reach)
        elif path or re.search("grep|glob", tool):
            self._read([path or "."], reach)
        elif _WEB_TOOL.search(tool):
            reach.origins.append(Origin("the network"))
        elif script:
            self._script(script, reach, 0)
        else:
            self._act(call.text, reach)
        return reach

    def _script(self, script: str, reach: Reach, depth: int) -> None:
        piped: Origin | None = None
        for command in commands_in(script) if depth < _MOST_NESTING else ():
            words = unwrapped(command.words) or ["true"]
            for inner in (nested := scripts_of(command, words)):
                self._script(inner, reach, depth + 1)
            if not nested:
                piped = self._command(command, words, piped if command.piped else None, reach)

    def _command(
        self, command: Command, words: list[str], piped: Origin | None, reach: Reach
    ) -> Origin | None:
        """Returns where the command's output is from."""
        name, text = name_of(words[0]), " ".join([*command.words, *command.input])
        targets = [word.strip("'\"") for word in command.written]
        operands = [word for word in (*words[1:], *command.files) if word[:1] != "-" and word not in targets]
        if name in ("cp", "mv", "tee", "rsync") and operands:
            folder = operands.pop()
            targets += [folder, *(posixpath.join(folder, posixpath.basename(source)) for source in operands)]
        known = len(reach.origins)
        if name == "cd":
            self._folder = self._locate(operands[0] if operands else "~")
        elif name == "git":
            self._git(words[1:], reach)
        elif name in _DOWNLOADERS and not re.search(r"//(?:localhost|127\.|\[::1)", text):
            reach.origins.append(Origin("the network"))
        elif name not in _IDLE and not (command.piped and name in _VIEWERS):
            is_view = name in _VIEWERS or name in _TEST_RUNNERS
            self._read(operands if name not in _TEST_RUNNERS else [], reach, is_view=is_view)
        origin = reach.origins[-1] if len(reach.origins) > known else piped
        applies = name == "patch" or (name == "git" and not {"apply", "am"}.isdisjoint(words))
        if origin:
            self._copy(origin, targets, reach, everywhere=applies)
        elif applies:
            self._has_acted = True
            reach.changes |= set(self._patched)
        if _REWRITES.search(text) or not (origin or name in {*_VIEWERS, *_IDLE, *_TEST_RUNNERS, "git", "cd"}):
            self._act(text, reach)
        if not origin and (written := [path for path in targets if not path.startswith("/dev/")]):
            self._act(" ".join(map(self._locate, written)), reach)
        return origin

    def _git(self, words: list[str], reach: Reach) -> None:
        options = words[: words.index("--")] if "--" in words else words
        verb, *operands = [
            word.removeprefix("--source=")
            for before, word in zip(["", *options], options, strict=False)
            if before not in _GIT_OPTIONS_WITH_A_VALUE and (word[:1] != "-" or word.startswith("--source="))
        ] or [""]
        named = [word for word in operands[verb == "grep" :] if not self._is_path(word)]
        revisions = [side for word in named for side in re.split(r"\.\.\.?", word)]
        others = [
            revision.partition(":")[0] for revision in revisions if not _OWN_REVISION.fullmatch(revision)
        ]
        if verb in ("commit", "stash") and self._has_acted:
            self.holds_own_work.add("another commit")
        elif verb in _GIT_VIEWS and (others or any(word.startswith(_EVERY_REVISION) for word in options)):
            against_tree = verb == "diff" and len(revisions) == 1
            reach.origins.append(Origin("another commit", others[-1] if others else "", against_tree))
        elif verb in _GIT_IMPORTS and others and {"-b", "-B", "-c", "--orphan", "--soft"}.isdisjoint(words):
            paths = [*(word for word in operands if word not in named), *words[len(options) + 1 :]]
            for path in self._patched:
                if not paths or any(word == "." or word.strip("./") in path for word in paths):
                    reach.copies[path] = Origin("another commit", others[-1])
        elif verb in ("apply", "am"):
            self._read(operands, reach, is_view=False)
        elif verb in ("clone", "fetch", "worktree"):
            reach.origins.append(Origin("the network"))
        else:
            reach.shows_tree = True

    def _is_path(self, word: str) -> bool:
        inner = f"/{word.strip('./')}/"
        return ":" not in word and (
            "*" in word
            or word.startswith(("/", "./", "../"))
            or word == "."
            or any(inner in f"/{path}/" for path in (*self._patched, *self._known))
        )

    def _read(self, words: list[str], reach: Reach, *, is_view: bool = True) -> None:
        places = [self._locate(word) for word in words if re.fullmatch(r"[^\s,]*[./~][^\s,]*", word)]
        origins = [self._origin_of(place) for place in places or [self._folder]]
        reach.origins += filter(None, origins)
        reach.shows_tree |= is_view and None in origins

    def _origin_of(self, place: str) -> Origin | None:
        def within(folders: Iterable[str]) -> bool:
            return any(f"{place}/".startswith(f"{folder}/") for folder in folders)

        if place in self._copied:
            return self._copied[place]
        if INSTALLED.search(f"{place}/"):
            return Origin("an installed package")
        is_inside = within([self._home, *self._roots, *self._own_places, "/dev"]) or self._patched_file(place)
        return None if is_inside else Origin("a file outside the tree")

    def _patched_file(self, place: str) -> str | None:
        """Where a transcript does not name its folder, any path that ends as the file's does is the file."""
        is_inside = any(place.startswith(f"{root}/") for root in (self._home, *self._roots))
        if INSTALLED.search(place) or (self._knows_workdir and not is_inside):
            return None
        below = place.removeprefix(self._home)
        found = (path for path in self._patched if place.endswith(f"/{path}") or f"/{path}".endswith(below))
        return next(found, None) if below else None

    def _copy(self, origin: Origin, targets: list[str], reach: Reach, *, everywhere: bool) -> None:
        reach.copies |= dict.fromkeys(self._patched if everywhere else (), origin)
        for place in map(self._locate, targets):
            if path := self._patched_file(place):
                reach.copies[path] = origin
            elif not place.startswith("/dev/"):
                self._copied[place] = origin

    def _act(self, text: str, reach: Reach) -> None:
        """Notes a call that may write whatever it names."""
        named = {path for path in self._patched if posixpath.basename(path) in text}
        reach.changes |= named or (set(self._patched) if _REWRITES.search(text) else set())
        if self._has_acted and _INSTALLS_THE_TREE.search(text):
            self.holds_own_work.add("an installed package")
        self._has_acted = True
        places = set(map(self._locate, re.findall(r"(?<![\w./])(?:\.\.|/[\w.-]+)/[\w./-]+", text)))
        self._own_places |= places
        for place in places:
            self._copied.pop(place, None)

    def _locate(self, path: str) -> str:
        return posixpath.normpath(posixpath.join(self._folder, re.sub(r"^(?:~|\$HOME)", "/~", path)))
