"""A call as plain data, which can be stored, varied, shown, and made again on either side of a patch.

Copying runs none of the project's code, so it cannot change what a test sees.
"""

from __future__ import annotations

import collections
import enum
import functools
import io
import itertools
import marshal
import pickle
import sys
import types
from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

SCALARS = (type(None), bool, int, float, complex, str, bytes)
CONTAINERS = (list, tuple, set, frozenset)
VALUE_MODULES = ("datetime", "decimal", "fractions")
"""Their objects cannot change, so they are kept as they are."""

MAX_PARTS = 2000
MAX_BYTES = 20_000
_MAX_DEPTH = 16
_MOST_MEMBERS = 12
_MOST_BITS = 10_000
"""Python refuses to write a much longer integer as text."""
_PICKLING_HOOKS = ("__reduce__", "__reduce_ex__", "__getstate__", "__getnewargs__", "__getattr__")
_INERT_PACKAGES = {
    *VALUE_MODULES,
    *("builtins", "_io", "array", "collections", "functools", "ipaddress", "operator", "pathlib", "random"),
    *("re", "time", "urllib", "uuid", "zoneinfo", "dateutil", "numpy", "pandas", "pytz"),
}


class Name(NamedTuple):
    """A module, class or function."""

    module: str
    qualname: str


class Member(NamedTuple):
    """Of an enumeration, with the names of `all` its members."""

    name: Name
    all: tuple[str, ...]


class Call(NamedTuple):
    function: Name | str
    """A string names a method of the first argument. A final `.` reads an attribute, and `=` sets one."""
    args: tuple[Any, ...]
    kwargs: dict[str, Any]


class Built(NamedTuple):
    """An object as a test made it: the constructor's call, then each call of a method, less `self`."""

    made: Call
    steps: tuple[Call, ...]
    defaults: dict[str, Any] = {}  # noqa: RUF012
    """Of the parameters that the constructor's call left out."""


class Fields(NamedTuple):
    """An object whose making was not seen, by its attributes."""

    kind: Name
    state: dict[str, Any]
    content: Any
    """What it holds as a subclass of a built-in type, or None."""
    is_record: bool
    """Its attributes are just its constructor's parameters, so any of them may vary alone."""


class Function(NamedTuple):
    """A function that cannot be imported, such as a test's lambda."""

    name: str
    code: bytes
    scope: dict[str, Any]
    defaults: tuple[Any, ...]
    cells: tuple[Any, ...]


class Pickled(NamedTuple):
    """An object of a library, or one of the project's that is too large or tangled to be taken apart."""

    data: bytes
    kind: str
    is_ours: bool = False


class CannotCopy(Exception):
    """Its message says what the value is."""


class Copier:
    """Copies the arguments of one call, within `MAX_PARTS` values and `MAX_BYTES` of text."""

    def __init__(
        self,
        is_ours: Callable[[str], bool],
        history: Callable[[Any], Built | None],
        assigned: Collection[str],
    ) -> None:
        """`assigned` names the attributes that the test has changed by itself, on whatever object."""
        self.assigned = assigned
        self.is_ours = is_ours
        self.history = history
        self.parts = 0
        self.bytes = 0
        self.wasted = 0
        """Parts that were copied to no purpose."""

    def copy(self, value: Any, depth: int = 0) -> Any:
        kind = type(value)
        self.parts += 1
        self.bytes += sys.getsizeof(value) - 28 if kind in (str, bytes, int) else 0
        if self.parts > MAX_PARTS or self.bytes > MAX_BYTES or depth > _MAX_DEPTH:
            raise CannotCopy("too large or too deeply nested")
        if kind is int and value.bit_length() > _MOST_BITS:
            raise CannotCopy("too large or too deeply nested")
        if kind in SCALARS or (kind.__module__ in VALUE_MODULES and not getattr(value, "tzinfo", None)):
            return value
        inner = functools.partial(self.copy, depth=depth + 1)
        if kind in CONTAINERS:
            return kind(map(inner, value))
        if kind is dict:
            return {inner(key): inner(item) for key, item in value.items()}
        if issubclass(kind, (type, types.FunctionType, types.ModuleType, enum.Enum)):
            return self.named(value, inner)
        if self.is_ours(kind.__module__) and not issubclass(kind, BaseException):
            return (
                self.own(value, inner)
                if depth == 1
                else self.as_made(value, inner) or _own_object(value, inner)
            )
        return _standard_object(value, inner) or self.pickled(value)

    def own(self, argument: Any, inner: Callable[[Any], Any]) -> Any:
        counts = self.parts, self.bytes
        try:
            return self.as_made(argument, inner) or _own_object(argument, inner)
        except CannotCopy as error:
            self.wasted += self.parts
            self.parts, self.bytes = counts
            try:
                return self.pickled(argument)._replace(is_ours=True)
            except CannotCopy:
                raise error from None

    def as_made(self, value: Any, inner: Callable[[Any], Any]) -> Built | None:
        built = self.history(value)
        state = attributes_of(value) if built and self.assigned else {}
        steps = (
            Call(f"{name}=", (inner(item),), {}) for name, item in state.items() if name in self.assigned
        )
        return built and built._replace(steps=(*built.steps, *steps))

    def named(self, value: Any, inner: Callable[[Any], Any]) -> Any:
        if isinstance(value, types.ModuleType):
            return Name(value.__name__, "")
        if isinstance(value, enum.Enum):
            kind = name_of(type(value))
            if value._name_ not in type(value).__members__:
                return Call(kind, (inner(value._value_),), {})
            members = tuple(itertools.islice(type(value).__members__, _MOST_MEMBERS))
            return Member(Name(kind.module, f"{kind.qualname}.{value._name_}"), members)
        if isinstance(value, type) or "<" not in value.__qualname__:
            return name_of(value)
        names = (name for code in _codes(value.__code__) for name in code.co_names)
        scope = {name: value.__globals__[name] for name in names if name in value.__globals__}
        cells = tuple(cell.cell_contents for cell in value.__closure__ or ())
        code = marshal.dumps(value.__code__)
        return Function(value.__name__, code, inner(scope), inner(value.__defaults__ or ()), inner(cells))

    def pickled(self, value: Any) -> Pickled:
        kind = type(value)
        if sys.getsizeof(value) > MAX_BYTES:
            raise CannotCopy("too large or too deeply nested")
        try:
            _CarefulPickler(stream := _Bounded()).dump(value)
        except CannotCopy:
            raise
        except Exception:
            raise CannotCopy(f"of the type {kind.__name__}") from None
        self.bytes += stream.tell()
        return Pickled(stream.getvalue(), kind.__name__)


class _Bounded(io.BytesIO):
    def write(self, data: Any) -> int:
        if self.tell() + memoryview(data).nbytes > MAX_BYTES:
            raise CannotCopy("too large or too deeply nested")
        return super().write(data)


class _CarefulPickler(pickle.Pickler):
    """Pickling may have effects: a query set runs its query, a lazy object is made, a mock counts a call."""

    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        is_inert = kind.__module__.partition(".")[0] in _INERT_PACKAGES or kind.__name__ == "ModelState"
        has_hooks = any(hook in vars(base) for base in kind.__mro__[:-1] for hook in _PICKLING_HOOKS)
        if kind is object or (has_hooks and not is_inert and not issubclass(kind, (type, BaseException))):
            raise CannotCopy(f"of the type {kind.__name__}")
        return NotImplemented


def is_plain_default(value: Any) -> bool:
    return type(value) in SCALARS or (type(value) in (tuple, frozenset) and not value)


def name_of(definition: Any) -> Name:
    if "<" in definition.__qualname__:
        raise CannotCopy(f"of the local class {definition.__name__}")
    return Name(definition.__module__, definition.__qualname__)


def attributes_of(value: Any) -> dict[str, Any]:
    """What is in its `__dict__` and its slots, read past any `__getattribute__` of its own."""
    state: dict[str, Any] = {}
    for kind in type(value).__mro__:
        for name, member in vars(kind).items():
            if name == "__dict__" or (
                type(member) is types.MemberDescriptorType and "__slots__" in vars(kind)
            ):
                try:
                    found = member.__get__(value)
                except AttributeError:
                    continue
                state.update(found if name == "__dict__" else {name: found})
    return state


def _codes(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _codes(constant)


def _own_object(value: Any, inner: Callable[[Any], Any]) -> Any:
    kind, state = type(value), attributes_of(value)
    if issubclass(kind, tuple) and hasattr(kind, "_fields"):
        return Call(name_of(kind), inner(tuple(tuple.__iter__(value))), {})
    constructor = getattr(kind.__init__, "__code__", None)
    count = constructor.co_argcount + constructor.co_kwonlyargcount if constructor else 0
    is_record = bool(constructor and set(state) == set(constructor.co_varnames[1:count]))
    if is_record and hasattr(kind, "__dataclass_fields__") and not hasattr(kind, "__post_init__"):
        return Call(name_of(kind), (), inner(state))
    content: Any = None
    if issubclass(kind, dict):
        content = dict(dict.items(value))
    elif base := next((each for each in CONTAINERS if issubclass(kind, each)), None):
        content = base(base.__iter__(value))
    elif scalar := next((each for each in (str, bytes, int, float) if issubclass(kind, each)), None):
        (content,) = scalar.__getnewargs__(value)
    return Fields(name_of(kind), inner(state), inner(content), is_record)


def _standard_object(value: Any, inner: Callable[[Any], Any]) -> Call | None:
    """The constructor's call for those of the standard library's objects whose parts can be varied."""
    kind = type(value)
    arguments: tuple[Any, ...]
    if kind is range:
        arguments = (value.start, value.stop, value.step)
    elif kind is bytearray:
        arguments = (bytes(value),)
    elif kind is collections.deque:
        arguments = (list(value), value.maxlen)
    elif kind is collections.defaultdict:
        arguments = (value.default_factory, dict(value))
    elif kind in (collections.Counter, collections.OrderedDict):
        arguments = (dict(value),)
    elif kind is types.SimpleNamespace:
        return Call(Name("types", "SimpleNamespace"), (), inner(vars(value)))
    elif kind is types.MethodType:
        return Call(Name("builtins", "getattr"), (inner(value.__self__), value.__name__), {})
    elif kind in (type(iter([])), type(iter(()))):
        _, (items,), *position = value.__reduce__()
        return Call(Name("builtins", "iter"), (inner(items[position[0] if position else 0 :]),), {})
    else:
        return None
    return Call(name_of(kind), inner(arguments), {})
