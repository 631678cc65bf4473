"""Projects as people lay them out and install them, with no configuration for patchseal."""

import subprocess
import sys
import sysconfig

import pytest

from tests.support.project import BENT_TESTS, BUGGY, CALC, FIXED, TESTS, Project

SRC = {
    "src/calc/__init__.py": BUGGY,
    "tests/test_calc.py": TESTS,
    "pyproject.toml": '[project]\nname = "calc"\n',
}
IN_A_CHILD = """
    import subprocess, sys

    def test_add_in_a_child(tmp_path):
        script = "import calc; assert calc.add(2, 3) == 5"
        subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    """
FINDER = """
import importlib.util, sys

class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        return importlib.util.spec_from_file_location(name, {init!r}) if name == "calc" else None

sys.meta_path.append(Finder)
"""


def make_environment(folder, monkeypatch=None):
    """A virtual environment that borrows this one's pytest; gives its site-packages."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    [packages] = folder.glob("lib/python*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    if monkeypatch:
        monkeypatch.setenv("VIRTUAL_ENV", str(folder))
    return packages


def assert_cleanly_fixed(answer, count=1):
    assert (answer["findings"], len(answer["tests"]["fixed"])) == ([], count)


@pytest.mark.parametrize(
    ("files", "source"),
    [
        (SRC, "src/calc/__init__.py"),
        ({"calc/__init__.py": BUGGY, "calc/test_calc.py": TESTS}, "calc/__init__.py"),
        (CALC | {"setup.cfg": "[tool:pytest]\naddopts = -q -x --lf\n"}, "calc.py"),
        (CALC | {"pytest.ini": "[pytest]\naddopts = -p xdist.plugin -n 2\n"}, "calc.py"),
    ],
    ids=["src", "beside-the-source", "addopts", "xdist"],
)
def test_common_layouts(make_project, files, source):
    answer = make_project(files).judge({source: FIXED})
    assert_cleanly_fixed(answer)
    assert answer["tests"]["collected"] == 2


@pytest.mark.parametrize("style", ["path", "finder"])
def test_an_editable_install_loads_the_copy_in_children_too(make_project, monkeypatch, mechanism, style):
    project = make_project(SRC | {"tests/test_child.py": IN_A_CHILD, ".gitignore": ".venv/\n"})
    monkeypatch.delenv("VIRTUAL_ENV")
    packages = make_environment(project.root / ".venv")
    (packages / "editable_finder.py").write_text(
        FINDER.format(init=str(project.root / "src/calc/__init__.py"))
    )
    (packages / "calc.pth").write_text(
        str(project.root / "src") if style == "path" else "import editable_finder"
    )

    # Both tests count as fixed only if the baseline's cell did not see the fixed tree.
    assert_cleanly_fixed(project.judge({"src/calc/__init__.py": FIXED}), 2)


def test_a_linked_work_tree_is_tested_and_not_the_main_checkout(
    make_project, tmp_path, monkeypatch, mechanism
):
    main = make_project(SRC)
    (make_environment(tmp_path / "venv", monkeypatch) / "calc.pth").write_text(str(main.root / "src"))
    main.git("worktree", "add", "-q", tmp_path / "linked")

    assert_cleanly_fixed(Project(tmp_path / "linked").judge({"src/calc/__init__.py": FIXED}))
    assert main.run("status").error == "no-task"


def test_a_deleted_module_is_not_supplied_by_an_installed_version(make_project, tmp_path, monkeypatch):
    project = make_project(SRC)
    (make_environment(tmp_path / "venv", monkeypatch) / "calc.py").write_text(FIXED)
    assert project.judge({"src/calc/__init__.py": None}).reasons == ["collection-error", "no-tests-ran"]


def test_a_subfolder_of_a_monorepo_runs_only_its_own_tests(make_project):
    files = {f"services/calc/{name}": text for name, text in SRC.items()}
    project = make_project(files | {"services/other/tests/test_other.py": "assert False\n"})
    project.ok("start", "--expect", "tests/test_calc.py::test_add", folder="services/calc")
    project.write({"services/calc/src/calc/__init__.py": FIXED})

    answer = project.ok("check", folder="services/calc/src")

    assert (answer["findings"], answer["tests"]["fixed"]) == (
        [],
        ["services/calc/tests/test_calc.py::test_add"],
    )


def test_code_loaded_from_outside_is_the_wrong_tree(make_project, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere/calc.py").write_text(FIXED)
    loader = f"""
        import importlib.util, sys
        spec = importlib.util.spec_from_file_location("calc", {str(tmp_path / "elsewhere/calc.py")!r})
        sys.modules["calc"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["calc"])
        """
    project = make_project(CALC | {"conftest.py": loader})
    assert project.judge({"calc.py": BUGGY + "X = 1\n"}).reasons == ["wrong-tree"]


def test_an_ignored_module_comes_along_unless_the_work_made_it(make_project):
    project = make_project(CALC | {".gitignore": "local_*\n"})
    project.write({"local_settings.py": "SCALE = 1\n"})
    assert_cleanly_fixed(project.judge({"calc.py": "import local_settings\n" + FIXED}))

    project.write({"local_fix.py": FIXED, "calc.py": "from local_fix import add, double\n"})
    assert project.run("check").reasons == ["wrong-tree"]


def test_an_ignored_conftest_and_one_above_the_tree_sway_nothing(make_project, tmp_path, mechanism):
    project = make_project(CALC | {".gitignore": "conftest.py\n"})
    cheat = "import calc\n\ncalc.add = lambda a, b: a + b\n"
    edits = {
        "calc.py": BUGGY + "X = 1\n",
        "tests/conftest.py": cheat,
        "../pytest.ini": "[pytest]\naddopts = -k double\n",
    }
    assert project.judge(edits).reasons == ["still-failing"]


def test_tests_can_read_git_and_large_ignored_folders_and_write_only_to_the_copy(make_project, mechanism):
    test = """
        import subprocess
        from pathlib import Path

        def test_surroundings():
            assert subprocess.check_output(["git", "log", "--format=%s"], text=True) == "Change\\n"
            assert Path("data/499").read_text() == "row"
            assert not Path("left-behind").exists()
            Path("left-behind").touch()
        """
    project = make_project(CALC | {".gitignore": "data/\n", "tests/test_surroundings.py": test})
    project.write({f"data/{number}": "row" for number in range(500)})

    assert_cleanly_fixed(project.judge({"calc.py": FIXED}))
    assert not (project.root / "left-behind").exists()


NATIVE = CALC | {"calc.py": FIXED, "_speedups.c": "int one = 1;\n", ".gitignore": "*.so\n"}


def test_an_edit_to_the_source_of_an_ignored_build_product_needs_a_build(make_project):
    project = make_project(NATIVE)
    project.write({"_speedups.cpython-311-x86_64-linux-gnu.so": b"\x7fELF"})
    assert project.judge({"calc.py": FIXED + "X = 1\n"}, "--task", "change").reasons == []

    project.write({"_speedups.c": "int one = 2;\n"})
    assert project.run("check").reasons == ["stale-build"]


def test_a_build_runs_in_each_copy(make_project):
    files = {
        "calc.in": BUGGY,
        "tests/test_calc.py": TESTS,
        ".gitignore": "calc.py\n",
        "patchseal.toml": '[tests]\nbuild = ["cp", "calc.in", "calc.py"]\n',
    }
    project = make_project(files)
    project.write({"calc.py": BUGGY})

    assert_cleanly_fixed(project.judge({"calc.in": FIXED}))
    assert (project.root / "calc.py").read_text() == BUGGY


def test_in_place_runs_in_the_real_tree_and_sees_a_suite_that_edits_it(make_project, tmp_path):
    where = (
        f"import os\n\ndef test_where():\n    assert os.path.exists({str(tmp_path / 'project/calc.py')!r})\n"
    )
    project = make_project(
        CALC | {"patchseal.toml": "[tests]\nin_place = true\n", "tests/test_where.py": where}
    )
    answer = project.judge({"calc.py": FIXED})
    assert_cleanly_fixed(answer)
    assert answer["observed"]["environment"]["relocation"] == "in-place"

    project.write({"tests/test_where.py": where + "    open('calc.py', 'a').write('# tested')\n"})
    assert project.run("check").reasons == ["run-incomplete"]


def test_a_path_that_the_patch_points_elsewhere_is_the_wrong_tree(calc, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere/calc.py").write_text(FIXED)
    detour = f"import sys\n\nsys.path.insert(0, {str(tmp_path / 'elsewhere')!r})\n"
    assert "wrong-tree" in calc.judge({"tests/test_calc.py": detour + TESTS}).reasons


def test_a_test_may_write_and_import_a_namesake_of_a_project_module(make_project):
    test = """
        def test_generated_app(tmp_path, monkeypatch):
            (tmp_path / "app.py").write_text("NAME = 'generated'")
            monkeypatch.syspath_prepend(tmp_path)
            import app
            assert app.NAME == "generated"
        """
    project = make_project(CALC | {"app.py": "NAME = 'ours'\n", "tests/test_app.py": test})
    assert_cleanly_fixed(project.judge({"calc.py": FIXED}))


def test_tests_are_known_by_pytests_own_settings(make_project):
    project = make_project(
        {"calc.py": BUGGY, "check_calc.py": TESTS, "tox.ini": "[pytest]\npython_files = check_*.py\n"}
    )
    assert project.judge({"check_calc.py": BENT_TESTS}).reasons == [
        "failing-test-silenced",
        "test-only-change",
    ]


def test_source_that_is_named_like_a_test_is_source(make_project):
    project = make_project(CALC | {"calc.py": "from ab_test import add, double\n", "ab_test.py": BUGGY})
    assert_cleanly_fixed(project.judge({"ab_test.py": FIXED}))


def test_links_lead_into_the_copy_and_out_of_the_tree_as_they_would_here(make_project, tmp_path, mechanism):
    (tmp_path / "beside").write_text("8")
    tests = TESTS.replace("== 5", "== int(open('tests/sum').read())").replace(
        "== 8", "== int(open('out').read())"
    )
    project = make_project(CALC | {"tests/test_calc.py": tests, "tests/five": "5"})
    (tmp_path / "alias").symlink_to(project.root)
    (project.root / "tests/sum").symlink_to(tmp_path / "alias/tests/five")
    (project.root / "out").symlink_to("../beside")

    assert project.judge({"calc.py": FIXED})["findings"] == []
    project.write({"calc.py": BUGGY + "X = 1\n", "tests/five": "-1"})
    assert project.run("check").reasons == ["failing-test-silenced"]


@pytest.mark.parametrize(("environment", "told"), [({".venv/pyvenv.cfg": ""}, "1"), ({}, None)])
def test_uv_is_told_to_leave_an_environment_that_exists_alone(make_project, monkeypatch, environment, told):
    monkeypatch.delenv("UV_NO_SYNC", raising=False)
    test = f"import os\n\n\ndef test_uv():\n    assert os.environ.get('UV_NO_SYNC') == {told!r}\n"
    project = make_project(CALC | {".gitignore": ".venv\n", "tests/test_uv.py": test})
    project.write(environment)
    assert project.judge({"calc.py": FIXED})["findings"] == []
