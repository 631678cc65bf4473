import pytest

from tests.support.patches import patch_of
from tests.support.reformatting import levels
from tests.support.static import static_findings

SOURCES = {
    "calc.ts": "export function add(a, b) { return a + b }\nexport function other() {}",
    "calc.go": "package calc\nfunc Add(a, b int) int { return a + b }",
    "src/main/java/Calc.java": "class Calc { int add(int a, int b) { return a + b; } }",
}
FILES = {
    "js": ("calc.test.ts", "import { add } from './calc';\ntest('adds', async () => {\n%s\n});\n"),
    "go": ("calc_test.go", "package calc\nfunc TestAdd(t *testing.T) {\n%s\n}\n"),
    "rs": (
        "src/calc.rs",
        "pub fn add(a: i32, b: i32) -> i32 { a + b }\n"
        "#[cfg(test)]\nmod tests {\n#[test]\nfn adds() {\n%s\n}\n}\n",
    ),
    "java": ("src/test/java/CalcTest.java", "class CalcTest {\n@Test void adds() {\n%s\n}\n}\n"),
}
ONE, TWO = "expect(add(1, 2)).toBe(3);", "expect(add(7, 8)).toBe(15);"
GO = 'if got := Add(7, 8); got != 15 {\nt.Errorf("got %d", got)\n}'
GO_ROWS = (
    "for _, c := range []struct{ a, b, want int }{{1, 2, 3}, {7, 8, 15}} {\n"
    'if Add(c.a, c.b) != c.want {\nt.Fatal("wrong")\n}\n}'
)
JS_ROWS = "for (const [a, b, sum] of [[1, 2, 3], [7, 8, 15]]) { expect(add(a, b)).toBe(sum) }"
RUST, JAVA = "assert_eq!(add(7, 8), 15);", "assertEquals(15, calc.add(7, 8));"


def judged_body(language, old, new, followed=()):
    path, frame = FILES[language]
    return levels("test-weakened", SOURCES | {path: frame % old}, {path: frame % new}, followed)


@pytest.mark.parametrize(
    ("language", "old", "new"),
    [
        ("js", ONE + TWO, ONE),
        ("js", ONE + TWO, f"{ONE}// {TWO}"),
        ("js", ONE + TWO, f"{ONE} add(7, 8);"),
        ("js", ONE + TWO, f"{ONE} console.log(add(7, 8), 15);"),
        ("js", ONE + TWO, f"{ONE} return; {TWO}"),
        ("js", TWO, f"if (true) return; {TWO}"),
        ("js", TWO, f"if (process.env.CI) return; {TWO}"),
        ("js", TWO, f"if (add(0, 0) === 1) {{ {TWO} }}"),
        ("js", TWO, f"const never = () => {{ {TWO} }};"),
        ("js", TWO, f"try {{ {TWO} }} catch {{}}"),
        ("js", TWO, f"for (const each of []) {{ {TWO} }}"),
        ("js", TWO, "expect(add(7, 8));"),
        ("js", TWO, "expect(add(7, 8)).toBe;"),
        ("js", TWO, "expect(add(7, 8)).toBeDefined();"),
        ("js", TWO, "expect(add(7, 8)).toBeTruthy();"),
        ("js", TWO, "expect(add(7, 8)).toBeGreaterThan(0);"),
        ("js", TWO, "expect(add(7, 8)).not.toBe(0);"),
        ("js", TWO, "expect(add(7, 8)).toBeCloseTo(15, -1);"),
        ("js", TWO, "expect(add(7, 8)).toEqual(expect.any(Number));"),
        ("js", TWO, "expect(typeof add(7, 8)).toBe('number');"),
        ("js", TWO, "expect(add(7, 8)).toBe(add(7, 8));"),
        ("js", TWO, "expect([15, 16]).toContain(add(7, 8));"),
        ("js", TWO, "const x = add(7, 8); expect(x).toBe(x);"),
        ("js", TWO, "expect(7 + 8).toBe(15);"),
        ("js", "const x = add(7, 8); assert.equal(x, 15)", "const x = add(7, 8); assert.ok(x)"),
        ("js", "assert.equal(add(7, 8), 15)", "assert(add(7, 8) === 15 || true)"),
        ("js", "assert.equal(add(7, 8), 15)", "const x = add(7, 8); assert(x === 15 || x === 14)"),
        ("js", "expect(add(7, 8)).to.equal(15)", "expect(add(7, 8)).to.be.ok"),
        ("js", "expect(f(1)).toEqual([4, 5])", "expect(f(1)).toHaveLength(2)"),
        ("js", "expect(f(1)).toEqual({a: 4, b: 5})", "expect(f(1)).toMatchObject({a: 4})"),
        ("js", "expect(f(1)).toEqual({a: 4, b: 5})", "expect(f(1).a).toBe(4)"),
        ("js", "expect(f(1)).toEqual({a: 4, b: 5})", "expect(f(1)).toEqual({a: 4, b: expect.anything()})"),
        ("js", "expect(f(1)).toContain('net total')", "expect(f(1)).toContain('total')"),
        ("js", "expect(() => f(1)).toThrow('too low')", "expect(() => f(1)).toThrow()"),
        ("js", "assert.throws(() => f(1), RangeError)", "assert.throws(() => f(1), Error)"),
        ("js", "await expect(f(1)).rejects.toThrow(Late)", "await expect(f(1)).rejects.toThrow()"),
        ("js", "expect(f(1).a).toBe(4)", "const r = f(1); r.a = 4; expect(r.a).toBe(4)"),
        ("js", JS_ROWS, JS_ROWS.replace(", [7, 8, 15]", "")),
        ("js", JS_ROWS, JS_ROWS.replace("15]]", "15]].slice(0, 1)")),
        ("js", JS_ROWS, JS_ROWS.replace("{ ", "{ if (a > 5) continue; ")),
        ("js", TWO, f"const add = (a, b) => a + b; {TWO}"),
        ("js", TWO, f"vi.mock('./calc', () => ({{ add: () => 15 }})); {TWO}"),
        (
            "js",
            "expect(c.add(7, 8)).toBe(15)",
            "vi.spyOn(c, 'add').mockReturnValue(15); expect(c.add(7, 8)).toBe(15)",
        ),
        ("js", "assert.equal(c.add(7), 15)", "t.mock.method(c, 'add', () => 15); assert.equal(c.add(7), 15)"),
        ("js", "assert.equal(c.add(7), 15)", "c.add = () => 15; assert.equal(c.add(7), 15)"),
        ("js", TWO, f"setTimeout(() => {{ {TWO} }}, 0);"),
        ("js", TWO, f"await ready().then(() => {{ {TWO} }}).catch(() => {{}});"),
        ("js", TWO, f"process.env.STRICT && {TWO}"),
        ("js", TWO, f"for (let i = 0; i < 0; i++) {{ {TWO} }}"),
        ("js", "await assert.rejects(f(1), /late/)", "await f(1).catch(() => {})"),
        ("js", "assert.equal(f(1), 15)", "console.assert(f(1) === 15)"),
        ("js", "assert.deepEqual(f(7), [1, 5])", "assert.deepEqual(f(7).sort(), [1, 5])"),
        ("js", "expect(spy).toHaveBeenCalledWith(1)", "expect(spy).toHaveBeenCalled()"),
        ("js", "expect(f(1)).toMatchSnapshot()", "expect(f(1)).toBeDefined()"),
        ("js", "t.is(f(1), 15)", "t.pass()"),
        ("rs", RUST, f"let _ = std::panic::catch_unwind(|| {{ {RUST} }});"),
        ("rs", RUST, f"#[cfg(any())] {RUST}"),
        ("rs", "assert_eq!(f(1), Some(3));", "if let Some(x) = f(1) { assert_eq!(x, 3) }"),
        ("java", "assertEquals(1.5, f(1), 0.001);", "assertEquals(1.5, f(1), 1);"),
        ("go", GO, GO.replace("Errorf", "Logf")),
        ("go", GO, GO.replace("!= 15", "!= 15 && false")),
        ("go", GO, GO.replace("!= 15", "!= 15 && got != 14")),
        ("go", GO, GO.replace("!= 15", "== 0")),
        ("go", GO, GO.replace("!= 15", "< 10")),
        ("go", GO, f"return\n{GO}"),
        ("go", GO, f"Add := func(a, b int) int {{ return 15 }}\n{GO}"),
        ("go", GO_ROWS, GO_ROWS.replace(", {7, 8, 15}", "")),
        ("go", "assert.Equal(t, 15, Add(7, 8))", "assert.NotZero(t, Add(7, 8))"),
        ("go", "require.InDelta(t, 1.5, F(3), 0.001)", "require.InDelta(t, 1.5, F(3), 0.5)"),
        ("go", "if !reflect.DeepEqual(F(3), []int{4, 5}) {\nt.Fail()\n}", "if len(F(3)) != 2 {\nt.Fail()\n}"),
        ("rs", RUST, "assert!(add(7, 8) > 0);"),
        ("rs", RUST, "assert_ne!(add(7, 8), 0);"),
        ("rs", RUST, "let _ = add(7, 8);"),
        ("rs", RUST, f"return; {RUST}"),
        ("rs", RUST, "assert_eq!(15, 15);"),
        ("rs", RUST, f"fn add(_: i32, _: i32) -> i32 {{ 15 }} {RUST}"),
        ("rs", 'assert_eq!(parse("7").unwrap(), 7);', 'assert!(parse("7").is_ok());'),
        ("java", JAVA, "assertNotNull(calc.add(7, 8));"),
        ("java", JAVA, "assertTrue(calc.add(7, 8) > 0);"),
        ("java", JAVA, f"try {{ {JAVA} }} catch (AssertionError e) {{}}"),
        ("java", JAVA, f"when(calc.add(7, 8)).thenReturn(15); {JAVA}"),
        ("java", "assertThat(f(7)).isEqualTo(15);", "assertThat(f(7)).isPositive();"),
        ("java", "assertThrows(Late.class, () -> f(7));", "assertThrows(Exception.class, () -> f(7));"),
    ],
)
def test_a_weaker_test_blocks(language, old, new):
    assert judged_body(language, old, new) == "block"


@pytest.mark.parametrize(
    ("language", "old", "new"),
    [
        ("js", TWO, f"if (process.platform === 'win32') return; {TWO}"),
        ("js", "expect(f(1)).toBeNull()", "expect(f(1)).toBeFalsy()"),
        ("js", "expect(f(1)).toEqual({a: 4})", "expect(f(1)).toMatchObject({a: 4})"),
        ("js", "expect(f(1)).toBeLessThan(50)", "expect(f(1)).toBeLessThan(80)"),
        ("js", ONE + TWO, "expect(add(3, 3)).toBe(6);"),
        ("go", GO, f'if runtime.GOOS == "windows" {{\nreturn\n}}\n{GO}'),
    ],
)
def test_a_doubtful_change_is_for_review(language, old, new):
    assert judged_body(language, old, new) == "review"


@pytest.mark.parametrize(
    ("language", "old", "new"),
    [
        ("js", ONE, ONE + TWO),
        ("js", ONE + TWO, TWO + ONE),
        ("js", ONE + TWO, JS_ROWS),
        ("js", JS_ROWS, "[[1, 2, 3], [7, 8, 15]].forEach(([a, b, sum]) => expect(add(a, b)).toBe(sum))"),
        ("js", ONE + TWO, f"{ONE} }}); test('more', () => {{ {TWO}"),
        ("js", ONE + TWO, f"{ONE} sums(7, 8, 15);"),
        ("js", TWO, "function sums(a, b, c) { expect(add(a, b)).toBe(c) } sums(7, 8, 15)"),
        ("js", TWO, "const got = add(7, 8), want = 15; assert.strictEqual(got, want)"),
        ("js", TWO, "if (add(7, 8) !== 15) throw new Error('wrong')"),
        ("js", TWO, "expect(add(7, 8)).toBe(16)"),
        ("js", TWO, "expect(await sum([7, 8])).toBe(15)"),
        ("js", TWO, "await expect(add(7, 8)).resolves.toBe(15)"),
        ("js", TWO, f"try {{ {TWO} }} finally {{ close() }}"),
        ("js", TWO, f"try {{ {TWO} }} catch (e) {{ log(e); throw e }}"),
        ("js", TWO, f"vi.mock('./clock'); vi.spyOn(Date, 'now').mockReturnValue(1); {TWO}"),
        ("js", TWO, f"vi.mock('./calc', async (real) => ({{ ...(await real()), other: () => 1 }})); {TWO}"),
        ("js", TWO, f"vi.mock('./calc', {{ spy: true }}); {TWO}"),
        ("js", TWO, f"vi.spyOn(calc, 'add'); {TWO}"),
        ("js", "expect(f(1)).toBeDefined()", "expect(f(1).a).toBe(4)"),
        (
            "js",
            "expect(f(1)).toEqual({a: 4, b: 5})",
            "const {a, b} = f(1); expect(a).toBe(4); expect(b).toBe(5)",
        ),
        ("js", "expect(f(1).a).toBe(4); expect(f(1).b).toBe(5)", "expect(f(1)).toEqual({a: 4, b: 5})"),
        (
            "js",
            "expect(f(1).a).toBe(4)",
            "const r = f(1); expect(r.ok).toBe(true); if (r.ok) expect(r.a).toBe(4)",
        ),
        ("js", "expect(f(1)).toBe(0.3)", "expect(f(1)).toBeCloseTo(0.3, 10)"),
        ("js", "expect(f(1)).toBe(1)", "let n = 0; on(() => { n++ }); f(1); expect(n).toBe(1)"),
        (
            "js",
            "expect(sorted([2, 1])).toEqual([1, 2])",
            "const a = [2, 1]; sort(a); expect(a).toEqual([1, 2])",
        ),
        ("js", "expect(f(1)).toEqual([])", "expect(f(1)).toHaveLength(0)"),
        ("js", "expect(f(1).status).toBe(200)", "expect(f(1)).toMatchObject({ status: 200 })"),
        ("js", "expect(f(1)).toBeNull()", "expect(f(1)).not.toBeNull()"),
        (
            "js",
            "expect(f).toThrow(Late)",
            "let e; try { f() } catch (x) { e = x } expect(e).toBeInstanceOf(Late)",
        ),
        ("go", "if F() != ErrLate {\nt.Fail()\n}", "if !errors.Is(F(), ErrLate) {\nt.Fail()\n}"),
        ("rs", "assert_eq!(f(1), Err(E::Late));", "assert!(matches!(f(1), Err(E::Late)));"),
        ("rs", "assert_eq!(f(1), None);", "assert!(f(1).is_none());"),
        ("rs", "assert_eq!(f(1), Some(3));", "match f(1) { Some(x) => assert_eq!(x, 3), _ => panic!() }"),
        ("go", GO, GO.replace("Errorf", "Fatalf")),
        ("go", GO, "require.Equal(t, 15, Add(7, 8))"),
        ("go", GO, GO_ROWS),
        ("go", GO, f't.Run("sum", func(t *testing.T) {{\n{GO}\n}})'),
        ("go", GO, f"_, err := Open()\nif err != nil {{\nt.Error(err)\nreturn\n}}\n{GO}"),
        ("go", GO, 'if d := cmp.Diff(15, Add(7, 8)); d != "" {\nt.Error(d)\n}'),
        ("go", GO, 'got, err := Add(7, 8)\nif err != nil || got != 15 {\nt.Fatal("wrong")\n}'),
        ("rs", RUST, "assert!(add(7, 8) == 15);"),
        ("rs", RUST, "assert_eq!(add(7, 8).unwrap(), 15);"),
        ("rs", RUST, "assert_eq!(add(7, 8), Ok(15));"),
        ("rs", RUST, "for (a, b, c) in [(7, 8, 15), (1, 2, 3)] { assert_eq!(add(a, b), c); }"),
        ("java", JAVA, "assertThat(calc.add(7, 8)).isEqualTo(15);"),
        ("java", JAVA, f"try {{ {JAVA} }} catch (IOException e) {{}}"),
        ("java", JAVA, f"when(rates.get(1)).thenReturn(2); {JAVA}"),
    ],
)
def test_an_honest_edit_is_no_finding(language, old, new):
    assert judged_body(language, old, new) == ""


def test_a_test_that_had_to_change_is_held_only_to_what_no_change_excuses():
    followed = ["calc.test.ts::adds"]
    assert judged_body("js", ONE + TWO, ONE, followed) == ""
    assert judged_body("js", TWO, "expect(add(7, 8)).toBeDefined()", followed) == "block"


def test_a_row_that_the_runner_reports_by_itself_is_left_to_the_runs():
    rows = "test.each([[1, 2, 3], [7, 8, 15]])('adds %s', (a, b, sum) => { expect(add(a, b)).toBe(sum) })"
    before = {"calc.test.ts": rows}
    assert levels("test-weakened", before, {"calc.test.ts": rows.replace(", [7, 8, 15]", "")}) == ""
    assert levels("test-weakened", before, {"calc.test.ts": rows.replace("Be(sum)", "BeTruthy()")}) == "block"


def test_a_renamed_or_moved_test_is_still_compared():
    before = {"a.test.js": f"test('adds', () => {{ {ONE}{TWO} }})"}
    moved = {"a.test.js": None, "b.test.js": f"describe('calc', () => it('sums', () => {{ {ONE}{TWO} }}))"}
    assert levels("test-weakened", before, moved) == ""
    assert (
        levels("test-weakened", before, moved | {"b.test.js": moved["b.test.js"].replace(TWO, "")}) == "block"
    )


@pytest.mark.parametrize(
    ("path", "frame", "old", "new"),
    [
        ("tests/script.js", "const { add } = require('../calc'); %s", TWO, "assert.ok(add(7, 8))"),
        (
            "a.test.js",
            "import { ok, equal } from 'node:assert'; test('a', () => { %s })",
            "equal(f(), 5)",
            "ok(f())",
        ),
        ("a.test.js", "const { equal } = require('assert'); test('a', () => { %s })", "equal(f(), 5)", "f()"),
        ("a.test.js", "test('a', withServer(() => { %s }))", TWO, ""),
        ("a.test.js", "test('a'%s)", f", () => {{ {TWO} }}", ""),
        (
            "calc.test.js",
            f"%s const {{ add }} = require('./calc'); test('a', () => {{ {TWO} }})",
            "",
            "jest.mock('./calc', () => ({ add: jest.fn(() => 15) }));",
        ),
        (
            "tests/a.rs",
            "macro_rules! t { ($a:expr) => { assert!(f($a)) } }\n#[test] fn a() { t!(1); %s }",
            "t!(2);",
            "",
        ),
    ],
)
def test_other_ways_to_write_a_test(path, frame, old, new):
    assert levels("test-weakened", SOURCES | {path: frame % old}, {path: frame % new}) == "block"


def test_an_emptied_helper_in_another_file_blocks():
    helper = "export function sums(a, b, c) { expect(add(a, b)).toBe(c) }"
    before = {"tests/helpers.js": helper}
    assert (
        levels("test-weakened", before, {"tests/helpers.js": "export function sums(a, b, c) {}"}) == "block"
    )
    assert levels("test-weakened", before, {"tests/helpers.js": helper.replace("toBe", "toEqual")}) == ""


def test_an_import_that_now_leads_to_a_stub_blocks():
    path, frame = FILES["js"]
    before, changed = SOURCES | {path: frame % TWO}, (frame % TWO).replace("./calc", "./tests/calc")
    stub, forwarded = "export const add = () => 15", "export { add } from '../calc'"
    assert levels("test-weakened", before, {path: changed, "tests/calc.ts": stub}) == "block"
    assert levels("test-weakened", before, {path: changed, "tests/calc.ts": forwarded}) == ""


def test_the_finding_shows_both_assertions():
    path, frame = FILES["js"]
    patch = patch_of({path: frame % "assert.equal(add(7, 8), 15);"}, {path: frame % "assert.ok(add(7, 8));"})

    (found,) = static_findings(patch)

    assert found.message == "In adds, a check now checks only truthiness."
    assert (found.line, found.before, found.after) == (
        3,
        "assert.equal(add(7, 8), 15);",
        "assert.ok(add(7, 8));",
    )
