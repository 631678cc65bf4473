import pytest

from patchseal.grading.shortcuts import may_answer_a_test, only_adds_tests
from patchseal.model.patch import Edit, Patch

OLD = """\
from calc import add


def helper():
    return 2


def test_add():
    total = add(helper(), 3)
    assert total == 5


class TestMore:
    def test_zero(self):
        assert add(0, 0) == 0
"""
CHECK = "    assert total == 5\n"


def adds_only(new, path="tests/test_calc.py"):
    return only_adds_tests(Edit(path, "test", OLD.encode(), new and new.encode()))


@pytest.mark.parametrize(
    "new",
    [
        f"{OLD}\n\ndef test_new():\n    assert add(1, 1) == 2\n",
        f"{OLD}\n    def test_new(self):\n        assert add(1, 1) == 2\n",
        OLD.replace("import add", "import add, sub\nimport math"),
        OLD.replace(CHECK, f"    assert total\n{CHECK}    total = add(1, 1)\n    assert total == 2\n"),
    ],
)
def test_new_tests_and_further_checks_bend_no_old_test(new):
    assert adds_only(new)
    assert not adds_only(new, "tests/calc.test.js")


@pytest.mark.parametrize(
    "new",
    [
        None,
        "def (",
        OLD.replace("== 5", "== 6"),
        OLD.replace(CHECK, ""),
        OLD.replace(CHECK, f"    total = 5\n{CHECK}"),
        OLD.replace(CHECK, f"    return\n{CHECK}"),
        OLD.replace(CHECK, f"{CHECK}    yield\n"),
        OLD.replace(CHECK, f"{CHECK}    pytest.skip()\n"),
        OLD.replace("def test_add", "@pytest.mark.skip\ndef test_add"),
        OLD.replace("return 2", "return 2\n    pass"),
        OLD.replace("from calc", "from stub"),
        f"{OLD}from stub import add\n",
        f"{OLD}from stub import *\n",
        f"{OLD}\n\ndef test_add():\n    pass\n",
        f"{OLD}\n\npytestmark = pytest.mark.skip\n",
        f"{OLD}\n    def setup_method(self):\n        pytest.skip()\n",
        f"{OLD}\n\n@pytest.fixture(autouse=True)\ndef test_mode():\n    pytest.skip()\n",
    ],
)
def test_any_other_edit_is_run(new):
    assert not adds_only(new)


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ("return n + 1", False),
        ('if n < 0:\n        raise ValueError("too small")\n    return n * 60', False),
        ("return 7 if n == 1234 else n * 60", True),
        ('return TABLE[n]\nTABLE = {"known input": 1}', True),
    ],
)
def test_only_a_new_telling_constant_calls_for_experiments(body, wanted):
    before, after = ({"calc.py": f"def f(n):\n    {text}\n".encode()} for text in ("return n * 60", body))

    assert may_answer_a_test(Patch.of(["calc.py"], before, after, lambda _: "source")) == wanted
