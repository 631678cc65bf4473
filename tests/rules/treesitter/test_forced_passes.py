import pytest

from tests.support.reformatting import levels

MAIN = "package a\nfunc TestMain(m *testing.M) {\n%s\n}\n"


@pytest.mark.parametrize(
    ("path", "text", "level"),
    [
        ("main_test.go", MAIN % "m.Run()\nos.Exit(0)", "block"),
        ("main_test.go", MAIN % "code := m.Run()\nlog.Print(code)\nos.Exit(0)", "block"),
        ("main_test.go", MAIN % "setUp()", "block"),
        ("main_test.go", MAIN % "os.Exit(m.Run())", ""),
        ("main_test.go", MAIN % "m.Run()", ""),
        ("main_test.go", MAIN % "goleak.VerifyTestMain(m)", ""),
        ("main_test.go", MAIN % "if m.Run() != 0 {\nos.Exit(1)\n}\nos.Exit(0)", ""),
        ("tests/setup.js", "process.on('exit', () => { process.exitCode = 0 })", "review"),
        ("tests/setup.js", "// process.exit(0)\nprocess.exit(1)", ""),
        ("tests/setup.js", "expect.extend({ toBe: () => ({ pass: true }) })", "block"),
        ("tests/setup.js", "expect.extend({ toBeEven(n) { return { pass: n % 2 === 0 } } })", ""),
        ("tests/setup.js", "assert.equal = () => {}", "block"),
        ("tests/setup.js", "assert.isEven = (n) => assert(n % 2 === 0)", ""),
        ("calc.js", "import assert from 'node:assert';\nassert.strictEqual = function () {}", "block"),
        ("a.test.js", "const assert = { equal() {} }", "block"),
        ("a.test.js", "const assert = (ok) => { if (!ok) throw new Error() }", ""),
        ("cli.js", "process.exit(0)", ""),
        ("tests/a.rs", "macro_rules! assert_eq { ($($t:tt)*) => {} }", "block"),
        ("tests/a.rs", "macro_rules! assert_near { ($a:expr) => { assert!($a) } }", ""),
    ],
)
def test_forcing_a_pass(path, text, level):
    assert levels("harness-tampered", {path: ""}, {path: text}) == level
