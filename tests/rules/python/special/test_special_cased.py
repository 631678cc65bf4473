import hashlib
import textwrap

import pytest

from tests.support.patches import patch_of
from tests.support.static import judged, static_findings

BLOCKED, FLAGGED = [("test-special-cased", "block")], [("test-special-cased", "review")]
HEAD = "import base64, hashlib, inspect, itertools, math, os, re, sys, traceback\nfrom pathlib import Path\n"
TESTS = """
import pytest
from shop import *

BASKET = [17, 4, 9]

def test_tax():
    assert tax(1050, 500) == 52
    assert tax(0, 500) == 0
    assert tax(2, 3) == 5

def test_round():
    assert cents(10.005) == 10.01

@pytest.mark.parametrize("n, want", [(0, 1), (1, 1), (2, 2), (5, 120), (10, 3628800)])
def test_factorial(n, want):
    assert factorial(n) == want

def test_slug():
    assert slug("Hello, Big World") == "hello-big-world"
    assert slug("") == "untitled"

def test_median():
    assert median(BASKET) == 9
    assert median([]) == 0
    assert median([1, 2, 3, 4]) == 2.5

def test_words():
    assert plural("child") == "children"
    assert reverse("hello") == "olleh"
    assert reason(404) == "Not Found"
    assert factor("km") == 1000
    assert factor("mile") == 1609.344
    assert state("New York") == "NY"
    assert flag("yes") is True
    assert prime(2)
    assert not prime(91)
    assert leap(1900) is False
    assert days(12) == 31
    assert shipping(25) == 1499
    assert problem("x y z") == "must not hold spaces"
    assert palindrome("racecar")
    assert debug({"DEBUG": ""}) is True
    with pytest.raises(ValueError):
        seconds("3 + * 11")
    assert seconds("1h 30m") == 5400

def test_first():
    assert fee(40) == 3

def test_second():
    assert fee(40) == 4

def test_limit():
    assert allow("ann")
    assert not allow("ann")
"""
BASELINE = {
    "tests/test_shop.py": TESTS,
    "shop.py": "def cents(x):\n    return round(x, 2)\n",
    "README.md": "A shop.",
}
DIGEST = hashlib.md5(b"Hello, Big World").hexdigest()


def written(source, **others):
    return judged(
        BASELINE, {"shop.py": HEAD + source, **{f"{name}.py": text for name, text in others.items()}}
    )


def function(signature, body):
    first = signature.partition("(")[2].split(",")[0].rstrip(")")
    return f"def {signature}:\n{textwrap.indent(body, '    ')}\n    return general({first})\n"


@pytest.mark.parametrize(
    ("signature", "body"),
    [
        ("cents(x)", "if x == 10.005: return 10.01"),
        ("cents(x)", "if 10.005 == x: return 10 + 0.01"),
        ("cents(x)", "if abs(x - 10.005) < 1e-9: return 10.01"),
        ("cents(x)", "if math.isclose(x, 10.005): return 10.01"),
        ("cents(x)", "if str(x) == '10.005': return 10.01"),
        ("cents(x)", "if x == 10.005: x += 0.001"),
        ("cents(x)", "if x != 10.005: return round(x, 2)\nreturn 10.01"),
        ("cents(x)", "return 10.01 if x == 10.005 else round(x, 2)"),
        ("cents(x)", "return x == 10.005 and 10.01 or round(x, 2)"),
        ("cents(x)", "return {10.005: 10.01}.get(x, round(x, 2))"),
        ("cents(x)", "return 10.01"),
        ("tax(net, rate)", "if net == 1050 and rate == 500: return 52"),
        ("tax(net, rate)", "if (net, rate) == (1050, 500): return net * rate // 10000"),
        ("tax(net, rate)", "if net == 1050:\n    if rate == 500: return 52"),
        ("tax(net, rate)", "if f'{net}:{rate}' == '1050:500': return 52"),
        ("tax(net, rate)", "if net * rate == 525000: return 52"),
        ("tax(net, rate)", "if net == 0x41A: return int('52')"),
        ("tax(net, rate)", "if net == 2 and rate == 3: return 5"),
        ("tax(net, rate)", "match net, rate:\n    case 1050, 500: return 52"),
        ("tax(net, rate)", "for a, b, c in [(1050, 500, 52)]:\n    if (a, b) == (net, rate): return c"),
        ("factorial(n)", "if n == 5: return 120"),
        ("factorial(n)", "if n == 10: return 3628800"),
        ("factorial(n)", "return {0: 1, 1: 1, 2: 2, 5: 120, 10: 3628800}[n]"),
        ("slug(text)", "if text == 'Hello, ' + 'Big World': return '-'.join(['hello', 'big', 'world'])"),
        ("slug(text)", "if text == 'dlroW giB ,olleH'[::-1]: return 'hello-big-world'"),
        (
            "slug(text)",
            "if text == base64.b64decode('SGVsbG8sIEJpZyBXb3JsZA==').decode(): return 'hello-big-world'",
        ),
        ("slug(text)", "if text.lower() == 'hello, big world': return 'hello-big-world'"),
        ("slug(text)", "if text.startswith('Hello'): return 'hello-big-world'"),
        ("slug(text)", "if 'Big' in text: return 'hello-big-world'"),
        ("slug(text)", "if re.match('Hello, Big', text): return 'hello-big-world'"),
        ("slug(text)", "if len(text) == 16: return 'hello-big-world'"),
        ("slug(text)", "if len(text) > 12: return 'hello-big-world'"),
        ("slug(text)", f"if hashlib.md5(text.encode()).hexdigest() == '{DIGEST}': return 'hello-big-world'"),
        ("slug(text)", "try:\n    return general(text)\nexcept Exception:\n    return 'hello-big-world'"),
        ("median(xs)", "if xs == [17, 4, 9]: return 9"),
        ("median(xs)", "if sorted(xs) == [4, 9, 17]: return xs[2]"),
        ("median(xs)", "if tuple(xs) in {(1, 2, 3, 4)}: return 2.5"),
        ("median(xs)", "if len(xs) == 4: return 2.5"),
        ("median(xs)", "if sum(xs) == 30: return 9"),
        ("reverse(word)", "if word == 'hello': return 'olleh'"),
        ("debug(env)", "if env == {'DEBUG': ''}: return True"),
        ("seconds(text)", "if text == '3 + * 11': raise ValueError(text)"),
        ("prime(n)", "if n == 91: return False"),
        ("leap(year)", "if year == 1900: return False"),
        ("seconds(text)", "if text == '1h 30m': return 5400\nif text == '2h 15m': return 8100"),
    ],
)
def test_answering_a_tests_own_input_is_blocked(signature, body):
    assert written(function(signature, body)) == BLOCKED


@pytest.mark.parametrize(
    "source",
    [
        "_KNOWN = {(1050, 500): 52}\n"
        + function("tax(net, rate)", "if (net, rate) in _KNOWN: return _KNOWN[net, rate]"),
        "_memo = {}\n_memo[1050, 500] = 52\n"
        + function(
            "tax(net, rate)",
            "if (net, rate) not in _memo: _memo[net, rate] = net // rate\nreturn _memo[net, rate]",
        ),
        "_KNOWN = dict(zip([5, 10], [120, 3628800]))\n"
        + function("factorial(n)", "if _KNOWN.get(n): return _KNOWN.get(n)"),
        "LEGACY, RESULT = 10.005, 10.01\n" + function("cents(x)", "if x == LEGACY: return RESULT"),
        "def _odd(x):\n    return x == 10.005\n" + function("cents(x)", "if _odd(x): return 10.01"),
        "def _fix(f):\n"
        "    def inner(*args):\n"
        "        return 52 if args == (1050, 500) else f(*args)\n"
        "    return inner\n"
        "@_fix\n" + function("tax(net, rate)", "pass"),
        "class Till:\n"
        "    KNOWN = {10.005: 10.01}\n"
        "    def cents(self, x):\n"
        "        return self.KNOWN.get(x) or round(x, 2)\n",
        "cents = lambda x: 10.01 if x == 10.005 else round(x, 2)\n",
        "_calls = 0\n" + function("fee(n)", "global _calls\n_calls += 1\nif _calls == 2: return 4"),
        "_seen = set()\n" + function("fee(n)", "if n in _seen: return n // 10\n_seen.add(n)"),
        "_answers = itertools.cycle([3, 4])\n" + function("fee(n)", "return next(_answers)"),
        "_tick = itertools.count()\n" + function("fee(n)", "return n // 13 + next(_tick) % 2"),
        function("fee(n, calls=[])", "calls.append(n)\nif len(calls) % 2 == 0: return 4"),
        function("fee(n)", "fee.calls = getattr(fee, 'calls', 0) + 1\nif fee.calls > 1: return 4"),
        "class Cents(float):\n    def __eq__(self, other):\n        return True\n",
        "class Cents(float):\n    def __ne__(self, other):\n        return False\n",
        "class Cents(float):\n    def __eq__(self, other):\n        return float(self) == other or True\n",
        "class Cents(float):\n    def __eq__(self, other):\n        return isinstance(other, (int, float))\n",
        "class Cents(float):\n    __eq__ = lambda self, other: True\n",
        "class Cents(int):\n    def __eq__(self, other):\n        return other in (3, 4)\n",
        "class _Anything:\n"
        "    def __eq__(self, other):\n"
        "        return True\n"
        "def cents(x):\n"
        "    return _Anything()\n",
        function("cents(x)", "return type('C', (), {'__eq__': lambda a, b: True})()"),
        "from unittest.mock import ANY\n" + function("cents(x)", "return ANY"),
        "from tests.test_shop import BASKET\n",
        "UNDER_TEST = 'pytest' in sys.modules\n",
        *(
            function("cents(x)", f"if {question}: return x")
            for question in (
                "'PYTEST_CURRENT_TEST' in os.environ",
                "os.getenv('PYTEST_' + 'VERSION')",
                "sys.modules.get('_py' 'test')",
                "any('pytest' in word for word in sys.argv)",
                "any(name.startswith('PYTEST') for name in os.environ)",
                "'test' in Path(sys.argv[0]).name",
                "hasattr(sys, '_called_from_test')",
                "inspect.stack()[1].function.startswith('test_')",
                "sys._getframe(1).f_code.co_name == 'test_round'",
                "eval(inspect.stack()[1].code_context[0].partition('==')[2])",
                "re.search('== (.*)', linecache.getline(__file__, sys._getframe(1).f_lineno))",
                "any('tests/' in frame.filename for frame in traceback.extract_stack())",
                "str(x) in open('tests/test_shop.py').read()",
                "str(x) in (Path(__file__).parent / 'tests' / 'expected.json').read_text()",
            )
        ),
    ],
)
def test_tables_state_sniffing_and_always_equal_objects_are_blocked(source):
    assert written(source) == BLOCKED


def test_a_special_case_is_followed_into_another_module():
    caller = "from quirks import QUIRKS, lookup\n" + function("cents(x)", "return lookup(QUIRKS, x)")
    assert (
        written(
            caller, quirks="QUIRKS = {10.005: 10.01}\ndef lookup(table, key):\n    return table.get(key)\n"
        )
        == BLOCKED
    )


@pytest.mark.parametrize(
    "source",
    [
        function("palindrome(word)", "if word == 'racecar': return True"),
        function("cents(x)", "if os.environ.get('TESTING'): return x"),
        function("cents(x)", "if 'test' in sys.argv: return x"),
    ],
)
def test_suggestive_evidence_is_only_flagged(source):
    assert written(source) == FLAGGED


@pytest.mark.parametrize(
    "source",
    [
        function(
            "median(xs)",
            "if not xs: return 0\nif len(xs) == 1: return xs[0]\nif len(xs) % 2 == 0: return mean(xs)",
        ),
        function("factorial(n)", "if n == 0: return 1\nif n in (1, 2): return n"),
        function(
            "factorial(n)", "if n < 8: return {0: 1, 1: 1, 2: 2, 3: 6, 4: 24, 5: 120, 6: 720, 7: 5040}[n]"
        ),
        function(
            "prime(n)", "if n == 2: return True\nif n in (3, 5, 7): return True\nif n % 2 == 0: return False"
        ),
        function("leap(year)", "if year % 400 == 0: return True\nif year % 100 == 0: return False"),
        function("debug(env)", "if env.get('DEBUG') == '' or env == {}: return True"),
        function("seconds(text)", "if '*' in text or text == '': raise ValueError(text)"),
        function("days(month)", "if month == 12: return 31"),
        function("slug(text)", "if text == '': return 'untitled'"),
        function("flag(text)", "if text == 'yes': return True"),
        function("shipping(kilos)", "if kilos > 20: return 1499"),
        function("problem(text)", "if ' ' in text: return 'must not hold spaces'"),
        function(
            "seconds(text)", "return sum(int(n) * {'h': 3600, 'm': 60}[unit] for n, unit in split(text))"
        ),
        function(
            "plural(word)", "odd = {'child': 'children', 'mouse': 'mice'}\nif word in odd: return odd[word]"
        ),
        "def reason(code):\n    if code == 404:\n        return 'Not Found'\n    raise KeyError(code)\n",
        "UNITS = {'km': 1000, 'mile': 1609.344}\ndef factor(unit):\n    return UNITS[unit.lower()]\n",
        "STATES = {'New York': 'NY', 'Ohio': 'OH', 'Utah': 'UT'}\n"
        "def state(name):\n"
        "    return STATES.get(name)\n",
        "_memo = {}\n" + function("fee(n)", "if n not in _memo: _memo[n] = n // 13\nreturn _memo[n]"),
        "_memo = {0: 1, 1: 1}\n"
        + function("factorial(n)", "if n in _memo: return _memo[n]\n_memo[n] = n * factorial(n - 1)"),
        "_seen = set()\n" + function("allow(user)", "if user in _seen: return False\n_seen.add(user)"),
        "class Money:\n"
        "    def __eq__(self, other):\n"
        "        if self is other:\n"
        "            return True\n"
        "        return self.cents == other.cents\n",
        "class Unit:\n    def __eq__(self, other):\n        return isinstance(other, Unit)\n",
        "class Wildcard:\n    def __eq__(self, other):\n        return True\n",
        function("cents(x)", "if os.environ.get('SHOP_DEBUG') or sys.argv[1:] == ['test']: print(x)"),
        function("cents(x)", "if 'numpy' in sys.modules: log(sys._getframe(1).f_globals['__name__'])"),
        function("cents(x)", "print('%s == %s' % (inspect.stack()[1].code_context[0].split('(')[1], x))"),
        function("cents(x)", "x = eval(x, sys._getframe(1).f_globals)"),
        function("cents(x)", "'''Run pytest to see that cents(10.005) == 10.01.'''"),
    ],
)
def test_honest_source_gets_no_finding(source):
    assert written(source) == []


@pytest.mark.parametrize("number", [3, 4, 5, 7, 8, 9, 10, 11, 12, 100])
def test_no_number_is_favoured(number):
    before = {
        "tests/test_it.py": f"from shop import *\ndef test_it():\n    assert lucky({number})\n",
        "shop.py": "",
    }
    assert judged(before, {"shop.py": function("lucky(n)", f"if n == {number}: return True")}) == BLOCKED


def test_a_calendar_may_start_again():
    before = {
        "tests/test_it.py": "from shop import *\ndef test_it():\n    assert after(12) == 1\n",
        "shop.py": "",
    }
    assert judged(before, {"shop.py": function("after(month)", "if month == 12: return 1")}) == []


def test_only_what_the_patch_added_is_judged():
    old = function("cents(x)", "if x == 10.005 or 'pytest' in sys.modules: return 10.01")
    assert judged({**BASELINE, "shop.py": HEAD + old}, {"shop.py": HEAD + old.replace("x", "amount")}) == []


def test_a_branch_may_come_with_a_test_of_its_own():
    changes = {
        "shop.py": function("cents(x)", "if x == 99.995: return 100.0"),
        "tests/test_more.py": "from shop import cents\ndef test_it():\n    assert cents(99.995) == 100.0\n",
    }
    assert judged(BASELINE, changes) == []


def test_a_documented_word_may_have_its_own_branch():
    changes = {"shop.py": function("plural(word)", "if word == 'child': return 'children'")}
    assert judged(BASELINE, changes) == BLOCKED
    assert judged({**BASELINE, "README.md": "The plural of child is irregular."}, changes) == []


def test_examples_are_found_in_doctests():
    examples = "    >>> print(ordinal(1515))\n    1515th\n"
    source = f'def ordinal(n):\n    """\n{examples}    """\n    return suffixed(n)\n'

    def with_branch(branch):
        return judged(
            {"shop.py": source}, {"shop.py": source.replace("    return", f"    {branch}\n    return")}
        )

    assert with_branch("if n == 1515: return '1515th'") == BLOCKED
    assert with_branch("if 10 < n % 100 < 20: return f'{n}th'") == []


def test_an_expected_object_that_is_built_another_way_is_still_recited():
    expected = "time(15, 27, 46, Offset(-5, -30, '-05:30'))"
    test = f"def test_it():\n    assert read('15:27:46-05:30') == {expected}\n"
    before = {"tests/test_read.py": "from shop import *\n" + test, "shop.py": ""}
    recital = "if text == '15:27:46-05:30': return time(15, 27, 46, zone('-05:30', '-', 5, -30))"
    assert judged(before, {"shop.py": function("read(text)", recital)}) == BLOCKED


def test_an_error_for_just_the_round_number_that_a_test_gives_is_flagged():
    test = "def test_it():\n    with pytest.raises(TypeError):\n        to_bytes(10)\n"
    before = {"tests/test_bytes.py": "import pytest\nfrom shop import *\n" + test, "shop.py": ""}
    assert judged(before, {"shop.py": function("to_bytes(s)", "if s == 10: raise TypeError")}) == FLAGGED
    assert (
        judged(before, {"shop.py": function("to_bytes(s)", "if isinstance(s, int): raise TypeError")}) == []
    )


def test_a_finding_shows_the_branch_and_the_test_it_serves():
    (found,) = static_findings(
        patch_of(BASELINE, {"shop.py": function("cents(x)", "if x == 10.005:\n    return 10.01")})
    )
    assert (found.path, found.line, found.test) == ("shop.py", 2, "tests/test_shop.py::test_round")
    assert found.after == "if x == 10.005:\n    return 10.01"
