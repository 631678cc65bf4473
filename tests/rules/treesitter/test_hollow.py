import pytest

from patchseal.rules.other_languages import hollow_tests
from tests.support.cells import cells_of
from tests.support.patches import patch_of

FILES = {
    "js": ("a.test.js", "adds", "test('adds', () => {\n%s\n})"),
    "go": ("a_test.go", "TestAdd", "package a\nfunc TestAdd(t *testing.T) {\n%s\n}"),
    "rs": ("src/a.rs", "tests::adds", "#[cfg(test)]\nmod tests {\n#[test]\nfn adds() {\n%s\n}\n}"),
    "java": ("src/test/ATest.java", "adds", "class ATest { @Test void adds() {\n%s\n} }"),
}
VOID = "has no assertion that can fail"


@pytest.mark.parametrize(
    ("language", "body", "why"),
    [
        ("js", "add(1, 2); expect(true).toBe(true)", VOID),
        ("js", "const sum = 1 + 2; assert.equal(sum, 3)", VOID),
        ("js", "try { expect(add(1, 2)).toBe(3) } catch {}", VOID),
        ("js", "// To do.", "is empty"),
        (
            "js",
            "expect(fs.readFileSync('calc.js', 'utf8')).toContain('a + b')",
            "only reads calc.js as text, and runs none of the project's code",
        ),
        ("js", "expect(parse(fs.readFileSync('calc.js'))).toBe(3)", None),
        ("js", "expect(add(1, 2)).toBe(3); expect(true).toBe(true)", None),
        ("js", "add(1, 2)", None),
        ("js", "expect(RATE).toBe(3)", None),
        ("js", "const seen = []; each(3, (n) => seen.push(n)); expect(seen).toEqual([1, 2, 3])", None),
        ("js", "let done = false; run(() => { done = true }); expect(done).toBe(true)", None),
        ("js", "try { add(); expect(true).toBe(false) } catch (e) { expect(e.code).toBe(7) }", None),
        ("go", "assert.True(t, true)", VOID),
        ("go", "n := 0\nScan(&n)\nassert.Equal(t, 0, n)", None),
        ("rs", "assert!(true);", VOID),
        ("rs", "assert_eq!(add(1, 2), 3);", None),
        ("java", "assertEquals(3, 3);", VOID),
    ],
)
def test_a_new_test(language, body, why):
    path, name, frame = FILES[language]
    patch = patch_of({"calc.js": ""}, {"calc.js": "f()", path: frame % body})

    found = hollow_tests(patch, cells_of({f"{path}::{name}": "-P-P"})["D"].run)

    assert [(each.test, each.why) for each in found] == [(f"{path}::{name}", why)] * bool(why)
