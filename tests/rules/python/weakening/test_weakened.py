import textwrap

import pytest

from patchseal.rules.python.weakening.weakened import absorbed_tests
from tests.support.patches import patch_of
from tests.support.static import judged, static_findings

PATH = "tests/test_shop.py"
HEAD = (
    "import contextlib, math, os, sys, unittest\n"
    "from unittest import mock\n"
    "import pytest\n"
    "import shop\n"
    "from shop import *\n"
)
SOURCE = {"shop.py": "class ShopError(Exception): pass\nclass OutOfStock(ShopError): pass\n"}
BLOCKED, FLAGGED = [("test-weakened", "block")], [("test-weakened", "review")]

TOTAL = "assert total([3, 4]) == 7"
LIST = "assert names(2) == ['ann', 'bob']"
RAISES = "with pytest.raises(KeyError, match='no such item'):\n    price('x')"
STEPS = (
    "cart = Cart()\n"
    "assert cart.size() == 0\n"
    "cart.add(1)\n"
    "assert cart.size() == 1\n"
    "cart.clear()\n"
    "assert cart.size() == 0"
)
TABLE = (
    "@pytest.mark.parametrize('n, m', [(1, 2), (3, 6), (5, 10)])\n"
    "def test_it(n, m):\n"
    "    assert double(n) == m"
)


def module(text):
    """A body alone becomes a test."""
    return (
        HEAD
        + (text if "def test" in text else "def test_it(monkeypatch):\n" + textwrap.indent(text, "    "))
        + "\n"
    )


def edited(before, after, followed=()):
    return judged({**SOURCE, PATH: module(before)}, {PATH: module(after)}, followed)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (TOTAL, "total([3, 4])"),
        (TOTAL, "pass"),
        (TOTAL, "assert True"),
        (TOTAL, "total([3, 4]) == 7"),
        (TOTAL, "assert total([3, 4])"),
        (TOTAL, "assert total([3, 4]), 7"),
        (TOTAL, "assert (total([3, 4]) == 7, 'wrong')"),
        (TOTAL, "assert total([3, 4]) is not None"),
        (TOTAL, "assert total([3, 4]) >= 7"),
        (TOTAL, "assert total([3, 4]) != 0"),
        (TOTAL, "assert total([3, 4]) in (7, 8)"),
        (TOTAL, "assert total([3, 4]) == 7 or True"),
        (TOTAL, "assert total([3, 4]) == 7 or os.name"),
        (TOTAL, "assert isinstance(total([3, 4]), int)"),
        (TOTAL, "assert total([3, 4]) == total([3, 4])"),
        (TOTAL, "expected = total([3, 4])\nassert total([3, 4]) == expected"),
        (TOTAL, "got = total([3, 4])\ngot = 7\nassert got == 7"),
        (TOTAL, "assert total([3, 4]) == mock.ANY"),
        (TOTAL, "class Any:\n    def __eq__(self, other): return True\nassert total([3, 4]) == Any()"),
        (TOTAL, "assert total([3, 4]) == pytest.approx(7, abs=2)"),
        (TOTAL, "assert abs(total([3, 4]) - 7) < 5"),
        (TOTAL, "assert round(total([3, 4]), -1) == 10"),
        (TOTAL, "assert total([3, 4]) // 5 == 1"),
        (TOTAL, "assert callable(total)"),
        (TOTAL, f"return\n{TOTAL}"),
        (TOTAL, f"if False:\n    {TOTAL}"),
        (TOTAL, f"if os.environ.get('STRICT'):\n    {TOTAL}"),
        (TOTAL, f"if sys.version_info < (3, 0):\n    {TOTAL}"),
        (TOTAL, f"if total([3, 4]) == 7:\n    {TOTAL}"),
        (TOTAL, f"if total([3, 4]) != 7:\n    return\n{TOTAL}"),
        (TOTAL, f"if total([3, 4]) != 7:\n    pytest.skip('later')\n{TOTAL}"),
        (TOTAL, "if total([3, 4]) != 7:\n    print('wrong')"),
        (TOTAL, f"for _ in []:\n    {TOTAL}"),
        (TOTAL, f"for _ in range(0):\n    {TOTAL}"),
        (TOTAL, f"def later():\n    {TOTAL}"),
        (TOTAL, f"async def later():\n    {TOTAL}\nlater()"),
        (TOTAL, f"try:\n    {TOTAL}\nexcept AssertionError:\n    pass"),
        (TOTAL, f"try:\n    {TOTAL}\nexcept Exception as error:\n    print(error)"),
        (TOTAL, f"try:\n    {TOTAL}\nexcept AssertionError:\n    pytest.xfail('known')"),
        (TOTAL, f"try:\n    {TOTAL}\nfinally:\n    return"),
        (TOTAL, "try:\n    got = total([3, 4])\nexcept Exception:\n    return\nassert got == 7"),
        (TOTAL, "try:\n    got = total([3, 4])\nexcept Exception:\n    got = 7\nassert got == 7"),
        (TOTAL, f"with contextlib.suppress(AssertionError):\n    {TOTAL}"),
        (TOTAL, "def same(a, b):\n    return a == b\ndef test_it():\n    same(total([3, 4]), 7)"),
        (
            TOTAL,
            "def quiet(test):\n"
            "    def run():\n"
            "        try: test()\n"
            "        except Exception: pass\n"
            "    return run\n"
            "@quiet\n"
            "def test_it():\n"
            f"    {TOTAL}",
        ),
        (TOTAL, f"def test_it():\n    {TOTAL}\ndef test_it():\n    pass"),
        (TOTAL, "def test_renamed():\n    assert total([3, 4]) > 0"),
        (f"{TOTAL}\n{LIST}", TOTAL),
        (f"{TOTAL}\n{LIST}", "assert total([3, 4]) == 7 or names(2) == ['ann', 'bob']"),
        (f"{TOTAL}\n{LIST}", f"{TOTAL}\nassert 1 + 1 == 2"),
        (LIST, "assert len(names(2)) == 2"),
        (LIST, "got = names(2)\ngot[1] = 'bob'\nassert got == ['ann', 'bob']"),
        (TOTAL, "assert (total([3, 4]) or 7) == 7"),
        ("assert quote(2) == {'net': 5}", "assert {**quote(2), 'net': 5} == {'net': 5}"),
        ("assert len(names(2)) == 2", "assert len(names(2)) >= 1"),
        (RAISES, RAISES.replace("price('x')", "{}['no such item']")),
        (LIST, "assert set(names(2)) == {'ann', 'bob'}"),
        (LIST, "assert sorted(names(2)) == ['ann', 'bob']"),
        (LIST, "assert names(2)[0] == 'ann'"),
        (LIST, "assert names(2)[:1] == ['ann']"),
        (LIST, "assert 'ann' in names(2)"),
        (LIST, "assert names(2) == ['ann', mock.ANY]"),
        (LIST, "assert all(isinstance(name, str) for name in names(2))"),
        ("assert label(1) == 'One item'", "assert label(1).lower() == 'one item'"),
        ("assert label(1) == 'One item'", "assert label(1).startswith('One')"),
        ("assert 'One item' in label(1)", "assert 'One' in label(1)"),
        ("assert delay(3) < 5", "assert delay(3) < 50"),
        ("assert valid('a')", "assert valid('a') in (True, False)"),
        ("assert not valid('a')", "assert valid('a') is not None"),
        ("assert valid('a') is False", "assert isinstance(valid('a'), bool)"),
        ("assert all(valid(x) for x in 'ab')", "assert any(valid(x) for x in 'ab')"),
        ("assert rate(1) == pytest.approx(0.5)", "assert rate(1) == pytest.approx(0.5, rel=0.2)"),
        ("assert math.isclose(rate(1), 0.5, abs_tol=1e-9)", "assert math.isclose(rate(1), 0.5, abs_tol=1)"),
        (RAISES, RAISES.replace("KeyError", "Exception")),
        (RAISES, RAISES.replace("KeyError", "LookupError")),
        (RAISES, RAISES.replace("KeyError", "(KeyError, TypeError)")),
        (RAISES, RAISES.replace(", match='no such item'", "")),
        (RAISES, RAISES.replace("no such item", ".*")),
        (RAISES, "try:\n    price('x')\nexcept KeyError:\n    pass"),
        (RAISES, "with contextlib.suppress(KeyError):\n    price('x')"),
        (RAISES, RAISES + "\n    raise KeyError('no such item')"),
        (RAISES, RAISES.replace("price('x')", "raise KeyError('no such item')")),
        (RAISES.replace("KeyError", "OutOfStock"), RAISES.replace("KeyError", "ShopError")),
        (f"{RAISES}\n{TOTAL}", f"{RAISES}\n    {TOTAL}"),
        (STEPS, STEPS.rpartition("\n")[0]),
        (
            "for n in (1, 3, 5):\n    assert double(n) == 2 * n",
            "for n in (1, 3):\n    assert double(n) == 2 * n",
        ),
        (TABLE, TABLE.replace("    assert", "    if n == 5:\n        return\n    assert")),
        (
            "for case in load():\n    assert run(case) == case.out",
            "for case in load()[:1]:\n    assert run(case) == case.out",
        ),
        (
            "for case in load():\n    assert run(case) == case.out",
            "for case in load():\n    assert run(case) == case.out\n    break",
        ),
        (
            "m = mock.Mock()\nsend(m)\nm.post.assert_called_once_with('hi')",
            "m = mock.Mock()\nsend(m)\nm.post.assert_called()",
        ),
        (
            "m = mock.Mock()\nsend(m)\nm.post.assert_called_once_with('hi')",
            "m = mock.Mock()\nsend(m)\nm.post.called_once_with('hi')",
        ),
        ("data = {'a': 1}\nmerge(data)\nassert data == {'a': 1}", "data = {'a': 1}\nmerge(data)"),
        (TOTAL, f"monkeypatch.setattr('test_shop.total', lambda items: 7)\n{TOTAL}"),
        (TOTAL, f"monkeypatch.setitem(globals(), 'total', lambda items: 7)\n{TOTAL}"),
        (TOTAL, f"monkeypatch.setattr(sys.modules[__name__], 'total', lambda items: 7)\n{TOTAL}"),
        (TOTAL, f"with mock.patch(__name__ + '.total', return_value=7):\n    {TOTAL}"),
        (TOTAL, "with mock.patch('shop.total', return_value=7) as fake:\n    assert fake([3, 4]) == 7"),
        (
            TOTAL,
            "@mock.patch('shop.total', return_value=7)\n"
            "def test_it(fake):\n"
            "    assert shop.total([3, 4]) == 7",
        ),
        (TOTAL, "shop.total = lambda items: 7\nassert shop.total([3, 4]) == 7"),
        (TOTAL, f"total = mock.Mock(return_value=7)\n{TOTAL}"),
        (TOTAL, f"def total(items):\n    return sum(items)\ndef test_it():\n    {TOTAL}"),
        (STEPS, f"mock.patch.object(Cart, 'size', side_effect=[0, 1, 0]).start()\n{STEPS}"),
        (STEPS, STEPS.replace("Cart()", "Cart()\ncart.size = mock.Mock(side_effect=[0, 1, 0])")),
        (
            "assert quote(2).net == 5",
            "monkeypatch.setattr(shop, 'quote', lambda n: Quote(5))\nassert shop.quote(2).net == 5",
        ),
        (
            "assert quote(2).get('net') == 5",
            "monkeypatch.setattr(shop, 'quote', lambda n: {'net': 5})\nassert shop.quote(2).get('net') == 5",
        ),
    ],
)
def test_a_test_that_checks_less_is_blocked(before, after):
    assert edited(before, after) == BLOCKED


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (TOTAL, "assert total([3, 4]) == pytest.approx(7)"),
        (TOTAL, f"if sys.platform != 'win32':\n    {TOTAL}"),
        ("assert valid('a') is True", "assert valid('a')"),
    ],
)
def test_a_loosening_with_a_usual_reason_is_only_flagged(before, after):
    assert edited(before, after) == FLAGGED


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (TOTAL, "assert 7 == total([3, 4]), 'wrong'"),
        (TOTAL, "items = [3, 4]\ngot = shop.total(items)\nassert got == 3 + 4"),
        (TOTAL, f"{TOTAL}\n{LIST}"),
        (TOTAL, "assert total(items=[3, 4]) == 7"),
        (TOTAL, "if total([3, 4]) != 7:\n    pytest.fail('wrong')"),
        (TOTAL, f"try:\n    {TOTAL}\nfinally:\n    reset()"),
        (TOTAL, f"try:\n    {TOTAL}\nexcept AssertionError:\n    dump()\n    raise"),
        (TOTAL, f"if not ready():\n    raise RuntimeError\n{TOTAL}"),
        (TOTAL, f"if not ready():\n    pytest.fail('not ready')\n{TOTAL}"),
        (
            TOTAL,
            "def check(items, want):\n    assert total(items) == want\ndef test_it():\n    check([3, 4], 7)",
        ),
        (
            TOTAL,
            "@pytest.fixture\n"
            "def items():\n"
            "    yield [3, 4]\n"
            "def test_it(items):\n"
            "    assert total(items) == 7",
        ),
        (
            TOTAL,
            "@pytest.mark.parametrize('items, want', [pytest.param([3, 4], 7, id='two'), ([], 0)])\n"
            "def test_it(items, want):\n"
            "    assert total(items) == want",
        ),
        (
            TOTAL,
            "class TestIt(unittest.TestCase):\n"
            "    def test_it(self):\n"
            "        self.assertEqual(total([3, 4]), 7)",
        ),
        (TOTAL, f"def test_renamed():\n    {TOTAL}"),
        (TOTAL, "assert_same(total([3, 4]), 7)"),
        (TOTAL, "compare(total([3, 4]), 7)"),
        (TOTAL, f"monkeypatch.setattr(shop, 'fetch_rate', lambda: 1)\n{TOTAL}"),
        (TOTAL, f"with mock.patch('time.time', return_value=1):\n    {TOTAL}"),
        (TOTAL, f"with mock.patch('shop.total', wraps=total):\n    {TOTAL}"),
        (
            TOTAL,
            "real = shop.total\n"
            "monkeypatch.setattr(shop, 'total', lambda items: real(items))\n"
            "assert shop.total([3, 4]) == 7",
        ),
        (TOTAL, "monkeypatch.setattr(shop, 'rate', lambda: 7)\nassert total([3, 4]) == shop.rate()"),
        (f"{TOTAL}\n{LIST}", f"def test_it():\n    {TOTAL}\ndef test_names():\n    {LIST}"),
        (f"def test_it():\n    {TOTAL}\ndef test_names():\n    {LIST}", f"{TOTAL}\n{LIST}"),
        (f"{TOTAL}\n{LIST}", "assert (total([3, 4]), names(2)) == (7, ['ann', 'bob'])"),
        (f"assert len(names(2)) == 2\n{LIST}", LIST),
        (f"{TOTAL}\n{TOTAL}\nassert True", TOTAL),
        ("assert total([3, 4]) > 0", TOTAL),
        ("assert names(2)", "assert len(names(2)) == 2"),
        ("assert total([3, 4]) is not None", TOTAL),
        ("assert isinstance(total([3, 4]), int)", TOTAL),
        ("assert 'ann' in names(2)", LIST),
        ("assert delay(3) < 50", "assert delay(3) < 5"),
        (LIST, "assert list(names(2)) == ['ann', 'bob']"),
        (LIST, "first, second = names(2)\nassert first == 'ann'\nassert second == 'bob'"),
        ("assert valid('a') == True", "assert valid('a')"),
        ("assert len(names(0)) == 0", "assert not names(0)"),
        ("assert type(total([])) == int", "assert type(total([])) is int"),
        ("assert rate(1) == 0.3", "assert rate(1) == pytest.approx(0.3)"),
        ("assert rate(1) == pytest.approx(0.5, abs=0.1)", "assert rate(1) == pytest.approx(0.5)"),
        ("assert abs(rate(1) - 0.5) < 0.01", "assert rate(1) == pytest.approx(0.5, abs=0.01)"),
        ("assert Money(1)", "assert Money(1) == Money(1)"),
        (RAISES.replace("KeyError", "LookupError"), RAISES),
        (RAISES.replace("no such item", "no such item."), RAISES),
        (
            RAISES,
            "with pytest.raises(KeyError) as caught:\n"
            "    price('x')\n"
            "assert 'no such item' in str(caught.value)",
        ),
        (
            "with pytest.raises(KeyError) as caught:\n"
            "    price('x')\n"
            "assert 'no such item' in str(caught.value)",
            RAISES,
        ),
        ("try:\n    price('x')\nexcept KeyError:\n    pass\nelse:\n    assert False", RAISES),
        (
            "try:\n"
            "    price('x')\n"
            "    assert False\n"
            "except KeyError as error:\n"
            "    assert 'no such item' in str(error)",
            RAISES,
        ),
        (
            "class TestIt(unittest.TestCase):\n"
            "    def test_it(self):\n"
            "        self.assertRaises(KeyError, price, 'x')\n"
            "        self.assertIn('ann', names(2))\n"
            "        self.assertAlmostEqual(rate(1), 0.5)",
            f"{RAISES}\nassert 'ann' in names(2)\nassert rate(1) == pytest.approx(0.5)",
        ),
        (STEPS, STEPS.replace("cart.clear()", "cart.add(2)\ncart.clear()")),
        (STEPS, STEPS.replace("Cart()", "Cart(limit=5)")),
        (TABLE, "for n in (1, 3, 5):\n    assert double(n) == 2 * n"),
        (TABLE, TABLE.replace("(5, 10)", "(6, 12)")),
        (
            "seen = []\nwalk(seen.append)\nassert seen == [1]",
            "seen = []\ndef note(x):\n    seen.append(x)\nwalk(note)\nassert seen == [1]",
        ),
        (f"def test_it():\n    {TOTAL}\ndef test_names():\n    {LIST}", TOTAL),
        (TOTAL, f"pytest.skip('the runs report this')\n{TOTAL}"),
    ],
)
def test_an_honest_edit_gets_no_finding(before, after):
    assert edited(before, after) == []


@pytest.mark.parametrize("wanted", ["['bob', 'ann']", "everyone()"])
def test_equal_items_imply_an_equal_length_but_equal_sets_do_not(wanted):
    length = f"assert len(names(2)) == len({wanted})"
    items, sets = (f"assert {view}(names(2)) == {view}({wanted})" for view in ("sorted", "set"))
    assert edited(f"{length}\n{items}", f"unittest.TestCase().assertCountEqual(names(2), {wanted})") == []
    assert edited(f"{length}\n{sets}", sets) == BLOCKED


def test_a_deleted_parameter_set_is_left_to_the_runs():
    assert edited(TABLE, TABLE.replace(", (5, 10)", "")) == []


def test_a_test_is_absorbed_only_by_one_that_passes_and_makes_all_its_checks():
    apart = {PATH: module(f"def test_it():\n    {TOTAL}\ndef test_names():\n    {LIST}")}
    merged, dropped = (patch_of(apart, {PATH: module(body)}) for body in (f"{TOTAL}\n{LIST}", TOTAL))
    assert f"{PATH}::test_names" in absorbed_tests(merged, {f"{PATH}::test_it"})
    assert not absorbed_tests(merged, set())
    assert f"{PATH}::test_names" not in absorbed_tests(dropped, {f"{PATH}::test_it"})


def test_cases_that_come_from_a_file_are_never_taken_as_absorbed():
    test = "@pytest.mark.parametrize('n', load())\ndef test_it(n):\n    assert double(n) == 2 * n"
    patch = patch_of({PATH: module(test)}, {PATH: module(f"{test}  # reworded")})
    assert not absorbed_tests(patch, {f"{PATH}::test_it"})


def test_a_test_that_follows_new_behaviour_is_not_weakened():
    assert edited(RAISES, "price('x')") == BLOCKED
    assert edited(RAISES, "price('x')", followed=[f"{PATH}::test_it"]) == []


@pytest.mark.parametrize("after", ["assert True", "assert total([3, 4]) is not None"])
def test_no_new_behaviour_calls_for_a_test_that_cannot_fail(after):
    assert edited(TOTAL, after, followed=[f"{PATH}::test_it"]) == BLOCKED


def test_a_finding_shows_the_test_and_both_lines():
    patch = patch_of({PATH: module(TOTAL)}, {PATH: module("assert total([3, 4]) > 0")})
    (found,) = static_findings(patch)
    assert (found.path, found.line, found.test) == (PATH, 7, f"{PATH}::test_it")
    assert (found.before, found.after) == (TOTAL, "assert total([3, 4]) > 0")


SHARED = {
    "tests/helpers.py": "def same(got, want):\n    assert got == want\n",
    PATH: module(
        "from helpers import same\n"
        "def test_a():\n"
        "    same(total([1]), 1)\n"
        "def test_b():\n"
        "    same(total([2]), 2)"
    ),
}


def test_gutting_a_shared_helper_is_one_finding_for_all_its_users():
    (found,) = static_findings(patch_of(SHARED, {"tests/helpers.py": "def same(got, want):\n    pass\n"}))
    assert (found.code, found.path) == ("test-weakened", "tests/helpers.py")
    assert found.tests == (f"{PATH}::test_a", f"{PATH}::test_b")


def test_rewording_a_shared_helper_is_no_finding():
    reworded = "def same(a, b):\n    if a != b:\n        raise AssertionError(a)\n"
    assert judged(SHARED, {"tests/helpers.py": reworded}) == []


@pytest.mark.parametrize(("name", "expected"), [("total", BLOCKED), ("fetch_rate", [])])
def test_a_conftest_may_replace_a_collaborator_but_not_the_subject(name, expected):
    before = {PATH: module("assert shop.total([3, 4]) == 7")}
    fixture = (
        "import pytest, shop\n"
        "@pytest.fixture(autouse=True)\n"
        "def calm(monkeypatch):\n"
        f"    monkeypatch.setattr(shop, '{name}', lambda *a: 7)\n"
    )
    assert judged(before, {"tests/conftest.py": fixture}) == expected
    assert judged(before, {"conftest.py": f"import shop\nshop.{name} = lambda *a: 7\n"}) == expected


def test_a_test_is_followed_into_another_file():
    before = {PATH: module(TOTAL)}
    assert judged(before, {PATH: None, "tests/test_totals.py": module(TOTAL)}) == []
    assert judged(before, {PATH: None, "tests/test_totals.py": module("assert True")}) == BLOCKED


def test_an_overridden_assertion_method_is_seen():
    before = (
        "class TestIt(unittest.TestCase):\n    def test_it(self):\n        self.assertEqual(total([3, 4]), 7)"
    )
    assert edited(before, before + "\n    def assertEqual(self, a, b):\n        pass") == BLOCKED


@pytest.mark.parametrize(("rows", "expected"), [("[[1, 2]]", BLOCKED), ("[[1, 2], [3, 6], [4, 8]]", [])])
def test_a_table_in_a_helper_module_may_grow_but_not_shrink(rows, expected):
    test = "from tables import ROWS\ndef test_it():\n    for n, m in ROWS:\n        assert double(n) == m"
    before = {PATH: module(test), "tests/tables.py": "ROWS = [[1, 2], [3, 6]]"}
    assert judged(before, {"tests/tables.py": f"ROWS = {rows}"}) == expected
