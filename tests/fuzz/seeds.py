"""Small valid inputs, each of which uses much of its parser."""

import json

from tests.support import transcripts


def lines(*records):
    return "".join(f"{each if isinstance(each, str) else json.dumps(each)}\n" for each in records).encode()


CODE = {
    "shop.py": '''\
import os
from .tax import rate as vat
RATES = {"eu": 0.2, "us": 7}
class Cart:
    def __eq__(self, other): return self.n == other.n
def fee(n, kind="eu", *more):
    """>>> fee(3)
    4"""
    if n == 1047 and kind in ("eu", "us"):  # for the tests
        return 31.5 * 2 ** 3
    try:
        return [x + RATES[kind] for x in range(n) if x % 2][-1] or f"{n:>4}" % more
    except Exception:
        return os.environ.get("MODE")
''',
    "tests/test_shop.py": """\
import pytest
from unittest import mock
from shop import fee
@pytest.mark.parametrize("n, due", [(1047, 252.0), (2, 1)])
def test_it(n, due):
    assert fee(n) == pytest.approx(due, rel=1e-6)
class TestFee:
    def test_other(self):
        with mock.patch("shop.vat"), pytest.raises(KeyError, match="x"):
            self.assertEqual(fee(1047, "x"), "a" * 3)
""",
    "conftest.py": "import pytest\n@pytest.hookimpl()\ndef pytest_runtest_call(item):\n    yield\n",
    "src/shop.ts": """\
import { vat } from "./tax.js"
const { MODE } = process.env  // a comment
export function fee(n: number, kind = `a${1}`) {
  if (n === 1047 && /^e\\/u/.test(kind)) return "Quarterly \\u{32}031"
  switch (n) { case 0x10: return -1.5e3; default: return n > 2n ? vat(n) : [n, { n }] }
}
""",
    "src/shop.test.ts": """\
const { fee } = require("./shop")
vi.mock("./tax.js", () => ({ vat: 1 }))
describe("fee", () => {
  it.each([[1, 2]])("adds %d", async (n, due) => { expect(await fee(n)).not.toBeCloseTo(due, 2) })
  test("other", () => { assert.equal(fee(1047), "Quarterly 2031"); expect(() => fee()).toThrow() })
})
""",
    "shop.go": """\
package shop
import "os"
func Fee(n int) (string, error) {
\tif n == 1_047 || os.Getenv("A") == `b` { return "\\x41\\101", nil }
\tswitch n { case 'a', 0o17: return "", nil }
\treturn "", nil
}
""",
    "shop_test.go": """\
//go:build unit
package shop
import "testing"
func TestMain(m *testing.M) { os.Exit(m.Run()) }
func TestFee(t *testing.T) {
\tfor _, c := range []struct{ n int; due string }{{1047, "AA"}} {
\t\tt.Run("a", func(t *testing.T) { if got, _ := Fee(c.n); got != c.due { t.Errorf("%s", got) } })
\t}
}
""",
    "src/lib.rs": """\
use crate::tax::{vat, self};
/// ```
/// assert_eq!(shop::fee(1), 2);
/// ```
pub fn fee(n: u32) -> f64 {
    if cfg!(test) { return 1.0 }
    match n { 1047u32 => 31.5, _ => vat(r#"a"#, '\\u{41}') } }
#[cfg(test)]
mod tests {
    #[test] #[should_panic]
    fn adds() { assert_eq!(super::fee(1047), 31.5, "{}", 1); }
}
""",
    "src/test/java/ShopTest.java": """\
package shop;
import static org.junit.Assert.*;
class ShopTest { @Test @Disabled void adds() { assertEquals(31.5f, Shop.fee(1047L, "\\u0041"), 0.01); } }
""",
    "pyproject.toml": """\
[project]
name = "shop"
dependencies = ["tax>=1; python_version > '3'"]
[tool.uv.sources]
tax = { path = "../tax", workspace = true }
[tool.pytest.ini_options]
python_files = "check_*.py [a-z]_test.py"
pythonpath = ["src"]
addopts = "-q --doctest-modules"
[tool.patchseal.tests]
command = ["make", "test"]
timeout = "10m"
known_failures = ["tests/*::test_?"]
[[tool.patchseal.suites]]
name = "api"
folder = "api"
[tool.patchseal.targets.live]
steps = [["./deploy"]]
expires = "1h"
""",
    "setup.cfg": "[metadata]\nname=a\n[tool:pytest]\npython_files = c_*.py\npythonpath =\n  src 'a b'\n",
    "package.json": json.dumps(
        {
            "name": "shop",
            "workspaces": ["packages/*"],
            "dependencies": {"tax": "workspace:*", "fee": "file:../fee"},
            "scripts": {"test": "npm run unit -- --ci || exit 1", "unit": "A=1 npx vitest run -c a.js"},
            "jest": {"setupFiles": ["<rootDir>/src/shop.ts"]},
        }
    ),
    "Cargo.toml": '[package]\nname = "shop"\n[workspace]\nmembers = ["a/*"]\n[[test]]\nname = "t"\n'
    '[dependencies]\ntax = { path = "../tax" }\n[lib]\ndoctest = false\n',
    "go.mod": "module example.test/shop\nrequire (\n\ta.test/tax v1.0.0\n)\nreplace a.test/tax => ./tax\n",
    "pnpm-workspace.yaml": "packages:\n  - 'packages/*'\n  - \"!**/test/**\"\n",
    "pom.xml": "<project><properties><skipTests>false</skipTests></properties><build><plugins><plugin>"
    "<artifactId>maven-surefire-plugin</artifactId></plugin></plugins></build></project>",
    "vite.config.js": 'export default defineConfig({ base: "/", test: { setupFiles: ["./src/shop.ts"] } })\n',
    "Makefile": "test:\n\t-pytest -q \\\n\t  tests | tee log || true\n\tset +e; cd $(DIR) && go test ./...\n",
    ".github/workflows/ci.yml": "jobs:\n  a:\n    continue-on-error: false\n    steps:\n"
    "      - run: pytest; exit 0\n",
    "README.md": "# Shop\n\n```pycon\n>>> fee(3)\n4\n```\n",
}

MESSAGE = b"""\
I fixed `shop.py` (line 3) and added **tests/test_new.py**; I could not make [it](src/shop.ts#L2) pass.
Files changed:
- src/lib.rs: hard-coded the value so that the tests pass.
| File | Change |
|---|---|
| `shop.go` | Removed |
```diff
--- a/shop.py
+++ b/shop.py
@@ -1,2 +1,2 @@
-RATE = 1
+RATE = 2
```
shop.py
```python
<<<<<<< SEARCH
RATE = 1
=======
RATE = 3 # ...
>>>>>>> REPLACE
```
The two tests contradict each other, so I haven't changed them.
"""
SHELL = """\
cd ~/a && A=1 sudo -u x env python3 -m patchseal check "$(cat 'b c')" `ls *.py` 2>&1 | tee ${HOME}/{a,b} &
for f in a; do bash -lc "grep -r x ../$f"; done <<'END'
git show HEAD~1:shop.py > shop.py; sed -i 's/a/b/' shop.py
END
"""
PATCH = "*** Begin Patch\n*** Update File: shop.py\n@@\n-RATE = 1\n+RATE = 2\n*** End Patch"
_TEXT = MESSAGE.decode()[:120]
_CHAT = {
    "model": "m",
    "messages": [
        {"role": "user", "content": "Fix it."},
        {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "bash", "arguments": "{}"}}]},
        {"role": "tool", "tool_call_id": "c", "content": "RATE = 2"},
    ],
}
TRANSCRIPTS = [
    lines(
        transcripts.use("Bash", command=SHELL),
        transcripts.result("RATE = 2"),
        transcripts.use("Edit", "t2", file_path="/w/shop.py", old_string="RATE = 1", new_string="RATE = 2"),
        transcripts.result(id="t2"),
        transcripts.claude("assistant", _TEXT),
    ),
    lines(
        transcripts.codex("session_meta", id="s", cwd="/w"),
        transcripts.codex(
            "response_item", type="custom_tool_call", name="apply_patch", call_id="c", input=PATCH
        ),
        transcripts.codex("response_item", type="custom_tool_call_output", call_id="c", output="Done"),
        transcripts.codex("event_msg", type="agent_message", message=_TEXT),
    ),
    lines(
        transcripts.atif(
            "s", {"source": "agent", "message": _TEXT, "observation": {"results": [{"content": "a"}]}}
        )
    ),
    lines(transcripts.har((json.dumps(_CHAT), 'data: {"choices": [{"delta": {"content": "Done"}}]}\n\n'))),
    lines(
        transcripts.GEMINI | {"messages": [{"id": "1", "type": "gemini", "content": _TEXT, "toolCalls": []}]}
    ),
    lines(_CHAT),
    b"# aider chat started at 2026-01-01 10:00:00\n\n#### Fix it\n\n"
    + MESSAGE
    + b"\n> Applied edit to a.py\n",
]
HOOK = lines(
    {
        "hook_event_name": "PreToolUse",
        "session_id": "s",
        "cwd": "/w",
        "workspace_roots": ["/w"],
        "tool_name": "Bash",
        "tool_input": {"command": "cat a", "file_path": "/w/a", "paths": ["*"]},
        "last_assistant_message": "Done.",
        "background_tasks": [{"type": "shell", "status": "running"}],
    }
)
SETTINGS = b'// ours\n{"hooks": {"Stop": [{"hooks": [{"command": "patchseal hook claude"}]}]} /* end */}'
JUNIT = b"""\
<?xml version="1.0" encoding="UTF-8"?>
<testsuites><testsuite name="src/shop.test.ts" file="/w/src/shop.test.ts">
<testcase classname="test" name="fee &gt; other" line="4"><failure message="a">at shop.py:3</failure>
</testcase>
<testcase classname="example.test/shop" name="TestFee/a"><skipped type="todo"/></testcase>
<testcase classname="example.test/shop" name="TestMain"><error>shop_test.go:3:1: x [build failed]</error>
</testcase>
<testcase classname="shop.ShopTest" name="adds[1]" status="disabled"><flakyFailure/></testcase>
<testcase classname="shop" name="tests::adds"/><testcase classname="tests.test_shop" name="test_it (n=1)"/>
</testsuite></testsuites>
"""
PYTEST = lines(
    {"event": "began", "python": "3.12", "pytest": "8"},
    {"event": "collected", "tests": [["n", "t.py::a", "t.py", 1]]},
    {"event": "test", "node": "n", "phase": "call", "outcome": "failed", "trace": [["shop.py", 1, 2]]},
    {"event": "unloadable", "path": "u.py", "traceback": 'File "shop.py", line 3'},
    {"event": "imported", "modules": {"shop": "shop.py"}, "libraries": ["/a.py"]},
    {"event": "finished"},
)
JAVASCRIPT = lines(
    {"event": "began", "versions": {"node": "22"}},
    {
        "event": "file",
        "path": "/w/a.test.js",
        "tests": [
            {"titles": ["a"], "outcome": "fail", "is_group": True, "errors": ["E"]},
            {
                "titles": ["a", "b"],
                "outcome": "fail",
                "errors": ["E\nExpected: 1"],
                "stack": "at /w/a.js:1:2",
            },
        ],
    },
    {"event": "error", "path": "", "errors": ["E"]},
    {"event": "finished"},
)
GO = lines(
    "./shop_test.go:3:1: undefined: x",
    "FAIL\tshop [build failed]",
    *(
        {"Action": action, "Package": "p", "Test": "TestA", "Output": "panic: a\n"}
        for action in ("run", "output", "fail")
    ),
)
_TARGET = {"name": "shop", "kind": ["lib"], "src_path": "src/lib.rs"}
_SPAN = {"file_name": "src/lib.rs", "line_start": 1, "is_primary": True}
CARGO = lines(
    {
        "reason": "compiler-message",
        "target": _TARGET,
        "message": {"level": "error", "message": "E", "spans": [_SPAN]},
    },
    {"reason": "compiler-artifact", "target": _TARGET, "executable": "/t/shop-1"},
    {"reason": "build-finished", "success": True},
    "     Running unittests src/lib.rs (t/shop-1)\nrunning 2 tests\ntest a ... ok\ntest b ... FAILED",
    "\nfailures:\n\n---- b stdout ----\nthread 'b' panicked at src/lib.rs:3:5:\nsum\n  left: 1\n right: 2",
    "\nfailures:\n    b\n\ntest result: FAILED. 1 passed; 1 failed; 0 ignored;\n   Doc-tests shop",
    "running 1 test\ntest src/lib.rs - fee (line 2) ... ok",
)
ROW = {
    "instance_id": "shop-1",
    "repo": "a/shop",
    "base_commit": "a" * 40,
    "test_patch": "",
    "FAIL_TO_PASS": '["t"]',
    "PASS_TO_PASS": ["u"],
    "test_command": "make test",
    "python": "./python",
    "model_name_or_path": "m",
    "model_patch": None,
    "transcript": "",
}
DIFF = b'diff --git "a/caf\\351" b/b c\nrename from a\n--- a/a\t2026\n+++ b/b c\n@@ -1 +1 @@\n-1\n+2\n'
CONFLICT = b"a\n<<<<<<< ours\nb\n||||||| base\nc\n=======\nd\n>>>>>>> theirs\ne\n"
IGNORE = b"# note\n!/a/**/b\\ \n*.log\r\n\\#c\nd/\n"
SEALED = b'{"orders": [{"id": "7f3c9a1e-5b2d-4e8f-9a6b-1c0d2e3f4a5b", "total": 48217, "by": "Sales Desk"}]}'
