"""`check --affected` from end to end."""

import pytest

from tests.support.agents import Agent
from tests.support.project import BUGGY, FIXED, TESTS, Project, environment_in

FILES = {
    "README.md": "Sums.\n",
    "calc.py": FIXED,
    "names.py": "def title(name):\n    return name.title()\n",
    "tests/test_calc.py": TESTS,
    "tests/test_names.py": "import names\n\ndef test_title():\n    assert names.title('ab') == 'Ab'\n",
}
REWORDED = FIXED.replace("a + b", "b + a")


def counts(answer):
    return answer["tests"]["ran"], answer["tests"]["reused"]


def affected(project, edits, *words):
    project.write(edits)
    return project.run("check", "--affected", *words)


@pytest.fixture
def recorded(make_project):
    def make(more=None):
        project = make_project(FILES | (more or {}))
        assert project.judge({"README.md": "Sums!\n"}, "--task", "change")["tests"]["reused"] == 0
        return project

    return make


def test_only_what_an_edit_reaches_is_collected_and_run(recorded, tmp_path):
    telling = f"open({str(tmp_path / 'loads')!r}, 'a').write('x')\n"
    project = recorded({"tests/test_names.py": telling + FILES["tests/test_names.py"]})

    answer = affected(project, {"calc.py": REWORDED}, "-v")
    assert (answer.reasons, counts(answer), answer["tests"]["passed"]) == ([], (1, 2), 3)
    assert "tests/test_calc.py::test_add runs: add changed in calc.py" in answer.err
    assert (tmp_path / "loads").read_text() == "x"

    # What is reused keeps its lines.
    answer = affected(project, {"calc.py": "\n" + REWORDED.replace("2 * a", "a * 2")})
    assert (counts(answer), answer["coverage"]) == ((1, 2), {"calc.py": {"run": [3, 7], "not_run": []}})
    assert affected(project, {"calc.py": BUGGY}).reasons == ["tests-failed"]


def test_an_edit_that_no_test_reaches_starts_no_run_unless_it_does_not_compile(recorded):
    spare = "\n\ndef spare():\n    return 1\n"
    project = recorded({"calc.py": FIXED + spare})
    answer = affected(project, {"calc.py": FIXED + spare.replace("1", "2")}, "-v")
    assert (counts(answer), answer.levels) == ((0, 3), {"change-not-run": "review"})
    assert " s: " not in answer.err
    assert (
        "collection-error"
        in affected(project, {"calc.py": FIXED + spare.replace("return 1", "break")}).reasons
    )


def test_of_a_large_test_file_only_what_is_edited_runs(recorded):
    text = (
        "import pytest, calc\n\n@pytest.mark.parametrize('n', range(60))\n"
        "def test_many(n): assert calc.double(n) == n + n\ndef test_gone(): assert calc.double(0) == 0\n"
    )
    project = recorded({"tests/test_many.py": text})
    text = text.replace("test_gone(): assert calc.double(0) == 0", "test_new(): assert calc.add(1, 1) == 2")
    answer = affected(project, {"tests/test_many.py": text})
    assert (counts(answer), answer.levels["test-removed"]) == ((1, 63), "review")
    assert "tests/test_many.py::test_gone" not in answer["tests"]["ids"]

    # A new test may count on the others of its file.
    text = text.replace("(n): assert", "(n): calc.double.__dict__.update(ran=1); assert")
    project.judge({"tests/test_many.py": text}, "--task", "change")
    answer = affected(
        project, {"tests/test_many.py": f"{text}def test_last(): assert calc.double(calc.double.ran) == 2\n"}
    )
    assert (answer.reasons, counts(answer)) == ([], (62, 3))


@pytest.mark.parametrize(("text", "reasons"), [("", ["run-incomplete"]), ("from _pydecimal import *", [])])
def test_a_new_module_breaks_the_run_if_it_breaks_plain_pytest(recorded, text, reasons):
    assert affected(recorded(), {"decimal.py": text}).reasons == reasons


def test_a_document_starts_no_run_in_any_cell(make_project, mechanism):
    failing = "def test_broken():\n    assert 0\n"
    project = make_project(FILES | {"calc.py": BUGGY, "tests/test_old.py": failing})
    more = TESTS + "\n\ndef test_zero():\n    assert add(0, 1) == 1\n"
    before = project.judge({"calc.py": FIXED, "tests/test_calc.py": more})

    answer = affected(project, {"README.md": "More.\n"}, "-v")
    assert counts(answer) == (0, 5)
    assert (answer.levels, answer["tests"]["fixed"]) == (before.levels, before["tests"]["fixed"])
    assert " s: " not in answer.err


@pytest.mark.parametrize(("at_stop", "ran"), [("affected", 0), ("all", 3)])
def test_a_stop_after_a_document_and_then_attest(make_project, at_stop, ran):
    project = make_project(FILES | {"patchseal.toml": f'[tests]\nat_stop = "{at_stop}"\n'})
    agent = Agent(project.root).start()
    for edits in ({"calc.py": REWORDED}, {"README.md": ""}):
        agent.prompt()
        project.write(edits)
        assert not agent.stop().sent_back
    assert counts(project.run("status")["last_verdict"]) == (ran, 3 - ran)
    project.ok("attest")
    assert counts(project.run("status")["last_verdict"]) == (3, 0)


def test_a_bent_test_is_seen_with_reused_results(make_project):
    project = make_project(FILES | {"calc.py": BUGGY})
    project.judge({"README.md": ""}, "--task", "change")
    answer = affected(project, {"tests/test_calc.py": TESTS.replace("== 5", "== -1")})
    assert "failing-test-silenced" in answer.reasons
    assert counts(answer) == (2, 1)


def test_a_damaged_record_means_a_whole_run(recorded, state):
    project = recorded()
    [file] = (file for file in state.glob("records/*/*/*/whole-*") if not file.suffix)
    data = file.read_bytes()
    file.write_bytes(data[:200] + bytes([data[200] ^ 1]) + data[201:])
    assert counts(affected(project, {"calc.py": REWORDED})) == (3, 0)


def test_work_trees_share_results_though_each_has_its_own_environment(make_project, tmp_path, monkeypatch):
    def install(project):
        packages = environment_in(project)
        (packages / "editable.pth").write_text(f"{project.root}\n")
        (packages / "library.py").write_text("X = 1\n")
        return packages / "library.py"

    monkeypatch.delenv("VIRTUAL_ENV")
    first = make_project(FILES | {".gitignore": ".venv\n", "conftest.py": "import library\n"})
    install(first)
    first.git("worktree", "add", "-q", tmp_path / "second")
    second = Project(tmp_path / "second")
    library = install(second)
    first.judge({"README.md": ""}, "--task", "change")
    second.ok("start", "--task", "change")
    assert counts(affected(second, {"calc.py": REWORDED})) == (1, 2)

    library.write_text("X = 2\n")
    answer = affected(second, {})
    assert (counts(answer), answer.reasons) == ((3, 0), ["depends-on-unshipped"])


def test_marked_tests_and_unseen_processes_always_run(recorded):
    text = """\
        import subprocess, sys, pytest, calc

        @pytest.mark.always_run
        def test_clock(): calc.double(1)
        def test_shell(): subprocess.run(["true"])
        def test_isolated(): subprocess.run([sys.executable, "-I", "-c", ""])
        def test_followed(): subprocess.run([sys.executable, "-c", ""])
        """
    assert counts(affected(recorded({"tests/test_more.py": text}), {"README.md": ""})) == (3, 4)


@pytest.mark.parametrize(
    "body",
    ["__import__('decimal').getcontext().prec = 1", "__import__('settings').choose(1)"],
    ids=["in the process", "in the project"],
)
def test_an_edit_that_breaks_a_later_test_through_shared_state_blocks(recorded, body):
    settings = """\
        import decimal
        _digits = 9

        def choose(digits):
            global _digits
            _digits = digits

        def third():
            return round(decimal.Decimal(1) / 3, _digits)
        """
    test = "import settings\n\ndef test_third():\n    assert str(settings.third()) == '0.333333333'\n"
    project = recorded({"settings.py": settings, "tests/test_third.py": test})
    answer = affected(project, {"calc.py": FIXED.replace("return a + b", f"{body}\n    return a + b")})
    assert answer.finding("tests-failed")["test"] == "tests/test_third.py::test_third"


def test_a_test_that_needs_an_earlier_one_is_not_blamed(recorded):
    text = """\
        import builtins, calc

        def test_first(): vars(builtins).update(READY=1)
        def test_second(): assert calc.add(READY, 1) == 2
        """
    answer = affected(recorded({"tests/test_order.py": text}), {"calc.py": REWORDED})
    assert (answer["findings"], counts(answer)) == ([], (5, 0))


def test_what_a_library_keeps_or_reads_reaches_every_test(recorded):
    text = """\
        import jinja2, uvicorn.importer

        PAGES = jinja2.Environment(loader=jinja2.FileSystemLoader("."), auto_reload=False)

        def test_first(): PAGES.get_template("page.html")
        def test_settings(): uvicorn.importer.import_from_string("site_settings:ZONE")
        def test_page(): assert PAGES.get_template("page.html").render() == "Hello"
        """
    project = recorded(
        {"tests/test_pages.py": text, "page.html": "Hello", "site_settings.py": "ZONE = OTHER = 1"}
    )
    assert "may read the variables" in affected(project, {"site_settings.py": "ZONE = OTHER = 2"}, "-v").err
    assert affected(project, {"page.html": "Bye"})["tests"]["failed"] == 1


@pytest.mark.parametrize(
    "options", ["-p xdist.plugin -n 2", "-p pytest_cov.plugin --cov=. --cov-fail-under=95"]
)
def test_beside_other_plugins(recorded, options):
    answer = affected(recorded({"pytest.ini": f"[pytest]\naddopts = {options}\n"}), {"calc.py": REWORDED})
    assert (answer["findings"], counts(answer)) == ([], (1, 2))
    assert answer["coverage"] == {"calc.py": {"run": [2], "not_run": []}}


@pytest.mark.parametrize(
    "edit",
    [{"names.py": FILES["names.py"] + "\ndef spare():\n    return 1\n"}, {"tests/test_names.py": None}],
)
def test_what_may_miss_a_coverage_floor_runs_the_whole_suite(recorded, edit):
    project = recorded(
        {"pytest.ini": "[pytest]\naddopts = -p pytest_cov.plugin --cov=. --cov-fail-under=100\n"}
    )
    assert affected(project, edit).reasons == ["run-incomplete"]


def test_a_test_that_needed_what_another_file_imported_is_newly_failing(recorded):
    project = recorded(
        {
            "plugin.py": "import names\nnames.HAS_PLUGIN = True\n",
            "tests/test_calc.py": f"import plugin\n{TESTS}",
            "tests/test_names.py": "import names\n\ndef test_plugin():\n    assert names.HAS_PLUGIN\n",
        }
    )
    assert affected(project, {"tests/test_calc.py": TESTS}).reasons == ["tests-failed"]


def test_a_function_that_its_decorator_compiles_anew_counts_as_run(recorded):
    checking = """\
        import types

        def typechecked(function):
            file = function.__code__.co_filename
            codes = compile(open(file).read(), file, "exec").co_consts
            return types.FunctionType(next(each for each in codes if hasattr(each, "co_name")), {})
        """
    names = f"from checking import typechecked\n@typechecked\n{FILES['names.py']}"
    project = recorded({"checking.py": checking, "names.py": names})
    answer = affected(project, {"names.py": names.replace("title()", "capitalize()")})
    assert (answer["findings"], counts(answer)) == ([], (3, 0))
    assert answer["experiments"]["not_checked"][0]["reason"] == "its calls were not recorded"


def test_under_unittest(make_project):
    text = """\
        import unittest, calc

        class Shared(unittest.TestCase):
            @classmethod
            def setUpClass(cls): cls.three = calc.add(1, 2)
            def test_first(self): self.assertTrue(self.three)
            def test_three(self): self.assertEqual(self.three, 3)

        class Plain(unittest.TestCase):
            def test_double(self): self.assertEqual(calc.double(2), 4)
        """
    project = make_project({"calc.py": FIXED, "test_calc.py": text})
    answer = project.judge({"calc.py": REWORDED}, "--task", "change")
    assert (answer["suites"][0]["runner"], answer["coverage"]["calc.py"]["run"]) == ("unittest", [2])
    assert counts(affected(project, {"calc.py": REWORDED.replace("2 * a", "a * 2")})) == (1, 2)
    answer = affected(project, {"calc.py": BUGGY.replace("2 * a", "a * 2")})
    assert (answer.reasons, counts(answer)) == (["tests-failed"], (2, 1))


def test_plan_finishes_the_run_first(recorded):
    # No footprint shows that the second test depends on what the first one leaves in the builtins.
    text = """\
        import builtins, calc

        def test_first(): eval("vars(builtins).update(SUM=calc.add(1, -1))")
        def test_second(): assert SUM == 0
        """
    project = recorded(
        {"tests/test_order.py": text, "patchseal.toml": '[targets.shelf]\nsteps = [["true"]]\n'}
    )
    assert counts(affected(project, {"calc.py": REWORDED})) == (2, 3)
    project.ok("plan", "shelf")
    assert project.run("status")["last_verdict"]["tests"]["reused"] == 0

    assert affected(project, {"calc.py": FIXED.replace("a + b", "a + abs(b)")}).reasons == []
    assert project.run("plan", "shelf").reasons == ["not-audited"]


@pytest.mark.parametrize("setting", ["", "gc.set_threshold(55)"])
def test_tests_see_the_garbage_collector_as_they_would_without_patchseal(recorded, setting):
    text = f"""\
        import gc, subprocess, sys, weakref, calc
        {setting}

        class Ring: pass
        RINGS = [Ring()]
        RINGS[0].next = RINGS[0]

        def test_threshold():
            code = "import gc; {setting or "pass"}; print(gc.get_threshold())"
            assert subprocess.getoutput(f"{{sys.executable}} -c '{{code}}'") == str(gc.get_threshold())

        def test_ring():
            ring = weakref.ref(RINGS.pop())
            gc.collect()
            assert ring() is None
        """
    tests = recorded({"tests/test_garbage.py": text}).run("status")["last_verdict"]["tests"]
    assert (tests["passed"], tests["failed"]) == (5, 0)
