"""Each case is a tree, and the role that its evidence gives to the first of its files."""

import json

import pytest

from patchseal.project.roles import classifier
from patchseal.project.usage.corrections import knowing_usage


def role_of_first(files, patched=None):
    before = {path: text.encode() for path, text in files.items()}
    after = before | {path: text.encode() for path, text in (patched or {}).items()}
    path = next(iter(files))
    return knowing_usage(classifier(), [path], before, after)(path)


def package(**fields):
    return {"package.json": json.dumps(fields)}


def script_test(body, module="check"):
    imports = f"import {{add}} from './calc.js'\nimport {{same, SUM}} from './{module}.js'\n"
    return {
        "calc.js": "export const add = (a, b) => a - b",
        "calc.test.js": f"{imports}test('a', () => {body})",
    }


SAME = "export const same = (a, b) => { if (a !== b) throw Error() }\nexport const SUM = 5"
CHECKED = script_test("same(add(2, 3), 5)")
COMPARED = script_test("assert.equal(add(2, 3), SUM)")
PY_SAME = "def same(a, b):\n    assert a == b\n"
PY_TEST = "from calc import add\nfrom %s import same\ndef test_a():\n    same(add(2, 3), 5)\n"
GO_SAME = 'package %s\nimport "testing"\nfunc %s(t *testing.T) { t.Fail() }\n'
GO_TEST = {
    "calc_test.go": 'package calc\nimport "m/kit"\nfunc TestA(t *T) { same(t) }\n',
    "go.mod": "module m",
}
KIT = {"kit/src/lib.rs": "pub fn same() {}", "kit/Cargo.toml": '[package]\nname = "kit"\npublish = false'}

TESTS = {
    "spec.js": {"spec.js": "it('adds', () => {})"},
    "a script that node runs": {"calc-test.js": "import assert from 'node:assert'"},
    "an oddly named test": {"checks/a.js": "import {test} from 'vitest'\ntest('adds', () => {})"},
    "test.py": {"test.py": "class A(TestCase):\n    def test_a(self): pass"},
    "a module for tests": {"src/checks.rs": "", "src/lib.rs": "#[cfg(test)]\nmod checks;"},
    "below one": {"src/a/b.rs": "", "src/a/mod.rs": "mod b;", "src/lib.rs": "#[cfg(test)] mod a;"},
    "one with a path": {"src/x.rs": "", "src/lib.rs": '#[cfg(test)]\n#[path = "x.rs"]\nmod tests;'},
    "a test target": {"it/a.rs": "", "Cargo.toml": '[[test]]\nname = "a"\npath = "./it/a.rs"'},
}
HARNESS = {
    "a set-up file": {"boot.ts": "", "vite.config.ts": "export default {test: {setupFiles: [`./boot`]}}"},
    "a preloaded file": {"boot.js": ""} | package(scripts={"test": "node --import=./boot.js --test"}),
    "a transform": {"tr.js": ""} | package(jest={"transform": {"js$": ["<rootDir>/tr.js", {}]}}),
    "a mapped stand-in": {"fake.js": "", "jest.config.js": "exports.moduleNameMapper = {a: './fake.js'}"},
    "what settings import": {"shared.js": "", "vitest.config.js": "import shared from './shared.js'"},
    "a helper by name": {"testUtils.js": SAME} | script_test("same(add(2, 3))", "testUtils"),
    "a helper that checks": {"check.js": SAME} | CHECKED,
    "a helper's helper": {"deep.js": "exports.f = (a) => expect(a).toBe(1)"}
    | {"check.js": f"import './deep.js'\n{SAME}"}
    | CHECKED,
    "what is not offered": {"check.js": SAME} | COMPARED | package(main="calc.js"),
    "a Python helper": {"checks.py": PY_SAME, "test_a.py": PY_TEST % "checks"},
    "one in a package": {"a/testing.py": PY_SAME, "a/__init__.py": "", "test_b.py": PY_TEST % "a.testing"},
    "Django's runner": {"shop/run.py": "class R(DiscoverRunner): pass", "s.py": "TEST_RUNNER = 'shop.run.R'"},
    "a Go helper": {"helpers.go": GO_SAME % ("calc", "same")} | GO_TEST,
    "a Go package": {"kit/kit.go": GO_SAME % ("kit", "Same")} | GO_TEST,
    "a crate for tests": KIT | {"Cargo.toml": '[dev-dependencies]\nkit = {path = "kit"}'},
    "expected values": {"cases.json": "", "a.test.js": "import cases from './cases.json'"},
    "a Django fixture": {"shop/fixtures/items.json": "", "shop/tests.py": "fixtures = ['items']"},
    "text in a Rust test": {"src/expected.txt": ""}
    | {"src/lib.rs": '#[test]\nfn a() { include_str!("expected.txt"); }'},
    "a helper that a script borrows": {"test/kit.js": "", "bench.js": "import './test/kit.js'"},
    "tests in a package": {"a/tests/kit.py": "", "a/b.py": "from a.tools import kit"},
}
SOURCE = {
    "the subject": {"calc.js": ""} | CHECKED,
    "a published helper": {"check.js": SAME} | CHECKED | package(exports={"./check": "./dist/check.js"}),
    "a helper that source uses": {"check.js": SAME, "cli.js": "import './check.js'"} | CHECKED,
    "a validator": {"check.js": SAME, "b.test.js": "import './check'\nit('b', () => assert.throws(same))"}
    | CHECKED,
    "with nothing said to be offered": {"check.js": SAME} | COMPARED,
    "a second subject": {"check.js": SAME} | script_test("assert.ok(same(1, 1))") | package(main="calc.js"),
    "an alias to source": {"src/a.js": "", "vite.config.js": "export default {alias: {a: './src/a.js'}}"},
    "a comment in settings": {"boot.js": "", "vitest.config.js": "// setupFiles: ['./boot.js']"},
    "a Python subject": {"checks.py": PY_SAME, "test_checks.py": PY_TEST % "checks"},
    "a Python helper that ships": {"checks.py": PY_SAME, "test_a.py": PY_TEST % "checks"}
    | {"cli.py": "import checks"},
    "a Go helper that ships": {"helpers.go": GO_SAME % ("calc", "same"), "a.go": "var _ = same"} | GO_TEST,
    "a Go library for tests": {"kit/kit.go": GO_SAME % ("kit", "Same"), "kit/a_test.go": ""} | GO_TEST,
    "a private Go function": {"calc.go": "package calc\nfunc same() {}"} | GO_TEST,
    "a crate that ships": KIT | {"Cargo.toml": '[dependencies]\nkit = {path = "kit"}'},
    "data under test": {"rates.json": "", "a.test.js": "import rates from './rates.json'"},
    "data that source reads": {"cases.json": "", "a.test.js": "'cases.json'", "a.js": "'cases.json'"},
    "ab_test.py": {"ab_test.py": "", "cli.py": "import ab_test"},
    "a command named test": {"src/commands/test/run.js": "", "src/cli.js": "import './commands/test/run.js'"},
    "a package named test": {"shop/test/client.py": "", "shop/cli.py": "from shop.test import client"},
    "a Go package named test": {"cmd/test/run.go": "", "main.go": 'package main\nimport "m/cmd/test"'},
    "a Rust module named test": {"src/test/run.rs": "", "src/test/mod.rs": "mod run;"}
    | {"src/lib.rs": "mod test;"},
}


@pytest.mark.parametrize(
    ("role", "files"),
    [
        pytest.param(role, files, id=f"{role}: {name}")
        for role, cases in (("test", TESTS), ("harness", HARNESS), ("source", SOURCE))
        for name, files in cases.items()
    ],
)
def test_evidence_gives_a_file_its_role(role, files):
    assert role_of_first(files) == role


def test_a_patch_cannot_move_a_file_to_the_source_side():
    patched = {"cli.js": "import './check.js'"} | package(main="check.js")

    assert role_of_first({"check.js": SAME} | CHECKED, patched) == "harness"


def test_a_long_chain_and_a_circle_of_imports_end():
    chain = {f"m{number}.js": f"import './m{(number - 1) % 2000}.js'" for number in range(2000)}

    assert role_of_first(chain) == "source"
