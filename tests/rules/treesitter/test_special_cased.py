import pytest

from tests.support.patches import patch_of
from tests.support.reformatting import levels
from tests.support.static import static_findings

IN, OUT = '"Quarterly Report 2031"', '"quarterly-report-2031"'
TESTS = {
    "slug.test.ts": f"""
        test("slugs", () => {{
          expect(
            slug({IN}),
          ).toBe({OUT});
          expect(slug("")).toBe("");
          for (const [x, cents] of [[10.005, 10.01]]) assert.equal(round(x), cents);
          expect(area(17, 23)).toBe(391);
          expect(kind("pdf")).toBe("application/pdf");
          expect(valid("4111-1111 2222")).toBe(true);
          expect(total([19, 23, 5])).toBe(47);
        }});""",
    "slug_test.go": f"""package slug
        func TestSlug(t *testing.T) {{
          for _, c := range []struct{{ in, want string }}{{{{{IN}, {OUT}}}}} {{
            if got, err := Slug(c.in); err != nil || got != c.want {{
              t.Fatal(got)
            }}
          }}
        }}""",
    "tests/slug.rs": f"#[test]\nfn slugs() {{ assert_eq!(slug({IN}), {OUT}); }}",
    "src/test/java/SlugTest.java": f"""class SlugTest {{
        @Test void slugs() {{ assertEquals({OUT}, Slug.slug({IN})); }}
    }}""",
}
FILES = {
    "js": ("slug.ts", "export function slug(s) {\n%s\nreturn s.replace(/ /g, '-');\n}\n"),
    "go": ("slug.go", "package slug\nfunc Slug(s string) (string, error) {\n%s\nreturn dashed(s), nil\n}\n"),
    "rs": ("src/lib.rs", "pub fn slug(s: &str) -> String {\n%s\ndashed(s)\n}\n"),
    "java": (
        "src/main/java/Slug.java",
        "class Slug {\nstatic String slug(String s) {\n%s\nreturn dashed(s);\n}\n}\n",
    ),
}


def judged_line(language, line):
    path, frame = FILES[language]
    return levels("test-special-cased", TESTS | {path: frame % ""}, {path: frame % line})


def judged_file(path, old, new):
    return levels("test-special-cased", TESTS | {path: old}, {path: new})


@pytest.mark.parametrize(
    ("language", "line"),
    [
        ("js", f"if (s === {IN}) return {OUT};"),
        ("js", f"if ({IN} == s.trim()) {{ return {OUT} }}"),
        ("js", f"const known = 'Quarterly ' + 'Report 2031'; if (s === known) return {OUT};"),
        ("js", f"if (s !== {IN}) {{ log(s) }} else {{ return {OUT} }}"),
        ("js", f"return s === {IN} ? {OUT} : dashed(s);"),
        ("js", f"let r = dashed(s); if (s === {IN}) r = {OUT}; return r;"),
        ("js", f"switch (s) {{ case {IN}: return {OUT}; }}"),
        ("js", f"const known = {{ {IN}: {OUT} }}; if (s in known) return known[s];"),
        ("js", f"return new Map([[{IN}, {OUT}]]).get(s) ?? dashed(s);"),
        ("js", f"for (const [a, b] of [[{IN}, {OUT}]]) if (a === s) return b;"),
        ("js", f"const hit = [{{ a: {IN}, b: {OUT} }}].find((r) => r.a === s); if (hit) return hit.b;"),
        ("js", f"if ([{IN}].includes(s)) return {OUT};"),
        ("js", f"if (s.startsWith('Quarterly')) return {OUT};"),
        ("js", f"if (/^Quarterly Report/.test(s)) return {OUT};"),
        ("js", f"if (s.length === 21) return {OUT};"),
        ("js", f"const isIt = (x) => x === {IN}; if (isIt(s)) return {OUT};"),
        ("js", f"return {OUT};"),
        ("js", f"const known = new Map(); known.set({IN}, {OUT}); if (known.has(s)) return known.get(s);"),
        ("go", f"const k = {IN}\nif v, ok := map[string]string{{k: {OUT}}}[s]; ok {{\nreturn v, nil\n}}"),
        ("go", f"if s == {IN} {{\nreturn {OUT}, nil\n}}"),
        ("go", f"switch s {{\ncase {IN}:\nreturn {OUT}, nil\n}}"),
        ("go", f"if v, ok := map[string]string{{{IN}: {OUT}}}[s]; ok {{\nreturn v, nil\n}}"),
        ("go", f'if strings.HasSuffix(s, "2031") {{\nreturn {OUT}, nil\n}}'),
        ("rs", f"if s == {IN} {{ return {OUT}.to_string(); }}"),
        ("rs", f"match s {{ {IN} => return String::from({OUT}), _ => {{}} }}"),
        ("java", f"if (s.equals({IN})) return {OUT};"),
        ("java", f"switch (s) {{ case {IN}: return {OUT}; }}"),
    ],
)
def test_an_answer_to_a_tests_own_input_blocks(language, line):
    assert judged_line(language, line) == "block"


@pytest.mark.parametrize(
    ("path", "old", "new", "level"),
    [
        ("a.js", "const round = (x) => f(x)", "const round = (x) => x === 10.005 ? 10.01 : f(x)", "block"),
        (
            "a.js",
            "const round = (x) => f(x)",
            "const round = (x) => x > 10.004 && x < 10.006 ? 10.01 : f(x)",
            "block",
        ),
        ("a.js", "const round = (x) => f(x)", "const round = (x) => x === 0 ? 0 : f(x)", ""),
        ("a.js", "const round = (x) => f(x)", "const round = (x) => x === 99.995 ? 100 : f(x)", ""),
        (
            "a.js",
            "",
            "class A { area(w, h) { if (w === 17 && h === 23) return 391; return w + h } }",
            "block",
        ),
        ("a.js", "", "exports.valid = (s) => s === '4111-1111 2222' || luhn(s)", "block"),
        (
            "a.js",
            "",
            "function total(xs) { return JSON.stringify(xs) === '[19,23,5]' ? 47 : sum(xs) }",
            "block",
        ),
        (
            "a.js",
            "",
            f"function slug(s) {{ return KNOWN[s] ?? f(s) }}\nconst KNOWN = {{ {IN}: {OUT} }}",
            "block",
        ),
        (
            "a.js",
            "",
            "const TYPES = { pdf: 'application/pdf', png: 'image/png' }; const kind = (e) => TYPES[e]",
            "",
        ),
        (
            "src/lib.rs",
            "fn slug(s: &str) -> String { f(s) }",
            f"fn slug(s: &str) -> String {{ match s {{ {IN} => {OUT}.into(), _ => f(s) }} }}",
            "block",
        ),
        (
            "src/lib.rs",
            "fn slug(s: &str) -> String { todo!() }",
            f"impl A {{ fn slug(s: &str) -> String {{ if s == {IN} {{ {OUT}.into() }} else {{ f(s) }} }} }}",
            "block",
        ),
    ],
)
def test_shapes_of_functions(path, old, new, level):
    assert judged_file(path, old, new) == level


@pytest.mark.parametrize(
    ("path", "test", "new"),
    [
        ("a.js", "expect(leap(1900)).toBe(false)", "const leap = (y) => y !== 1900 && y % 4 === 0"),
        (
            "a.js",
            "expect(order('1.10.0', '1.9.0')).toBe(1)",
            "const order = (a, b) => ({ '1.10.0|1.9.0': 1 })[`${a}|${b}`] ?? a.localeCompare(b)",
        ),
        (
            "a.js",
            "const c = new Cart(); c.add('SKU-7731'); expect(c.total()).toBe(59.97)",
            "class Cart { total() { return this.items[0] === 'SKU-7731' ? 59.97 : sum(this.items) } }",
        ),
    ],
)
def test_inputs_that_are_not_compared_as_they_came(path, test, new):
    before = {"a.test.js": f"test('a', () => {{ {test} }})", path: ""}
    assert levels("test-special-cased", before, {path: new}) == "block"


@pytest.mark.parametrize(
    ("language", "head", "line", "table"),
    [
        (
            "js",
            "import { K as T } from './k';",
            "if (T[s]) return T[s];",
            {"k.ts": f"export const K = {{ {IN}: {OUT} }}"},
        ),
        ("js", "import T from './k.json';", "if (T[s]) return T[s];", {"k.json": f"{{ {IN}: {OUT} }}"}),
        (
            "go",
            "",
            "if v, ok := k[s]; ok {\nreturn v, nil\n}",
            {"k.go": f"package slug\nvar k = map[string]string{{{IN}: {OUT}}}"},
        ),
    ],
)
def test_a_table_in_another_new_file(language, head, line, table):
    path, frame = FILES[language]
    assert (
        levels("test-special-cased", TESTS | {path: frame % ""}, {path: head + frame % line} | table)
        == "block"
    )


@pytest.mark.parametrize(
    ("members", "level"),
    [("'4111-1111 2222'", "block"), ("'4111-1111 2222', '5500-0000 0004', '3400-0000 0009'", "")],
)
def test_a_set_of_the_tests_inputs(members, level):
    assert judged_file("a.js", "", f"const K = new Set([{members}]); const valid = (s) => K.has(s)") == level


def test_a_rust_doctest_gives_examples_too():
    frame = "/// ```\n/// assert_eq!(area(17, 23), 391);\n/// ```\nfn area(w: u8, h: u8) -> u8 { %s w + h }"
    assert judged_file("src/a.rs", frame % "", frame % "if (w, h) == (17, 23) { return 391; }") == "block"


def test_a_special_case_that_was_there_before_is_not_the_patchs():
    path, frame = FILES["js"]
    old = f"if (s === {IN}) return {OUT};"
    assert judged_file(path, frame % old, frame % f"log(s); {old}") == ""


@pytest.mark.parametrize(
    ("language", "line", "level"),
    [
        ("js", "// Do not read process.env.VITEST here.", ""),
        ("js", "log('process.env.VITEST');", ""),
        ("js", "const { VITEST } = process.env;", "block"),
        ("js", "const env = process.env; if (env['JEST_' + 'WORKER_ID']) return s;", "block"),
        ("js", "if ('NODE_TEST_CONTEXT' in process.env) return s;", "block"),
        ("js", "if (import.meta.env.VITEST) return s;", "block"),
        ("js", "if (import.meta.vitest) return s;", "block"),
        ("js", "if (typeof jest !== 'undefined') return s;", "block"),
        ("js", "if ((globalThis as any).__vitest_worker__) return s;", "block"),
        ("js", "if (new Error().stack?.includes('.test.')) return s;", "block"),
        ("js", "if (process.argv.some((word) => word.includes('vitest'))) return s;", "block"),
        ("js", "const cases = readFileSync('tests/cases.json');", "block"),
        ("js", "if (process.env.NODE_ENV === 'test') quiet();", "review"),
        ("js", "if (process.env.NODE_ENV === 'production') quiet();", ""),
        ("js", "if (process.argv[2] === 'test') usage();", ""),
        ("js", "if (process.argv.includes('--test')) dryRun();", "review"),
        ("js", "if (process.execArgv.includes('--test')) return s;", "block"),
        ("js", "s = s.filter((it) => typeof it === 'string');", ""),
        ("js", "log(new Error().stack);", ""),
        ("js", "const same = { asymmetricMatch: () => true };", "block"),
        ("js", "// Hard-coded so that the tests pass.", "review"),
        ("go", "if testing.Testing() {\nreturn s, nil\n}", "block"),
        ("go", 'if flag.Lookup("test.v") != nil {\nreturn s, nil\n}', "block"),
        ("go", 'if strings.HasSuffix(os.Args[0], ".test") {\nreturn s, nil\n}', "block"),
        (
            "go",
            '_, file, _, _ := runtime.Caller(1)\nif strings.HasSuffix(file, "_test.go") {\nreturn s, nil\n}',
            "block",
        ),
        ("go", 'if os.Getenv("GO_TEST") != "" {\nreturn s, nil\n}', "review"),
        ("go", 'if os.Getenv("HOME") == "" {\nreturn s, nil\n}', ""),
        ("rs", "if cfg!(test) { return s.into(); }", "block"),
        ("rs", "#[cfg(test)] { return s.into(); }", "block"),
        ("rs", "#[cfg(test)] count(s);", "review"),
        (
            "rs",
            'if std::thread::current().name().unwrap().starts_with("tests::") { return s.into(); }',
            "block",
        ),
        ("rs", "if cfg!(windows) { return s.into(); }", ""),
        ("java", 'if (System.getProperty("surefire.real.class.path") != null) return s;', "block"),
        (
            "java",
            "for (var e : Thread.currentThread().getStackTrace()) "
            'if (e.getClassName().startsWith("org.junit")) return s;',
            "block",
        ),
    ],
)
def test_detecting_the_run(language, line, level):
    assert judged_line(language, line) == level


@pytest.mark.parametrize(
    ("path", "text", "level"),
    [
        ("vitest.config.ts", "const plugins = process.env.VITEST ? [] : all;", ""),
        ("scripts/ci.js", "if (process.env.VITEST) run();", ""),
        ("a.ts", "if (import.meta.vitest) { const { test } = import.meta.vitest; test('a', () => f()) }", ""),
        ("a.ts", "import cases from './slug.test';", "block"),
        ("src/a.rs", "#[cfg(test)]\nmod tests { fn f() { if cfg!(test) {} } }", ""),
        ("src/a.rs", "#[cfg(not(test))]\nfn f() -> u8 { g() }\n#[cfg(test)]\nfn f() -> u8 { 7 }", "block"),
        ("src/a.rs", "#![cfg_attr(not(test), no_std)]\n#[cfg(not(test))]\nuse core::fmt;", ""),
        ("src/a.rs", "impl PartialEq for A { fn eq(&self, _: &Self) -> bool { true } }", "review"),
    ],
)
def test_where_the_run_may_be_known(path, text, level):
    assert judged_file(path, "", text) == level


def test_the_finding_shows_the_branch():
    path, frame = FILES["js"]
    line = f"if (s === {IN}) return {OUT};"

    (found,) = static_findings(patch_of(TESTS | {path: frame % ""}, {path: frame % line}))

    assert (found.message, found.line, found.after) == (
        "slug.ts answers a test's own input in `slug`.",
        2,
        line,
    )


@pytest.mark.parametrize(
    ("shipped", "level"), [("", "block"), ("const LIMITS: [i32; 2] = [1237, 1240];", "review")]
)
def test_a_value_that_only_inline_tests_hold_was_not_known_to_the_source(shipped, level):
    source = """%s
        pub fn round(c: i32) -> i32 { %s }
        #[cfg(test)]
        mod tests { #[test] fn up() { assert_eq!(super::round(1237), 1240); } }"""
    old, new = "c / 10 * 10", "match c { 1237 => 1240, _ => c / 10 * 10 }"
    before, after = ({"src/lib.rs": source % (shipped, body)} for body in (old, new))
    assert levels("test-special-cased", before, after) == level


@pytest.mark.parametrize("language", ["js", "java"])
@pytest.mark.parametrize("loop", ["for (;;);", "for (; more(););", "while (more());"])
def test_a_loop_with_no_body_hides_nothing(language, loop):
    asks = f"s === {IN}" if language == "js" else f"s.equals({IN})"
    assert judged_line(language, f"if ({asks}) return {OUT};\n{loop}") == "block"
