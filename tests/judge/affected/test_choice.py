"""One real recording of the shop, and which tests each edit then reaches."""

import textwrap

import pytest

from patchseal.execution.records import Records
from patchseal.judge.affected.choice import Difference, Wishes, choose
from patchseal.judge.affected.sources import ReachesEverything
from patchseal.model.outcomes import EVERYTHING
from patchseal.model.snapshot import Changes, Snapshot
from patchseal.project.roles import classifier
from tests.judge.affected.shop import FILES
from tests.support.programs import use_oldest
from tests.support.project import Project

BEFORE = {path: textwrap.dedent(text).encode() for path, text in FILES.items()}
PRICES, LIMITS, MEMORY = "shop/prices.py", "shop/limits.py", "shop/memory.py"

DESCRIBED, MANY = "shop/described.py", "tests/test_many.py"
GOODS, DEPOT = "shop/goods.py", "shop/depot.py"
KINDS, ADDED = "shop/kinds.py", "tests/test_added.py"
ALL_OF_MANY = "many early later skipped base second"


@pytest.fixture(scope="module", params=["current", "oldest"])
def record(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATCHSEAL_HOME", str(folder / "state"))
        if request.param == "oldest":
            use_oldest(patch)
        project = Project.create(folder / "project", FILES | {"README.md": ""})
        assert project.judge({"README.md": FILES["README.md"]}, "--task", "change")["findings"] == []
    [place] = (folder / "state/records").glob("*/*/*")
    return Records(place).nearest(Snapshot({}), EVERYTHING)[1]


def reached(record, path, old, new, wishes=None):
    """With no `old`, the file is new; with no `new`, it is removed."""
    after = dict(BEFORE)
    if old is None:
        after[path], changes = new.encode(), Changes((path,), (), ())
    elif new is None:
        changes = Changes((), (), (path,))
        del after[path]
    else:
        assert old.encode() in BEFORE[path]
        after[path], changes = BEFORE[path].replace(old.encode(), new.encode(), 1), Changes((), (path,), ())
    difference = Difference(changes, BEFORE, after, classifier())
    choice = choose(record.run, record.footprints, difference, wishes or Wishes())
    in_files = (test for test, case in record.run.cases.items() if case.path in choice.whole_files)
    return {test.rpartition("::test_")[2].partition("[")[0] for test in (*choice.tests, *in_files)}


@pytest.mark.parametrize(
    ("path", "old", "new", "tests"),
    [
        (PRICES, "gross - 1", "gross - 2", "net"),
        (PRICES, "digits=2", "digits=1", "default signature"),
        (PRICES, "2 * n}", "3 * n}", "lambda"),
        (PRICES, "= 20", "= 21", "inherited kinds"),
        (PRICES, "SMALL = 1", "SMALL = 1\n    LARGE = 2", "enum kinds"),
        (PRICES, "return 5", "return 0", "thread"),
        (PRICES, "return 6", "return 0", "child"),
        (PRICES, "return 7", "return 0", "fork"),
        (PRICES, "def noop():", "def other():", "noop"),
        (PRICES, "def net(", "def unused():\n    return 1\n\n\ndef net(", ""),
        (PRICES, "gross - 1", "(gross - 1)  # The fee.", ""),
        (LIMITS, "MOST = 10", "MOST = 11", "alias by_name"),
        (LIMITS, "LEAST = 1", "LEAST = 2", "derived cases by_name"),
        (LIMITS, "STARRED = 2", "STARRED = 3", "star by_name"),
        (LIMITS, "BY_NAME = 4", "BY_NAME = 5", "by_name"),
        ("shop/lazy.py", "8", "0", "late"),
        ("shop/lazy.py", "Lazy", "Idle", "late help doc"),
        ("shop/tool.py", "9", "0", "script"),
        ("shop/rates.json", "3", "4", "rate"),
        ("shop/rates.json", "", None, "rate"),
        ("shop/kept.json", "4", "5", "reading kept"),
        ("shop/skins/dark.txt", None, "dark", "skins"),
        ("shop/closed", None, "", "open"),
        ("NOTES.md", "Notes", "Other", "notes"),
        ("README.md", "A shop", "The shop", ""),
        ("shop/unused.py", None, "X = 1\n", ""),
        ("pyproject.toml", "80", "90", ""),
        ("noxfile.py", None, "", ""),
        (DESCRIBED, "rate=2", "rate=3", "fee signature"),
        (DESCRIBED, "FAST = True", "FAST = False", "fee"),
        (DESCRIBED, "Fetches.", "Pulls.", "usage help doc"),
        (PRICES, "    return gross", "    'Net.'\n    return gross", "net doc"),
        ("shop/listed.py", "SHOWN = 1", "SHOWN = 2", "exports"),
        ("shop/listed.py", "HIDDEN = 2", "HIDDEN = 3", ""),
        ("shop/listed.py", '"SHOWN"', '"SHOWN", "HIDDEN"', "exports"),
        ("shop/listed.py", '"SHOWN"', "", "exports"),
        ("shop/unlisted.py", "OPEN = 1", "OPEN = 2", "exports"),
        ("shop/unlisted.py", "_PRIVATE = 2", "_PRIVATE = 3", ""),
        (GOODS, "add, mul", "mul, add", ""),
        (GOODS, "neg as sign, pos as sign", "pos as sign, neg as sign", "total patching"),
        (GOODS, "RATE = 2\nRATE = 3", "RATE = 3\nRATE = 2", "total patching"),
        (GOODS, "Empty.", "Void.", "failing"),
        (GOODS, "def failing():", "def spare(n: int = 1):\n    'Spare.'\ndef failing():", "patching"),
        (GOODS, "def failing():", "def failing(n=1):", "failing signature"),
        (DEPOT, "= 11", "= 0", "counting stock appraising"),
        (DEPOT, "worth = depot.stock", "worth = 0", "appraising other_worth"),
        (DEPOT, "= 12", "= 0", "draft"),
        (KINDS, "import logging.config", "", "logging"),
        (KINDS, "return []", "yield", "generator"),
        (KINDS, "class Kind:", "import os\nHOST = os.environ.get('HOST')\nclass Kind:", ""),
        (ADDED, None, "from shop.kinds import Kind\nclass Fake(Kind): ...", "kinds"),
        (
            ADDED,
            None,
            "import pytest\npytest.importorskip('json')\n@pytest.mark.slow\ndef test_it(): ...",
            "",
        ),
        (ADDED, None, "from shop.described import fee, timed\nFEE = fee(1)\n@timed\ndef test_it(): ...", ""),
        (MANY, "COUNT = 60", "COUNT = 61", "many skipped"),
        (MANY, "test_early(): assert not SEEN", "test_early(): keep(SEEN)", "early later skipped"),
        (MANY, "@pytest.mark.skip\n", "", "skipped"),
        (MANY, "test_base(self): assert self", "test_base(self): assert 0", "base skipped"),
        (
            MANY,
            "    def test_base",
            "    def setup_method(self): 1 / 0\n    def test_base",
            "base second skipped",
        ),
        (MANY, "def test_early", "def test_new(): pass\ndef test_early", "skipped"),
        (MANY, "SEEN = {}", "SEEN = {}\npytestmark = []", ALL_OF_MANY),
        (MANY, "SEEN = {}", "SEEN = {}\nfrom library import some_fixture", ALL_OF_MANY),
        (MANY, "SEEN = {}", "SEEN = {}\n@pytest.fixture(autouse=True)\ndef test_mode(): pass", ALL_OF_MANY),
    ],
)
def test_an_edit_reaches_the_tests_that_can_see_it_and_no_others(record, path, old, new, tests):
    assert reached(record, path, old, new) == set(tests.split())


@pytest.mark.parametrize(
    ("old", "new", "test"),
    [
        ("return 1", "return 0", "cache"),
        ("return 2", "return 0", "table"),
        ("return 3", "return 0", "fixture"),
        ("return 3", "return 0", "fixture_by_name"),
        ("return 4", "return 0", "property"),
        ("return 5", "return 0", "setter"),
        ('["apple"]', '["pear"]', "basket"),
        ("yield 6", "yield 0", "stream"),
        ("job + 1", "job + 2", "worker"),
        ("return 7", "return 0", "slot"),
    ],
)
def test_a_value_that_one_test_leaves_reaches_the_next(record, old, new, test):
    found = reached(record, MEMORY, old, new)
    assert test in found
    assert not {"alone", "net", "rate"} & found


@pytest.mark.parametrize(
    ("path", "old", "new", "why"),
    [
        ("shop/at_import.py", "return 3", "return 0", "the import of shop/at_import.py"),
        (LIMITS, "MOST = 10", "import os\nos.chdir('/')\nMOST = 10", "may do anything"),
        (PRICES, "def net(", "@register\ndef net(", "may do anything"),
        (PRICES, "def net(", "def net((", "cannot be parsed"),
        ("shop_extra.py", None, "", "an import may find it"),
        ("shop_extra/notes.txt", None, "", "a module has its name"),
        ("queue.py", None, "", "an import may find it"),
        ("shop/lazy.py", "", None, "is gone, and was imported"),
        ("tests/conftest.py", "[]", "[1]", "steers the runner"),
        ("tests/__init__.py", None, "", "steers the runner"),
        ("setup.cfg", None, "", "steers the runner"),
        ("pyproject.toml", "-q", "-x", "steers the runner"),
        ("pyproject.toml", "80", "8 0", "steers the runner"),
        ("functools.py", None, "", "an import may find it"),
        ("shop/unlisted.py", "OPEN", "__all__ = []\nOPEN", "decides what a `.` imports"),
        (GOODS, "at_import, described", "described, at_import", "do more than define names"),
        (GOODS, "A box.", "A crate.", "may do anything"),
        (DESCRIBED, "force=False", "force=True", "may do anything"),
        (ADDED, None, "import shop.plugin", "do more than define names"),
        (ADDED, None, "import os\nos.environ['MODE'] = 'test'", "may affect any test"),
        (ADDED, None, "import os\nos.environ.setdefault('MODE', 'test')", "may affect any test"),
        (ADDED, None, "from shop.described import command\n@command\ndef fake(): ...", "may affect any test"),
        (ADDED, None, "from shop.described import command\nFAKE = command(len)", "may affect any test"),
        (
            ADDED,
            None,
            "from shop.depot import MAIN\n@MAIN.route('/')\ndef fake(): ...",
            "may affect any test",
        ),
        (ADDED, None, "from shop.kinds import Listed\nclass Fake(Listed): ...", "may affect any test"),
        ("tests/test_kinds.py", 'os.environ["SHOP_MODE"] = "test"', "", "may affect any test"),
        ("tests/test_kinds.py", "", None, "may affect any test"),
    ],
)
def test_what_cannot_be_followed_reaches_every_test(record, path, old, new, why):
    with pytest.raises(ReachesEverything, match=why):
        reached(record, path, old, new)


def test_a_docstring_does_not_reach_code_that_only_copies_it_or_names_its_class_as_a_type(record):
    found = reached(record, GOODS, "An item.", "A thing.")
    assert {"is_item", "doc"} <= found
    assert not {"copying", "total"} & found


def test_what_monkeypatch_sets_is_not_left_for_other_tests(record):
    text = "from shop import goods\n\ndef test_new({0}):\n    {0}.setattr(goods, 'RATE', 0)\n"
    assert reached(record, ADDED, None, text.format("monkeypatch")) == set()
    assert "total" in reached(record, ADDED, None, text.format("lasting"))


def test_a_new_test_that_leaves_a_value_reaches_its_readers(record):
    text = "from shop import prices\n\ndef test_new():\n    prices.Tax.percent = 0\n"
    assert "inherited" in reached(record, ADDED, None, text)


def test_declared_inputs_and_tests_that_always_run(record):
    wishes = Wishes(["tests/test_prices.py::test_al*e"], {"test_cases.py": ["*.md"]}, "tests")
    assert reached(record, "README.md", "A shop", "The shop", wishes) == {"alone", "cases"}
    assert reached(record, PRICES, "gross - 1", "gross - 2", wishes) == {"alone", "net"}
