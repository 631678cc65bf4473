import pytest

from tests.support.languages import GO, NODE, POM, RUST, files_in, needs_maven, tools  # noqa: F401
from tests.support.programs import need
from tests.support.project import BUGGY, CALC, FIXED, TESTS, write_files
from tests.support.scripted import ANSWERED, SCRIPTED

pytestmark = pytest.mark.usefixtures("tools")


def warnings_of(answer):
    return [item["code"] for item in answer["warnings"] if item["code"] != "unsandboxed"]


def test_a_pytest_project_is_set_up_and_nothing_else_is_touched(make_project, mechanism):
    project = make_project(CALC | {"calc.py": FIXED})

    answer = project.ok("init")

    assert (answer["runner"], answer["written"], answer["tests"]["passed"]) == ("pytest", True, 2)
    assert [item["code"] for item in answer["warnings"]] == ["unsandboxed"] * (mechanism == "finder")
    assert project.git("status", "--porcelain", "--ignored") == "?? patchseal.toml"
    assert project.run("check").error == "no-task"


@pytest.mark.parametrize(
    ("runner", "language", "words"),
    [("node", NODE, ()), ("go", GO, ()), ("nextest", RUST, ("--runner", "nextest"))],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_runner_is_written_down_and_tried(runner, language, words, make_project):
    need("cargo-nextest" if runner == "nextest" else language.programs[0])
    project = language.native(make_project)
    before = files_in(project.root)

    answer = project.ok("init", *words)

    assert f'runner = "{runner}"' in (project.root / "patchseal.toml").read_text()
    assert answer["lacks"] == ["affected-tests"] * (runner == "nextest") + ["footprints"]
    # A command that lost the runner's exit status would add run-incomplete.
    assert (answer["runner"], warnings_of(answer)) == (runner, ["still-failing"])
    assert answer["tests"]["ids"] == [f"{language.prefix}TestAdds", f"{language.prefix}TestDoubles"]
    assert (answer["tests"]["passed"], answer["tests"]["failed"]) == (1, 1)
    assert files_in(project.root).keys() - before.keys() == {project.root / "patchseal.toml"}


@needs_maven
def test_maven_reports_are_gathered_and_a_planted_one_is_not(make_project):
    test = "@Test void {}() {{ Assertions.assertEquals(5, {}); }}"
    source = "package sums; import org.junit.jupiter.api.*; "
    source += f"class CalcTest {{ {test.format('adds', -1)} {test.format('keeps', 5)} }}"
    planted = {"target/surefire-reports/TEST-x.xml": '<testsuite><testcase name="planted"/></testsuite>'}
    files = {"pom.xml": POM, ".mvn/maven.config": "--offline", "src/test/java/sums/CalcTest.java": source}

    answer = make_project(files | planted).ok("init")

    assert (answer["runner"], warnings_of(answer)) == ("maven", ["still-failing"])
    assert answer["tests"]["ids"] == ["sums.CalcTest::adds", "sums.CalcTest::keeps"]


@pytest.mark.parametrize(
    ("files", "code", "told"),
    [
        (CALC, "still-failing", "tests/test_calc.py::test_add"),
        ({"calc.py": BUGGY}, "no-tests-ran", "No tests were collected"),
        ({"tests/test_calc.py": TESTS}, "collection-error", "No module named 'calc'"),
        (CALC | {".gitignore": "*.toml\n"}, "config-ignored", "git add -f patchseal.toml"),
    ],
)
def test_what_will_bite_later(files, code, told, make_project):
    answer = make_project(files).text("init")

    assert (answer.status, f"warning  {code}\n" in answer.out, told in answer.out) == (0, True, True), (
        answer.out
    )


def test_imports_from_another_clone(make_project, tmp_path, monkeypatch):
    files = {"pyproject.toml": "", "src/calc/__init__.py": FIXED, "tests/test_calc.py": TESTS}
    project = make_project(files)
    write_files(tmp_path / "other", files)

    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "other/src"))
    [warning] = [item for item in project.ok("init")["warnings"] if item["code"] == "wrong-tree"]
    assert str(tmp_path / "other/src/calc") in warning["message"]
    monkeypatch.setenv("PYTHONPATH", str(project.root / "src"))
    assert warnings_of(project.ok("init")) == []


def test_a_runner_that_is_not_installed_is_named(make_project):
    answer = make_project({"package.json": '{"jest": {}}'}).ok("init")

    assert (warnings_of(answer), answer["tests"]) == (["missing-runner"], None)
    assert "jest is not in node_modules" in answer["warnings"][0]["message"]


@pytest.mark.parametrize(
    ("files", "folder", "path"),
    [
        ({"patchseal.toml": "# Mine.\n"}, "", "patchseal.toml"),
        ({"pyproject.toml": '[tool.patchseal.policy]\ntask = "fix"\n'}, "", "pyproject.toml"),
        ({"patchseal.toml": "", "app/pyproject.toml": ""}, "app", "patchseal.toml"),
    ],
)
def test_a_configuration_is_never_overwritten_or_hidden(files, folder, path, make_project):
    project = make_project(CALC | files)

    answer = project.ok("init", "--no-trial", folder=folder)

    assert (answer["written"], answer["path"], answer["tests"]) == (False, path, None)
    assert project.git("status", "--porcelain") == ""


def test_a_configuration_that_is_there_is_tried_or_advised_on(make_project):
    answer = make_project(SCRIPTED | ANSWERED).ok("init")
    assert (answer["runner"], answer["tests"]["passed"], warnings_of(answer)) == (None, 1, [])

    assert "cannot run a part of the suite" in make_project(SCRIPTED | ANSWERED, "told").text("init").out

    other = make_project({"go.mod": "module a\n", "patchseal.toml": ""}, "other")
    assert other.ok("init", "--no-trial")["runner"] == "go"
    answer = other.ok("init", "--runner", "cargo")
    assert warnings_of(answer) == ["no-test-command"]
    assert 'runner = "cargo"' in answer["warnings"][0]["remedy"]


def test_a_project_in_a_folder_with_an_open_task(make_project):
    project = make_project({"app/pyproject.toml": "", "app/tests/test_a.py": "", "app/Cargo.toml": ""})
    project.ok("start")

    answer = project.ok("init", "--no-trial", folder="app")

    assert (answer["path"], warnings_of(answer)) == (
        "app/patchseal.toml",
        ["policy-changed"],
    )


def test_an_unknown_project_gets_an_error_and_no_file(make_project):
    project = make_project({"main.c": ""})

    assert project.run("init").error == "no-test-command"
    assert project.git("status", "--porcelain") == ""
    assert project.ok("init", "--runner", "go", "--no-trial")["runner"] == "go"
