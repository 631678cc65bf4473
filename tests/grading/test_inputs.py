import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from patchseal import InputError
from patchseal.grading.inputs import read_predictions, read_tasks
from patchseal.grading.rows import numbered_rows

ROWS = [
    {"instance_id": "a-1", "model_name_or_path": "modèle", "model_patch": "x\r\n\u2028", "cost": 0.4},
    {"instance_id": "a-2", "model_name_or_path": "modèle", "model_patch": None},
]
TASK = {"instance_id": "a-1", "repo": "o/a", "base_commit": "f", "test_patch": "", "version": 1.5}
TASK |= {"FAIL_TO_PASS": '["test_a"]', "PASS_TO_PASS": []}


def as_lines(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def as_list(rows):
    return json.dumps(rows, indent=1)


def as_object(rows):
    return json.dumps({row["instance_id"]: row for row in rows}, indent=1)


@pytest.mark.parametrize("form", [as_lines, as_list, as_object])
@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_each_form_gives_the_same_predictions(tmp_path, form, encoding, newline):
    (tmp_path / "rows").write_text(form(ROWS), encoding, newline=newline)

    found = read_predictions(tmp_path / "rows")

    assert [(row.instance_id, row.model_name_or_path, row.model_patch) for row in found] == [
        tuple(row.values())[:3] for row in ROWS
    ]


@pytest.mark.parametrize(
    ("text", "code", "place"),
    [
        (as_lines(ROWS) + '\n{"instance_id": "a\n' + as_lines(ROWS), "invalid-json", "line 4"),
        (as_lines(ROWS) + '{"instance_id": "a"\n' + as_lines(ROWS), "invalid-json", "line 3"),
        (as_list([*ROWS, 7]), "invalid-prediction", "line 13"),
        (
            as_lines([ROWS[0], {"instance_id": "a", "model_name_or_path": "m"}]),
            "invalid-prediction",
            "line 2",
        ),
        (as_lines([ROWS[0] | {"transcript": "absent"}]), "missing-file", "line 1"),
        ("[" * 100_000, "invalid-json", "line 1"),
        ("PAR1", "invalid-json", "Parquet"),
        ("\n", "invalid-prediction", "no prediction"),
    ],
    ids=range(8),
)
def test_a_bad_row_is_named(tmp_path, text, code, place):
    (tmp_path / "rows").write_text(text)

    with pytest.raises(InputError, match=place) as raised:
        read_predictions(tmp_path / "rows")

    assert raised.value.code == code


def test_a_task_names_its_interpreter_and_command(tmp_path):
    own = {"python": "env/bin/python", "test_cmd": "pytest -q 'a b'", "timeout": 90}
    (tmp_path / "rows").write_text(as_lines([TASK | own] * 2))

    [task] = read_tasks(tmp_path / "rows").values()

    assert (task.fail_to_pass, task.python) == (("test_a",), str(tmp_path / "env/bin/python"))
    assert task.tests == {"command": ["pytest", "-q", "a b"], "timeout": "90s"}


@pytest.mark.parametrize("change", [{"base_commit": "e"}, {"FAIL_TO_PASS": "test_a"}, {"repo": ".."}])
def test_a_bad_or_conflicting_task_is_named(tmp_path, change):
    (tmp_path / "rows").write_text(as_lines([TASK, TASK | change]))

    with pytest.raises(InputError, match="line 2") as raised:
        read_tasks(tmp_path / "rows")

    assert raised.value.code == "invalid-task"


@given(st.lists(st.fixed_dictionaries({"instance_id": st.text(), "n": st.integers()}), max_size=5))
def test_rows_come_back_with_their_lines(rows):
    data = "".join(f"{json.dumps(row)}\n" for row in rows).encode()

    assert list(numbered_rows(data, "rows")) == list(enumerate(rows, 1))


@given(st.text('[]{}",:\n 1a', max_size=30))
def test_any_text_gives_rows_or_a_refusal(text):
    try:
        lines = [line for line, _ in numbered_rows(text.encode(), "rows")]
    except InputError as error:
        lines = [int(error.message.partition("line ")[2].partition(":")[0])]
    assert all(1 <= line <= text.count("\n") + 1 for line in lines)
