"""A project in which each test reaches the code by another road."""

FILES = {
    "README.md": "A shop.\n",
    "NOTES.md": "Notes.\n",
    "shop/__init__.py": "from shop.prices import net\n",
    "shop/limits.py": "MOST = 10\nLEAST = 1\nSTARRED = 2\nBY_NAME = 4\nDOUBLE_LEAST = 2 * LEAST\n",
    "shop/prices.py": """\
        import enum

        from shop import limits
        from shop.limits import MOST as CEILING

        HANDLERS = {"twice": lambda n: 2 * n}


        def net(gross):
            return gross - 1


        def rounded(amount, digits=2):
            return round(amount, digits)


        def capped(count):
            return min(count, CEILING)


        def floor():
            return limits.DOUBLE_LEAST


        def in_thread():
            return 5


        def in_child():
            return 6


        def in_fork():
            return 7


        def noop():
            pass


        class Tax:
            percent = 20


        class Reduced(Tax):
            pass


        class Size(enum.Enum):
            SMALL = 1
        """,
    "shop/listed.py": '__all__ = ["SHOWN"]\nSHOWN = 1\nHIDDEN = 2\n',
    "shop/unlisted.py": "OPEN = 1\n_PRIVATE = 2\n",
    "shop/both.py": "from shop.listed import *\nfrom shop.unlisted import *\n",
    "shop/goods.py": """\
        from operator import add, mul
        from shop import at_import, described
        from _operator import neg as sign, pos as sign

        RATE = 2
        RATE = 3


        class Item:
            "An item."


        class Box:
            "A box."


        class Order:
            item: Item


        def is_item(value):
            return isinstance(value, Item)


        def label(kind):
            return getattr(kind, "__d" + "oc__")


        def alias(function):
            def other(): ...
            other.__doc__ = function.__doc__
            return other


        def total():
            return add(1, mul(2, sign(RATE)))


        def failing():
            try:
                int("")
            except ValueError as error:
                error.args = ("Empty.",)


        LABEL = label(Box)
        """,
    "shop/depot.py": """\
        class Depot:
            stock = worth = note = None

            def count(self):
                if self.stock is None:
                    self.stock = 11


        def appraise(depot):
            if depot.worth is None:
                depot.worth = depot.stock


        def draft():
            depot = Depot()
            if depot.note is None:
                depot.note = 12
            return depot


        MAIN = Depot()
        """,
    "tests/test_goods.py": """\
        import inspect

        from shop import both, depot, goods

        def test_exports(): assert len([name for name in vars(both) if name.isupper()]) == 2
        def test_is_item(): assert not goods.is_item(1)
        def test_copying(): goods.alias(len)
        def test_doc(): assert inspect.getdoc(goods.alias(len))
        def test_total(): assert goods.total() == 7
        def test_failing(): goods.failing()
        def test_args(): assert not ValueError().args
        def test_signature(): assert not inspect.signature(lambda: 0).parameters
        def test_counting(): depot.MAIN.count()
        def test_stock(): assert depot.MAIN.stock == 11
        def test_appraising(): depot.appraise(depot.MAIN)
        def test_other_worth(): assert depot.Depot().worth is None
        def test_draft(): depot.draft()
        def test_other_note(): assert depot.Depot().note is None
        def test_patching(monkeypatch): monkeypatch.setattr(goods, "RATE", 13)
        """,
    "shop/starred.py": "from shop.limits import *\n\n\ndef starred():\n    return STARRED\n",
    "shop/at_import.py": "def compute():\n    return 3\n\n\nVALUE = compute()\n",
    "shop/lazy.py": "'Lazy.'\nHELP = __doc__\n\n\ndef late():\n    return 8\n",
    "pyproject.toml": '[tool.ruff]\nline-length = 80\n[tool.pytest.ini_options]\naddopts = "-q"\n',
    "shop/described.py": """\
        import functools

        HELP = {}
        FAST = True

        if FAST:
            from math import floor as whole
        else:
            from math import ceil as whole


        def timed(function):
            @functools.wraps(function)
            def wrapper(*given):
                return function(*given)

            return wrapper


        def command(function):
            HELP[function.__name__] = function.__doc__
            return function


        @timed
        def fee(amount, rate=2):
            return whole(amount * rate)


        @command
        def sync(force=False):
            "Fetches."


        def usage():
            return list(HELP.values())


        def version():
            "Tells the version."
            return 1


        VERSION = version
        """,
    "tests/test_described.py": """\
        from shop import described

        def test_fee(): assert described.fee(1.2) == 2
        def test_usage(): assert described.usage() == ["Fetches."]
        """,
    "tests/test_many.py": """\
        import pytest

        COUNT = 60
        SEEN = {}

        @pytest.mark.parametrize("number", range(COUNT))
        def test_many(number): assert number < 60

        def test_early(): assert not SEEN
        def test_later(): assert not SEEN

        @pytest.mark.skip
        def test_skipped(): assert 0

        class TestBase:
            def test_base(self): assert self
            def test_second(self): assert self
        """,
    "shop/plugin.py": "from shop.described import command\n\n@command\ndef export(): ...\n",
    "shop/kinds.py": """\
        import logging.config

        class Kind: ...

        class Listed:
            def __init_subclass__(cls): ...

        def kinds():
            return Kind.__subclasses__()

        def source():
            return []
        """,
    "tests/test_kinds.py": """\
        import inspect, logging, os
        from shop import kinds
        os.environ["SHOP_MODE"] = "test"

        def test_kinds(): assert not kinds.kinds()
        def test_logging(): assert logging.config
        def test_generator(): assert not inspect.isgeneratorfunction(kinds.source)
        """,
    "shop/tool.py": "if __name__ == '__main__':\n    print(9)\n",
    "shop/rates.json": '{"eu": 3}\n',
    "shop/kept.json": "4\n",
    "shop/skins/plain.txt": "plain\n",
    "shop/files.py": """\
        import functools
        import json
        from pathlib import Path

        HERE = Path(__file__).parent


        def rate():
            return json.loads((HERE / "rates.json").read_text())["eu"]


        @functools.lru_cache
        def kept():
            return int((HERE / "kept.json").read_text())


        def skins():
            return sorted(each.name for each in (HERE / "skins").iterdir())


        def is_closed():
            return (HERE / "closed").exists()


        def has_extra():
            try:
                import shop_extra
            except ImportError:
                return False
            return True
        """,
    "shop/memory.py": """\
        import functools
        import queue
        import threading

        _table = {}
        _chosen = None
        _jobs, _results = queue.Queue(), queue.Queue()


        def behind_cache():
            return 1


        def behind_table():
            return 2


        def behind_fixture():
            return 3


        def behind_property():
            return 4


        def behind_setter():
            return 5


        @functools.cache
        def cached():
            return behind_cache()


        def from_table():
            if "value" not in _table:
                _table["value"] = behind_table()
            return _table["value"]


        def behind_many_calls():
            return 7


        def slot(number, filled={}):
            if number not in filled:
                filled[number] = behind_many_calls() if number == 1500 else 0
            return filled[number]


        def choose(value):
            global _chosen
            _chosen = value


        def chosen():
            return _chosen


        def fill(basket):
            basket += ["apple"]


        def numbers():
            while True:
                yield 6


        def work():
            while job := _jobs.get():
                _results.put(job + 1)


        def start_worker():
            threading.Thread(target=work, daemon=True).start()


        def ask(job):
            _jobs.put(job)
            return _results.get()


        class Till:
            @functools.cached_property
            def float(self):
                return behind_property()
        """,
    "tests/conftest.py": """\
        import pytest

        from shop import memory


        @pytest.fixture(scope="session")
        def once():
            return memory.behind_fixture()


        @pytest.fixture(scope="session")
        def till():
            return memory.Till()


        @pytest.fixture(scope="session")
        def basket():
            return []


        @pytest.fixture(scope="session")
        def stream():
            return memory.numbers()
        """,
    "tests/test_memory.py": """\
        from shop import memory

        def test_first(once, till, basket, stream):
            memory.cached(), memory.from_table(), till.float, memory.fill(basket), next(stream)

        def test_choosing(): memory.choose(memory.behind_setter())
        def test_cache(): assert memory.cached() == 1
        def test_table(): assert memory.from_table() == 2
        def test_fixture(once): assert once == 3
        def test_fixture_by_name(request): assert request.getfixturevalue("once") == 3
        def test_property(till): assert till.float == 4
        def test_setter(): assert memory.chosen() == 5
        def test_basket(basket): assert basket == ["apple"]
        def test_stream(stream): assert next(stream) == 6
        """,
    "tests/test_worker.py": """\
        from shop import memory

        def test_starting(): memory.start_worker(), memory.ask(1)
        def test_worker(): assert memory.ask(1) == 2
        def test_filling(): list(map(memory.slot, range(2000)))
        def test_slot(): assert memory.slot(1500) == 7
        """,
    "tests/test_files.py": """\
        from shop import files

        def test_reading(): files.kept()
        def test_rate(): assert files.rate() == 3
        def test_kept(): assert files.kept() == 4
        def test_skins(): assert files.skins() == ["plain.txt"]
        def test_open(): assert not files.is_closed()
        def test_extra(): assert not files.has_extra()
        def test_notes(): assert open("NOTES.md").read() == "Notes.\\n"
        """,
    "tests/test_prices.py": """\
        import concurrent.futures
        import multiprocessing
        import subprocess
        import sys

        import pytest

        import shop
        from shop import at_import, prices, starred

        def python(*words):
            return subprocess.check_output([sys.executable, *words], text=True)

        def test_net(): assert shop.net(3) == 2
        def test_default(): assert prices.rounded(1.234) == 1.23
        def test_alias(): assert prices.capped(99) == 10
        def test_derived(): assert prices.floor() == 2
        def test_star(): assert starred.starred() == 2
        def test_lambda(): assert prices.HANDLERS["twice"](2) == 4
        def test_inherited(): assert prices.Reduced().percent == 20
        def test_enum(): assert len(prices.Size) == 1
        def test_at_import(): assert at_import.VALUE == 3
        def test_noop(): prices.noop()
        def test_alone(): assert 1 + 1 == 2

        def test_by_name():
            assert getattr(shop.limits, "BY_" + "NAME") == 4

        def test_late():
            from shop.lazy import late
            assert late() == 8

        def test_help():
            from shop.lazy import HELP
            assert HELP == "Lazy."

        def test_thread():
            with concurrent.futures.ThreadPoolExecutor() as pool:
                assert pool.submit(prices.in_thread).result() == 5

        def test_child():
            assert python("-c", "from shop import prices; print(prices.in_child())") == "6\\n"

        def test_script():
            assert python("shop/tool.py") == "9\\n"

        def test_fork():
            with multiprocessing.get_context("fork").Pool(1) as pool:
                assert pool.apply(prices.in_fork) == 7
        """,
    "tests/test_cases.py": """\
        import pytest

        from shop.limits import LEAST

        @pytest.mark.parametrize("count", [LEAST])
        def test_cases(count): assert count == 1
        """,
}
