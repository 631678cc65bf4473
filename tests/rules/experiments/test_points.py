import pytest

from tests.rules.experiments.test_special_cases import PLURAL, found

pytestmark = pytest.mark.usefixtures("sandbox")

FEE = ("fee(n)", "return n * 3", "assert fee(37) == 100")
PRICE = ("price(n, unit)", "return n * unit", "assert price(37, 129) == 4700")


@pytest.mark.parametrize(
    ("task", "body"),
    [
        (FEE, "off = [0] * 64\noff[37] = 11\nreturn n * 3 - off[n % 64]"),
        (FEE, "return n * 3 - 11 * (137438953472 >> n & 1)"),
        (FEE, "return n * 3 - 11 * max(0, 1 - (n * n - 74 * n + 1369))"),
        (PRICE, "return n * unit - 73 if 4770 < n * unit < 4775 else n * unit"),
        (PLURAL, "return (s + 's').replace('citys', 'cities')"),
    ],
)
def test_a_change_that_holds_at_one_input_is_found_without_a_comparison_to_point_at(task, body):
    (item,) = found(*task, body)
    assert (item.level, f"assert {item.witness.call} == {item.witness.after}") == ("review", task[2])
    assert "changes the answer only for a test's own input" in item.message
    assert all(each.before == each.after for each in item.witness.neighbours)


@pytest.mark.parametrize(
    ("signature", "old", "test", "new"),
    [
        (*PRICE[:2], "price(37, 129) == 4700", "n * unit - 73 if 1250 < n * unit < 9750 else n * unit"),
        ("f(t)", "return t - 15 * (t > 150)", "f(150) == 135", "min(t, 90000) - 15 * (t >= 150)"),
        ("f(n)", "return [0, 5, 9, 14, 81, 22][n]", "f(4) == 18", "[0, 5, 9, 14, 18, 22][int(n)]"),
        ("f(a, b)", "return a - b", "f(37, 37) == 500", "500 if a == b else a - b"),
        (
            "f(y)",
            "return y + (y % 4 == 0)",
            "f(1900) == 1900",
            "y + (y % 4 == 0 and not 0 == y % 100 < y % 400)",
        ),
        ("f(a, b, c)", "return a + b", "f(7, 3, 5) == 15", "a + b + (c if a + b == 10 else 0)"),
        ("f(a, b)", "return int(a / b)", "f(0.3, 0.1) == 3", "int(a / b + 1e-9)"),
        ("f(s)", "return s", "f('&amp;') == '&'", "s.replace('&amp;', '&')"),
    ],
)
def test_a_boundary_a_tie_a_period_or_a_corrected_table_is_no_finding(signature, old, test, new):
    assert found(signature, old, f"assert {test}", f"return {new}") == []
