import subprocess
import sys

import pytest

from patchseal.languages.definitions import definition_of, language_of

JS = """
describe("tax", () => {
  it.each([[1, 2]])("rounds %s", (a, b) => { expect(tax(a)).toBe(b) });
  it(
    'is free', async () => {});
});
// it("commented", () => {});
describe("tip", () => { test("is free", { skip: true }, () => {}) });
"""
GO = "package a\nfunc TestMain(m *M) {}\nfunc TestTax(t *T) {}\nfunc (s *S) TestTip() {}\nfunc Testify() {}\n"
RUST = (
    "fn tax() {}\n#[cfg(test)]\nmod tests {\n#[ignore]\n#[tokio::test]\nasync fn rounds() {}\nfn help() {}\n}"
)
JAVA = "class TaxTest {\n@Test\nvoid rounds() {}\n@BeforeEach void open() {}\n}"


@pytest.mark.parametrize(
    ("path", "text", "lines"),
    [
        ("a.ts", JS, {"rounds %s": 3, "tax > is free": 4, "tip > is free": 8}),
        ("a.jsx", JS, {"rounds %s": 3, "tax > is free": 4, "tip > is free": 8}),
        ("a.go", GO, {"TestTax": 3, "TestTip": 4}),
        ("a.rs", RUST, {"rounds": 4}),
        ("A.java", JAVA, {"rounds": 2}),
    ],
)
@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_tests_are_found_with_their_lines(path, text, lines, encoding, newline):
    tests = language_of(path).tests(text.replace("\n", newline).encode(encoding))
    assert {name: test.line for name, test in tests.items()} == lines


@pytest.mark.parametrize(
    ("path", "text", "titles"),
    [
        ("a.js", JS, ["tax", "rounds %s", "is free", "tip", "is free"]),
        (
            "a.js",
            "test\n  .todo(\n'a'); test(`b ${c}`, (t) => t.test('d', f)); /e/.test('f')",
            ["a", "b ${}", "d"],
        ),
        ("a.go", GO + "/*\nfunc TestOld(t *T) {}\n*/", ["TestTax", "TestTip"]),
        ("a.rs", RUST + '\nconst A: &str = "#[test] fn quoted() {}";', ["rounds"]),
    ],
)
def test_titles(path, text, titles):
    assert [title.text for title in language_of(path).titles(text.encode())] == titles


@pytest.mark.parametrize(
    ("path", "text", "is_conditional"),
    [
        ("a.go", "//go:build linux\npackage a", True),
        ("a.go", "package a\nconst A = `\n//go:build linux\n`", False),
        ("a.rs", '#![cfg(\n  feature = "a"\n)]', True),
        ("a.rs", "#[cfg(\n  test\n)]\nmod tests {}", False),
    ],
)
def test_conditional_compilation(path, text, is_conditional):
    assert language_of(path).is_conditional(text.encode()) == is_conditional


def test_an_id_leads_to_the_right_one_of_two_namesakes():
    assert definition_of("a.js::tip > is free", "a.js", {"a.js": JS.encode()}).line == 8


@pytest.mark.parametrize(
    ("path", "text", "imports"),
    [
        (
            "a.ts",
            "import a, {b as c} from './a'; export * from './b'; import d = require('./d');"
            "const {e} = require('./e'); await import(`./f`); vi.mock('./g'); // import './h'",
            [("./a", "b"), ("./b",), ("./d",), ("./e", "e"), ("./f",), ("./g",)],
        ),
        ("a.go", 'package a\nimport "os"\nimport (\n x "a/b"\n _ `c`\n)', [("os",), ("a/b",), ("c",)]),
        (
            "a.rs",
            "use a::{b, c as d}; use e::f; use g::*; mod h; mod i {}",
            [("a", "b", "c"), ("e", "f"), ("g",), ("self::h",)],
        ),
        ("A.java", "import a.B; import static a.C.*;", [("a", "B"), ("a.C", "*")]),
        ("a.py", "import a.b\nfrom ..c import d", [("a.b",), ("..c", "d")]),
    ],
)
def test_imports(path, text, imports):
    assert [(each.module, *each.names) for each in language_of(path).imports(text.encode())] == imports


@pytest.mark.parametrize(
    ("path", "before", "after", "same"),
    [
        (
            "a.js",
            "f(x => ({'a': 1.50}), 'it\\'s')",
            'f(\n  (x) => ({ a: 1.5 }), // why\n  "it\'s",\n);',
            True,
        ),
        ("a.ts", "type A = {a: 1, b: 2}; f(x => (x))", "type A = {\n a: 1;\n b: 2;\n};\nf((x) => x);", True),
        ("a.tsx", "f(<p>a b</p>)", "f(<p>\n  a\n  b\n</p>)", True),
        ("a.js", "const a = /^https?:\\/\\//; f(1)", "const a = /^https?:\\/\\//; f(2)", False),
        ("a.js", "function f() { return 1 }", "function f() { return\n1 }", False),
        ("a.js", "(a + b) * c", "a + b * c", False),
        ("a.js", "f('a  b')", "f('a b')", False),
        ("a.js", "f(`a ${b}`)", "f(`a  ${b}`)", False),
        ("a.js", "f(1)", "f('1')", False),
        ("a.js", "f(1)", "f(1n)", False),
        ("a.js", "f('\\v')", "f('v')", False),
        ("a.js", "f(1)", "// @vitest-environment jsdom\nf(1)", False),
        ("a.ts", "let a: A", "let a: B", False),
        ("a.js", "{ ;[a] = b }", "{ [a] = b; }", True),
        ("a.js", "if (a); f()", "if (a) f()", False),
        ("a.rs", "fn f() { g(|x| match x { _ => 1 }) }", "fn f() { g(|x| { match x { _ => 1, } }) }", True),
        ("a.ts", "let a: A | B", "let a:\n  | A\n  | B", True),
        ("a.rs", "use b::c;\nuse a::d;", "use a::d;\nuse b::c;", True),
        (
            "a.go",
            'package a\nimport ("b"; "a")\nvar x=T{1}',
            'package a\nimport (\n"a"\n"b"\n)\n// x\nvar x = T{\n1,\n}\n',
            True,
        ),
        ("a.go", "package a", "//go:build linux\npackage a", False),
        ("a.go", "func Example() {\n// Output:\n// 1\n}", "func Example() {\n// Output:\n// 2\n}", False),
        ("a.go", '// int a;\nimport "C"', '// int b;\nimport "C"', False),
        ("a.rs", "fn f() { g(|x| x) }", "/// Doc.\nfn f() {\n g(|x| { x },) /* a /* b */ */\n}", True),
        ("a.rs", "fn f<'a>(x: &'a u8) { 1 }", "fn f<'a>(x: &'a u8) { 1; }", False),
        ("A.java", "class A{int a=1;}", "/** Doc. */\nclass A {\n  int a = 1;\n}", True),
        ("A.java", "class A{char a='a';}", 'class A{char a="a";}', False),
    ],
)
def test_only_comments_and_layout_leave_the_tokens_as_they_were(path, before, after, same):
    first, second = (language_of(path).tokens(text.encode()) for text in (before, after))
    assert None not in (first, second)
    assert (first == second) == same


@pytest.mark.parametrize(
    "source", [b"f(", b"\0", b"f();" * 300_000, b"(" * 5000 + b"1" + b")" * 5000], ids=range(4)
)
def test_nothing_is_said_of_what_cannot_be_read(source):
    assert language_of("a.js").tokens(source) is None


def test_a_grammar_loads_only_for_its_own_files():
    program = (
        "import sys; from patchseal.languages.definitions import language_of\n"
        "from patchseal.rules.evidence import registry; registry()\n"
        "for path in ('a.py', 'a.go'):\n"
        "    language_of(path).tests(b'')\n"
        "    print(sorted(m for m in sys.modules if m.startswith('tree_sitter') and '.' not in m))"
    )
    printed = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout
    assert printed.splitlines() == ["[]", "['tree_sitter', 'tree_sitter_go']"]
