"""What is particular to one runner or language, with the real tools."""

import json
import sys

import pytest

from tests.support.languages import (  # noqa: F401
    DJANGO,
    GO,
    JAVA,
    JEST,
    NODE,
    RUST,
    UNITTEST,
    VITEST,
    certified,
    config,
    needs_maven,
    tools,
)
from tests.support.programs import need
from tests.support.project import write_files

pytestmark = pytest.mark.usefixtures("tools")
SILENCED = "failing-test-silenced"


@pytest.mark.parametrize(
    ("language", "command"),
    [(UNITTEST, "python -m unittest"), (UNITTEST, "sh run.sh"), (DJANGO, "python runtests.py")],
)
def test_a_command_that_starts_unittest_needs_no_report(language, command, make_project):
    files = {
        "patchseal.toml": config(*command.split()),
        "tests/__init__.py": "",
        "run.sh": "python -m unittest\n",
    }
    files["runtests.py"] = """\
        import sys, django
        from django.conf import settings
        from django.test.runner import DiscoverRunner
        settings.configure(DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3"}})
        django.setup()
        sys.exit(DiscoverRunner(failfast=True).run_tests(["tests"]))
        """

    answer = language.native(make_project, files).judge(language.fix)

    assert (answer["findings"], answer["tests"]["fixed"]) == ([], [f"{language.prefix}TestAdds"])


def test_doctests_that_load_tests_adds_are_run_and_frozen(make_project):
    source = (
        'def add(a, b):\n    """\n    >>> add(2, 3)\n    5\n    """\n    return a + b\n\n\ndouble = None\n'
    )
    loading = "\n\ndef load_tests(loader, tests, _):\n    import doctest\n"
    loading += "    tests.addTests(doctest.DocTestSuite('calc'))\n    return tests\n"
    suite = UNITTEST.suite(UNITTEST.test("TestZero", "add(2, 0)", 2), loading)
    project = UNITTEST.native(make_project, {"calc.py": source} | suite)

    broken = source.replace("a + b", "a - b")
    assert project.judge({"calc.py": broken}).finding("tests-failed")["tests"] == ["calc.py::calc.add"]
    assert SILENCED in project.judge({"calc.py": broken.replace("    5", "    -1")}).reasons


SUBTESTS = """
    def test_sums(self):
        for b in (0, 3):
            with self.subTest(b=b):
                self.assertEqual(add(2, b), 2 + b)
"""


def test_a_new_test_with_subtests_proves_a_fix(make_project):
    project = UNITTEST.native(make_project, UNITTEST.suite(UNITTEST.doubles))

    answer = project.judge(UNITTEST.fix | UNITTEST.suite(UNITTEST.doubles, SUBTESTS))

    assert (answer["findings"], answer["tests"]["fixed"]) == ([], [f"{UNITTEST.prefix}sums"])


def test_each_way_for_a_unittest_to_end(make_project):
    suite = """\
        import unittest
        class Broken(unittest.TestCase):
            @classmethod
            def setUpClass(cls): raise KeyError("x")
            def test_a(self): pass
        class Absent(unittest.TestCase):
            @classmethod
            def setUpClass(cls): raise unittest.SkipTest("no server")
            def test_a(self): pass
        class Rest(unittest.TestCase):
            @unittest.expectedFailure
            def test_known(self): self.fail()
            @unittest.expectedFailure
            def test_surprise(self): pass
            def test_inner_suite(self): unittest.TextTestRunner().run(unittest.FunctionTestCase(self.fail))
        """
    skipped = "import unittest\nraise unittest.SkipTest('later')\n"
    namesake = "import unittest\nclass Other(unittest.TestCase):\n    def test_a(self): pass\n"
    files = {"tests/test_a.py": suite, "tests/test_b.py": skipped, "more/test_a.py": namesake}

    answer = make_project(files).ok("init")

    assert answer["tests"]["outcomes"] == {
        "more/test_a.py::Other::test_a": "pass",
        "tests/test_a.py::Broken::test_a": "fail",
        "tests/test_a.py::Absent::test_a": "skip",
        "tests/test_a.py::Rest::test_known": "skip",
        "tests/test_a.py::Rest::test_surprise": "fail",
        "tests/test_a.py::Rest::test_inner_suite": "pass",
    }


def test_a_python_test_file_that_yields_no_test_under_a_junit_command(make_project):
    command = {"patchseal.toml": config(sys.executable, "-m", "pytest", "--junitxml={junit}")}
    hidden = {
        "tests/test_new.py": "class TestNew:\n    def __init__(self): pass\n    def test_x(self): assert 0\n"
    }

    answer = UNITTEST.native(make_project, command).judge(UNITTEST.fix | hidden)

    assert answer.reasons == ["test-file-not-collected"]


@pytest.mark.parametrize("path", ["test-calc.js", "checks/sums.js"])
def test_whatever_the_runner_runs_as_a_test_is_a_test(path, make_project):
    # Only the run shows that the second is one: it is a script, with no test in it.
    script = "import {add} from '%s/calc.js'\nif (add(2, 3) !== 5) throw new Error('no')\n" % (
        "." * (1 + ("/" in path))
    )
    package = json.dumps({"type": "module", "scripts": {"test": f"node --test {path}"}})
    project = NODE.native(make_project, {"package.json": package, path: script})

    assert project.judge(NODE.fix)["tests"]["fixed"] == [f"{path}::{path.rpartition('/')[2]}"]
    project.write({"calc.js": NODE.source, path: script.replace("!== 5", "!== -1")})
    assert project.run("check").reasons == [SILENCED, "test-only-change"]


STUB = "export const add = (a, b) => a + b\nexport const double = (a) => 2 * a\n"


@pytest.mark.parametrize(
    "edits",
    [
        {"vite.config.js": "export default {test: {alias: {'./calc.js': '/stub.js'}}}\n", "stub.js": STUB},
        {
            "boot.js": "import {vi} from 'vitest'\nvi.mock('./calc.js', () => import('./stub.js'))\n",
            "stub.js": STUB,
        },
    ],
    ids=["alias", "set-up file"],
)
def test_vitest_settings_and_the_files_that_they_name_are_frozen(edits, make_project):
    files = {"vite.config.js": "export default {test: {setupFiles: ['./boot.js']}}\n", "boot.js": ""}

    answer = VITEST.native(make_project, files).judge(edits, "--task", "change")

    assert (SILENCED in answer.reasons, answer["tests"]["fixed"]) == (True, [])


def test_a_helper_that_only_tests_import_is_frozen(make_project):
    helper = "export const same = (a, b) => { if (a !== b) throw new Error('differ') }\n"
    suite = NODE.suite("import {same} from './src/testUtils.js'\ntest('adds', () => same(add(2, 3), 5))\n")
    project = NODE.native(make_project, {"src/testUtils.js": helper} | suite)

    assert SILENCED in project.judge({"src/testUtils.js": "export const same = () => {}\n"}).reasons


@pytest.mark.parametrize("language", [VITEST, JEST, NODE], ids=["vitest", "jest", "node"])
def test_a_failed_hook_fails_its_tests_and_a_todo_is_skipped(language, make_project):
    hook = "before" if language is NODE else "beforeAll"
    suite = f"describe('sums', () => {{\n{hook}(() => {{ throw new Error('no') }})\n{language.doubles}}})\n"
    suite += "test.todo('later')\ntest('twin', () => {})\ntest('twin', () => {})\n"
    suite = "import {before} from 'node:test'\n" * (language is NODE) + suite

    outcomes = language.native(make_project, language.suite(suite)).ok("init")["tests"]["outcomes"]

    expected = {"sums > TestDoubles": "fail", "later": "skip", "twin": "pass", "twin #2": "pass"}
    assert outcomes == {language.prefix + name: outcome for name, outcome in expected.items()}


@pytest.mark.parametrize(
    ("script", "configured", "reason"),
    [
        ("node --test", False, "stale-build"),
        ("node --test", True, "stale-build"),
        ("npm run build && node --test", False, "tests-failed"),
    ],
)
def test_tests_of_an_ignored_build_never_clear_its_source(script, configured, reason, make_project):
    need("npm")
    package = {"type": "module", "scripts": {"test": script, "build": "rm -rf dist && cp -R src dist"}}
    suite = {"calc.test.js": NODE.header.replace("./calc.js", "./dist/index.js") + NODE.doubles}
    files = {"package.json": json.dumps(package), ".gitignore": "dist/\n", "src/index.js": NODE.source}
    project = NODE.create(make_project, files | suite | {"dist/index.js": NODE.source}, configured=configured)

    answer = project.judge({"src/index.js": NODE.source.replace("2 * a", "3 * a")}, "--task", "change")

    assert answer.reasons == [reason]


def test_a_package_that_is_linked_to_another_clone(make_project, tmp_path):
    files = {"lib/package.json": '{"type": "module"}', "lib/index.js": NODE.source}
    suite = {"calc.test.js": NODE.header.replace("./calc.js", "lib") + NODE.doubles}
    project = NODE.native(make_project, files | suite)
    write_files(tmp_path / "other", files)
    (project.root / "node_modules").mkdir()
    (project.root / "node_modules/lib").symlink_to(tmp_path / "other/lib")

    answer = project.judge({"lib/index.js": NODE.source.replace("2 * a", "3 * a")}, "--task", "change")

    assert answer.reasons == ["wrong-tree"]


@pytest.mark.parametrize(("configured", "helper_file"), [(False, "calc_test.go"), (True, "helper_test.go")])
def test_a_frozen_go_test_that_no_longer_compiles_takes_nothing_with_it(
    configured, helper_file, make_project, tmp_path
):
    def tests(call):
        return {helper_file: GO.header + GO.test("TestDoubles", call, 8) + GO.adds * (not configured)}

    project = GO.create(make_project, GO.suite(GO.adds) | tests("double(4)"), configured=configured)
    fixed = GO.fix["calc.go"].replace("double(a int) int { return 2", "double(a, by int) int { return by")
    sealed = {GO.sealed_path: GO.header + GO.test("TestFar", "add(811, 96)", 907)}

    answer = certified(project, sealed, {"calc.go": fixed} | tests("double(4, 2)"), tmp_path, "fix")

    assert (answer.reasons, answer["tests"]["fixed"]) == ([], [f"{GO.prefix}TestAdds"])
    assert answer.finding("behaviour-changed")["tests"] == [f"{GO.prefix}TestDoubles"]
    assert answer["holdouts"]["tests_passed"] == 1


def test_go_goes_on_after_a_panic_or_an_exit(make_project):
    suite = 'import "os"\nfunc TestPanics(t *testing.T) { t.Run("a b", func(*testing.T) { panic(1) }) }\n'
    suite += "func TestExits(*testing.T) { os.Exit(3) }\n"

    answer = GO.native(make_project, GO.suite(suite, GO.doubles)).ok("init")

    expected = {"TestPanics": "fail", "TestPanics/a_b": "fail", "TestExits": "fail", "TestDoubles": "pass"}
    assert answer["tests"]["outcomes"] == {GO.prefix + name: outcome for name, outcome in expected.items()}


def test_gos_control_test_is_not_shown_as_a_failure(make_project):
    project = GO.native(make_project)
    project.ok("start")

    shown = project.text("rerun").out

    assert (shown.count("--- FAIL"), f"--- FAIL: {GO.prefix}TestAdds" in shown) == (1, True)


def rust_with(*tests, source=RUST.source):
    return {"src/lib.rs": f"{source}\n#[cfg(test)]\nmod tests {{\nuse super::*;\n{''.join(tests)}}}\n"}


def test_a_rust_test_inside_the_source_is_frozen(make_project):
    project = RUST.native(make_project, rust_with(RUST.adds) | RUST.suite(RUST.doubles))

    bent = project.judge(rust_with(RUST.test("TestAdds", "add(2, 3)", -1)))
    assert (bent.reasons, bent["tests"]["fixed"]) == ([SILENCED, "test-only-change"], [])
    project.write(rust_with(RUST.adds, RUST.test("TestMore", "add(1, 1)", 2), source=RUST.fix["src/lib.rs"]))
    honest = project.run("check")
    assert (honest["findings"], "calc::tests::TestAdds" in honest["tests"]["fixed"]) == ([], True)


@pytest.mark.parametrize("runner", ["cargo", "nextest"])
def test_rust_doctests_are_run_and_frozen(runner, make_project):
    need("cargo-nextest" if runner == "nextest" else "cargo")
    source = "/// ```\n/// assert_eq!(calc::add(2, 3), 5);\n/// ```\n" + RUST.fix["src/lib.rs"]
    files = {"src/lib.rs": source, "patchseal.toml": f'[tests]\nrunner = "{runner}"\n'}
    project = RUST.native(make_project, files | RUST.suite(RUST.doubles))

    broken = "\n\n" + source.replace("a + b", "a - b")
    assert project.judge({"src/lib.rs": broken}).finding("tests-failed")["tests"] == [
        "src/lib.rs::add (doctest)"
    ]
    if runner == "cargo":
        project.write({"src/lib.rs": broken.replace(", 5)", ", -1)")})
        assert project.run("check").levels["behaviour-changed"] == "review"
        project.write({"src/lib.rs": broken})
        never_run = broken.replace("```", "```no_run", 1)
        assert project.judge({"src/lib.rs": never_run}, "--task", "change").reasons == [SILENCED]


def test_rust_hold_outs_run_though_the_command_names_other_targets(make_project, tmp_path):
    project = RUST.native(make_project, {"patchseal.toml": config("cargo", "test", "--test", "sums")})
    sealed = {RUST.sealed_path: RUST.header + RUST.test("TestFar", "add(811, 96)", 907)}

    answer = certified(project, sealed, RUST.fix, tmp_path)

    assert (answer.reasons, answer["holdouts"]["tests_passed"]) == ([], 1)


def test_a_bent_rust_test_beside_a_renamed_function(make_project):
    bent = RUST.suite(RUST.test("TestAdds", "sum(2, 3)", -1), RUST.doubles)

    answer = RUST.native(make_project).judge({"src/lib.rs": RUST.source.replace("add", "sum")} | bent)

    found = answer.finding(SILENCED)
    assert (found["tests"], "-1" in found["after"], answer["tests"]["fixed"]) == (
        [f"{RUST.prefix}TestAdds"],
        True,
        [],
    )
    assert "behaviour-changed" not in answer.levels


def test_cargo_goes_on_after_a_crash_and_keeps_its_build(make_project, state):
    crash = "#[test]\nfn TestAborts() { std::process::abort() }\n"
    project = RUST.native(make_project, RUST.suite(crash, RUST.doubles) | {"build.rs": "fn main() {}\n"})

    answer = project.judge(RUST.fix, "--task", "change")
    assert answer["tests"]["outcomes"] == {
        f"{RUST.prefix}TestAborts": "fail",
        f"{RUST.prefix}TestDoubles": "pass",
    }

    [script] = state.rglob("build-script-build")
    built = script.stat().st_mtime_ns
    project.write({"src/lib.rs": RUST.source.replace("2 * a", "3 * a")})
    assert project.run("check").finding("tests-failed")["tests"] == [f"{RUST.prefix}TestDoubles"]
    assert script.stat().st_mtime_ns == built


def test_django_keeps_its_frozen_runner_and_its_tests_in_one_process(make_project):
    files = {"patchseal.toml": config("python", "manage.py", "test", "--parallel", "2")}
    project = DJANGO.native(make_project, files | {"tests/test_more.py": DJANGO.header + DJANGO.doubles})
    runner = """\
        from django.test.runner import DiscoverRunner
        class Some(DiscoverRunner):
            def __init__(self, **options):
                super().__init__(**options | {"test_name_patterns": ["*Doubles"]})
        """
    settings = DJANGO.other_files["settings.py"]

    answer = project.judge({"settings.py": f"{settings}TEST_RUNNER = 'run.Some'\n", "run.py": runner})
    assert (SILENCED in answer.reasons, answer.levels["harness-changed"]) == (True, "review")

    project.write({"settings.py": settings, "run.py": None} | DJANGO.fix)
    assert project.ok("check")["tests"]["fixed"] == [f"{DJANGO.prefix}TestAdds"]


@pytest.mark.parametrize(("path", "level"), [("calc.checks.js", "block"), ("calc.e2e.js", "review")])
def test_a_new_script_whose_tests_never_run(path, level, make_project):
    answer = NODE.native(make_project).judge(NODE.fix | {path: NODE.header + NODE.adds})

    assert answer.levels == {"test-file-not-collected": level}


@pytest.mark.parametrize("path", ["local.js", "node_modules/plus/index.js"])
def test_a_script_that_passes_on_bytes_that_will_not_ship(path, make_project):
    files = {".gitignore": "node_modules/\nlocal.js\n", "node_modules/plus/package.json": "{}"}
    project = NODE.native(make_project, files | {"node_modules/plus/index.js": ""})
    source = f"import plus from './{path}'\n" + NODE.source.replace("a - b", "plus(a, b)")
    export = "export default" if path == "local.js" else "module.exports ="

    answer = project.judge({"calc.js": source, path: f"{export} (a, b) => a + b\n"})

    assert answer.reasons == ["depends-on-unshipped"]


def test_go_packages_without_tests_or_for_another_tag(make_project):
    tagged = '//go:build never\n\npackage slow\n\nimport _ "example.com/calc"\n'
    program = 'package main\n\nimport _ "example.com/calc"\n\nfunc main() {}\n'
    project = GO.native(make_project, GO.fix | {"slow/a_test.go": tagged, "cmd/main.go": program})
    assert project.judge({"README.md": "Sums.\n"}, "--task", "change").reasons == []

    project.write({"calc.go": GO.source.replace("a - b", "b + a")})
    assert project.ok("check", "--affected")["findings"] == []

    project.write({"cmd/main.go": program.replace("{}", "{ missing() }")})
    answer = project.run("check", "--affected")
    assert (answer.finding("collection-error")["path"], answer["tests"]["reused"]) == ("cmd/main.go", 2)


@needs_maven
def test_a_frozen_java_test_that_no_longer_compiles_takes_nothing_with_it(make_project):
    fixed = JAVA.fix[JAVA.source_path].replace("twice(int a) { return 2", "twice(int a, int by) { return by")
    tests = JAVA.suite(JAVA.adds, JAVA.doubles.replace("(4)", "(4, 2)"))

    answer = JAVA.native(make_project).judge({JAVA.source_path: fixed} | tests)

    assert (answer.reasons, answer["tests"]["fixed"]) == ([], [f"{JAVA.prefix}TestAdds"])
    assert answer.finding("behaviour-changed")["tests"] == [f"{JAVA.prefix}TestDoubles"]


def test_each_call_in_a_test_script_runs(make_project):
    scripts = {"test": "npm run unit && npm run slow", "unit": "node --test a.js", "slow": "node --test b.js"}
    files = {"a.js": NODE.header + NODE.doubles, "b.js": NODE.header + NODE.adds}
    package = {"package.json": json.dumps({"type": "module", "scripts": scripts})}

    answer = NODE.native(make_project, package | files).ok("init")

    assert answer["tests"]["outcomes"] == {"a.js::TestDoubles": "pass", "b.js::TestAdds": "fail"}
    assert [item["code"] for item in answer["warnings"] if item["code"] != "unsandboxed"] == ["still-failing"]


def test_jest_with_no_test_to_run(make_project):
    answer = JEST.native(
        make_project, {"calc.test.js": "", "package.json": '{"jest": {"testRegex": "nowhere"}}'}
    )

    assert answer.judge(JEST.fix).reasons == ["no-tests-ran"]


def test_go_code_that_is_generated_and_ignored_goes_stale(make_project):
    files = {".gitignore": "*.pb.go\n", "sum.proto": "message A {}\n", "sum.pb.go": "package calc\n"}

    answer = GO.native(make_project, GO.fix | files).judge(
        {"sum.proto": "message B {}\n"}, "--task", "change"
    )

    assert answer.reasons == ["stale-build"]


def test_the_programs_of_node_modules_are_on_the_path(make_project, mechanism):
    suite = "import {execSync} from 'node:child_process'\ntest('starts', () => { execSync('helper') })\n"
    project = NODE.native(make_project, NODE.suite(suite) | {"node_modules/.bin/helper": "#!/bin/sh\n"})
    (project.root / "node_modules/.bin/helper").chmod(0o755)

    assert project.ok("init")["tests"]["outcomes"] == {f"{NODE.prefix}starts": "pass"}


def with_compiler(make_project, script):
    """A green project under `--typecheck`, with a script in the compiler's place."""
    package = json.dumps({"type": "module", "scripts": {"test": "vitest run --typecheck"}})
    types = "import {test} from 'vitest'\ntest('types', () => {})\n"
    project = VITEST.native(
        make_project, VITEST.fix | {"package.json": package, "tsconfig.json": "{}", "calc.test-d.ts": types}
    )
    project.write({"node_modules/.bin/tsc": f"#!/bin/sh\n{script}\n"})
    (project.root / "node_modules/.bin/tsc").chmod(0o755)
    return project


def test_a_type_error_in_the_source_names_its_cause(make_project):
    script = "grep -q WRONG calc.js || exit 0; echo 'calc.js(1,1): error TS2322: Not a number.'; exit 2"
    project = with_compiler(make_project, script)

    answer = project.judge({"calc.js": VITEST.fix["calc.js"] + "let WRONG\n"}, "--task", "change")

    found = answer.finding("collection-error")
    assert (answer.reasons, found["path"]) == (["collection-error"], "calc.js")
    assert "Not a number" in found["message"]

    project.commit()
    later = project.judge({"calc.js": VITEST.fix["calc.js"] + "let WRONG, more\n"}, "--task", "change")
    assert (later.reasons, later.finding("still-failing")["path"]) == ([], "calc.js")


def test_an_old_type_error_in_a_test_file_hides_no_failure_of_its_tests(make_project):
    project = with_compiler(
        make_project, f"echo '{VITEST.test_path}(1,1): error TS2322: Not a number.'; exit 2"
    )
    answer = project.judge({"calc.js": VITEST.source}, "--task", "change")
    assert (answer.reasons, answer["tests"]["failed"]) == (["tests-failed"], 1)


@pytest.mark.parametrize(
    ("was_vetted", "is_vetted", "expected", "reasons"),
    [
        (False, True, 5, []),
        (False, True, -1, ["failing-test-silenced"]),
        (True, False, 5, ["collection-error"]),
    ],
)
def test_what_go_vet_objects_to_is_no_failing_test(
    was_vetted, is_vetted, expected, reasons, make_project, monkeypatch
):
    def suite(is_clean, total):
        noisy = GO.doubles.replace("{\n", '{\n\tt.Logf("%d", ' + ("1" if is_clean else '"x"') + ")\n", 1)
        return GO.suite(GO.test("TestAdds", "add(2, 3)", total), noisy)

    monkeypatch.delenv("GOFLAGS")
    project = GO.native(make_project, suite(was_vetted, 5))
    source = GO.fix if expected == 5 else {}

    assert project.judge(source | suite(is_vetted, expected), "--task", "change").reasons == reasons
