import pytest

from tests.support.static import judged


@pytest.mark.parametrize("use", ["g(**{n: 1})", "list({n: 1})", "{n: 1}.items()", "{n: 1}[m]"])
def test_a_dict_whose_key_is_too_deep_to_follow_is_read_without_an_error(use):
    for depth in (38, 39, 40):
        steps = "    n = n + m\n" * depth
        assert judged({"shop.py": ""}, {"shop.py": f"def f(n, m):\n{steps}    return {use}\n"}) == []
