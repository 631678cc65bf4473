"""The trial under other runners than pytest."""

import json
import subprocess
import zipfile

import pytest

from tests.support.holdouts import Sealer
from tests.support.languages import GO, NODE, VITEST, config, tools  # noqa: F401
from tests.support.project import write_files

pytestmark = pytest.mark.usefixtures("tools", "sandbox")


def counts(answer):
    return [answer["trial"][key] for key in ("failed_on_baseline", "passed_on_baseline", "unusable")]


@pytest.mark.parametrize(
    ("language", "command"),
    [
        (NODE, ["node", "--test", "calc.test.js"]),
        (VITEST, ["vitest", "run", "calc.test.js"]),
        (GO, ["go", "test", "."]),
    ],
    ids=["node", "vitest", "go"],
)
def test_a_name_to_come_fails_and_bad_syntax_is_unusable(language, command, make_project):
    project = language.native(make_project, {"patchseal.toml": config(*command)})
    calls = {"Sum": "add(811, 96)", "New": "triple(1)", "Typo": "add(1,, 2"}
    files = {
        language.sealed_path.replace("hidden", name.lower()): language.header
        + language.test(f"Test{name}", call, 907)
        for name, call in calls.items()
    }
    answer = Sealer(project).seal(files)
    assert counts(answer) == [2, 0, 1], answer.out
    assert "does not compile" in answer["warnings"][0]


def test_gos_module_cache_is_found_wherever_it_lies(make_project, tmp_path, monkeypatch):
    versions, manifest = tmp_path / "proxy/example.com/seven/@v", "module example.com/seven\n"
    write_files(versions, {"v1.0.0.mod": manifest, "v1.0.0.info": json.dumps({"Version": "v1.0.0"})})
    with zipfile.ZipFile(versions / "v1.0.0.zip", "w") as module:
        module.writestr("example.com/seven@v1.0.0/go.mod", manifest)
        module.writestr("example.com/seven@v1.0.0/seven.go", "package seven\n\nconst Seven = 7\n")
    monkeypatch.setenv("GOPROXY", (tmp_path / "proxy").as_uri())
    monkeypatch.setenv("GOSUMDB", "off")
    monkeypatch.setenv("GOFLAGS", "-vet=off -modcacherw")
    monkeypatch.setenv("GOMODCACHE", str(tmp_path / "modules"))
    project = GO.native(make_project, {"uses.go": 'package calc\n\nimport _ "example.com/seven"\n'})
    subprocess.run(
        ["go", "get", "example.com/seven@v1.0.0"], cwd=project.root, check=True, capture_output=True
    )
    sealer, files = Sealer(project), {GO.sealed_path: GO.header + GO.test("TestSum", "add(811, 96)", 715)}
    assert counts(sealer.seal(files)) == [0, 1, 0]

    monkeypatch.setenv("GOMODCACHE", str(tmp_path / "empty"))
    answer = sealer.seal({})
    assert (counts(answer), "not downloaded" in answer["warnings"][0]) == ([0, 0, 1], True), answer.out
