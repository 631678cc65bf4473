import pytest

from patchseal.project.roles import classifier


@pytest.mark.parametrize(
    ("role", "paths"),
    [
        ("source", ["calc.py", "src/pkg/testing/tools.py", "requirements.txt", "contest.py", "latest/x.py"]),
        (
            "test",
            [
                "pkg/test_calc.py",
                "check_calc.py",
                "pkg/tests.py",
                "calc_test.go",
                "src/calc.spec.ts",
                "test/TaxTest.java",
            ],
        ),
        (
            "harness",
            [
                "conftest.py",
                "pkg/tests/data/a.md",
                "pytest.ini",
                ".env.test",
                "vitest.config.ts",
                "spec/deep/a.json",
            ],
        ),
        ("split", ["pyproject.toml", "web/package.json"]),
        ("docs", ["README.md", "docs/conf.py", "LICENSE"]),
        ("policy", ["patchseal.toml", ".claude/settings.local.json"]),
        ("meta", [".gitignore", ".github/workflows/test.yml"]),
    ],
)
def test_roles(role, paths):
    role_of = classifier(["spec\\**", "**/check_*.py"])
    assert {path: role_of(path) for path in paths} == dict.fromkeys(paths, role)
