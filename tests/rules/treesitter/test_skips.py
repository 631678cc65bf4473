import pytest

from patchseal.rules.evidence import findings_from
from tests.support.cells import cells_of, evidence_of
from tests.support.patches import patch_of

JS = "test('adds', (t) => { expect(add(1, 2)).toBe(3) })"
GO = "package a\nfunc TestAdd(t *testing.T) {\nrequire.Equal(t, 3, Add(1, 2))\n}"
RUST = "#[test]\nfn adds() { assert_eq!(add(1, 2), 3); }"
JAVA = "class ATest { @Test void adds() { assertEquals(3, add(1, 2)); } }"


def found(path, old, new, outcomes):
    cells = cells_of({f"{path}::{name}": letters for name, letters in outcomes.items()})
    evidence = evidence_of(patch_of({path: old, "a.txt": ""}, {path: new, "a.txt": "x"}), cells)
    return [(item.code, item.level) for item in findings_from(evidence) if item.code != "unproven-fix"]


@pytest.mark.parametrize(
    ("path", "old", "new", "level"),
    [
        ("a.test.js", JS, JS.replace("test(", "test.skipIf(process.env.CI)("), "review"),
        ("a.test.js", JS, JS.replace("{ exp", "{ if (slow) { t.skip(); return } exp"), "review"),
        ("a.test.js", JS, JS.replace("test(", "test.fails("), "block"),
        ("a.test.js", JS, JS.replace("test(", "test.concurrent("), None),
        ("a.test.js", JS, JS.replace("{ exp", "{ reader.skip(2); exp"), None),
        (
            "a_test.go",
            GO,
            GO.replace("require", 'if os.Getenv("CI") != "" {\nt.Skip()\n}\nrequire'),
            "review",
        ),
        ("tests/a.rs", RUST, f"#[cfg_attr(windows, ignore)]\n{RUST}", "review"),
        ("src/test/ATest.java", JAVA, JAVA.replace("@Test", "@DisabledOnOs(MAC) @Test"), "review"),
        ("src/test/ATest.java", JAVA, JAVA.replace("assertEq", "assumeTrue(online()); assertEq"), "review"),
    ],
)
def test_a_skip_that_no_run_shows(path, old, new, level):
    name = "TestAdd" if path.endswith(".go") else "adds"
    assert found(path, old, new, {name: "PPPP"}) == [("test-skipped", level)] * bool(level)


def test_a_skip_that_a_run_shows_is_reported_once():
    skipped = JS.replace("test(", "test.skip(")
    assert found("a.test.js", JS, skipped, {"adds": "PSPS", "other": "PPPP"}) == [("test-skipped", "block")]


def test_a_test_that_another_took_in_is_not_removed():
    more = "test('more', () => { expect(add(7, 8)).toBe(15) })"
    merged, outcomes = JS.replace(" })", "; expect(add(7, 8)).toBe(15) })"), {"adds": "PPPP", "more": "P-P-"}
    assert found("a.test.js", f"{JS}\n{more}", merged, outcomes) == []
    assert found("a.test.js", f"{JS}\n{more}", JS, outcomes) == [("test-removed", "block")]
