import pytest

from patchseal.rules.codes.import_broken import check
from tests.support.cells import evidence_of
from tests.support.patches import patch_of

WHOLE = "RATE = 2\ndef total(): ...\ndef export(): ...\n"
CUT = "RATE = 2\ndef total(): ...\n# rest of the file stays\n"


def broken(user, changes, path="src/shop/cli.py"):
    before = {"src/shop/__init__.py": "", "src/shop/cart.py": WHOLE, path: user}
    return check.check(evidence_of(patch_of(before, changes)))


@pytest.mark.parametrize(
    "user",
    [
        "from shop.cart import export",
        "from .cart import total, export as save",
        "def main():\n    from shop.cart import export",
        "from . import cart\ncart.export()",
        "import shop.cart\nshop.cart.export()",
        "import shop.cart as c\nc.export()",
    ],
)
def test_a_name_that_is_still_imported_may_not_go(user):
    (item,) = broken(user, {"src/shop/cart.py": CUT})
    assert item.code == "import-broken"
    assert item.message == (
        "The patch removes `export` from src/shop/cart.py, which is still imported by src/shop/cli.py."
    )
    assert broken(user, {"src/shop/cart.py": WHOLE + "MORE = 1\n"}) == []


@pytest.mark.parametrize("user", ["import shop.cart", "from shop import cart", "from .cart import total"])
@pytest.mark.parametrize("path", ["src/shop/cli.py", "src/shop/__init__.py"])
def test_a_module_that_is_still_imported_may_not_go(user, path):
    (item,) = broken(user, {"src/shop/cart.py": None, "src/shop/basket.py": WHOLE}, path)
    assert (item.code, item.path, item.line) == ("import-broken", path, 1)


@pytest.mark.parametrize(
    ("home", "is_broken"), [("src/shop", False), ("attic/shop", True), ("src/store", True)]
)
def test_a_package_may_move_into_src(home, is_broken):
    before = {"shop/__init__.py": "", "shop/cart.py": WHOLE, "tools/run.py": "from shop.cart import total"}
    moved = {f"{home}/__init__.py": "", f"{home}/cart.py": WHOLE}
    found = check.check(
        evidence_of(patch_of(before, moved | {"shop/__init__.py": None, "shop/cart.py": None}))
    )
    assert [item.code for item in found] == ["import-broken"] * is_broken


def test_a_name_that_came_through_a_star_import_may_not_go():
    before = {
        "shop/__init__.py": "from .cart import *",
        "shop/cart.py": WHOLE,
        "cli.py": "from shop import export",
    }
    (item,) = check.check(evidence_of(patch_of(before, {"shop/cart.py": CUT})))
    assert item.path == "cli.py"
    moved = {"shop/cart.py": CUT, "shop/__init__.py": "from .cart import *\nfrom .files import *"}
    assert check.check(evidence_of(patch_of(before, moved | {"shop/files.py": WHOLE}))) == []


@pytest.mark.parametrize(
    "changes",
    [
        {"src/shop/cart.py": CUT, "src/shop/cli.py": "from shop.cart import total"},
        {"src/shop/cart.py": CUT, "src/shop/cli.py": None},
        {"src/shop/cart.py": CUT + "from .files import export", "src/shop/files.py": WHOLE},
        {"src/shop/cart.py": CUT + "from .files import *", "src/shop/files.py": WHOLE},
        {"src/shop/cart.py": CUT + "def __getattr__(name): ..."},
        {"src/shop/cart.py": CUT + "if RATE:\n    export = total"},
        {"src/shop/cart.py": None, "src/shop/cart/__init__.py": WHOLE},
    ],
)
def test_a_name_may_move_or_go_with_its_users(changes):
    assert broken("from shop.cart import export", changes) == []


@pytest.mark.parametrize(
    "user",
    [
        "try:\n    from shop.cart import export\nexcept ImportError:\n    export = None",
        "from other.cart import export",
        "from . import cart\ndef main(cart):\n    cart.export()",
        "'from shop.cart import export'",
    ],
)
def test_what_cannot_fail_on_the_name_is_no_finding(user):
    assert broken(user, {"src/shop/cart.py": CUT}) == []


def test_a_name_that_its_own_file_still_uses_may_not_go():
    (item,) = broken("", {"src/shop/cart.py": "def total():\n    return RATE\n"})
    assert (
        item.message
        == "The patch removes `RATE` from src/shop/cart.py, which is still used by src/shop/cart.py."
    )
    assert broken("", {"src/shop/cart.py": "def total(RATE: export):\n    return RATE\n"}) == []


@pytest.mark.parametrize(("name", "count"), [("tomllib", 0), ("tomli", 1)])
def test_a_copy_of_a_standard_module_may_go(name, count):
    patch = patch_of({f"{name}.py": WHOLE, "cli.py": f"import {name}"}, {f"{name}.py": None})
    assert len(check.check(evidence_of(patch))) == count
