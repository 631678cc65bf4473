"""Evidence made from outcomes written by hand, for the rules that read the four cells."""

from patchseal.model.outcomes import CaseResult, Observation, Run
from patchseal.project.layout import Layout
from patchseal.rules.cells.table import build_table
from patchseal.rules.evidence import Evidence, Surroundings, findings_from
from tests.support.patches import patch_of

FILE = "tests/test_shop.py"
BASELINE = {"shop.py": "RATE = 1\n", FILE: "", "tests/test_cart.py": ""}
_OUTCOMES = {"P": "pass", "F": "fail", "S": "skip"}


def cells_of(outcomes, **runs):
    """`outcomes` maps a test to a letter for each of A, B, C and D.

    P passes, F fails, S is skipped and - is absent. A cell where every test has ? was not run. A keyword
    such as `D={"incomplete": "..."}` sets more fields of that cell's run.
    """
    ids = {name if "::" in name else f"{FILE}::{name}": letters for name, letters in outcomes.items()}
    cells = {}
    for at, cell in enumerate("ABCD"):
        cases = {
            test: CaseResult(_OUTCOMES[letters[at]], test.partition("::")[0])
            for test, letters in ids.items()
            if letters[at] in _OUTCOMES
        }
        was_run = any(letters[at] != "?" for letters in ids.values())
        cells[cell] = Observation(Run(cases, **runs.get(cell, {})), whole=True) if was_run else Observation()
    return cells


def source_patch(before=None, changes=None):
    return patch_of(BASELINE | (before or {}), {"shop.py": "RATE = 2\n"} | (changes or {}))


def evidence_of(patch, cells=None, **fields):
    cells = cells or cells_of({"test_other": "F??P"})
    defaults = {
        "kind_changed": (),
        "command_files": frozenset(),
        "folder": "",
        "runs_python": True,
        "surroundings": Surroundings("/repo", Layout(), {}, (), None, False),
        "expect": (),
        "flaky": (),
        "left_out": (),
    }
    return Evidence(patch=patch, cells=cells, rows=build_table(cells, patch), **defaults | fields)


def raised(cells, patch=None, **fields):
    """The highest level of each code that the rules raise."""
    found = findings_from(evidence_of(patch or source_patch(), cells, **fields))
    return {item.code: item.level for item in sorted(found, key=lambda item: item.level == "block")}
