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
MANIFEST_AND_REPORT = lines(
    {"sealed": ["sealed.json"], "prompt": ["./prompt.json"], "properties": ["p.a"], "predicates": "p.py"},
    {
        "results": [{"property": "p.a", "cohort": "sealed", "status": "pass", "fixture": "sealed.json"}],
        "flake_note": {"property": "p.a", "cohort": "sealed", "fixture_digest": "a", "observation": "b"},
    },
)
ERRORS = b"""\
FileNotFoundError: [Errno 2] No such file or directory: '/a/b'
ModuleNotFoundError: No module named 'tax.rates'; ConnectionRefusedError: [Errno 111]
NameError: name 'vat' is not defined
"""
REQUESTS = [
    b"/?q=calc+%C3%A9&project=shop&state=blocked&code=failing-test-silenced&page=2",
    b"/live?page=1&mark=9.1",
    b"/next?after=TASK",
    b"/charts?days=7&project=shop&agent=claude",
    b"/tasks/TASK?attempt=1&since=last&page=1&refused=a",
    b"/tasks/TASK/files?q=finding",
    b"/tasks/TASK/live?mark=1",
    b"/tasks/TASK/waive\ncsrf=CSRF&input=INPUT&code=failing-test-silenced&reason=It+was+wrong%21",
    b"/tasks/TASK/dismiss\ncsrf=CSRF&seen=9",
    b"/plans/PLAN?page=1",
    b"/plans/PLAN/live?mark=1",
    b"/plans/PLAN/files?q=calc",
    b"/plans/PLAN/approve\ncsrf=CSRF&binding=PLAN&seen=9&reason=Read",
    b"/plans/PLAN/decline\ncsrf=CSRF&binding=PLAN&seen=9&reason=No",
    b"/static/base.css",
    b"/login?token=a",
]
SCRIPTS = "a.txt\n\u05e9\u05b8\u05dc, 1 \u0645\u200c\u062e \u3000\u8acb \U0001f468\u200d\U0001f469\n".encode()
BODIES = [
    lines(_CHAT | {"tools": [{"name": "bash"}, 1], "input": []}),
    lines({"candidates": [{"content": {"parts": [{"text": _TEXT}, {"functionCall": {"name": "a"}}]}}]}),
    b"".join(
        b"event: e\ndata: %s\n" % lines(each)
        for each in (
            {"choices": [{"delta": {"tool_calls": [{"index": 0, "function": {"arguments": "{"}}]}}]},
            {"index": 1, "content_block": {"type": "tool_use", "id": "c", "name": "Bash"}},
            {"index": 1, "delta": {"text": "Done", "partial_json": '{"command": "ls"}'}},
            {"type": "response.output_item.done", "item": {"type": "function_call", "arguments": "{}"}},
        )
    ),
]
CODEX_SETTINGS = b"""\
model_providers.own.base_url="http://[::1]:1/v1?a=b"
profile = "work"
model_provider = "own"
profiles = { work = { model_provider = "own" } }
[model_providers.own]
base_url = "https://model.test/v1"
"""
TEST = "tests/test_shop.py::test_it"
_MARKS = ["m:shop.py", "e:shop.py", "f:shop.py:fee", "c:tests/test_shop.py", "r:README.md", "k:f:shop.py:fee"]
FOOTPRINTS = lines(
    {
        "marks": [*_MARKS, "o:shop.py//a", "d:src", "i:tax", "s:cart"],
        "sets": [[0, 1, 8], [2, 4, 5, 6, 7, 9], [3]],
        "tests": {TEST: 1},
        "scopes": {"m:shop.py": 0, "c:tests/test_shop.py": 2, "s:cart": 0},
    }
)
_CALL = {"call": "fee(1047)", "before": "3", "after": "252.0", "test": TEST, "is_entry": True}
_PIN = {"path": "shop.py", "line": 9, "kind": "equal", "subject": "n", "value": 1047, "otherwise": "3"}
_NEAR = [{"call": f"fee({n})", "before": n, "after": n, "place": 0, "keeps": [False]} for n in "456"]
EXPERIMENT = [
    {"event": "python", "executable": "python", "path": ["/w"]},
    {"event": "call", "function": 0, "test": TEST, "is_entry": True, "data": "AA=="},
    {"event": "reached", "function": 0, "test": TEST},
    {"event": "uncopied", "function": 0, "reason": "a file"},
    {"event": "caught", "handler": 0, "test": TEST, "error": "KeyError", "message": "x", "is_staged": False},
    {"event": "difference", "aspect": "result", "name": "fee", "functions": [0]} | _CALL,
    {"event": "survey", "function": 0, "value": 252.0, "inputs": [1047], "idle": [["shop.py", 9]]}
    | {"pins": [_PIN | {"ending": "returned", "tested": [1047], "untested": []}], "neighbours": _NEAR}
    | _CALL,
    {"event": "finished", "compared": {"0": 4}, "problems": {"0": "it is slow"}, "calls": 4},
]
COMMIT = b"""\
tree TREE
parent PARENT
author Developer <developer@example.com> 1767225600 +0100
committer Sales Desk <sales@example.com> 1767225600 -0000
encoding ISO-8859-1

Fix the fee

More.
"""
REFLOG = b"".join(
    b"PARENT COMMIT Developer <developer@example.com> 4102444800 +0000\t%s\n" % action
    for action in (b"checkout: moving from main to a", b"commit (amend): Fix", b"pull: forced-update")
)
