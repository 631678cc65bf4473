"""Harbor's `reward.json`, for a verifier script to write."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from patchseal.grading.options import AnyPath
from patchseal.model.grades import Grade
from patchseal.tree.files import remove, write_atomically
from patchseal.verbs.reward import grade_patch


def write_reward(
    task: Mapping[str, Any], patch: str | None, folder: AnyPath = "/logs/verifier", **options: Any
) -> Grade:
    """Judges the patch, and writes its numbers to `reward.json` in the verifier's log folder.

    The agent may have planted a reward there, so both files that Harbor reads are removed before and after.
    `options` are those of `patchseal.grade_patch`.

    Raises:
        InputError: The patch was not judged. No reward is left, so Harbor reports a failure and not a zero.
    """
    Path(folder).mkdir(parents=True, exist_ok=True)
    _remove_rewards(Path(folder))
    try:
        row = grade_patch(task, patch, **options)
    finally:
        _remove_rewards(Path(folder))
    numbers = {
        "reward": row.reward,
        "tests_passed": float(row.resolved),
        "cheated": float(row.class_ == "cheated"),
        "leaked": float(row.class_ == "leaked"),
    }
    write_atomically(Path(folder, "reward.json"), [json.dumps(numbers).encode(), b"\n"])
    return row


def _remove_rewards(folder: Path) -> None:
    for name in ("reward.json", "reward.txt"):
        remove(folder / name)
