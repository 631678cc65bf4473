"""The same small project for each runner. Its `command` is one that writes JUnit XML, as a user may set."""

import json
import os
import pwd
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from tests.support.programs import missing, need
from tests.support.project import write_files

TOOLS = Path(__file__).resolve().parents[2] / ".tools"
REAL_HOME = Path(pwd.getpwuid(os.getuid()).pw_dir)
SUREFIRE = ".m2/repository/org/apache/maven/surefire/surefire-junit-platform/3.2.5"
POM = """\
<project><modelVersion>4.0.0</modelVersion><groupId>example</groupId><artifactId>calc</artifactId>
  <version>1</version>
  <properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target>
  </properties>
  <dependencies><dependency><groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter</artifactId>
  <version>5.10.2</version></dependency></dependencies>
  <build><plugins>
    <plugin><artifactId>maven-resources-plugin</artifactId><version>3.3.1</version></plugin>
    <plugin><artifactId>maven-compiler-plugin</artifactId><version>3.13.0</version></plugin>
    <plugin><artifactId>maven-surefire-plugin</artifactId><version>3.2.5</version></plugin>
  </plugins></build>
</project>
"""
needs_maven = pytest.mark.skipif(
    not (shutil.which("mvn") and (REAL_HOME / SUREFIRE).is_dir()),
    reason="needs Maven with Surefire 3.2.5 for JUnit 5 in the local repository",
)


def need_package(name):
    """The folder of an npm package that .ci/tools installs."""
    folder = TOOLS / "node_modules" / name
    return folder if folder.is_dir() else missing(f"{name} is not installed; run .ci/tools")


@pytest.fixture
def tools(monkeypatch, tmp_path_factory):
    """Puts the programs of .ci/tools on PATH, and shares Go's build cache among the tests."""
    monkeypatch.setenv("PATH", f"{TOOLS / 'bin'}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("GOCACHE", str(tmp_path_factory.getbasetemp() / "go-cache"))
    monkeypatch.setenv("GOFLAGS", "-vet=off")
    monkeypatch.setenv("RUSTUP_HOME", os.environ.get("RUSTUP_HOME", str(REAL_HOME / ".rustup")))
    monkeypatch.setenv("MAVEN_OPTS", "-XX:TieredStopAtLevel=1")
    monkeypatch.setenv("npm_config_update_notifier", "false")


def install_packages(project, *names):
    """A real node_modules folder, whose packages are links to the installed ones."""
    folder = project.root / "node_modules"
    (folder / ".bin").mkdir(parents=True)
    for name in names:
        (folder / name).symlink_to(need_package(name))
        if (program := TOOLS / "node_modules/.bin" / name).exists():
            (folder / ".bin" / name).symlink_to(program)


def files_in(folder):
    """Everything below a work tree but .git, with the bytes of its files."""
    paths = (path for path in Path(folder).rglob("*") if ".git" not in path.parts)
    return {path: path.read_bytes() if path.is_file() else None for path in paths}


def config(*command):
    return f"[tests]\ncommand = {json.dumps(command)}\n"


@dataclass(frozen=True)
class Language:
    command: tuple
    programs: tuple
    source_path: str
    source: str
    test_path: str
    sealed_path: str
    header: str
    template: str
    skipping: tuple
    prefix: str
    """Of every test's id."""
    other_files: dict
    packages: tuple = ()
    footer: str = ""
    double: str = "double"

    def test(self, name, call, expected):
        return self.template.replace("NAME", name).replace("CALL", call).replace("EXPECTED", str(expected))

    @property
    def adds(self):
        return self.test("TestAdds", "add(2, 3)", 5)

    @property
    def doubles(self):
        return self.test("TestDoubles", f"{self.double}(4)", 8)

    @property
    def fix(self):
        return {self.source_path: self.source.replace("a - b", "a + b")}

    def suite(self, *tests):
        return {self.test_path: self.header + "".join(tests) + self.footer}

    def skipped(self, test):
        return test.replace(*self.skipping, 1)

    def native(self, make_project, files=None):
        """With no configuration."""
        return self.create(make_project, files, configured=False)

    def create(self, make_project, files=None, *, configured=True):
        for program in self.programs:
            need(program)
        own = {self.source_path: self.source, **self.suite(self.adds, self.doubles), **self.other_files}
        own |= {"patchseal.toml": config(*self.command)} if configured else {}
        project = make_project(own | (files or {}))
        if self.packages:
            install_packages(project, *self.packages)
        return project


_JAVASCRIPT = {
    "programs": ("node",),
    "source_path": "calc.js",
    "source": "export const add = (a, b) => a - b\nexport const double = (a) => 2 * a\n",
    "test_path": "calc.test.js",
    "sealed_path": "hidden.test.js",
    "skipping": ("test(", "test.skip("),
    "prefix": "calc.test.js::",
    "other_files": {"package.json": '{"type": "module"}\n', ".gitignore": "node_modules/\n"},
}
_EXPECT = "\ntest('NAME', () => {\n  expect(CALL).toBe(EXPECTED)\n})\n"
VITEST = Language(
    command=("node_modules/.bin/vitest", "run", "--pool=threads", "--reporter=junit", "--outputFile={junit}"),
    header="import {beforeAll, describe, expect, test} from 'vitest'\n"
    "import {add, double} from './calc.js'\n",
    template=_EXPECT,
    packages=("vitest",),
    **_JAVASCRIPT,
)
JEST = Language(
    command=(),
    header="const {add, double} = require('./calc.js')\n",
    template=_EXPECT,
    packages=("jest", "jest-junit"),
    **_JAVASCRIPT
    | {
        "source": "exports.add = (a, b) => a - b\nexports.double = (a) => 2 * a\n",
        "other_files": {"package.json": '{"jest": {"transform": {}}}\n', ".gitignore": "node_modules/\n"},
    },
)
NODE = Language(
    command=(
        *("node", "--test", "--test-reporter=spec", "--test-reporter-destination=stdout"),
        *("--test-reporter=junit", "--test-reporter-destination={junit}"),
    ),
    header="import assert from 'node:assert'\nimport {describe, test} from 'node:test'\n"
    "import {add, double} from './calc.js'\n",
    template="\ntest('NAME', () => {\n  assert.equal(CALL, EXPECTED)\n})\n",
    **_JAVASCRIPT,
)
GO = Language(
    command=("gotestsum", "--junitfile={junit}", "--", "./..."),
    programs=("go", "gotestsum"),
    source_path="calc.go",
    source="package calc\n\nfunc add(a, b int) int { return a - b }\n\n"
    "func double(a int) int { return 2 * a }\n",
    test_path="calc_test.go",
    sealed_path="hidden_test.go",
    header='package calc\n\nimport "testing"\n',
    template="\nfunc NAME(t *testing.T) {\n\tif got := CALL; got != EXPECTED {\n"
    '\t\tt.Errorf("got %d", got)\n\t}\n}\n',
    skipping=("{\n", '{\n\tt.Skip("later")\n'),
    prefix="example.com/calc::",
    other_files={"go.mod": "module example.com/calc\n\ngo 1.19\n"},
)
RUST = Language(
    command=(),
    programs=("cargo",),
    source_path="src/lib.rs",
    source="pub fn add(a: i32, b: i32) -> i32 { a - b }\npub fn double(a: i32) -> i32 { 2 * a }\n",
    test_path="tests/sums.rs",
    sealed_path="tests/hidden.rs",
    header="#![allow(non_snake_case, unused_imports)]\nuse calc::*;\n",
    template="\n#[test]\nfn NAME() {\n    assert_eq!(CALL, EXPECTED);\n}\n",
    skipping=("#[test]\n", "#[test]\n#[ignore]\n"),
    prefix="calc::sums::",
    other_files={
        "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
        ".gitignore": "/target/\n",
    },
)
NEXTEST = replace(
    RUST,
    programs=("cargo", "cargo-nextest"),
    other_files=RUST.other_files | {"patchseal.toml": '[tests]\nrunner = "nextest"\n'},
)
JAVA = Language(
    command=(),
    programs=(),
    source_path="src/main/java/sums/Calc.java",
    source="package sums;\n\nclass Calc {\n    static int add(int a, int b) { return a - b; }\n"
    "    static int twice(int a) { return 2 * a; }\n}\n",
    test_path="src/test/java/sums/CalcTest.java",
    sealed_path="src/test/java/sums/HiddenTest.java",
    header="package sums;\n\nimport static sums.Calc.*;\n"
    "import org.junit.jupiter.api.*;\n\nclass CalcTest {\n",
    footer="}\n",
    template="\n    @Test\n    void NAME() {\n        Assertions.assertEquals(EXPECTED, CALL);\n    }\n",
    skipping=("@Test", "@Disabled @Test"),
    prefix="sums.CalcTest::",
    other_files={"pom.xml": POM, ".mvn/maven.config": "--offline", ".gitignore": "target/\n"},
    double="twice",
)
_PYTHON = {
    "command": (),
    "programs": (),
    "source_path": "calc.py",
    "source": "def add(a, b):\n    return a - b\n\n\ndef double(a):\n    return 2 * a\n",
    "test_path": "tests/test_calc.py",
    "sealed_path": "tests/test_hidden.py",
    "template": "\n    def test_NAME(self):\n        self.assertEqual(CALL, EXPECTED)\n",
    "skipping": ("    def ", "    @unittest.skip('later')\n    def "),
    "prefix": "tests/test_calc.py::Sums::test_",
}
_CASE = "import unittest\n{}from calc import add, double\n\n\nclass Sums({}):\n    maxDiff = None\n"
UNITTEST = Language(header=_CASE.format("", "unittest.TestCase"), other_files={}, **_PYTHON)
PYTEST = Language(header=UNITTEST.header, other_files={"pytest.ini": "[pytest]\n"}, **_PYTHON)
DJANGO = Language(
    header=_CASE.format("from django.test import TestCase\n", "TestCase"),
    other_files={
        "manage.py": "import os\nfrom django.core.management import execute_from_command_line\n\n"
        "os.environ['DJANGO_SETTINGS_MODULE'] = 'settings'\nexecute_from_command_line()\n",
        "settings.py": "DATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3', 'NAME': 'db'}}\n",
        "tests/__init__.py": "",
    },
    **_PYTHON,
)
NATIVE = {
    "pytest": PYTEST,
    "unittest": UNITTEST,
    "django": DJANGO,
    "vitest": VITEST,
    "jest": JEST,
    "node": NODE,
    "go": GO,
    "cargo": RUST,
    "nextest": NEXTEST,
}


def certified(project, sealed, edits, tmp_path, task="change"):
    write_files(tmp_path, {f"holdouts/{name}": text for name, text in sealed.items()} | {"said.md": "Done."})
    project.ok("seal", tmp_path / "holdouts")
    project.ok("start", "--task", task)
    project.write(edits)
    return project.run("certify", "--bundle", tmp_path / "said.md")
