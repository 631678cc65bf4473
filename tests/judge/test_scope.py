from patchseal.judge.scope import files_likely_to_prove
from tests.support.patches import patch_of

SOURCE = "def _round(x):\n    return x\n\n\ndef price(x):\n    return _round(x)\n\n\ndef name():\n    pass\n"
TESTS = {
    "tests/test_direct.py": "from shop import _round\n",
    "tests/test_caller.py": "from shop import price\n",
    "tests/test_shop.py": "import shop\n",
    "tests/test_other.py": "from shop import name\n",
}


def test_proof_is_sought_by_the_changed_name_then_by_its_callers_and_its_module():
    patch = patch_of(TESTS | {"shop.py": SOURCE}, {"shop.py": SOURCE.replace("return x", "return round(x)")})
    likeliest, likely = files_likely_to_prove(patch, TESTS)
    assert (likeliest, TESTS.keys() - likely) == ({"tests/test_direct.py"}, {"tests/test_other.py"})
