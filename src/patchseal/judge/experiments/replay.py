"""Making the recorded calls again in the sandbox, on the old and the new code."""

import ast
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from patchseal.execution.stage import Stage
from patchseal.judge.experiments.recording import RecordedCall, Recording, decoded, events_in
from patchseal.languages.python.changes import changes_in, module_name, names_bound_by, names_in, python_edits
from patchseal.languages.python.syntax import Function, last_name, parse, without_docstring
from patchseal.model.measurements import Difference, Survey
from patchseal.model.patch import Patch

OUT_OF_TIME = "the time budget ran out"
_MOST_HINTS = 40
_LONGEST_HINT = 30
_OPTIONS = [[str, kind] for kind in (str, int, float, bool)]
# The probe counts processor time, and gives up on code that waits. This only guards against its own failure.
_WALL_SECONDS_A_SECOND = 120


class Replayed(Struct, frozen=True):
    surveys: tuple[Survey, ...] = ()
    differences: tuple[Difference, ...] = ()
    compared: dict[int, int] = {}
    """For each function, how many calls of it were made on both sides."""
    problems: dict[int, str] = {}
    calls: int = 0


def replay(
    stage: Stage,
    patch: Patch,
    recording: Recording,
    calls: Sequence[RecordedCall],
    seconds: float,
    *,
    compares: bool,
) -> Replayed:
    """With `compares` it looks for a difference, and otherwise it surveys the calls that the patch changed.

    `stage` must be a sandbox that holds the patched tree, in which it leaves either side's files.
    """
    changes = changes_in(patch)
    old = [(place.path, place.line) for place in (*changes.old, *recording.users)]
    former = [module_name(edit.path, patch.before) for edit in python_edits(patch) if edit.before]
    settings = {
        "calls": [{name: getattr(each, name) for name in each.__struct_fields__} for each in calls],
        "old": {"files": _files(patch, "before", stage.scratch), "functions": old, "former_modules": former},
        "new": {
            "files": _files(patch, "after", stage.scratch),
            "functions": [(place.path, place.line) for place in recording.functions],
            "former_modules": [],
        },
        "import_folders": recording.import_folders,
        "django": recording.django_settings,
        "seconds": seconds,
        "is_refactor": compares,
        "hints": _hints(patch),
        "checks_types": any("isinstance" in names_in(each) for each in changes.old.values()),
        "layout_changed": _writes(changes.old.values()) != _writes(changes.new.values()),
    }
    timeout = _WALL_SECONDS_A_SECOND * max(seconds, 1)
    stage.run(stage.script("replay.main"), timeout, settings=settings, env={"PYTHONHASHSEED": "0"})
    events, known = events_in(stage.channel), range(len(recording.functions))
    endings = decoded(events, "finished", Replayed)
    ended, cause = (endings[-1], OUT_OF_TIME) if endings else (Replayed(), "the experiment broke off")
    return Replayed(
        tuple(each for each in decoded(events, "survey", Survey) if each.function in known),
        tuple(
            each
            for each in decoded(events, "difference", Difference)
            if each.functions and all(number in known for number in each.functions)
        ),
        ended.compared,
        {each.function: cause for each in calls} | ended.problems,
        ended.calls,
    )


def _files(patch: Patch, side: str, scratch: Path) -> dict[str, str | None]:
    """Each changed source file, with where its bytes on that side now lie."""
    files: dict[str, str | None] = {}
    for number, edit in enumerate(patch.edits_to("source")):
        data: bytes | None = getattr(edit, side)
        # One zero byte stands for a file too large to read.
        if b"\0" not in (edit.before, edit.after):
            files[edit.path] = None if data is None else str(scratch / f"{side}-{number}")
            if data is not None:
                (scratch / f"{side}-{number}").write_bytes(data)
    return files


def _hints(patch: Patch) -> list[Any]:
    """The constants of the changed code, those first that only one side has."""
    changes = changes_in(patch)
    old, new = (_constants(_bodies(side.values())) for side in (changes.old, changes.new))
    ranked = [*_constants(changes.data), *(old - new), *(new - old), *new, *_constants(_named(patch))]
    nodes = [node for each in changes.old.values() for node in ast.walk(each)]
    comparisons = (node for node in nodes if isinstance(node, ast.Compare))
    lookups = (
        node.args for node in nodes if isinstance(node, ast.Call) and last_name(node) in ("get", "pop")
    )
    pairs = ([each.value for each in given if isinstance(each, ast.Constant)] for given in lookups)
    options = [{pair[0]: pair[1]} for pair in pairs if list(map(type, pair)) in _OPTIONS]
    expects_none = any(getattr(node.comparators[0], "value", 0) is None for node in comparisons)
    return list(dict.fromkeys(ranked))[:_MOST_HINTS] + options[:_MOST_HINTS] + [None] * expects_none


def _named(patch: Patch) -> Iterator[ast.stmt]:
    """The assignments outside functions whose names the changed functions use."""
    for place, function in changes_in(patch).new.items():
        module, names = parse(patch.after[place.path]), names_in(function)
        for node in module.body if module else ():
            for each in node.body if isinstance(node, ast.ClassDef) else [node]:
                if isinstance(each, ast.Assign | ast.AnnAssign) and not names.isdisjoint(
                    names_bound_by(each)
                ):
                    yield each


def _bodies(functions: Iterable[Function]) -> list[ast.AST]:
    return [part for each in functions for part in (*each.args.defaults, *without_docstring(each.body))]


def _constants(nodes: Iterable[ast.AST]) -> Counter[Any]:
    values = (part.value for node in nodes for part in ast.walk(node) if isinstance(part, ast.Constant))
    texts = (value.decode("latin-1") if isinstance(value, bytes) else value for value in values)
    return Counter(
        value
        for value in texts
        if (isinstance(value, str) and 0 < len(value) <= _LONGEST_HINT)
        or (isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e18)
    )


def _writes(functions: Iterable[Function]) -> set[str]:
    """The statements that store something in an object. If they differ, so may what its attributes mean."""

    def stores(statement: ast.AST) -> bool:
        if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
            return isinstance(getattr(statement.value.func, "value", None), ast.Attribute)
        targets = getattr(statement, "targets", None) or filter(None, [getattr(statement, "target", None)])
        return any(isinstance(part, ast.Attribute) for target in targets for part in ast.walk(target))

    return {ast.dump(node) for function in functions for node in ast.walk(function) if stores(node)}
