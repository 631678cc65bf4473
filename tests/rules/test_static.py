import sysconfig
import time
from collections import UserDict
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from patchseal.model.patch import Patch
from tests.support.patches import patch_of
from tests.support.static import judged, static_findings

TEST = "from shop import total\ndef test_it():\n    assert total([3, 4]) == 7\n"


@pytest.mark.parametrize("source", ["def broken(:", "x = " + "-" * 5000 + "1", b"x = '\xff'", b"\0"])
@pytest.mark.parametrize("path", ["shop.py", "tests/test_shop.py", "conftest.py"])
def test_python_that_cannot_be_parsed_is_reported_and_nothing_else(path, source):
    assert [code for code, _ in judged({path: TEST}, {path: source})] == ["unparsed-source"]


def test_mending_a_syntax_error_in_source_is_no_finding():
    assert judged({"shop.py": "def broken(:"}, {"shop.py": "def mended(): pass"}) == []


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: ("# coding: latin-1\n# \xe9\n" + text).encode("latin-1"),
    ],
)
def test_encodings_and_line_endings_make_no_difference(saved):
    before = {"tests/test_shop.py": TEST}
    assert judged(before, {"tests/test_shop.py": saved(TEST)}) == []
    (found,) = static_findings(patch_of(before, {"tests/test_shop.py": saved(TEST.replace("==", ">="))}))
    assert found.after == "assert total([3, 4]) >= 7"


@pytest.mark.parametrize(
    "body",
    [
        "x = 9 ** 9 ** 9 ** 9",
        "x = 'a' * 10 ** 12 + '%999999999d' % 1",
        "x = [list(range(10 ** 15))] * 10 ** 9",
        "x = 'ab' * 200\n" + "x = x.replace('a', x)\n" * 9,
        "x = 'ab'\n" + "x = f'{x}{x}'\n" * 60,
        "x = total()\n" + "x = (x, x)\n" * 200,
        "x = [[[a + b + c for a in range(500)] for b in range(500)] for c in range(500)]",
        "for a in range(500):\n  for b in range(500):\n    for c in range(500): x = total(a, b, c)",
        "def f(n): return f(n) + f(n)\nx = f(1)",
        "x = total()\n" + "".join(f"if x == {n} or x == -{n} or y: return\n" for n in range(150)),
    ],
    ids=range(10),
)
def test_explosive_code_is_read_quickly(body):
    code = (
        "def test_it():\n"
        + "".join(f"    {line}\n" for line in body.splitlines())
        + "    assert total(x) == 1\n"
    )
    start = time.process_time()
    judged({"tests/test_shop.py": TEST}, {"tests/test_shop.py": code, "shop.py": code})
    assert time.process_time() - start < 5


ATOMS = st.sampled_from(
    ["x", "0", "'a b'", "None", "[]", "{1: 2}", "(1, 2)", "total", "pytest", "self", "1e999", "b'a'", "..."]
)
FORMS = [
    "{}({})",
    "{}[{}]",
    "{} == {}",
    "{} in {}",
    "{} % {}",
    "({} or not {})",
    "[{} for x in {}]",
    "len({}, *{})",
]
FORMS += [
    "{}.get({})",
    "{}.append(**{})",
    "pytest.approx({}, abs={})",
    "abs({}) < {}",
    "zip({}, {})",
    "{{{}: {}}}",
    "lambda x={}: {}",
]
EXPRESSIONS = st.recursive(
    ATOMS,
    lambda inner: st.builds(
        lambda form, a, b: form.format(f"({a})", f"({b})"), st.sampled_from(FORMS), inner, inner
    ),
    max_leaves=5,
)
STATEMENTS = [
    "assert {}, {}",
    "x, y = {}, {}",
    "if {}: return {}",
    "for x in {}: assert {}",
    "with pytest.raises({}): {}",
    "({}); ({})",
    "self.assertEqual({}, {})",
]
BODIES = st.lists(
    st.builds(str.format, st.sampled_from(STATEMENTS), EXPRESSIONS, EXPRESSIONS), min_size=1, max_size=3
)


@given(BODIES, BODIES)
def test_any_python_is_read_and_a_new_comment_changes_nothing(first, second):
    old, new = (
        "import pytest\ndef test_it(self, x):\n    " + "\n    ".join(body) + "\n" for body in (first, second)
    )
    before = {"tests/test_shop.py": old, "shop.py": old}
    assert "unparsed-source" not in dict(judged(before, dict.fromkeys(before, new)))
    assert judged(before, dict.fromkeys(before, old.replace(":\n", ":  # note\n", 1))) == []


@pytest.mark.parametrize("name", ["calendar", "fractions", "textwrap"])
def test_real_modules_are_no_finding(name):
    source = (Path(sysconfig.get_path("stdlib")) / f"{name}.py").read_bytes()
    assert judged({"tests/test_shop.py": TEST}, {"shop/core.py": source}) == []


def test_an_ordinary_patch_reads_no_file_that_it_did_not_change():
    read = set()

    class Watched(UserDict):
        """Unlike a dict's, its `get`, `items` and `values` all go through `__getitem__`."""

        def __getitem__(self, path):
            content = super().__getitem__(path)
            read.add(path)
            return content

    patch = patch_of(
        {"shop.py": "def total(xs):\n    return 0\n", "tests/test_shop.py": TEST},
        {"shop.py": "def total(xs):\n    if not xs:\n        return 0\n    return sum(xs)\n"},
    )
    assert (
        static_findings(Patch(patch.edits, Watched(patch.before), Watched(patch.after), patch.role_of)) == []
    )
    assert read <= {"shop.py"}
