"""Which test files a change reaches. Each case edits one small project."""

import json

import pytest

from patchseal.judge.affected.choice import Difference, Wishes
from patchseal.judge.affected.imports.go import GoGraph
from patchseal.judge.affected.imports.scripts import ScriptGraph
from patchseal.judge.affected.sources import ReachesEverything
from patchseal.model.outcomes import CaseResult, Run
from patchseal.model.snapshot import Changes
from patchseal.project.roles import classifier

ALL = "all"
SCRIPTS = {
    "package.json": json.dumps({"name": "shop", "dependencies": {"react": "1", "execa": "1"}}),
    "src/rate.ts": "export const rate = 3",
    "src/tax/index.ts": "export * from '../rate.js'",
    "src/name.ts": "import React from 'react'\nimport path from 'node:path'",
    "tax.test.ts": "import {rate} from './src/tax'",
    "name.test.ts": "import './src/name'",
    "README.md": "",
}
RATE, README = {"src/rate.ts": "export const rate = 4"}, {"README.md": "New"}
GO = {
    "go.mod": "module example.com/shop",
    "shop.go": 'package shop\nimport "example.com/shop/rate"',
    "shop_test.go": "package shop",
    "rate/rate.go": "package rate",
    "name/name.go": 'package name\nimport "fmt"',
    "name/a_test.go": "package name",
    "name/b_test.go": "package name",
    "cmd/main.go": 'package main\nimport "example.com/shop"',
    "README.md": "",
}
NAME = {"name/a_test.go", "name/b_test.go"}


def reached(graph, files, edits, *, loaded=(), failed=(), wishes=None):
    before = {path: text.encode() for path, text in files.items()}
    after = {path: text.encode() for path, text in (files | edits).items() if text is not None}
    changes = Changes(
        added=tuple(after.keys() - before.keys()),
        modified=tuple(edits.keys() & before.keys() & after.keys()),
        removed=tuple(before.keys() - after.keys()),
    )
    role_of = classifier()
    tests = (path for path in files if role_of(path) == "test")
    cases = {f"{path}::a": CaseResult("fail" if path in failed else "pass", path) for path in tests}
    run, difference = Run(cases, imported={p: p for p in loaded}), Difference(changes, before, after, role_of)
    try:
        return set(graph(run, difference, "").choose(wishes or Wishes()).whole_files)
    except ReachesEverything:
        return ALL


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        (RATE, {"src/rate.ts", "tax.test.ts"}),
        ({"src/rate.ts": None}, {"src/rate.ts", "tax.test.ts"}),
        ({"src/tax.js": "// It shadows the folder."}, {"src/tax.js", "tax.test.ts"}),
        ({"new.test.ts": ""}, {"new.test.ts"}),
        (README, set()),
        ({"tsconfig.json": "{}"}, ALL),
        ({"src/data.json": "{}"}, ALL),
        ({"src/globals.d.ts": ""}, ALL),
        ({"vitest.config.ts": ""}, ALL),
        ({"eslint.config.js": ""}, {"eslint.config.js"}),
        ({"__mocks__/react.js": ""}, ALL),
    ],
)
def test_a_change_to_scripts(edits, expected):
    assert reached(ScriptGraph, SCRIPTS, edits) == expected


@pytest.mark.parametrize(
    "line",
    [
        "const {rate} = require('./src/rate')",
        "import rate = require('./src/rate')",
        "import type {Rate} from './src/rate'",
        "await import('./src/rate?raw')",
        "await vi.importActual('@/rate')",
        "import {rate} from 'src/rate'",
        "import {rate} from 'shop'",
        "import {rate} from '@some/alias'",
        "import {rate} from './generated/ignored.js'",
        "new Worker(new URL('./src/rate.ts', import.meta.url))",
        "await import(`./src/${name}.ts`)",
        "require(name)",
        "import.meta.glob('./src/*')",
        "import {spawn} from 'node:child_process'",
        "import {execa} from 'execa'",
        "import {readFile} from 'fs/promises'",
        "import App from './App.vue'",
        "import {{{",
        "require('./')",
    ],
)
def test_each_way_for_a_script_to_reach_another(line):
    assert "name.test.ts" in reached(ScriptGraph, SCRIPTS | {"name.test.ts": line, "App.vue": ""}, RATE)


@pytest.mark.parametrize(
    ("files", "loaded"),
    [
        ({"vite.config.ts": "export default {test: {setupFiles: './boot.ts'}}"}, ()),
        ({"jest.config.js": "require('./boot')"}, ()),
        ({"package.json": json.dumps({"scripts": {"test": "node --import ./boot.ts --test"}})}, ()),
        ({}, ("boot.ts",)),
    ],
)
def test_what_a_set_up_file_imports_reaches_every_test(files, loaded):
    project = SCRIPTS | files | {"boot.ts": "import './src/rate'"}

    assert reached(ScriptGraph, project, RATE, loaded=loaded) == ALL
    assert reached(ScriptGraph, project, {"src/name.ts": ""}, loaded=loaded) == {
        "src/name.ts",
        "name.test.ts",
    }


@pytest.mark.parametrize(
    ("text", "runs"), [("../README.md", True), ("*.md", True), ("LICENSE", False), ("*", False)]
)
def test_a_document_reaches_the_tests_that_may_read_it(text, runs):
    reader = {"name.test.ts": f"import fs from 'fs'\nfs.read('{text}')"}

    assert reached(ScriptGraph, SCRIPTS | reader, README) == ({"name.test.ts"} if runs else set())


def test_failures_and_wishes_run_again():
    assert "name.test.ts" in reached(ScriptGraph, SCRIPTS, RATE, failed=["name.test.ts"])
    assert reached(ScriptGraph, SCRIPTS, README, wishes=Wishes(["name.test.ts"])) == {"name.test.ts"}
    assert reached(ScriptGraph, SCRIPTS, README, wishes=Wishes((), {"tax.*": ["*.md"]})) == {"tax.test.ts"}


@pytest.mark.parametrize(
    ("files", "edits", "expected"),
    [
        (
            {},
            {"rate/more.go": "package rate"},
            {"rate/rate.go", "rate/more.go", "shop_test.go", "cmd/main.go"},
        ),
        ({}, {"name/name.go": None}, NAME),
        ({}, {"name/a_test.go": "package name_test"}, NAME),
        ({}, {"cmd/main.go": "package main"}, {"cmd/main.go"}),
        ({"name/a_test.go": 'package name\nimport "os/exec"'}, {"cmd/main.go": ""}, {"cmd/main.go", *NAME}),
        ({}, README, set()),
        (
            {"shop.go": "package shop\n//go:embed README.md\nvar s string"},
            README,
            {"shop_test.go", "cmd/main.go"},
        ),
        ({"name/a_test.go": 'package name\nvar f = "../README.md"'}, README, NAME),
        ({}, {"name/testdata/a.go": ""}, ALL),
        ({}, {"go.mod": "module other"}, ALL),
    ],
)
def test_a_change_to_go(files, edits, expected):
    assert reached(GoGraph, GO | files, edits) == expected
