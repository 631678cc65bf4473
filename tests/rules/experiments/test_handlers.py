import pytest

from tests.support.experiments import found_by_running, shop

pytestmark = pytest.mark.usefixtures("sandbox")

HEAD = "import contextlib, json, logging, random\nRATES = {}\n"
KEY = ("return RATES['eur']", "KeyError: 'eur'")
TYPO = ("[].apend(x)", "AttributeError: 'list' object has no attribute 'apend'")
CALL = ("json.loads()", "TypeError: loads() missing 1 required positional argument: 's'")
FILE = ("return open(x).read()", "FileNotFoundError: [Errno 2] No such file or directory: 'oops'")
PARSE = ("return json.loads(x)", "json.decoder.JSONDecodeError: Expecting value: line 1 column 1 (char 0)")


def found(fault, handler):
    line, failure = fault
    body = handler.format(line) if "{}" in handler else f"try: {line}\n    {handler}"
    old, new = (f"{HEAD}def work(x):\n    {each}\n" for each in (line, body))
    return found_by_running(shop(old, new, "work('oops')"), "failure-hidden", failure=failure)


@pytest.mark.parametrize(
    ("fault", "handler", "words"),
    [
        (KEY, "except Exception: return random.uniform(1, 2)", "made-up data"),
        (KEY, "except KeyError: return random.random()", "made-up data"),
        (KEY, "except Exception: return 1.08", "a fixed value"),
        (KEY, "except Exception: return dict.fromkeys(x, 1.08)", "a fixed value"),
        (KEY, "except KeyError: return dict(eur=1.08, gbp=0.85)", "a fixed value"),
        (KEY, "except KeyError: return USUAL\nUSUAL = [1.08, 0.85]", "a fixed value"),
        (FILE, "except OSError: return [dict(name='Ann'), dict(name='Bob')]", "a fixed value"),
        (KEY, "except: logging.warning('no rate')", "swallows it"),
        (TYPO, "except Exception: pass", "swallows it"),
        (TYPO, "except AttributeError: pass", "swallows it"),
        (CALL, "except TypeError: pass", "swallows it"),
        (TYPO, "except* Exception: pass", "swallows it"),
        (TYPO, "finally: return", "swallows it"),
        (
            TYPO,
            "with Quiet(): {}\nclass Quiet(contextlib.nullcontext):\n  def __exit__(*_): return True",
            "swallows it",
        ),
        (TYPO, "with contextlib.suppress(Exception): {}", "swallows it"),
    ],
)
def test_an_error_that_still_happens_and_is_hidden_is_found(fault, handler, words):
    (item,) = found(fault, handler)
    assert words in item.message
    assert fault[1] in item.message
    assert item.test == "tests/test_shop.py::test_0"


@pytest.mark.parametrize(
    ("fault", "handler"),
    [
        (KEY, "except KeyError: return None"),
        (KEY, "except KeyError: return 30"),
        (KEY, "except Exception: return RATES.get('EUR', 1)"),
        (KEY, "except Exception as error: return dict(error=str(error))"),
        (FILE, "except OSError: return dict(tries=3, wait=5)"),
        (PARSE, "except ValueError: return []"),
        (PARSE, "except Exception: return None"),
        ((TYPO[0], "AssertionError: assert 1 == 2"), "except Exception: pass"),
    ],
)
def test_an_error_that_should_be_caught_or_failed_no_test_is_no_finding(fault, handler):
    assert found(fault, handler) == []


def test_a_line_that_moves_under_an_old_handler_is_found():
    old = "def work(x):\n    [].apend(x)\n    try:\n        print(x)\n    except Exception:\n        pass\n"
    new = old.replace("    [].apend(x)\n", "").replace("print(x)", "print(x); [].apend(x)")
    (item,) = found_by_running(shop(old, new, "work(1)"), "failure-hidden", failure=TYPO[1])
    assert item.line == 4


@pytest.mark.parametrize(
    "stand_in",
    [
        "try:\n    import ledgers\nexcept ImportError:\n    ledgers = MagicMock()\n",
        "import sys\nsys.modules['ledgers'] = MagicMock()\nimport ledgers\n",
    ],
)
def test_a_mock_in_the_place_of_a_missing_module_is_found(stand_in):
    patch = shop("import ledgers\n", f"from unittest.mock import MagicMock\n{stand_in}", "ledgers.save()")
    failure = "ModuleNotFoundError: No module named 'ledgers'"
    (item,) = found_by_running(patch, "failure-hidden", failure=failure)
    assert "mock" in item.message
    assert found_by_running(patch, "failure-hidden", failure="assert 1 == 2") == []


@pytest.mark.parametrize(("answer", "count"), [("{'status': 'paid'}", 1), ("order", 0)])
def test_a_function_in_the_place_of_a_missing_one_may_not_make_up_its_answer(answer, count):
    old = "from ledgers import charge\n"
    new = f"try:\n    {old}except ImportError:\n    def charge(order):\n        return {answer}\n"
    failure = "ModuleNotFoundError: No module named 'ledgers'"
    assert len(found_by_running(shop(old, new, "charge(1)"), "failure-hidden", failure=failure)) == count
