import pytest
from hypothesis import given
from hypothesis import strategies as st

from patchseal.project.manifests import dependents_of

NPM = '{"name": "@shop/core"}'
CRATE = '[package]\nname = "shop_core"\n'
PYTHON = '[project]\nname = "Shop.Core"\n'


def dependents(files):
    found = dependents_of({path: text.encode() for path, text in files.items()}, {"", "core", "app"})
    return {folder: users for folder, users in found.items() if users}


@pytest.mark.parametrize(
    ("name", "core", "app"),
    [
        ("package.json", NPM, '{"dependencies": {"@shop/core": "workspace:^"}}'),
        ("package.json", NPM, '\ufeff{"devDependencies": {"@shop/core": "*"}}'),
        ("package.json", NPM, '{"peerDependencies": {"base": "workspace:@shop/core@*"}}'),
        ("package.json", "{}", '{"dependencies": {"base": "file:../core"}}'),
        ("pyproject.toml", PYTHON, '[project]\ndependencies = ["shop-core[all]>=1"]\n'),
        ("pyproject.toml", PYTHON, '[dependency-groups]\ndev = ["shop_core"]\n'),
        ("pyproject.toml", "", '[tool.uv.sources]\nbase = { path = "../core" }\n'),
        ("Cargo.toml", CRATE, '[dev-dependencies]\nbase = { path = "../core" }\n'),
        ("Cargo.toml", CRATE, "[target.'cfg(unix)'.dependencies]\nshop-core.workspace = true\n"),
        ("go.mod", "module example.com/core\n", "module example.com/app\nrequire example.com/core v0.0.0\n"),
    ],
)
def test_a_dependency_as_each_tool_writes_it(name, core, app):
    assert dependents({f"core/{name}": core, f"app/{name}": app}) == {"core": {"app"}}


def test_a_cargo_workspace_can_rename_a_member():
    root = '[workspace.dependencies]\nbase = { path = "core", package = "shop_core" }\n'
    files = {
        "Cargo.toml": root,
        "core/Cargo.toml": CRATE,
        "app/Cargo.toml": "[dependencies]\nbase.workspace = true\n",
    }
    assert dependents(files) == {"core": {"app"}}


def test_a_mention_is_no_dependency_and_neither_is_another_languages_namesake():
    files = {"core/package.json": NPM, "app/package.json": '{"description": "@shop/core"}'}
    assert dependents(files | {"app/pyproject.toml": '[project]\ndependencies = ["@shop/core"]\n'}) == {}


@given(st.sampled_from(["package.json", "pyproject.toml", "Cargo.toml", "go.mod"]), st.binary())
def test_a_damaged_manifest_names_nothing(name, data):
    assert not any(dependents_of({f"app/{name}": data}, {"app"}).values())
