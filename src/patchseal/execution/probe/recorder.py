"""The recorder behind `calls.install`.

A watched function gains one statement at its top and no frame, so tracebacks and warnings are as they were.
"""

from __future__ import annotations

import ast
import binascii
import builtins
import contextlib
import dis
import functools
import os
import pickle
import sys
from collections import Counter
from collections.abc import Iterator
from types import CodeType, FrameType, FunctionType
from typing import Any, Union

from .arguments import MAX_PARTS, Built, Call, CannotCopy, Copier, Name, is_plain_default, name_of
from .channel import Channel
from .frameworks import django_settings
from .rewrite import FUNCTIONS, on_import, placed

Found = tuple[FunctionType, Union[Name, str]]

_HITS_A_TEST = 120
_INNER_CALLS_A_TEST = 4
_PARTS_A_FUNCTION = 40_000
_PARTS_IN_ALL = 200_000
_PARTS_A_CALL = 20
"""What a call counts for beside its arguments."""
_MOST_STEPS = 30
_MOST_OBJECTS = 500
_RECEIVERS_A_CLASS = 60
_MUTATORS = ("add", "append", "extend", "insert", "update")
_HANDLERS = (ast.ExceptHandler, ast.With, ast.AsyncWith, ast.Try, *FUNCTIONS)
_VARARGS, _VARKEYWORDS, _IS_FUNCTION = 4, 8, 1

# A function may outlive this process's built-ins, as when it is sent to another by value.
_PROLOGUE = "try: __patchseal_armed__[{0}] and __patchseal_hit__({0})\nexcept Exception: pass"
_REPORT = "try: __patchseal_handler__({0})\nexcept Exception: pass"
_dumps, _frame, _exception = pickle.dumps, sys._getframe, sys.exc_info


class Recorder:
    """`plan` has the `functions` and `handlers` to watch, each as a path and a line, and the `test_files`."""

    def __init__(self, root: str, plan: dict[str, Any], output: str) -> None:
        self.prefix = root + os.sep
        self.functions = {(path, line): number for number, (path, line) in enumerate(plan["functions"])}
        self.handlers = {(path, line): number for number, (path, line) in enumerate(plan["handlers"])}
        self.test_files = {self.prefix + path for path in plan["test_files"]}
        self.channel = Channel(output)
        self.test = ""
        # Sites past the changed functions are the other methods in their files.
        self.armed = [True] * len(plan["functions"])
        self.hits = [0] * len(self.armed)
        self.spent = [0] * len(self.armed)
        self.entries: dict[int, object] = {}
        self.worked_on: dict[int, int] = {}
        """By the id of its first argument, a changed function that one of the test's calls ran."""
        self.is_busy = False
        self.sent: set[Any] = set()
        self.histories: dict[int, tuple[type, Built]] = {}
        self.assigned: set[str] = set()
        self.wants_receivers = plan["wants_receivers"]
        self.kin: dict[int, int] = {}
        """For each method, the first changed one of its class."""
        self.receivers: Counter[int] = Counter()
        self.known: dict[CodeType, Found | None] = {}
        self.path: list[str] = []
        vars(builtins).update(
            __patchseal_armed__=self.armed, __patchseal_hit__=self.hit, __patchseal_handler__=self.on_handler
        )
        on_import(root, {path for path, _ in (*self.functions, *self.handlers)}, self.instrument)

    def begin(self, test: str) -> None:
        self.test = test
        self.armed[:] = [True] * len(self.armed)
        self.hits[:] = [0] * len(self.hits)
        self.entries.clear()
        self.worked_on.clear()
        self.assigned.clear()

    def instrument(self, path: str, tree: ast.Module) -> None:
        nodes = list(ast.walk(tree))
        methods = {id(each): node for node in nodes if isinstance(node, ast.ClassDef) for each in node.body}
        spans = [
            (node.lineno, node.end_lineno or 0, self.functions[path, node.lineno])
            for node in nodes
            if isinstance(node, FUNCTIONS) and (path, node.lineno) in self.functions
        ]
        for node in nodes:
            if isinstance(node, FUNCTIONS):
                number = next((each for start, end, each in spans if start <= node.lineno <= end), None)
                if number is None and id(node) in methods and not node.decorator_list:
                    number = len(self.armed)
                    self.armed.append(True)
                    self.hits.append(0)
                first = 0 if ast.get_docstring(node, clean=False) is None else 1
                if number is not None and node.body[first:]:
                    node.body.insert(first, _statement(_PROLOGUE.format(number), node.body[first]))
                    self.note_class(number, path, methods.get(id(node)))
            if isinstance(node, _HANDLERS) and (path, node.lineno) in self.handlers:
                _watch(node, _REPORT.format(self.handlers[path, node.lineno]))

    def note_class(self, site: int, path: str, owner: ast.ClassDef | None) -> None:
        places = ((path, each.lineno) for each in (owner.body if owner and self.wants_receivers else ()))
        if changed := [self.functions[place] for place in places if place in self.functions]:
            self.kin[site] = changed[0]

    def on_handler(self, number: int) -> None:
        _, error, trace = _exception()
        if type(error).__name__ == "ExceptionGroup":
            error = getattr(error, "exceptions")[0]  # noqa: B009
            trace = error.__traceback__
        key = (self.test, number, type(error))
        if key in self.sent or trace is None:
            return
        self.sent.add(key)
        files = []
        while trace:
            files.append(trace.tb_frame.f_code.co_filename)
            trace = trace.tb_next
        frame = _frame(1)
        given = frame.f_code.co_varnames[: frame.f_code.co_argcount]
        texts = [
            value
            for name, value in frame.f_locals.items()
            if type(value) is str or (name in given and type(value).__module__.startswith("pathlib"))
        ]
        self.channel.send(
            "caught",
            handler=number,
            test=self.test,
            error=type(error).__name__,
            message=str(error).strip().partition("\n")[0][:200],
            is_staged=files[-1] in self.test_files or files[-1].endswith("mock.py"),
            is_about_a_value=isinstance(error, ValueError),
            inputs=[str(value)[:100] for value in texts][:20],
        )

    def hit(self, site: int) -> None:
        self.hits[site] += 1
        self.armed[site] = self.hits[site] < _HITS_A_TEST
        if self.is_busy:
            return
        self.is_busy = True
        try:
            frame = _frame(1)
            caller = frame.f_back if frame.f_back and self.is_test(frame.f_back) else None
            if caller and self.histories:
                self.assigned |= _attributes_changed_by(caller.f_code)
            if site < len(self.spent):
                self.note_call(site, frame)
            if caller:
                self.note_outcome(site, frame)
                self.note_step(frame)
            if site in self.kin and (caller or (self.hits[site] == 1 and frame.f_code.co_name != "__init__")):
                self.note_receiver(self.kin[site], frame)
        finally:
            self.is_busy = False

    def note_call(self, site: int, frame: FrameType) -> None:
        """Records the test's own call into the project, and the call of the changed function itself."""
        if self.hits[site] == 1:
            self.channel.send("reached", function=site, test=self.test)
        if self.spent[site] > _PARTS_A_FUNCTION or sum(self.spent) > _PARTS_IN_ALL:
            self.armed[site] = False
            return
        frames = list(self.frames_above(frame))
        entry = frames[-1]
        if entry.f_code.co_freevars and entry.f_code.co_flags & _VARARGS and frames[1:]:
            # Behind a decorator, the function itself knows the names of its parameters.
            entry = frames[-2] if _decorated(entry) and self.function_of(frames[-2]) else entry
        # One call of the test may come here many times, with its arguments rebound meanwhile.
        caller = frames[-1].f_back
        place = (id(entry), caller and caller.f_lasti, id(next(iter(entry.f_locals.values()), None)))
        self.worked_on[place[2]] = site
        if self.function_of(entry) and (entry is frame or self.entries.get(site) != place):
            self.entries[site] = place
            self.send_call(site, entry, is_entry=True)
        inner = next(filter(self.function_of, frames), entry)
        if inner is not entry and self.hits[site] <= _INNER_CALLS_A_TEST:
            self.send_call(site, inner, is_entry=False)

    def note_outcome(self, site: int, frame: FrameType) -> None:
        """What a changed method did to an object may show only when the test calls another of its methods."""
        receiver = next(iter(frame.f_locals.values()), None)
        changed = self.worked_on.get(id(receiver))
        if changed is None or site < len(self.spent) or frame.f_code.co_name == "__init__":
            return
        if self.armed[changed] and self.spent[changed] <= _PARTS_A_FUNCTION and self.history(receiver):
            self.send_call(changed, frame, is_entry=True)

    def note_receiver(self, changed: int, frame: FrameType) -> None:
        """A changed method that no test calls can still be tried on the objects that the tests make."""
        self.receivers[changed] += 1
        if self.receivers[changed] <= _RECEIVERS_A_CLASS and "self" in frame.f_locals:
            with contextlib.suppress(Exception):
                copied = Copier(self.is_ours, self.history, self.assigned).copy(frame.f_locals["self"])
                self.send_copy("receiver", changed, _dumps(copied))

    def send_call(self, site: int, frame: FrameType, is_entry: bool) -> None:
        copier = Copier(self.is_ours, self.history, self.assigned)
        try:
            data = _dumps(self.call_in(frame, copier))
        except Exception as error:
            self.spent[site] += max(copier.parts + copier.wasted, MAX_PARTS // 10)
            reason = str(error) if isinstance(error, CannotCopy) else "of a kind that cannot be stored"
            if (site, reason) not in self.sent:
                self.sent.add((site, reason))
                self.channel.send("uncopied", function=site, reason=reason)
            return
        self.spent[site] += _PARTS_A_CALL + copier.wasted + len(data) // 20
        self.send_copy("call", site, data, is_entry=is_entry)

    def send_copy(self, event: str, site: int, data: bytes, **fields: Any) -> None:
        if self.path != sys.path:
            self.path = list(sys.path)
            folders = [os.path.abspath(each) for each in self.path if isinstance(each, str)]
            self.channel.send("python", executable=sys.executable, path=folders, django=django_settings())
        if (key := (site, self.test, hash(data))) not in self.sent:
            self.sent.add(key)
            encoded = binascii.b2a_base64(data, newline=False).decode()
            self.channel.send(event, function=site, test=self.test, data=encoded, **fields)

    def note_step(self, frame: FrameType) -> None:
        """Keeps how a test makes an object, so that the other side of the patch can make it in its way."""
        code = frame.f_code
        receiver = frame.f_locals.get(code.co_varnames[0]) if code.co_argcount else None
        found, earlier = self.function_of(frame), self.history(receiver)
        if not found or type(found[1]) is Name or not (earlier or code.co_name == "__init__"):
            return
        self.histories.pop(id(receiver), None)
        try:
            call, defaults = self.call_in(
                frame, Copier(self.is_ours, self.history, self.assigned), with_receiver=False
            )
        except CannotCopy:
            return
        built = (
            earlier._replace(steps=(*earlier.steps, call)) if earlier and type(call.function) is str else None
        )
        if built is None or len(built.steps) <= _MOST_STEPS:
            self.histories[id(receiver)] = (type(receiver), built or Built(call, (), defaults))
        if len(self.histories) > _MOST_OBJECTS:
            del self.histories[next(iter(self.histories))]

    def history(self, value: Any) -> Built | None:
        kind, built = self.histories.get(id(value), (None, None))
        return built if kind is type(value) else None

    def call_in(
        self, frame: FrameType, copier: Copier, with_receiver: bool = True
    ) -> tuple[Call, dict[str, Any]]:
        """The call that made this frame, and the plain defaults of the parameters that it left out."""
        code, values = frame.f_code, frame.f_locals
        found = self.function_of(frame)
        assert found
        function, target = found
        count = code.co_argcount + code.co_kwonlyargcount
        names = list(code.co_varnames[: code.co_argcount])
        defaults = dict(zip(reversed(names), reversed(function.__defaults__ or ())))
        defaults.update(function.__kwdefaults__ or {})
        rest = values[code.co_varnames[count]] if code.co_flags & _VARARGS else ()
        args, kwargs, unused = list[Any](), {}, {}
        for index, name in enumerate(code.co_varnames[:count]):
            is_positional = index < code.co_argcount and len(args) == index
            if name in defaults and values[name] is defaults[name] and not (rest and is_positional):
                unused[name] = defaults[name]
            elif is_positional:
                args.append(values[name])
            else:
                kwargs[name] = values[name]
        if code.co_flags & _VARKEYWORDS:
            kwargs.update(values[code.co_varnames[count + bool(code.co_flags & _VARARGS)]])
        args += rest
        if target in ("__init__", "__new__"):
            target = name_of(type(args.pop(0)) if target == "__init__" else args.pop(0))
        elif type(target) is str and not with_receiver:
            del args[0]
        plain = {name: value for name, value in unused.items() if is_plain_default(value)}
        return Call(target, copier.copy(tuple(args)), copier.copy(kwargs)), plain

    def frames_above(self, frame: FrameType | None) -> Iterator[FrameType]:
        """The project's frames, from this one out to the test."""
        while frame and not self.is_test(frame):
            if self.is_project(frame.f_code.co_filename):
                yield frame
            frame = frame.f_back

    def function_of(self, frame: FrameType) -> Found | None:
        """The frame's function, if it can be called by name, with that name or that of the method."""
        code = frame.f_code
        if code not in self.known:
            self.known[code] = _find_function(code, frame.f_globals) if code.co_flags & _IS_FUNCTION else None
        return self.known[code] or _decorated(frame)

    def is_test(self, frame: FrameType) -> bool:
        file = frame.f_code.co_filename
        return file in self.test_files or file.startswith("<doctest")

    def is_project(self, file: str) -> bool:
        return file.startswith(self.prefix) and "-packages" not in file[len(self.prefix) :]

    def is_ours(self, module: str) -> bool:
        return self.is_project(getattr(sys.modules.get(module), "__file__", None) or "")


def _watch(handler: Any, report: str) -> None:
    """Puts the report where the error is being handled."""
    if isinstance(handler, (ast.With, ast.AsyncWith)):
        watched = _statement("try: pass\nexcept BaseException: raise", handler.body[0])
        watched.handlers[0].body.insert(0, _statement(report, handler.body[0]))
        watched.body, handler.body = handler.body, [watched]
    elif body := getattr(handler, "finalbody", handler.body):
        body.insert(-1 if isinstance(handler, FUNCTIONS) else 0, _statement(report, body[0]))


def _statement(source: str, at: ast.AST) -> ast.Try:
    (statement,) = ast.parse(source).body
    assert isinstance(statement, ast.Try)
    return placed(statement, at)


@functools.lru_cache(maxsize=64)
def _attributes_changed_by(code: CodeType) -> set[str]:
    """As in `cart.discount = 5` and `cart.items.append(x)`."""
    steps = list(dis.get_instructions(code))
    return {
        step.argval
        for step, following in zip(steps, steps[1:])
        if step.opname == "STORE_ATTR" or (step.opname == "LOAD_ATTR" and following.argval in _MUTATORS)
    }


def _decorated(frame: FrameType) -> Found | None:
    """For a decorator's wrapper, the name of the function that it stands for."""
    for name in frame.f_code.co_freevars:
        wrapped = frame.f_locals.get(name)
        if type(wrapped) is FunctionType:
            wrapper = _unwrapped(wrapped.__globals__.get(wrapped.__name__), frame.f_code)
            if wrapper:
                return wrapper, Name(wrapped.__module__, wrapped.__name__)
    return None


def _find_function(code: CodeType, scope: dict[str, Any]) -> Found | None:
    if function := _unwrapped(scope.get(code.co_name), code):
        return function, Name(scope["__name__"], code.co_name)
    for owner in list(scope.values()):
        if issubclass(type(owner), type) and vars(owner).get("__module__") == scope.get("__name__"):
            member = vars(owner).get(code.co_name)
            if function := _unwrapped(member, code):
                is_static = type(member) is staticmethod and code.co_name != "__new__"
                name = Name(owner.__module__, f"{owner.__qualname__}.{code.co_name}")
                return function, name if is_static else code.co_name + _access_by(member, function)
    return None


def _access_by(member: Any, function: FunctionType) -> str:
    if not type(member).__name__.endswith("property"):
        return ""
    return "=" if getattr(member, "fset", None) is function else "."


def _unwrapped(value: Any, code: CodeType, depth: int = 0) -> FunctionType | None:
    """The function with this code, behind whatever decorators."""
    if type(value) is FunctionType and value.__code__ is code:
        return value
    if value is None or depth > 4:
        return None
    inside = []
    for name in ("__wrapped__", "__func__", "fget", "fset", "func"):
        try:
            inside.append(object.__getattribute__(value, name))
        except AttributeError:
            continue
    if type(value) is FunctionType:
        inside += [cell.cell_contents for cell in value.__closure__ or () if "empty" not in repr(cell)]
    return next(filter(None, (_unwrapped(each, code, depth + 1) for each in inside)), None)
