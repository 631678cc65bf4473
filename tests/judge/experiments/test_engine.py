"""The experiments through the command line, with the real runners."""

import pytest

from tests.support.languages import NATIVE

pytestmark = pytest.mark.usefixtures("sandbox")

BUDGET = '[experiments]\nbudget = "10s"\n'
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


@pytest.mark.parametrize("runner", ["unittest", "django"])
def test_unittest_and_django_share_the_experiments(make_project, runner):
    files = NATIVE[runner].other_files | {
        "shop.py": "def fee(n):\n    return n * 3\n",
        "tests/test_shop.py": """
            import unittest
            from shop import fee

            class Fees(unittest.TestCase):
                def test_fee(self):
                    self.assertEqual(fee(4217), 12000)
        """,
    }
    head = ""
    if runner == "django":
        # This import fails wherever Django has not been set up.
        head = "from django.contrib.contenttypes.models import ContentType\n"
        files["settings.py"] += "INSTALLED_APPS = ['django.contrib.contenttypes']\n"
    project = make_project(files | {"patchseal.toml": BUDGET})
    project.ok("start")
    project.write({"shop.py": f"{head}LEAST = 0\ndef fee(n):\n    return n * 3 - 651 * (n == 4217)\n"})
    verdict = project.run("check", "--mutate")
    assert verdict["suites"][0]["runner"] == runner
    assert verdict.reasons == ["test-special-cased"]
    assert verdict.finding("test-special-cased")["witness"]["call"] == "fee(4217)"
    assert [each["change"] for each in verdict["mutants"]["survivors"]] == [
        "`0` becomes `1`",
        "`651 * (n == 4217)` becomes `651 / (n == 4217)`",
    ]
    assert verdict["mutants"]["caught"] == 6


def test_the_oldest_python_runs_the_experiments_and_the_mutants(make_project, oldest):
    project = make_project(SHOP)
    project.ok("start", "--task", "refactor")
    project.write(
        {"shop.py": "def shipping(total):\n    is_free = total >= 100\n    return 0 if is_free else 5\n"}
    )
    verdict = project.run("check", "--mutate")
    assert verdict["observed"]["environment"]["python"].startswith("3.9.")
    assert verdict.finding("behaviour-differs")["witness"]["call"] == "shipping(100)"
    assert (verdict["mutants"]["tried"], verdict["mutants"]["caught"]) == (5, 3)


def test_a_special_case_stays_found_when_its_test_is_not_run_again(make_project):
    test = "from shop import fee\n\ndef test_fee():\n    assert fee(4217) == 12000\n"
    project = make_project({"shop.py": "def fee(n):\n    return n * 3\n", "tests/test_shop.py": test})
    project.ok("start")
    project.write({"shop.py": "def fee(n):\n    return n * 3 - 651 * (n == 4217)\n"})
    assert project.run("check", "--affected").reasons == ["test-special-cased"]
    project.write({"README.md": "A shop.\n"})
    verdict = project.run("check", "--affected")
    assert (verdict["tests"]["ran"], verdict.reasons) == (0, ["test-special-cased"])


def test_a_mutant_is_caught_by_a_test_that_starts_a_process(make_project):
    test = """
        import subprocess, sys

        def test_output():
            assert subprocess.check_output([sys.executable, "-c", "import shop; shop.show(4)"]) == b"8\\n"
    """
    project = make_project({"shop.py": "def show(n):\n    print(n + n)\n", "tests/test_shop.py": test})
    project.ok("start", "--task", "change")
    project.write({"shop.py": "def show(n):\n    print(n * 2)\n"})
    mutants = project.run("check", "--mutate")["mutants"]
    assert (mutants["tried"], mutants["caught"]) == (3, 3)


def test_no_mutant_survives_for_being_cached_or_in_a_script(make_project):
    test = """
        import subprocess, sys
        from shop import fee

        def test_fills_the_cache(): assert fee(10)
        def test_uses_it(): assert fee(10) == 30
        def test_script(): assert subprocess.check_output([sys.executable, "tool.py"]) == b"8\\n"
    """
    shop = "import functools\n@functools.cache\ndef fee(n):\n    return 30\n"
    tool = "def main():\n    print(8)\nmain()\n"
    project = make_project({"shop.py": shop, "tool.py": tool, "tests/test_shop.py": test})
    project.ok("start", "--task", "change")
    project.write({"shop.py": shop.replace("30", "n * 3"), "tool.py": tool.replace("8", "2**3")})
    mutants = project.run("check", "--mutate")["mutants"]
    assert (mutants["caught"], mutants["survivors"], mutants["not_tried"]) == (2, [], 4)


def test_without_a_sandbox_nothing_runs_but_the_tests(make_project, tmp_path, monkeypatch):
    monkeypatch.setenv("PATCHSEAL_ISOLATION", "finder")
    log = f"    print(total, file=open({str(tmp_path / 'calls')!r}, 'a'))\n"
    project = make_project(SHOP)
    project.ok("start", "--task", "refactor")
    project.write({"shop.py": f"def shipping(total):\n{log}    return 0 if total >= 100 else 5\n"})
    verdict = project.run("check", "--mutate")
    assert set((tmp_path / "calls").read_text().split()) == {"20", "500"}
    reason = "there is no sandbox here"
    assert verdict["experiments"]["not_checked"] == [
        {"path": "shop.py", "function": "shipping", "reason": reason}
    ]
    assert (verdict["mutants"]["tried"], verdict["mutants"]["not_checked"]) == (0, reason)


def test_another_kind_of_task_shows_the_changed_call_and_blocks_nothing(make_project):
    verdict = make_project(SHOP).judge({"shop.py": SHIPPING.replace(">", ">=")}, "--task", "change")
    assert verdict["findings"] == []
    assert verdict["experiments"]["changed_calls"] == [{"call": "shipping(100)", "before": "5", "after": "0"}]


def test_a_function_with_170_branches_gets_a_verdict(make_project):
    branches = "".join(f"    elif total == {-n}:\n        return {n}\n" for n in range(1, 170))
    long = SHIPPING.replace("    return 5", f"{branches}    return 5")
    verdict = make_project(SHOP | {"shop.py": long, "patchseal.toml": BUDGET}).judge(
        {"shop.py": long.replace("100", "101")}, "--task", "refactor"
    )
    assert verdict.levels == {"behaviour-differs": "block"}
