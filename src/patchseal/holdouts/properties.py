"""Running every property on every fixture. A status and an error come back for each."""

import posixpath
import secrets

import msgspec
from msgspec import Struct

from patchseal.execution.process import Ending
from patchseal.execution.setup import Setup
from patchseal.execution.stage import Stage, read_channel
from patchseal.holdouts.holdouts import Holdouts
from patchseal.holdouts.overlay import lay_over, mirror_root
from patchseal.holdouts.predicates import as_given, function_name, is_json
from patchseal.holdouts.results import Result, Trial
from patchseal.model.cohort import PropertyResult
from patchseal.model.config import seconds
from patchseal.model.digests import sha256
from patchseal.model.snapshot import Snapshot
from patchseal.model.text import encodable
from patchseal.project.pytest_settings import configured_import_folders

_STATUSES = ("pass", "fail", "skip", "timeout", "error")
_START_UP_SECONDS = 60


class _Answer(Struct, frozen=True):
    index: int
    status: str
    touched: bool
    detail: str = ""
    is_whole_file: bool = False


def run_properties(holdouts: Holdouts, setup: Setup, tree: Snapshot, stage: Stage) -> Trial:
    assert holdouts.predicates
    rows, jobs = [], []
    for cohort, fixtures in (("sealed", holdouts.fixtures), ("prompt", holdouts.prompt)):
        for name, data in fixtures.items():
            file, digest = stage.scratch / secrets.token_hex(8), sha256(data)
            file.write_bytes(as_given(name, data))
            for property_id in holdouts.properties:
                seed = secrets.randbelow(1 << 31)
                rows.append(PropertyResult(property_id, cohort, "error", seed, encodable(name), digest))
                function = function_name(property_id)
                jobs.append({"function": function, "file": str(file), "is_json": is_json(name), "seed": seed})
    answers, ending = _answers(holdouts, setup, tree, stage, jobs)
    path, source = holdouts.predicates, holdouts.files[holdouts.predicates]
    results = [Result(row, path, source, "It gave no result.") for row in rows]
    for answer in answers:
        row = msgspec.structs.replace(rows[answer.index], status=answer.status)
        results[answer.index] = Result(row, path, source, answer.detail, answer.is_whole_file)
    passed = {rows[answer.index].property for answer in answers if answer.status == "pass"}
    touched = {rows[answer.index].property for answer in answers if answer.touched}
    return Trial(tuple(results), tuple(sorted(passed - touched)), ending.printed)


def _answers(
    holdouts: Holdouts, setup: Setup, tree: Snapshot, stage: Stage, jobs: list[dict[str, object]]
) -> tuple[list[_Answer], Ending]:
    assert holdouts.predicates
    build, each = setup.config.build, setup.config.holdout_seconds
    if build and (built := stage.run(build, seconds(setup.config.timeout))).status != 0:
        return [], built
    # Apart from the copy, so that no module of the project can stand in for the predicates or their helpers.
    lay_over(holdouts, stage.scratch / "holdouts")
    predicates = stage.scratch / "holdouts" / holdouts.predicates.replace("../", "").lstrip("/")
    predicates.parent.mkdir(parents=True, exist_ok=True)
    predicates.write_bytes(holdouts.files[holdouts.predicates])
    import_folders = configured_import_folders(setup.store.contents(tree), setup.project.folder)
    settings = {
        "predicates": str(predicates),
        "rows": jobs,
        "seconds_each": each,
        "import_folders": [str(stage.root / folder) for folder in import_folders],
        "not_project": [
            posixpath.join(mirror_root(holdouts, setup.project.folder), n) for n in holdouts.overlay
        ],
    }
    ending = stage.run(
        stage.script("properties"), len(jobs) * (each + 1) + each + _START_UP_SECONDS, settings=settings
    )
    answers = []
    for line in read_channel(stage.channel).splitlines():
        try:
            answers.append(msgspec.json.decode(line, type=_Answer))
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            return [], ending
    # One answer a row, in order: any other is not from our child process.
    in_order = [answer.index for answer in answers] == list(range(min(len(answers), len(jobs))))
    return [answer for answer in answers if answer.status in _STATUSES] if in_order else [], ending
