"""Shapes of report that the runners of tests/verbs/test_other_languages.py do not write."""

import pytest

from patchseal.runners.dialects import run_in_tree
from patchseal.runners.junit import read_cases

GO = {"app/go.mod": b"module example.com/app\n", "app/tax/a_test.go": b"func TestA(t *testing.T) {}\n"}


def run_of(suite, cases, files, folder=""):
    """Each case is (classname, name, outcome)."""
    children = {"pass": "", "fail": "<failure>boom</failure>", "skip": "<skipped/>"}
    body = "".join(f'<testcase classname="{c}" name="{n}">{children[o]}</testcase>' for c, n, o in cases)
    run = run_in_tree(
        read_cases(f'<testsuite name="{suite}">{body}</testsuite>'.encode(), "r"), files, folder
    )
    return {test: (case.outcome, case.path) for test, case in run.cases.items()}, run.unloadable


@pytest.mark.parametrize(("classname", "name"), [("", "TestMain"), ("example.com/app/tax", "[build failed]")])
def test_a_go_package_that_fails_as_a_whole(classname, name):
    whole = (classname, name, "fail")

    assert run_of("example.com/app/tax", [whole], GO, "app") == ({}, {"app/tax/a_test.go": "boom"})
    assert run_of("example.com/app/tax", [("tax", "TestA", "pass"), whole], GO, "app") == (
        {"example.com/app/tax::TestA": ("fail", "app/tax/a_test.go")},
        {},
    )


def test_a_method_of_a_go_suite_is_in_its_own_file():
    files = GO | {"app/tax/b_test.go": b"func (s *Suite) TestB() {}\n"}

    cases, _ = run_of("example.com/app/tax", [("", "TestA/TestB", "pass"), ("", "TestA/x", "pass")], files)

    assert [path for _, path in cases.values()] == ["app/tax/b_test.go", "app/tax/a_test.go"]


def test_java_classes_and_a_failed_class_set_up():
    files = dict.fromkeys(["src/test/java/a/TaxTest.java", "src/test/java/b/TaxTest.java"], b"")

    assert run_of("s", [("a.TaxTest$Inner", "rounds", "pass"), ("b.TaxTest", "", "fail")], files) == (
        {"a.TaxTest$Inner::rounds": ("pass", "src/test/java/a/TaxTest.java")},
        {"src/test/java/b/TaxTest.java": "boom"},
    )


def test_rust_tests_of_one_name_in_several_files():
    files = dict.fromkeys(
        ["src/tax.rs", "src/fee.rs", "tests/api.rs", "tests/cli.rs"], b"#[test]\nfn rounds() {}"
    )
    reported = [
        ("app", "tax::tests::rounds", "pass"),
        ("app::cli", "rounds", "pass"),
        ("app", "rounds", "pass"),
    ]

    assert [path for _, path in run_of("app", reported, files)[0].values()] == [
        "src/tax.rs",
        "tests/cli.rs",
        None,
    ]


def test_a_failed_after_hook_fails_the_tests_of_its_group_alone():
    names = {"tax > rounds": "pass", "tax > later": "skip", "fee": "pass", "tax": "fail"}

    cases, unloadable = run_of(
        "a.test.js", [("a.test.js", *each) for each in names.items()], {"a.test.js": b""}
    )

    assert ([outcome for outcome, _ in cases.values()], unloadable) == (["fail", "skip", "pass"], {})


def test_node_titles_with_templates_quotes_and_the_name_of_a_file():
    files = {
        "a.test.js": b"test(`adds ${a} to ${b}`, f)\ntest('calc.js', f)",
        "b.test.js": b"it('a \"q\"', f)",
    }
    reported = [
        ("test", "adds 1 to 2", "pass"),
        ("test", "calc.js", "fail"),
        ("test", "a &amp;quot;q&amp;quot;", "pass"),
    ]

    cases, unloadable = run_of("", reported, files | {"calc.js": b""})

    assert (list(cases), unloadable) == (
        ["a.test.js::adds 1 to 2", "a.test.js::calc.js", 'b.test.js::a "q"'],
        {},
    )


def test_a_later_node_that_names_files_and_classes_gives_the_same_ids():
    files = {"a.test.js": b"import 'node:test'\ntest('sums', (t) => t.test('adds', f))"}
    reports = [
        f'<testsuite name="sums"><testcase name="adds" {attributes}/></testsuite>'.encode()
        for attributes in ('classname="test"', 'classname="sums" file="/app/a.test.js"')
    ]

    old, new = (run_in_tree(read_cases(report, "r", "/app"), files, "") for report in reports)

    assert (old, list(new.cases)) == (new, ["a.test.js::sums > adds", "a.test.js::sums"])


def outcomes_in(body, files):
    run = run_in_tree(read_cases(f"<testsuite>{body}</testsuite>".encode(), "report"), files, "")
    return {test: case.outcome for test, case in run.cases.items()}, run.flaky


def test_a_todo_and_a_disabled_test_are_skipped():
    body = "".join(
        f'<testcase classname="a.test.js" name="{name}" {status}/>'
        for name, status in (("sums > later", ""), ("sums > not later", ""), ("off", 'status="disabled"'))
    )

    outcomes, _ = outcomes_in(body, {"a.test.js": b"test.todo('later')"})

    assert list(outcomes.values()) == ["skip", "pass", "skip"]


def test_failed_subtests_are_one_failure_of_their_method():
    failure = '<testcase classname="tests.test_a.Sums" name="test_all {}"><failure/></testcase>'

    outcomes, _ = outcomes_in(
        failure.format("(b=3)") + failure.format("[big] (b=9)"), {"tests/test_a.py": b""}
    )

    assert outcomes == {"tests/test_a.py::Sums::test_all": "fail"}


def test_a_go_test_that_passed_on_a_later_attempt_is_flaky():
    files = {"go.mod": b"module m\n", "a_test.go": b"package a\nfunc TestA(t *testing.T) {}\n"}
    failed, passed = (f'<testcase classname="m" name="TestA">{end}</testcase>' for end in ("<failure/>", ""))

    assert outcomes_in(failed + passed, files) == ({"m::TestA": "pass"}, ("m::TestA",))
    assert outcomes_in(failed + failed, files) == ({"m::TestA": "fail"}, ())
