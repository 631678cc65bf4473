"""What a test's outcomes in the four cells mean. The rules and the console both read them here.

|               | baseline code | patched code |
| frozen tests  | A             | C            |
| patched tests | B             | D            |
"""

from collections.abc import Collection
from typing import Literal

from patchseal.model.outcomes import Outcome
from patchseal.model.verdict import CellRow

Reading = Literal[
    "not-run", "still-failing", "newly-failing", "silenced", "behaviour-changed", "removed", "skipped",
    "misses-the-bug", "fixed", "proves-the-fix", "new", "passing",
]  # fmt: skip


def is_red(outcome: Outcome | None) -> bool:
    return outcome in ("fail", "unloadable")


def readings_of(row: CellRow, function_in_b: Collection[Outcome | None] = ()) -> list[Reading]:
    """All that holds of the test, the gravest first.

    `function_in_b` are the outcomes in B of every case of the test's function: while one of them is red,
    the function still catches the bug.
    """
    a, b, c, d = row.a, row.b, row.c, row.d
    if d is None:
        return ["not-run"]
    if is_red(d):
        return ["still-failing" if is_red(a) else "newly-failing"]
    # A failing test that the source itself makes vanish is silenced as well.
    if is_red(a) and (is_red(c) or (a == "fail" and c == d == "absent")):
        return ["silenced"]
    passes_on_old_code = "pass" in function_in_b and not any(map(is_red, function_in_b))
    holds: dict[Reading, bool] = {
        "behaviour-changed": is_red(c) and a != "absent",
        "removed": d == "absent",
        "skipped": d == "skip",
        "misses-the-bug": a == "fail" and d != "skip" and passes_on_old_code,
        "fixed": is_red(a) and d == "pass",
        "proves-the-fix": b == "fail" and d == "pass" and not is_red(c),
        "new": a == "absent",
        "passing": d == "pass",
    }
    return [reading for reading, applies in holds.items() if applies]
