"""Making a recorded call again, and writing it as source."""

from __future__ import annotations

import builtins
import importlib
import itertools
import marshal
import pickle
import types
from collections.abc import Iterator, Sequence
from typing import Any

from ..arguments import CONTAINERS, Built, Call, Fields, Function, Member, Name, Pickled

_LONGEST_CALL = 200


class Missing(Exception):
    """This side of the patch has no such name."""


class Maker:
    """What is not where the patch has put it is looked for in `former_modules`, and by `former_names`."""

    def __init__(self, former_modules: Sequence[str], former_names: dict[str, str]) -> None:
        self.former_modules = former_modules
        self.former_names = former_names

    def find(self, name: Name) -> Any:
        owner, dot, member = name.qualname.partition(".")
        former = self.former_names.get(name.qualname) or self.former_names.get(owner, owner) + dot + member
        names = dict.fromkeys((name.qualname, former))
        for qualname, module in itertools.product(names, (name.module, *self.former_modules)):
            try:
                found = importlib.import_module(module)
                for part in filter(None, qualname.split(".")):
                    found = getattr(found, part)
            except (ImportError, AttributeError):
                continue
            return found
        raise Missing(name.qualname or name.module)

    def make(self, value: Any) -> Any:
        kind = type(value)
        if kind in CONTAINERS:
            return kind(map(self.make, value))
        if kind is dict:
            return {self.make(key): self.make(item) for key, item in value.items()}
        if kind in (Name, Member):
            return self.find(value if kind is Name else value.name)
        if kind is Call:
            return self.call(value.function, self.make(value.args), self.make(value.kwargs))
        if kind is Built:
            return self.built(value)
        if kind is Fields:
            return self.from_fields(value)
        if kind is Function:
            scope = {"__builtins__": builtins, **self.make(value.scope)}
            cells = tuple(types.CellType(each) for each in self.make(value.cells))
            return types.FunctionType(
                marshal.loads(value.code), scope, None, self.make(value.defaults), cells
            )
        return pickle.loads(value.data) if kind is Pickled else value

    def call(self, function: Name | str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if isinstance(function, Name):
            return self.find(function)(*args, **kwargs)
        if function.endswith("="):
            # The other side of the patch may keep its state in another way.
            if not hasattr(args[0], function[:-1]):
                raise Missing(function)
            return setattr(args[0], function[:-1], args[1])
        kind, function = args[0] if isinstance(args[0], type) else type(args[0]), function.rstrip(".")
        function = self.former_names.get(f"{kind.__qualname__}.{function}", function).rpartition(".")[2]
        member = getattr(kind, function, None)
        if member is None:
            raise Missing(function)
        found = getattr(args[0], function)
        is_property = type(member).__name__.endswith("property")
        return found if is_property else found(*args[1:], **kwargs)

    def built(self, value: Built) -> Any:
        made = self.make(value.made)
        for step in value.steps:
            try:
                self.call(step.function, (made, *self.make(step.args)), self.make(step.kwargs))
            except Missing:
                raise
            except Exception:
                # The test may have expected the error, and gone on.
                continue
        return made

    def from_fields(self, value: Fields) -> Any:
        kind, content = self.find(value.kind), self.make(value.content)
        base: Any = object if content is None else type(content)
        is_filled_later = base in (list, dict, set)
        made = base.__new__(kind) if content is None or is_filled_later else base.__new__(kind, content)
        if is_filled_later:
            base.__init__(made, content)
        for name, item in value.state.items():
            object.__setattr__(made, name, self.make(item))
        return made


def parts_of(value: Any) -> Iterator[Any]:
    """The value and all that is in it."""
    yield value
    if isinstance(value, (*CONTAINERS, dict)) and type(value) is not Name:
        for part in (*value, *value.values()) if type(value) is dict else value:
            yield from parts_of(part)


def names_in(call: Call) -> list[Name]:
    return [part for part in parts_of(call) if type(part) is Name]


def short_source_of(call: Call) -> str:
    """A long one keeps both its ends: what is made, and what is asked of it."""
    text, half = source_of(call), _LONGEST_CALL // 2
    return text if len(text) <= _LONGEST_CALL else f"{text[:half]} ... {text[-half:]}"


def source_of(value: Any) -> str:
    """Python for a call or an argument, where there is any."""
    kind = type(value)
    if kind is Call:
        return _call_source(value)
    if kind is Member:
        return source_of(value.name)
    if kind is Built:
        steps = " ".join(map(_step_source, value.steps))
        return f"<{source_of(value.made)} after {steps}>" if steps else source_of(value.made)
    if kind is Fields:
        inside = _listed(() if value.content is None else (value.content,), value.state)
        return f"{value.kind.qualname}({inside})" if value.is_record else f"<{value.kind.qualname} {inside}>"
    if kind in (Name, Function, Pickled):
        return str(value.qualname or value.module) if kind is Name else _label(value)
    if kind is dict:
        return "{" + ", ".join(f"{source_of(key)}: {source_of(item)}" for key, item in value.items()) + "}"
    if kind in CONTAINERS and value:
        inside = ", ".join(map(source_of, value))
        if kind is tuple:
            return f"({inside},)" if len(value) == 1 else f"({inside})"
        return f"[{inside}]" if kind is list else f"{{{inside}}}"
    return repr(value)


def _label(value: Function | Pickled) -> str:
    return f"<{value.name.strip('<>') if isinstance(value, Function) else value.kind}>"


def _call_source(call: Call) -> str:
    if isinstance(call.function, Name):
        return f"{call.function.qualname}({_listed(call.args, call.kwargs)})"
    receiver, last = call.args[0], _step_source(call._replace(args=call.args[1:]))
    if type(receiver) is not Built or not receiver.steps:
        return source_of(receiver) + last
    steps = "".join(f"it{_step_source(step)}; " for step in receiver.steps)
    return f"it = {source_of(receiver.made)}; {steps}it{last}"


def _step_source(step: Call) -> str:
    name, arguments = str(step.function), _listed(step.args, step.kwargs)
    if name == "__setitem__" and len(step.args) == 2:
        return f"[{source_of(step.args[0])}] = {source_of(step.args[1])}"
    if name.endswith("."):
        return f".{name[:-1]}"
    return f".{name[:-1]} = {arguments}" if name.endswith("=") else f".{name}({arguments})"


def _listed(args: Sequence[Any], kwargs: dict[str, Any]) -> str:
    return ", ".join([*map(source_of, args), *(f"{name}={source_of(item)}" for name, item in kwargs.items())])
