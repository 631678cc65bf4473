"""The recorder of one process: it sorts the marks, as they come, into the scopes that are open.

Marks are kept for the process and not for the thread, so a thread's work counts for the test that is running.
A mark may go to more scopes than needed it, and never to fewer.
"""

from __future__ import annotations

import _thread
import builtins
import os
import sys
from _collections import defaultdict  # type: ignore[import-not-found]

from . import children, loading, marks
from .access import Access
from .caches import Caches
from .leftovers import Leftovers

TYPE_CHECKING = False
if TYPE_CHECKING:
    import ast
    from collections.abc import Collection
    from typing import Any

_TEST = "t:"
# What happens inside one of these is not passed on to the scopes around it.
_CLOSED = (_TEST, marks.MODULE, marks.COLLECTED)
_MOST_ENTRIES = 1000
_IMPORTING = ("importlib", "_frozen_importlib", "pkgutil", "patchseal_probe")
_RUNNERS = ("_pytest", "pluggy")
_BUILTINS = vars(builtins)
_other_threads = _thread._count
_NO_LINES: dict[int, str] = {}

_current: Recorder | None = None


def install(settings: dict[str, Any]) -> None:
    """Called by our `sitecustomize`, before any of the project's code is imported."""
    global _current
    _current = Recorder(settings)
    _current.install()


def lead() -> Recorder | None:
    """Makes this the process that runs tests. None if the run records no footprints."""
    if _current:
        _current.lead()
    return _current


def mark_tree(tree: ast.Module, source: bytes, file: str) -> None:
    """For code that compiles one of the project's modules itself: call it before `compile`."""
    if _current and (path := _current.source_path(file)):
        loading.instrument_tree(_current, tree, source, path)


class Recorder:
    def __init__(self, settings: dict[str, Any]) -> None:
        self.root: str = settings["root"]
        self.folder: str = settings["folder"]
        self.bytecode: str = settings["bytecode"]
        self.bytecode_tag: str = settings["tag"]
        self._watched: dict[str, dict[int, str]] = settings["watched"]
        own = [sys.prefix, sys.base_prefix, *(f"{self.root}/{path}" for path in settings["linked"])]
        self._libraries = tuple(f"{path}/" for path in own if not f"{self.root}/".startswith(f"{path}/"))
        self._sources: dict[str, str | None] = {}
        self._hits: Any = defaultdict(type(None))
        self._around_calls: Any = self._hits
        self._in_calls: dict[str, Any] = defaultdict(lambda: defaultdict(type(None)))
        self._calls: list[tuple[str, Any]] = []
        self._entries: dict[str, int] = defaultdict(int)
        self._busy: set[str] = set()
        """Functions that threads call too often to follow. Each gets every mark until the next test."""
        self._children: children.Children | None = None
        self._scopes: dict[str, set[str]] = {marks.SESSION: set()}
        self._open: list[str] = []  # The innermost is first.
        self._numbers: dict[str, int] = defaultdict(lambda: len(self._numbers))
        self._sets: dict[tuple[int, ...], int] = defaultdict(lambda: len(self._sets))
        self._tests: dict[str, int] = {}
        self._access = Access(self)
        self._caches = Caches(self)
        self.leftovers = Leftovers(self.root)

    def install(self) -> None:
        _BUILTINS.update({marks.HITS: self._hits, marks.ENTER: self.enter, marks.LEAVE: self.leave})
        _BUILTINS.update({marks.CALL: self.call, marks.RETURN: self.returned})
        if children.VARIABLE in os.environ:
            self._follow(os.environ[children.VARIABLE])
        os.register_at_fork(after_in_child=self._after_fork)
        for module in list(sys.modules.values()):
            if path := self.source_path(_file_of(module) or "<"):
                self.note(marks.SCRIPT + path)
        loading.install(self)
        self._caches.install()
        self._access.install()

    def lead(self) -> None:
        if self._children is None:
            self._scopes[marks.SESSION].update(self._hits)
            # Some were imported before anybody watched.
            self._scopes[marks.SESSION].update(marks.IMPORT + name for name in sys.modules if "." not in name)
            self._use(defaultdict(type(None)))
            self._children = children.Children(f"{self.folder}/{os.urandom(8).hex()}.children")
            os.environ[children.VARIABLE] = self._children.file

    def note(self, mark: str) -> None:
        self._hits[mark]

    def note_for_all(self, mark: str) -> None:
        """For what lasts as long as the process: in a child, that is one test."""
        self._scopes[marks.SESSION].add(mark)
        if isinstance(self._hits, children.Reports):
            self._hits[mark]

    def enter(self, scope: str) -> None:
        """Until `leave`, marks count for this scope too. Those around it get its name as a mark."""
        self._hits[scope]
        if scope.startswith(marks.MODULE) and self._is_imported_by_a_library(sys._getframe(1).f_back):
            self.note_for_all(marks.HANDED_ON + scope[2:])
        if not isinstance(self._hits, children.Reports):
            if self._is_a_pause(scope):
                self.leftovers.pause()
            self._flush(scope)
            self._scopes.setdefault(scope, set())
            self._open.insert(0, scope)

    def leave(self, scope: str) -> None:
        if scope in self._open and not isinstance(self._hits, children.Reports):
            self._flush(scope)
            # With threads and coroutines, it need not be the last one entered.
            self._open.remove(scope)
            if self._is_a_pause(scope):
                self.leftovers.resume()

    def call(self, scope: str) -> None:
        """A quicker `enter`, for a function that may run millions of times. Its marks are sorted later."""
        if scope in self._busy:
            self._hits[scope]
        elif _other_threads() or self._children is None:
            self.enter(scope)
            self._entries[scope] += 1
            if self._entries[scope] > _MOST_ENTRIES:
                self._busy.add(scope)
        else:
            self._hits[scope]
            self._calls.append((scope, self._hits))
            self._hits = _BUILTINS[marks.HITS] = self._in_calls[scope]

    def returned(self, scope: str) -> None:
        if self._calls and self._calls[-1][0] == scope:
            self._hits = _BUILTINS[marks.HITS] = self._calls.pop()[1]
        elif scope in self._open:
            self.leave(scope)

    def begin_test(self) -> None:
        if self._hits or not self._tests:
            self._flush(_TEST)
        self._entries.clear()
        self._busy.clear()
        self._scopes[_TEST] = set()
        self._open.insert(0, _TEST)
        self.leftovers.begin()

    def end_test(self, test: str, also: Collection[str] = ()) -> None:
        """`also` are further marks of the test, such as those of the shared fixtures that it used."""
        self._access.stop_tracing()
        self._note_other_threads()
        self.leave(_TEST)
        if not self._calls:
            self._in_calls.clear()  # Each flush looks at them all.
        footprint = self._scopes[_TEST]
        footprint.update(also, self.leftovers.end(also))
        if test in self._tests:
            names, known = list(self._numbers), list(self._sets)[self._tests[test]]
            footprint.update(names[number] for number in known)
        self._tests[test] = self._number_of(footprint)

    def save(self) -> None:
        """Writes all footprints to the run's folder."""
        import json

        self._flush(marks.SESSION)
        files = map(_file_of, list(sys.modules.values()))
        if any(file.endswith(".so") and "/lib-dynload/" not in file for file in files):
            self._scopes[marks.SESSION].add(marks.NATIVE)
        scopes = {name: self._number_of(found) for name, found in list(self._scopes.items()) if name != _TEST}
        saved = {
            "marks": list(self._numbers),
            "sets": list(self._sets),
            "tests": self._tests,
            "scopes": scopes,
        }
        with open(f"{self.folder}/{os.getpid()}.json", "w", encoding="ascii") as file:
            file.write(json.dumps(saved, separators=(",", ":")))

    def tell_of_process(self, word: str) -> None:
        line = self._hits if isinstance(self._hits, children.Reports) else self._children
        if line is not None:
            line.send(word)
        else:
            self.note(marks.PROCESS)

    def watched(self, path: str) -> dict[int, str]:
        """A mark for each line of this file on which a watched statement begins."""
        return self._watched.get(path, _NO_LINES)

    def is_between_tests(self) -> bool:
        return not self._open and not isinstance(self._hits, children.Reports)

    def is_in_test(self) -> bool:
        return not any(scope.startswith(marks.MODULE) for scope in self._open) and bool(self._open)

    def relative(self, file: str) -> str:
        """From the root, for a path in the tree."""
        return file[len(self.root) + 1 :] if f"{file}/".startswith(f"{self.root}/") else file

    def is_library(self, file: str) -> bool:
        below = f"/{self.relative(file)}"
        return "/site-packages/" in below or "/dist-packages/" in below or file.startswith(self._libraries)

    def source_path(self, file: str) -> str | None:
        """The path from the root of a file of the project's own code; None for any other."""
        if file in self._sources:
            return self._sources[file]
        path = None
        if file[:1] != "<" and not self.is_library(file):
            real = self._access.real_path(file)
            path = None if self.is_library(real) or self.relative(real) == real else self.relative(real)
        if file[:1] in ("/", "<"):
            self._sources[file] = path
        return path

    def asker(self) -> str:
        """Whose code wants what is happening now: a file of the project, `LIBRARY` or `RUNNER`."""
        frame: Any = sys._getframe(1)
        while frame is not None:
            code = frame.f_code
            if path := self.source_path(code.co_filename):
                return path
            is_import = code.co_name == "<module>" and frame.f_globals.get("__name__") != "__main__"
            if is_import and self.is_library(code.co_filename):
                return marks.LIBRARY
            frame = frame.f_back
        return marks.RUNNER

    def is_asked_by_project(self) -> bool:
        return self.asker() not in (marks.LIBRARY, marks.RUNNER)

    def is_asked_by_a_hook_of_the_project(self) -> bool:
        """Quicker between tests, where the stack above the nearest hook is the runner's own."""
        frame: Any = sys._getframe(1)
        while frame is not None and frame.f_code.co_name != "_multicall":
            if self.source_path(frame.f_code.co_filename):
                return self.is_asked_by_project()
            frame = frame.f_back
        return False

    def is_asked_through_a_library(self) -> bool:
        """Whether code that may keep what it reads, such as a template loader, acts for the project."""
        frame: Any = sys._getframe(1)
        while frame is not None and not self.source_path(frame.f_code.co_filename):
            if self._is_of_a_library(frame) or frame.f_globals.get("__name__") == "gettext":
                return self.is_asked_by_project()
            frame = frame.f_back
        return False

    def _is_imported_by_a_library(self, frame: Any) -> bool:
        while frame is not None and str(frame.f_globals.get("__name__")).startswith(_IMPORTING):
            frame = frame.f_back
        return frame is not None and self._is_of_a_library(frame)

    def _is_of_a_library(self, frame: Any) -> bool:
        file, package = frame.f_code.co_filename, str(frame.f_globals.get("__name__")).partition(".")[0]
        return "-packages/" in file and self.is_library(file) and package not in _RUNNERS

    def _is_a_pause(self, scope: str) -> bool:
        return self._open[:1] == [_TEST] and scope.startswith((marks.SHARED, marks.MODULE))

    def _note_other_threads(self) -> None:
        """A function that began in an earlier test may be serving this one."""
        for frame in sys._current_frames().values() if _other_threads() else ():
            each: Any = frame
            while each is not None:
                if mark := marks.of_code(each.f_code):
                    self.note(mark)
                each = each.f_back

    def _flush(self, scope: str) -> None:
        """Hands out the marks so far. `scope` is about to open or close."""
        found = _drained(self._around_calls)
        for function, hits in list(self._in_calls.items()):
            if hits:
                self._scopes.setdefault(function, set()).update(more := _drained(hits))
                found += more
        # A caching function may be called millions of times, so it waits for the scope around it.
        filled: list[str] = []
        if not scope.startswith(marks.FUNCTION):
            used, filled = self._caches.take()
            found += (*used, *(self._children.take() if self._children else ()))
        for name in list(self._busy):
            self._scopes.setdefault(name, set()).update(found)
        for name in self._open[:]:
            self._scopes[name].update(found)
            if name.startswith(_CLOSED):
                break
        else:
            name = marks.SESSION
            self._scopes[name].update(found)
        for cache in filled:
            self._scopes.setdefault(cache, set()).update(self._scopes[name])

    def _number_of(self, footprint: set[str]) -> int:
        return self._sets[tuple(sorted(map(self._numbers.__getitem__, list(footprint))))]

    def _follow(self, file: str) -> None:
        self._use(children.Reports(file))
        self._children = None

    def _after_fork(self) -> None:
        line = self._hits if isinstance(self._hits, children.Reports) else self._children
        if line is not None:
            self._follow(line.file)

    def _use(self, hits: Any) -> None:
        self._hits = self._around_calls = _BUILTINS[marks.HITS] = hits
        self._calls.clear()


def _drained(hits: Any) -> list[str]:
    found = []
    try:
        # One at a time, so that none is lost that another thread adds meanwhile.
        while hits:
            found.append(hits.popitem()[0])
    except KeyError:
        pass
    return found


def _file_of(module: Any) -> str:
    try:
        # Ordinary attribute access would wake lazy modules.
        return str(object.__getattribute__(module, "__dict__").get("__file__") or "")
    except AttributeError:
        return ""
