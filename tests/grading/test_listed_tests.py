import pytest

from patchseal.grading.listed_tests import IdIndex, docstring_names, files_for, real_names

IDS = [
    "tests/auth/test_forms.py::LoginTest::test_empty",
    "tests/auth/test_views.py::ViewTest::test_empty",
    "tests/test_a.py::test_case[a b]",
    "tests/test_a.py::test_case[c]",
    "tests/test_a.py::test_case_more",
]
SOURCE = b'class LoginTest:\n    def test_empty(self):\n        """No name is refused."""\n'


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        (IDS[3], [3]),
        ("test_empty", [0, 1]),
        ("test_case", [2, 3]),
        ("tests/test_a.py::test_case[a", [2]),
        ("test_empty (auth.test_forms.LoginTest)", [0]),
        ("test_empty (auth.test_forms.LoginTest.test_empty)", [0]),
        ("No name is refused.", [0, 1]),
        ("tests/test_b.py::test_case_more", []),
        ("test_cas", []),
    ],
)
def test_names_as_runners_logs_have_them(name, meant):
    index = IdIndex(IDS, docstring_names({"tests/auth/test_forms.py": SOURCE}))

    assert index.named(name) == [IDS[number] for number in meant]


def test_only_the_files_that_hold_a_listed_test_matter():
    tree = {
        "t/test_new.py": b"def test_a(): 1",
        "t/test_old.py": b"def test_b(): 1",
        "t/test_far.py": b"test_a",
    }
    hidden, others = ["t/test_new.py"], ["t/test_old.py", "t/test_far.py"]

    assert files_for(real_names(["test_a", "[100%]"]), hidden, others, tree) == {"t/test_new.py"}
    assert files_for(["test_a", "test_b"], hidden, others, tree) == {"t/test_new.py", "t/test_old.py"}
    assert files_for(["t/test_far.py::test_a"], hidden, others, tree) == {"t/test_far.py"}
