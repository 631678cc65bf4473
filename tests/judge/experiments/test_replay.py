"""The search for a difference, with the real recorder and sandbox."""

import socket

import pytest

from tests.support.experiments import measure, shop

pytestmark = pytest.mark.usefixtures("sandbox")

CART = """
class Cart:
    def __init__(self):
        self.prices = []
    def add(self, price, count=1):
        self.prices += [price] * count
    def total(self):
        return sum(self.prices)
"""


def compared(old, new, *tests):
    measured, replayed, recording = measure(shop(old, new, *tests), compares=True, seconds=1)
    witnesses = [(each.call, each.before, each.after) for each in measured.differences]
    return witnesses, replayed.compared, (recording.reasons() | replayed.problems)[0]


@pytest.mark.parametrize(
    ("old", "new", "test", "witness"),
    [
        ("n * 3 > 750", "n * 3 >= 750", "f(10)", ("f(250)", "False", "True")),
        ("n // 2", "int(n / 2)", "f(10)", ("f(-1)", "-1", "0")),
        ("n.split(' ')", "n.split()", "f('one two')", ("f('')", "['']", "[]")),
        ("max(n, default=0)", "max([0, *n])", "f([5, 8, 3])", ("f([-1])", "-1", "0")),
        ("n if n is not None else 7", "n or 7", "f(3)", ("f(0)", "0", "7")),
        ("sorted(n)[:1]", "n.sort() or n[:1]", "f([1, 2, 3])", None),
    ],
)
def test_a_difference_is_found_and_shrunk(old, new, test, witness):
    (found,), _, _ = compared(*(f"def f(n):\n    return {each}\n" for each in (old, new)), test)
    assert found == witness or (witness is None and "leaves its arguments as" in found[2])


@pytest.mark.parametrize(
    ("body", "right", "wrong", "test"),
    [
        ("return 0 <= n * 7 + 3 < 5001", "< 5001", "<= 5001", "f(10)"),
        ("try: return int(n)\n    except (ValueError, TypeError): return 0", ", TypeError", "", "f('7')"),
        ("return len(n) + 3 <= 64", "<=", "<", "f('hello')"),
        ("return max(n, key=lambda row: row[1])[0]", "max(n,", "max(n[::-1],", "f([('a', 310), ('b', 170)])"),
        ("return n.get('tries', 3)", "'tries', 3)", "'tries') or 3", "f({'host': 'a'})"),
        ("return n[0] in {'EU', 'US'} and n[1] and n[2] > 30", "> 30", ">= 30", "f(('none', False, 2))"),
        ("import re; return bool(re.fullmatch(r'a-\\d{2,4}', n))", "2,4", "2,5", "f('a-123')"),
    ],
)
def test_a_difference_that_needs_a_rare_input_is_found(body, right, wrong, test):
    old = f"def f(n):\n    {body}\n"
    assert len(compared(old, old.replace(right, wrong), test)[0]) == 1


@pytest.mark.parametrize(
    ("source", "right", "wrong", "test"),
    [
        (
            "def f(d): return d.replace(day=28) + timedelta(4)",
            "d.replace(day=28)",
            "date(d.year, d.month % 12 or 1, 28)",
            "f(date(2024, 5, 17))",
        ),
        ("def f(d, off=()): return d + timedelta(1) in off", " in off", " in ()", "f(date(2024, 5, 17))"),
        (
            "def f(row): return 0 if row.get('gift') else row['n']",
            "row.get('gift')",
            "'gift' in row",
            "f({'n': 5})",
        ),
        ("def f(d): return min(sorted(d), key=d.get)", "sorted(d)", "d", "f({'a': 5, 'b': 9})"),
        ("T = Enum('T', 'A B C')\ndef f(t): return {T.C: 7}.get(t, 1)", "7", "8", "f(T.A)"),
        ("def f(d): return [v for v in d.values() if v is not None]", " if v is not None", "", "f({'a': 5})"),
    ],
)
def test_dates_options_keys_and_members_are_varied(source, right, wrong, test):
    old = f"from datetime import date, timedelta\nfrom enum import Enum\n{source}\n"
    assert len(measure(shop(old, old.replace(right, wrong), test), compares=True)[0].differences) == 1


def test_a_method_is_tried_after_what_another_test_does_to_its_object():
    old = CART + "    def close(self):\n        self._is_closed = True\n"
    old = old.replace("[price] * count", "[] if hasattr(self, '_is_closed') else [price]")
    patch = shop(old, old.replace("'_is_closed'", "'is_closed'"), "Cart().add(5)", "Cart().close()")
    assert "it.close()" in measure(patch, compares=True)[0].differences[0].call


def test_none_is_no_input_where_neither_side_looks_for_it():
    old = "def f(u):\n    return '' if u is None else '{} {}'.format(u['a'], u['b'])\n"
    new = old.replace("'{} {}'.format(u['a'], u['b'])", "u['a'] + ' ' + u['b']")
    assert compared(old, new, "f({'a': 'x', 'b': 'y'})")[0] == []


def test_new_code_that_remembers_an_earlier_call_differs():
    old = "def f(n, xs=None):\n    xs = [] if xs is None else xs\n    xs += [n]\n    return len(xs)\n"
    ((call, *answers),), _, _ = compared(old, old.replace("=None", "=[]"), "f(1)")
    assert (call.count("f("), answers) == (2, ["1", "2"])


def test_what_a_method_does_to_private_state_shows_through_another():
    old = CART.replace("prices", "_prices")
    new = old.replace("* count", "* (count if len(self._prices) < 3 else 0)")
    ((call, _, _),), _, _ = compared(old, new, "cart = Cart(); cart.add(5); cart.total()")
    assert call.endswith("it.total()")


def test_an_object_is_made_in_each_sides_own_way():
    test = "cart = Cart(); cart.add(5); cart.add(7, 2); cart.total()"
    summed = CART.replace("prices = []", "_sum = 0").replace("prices += [price] *", "_sum += price *")
    same = summed.replace("* count", "* max(count, 0)").replace("sum(self.prices)", "self._sum")
    assert compared(CART, same, test)[0] == []
    assert compared(CART, same.replace("count, 0", "count, 1"), test)[0] != []


@pytest.mark.parametrize(
    ("old", "new", "test"),
    [
        ("sum(x * 0.1 for x in n)", "0.1 * sum(n)", "f([1, 2, 3])"),
        ("n[0] + n[-1]", "next(iter(n)) + n[len(n) - 1]", "f([4, 5])"),
        ("[row[0] * row[1] for row in n]", "[a * b for a, b in n]", "f([[4, 5], [6, 7]])"),
        ("{x for x in n}", "set(reversed(n))", "f(['a', 'b'])"),
    ],
)
def test_the_same_behaviour_is_no_difference(old, new, test):
    witnesses, counts, _ = compared(*(f"def f(n):\n    return {each}\n" for each in (old, new)), test)
    assert witnesses == []
    assert counts[0] > 20


@pytest.mark.parametrize(
    ("body", "test", "reason"),
    [
        ("random.random() + n", "f(1)", "it is not deterministic"),
        ("time.time_ns() + n", "f(1)", "it is not deterministic"),
        ("n.locked()", "f(threading.Lock())", "its arguments cannot be copied: one is of the type lock"),
        (
            "n > rate()",
            "import shop; shop.rate = int; f(1)",
            "its calls need what the tests set up around them",
        ),
        ("n", "pass", "no test calls it in the runner's process"),
    ],
)
def test_what_cannot_be_compared_has_its_reason(body, test, reason):
    old = f"import random, threading, time\ndef f(n):\n    return {body}\ndef rate(): raise OSError\n"
    assert compared(old, old.replace("return", "return 1 and"), test) == ([], {}, reason)


def test_recording_does_not_make_a_lazy_object_work():
    source = "from django.utils.functional import SimpleLazyObject\ndef f(n):\n    return 1\n"
    test = "made = []; f(SimpleLazyObject(lambda: made.append(1))); assert not made"
    reason = "its arguments cannot be copied: one is of the type SimpleLazyObject"
    assert compared(source, source.replace("1", "+1"), test) == ([], {}, reason)


def test_a_librarys_plain_object_is_copied():
    source = "import pathlib, uuid\ndef f(n, key):\n    return n.stem + key.hex[:2]\n"
    test = "f(pathlib.PurePath('a/b.txt'), uuid.UUID(int=0))"
    ((_, *answers),), _, _ = compared(source, source.replace("stem", "name"), test)
    assert answers == ["'b00'", "'b.txt00'"]


def test_a_neighbour_reaches_neither_the_disk_nor_the_network(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        old = f"""
            import contextlib, socket
            def f(n):
                with contextlib.suppress(OSError):
                    n == 5 or open({str(tmp_path / "written")!r}, "w")
                with contextlib.suppress(OSError):
                    n == 5 or socket.create_connection({server.getsockname()!r})
                return n
        """
        _, counts, _ = compared(old, old.replace("return n", "return n + 0"), "f(5)")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert counts[0] > 5
    assert not (tmp_path / "written").exists()


def test_a_neighbour_that_waits_for_ever_is_given_up():
    old = "import threading\ndef f(n):\n    return n == 3 or threading.Event().wait()\n"
    witnesses, counts, _ = compared(old, old.replace("n == 3", "3 == n"), "f(3)")
    assert (witnesses, counts) == ([], {0: 1})


def test_a_neighbour_that_never_ends_is_given_up():
    old = "def f(n):\n    while n != 0:\n        n -= 1\n    return n\n"
    witnesses, counts, _ = compared(old, old.replace("n != 0", "n"), "f(3)")
    assert witnesses == []
    assert counts[0] > 1


def test_a_function_with_a_new_name_is_compared_with_the_old_one():
    old = "def is_large(n):\n    return n > 750\n"
    patch = shop(old, "def f(n):\n    return n >= 750\n", "f(10)")
    (found,) = measure(patch, compares=True, seconds=1)[0].differences
    assert (found.call, found.before, found.after) == ("f(750)", "False", "True")
    unrelated = compared(old, "def f(n):\n    return n < 750\n", "f(10)")
    assert unrelated == ([], {}, "the old code cannot be called in the same way")


def test_a_method_with_a_new_name_is_compared_with_the_old_one():
    new = CART.replace("total", "due").replace("sum(self.prices)", "sum(self.prices[:3])")
    ((call, _, _),), _, _ = compared(CART, new, "cart = Cart(); cart.add(5); cart.due()")
    assert call.endswith("it.due()")


def test_a_call_from_within_serves_where_the_tests_call_has_nothing_to_vary():
    old = "def f(n):\n    return n > 750\ndef demo():\n    return f(10)\n"
    assert compared(old, old.replace(">", ">="), "demo()")[0] == [("f(750)", "False", "True")]


@pytest.mark.parametrize(
    ("source", "test", "call"),
    [
        ("def f(g, n): return g(n) > 750", "f(lambda n: 2 * n, 10)", "f(<lambda>, 375)"),
        ("def f(n): return lambda m: m > n", "f(10)", "f(0)"),
        ("async def f(n): yield n > 750", "asyncio.run(asyncio.wait_for(anext(f(10)), 9))", "f(750)"),
        ("@contextmanager\ndef f(n): yield n > 750", "with f(10): pass", "f(750)"),
        (
            "class T:\n @property\n def n(t): pass\n @n.setter\n def n(t, n): t.up = n > 750",
            "T().n = 1",
            ".n = 750",
        ),
        (
            "class T:\n def __init__(t, n): t._n = n\n @property\n def up(t): return t._n > 750",
            "T(1).up",
            "T(750).up",
        ),
        ("@dataclass\nclass T:\n n: int\n up: bool = 1 > 1", "T(1)", "T(0)"),
    ],
)
def test_a_difference_is_found_however_the_code_is_called(source, test, call):
    old = f"import asyncio\nfrom contextlib import *\nfrom dataclasses import *\n{source}\n"
    (found,) = measure(shop(old, old.replace(" > ", " >= "), test), compares=True, seconds=1)[0].differences
    assert found.call.endswith(call)


def test_a_renamed_class_counts_as_the_old_one_and_its_attributes_are_still_compared():
    old = """
class _Bad(ValueError): pass
class _Sum:
    def __init__(self, n): self.total = n * 2
def f(n):
    if n < 0: raise _Bad()
    return _Sum(n)
"""
    new = old.replace("_Bad", "Refused").replace("_Sum", "Total")
    assert compared(old, new, "f(3)")[0] == []
    assert compared(old, new.replace("n * 2", "n * 2 + (n == 4)"), "f(3)")[0] != []


def test_a_guessed_type_that_only_one_side_takes_gives_way_to_one_that_both_do():
    assert (
        compared("def f(items):\n    return items[:]\n", "def f(items):\n    return list(items)\n", "pass")[0]
        == []
    )
