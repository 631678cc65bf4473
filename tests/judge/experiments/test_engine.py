"""The experiments through the command line, with the real runners."""

import pytest

pytestmark = pytest.mark.usefixtures("sandbox")

SHIPPING = "def shipping(total):\n    if total > 100:\n        return 0\n    return 5\n"
SHOP = {
    "shop.py": SHIPPING,
    "tests/test_shop.py": """
        from shop import shipping

        def test_shipping():
            assert shipping(20) == 5
            assert shipping(500) == 0
    """,
}


def test_a_refactoring_that_moves_a_boundary_is_blocked_with_the_call(make_project):
    project = make_project(SHOP)
    moved = "def shipping(total):\n    return 0 if total >= 100 else 5\n"
    verdict = project.judge({"shop.py": moved}, "--task", "refactor")
    assert verdict.reasons == ["behaviour-differs"]
    assert verdict.finding("behaviour-differs")["witness"] == {
        "call": "shipping(100)",
        "before": "5",
        "after": "0",
    }
    project.write({"shop.py": moved.replace(">=", ">")})
    verdict = project.run("check")
    assert verdict["findings"] == []
    assert verdict["experiments"]["checked"] == ["shop.py::shipping"]


def test_mutants_that_survive_are_shown_and_never_block(make_project):
    project = make_project(SHOP)
    project.ok("start", "--task", "change")
    project.write({"shop.py": "def shipping(total):\n    return 0 if total > 200 else 5\n"})
    verdict = project.run("check", "--mutate")
    assert verdict.reasons == []
    mutants = verdict["mutants"]
    assert (mutants["tried"], mutants["caught"]) == (4, 2)
    assert [(each["path"], each["line"], each["change"]) for each in mutants["survivors"]] == [
        ("shop.py", 2, "`total > 200` becomes `total >= 200`"),
        ("shop.py", 2, "`200` becomes `201`"),
    ]


def test_a_swallowed_mistake_and_a_lost_name_are_found(make_project):
    source = "def record(book, sale):\n    book.apend(sale)\n    return 'ok'\n\ndef export():\n    return 1\n"
    test = "from shop import record\n\ndef test_record():\n    assert record([], 5) == 'ok'\n"
    project = make_project(
        {"shop.py": source, "cli.py": "from shop import export\n", "tests/test_shop.py": test}
    )
    swallowed = """
        def record(book, sale):
            try:
                book.apend(sale)
            except Exception:
                pass
            return 'ok'
        # rest of the file stays
    """
    assert project.judge({"shop.py": swallowed}).levels == {
        "failure-hidden": "review",
        "import-broken": "block",
    }
