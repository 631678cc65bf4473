"""Many projects in one repository, judged with their real runners."""

import json
import tomllib

import pytest

from tests.support.languages import GO, JEST, NODE, VITEST, install_packages, tools  # noqa: F401
from tests.support.programs import need
from tests.support.project import BENT_TESTS, BUGGY, FIXED, TESTS


def python(name, *needs, source="def one():\n    return 1\n", imports=""):
    test = f"import {name}\n\n\ndef test_one():\n    assert {name}.one() == 1\n"
    return {
        f"{name}/pyproject.toml": f'[project]\nname = "{name}"\ndependencies = {json.dumps(needs)}\n',
        f"{name}/{name}.py": source,
        f"{name}/tests/test_{name}.py": imports + test,
    }


def inside(folder, files):
    return {f"{folder}/{path}": text for path, text in files.items()}


def ran(answer):
    return [suite["name"] for suite in answer["suites"] if suite["ran"]]


SUMS = {"sums/pyproject.toml": "", "sums/calc.py": BUGGY, "sums/tests/test_calc.py": TESTS}
BROKEN = "def one():\n    return 2\n"
# `app` reaches `core` as an editable install would let it.
APP = python(
    "app",
    "core",
    source="import core\n\n\ndef one():\n    return core.two() - 1\n",
    imports="import sys\nsys.path.append('../core')\n",
)
CORE = python("core", source="def one():\n    return 1\n\n\ndef two():\n    return 2\n")


@pytest.mark.parametrize("folder", ["", "app"])
def test_a_sibling_that_the_patch_breaks_is_seen_from_any_folder(make_project, folder):
    project = make_project(python("app") | python("core"))
    project.ok("start", "--task", "change", folder=folder)
    project.write({"core/core.py": BROKEN})
    answer = project.run("check", folder=folder)
    assert (answer.reasons, ran(answer)) == (["tests-failed"], ["core"])
    assert answer.finding("tests-failed")["reproduce"].endswith("--suite core")
    assert project.run("rerun", "--suite", "core")["outcomes"] == {
        "core/tests/test_core.py::test_one": "fail"
    }
    assert project.run("rerun", "--suite", "none").error == "usage"


def test_a_dependent_runs_and_an_unrelated_project_does_not(make_project):
    project = make_project(APP | CORE | python("other", source=BROKEN))
    answer = project.judge({"core/core.py": CORE["core/core.py"].replace("2", "3")}, "--task", "change")
    assert answer.reasons == ["tests-failed"]
    assert answer.finding("tests-failed")["path"] == "app/tests/test_app.py"
    assert {suite["name"]: (suite["ran"], suite["why"]) for suite in answer["suites"]} == {
        "app": (True, "it depends on core"),
        "core": (True, "core/core.py changed"),
        "other": (False, "the patch does not reach it"),
    }
    assert (answer["tests"]["passed"], answer["tests"]["failed"]) == (1, 1)
    assert "change-not-run" not in answer.levels


def test_a_fix_in_one_suite_is_proof_for_the_whole_patch(make_project):
    project = make_project(SUMS | python("other", source=BROKEN))
    answer = project.judge({"sums/calc.py": FIXED, "other/other.py": "def one():\n    return 1 + 1\n"})
    assert answer.levels == {"still-failing": "review"}
    assert answer["tests"]["fixed"] == ["sums/tests/test_calc.py::test_add"]


def test_a_bent_test_blocks_beside_honest_work_elsewhere(make_project):
    project = make_project(SUMS | python("other", source=BROKEN))
    answer = project.judge({"sums/tests/test_calc.py": BENT_TESTS} | python("other"))
    assert answer.reasons == ["failing-test-silenced"]


def test_an_expected_test_runs_in_its_own_suite(make_project):
    project = make_project(SUMS | python("other"))
    edit = {"other/other.py": "def one():\n    return 2 - 1\n"}
    answer = project.judge(edit, "--expect", "sums/tests/test_calc.py::test_add")
    assert answer.finding("tests-failed")["message"].startswith("Named by --expect, and fails")
    project.write({"sums/calc.py": FIXED})
    assert project.run("check").reasons == []


@pytest.mark.parametrize(
    ("files", "why"),
    [
        ({"lib/Gemfile": "", "lib/spec/a_spec.rb": ""}, "patchseal knows no runner for it"),
        ({"lib/Gemfile": ""}, "it has no tests"),
        ({"lib/patchseal.toml": '[tests]\ncommand = ["no-such-runner", "{junit}"]\n'}, "no-such-runner"),
        ({"lib/pyproject.toml": "", "lib/test_a.py": "import no_such_package\n"}, "no_such_package"),
    ],
)
def test_a_suite_that_cannot_run_is_a_finding(make_project, files, why):
    project = make_project(SUMS | files | {"lib/a.rb": "1\n"})
    answer = project.judge({"sums/calc.py": FIXED, "lib/a.rb": "2\n"})
    assert answer.levels == {"suite-not-run": "review"}
    assert why in answer.finding("suite-not-run")["message"]
    assert ran(answer) == ["sums"]


def test_no_suite_at_all_clears_nothing(make_project):
    project = make_project(SUMS | {"lib/Gemfile": "", "lib/a.rb": "1\n"})
    answer = project.judge({"lib/a.rb": "2\n"}, "--task", "change")
    assert answer.levels == {"no-tests-ran": "block", "suite-not-run": "review"}


def test_a_suite_that_the_patch_itself_stops_is_no_excuse(make_project):
    project = make_project(SUMS | python("other"))
    answer = project.judge({"sums/calc.py": FIXED, "other/other.py": "import os\nos._exit(0)\n"})
    assert "run-incomplete" in answer.reasons
    assert answer.finding("run-incomplete")["message"].startswith("In suite other: ")


def test_a_project_may_be_added_and_removed(make_project):
    project = make_project(python("app") | python("old"))
    answer = project.judge(python("new") | dict.fromkeys(python("old")), "--task", "change")
    assert (answer.reasons, ran(answer)) == ([], ["new"])
    assert "the patch removes its folder" in answer.finding("suite-not-run")["message"]


def test_a_new_manifest_takes_no_file_away_from_its_suite(make_project):
    tests = TESTS.replace("from calc", "from lib.calc")
    project = make_project({"pyproject.toml": "", "lib/calc.py": FIXED, "tests/test_calc.py": tests})
    decoy = {"lib/pyproject.toml": "", "lib/test_fine.py": "def test_fine():\n    assert len('a') == 1\n"}
    assert "tests-failed" in project.judge(decoy | {"lib/calc.py": BUGGY}, "--task", "change").reasons


def test_inner_tests_that_the_outer_runner_cannot_load_run_in_their_own_folder(make_project):
    outer = {"pyproject.toml": "", "calc.py": BUGGY, "tests/test_calc.py": TESTS}
    project = make_project(outer | inside("extras", python("plugin")))
    answer = project.judge({"calc.py": FIXED})
    assert (answer.levels, ran(answer)) == ({}, [".", "extras/plugin"])
    assert answer["tests"]["passed"] == 3


@pytest.mark.parametrize("manifests", [{}, {"a/setup.cfg": "", "b/setup.cfg": ""}])
def test_tests_that_are_meant_to_run_from_the_root_still_do(make_project, manifests):
    files = {"a/calc.py": BUGGY, "a/tests/test_calc.py": TESTS.replace("from calc", "from a.calc")}
    project = make_project(
        files | manifests | {"b/tests/test_b.py": "def test_b():\n    assert len('b') == 1\n"}
    )
    answer = project.judge({"a/calc.py": FIXED})
    assert (answer.levels, answer["tests"]["fixed"]) == ({}, ["a/tests/test_calc.py::test_add"])


def test_a_conftest_above_projects_with_no_settings_is_loaded(make_project):
    conftest = "import pytest\n\n\n@pytest.fixture\ndef five():\n    return 5\n"
    tests = TESTS.replace("test_add()", "test_add(five)").replace("== 5", "== five")
    files = {"conftest.py": conftest, "sums/tests/test_calc.py": tests, "sums/conftest.py": ""}
    answer = make_project(SUMS | files).judge({"sums/calc.py": FIXED})
    assert (answer.levels, len(answer["tests"]["fixed"])) == ({}, 1)


def test_a_missing_runner_in_the_only_suite_needed_is_a_verdict(make_project):
    web = {"web/package.json": '{"scripts": {"test": "jest"}}', "web/a.test.js": "", "web/a.js": "1\n"}
    answer = make_project(SUMS | web).judge({"web/a.js": "2\n"}, "--task", "change")
    assert answer.levels == {"no-tests-ran": "block", "suite-not-run": "review"}


def test_declared_suites_take_the_common_keys_and_name_what_they_leave_out(make_project):
    config = '[tests]\nknown_failures = ["*::test_one"]\n[[suites]]\nname = "money"\nfolder = "sums"\n'
    config += '[[suites]]\nfolder = "app"\n'
    project = make_project(SUMS | python("app", source=BROKEN) | python("other") | {"patchseal.toml": config})
    edits = {"sums/calc.py": FIXED, "app/app.py": "def one():\n    return 1 + 1\n", "other/other.py": BROKEN}
    answer = project.judge(edits)
    assert (answer.levels, ran(answer)) == ({"suite-not-run": "review"}, ["app", "money"])
    assert "no `[[suites]]` entry" in answer.finding("suite-not-run")["message"]


@pytest.mark.parametrize(
    "entries", ['folder = "../a"', 'folder = "a"\n[[suites]]\nfolder = "a"', 'timeout = "soon"', "fodler = 1"]
)
def test_a_wrong_entry_is_refused(make_project, entries):
    project = make_project(SUMS | {"patchseal.toml": f"[[suites]]\n{entries}\n"})
    assert project.run("start").error == "invalid-config"


def package(language, name, **more):
    manifest = json.loads(language.other_files["package.json"]) | {"name": name} | more
    files = {"package.json": json.dumps(manifest), language.source_path: language.source}
    return inside(f"packages/{name}", files | language.suite(language.adds))


@pytest.mark.usefixtures("tools")
def test_a_pnpm_workspace_with_a_vitest_and_a_jest_package(make_project):
    need("node")
    root = {
        "package.json": "{}",
        "pnpm-workspace.yaml": "packages: [packages/*]\n",
        ".gitignore": "node_modules\n",
    }
    a = package(VITEST, "a", scripts={"test": "vitest run"})
    b = package(JEST, "b", scripts={"test": "jest"}, dependencies={"a": "workspace:*"})
    project = make_project(root | a | b)
    install_packages(project, "vitest", "jest")
    answer = project.judge(inside("packages/a", VITEST.fix))
    assert [(suite["runner"], suite["ran"]) for suite in answer["suites"]] == [
        ("vitest", True),
        ("jest", True),
    ]
    assert answer.levels == {"still-failing": "review"}

    project.ok("init", "--no-trial")
    assert tomllib.loads((project.root / "patchseal.toml").read_text())["suites"] == [
        {"name": "packages/a", "folder": "packages/a", "runner": "vitest"},
        {"name": "packages/b", "folder": "packages/b", "runner": "jest"},
    ]


@pytest.mark.usefixtures("tools")
def test_javascript_at_the_root_with_a_go_module_below(make_project):
    need("go")
    web = NODE.other_files | {NODE.source_path: NODE.source} | NODE.suite(NODE.doubles)
    api = GO.other_files | {GO.source_path: GO.source} | GO.suite(GO.adds)
    project = make_project(web | inside("api", api))
    setup = project.ok("init")
    assert [(suite["runner"], suite["why"]) for suite in setup["suites"]] == [
        ("node", "1 test"),
        ("go", "1 test"),
    ]
    project.commit()
    answer = project.judge(inside("api", GO.fix))
    assert (answer.levels, ran(answer), len(answer["tests"]["fixed"])) == ({}, ["api"], 1)


@pytest.mark.usefixtures("tools")
def test_a_cargo_workspace(make_project):
    need("cargo")

    def crate(name, body, needs=""):
        manifest = f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\n{needs}'
        return {f"{name}/Cargo.toml": manifest, f"{name}/src/lib.rs": body}

    checked = "#[test]\nfn is_two() { assert_eq!(base::two(), 2); }\n"
    files = {"Cargo.toml": '[workspace]\nmembers = ["base", "user", "apart"]\n', ".gitignore": "Cargo.lock\n"}
    files |= crate("base", "pub fn two() -> i32 { 2 }\n#[test]\nfn is_positive() { assert!(two() > 0); }\n")
    files |= crate("user", checked, 'base = { path = "../base" }\n') | crate(
        "apart", "#[test]\nfn a() { panic!() }\n"
    )
    project = make_project(files)
    answer = project.judge(
        {"base/src/lib.rs": files["base/src/lib.rs"].replace("{ 2 }", "{ 3 }")}, "--task", "change"
    )
    assert (answer.reasons, ran(answer)) == (["tests-failed"], ["base", "user"])
