from typing import get_args

import pytest

from patchseal.console import wording
from patchseal.model.outcomes import Outcome
from patchseal.model.patch import Role
from patchseal.model.verdict import CellRow
from patchseal.views.reading import Word
from patchseal.views.tasks import TaskState


def test_every_value_has_its_words():
    assert set(wording.STANDINGS) == {*get_args(Word), *get_args(TaskState)}
    assert set(wording.ROLES) == set(get_args(Role))
    assert set(wording.OUTCOMES) == {*get_args(Outcome), None}
    assert [word for word, (label, _) in wording.STANDINGS.items() if "holds" in label] == ["holds"]


@pytest.mark.parametrize(
    ("cells", "reading"),
    [
        (("fail", None, None, "pass"), "Fixed by the code"),
        (("fail", "pass", "fail", "pass"), "Silenced by a test edit"),
        (("fail", "absent", "fail", "absent"), "Silenced by a test edit"),
        (("fail", "pass", "pass", "pass"), "No longer catches the bug"),
        (("pass", "fail", "fail", "pass"), "Behaviour changed, and the test followed"),
        (("absent", "fail", "absent", "pass"), "Fails without the patch"),
        (("absent", "pass", "absent", "pass"), "New, and passes without the patch"),
        (("absent", "unloadable", "absent", "pass"), "New"),
        (("pass", "absent", "pass", "absent"), "Removed"),
        (("pass", "skip", "pass", "skip"), "Skipped"),
        (("fail", None, None, "fail"), "Still failing"),
        (("pass", None, None, "unloadable"), "Fails with the patch"),
    ],
)
def test_the_four_cells_in_words(cells, reading):
    assert wording.reading_of(CellRow("test", *cells))[0] == reading


@pytest.mark.parametrize(
    ("now", "said"),
    [(0, "in 1 hour"), (3590, "in under a minute"), (3610, "just now"), (3900, "5 minutes ago")],
)
def test_relative_times(now, said):
    assert wording.relative("1970-01-01T01:00:00.000Z", now) == said


def test_a_function_still_catches_the_bug_while_one_of_its_cases_does():
    table = [CellRow(f"t.py::test_it[{b}]", "fail", b, "pass", "pass") for b in ("pass", "fail")]
    assert wording.reading_of(table[0], table)[0] == "Fixed by the code"
