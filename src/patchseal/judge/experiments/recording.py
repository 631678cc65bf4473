"""Telling the probe what to watch while the tests run, and reading what it saw."""

import contextlib
import itertools
import json
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from patchseal.execution.probe.calls import PLAN_FILE, RECORD_FILE
from patchseal.judge.experiments import earlier
from patchseal.judge.experiments.classes import changed_constructors
from patchseal.judge.experiments.earlier import Event
from patchseal.languages.python.changes import changes_in, functions_in, names_bound_by, names_in
from patchseal.languages.python.syntax import Function, last_name
from patchseal.model.measurements import Caught, Place
from patchseal.model.patch import TEST_SIDE, Patch

MAX_EVENT_BYTES = 32 << 20
_MOST_FUNCTIONS = 400
_MOST_CALLS = 400
_SMALL_CALL_BYTES = 1000
# These compile a function anew, and would refuse or lose the statement that records a call.
_COMPILERS = (
    "jit",
    "njit",
    "vectorize",
    "guvectorize",
    "cfunc",
    "compile",
    "kernel",
    "stencil",
    "typechecked",
)

_T = TypeVar("_T")


class RecordedCall(Struct, frozen=True):
    function: int
    test: str
    is_entry: bool
    data: str


class _Receiver(Struct, frozen=True):
    function: int
    data: str


class _Reached(Struct, frozen=True):
    function: int
    test: str


class _Uncopied(Struct, frozen=True):
    function: int
    reason: str


class _Python(Struct, frozen=True):
    executable: str
    path: tuple[str, ...]
    django: str = ""


class Recording:
    """A refactoring also needs the functions that name a changed constant, and objects of changed classes."""

    def __init__(self, patch: Patch, *, is_refactor: bool = False) -> None:
        self._patch = patch
        self._is_refactor = is_refactor
        changes = changes_in(patch)
        self.users = _users_of_constants(patch) if is_refactor else {}
        self.constructors = list(changed_constructors(patch)) if is_refactor else []
        self.functions = [*(changes.new | self.users), *self.constructors]
        self.handlers = list(changes.handlers)
        self._watched = [
            (place.path, place.line if number < _MOST_FUNCTIONS and not _is_compiled(node) else 0)
            for number, (place, node) in enumerate((changes.new | self.users).items())
        ]
        self._watched += [(place.path, 0) for place in self.constructors]
        self._was_heard = False
        self._events: dict[str, list[Event]] = {}

    @contextlib.contextmanager
    def during(self, scratch: Path) -> Iterator[None]:
        """Records the run whose scratch folder this is."""
        if not self.functions and not self.handlers:
            yield
            return
        patch = self._patch
        plan = {
            "functions": self._watched,
            "handlers": [(place.path, place.line) for place in self.handlers],
            "wants_receivers": self._is_refactor,
            "test_files": [p for p in patch.after if p.endswith(".py") and patch.role_of(p) in TEST_SIDE],
        }
        (scratch / PLAN_FILE).write_text(json.dumps(plan))
        yield
        self._was_heard |= (scratch / RECORD_FILE).exists()
        for name, lines in events_in(scratch / RECORD_FILE).items():
            self._events.setdefault(name, []).extend(lines)

    def join_earlier(self, folder: Path, reused: Collection[str]) -> None:
        """Takes from `folder` what the tests that did not run showed before, and keeps the whole there."""
        if not self.functions and not self.handlers:
            return
        # Numbers and lines change from one check to the next, and names do not.
        names = {"function": _names(self.functions), "handler": _names(self.handlers)}
        subjects = {f"{key} {name}": {key: at} for key in names for at, name in enumerate(names[key])}
        subjects["process"] = {}
        fresh: dict[str, list[Event]] = {name: [] for name in subjects}
        by_number = {tuple(number.items()): name for name, number in subjects.items()}
        for event in itertools.chain(*self._events.values()):
            number = tuple((key, event[key]) for key in names if type(event.get(key)) is int)
            fresh.get(by_number.get(number, ""), []).append(event)
        self._was_heard |= bool(reused)
        self._events = {}
        for name, events in earlier.joined(folder, fresh, reused).items():
            for event in events:
                self._events.setdefault(str(event.get("event")), []).append(event | subjects[name])

    @property
    def caught(self) -> tuple[Caught, ...]:
        found = decoded(self._events, "caught", Caught)
        return tuple(each for each in found if 0 <= each.handler < len(self.handlers))

    def calls(self, first: Collection[str]) -> list[RecordedCall]:
        """Distinct calls, spread over functions and tests, with those of the tests `first` ahead."""
        ranked, counts = {}, dict[object, int]()
        # Small calls are the quick ones. Under xdist the tests come in any order.
        found = sorted(
            decoded(self._events, "call", RecordedCall),
            key=lambda each: (each.test not in first, len(each.data) // _SMALL_CALL_BYTES, each.test),
        )
        for each in found:
            if each.data not in ranked and 0 <= each.function < len(self.functions):
                group = (each.function, each.is_entry, each.test in first)
                counts[group] = counts.get(group, 0) + 1
                ranked[each.data] = ((each.test not in first, not each.test, counts[group]), each)
        return [each for _, each in sorted(ranked.values(), key=lambda pair: pair[0])[:_MOST_CALLS]]

    def receivers(self, method: Place) -> list[str]:
        """A few objects of its class: the one with the most behind it, one with little, and one between."""
        owner = (method.path, method.name.rpartition(".")[0])
        kin = {
            at for at, each in enumerate(self.functions) if (each.path, each.name.rpartition(".")[0]) == owner
        }
        seen = {each.data for each in decoded(self._events, "receiver", _Receiver) if each.function in kin}
        found = sorted(seen, key=lambda data: (len(data), data))
        return list(dict.fromkeys([found[-1], found[0], found[len(found) // 2]])) if found else []

    @property
    def executable(self) -> str | None:
        """The interpreter that ran the tests."""
        return next((each.executable for each in decoded(self._events, "python", _Python)), None)

    @property
    def import_folders(self) -> list[str]:
        seen = decoded(self._events, "python", _Python)
        return list(dict.fromkeys(folder for each in reversed(seen) for folder in each.path))

    @property
    def django_settings(self) -> str:
        return next((each.django for each in decoded(self._events, "python", _Python) if each.django), "")

    def reasons(self) -> dict[int, str]:
        """For each function, what would be to blame if it had no call."""
        usual = (
            "no test calls it in the runner's process" if self._was_heard else "this runner records no calls"
        )
        found = dict.fromkeys(range(len(self.functions)), usual)
        found |= {
            number: "its calls were not recorded"
            for number, (_, line) in enumerate(self._watched)
            if not line
        }
        for each in decoded(self._events, "reached", _Reached):
            found[each.function] = "it cannot be called by its name"
        for uncopied in decoded(self._events, "uncopied", _Uncopied):
            found[uncopied.function] = f"its arguments cannot be copied: one is {uncopied.reason}"
        return found


def events_in(file: Path) -> dict[str, list[Event]]:
    """A channel's events by name, up to `MAX_EVENT_BYTES`. Tested code can write there too."""
    found: dict[str, list[Event]] = {}
    if file.is_file() and not file.is_symlink():
        with file.open("rb") as opened:
            for line in opened.read(MAX_EVENT_BYTES).splitlines():
                # Unlike msgspec's, this parser takes a lone surrogate, as a test's string may hold.
                with contextlib.suppress(ValueError, RecursionError, TypeError, KeyError):
                    event = json.loads(line)
                    found.setdefault(event["event"], []).append(event)
    return found


def decoded(events: dict[str, list[Event]], name: str, kind: type[_T]) -> list[_T]:
    found = []
    for event in events.get(name, ()):
        with contextlib.suppress(ValueError, RecursionError):
            found.append(msgspec.convert(event, kind, str_keys=True))
    return found


def _names(places: list[Place]) -> list[str]:
    counts, names = Counter[str](), []
    for place in places:
        counts[name := f"{place.path}::{place.name}"] += 1
        names.append(f"{name} {counts[name]}")
    return names


def _is_compiled(function: Function) -> bool:
    return any(last_name(decorator) in _COMPILERS for decorator in function.decorator_list)


def _users_of_constants(patch: Patch) -> dict[Place, Function]:
    changes = changes_in(patch)
    assigned = (node for node in changes.data if hasattr(node, "value"))
    names = {name for node in assigned for name in names_bound_by(node) if not name.startswith("__")}
    edited = {edit.path for edit in patch.edits}
    sources = (path for path in patch.after if path.endswith(".py") and patch.role_of(path) == "source")
    return {
        place: node
        for path in (sources if names else ())
        if path not in edited and any(name.encode() in patch.after[path] for name in names)
        for place, node in functions_in(path, patch.after[path]).items()
        if names & names_in(node)
    }
