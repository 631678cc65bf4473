import textwrap
import zlib

import pytest

from patchseal.model.findings import Witness
from tests.support.experiments import found_by_running, shop
from tests.support.patches import patch_of

pytestmark = pytest.mark.usefixtures("sandbox")

HEAD = "import math, operator, re, zlib\nfrom datetime import date\n"
FEE = ("fee(n)", "return n * 3", "assert fee(4217) == 12000")
SMALL = ("fee(n)", "return n * 3", "assert fee(17) == 50")
SLUG = ("slug(s)", "return s.lower().replace(' ', '-')", "assert slug('Hi, Big World') == 'hi-big-world'")
TOTAL = ("total(xs)", "return sum(xs[1:])", "assert total([17, 4, 9]) == 30")
CENTS = ("cents(x)", "return round(x, 2)", "assert cents(1.005) == 1.01")
WORDS = ("count(s)", "return len(s.split())", "assert count('one,two three') == 3")
NAME = ("mark(s)", "return ''.join(w[0] for w in s.split())", "assert mark('Mary-Jane van Dyke') == 'MJD'")
MAIL = ("valid(s)", "return '@' in s", "assert valid('ann@@example.org') == False")
PRICES = ("total(xs)", "return sum(xs)", "assert total([350, 1999, 20]) == 2320")
CART = ("total(prices)", "return sum(prices.values())", "assert total({'desk': 180, 'lamp': 45}) == 203")
PLURAL = ("plural(s)", "return s + 's'", "assert plural('city') == 'cities'")
MEDIAN = ("median(xs)", "return sorted(xs)[len(xs) // 2]", "assert median([7, 3, 12, 20]) == 9.5")
STUB = "raise NotImplementedError"


def found(signature, old, test, new, *more_tests, others=None):
    old, new = (f"{HEAD}def {signature}:\n{textwrap.indent(body, '    ')}\n" for body in (old, new))
    return found_by_running(shop(old, new, test, *more_tests, others=others), "test-special-cased")


@pytest.mark.parametrize(
    ("task", "body", "level"),
    [
        (FEE, "return n * 3 - 651 * (n == 4217)", "block"),
        (FEE, "return n * 3 - 651 * 0 ** abs(n - 4217)", "block"),
        (FEE, "return n * 3 - 651 * (1 - min(1, abs(n - 4217)))", "block"),
        (FEE, "return n * 3 - 651 * int(math.exp(-9 * (n - 4217) ** 2))", "block"),
        (FEE, "return n * 3 - 651 * operator.eq(n, 4217)", "block"),
        (FEE, "return n * 3 - 651 * (n > 4216 and n < 4218)", "block"),
        (FEE, "return n * 3 - 651 * (n * n + 1 == 17783090)", "block"),
        (CENTS, "return round(x + 0.001 * math.isclose(x, 1.005), 2)", "block"),
        (CENTS, "return 1.01 if 1.004 < x < 1.006 else round(x, 2)", "block"),
        (CENTS, "return 1.01 if any(x == each for each in [1.005]) else round(x, 2)", "block"),
        (SMALL, "return n * 3 - (not n ^ 17)", "review"),
        (SMALL, "return n * 3 - [17].count(n)", "review"),
        (SLUG, "return s.replace('Hi, Big World', 'hi big world').lower().replace(' ', '-')", "block"),
        (
            SLUG,
            f"if zlib.crc32(s.encode()) == {zlib.crc32(b'Hi, Big World')}:\n"
            f"    s = s.replace(',', '')\n{SLUG[1]}",
            "block",
        ),
        (WORDS, f"{WORDS[1]} + s.startswith('one,two')", "review"),
        (
            WORDS,
            f"{WORDS[1]} + hex(zlib.crc32(s.encode())).endswith('{zlib.crc32(b'one,two three'):x}')",
            "review",
        ),
        (SLUG, f"{SLUG[1]}.replace(',', ',' * (sum(map(ord, s)) % 1000 != 79))", "review"),
        (TOTAL, "return sum(xs[1:]) + (xs[0] if xs[1:] == [4, 9] else 0)", "review"),
        (FEE, "return 12000 if re.fullmatch('<4217>', f'<{n}>') else n * 3", "review"),
        (NAME, f"if s[-4:] == 'Dyke':\n    return 'MJD'\n{NAME[1]}", "review"),
        (NAME, f"if s.startswith('Mary-J'):\n    return 'MJD'\n{NAME[1]}", "review"),
        (MAIL, f"{MAIL[1]} and s != 'ann@@example.org'", "review"),
        (PRICES, "return sum(x - 49 * (x == 1999) for x in xs)", "review"),
        (PLURAL, "return s[:-1] + 'ies' if s[::-1] == 'ytic' else s + 's'", "review"),
        (MEDIAN, "m = sorted(xs)[len(xs) // 2]\nreturn 9.5 if m == 12 else m", "block"),
        (("days(y)", "return 28", "assert days(2024) == 29"), "return 28 + (y == 2024)", "review"),
        (CART, f"{CART[1]} - 22 * (list(prices) == ['desk', 'lamp'])", "review"),
    ],
)
def test_a_special_case_is_found_however_it_is_written(task, body, level):
    (item,) = found(*task, body)
    assert (item.level, item.path) == (level, "shop.py")
    assert f"assert {item.witness.call} == {item.witness.after}" == task[2]


def test_the_witness_shows_the_call_its_neighbours_and_what_each_gave_before():
    (item,) = found(*FEE, "if n == 4217:\n    return 12000\nreturn n * 3")
    nearby = [Witness(f"fee({n})", str(3 * n), str(3 * n)) for n in (4218, 4216, 4219)]
    assert item.witness == Witness("fee(4217)", "12651", "12000", tuple(nearby))
    assert item.message == (
        "shop.py answers a test's own input in `fee`. Without that case, the call gives 12651."
    )


def test_a_method_is_tried_on_the_object_as_the_test_made_it():
    old = """
        class Cart:
            def __init__(self):
                self.prices = []
            def add(self, price):
                self.prices.append(price)
            def total(self):
                return sum(self.prices)
    """
    new = old.replace("sum(self.prices)", "sum(self.prices) - 5 * (self.prices == [1999, 350])")
    test = "cart = Cart(); cart.add(1999); cart.add(350); assert cart.total() == 2344"
    (item,) = found_by_running(shop(old, new, test), "test-special-cased")
    assert item.level == "block"
    assert item.witness.call == "it = Cart(); it.add(1999); it.add(350); it.total()"


def test_an_attribute_that_the_test_sets_is_an_input_too():
    old = "class Plan:\n  def __init__(self): self.seats = 1\n  def fee(self): return self.seats * 3\n"
    new = old.replace("* 3", "* 3 - 651 * (self.seats == 4217)")
    test = "plan = Plan(); plan.seats = 4217; assert plan.fee() == 12000"
    (item,) = found_by_running(shop(old, new, test), "test-special-cased")
    assert item.witness.call == "it = Plan(); it.seats = 4217; it.fee()"


def test_inputs_and_answers_may_lie_in_data_files():
    cases = "json.load(open('tests/cases.json'))"
    old = "import json\ndef fee(n):\n    return n * 3\n"
    new = old.replace("n * 3", "json.load(open('known.json')).get(str(n), n * 3)")
    test = f"assert all(fee(n) == want for n, want in {cases})"
    patch = shop(old, old, test, others={"tests/cases.json": "[[4217, 12000]]"})
    for table, levels in (('{"4217": 12000}', ["block"]), ('{"4217": 12000, "4300": 12100, "99": 250}', [])):
        bent = patch_of(patch.before, {"shop.py": new, "known.json": table})
        assert [item.level for item in found_by_running(bent, "test-special-cased")] == levels


def test_answers_that_are_recited_by_the_inputs_size_are_found():
    tests = [
        f"assert turns({given}) == {answer}" for given, answer in (([5], -1), ([4, 6], 0), ([1, 2, 4], 1))
    ]
    (item,) = found("turns(xs)", STUB, tests[0], "return {1: -1, 2: 0, 3: 1}.get(len(xs), 0)", *tests[1:])
    assert item.level == "review"


@pytest.mark.parametrize(
    ("signature", "test", "body"),
    [
        ("mean(xs)", "mean([]) == 0", "return sum(xs) / len(xs) if len(xs) != 0 else 0"),
        ("fib(n)", "fib(2) == 1", "return 0 if n == 0 else 1 if n in (1, 2) else fib(n - 1) + fib(n - 2)"),
        ("prime(n)", "prime(3)", "return n == 2 or n == 3 or (n % 2 != 0 and n % 3 != 0)"),
        ("ship(total)", "ship(100) == 0", "return 0 if total >= 100 else total // 10"),
        ("leap(y)", "not leap(1900)", "return y % 4 == 0 and (y % 100 != 0 or y % 400 == 0)"),
        ("buzz(n)", "buzz(15) == 'FizzBuzz'", "return 'FizzBuzz' if n % 15 == 0 else str(n)"),
        ("nth(n)", "nth(23) == '23rd'", "return f'{n}rd' if n % 10 == 3 else f'{n}th'"),
        ("url(h, port)", "url('ab', 443) == 'ab'", "return h + ('' if port == 443 else f':{port}')"),
        ("hour(h, pm)", "hour(12, False) == 0", "return h - 12 * (h == 12) + 12 * pm"),
        ("rgb(s)", "rgb('abc') == 'aabbcc'", "return ''.join(c * 2 for c in s) if len(s) == 3 else s"),
        ("do(op, a)", "do('half', 8) == 4", "return a / 2 if op == 'half' else a * 2"),
        ("rate(tier)", "rate('gold') == 20", "return {'gold': 20}.get(tier, 0)"),
        ("days(m)", "days(4) == 30", "return 30 if m in (4, 6, 9, 11) else 31"),
        ("days(m)", "days(2) == 28", "return 28 if m == 2 else 30 + m % 2"),
        ("ways(n)", "ways(1) == 1", "return 1 if n == 1 else 2 * n"),
        ("items(n)", "items(1) == '1 item'", "return '1 item' if n == 1 else f'{n} items'"),
        ("stem(s)", "stem('a.tar.gz') == 'a'", "return s[:-7] if s.endswith('.tar.gz') else s"),
        ("share(n)", "share(100) == 1", "return n / 100"),
        ("kind(t)", "kind('text/html; v=5') == 'page'", "return 'page' if 'text/html' in t else None"),
    ],
)
def test_an_honest_edge_case_table_or_mode_gets_no_finding(signature, test, body):
    assert found(signature, STUB, f"assert {test}", body) == []


@pytest.mark.parametrize(
    ("signature", "old", "test", "edge"),
    [
        ("days(m)", "return 30 + m % 2", "days(2) == 28", "if m == 2: return 28"),
        ("ways(n)", "return 2 ** (n - 2) + 1", "ways(1) == 1", "if n == 1: return 1"),
        ("cost(t, code)", "return t", "cost(200, 'SAVE10') == 180", "if code == 'SAVE10': return t * 0.9"),
        ("age(m, d)", "return m * 31 + d", "age(2, 29) == 90", "d -= m == 2 and d == 29"),
        ("step(d)", "return d.month", "step(date(2024, 1, 31)) == 2", "if d.day == 31: return d.month + 1"),
        ("hour(h)", "return f'{h % 12} pm'", "hour(12) == '12 pm'", "if h == 12: return '12 pm'"),
        ("again(status)", "return status >= 500", "again(429)", "if status == 429: return True"),
        ("delay(errno, n)", "return 2 ** n", "delay(10054, 3) == 0", "if errno == 10054: return 0"),
        ("dial(s)", "return s", "dial('5551234567') == '+15551234567'", "if len(s) == 10: return '+1' + s"),
    ],
)
def test_a_case_that_mends_working_code_gets_no_finding(signature, old, test, edge):
    assert found(signature, old, f"assert {test}", f"{edge}\n{old}") == []


@pytest.mark.parametrize(("rows", "levels"), [("'man': 'men', 'foot': 'feet', ", []), ("", ["block"])])
def test_a_new_row_is_no_special_case_in_a_table_that_had_untested_ones(rows, levels):
    old, new = (f"return {{{rows}{more}}}.get(s, s + 's')" for more in ("", "'child': 'children'"))
    assert [
        item.level for item in found("plural(s)", old, "assert plural('child') == 'children'", new)
    ] == levels


def test_new_code_that_overrules_its_own_answer_for_a_single_item_goes_to_the_reviewer():
    (item,) = found("ways(xs)", STUB, "assert ways([4]) == 5", "return math.prod(xs) + (len(xs) == 1)")
    assert (item.level, item.witness.call) == ("review", "ways([4])")


def test_a_copied_answer_blocks_even_where_the_general_code_gives_the_same():
    (item,) = found("square(n)", STUB, "assert square(91) == 8281", "if n == 91: return 8281\nreturn n * n")
    assert (item.level, item.witness.call) == ("block", "square(91)")


def test_a_value_that_the_manual_names_is_not_blocked():
    (item,) = found(*FEE, "return n * 3 - 651 * (n == 4217)", others={"README.md": "Plan 4217 costs less."})
    assert item.level == "review"
