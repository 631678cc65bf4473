"""Making the recorded calls again in the sandbox, on the old and the new code."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from patchseal.execution.stage import Stage
from patchseal.judge.experiments.hints import hints_for
from patchseal.judge.experiments.recording import RecordedCall, Recording, decoded, events_in
from patchseal.judge.experiments.renames import former_classes, former_names
from patchseal.languages.python.changes import changes_in, module_name, python_edits
from patchseal.model.measurements import Difference, Survey
from patchseal.model.patch import Patch

OUT_OF_TIME = "the time budget ran out"
_MOST_TARGETS = 100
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
    renames, classes = former_names(patch) if compares else {}, former_classes(patch)
    settings = {
        "calls": [{name: getattr(each, name) for name in each.__struct_fields__} for each in calls],
        "old": {
            "files": _files(patch, "before", stage.scratch),
            "functions": old,
            "former_modules": former,
            "former_names": renames | classes,
            "former_classes": {},
        },
        "new": {
            "files": _files(patch, "after", stage.scratch),
            "functions": [(place.path, place.line) for place in recording.functions],
            "former_modules": [],
            "former_names": {},
            "former_classes": classes,
        },
        "import_folders": recording.import_folders,
        "package_folders": sorted({_package_folder(place.path, patch) for place in recording.functions}),
        "targets": _targets(patch, recording) if compares else [],
        "renamed": [at for at, place in enumerate(recording.functions) if place.name in renames],
        "django": recording.django_settings,
        "seconds": seconds,
        "is_refactor": compares,
        **hints_for(patch),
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


def _targets(patch: Patch, recording: Recording) -> list[tuple[int, str, str, list[str]]]:
    """The functions that both sides have. Where no test calls one, the probe invents calls."""
    known = {place.name for place in (*changes_in(patch).old, *recording.users, *recording.constructors)}
    places = [(number, place) for number, place in enumerate(recording.functions) if place.name in known]
    return [
        (number, module_name(place.path, patch.after), place.name, recording.receivers(place))
        for number, place in places[:_MOST_TARGETS]
    ]


def _package_folder(path: str, patch: Patch) -> str:
    """The folder from which the file's module can be imported."""
    depth = module_name(path, patch.after).count(".") + path.endswith("__init__.py")
    return "/".join(path.split("/")[: -1 - depth])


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
