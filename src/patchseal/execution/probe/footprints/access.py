"""Noticing the files that code opens, looks for or lists, and the processes that it starts."""

from __future__ import annotations

import os
import sys

from . import children, marks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType, FrameType
    from typing import Any

    from .recorder import Recorder

# Held from before any test runs, since tests replace these.
_getcwd, _normpath, _readlink, _fsdecode = os.getcwd, os.path.normpath, os.readlink, os.fsdecode
_access = os.access
_WRITES = os.O_WRONLY | os.O_RDWR
_REPLACES = os.O_WRONLY | os.O_TRUNC | os.O_EXCL
_NEVER_INPUT = ("/proc/", "/sys/", "/dev/")
_CACHES = frozenset({"__pycache__", ".pytest_cache", ".hypothesis", ".coverage"})
_TEXT_TOOLS = ("grep", "egrep", "fgrep", "rg", "cat", "head", "tail", "wc", "diff", "cmp")
_SHELL_SYNTAX = frozenset("|;&$`<>\n")
_SETTINGS = (".toml", ".cfg", ".ini")
_MOST_PATHS_REMEMBERED = 100_000
_MOST_STEPS = 1000
_IMPORT_SYSTEM = (
    *("importlib._bootstrap", "importlib._bootstrap_external", "importlib.metadata", "importlib_metadata"),
    *("_frozen_importlib", "_frozen_importlib_external"),
)


class Access:
    """Nothing here may raise an error or change a result: it runs in the midst of the code under test."""

    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        self.names: dict[str, tuple[str, ...]] = {}
        self.written: set[str] = set()
        self.tracer: Any = None
        self.scratch = recorder.folder.rpartition("/")[0] + "/"
        self.probe = __file__.rsplit("/", 3)[0]

    def install(self) -> None:
        handlers: dict[str, Callable[..., None]] = {
            "open": self.opened,
            "exec": self.executed,
            "function.__new__": self.made_function,
            "sqlite3.connect": self.connected,
            **dict.fromkeys(("os.listdir", "os.scandir"), self.listed),
            **dict.fromkeys(("os.link", "os.rename", "os.symlink", "ctypes.dlopen"), self.used),
            **dict.fromkeys(("subprocess.Popen", "os.posix_spawn", "os.exec"), self.started),
            **dict.fromkeys(("os.system", "pty.spawn"), self.started_by_shell),
            **dict.fromkeys(("os.fork", "os.forkpty"), self.forked),
        }

        def audit(event: str, arguments: tuple[Any, ...]) -> None:
            if event in handlers:
                try:
                    handlers[event](*arguments)
                except Exception:
                    self.recorder.note(marks.PROCESS)

        sys.addaudithook(audit)
        # These raise no audit event.
        for name in ("stat", "lstat", "access"):
            real = getattr(os, name)
            watched = _Watched(real, self.looked_for)
            setattr(os, name, watched)
            for feature in ("fd", "dir_fd", "follow_symlinks", "effective_ids"):
                supported = getattr(os, f"supports_{feature}")
                if real in supported:
                    supported.add(watched)
            # Before Python 3.11, pathlib holds on to the functions that it finds when it is imported.
            accessor = getattr(sys.modules.get("pathlib"), "_NormalAccessor", None)
            if getattr(accessor, name, None) is real:
                setattr(accessor, name, watched)

    def opened(self, file: Any, _: Any, flags: int) -> None:
        paths = self.paths_of(file)
        if not paths or _is_loading_a_module():
            return
        if paths[0].endswith(_SETTINGS) and self.recorder.is_between_tests() and _is_finding_settings():
            return
        if flags & _WRITES:
            self.written.update(paths)
            self.note(marks.WRITTEN, paths)
        if not flags & _REPLACES and (not paths[0].endswith(".py") or self.counts()):
            for path in paths:
                if path[:1] != "/" or path not in self.written:
                    self.recorder.note(marks.READ + path)
            is_data = paths[0][:1] != "/" and not paths[0].endswith(".py")
            if is_data and self.recorder.is_asked_through_a_library():
                self.recorder.note_for_all(marks.READ + paths[0])
            self.note_opener(paths)

    def connected(self, database: Any) -> None:
        if isinstance(database, str) and database.startswith("file:"):
            database = database[5:].partition("?")[0]
        if database not in ("", ":memory:"):
            self.used(database)

    def used(self, file: Any, *_: Any) -> None:
        if self.counts():
            self.note(marks.READ, paths := self.paths_of(file))
            self.note_opener(paths)

    def note_opener(self, paths: tuple[str, ...]) -> None:
        if paths and paths[0][:1] != "/" and self.recorder.watched(opener := self.recorder.asker()):
            self.note(f"{marks.OPENED_BY}{opener}//", paths)

    def looked_for(self, file: Any, call: str) -> None:
        paths = self.paths_of(file)
        if paths and paths[0][:1] != "/" and self.counts():
            # The answer holds the size, and `linecache` asks before it serves a text that it has kept.
            tells_content = call == "stat" and self.recorder.is_in_test()
            self.note(marks.READ if tells_content else marks.LOOKED_FOR, paths)

    def listed(self, folder: Any) -> None:
        # What the import system would find in a folder is worked out from the names of new files.
        if _caller(3) not in _IMPORT_SYSTEM and self.counts():
            self.note(marks.LISTED, self.paths_of("." if folder is None else folder))

    def executed(self, code: CodeType) -> None:
        """Code of the tree that has no marks in it: a script, or a module that another loader compiled."""
        file = getattr(code, "co_filename", "<")
        path = None if file[:1] == "<" or marks.ENTER in code.co_names else self.recorder.source_path(file)
        if path is None or not path.endswith(".py"):
            return
        self.recorder.note(marks.SCRIPT + path)
        if _caller(3) in (*_IMPORT_SYSTEM, "_pytest.assertion.rewrite"):
            self.recorder.note_for_all(marks.SCRIPT + path)
        elif self.recorder.watched(path) and sys.gettrace() in (None, self.tracer):
            self.tracer = self.trace
            sys.settrace(self.tracer)

    def made_function(self, code: CodeType) -> None:
        """A decorator such as typeguard's compiles a function anew from its source, without marks."""
        is_unmarked = "<" not in code.co_name and not marks.of_code(code)
        if is_unmarked and (path := self.recorder.source_path(code.co_filename)):
            self.recorder.note_for_all(marks.SCRIPT + path)

    def trace(self, frame: FrameType, event: str, _: Any) -> Any:
        watched = self.recorder.watched(self.recorder.source_path(frame.f_code.co_filename) or "")
        if event == "line" and frame.f_lineno in watched:
            self.recorder.note(watched[frame.f_lineno])
        return self.tracer if watched else None

    def stop_tracing(self) -> None:
        if self.tracer is not None and sys.gettrace() is self.tracer:
            sys.settrace(None)

    def started(self, program: Any, words: Any, *more: Any) -> None:
        if sys._getframe(2).f_code.co_name == "_posix_spawn":
            return  # `subprocess` has told of it already.
        if _fsdecode(program).rpartition("/")[2].startswith(("python", "pypy")):
            self.tell(children.EXPECTED)
        elif arguments := _given_to_a_text_tool([_fsdecode(word) for word in words]):
            if self.recorder.asker() != marks.LIBRARY and self.counts():
                self.recorder.note(marks.TEXT_TOOL)
                for word in (word for word in arguments if _access(word, os.R_OK)):
                    self.note(marks.READ, self.paths_of(word))
        else:
            self.started_by_shell(words)
            # Outside the probe's reach, a command that the project installs looks like any other program.
            is_unseen = more[-1] is not None and self.probe not in str(more[-1].get("PYTHONPATH"))
            if is_unseen and _is_beside_python(_fsdecode(program)):
                self.tell(children.MENTIONS_PYTHON)

    def started_by_shell(self, command: Any) -> None:
        self.tell(children.OTHER_PROGRAM)
        if "python" in str(command):
            self.tell(children.MENTIONS_PYTHON)

    def forked(self) -> None:
        self.tell(children.EXPECTED)

    def tell(self, word: str) -> None:
        if self.recorder.asker() != marks.LIBRARY and self.counts():
            self.recorder.tell_of_process(word)

    def counts(self) -> bool:
        """Between tests the runner walks the tree and reads sources for itself, which is nobody's input."""
        return not self.recorder.is_between_tests() or self.recorder.is_asked_by_a_hook_of_the_project()

    def note(self, kind: str, paths: tuple[str, ...]) -> None:
        for path in paths:
            if path[:1] != "/":
                self.recorder.note(kind + path)

    def paths_of(self, file: Any) -> tuple[str, ...]:
        """The path as marks name it, and that of a link's target. Those in the tree come first."""
        if not isinstance(file, (str, bytes, os.PathLike)):
            return ()
        full = _fsdecode(file)
        if full[:1] != "/":
            full = f"{_getcwd()}/{full}"
        known = self.names.get(full)
        if known is None:
            if len(self.names) > _MOST_PATHS_REMEMBERED:
                self.names.clear()
            known = self.names[full] = self.resolved(full)
        return known

    def resolved(self, full: str) -> tuple[str, ...]:
        recorder = self.recorder
        below = recorder.relative(full)
        if below.startswith((*_NEVER_INPUT, self.scratch)) or not _CACHES.isdisjoint(below.split("/")):
            return ()
        if "\0" in full or (full.endswith((".py", ".pyc")) and recorder.is_library(full)):
            return ()
        paths = {recorder.relative(_normpath(full)), recorder.relative(self.real_path(full))}
        return tuple(sorted(paths, key=lambda path: path[:1] == "/"))

    def real_path(self, file: str) -> str:
        """As `os.path.realpath`, through calls that no test can have replaced."""
        pending, real = (file if file[:1] == "/" else f"{_getcwd()}/{file}").split("/")[::-1], ""
        for _ in range(_MOST_STEPS):
            if not pending:
                break
            name = pending.pop()
            if name in ("", ".", ".."):
                real = real.rpartition("/")[0] if name == ".." else real
                continue
            try:
                target = _readlink(f"{real}/{name}")
            except OSError:
                real = f"{real}/{name}"
            else:
                real = "" if target[:1] == "/" else real
                pending += target.split("/")[::-1]
        return real or "/"


class _Watched:
    """Stands in for a builtin of `os`. Unlike a function, it becomes no method of a class that holds it."""

    def __init__(self, real: Any, notice: Callable[[Any, str], None]) -> None:
        self.__wrapped__ = real
        self.__name__ = self.__qualname__ = real.__name__
        self.__doc__ = real.__doc__
        self.__module__ = "os"
        self._notice = notice

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        try:  # noqa: SIM105
            self._notice(arguments[0] if arguments else options.get("path"), self.__name__)
        except Exception:
            pass
        return self.__wrapped__(*arguments, **options)

    def __reduce__(self) -> str:
        return str(self.__name__)


def _given_to_a_text_tool(words: list[str]) -> list[str]:
    if words[:2] == ["/bin/sh", "-c"] and len(words) == 3 and _SHELL_SYNTAX.isdisjoint(words[2]):
        words = words[2].split()
    return words[1:] if words and words[0].rpartition("/")[2] in _TEXT_TOOLS else []


def _is_beside_python(program: str) -> bool:
    return _access(f"{sys.executable.rpartition('/')[0]}/{program.rpartition('/')[2]}", os.X_OK)


def _caller(depth: int) -> str:
    """The module of the code that many frames above this function."""
    try:
        return str(sys._getframe(depth).f_globals.get("__name__"))
    except ValueError:
        return ""


def _is_finding_settings() -> bool:
    """pytest takes only its own section from such a file, and the choice of tests compares that itself."""
    return "_pytest.config.findpaths" in map(_caller, range(4, 9))


def _is_loading_a_module() -> bool:
    """`pkgutil.get_data` reads through the loader too, and is called from elsewhere."""
    return _caller(4) in _IMPORT_SYSTEM and _caller(5).startswith((*_IMPORT_SYSTEM, "patchseal_probe."))
