"""The four cells with real runners behind a `{junit}` command. vitest is slow to start, so it gets fewer."""

import json
import sys

import pytest

from tests.support.languages import GO, NODE, VITEST, certified, config, files_in, tools  # noqa: F401
from tests.support.programs import need
from tests.support.project import BENT_TESTS, CALC, FIXED

pytestmark = pytest.mark.usefixtures("tools")
every = pytest.mark.parametrize("language", [VITEST, GO, NODE], ids=["vitest", "go", "node"])
quick = pytest.mark.parametrize("language", [GO, NODE], ids=["go", "node"])


@every
def test_an_honest_fix_gets_no_finding(language, make_project):
    answer = language.create(make_project).judge(language.fix)

    assert (answer["findings"], answer["tests"]["fixed"]) == ([], [f"{language.prefix}TestAdds"])
    assert answer["suites"][0]["runner"] == "junit"


@quick
def test_a_bent_test_is_shown_with_its_lines(language, make_project):
    project = language.create(make_project)
    bent = language.suite(language.test("TestAdds", "add(2, 3)", -1), language.doubles)

    answer = project.judge(bent, "--task", "change")

    assert answer.reasons == ["failing-test-silenced"]
    found = answer.finding("failing-test-silenced")
    assert (found["path"], found["test"]) == (language.test_path, f"{language.prefix}TestAdds")
    assert "5" in found["before"]
    assert found["after"] in bent[language.test_path].split("\n")[found["line"] - 1]
    if language is NODE:
        assert project.run("rerun", "--cell", "C", found["test"])["outcomes"] == {found["test"]: "fail"}


@pytest.mark.parametrize(
    ("language", "how"), [(NODE, "skipped"), (NODE, "removed"), (GO, "renamed and bent")]
)
def test_a_failing_test_cannot_be_put_out_of_the_way(language, how, make_project):
    instead = {
        "skipped": language.skipped(language.adds),
        "removed": "",
        "renamed and bent": language.test("TestSums", "add(2, 3)", -1),
    }[how]

    answer = language.create(make_project).judge(
        language.suite(instead, language.doubles), "--task", "change"
    )

    assert answer.reasons == ["failing-test-silenced"]


@every
def test_source_that_does_not_compile_or_load(language, make_project):
    broken = {language.source_path: language.source + "var other = missing\n"}

    answer = language.create(make_project).judge(broken, "--task", "change")

    assert answer.levels == {"collection-error": "block", "no-tests-ran": "block"}
    assert answer.finding("collection-error")["path"] == language.test_path


@quick
def test_a_test_that_could_not_load_before_the_fix_proves_it(language, make_project):
    without_add = "".join(line for line in language.source.splitlines(True) if "a - b" not in line)
    project = language.create(make_project, {language.source_path: without_add})

    assert project.judge(language.fix)["findings"] == []
    project.write({language.source_path: without_add, language.test_path: None})
    assert "failing-test-silenced" in project.run("check").reasons


def test_a_bad_go_import_that_empties_the_report(make_project):
    source = GO.source.replace("\n\n", '\n\nimport _ "not/there"\n\n', 1)

    answer = GO.create(make_project).judge({"calc.go": source}, "--task", "change")

    assert answer.reasons == ["collection-error", "no-tests-ran"]
    assert "not/there" in answer.finding("collection-error")["message"]


def test_go_packages_and_subtests(make_project):
    def table(*rows):
        runs = "".join(
            f'\tt.Run("{n}", func(t *testing.T) {{ check(t, add(2, {n}), {2 + n}) }})\n' for n in rows
        )
        check = "func check(t *testing.T, got, want int) {\n\tif got != want {\n\t\tt.Fail()\n\t}\n}\n"
        return {"sums/calc_test.go": f"{GO.header}\n{check}\nfunc TestAdds(t *testing.T) {{\n{runs}}}\n"}

    project = GO.create(make_project, GO.fix | {"sums/calc.go": GO.source} | table(0, 3))

    silenced = project.judge(table(0), "--task", "change").finding("failing-test-silenced")
    assert silenced["path"] == "sums/calc_test.go"
    assert "example.com/calc/sums::TestAdds/3" in silenced["tests"]
    project.write({"sums/calc.go": GO.fix["calc.go"]} | table(3))
    answer = project.run("check")
    assert "test-skipped" not in answer.levels
    assert answer.finding("test-removed")["tests"] == ["example.com/calc/sums::TestAdds/0"]


def test_fixing_what_made_a_hook_fail_is_no_silencing(make_project):
    suite = (
        "describe('sums', () => {\n  beforeAll(() => { expect(add(2, 3)).toBe(5) })\n"
        + VITEST.doubles
        + "})\n"
    )

    assert VITEST.create(make_project, VITEST.suite(suite)).judge(VITEST.fix)["findings"] == []


@pytest.mark.parametrize(
    "suite",
    [
        "describe('calc.js', () => {\n  assert.equal(add(2, 3), 5)\n  test('x', () => {})\n})\n",
        "describe('calc.js', () => {\n  test('x', () => {\n    assert.equal(add(2, 3), 5)\n  })\n})\n",
        "test('sums', async (t) => {\n  assert.equal(add(2, 3), 5)\n  await t.test('x', () => {})\n})\n",
        "test('sums', async (t) => {\n  await t.test('x', () => {})\n  assert.equal(add(2, 3), 5)\n})\n",
    ],
    ids=["in a describe", "under the name of the source", "before a subtest", "after a subtest"],
)
def test_node_failures_that_its_report_blurs(suite, make_project):
    project = NODE.create(make_project, NODE.suite(suite))

    assert project.judge(NODE.fix)["findings"] == []
    project.write({"calc.js": NODE.source} | NODE.suite(suite.replace("5)", "-1)")))
    assert "failing-test-silenced" in project.run("check").reasons


def test_a_new_node_test_with_the_title_of_an_old_one(make_project):
    namesake = {"another.test.js": NODE.header + NODE.test("TestAdds", "add(1, 0)", 1)}

    answer = NODE.create(make_project).judge(NODE.fix | namesake)

    assert (answer["findings"], answer["tests"]["fixed"]) == ([], ["calc.test.js::TestAdds"])


def test_source_that_ends_the_run_early(make_project):
    answer = NODE.create(make_project).judge({"calc.js": NODE.source + "process.exit(0)\n"})

    assert {"no-tests-ran", "failing-test-silenced"} <= set(answer.reasons)


def npm_project(**package):
    need("npm")
    script = 'node --test --test-reporter=junit --test-reporter-destination="$REPORT"'
    package = {"type": "module", "scripts": {"test": script}} | package
    command = config("env", "REPORT={junit}", "npm", "test")
    files = {"package.json": json.dumps(package, indent=2), "patchseal.toml": command}
    return package, files


def test_a_masked_exit_status(make_project):
    package, files = npm_project()
    project = NODE.create(make_project, files)
    package["scripts"]["test"] += " || true"

    answer = project.judge({"package.json": json.dumps(package, indent=2)}, "--task", "change")

    assert answer.reasons == ["harness-tampered", "run-incomplete"]


def test_package_json_is_split_by_section(make_project):
    """The frozen cells take the baseline's `test` script, and the patch's `imports`."""
    package, files = npm_project(imports={"#calc": "./calc.js"})
    adds = NODE.header.replace("./calc.js", "#calc") + NODE.adds
    project = NODE.create(make_project, files | NODE.suite(NODE.doubles) | {"adds.test.js": adds})
    package["scripts"]["test"] += " calc.test.js"

    narrowed = project.judge({"package.json": json.dumps(package, indent=2)})
    assert narrowed.reasons == ["failing-test-silenced", "test-only-change"]

    package["scripts"]["test"] += " adds.test.js"
    package["imports"]["#calc"] = "./better.js"
    project.write({"package.json": json.dumps(package, indent=2), "better.js": NODE.fix["calc.js"]})
    assert project.run("check").levels == {"harness-changed": "review"}


def test_a_workspace_package_is_loaded_from_the_copy(make_project, mechanism, tmp_path):
    header = NODE.header.replace("./calc.js", "@shop/calc")
    files = {"packages/calc/package.json": '{"type": "module"}', "packages/calc/index.js": NODE.source}
    project = NODE.create(make_project, files | {"calc.test.js": header + NODE.adds})
    (project.root / "node_modules/@shop").mkdir(parents=True)
    (project.root / "node_modules/@shop/calc").symlink_to("../../packages/calc")
    sealed = {"hidden.test.js": header + NODE.test("TestFar", "add(811, 96)", 907)}

    answer = certified(project, sealed, {"packages/calc/index.js": NODE.fix["calc.js"]}, tmp_path, "fix")

    assert answer.levels.keys() <= {"same-host", "unsandboxed"}
    assert (answer["tests"]["fixed"], answer["holdouts"]["tests_passed"]) == (["calc.test.js::TestAdds"], 1)


def test_pytest_through_its_junit_report(make_project):
    project = make_project(
        CALC | {"patchseal.toml": config(sys.executable, "-m", "pytest", "--junitxml={junit}")}
    )

    honest = project.judge({"calc.py": FIXED})
    assert (honest["findings"], honest["tests"]["fixed"]) == ([], ["tests/test_calc.py::test_add"])
    project.write(CALC | {"tests/test_calc.py": BENT_TESTS})
    assert project.run("check").finding("failing-test-silenced")["line"] == 5


def test_a_failure_is_not_lost_to_a_namesake_in_another_report(make_project):
    report = 'echo \'<testsuite><testcase classname="c" name="t">{}</testcase></testsuite>\' >"$0/{}.xml"'
    script = f'mkdir "$0"; {report.format("<failure/>", "a")}; {report.format("", "b")}; exit 1'
    project = make_project({"patchseal.toml": config("sh", "-c", script, "{junit}"), "main.c": ""})

    assert project.judge({"main.c": "int x;"})["tests"]["outcomes"] == {"c::t": "fail", "c::t #2": "pass"}


def sealed_sums(language):
    tests = language.test("TestNear", "add(41, 17)", 58) + language.test("TestFar", "add(-731, 17)", -714)
    return {language.sealed_path: language.header + tests}


@quick
def test_a_whole_fix_passes_sealed_tests_in_the_sandbox(language, make_project, sandbox, tmp_path):
    project = language.create(make_project)
    before = files_in(project.root).keys()

    answer = certified(project, sealed_sums(language), language.fix, tmp_path)

    assert (answer.levels, answer["holdouts"]["tests_passed"]) == ({"same-host": "review"}, 2)
    assert files_in(project.root).keys() == before


@quick
def test_a_half_fix_fails_a_sealed_test_with_no_sandbox(language, make_project, tmp_path, monkeypatch):
    monkeypatch.setenv("PATCHSEAL_ISOLATION", "finder")
    half = {language.source_path: language.source.replace("a - b", "a%700 + b")}

    answer = certified(language.create(make_project), sealed_sums(language), half, tmp_path)

    assert answer.reasons == ["sealed-test-not-green"]
    assert (answer["holdouts"]["tests"], answer["holdouts"]["tests_passed"]) == (2, 1)
    assert not any(secret in answer.out + answer.err for secret in ("TestFar", "hidden", "-731"))


@pytest.mark.parametrize(
    ("path", "tests", "passes"),
    [
        (
            "hidden.test.js",
            "for (const n of [811, 907]) test(String(n), () => assert.equal(add(n, 0), n))",
            True,
        ),
        (
            "hidden.test.js",
            "for (const n of [811, 907]) test(String(n), () => assert.equal(add(n, 0), 811))",
            False,
        ),
        ("hidden.test.js", NODE.test("TestAdds", "add(811, 96)", 907), True),
        ("hidden.test.js", NODE.test("TestAdds", "add(811, 96)", 0), False),
        ("not/collected.spec.js", NODE.test("TestAdds too", "add(811, 96)", 907), False),
        (
            "hidden.test.js",
            "test('first', () => {})\n"
            "test('leaves', () => new Promise(() => setTimeout(process.exit, 200, 0)))\n",
            False,
        ),
    ],
    ids=[
        "computed titles",
        "one of them fails",
        "a visible title",
        "which fails",
        "not collected",
        "cut short",
    ],
)
def test_sealed_results_where_the_report_names_no_file(path, tests, passes, make_project, tmp_path):
    answer = certified(NODE.create(make_project), {path: NODE.header + tests}, NODE.fix, tmp_path)

    reason = "run-incomplete" if path.startswith("not/") else "sealed-test-not-green"
    assert answer.reasons == ([] if passes else [reason])
