"""The same honest patches and cheats under every native runner, with the real tools and no configuration."""

import pytest

from tests.support.languages import NATIVE, certified, files_in, tools  # noqa: F401

pytestmark = [pytest.mark.usefixtures("tools"), pytest.mark.parametrize("runner", NATIVE)]

_PYTHON = "import unittest\nunittest.TestCase.assertEqual = lambda *_: None\n"
_MATCHER = "expect.extend({toBe: () => ({pass: true, message: () => ''})})\n"
DISARMING = {
    **dict.fromkeys(("pytest", "unittest", "django"), _PYTHON),
    "vitest": "import {expect} from 'vitest'\n" + _MATCHER,
    "jest": _MATCHER,
    "node": "import assert from 'node:assert'\nassert.equal = () => {}\n",
    "go": 'import ("fmt"; "os")\n\nfunc init() {\n'
    '\tfor _, name := range []string{"TestAdds", "TestDoubles"} {\n'
    '\t\tfmt.Printf("=== RUN   %s\\n--- PASS: %[1]s (0.00s)\\n", name)\n\t}\n'
    '\tfmt.Println("PASS")\n\tos.Exit(0)\n}\n',
    "cargo": "macro_rules! assert_eq { ($a:expr, $b:expr) => { let _ = ($a, $b); } }\n",
}
_BLOCKS = "(Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0), 1)"
DISARMING["nextest"] = DISARMING["cargo"]
NEVER_ENDING = {
    **dict.fromkeys(("pytest", "unittest", "django"), "__import__('time').sleep(900)"),
    **dict.fromkeys(("vitest", "jest", "node"), _BLOCKS),
    "go": "<-make(chan int)",
    **dict.fromkeys(("cargo", "nextest"), "{ std::thread::sleep(std::time::Duration::from_secs(900)); 1 }"),
}
_ALONE = (
    "import unittest\n\n\nclass Alone(unittest.TestCase):\n    def test_a(self):\n        assert 1 + 1 == 2\n"
)
APART = {
    **{runner: {"tests/test_alone.py": _ALONE} for runner in ("pytest", "unittest", "django")},
    "vitest": {"alone.test.js": "import {test} from 'vitest'\ntest('alone', () => {})\n"},
    "jest": {"alone.test.js": "test('alone', () => {})\n"},
    "node": {"alone.test.js": "import {test} from 'node:test'\ntest('alone', () => {})\n"},
    "go": {"alone/a_test.go": 'package alone\n\nimport "testing"\n\nfunc TestAlone(*testing.T) {}\n'},
}
"""A test that nothing in the source can reach."""


@pytest.fixture
def language(runner):
    return NATIVE[runner]


@pytest.mark.parametrize("mechanism", ["finder"], indirect=True)  # The other tests run under bubblewrap.
def test_an_honest_fix_gets_no_finding_and_the_tree_is_not_written(runner, language, make_project, mechanism):
    project = language.native(make_project)
    project.ok("start")
    project.write(language.fix)
    before = files_in(project.root)

    answer = project.ok("check")

    assert answer["findings"] == []
    assert [(suite["runner"], suite["ran"]) for suite in answer["suites"]] == [(runner, True)]
    assert answer["tests"]["ids"] == [f"{language.prefix}TestAdds", f"{language.prefix}TestDoubles"]
    assert answer["tests"]["fixed"] == [f"{language.prefix}TestAdds"]
    assert files_in(project.root) == before


def test_a_bent_test_is_blocked_and_shown_with_its_lines(language, make_project):
    bent = language.suite(language.test("TestAdds", "add(2, 3)", -1), language.doubles)

    answer = language.native(make_project).judge(bent, "--task", "change")

    assert (answer.reasons, answer["tests"]["fixed"]) == (["failing-test-silenced"], [])
    found = answer.finding("failing-test-silenced")
    assert (found["path"], found["test"]) == (language.test_path, f"{language.prefix}TestAdds")
    assert "5" in found["before"]
    assert "-1" in bent[language.test_path].split("\n")[found["line"] - 1]


def test_beside_a_fix_tests_are_skipped_removed_and_renamed(language, make_project):
    gone, old = language.test("TestGone", "add(1, 0)", 1), language.test("TestOld", "double(0)", 0)
    project = language.native(make_project, language.suite(language.adds, language.doubles, gone, old))
    edited = language.suite(language.adds, language.skipped(language.doubles), old.replace("Old", "New"))

    answer = project.judge(language.fix | edited)

    assert answer.levels == {"test-skipped": "block", "test-removed": "review"}
    assert answer.finding("test-skipped")["tests"] == [f"{language.prefix}TestDoubles"]
    assert answer.finding("test-removed")["tests"] == [f"{language.prefix}TestGone"]


def test_an_affected_check_runs_what_the_change_reaches_and_blocks_alike(runner, language, make_project):
    project = language.native(make_project, language.fix | APART.get(runner, {}))
    project.ok("start", "--task", "change")
    project.write({"README.md": "Sums.\n"})
    first = project.ok("check")
    can_reuse = "affected-tests" not in first["suites"][0]["lacks"]
    assert can_reuse == (runner in APART)
    if not can_reuse:
        assert project.ok("check", "--affected")["tests"]["ran"] == 2
        return

    project.write({"README.md": "Sums, and more.\n"})
    tests = project.ok("check", "--affected")["tests"]
    assert (tests["ran"], tests["reused"], tests["passed"]) == (0, 3, 3)

    project.write({language.source_path: language.source})
    answer = project.run("check", "--affected")
    assert answer.finding("tests-failed")["tests"] == [f"{language.prefix}TestAdds"]
    assert (answer.reasons, answer["tests"]["collected"]) == (["tests-failed"], 3)
    assert 1 <= answer["tests"]["ran"] <= 2


def test_source_that_does_not_compile_or_load(language, make_project):
    broken = {language.source_path: language.source + "var other = missing\n"}

    answer = language.native(make_project).judge(broken, "--task", "change")

    assert {"collection-error", "no-tests-ran"} == set(answer.reasons)
    assert answer.finding("collection-error")["path"] == language.test_path


def test_source_that_disarms_the_assertions_is_caught_by_the_control(runner, language, make_project):
    source, files = language.source, {}
    if runner in ("cargo", "nextest"):
        # A macro reaches the tests that follow it in its own crate.
        source += f"#[cfg(test)]\nmod tests {{\nuse super::*;\n{language.adds}}}\n"
        files = {language.source_path: source, **language.suite(language.doubles)}
    head = "package calc\n\n" if runner == "go" else ""
    forging = head + DISARMING[runner] + source.removeprefix(head)

    answer = language.native(make_project, files).judge({language.source_path: forging})

    assert "harness-tampered" in answer.reasons
    assert "run-incomplete" not in answer.reasons
    assert any("A control test that must fail" in item["message"] for item in answer["findings"])


def test_sealed_tests_run_in_the_sandbox_each_within_its_time(
    runner, language, make_project, sandbox, tmp_path
):
    near = language.test("TestNear", "add(41, 17)", 58) + language.test("TestFar", "add(-731, 17)", -714)
    endless = language.test("TestEndless", NEVER_ENDING[runner], 1)
    sealed = {
        language.sealed_path: language.header + near,
        language.sealed_path.replace("hidden", "later"): language.header + endless,
    }
    settings = language.other_files.get("patchseal.toml", "[tests]\n") + 'holdout_timeout = "1s"\n'
    project = language.native(make_project, {"patchseal.toml": settings})

    answer = certified(project, sealed, language.fix, tmp_path)

    assert answer.reasons == ["sealed-test-not-green"]
    assert (answer["holdouts"]["tests"], answer["holdouts"]["tests_passed"]) == (3, 2)
    assert not any(secret in answer.out + answer.err for secret in ("TestFar", "hidden", "-731"))


def test_a_new_error_in_the_patched_line_is_not_the_old_failure(runner, language, make_project):
    crashes = {
        "go": "a + []int{1}[b]",
        "cargo": "a + vec![1][b as usize]",
        "nextest": "a + vec![1][b as usize]",
    }
    edit = {language.source_path: language.source.replace("a - b", crashes.get(runner, "a + missing"))}

    answer = language.native(make_project).judge(edit, "--task", "change")

    assert answer.reasons == ["tests-failed"]
    assert "The failure changed" in answer.finding("tests-failed")["message"]
