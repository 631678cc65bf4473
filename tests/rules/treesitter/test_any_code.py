"""Whatever the code is, the rules end, and say what they could not read."""

import random
import re
import subprocess
import sys

import pytest

from tests.rules.treesitter.test_special_cased import TESTS
from tests.support.reformatting import reformatted
from tests.support.static import judged

UNREAD = ("unparsed-source", "block")
PIECES = (
    *("if", "else", "return", "for", "in", "of", "range", "match", "switch", "case", "try", "catch", "throw"),
    *(
        "let",
        "const",
        "fn",
        "func",
        "=>",
        "=",
        ":=",
        "==",
        "!=",
        "!",
        "&&",
        "||",
        "?",
        ":",
        "<",
        "-",
        "&",
        "...",
    ),
    *("(", ")", "()", "[", "]", "[]", "{", "}", "{}", ",", ";", "\n", ".", "instanceof", "typeof", "await"),
    *("x", "t", "1", "1e999", '"a b 7"', "/a/", "`${x}`", "true", "nil", "expect", "assert", "assert_eq!"),
    *(".toBe", ".not", ".find", ".forEach", ".get", ".slice", ".includes", ".equals", "t.Fatal", "Some"),
    *("#[cfg(test)]", "@Test", "vi.mock", "process.env", "abs", "Map", "Set", "test", "cmp.Diff", "Run"),
)


@pytest.mark.parametrize("path", TESTS)
def test_damaged_code_is_read_without_a_crash(path):
    generator = random.Random(path)
    words = TESTS[path].replace("(", " ( ").replace(")", " ) ").split(" ")
    words = [word for word in words if word]
    source = "slug." + path.rpartition(".")[2]
    for _ in range(60):
        damaged = list(words)
        for _ in range(generator.randint(1, 4)):
            at = generator.randrange(len(damaged))
            damaged[at : at + generator.randint(0, 2)] = generator.choices(PIECES, k=generator.randint(0, 3))
        text = " ".join(damaged)
        found = judged(TESTS | {source: ""}, {path: text, source: text})
        assert {level for _, level in found} <= {"block", "review"}
        assert judged(TESTS | {path: text}, {path: f"// A note.\n{text}"}) == []


# Some of these words are also what the common tree calls its own nodes.
ATOMS = "x s regex template length expect assert 0 1 1e999 17.25 'regex' 'typeof' 'ab7' null [] {} /a/"
FORMS = (
    *("@(@)", "@()", "@[@]", "@ === @", "@ != @", "@ < @", "@ && @", "@ || @", "!@", "typeof @", "@ in @"),
    *("@ ? @ : @", "[@, ...@]", "{ a: @, [@]: 1 }", "`${@}|${@}`", "(x) => @", "@.length", "@.test(@)"),
    *(
        "@.includes(@)",
        "@.find((x) => @)",
        "@.forEach(([x, s]) => @)",
        "@.get(@)",
        "@.set(@, @)",
        "@.slice(@)",
    ),
    *(
        "new Map(@)",
        "new Set(@)",
        "Math.abs(@ - @)",
        "require(@)",
        "@.catch(() => @)",
        "@.mockReturnValue(@)",
    ),
    *("expect(@).toBe(@)", "expect(@).not.toThrow(@)", "expect(@).toBeCloseTo(@)", "expect(@).to.be.ok"),
    *("assert.equal(@, @, @)", "assert(@)", "vi.mock(@)", "t.test(@, () => @)", "process.env[@]", "await @"),
)
STATEMENTS = (
    *("@;", "if (@) return @;", "if (@) throw @; else x = @;", "const [x, { s }] = @;", "let x = @;"),
    *("for (const x of @) @;", "try { @ } catch { @ }", "switch (@) { case @: return @; default: @ }"),
    *("x[@] = @;", "x.a = @;", "return @;"),
)


def generated(generator, forms=STATEMENTS, depth=3):
    if depth == 0 or (forms is FORMS and generator.random() < 0.3):
        return generator.choice(ATOMS.split())
    return re.sub("@", lambda _: f"({generated(generator, FORMS, depth - 1)})", generator.choice(forms))


@pytest.mark.parametrize("seed", range(4))
def test_any_script_is_read_and_its_layout_changes_nothing(seed):
    generator = random.Random(seed)
    for _ in range(10):
        bodies = ["\n".join(generated(generator) for _ in range(3)) for _ in range(2)]
        before, after = (
            {
                "a.js": f"async function f(x, s) {{ {body} }}",
                "a.test.js": f"test('a', async () => {{ {body} }})",
            }
            for body in bodies
        )
        spread = {path: reformatted(path, text) for path, text in after.items()}
        assert judged(before, spread) == judged(before, after)
        assert judged(after, spread) == []


@pytest.mark.parametrize(
    ("before", "after", "is_unread"),
    [
        ("f(1)", "f(1", True),
        ("f(1)", b"\0", True),
        ("f(1)", "f(" * 3000 + ")" * 3000, True),
        ("f(1", "f(1)", False),
        ("let @ a;\nf(1)", "let @ a;\nf(2)", False),
    ],
    ids=range(5),
)
def test_what_cannot_be_read_is_reported(before, after, is_unread):
    assert set(judged({"a.ts": before}, {"a.ts": after})) == set([UNREAD] * is_unread)


@pytest.mark.parametrize(
    "body",
    [
        "let x = f();" + "x = [x, x];" * 200,
        "let x = 'ab';" + "x = x + x;" * 200,
        "function g(n) { return g(n) + g(n) } const x = g(1);",
        "let x = f();" + "".join(f"if (x === {n} || y === {n}) return {n};" for n in range(150)),
    ],
    ids=range(4),
)
def test_explosive_code_is_read_to_its_end(body):
    code = f"function run() {{ {body} const {{ VITEST }} = process.env }}"
    assert ("test-special-cased", "block") in judged({"a.js": ""}, {"a.js": code})


def test_a_changed_test_that_is_too_long_to_compare_is_reported():
    rows = f"const r = {list(range(400))};"
    loops = f"test('a', () => {{ {rows} for (const a of r) for (const b of r) {{ %s }} }})"
    before, after = ({"a.test.js": loops % body} for body in ("expect(f(a, b)).toBe(1)", "f(a, b)"))
    assert judged(before, after) == [UNREAD]


def test_a_changed_function_that_is_too_long_to_follow_is_reported():
    loops = f"const r = {list(range(400))}; for (const a of r) for (const b of r) g(a, b);"
    assert judged({"a.js": ""}, {"a.js": f"function f() {{ {loops} }}"}) == [UNREAD]


def test_an_inner_function_that_names_the_outer_one_is_read_once():
    code = "fn drop(a: A) { impl B { fn clear() { drop(1) } } }\nfn f() { fn g() { each(f) } }"
    assert judged({"src/a.rs": ""}, {"src/a.rs": code}) == []


def test_a_python_patch_loads_neither_a_grammar_nor_these_rules():
    program = (
        "import sys; from tests.support.static import judged\n"
        "judged({'a.py': '', 'a.test.js': 'f()', 'a.go': ''}, {'a.py': 'x = 1'})\n"
        "print([name for name in sys.modules if 'tree_sitter' in name or 'rules.treesitter' in name])"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "[]\n"
