import pytest

from patchseal.project.sections import combined, sections

FORMS = {
    "pyproject.toml": 'project.version = "{}"\ntool.a.b = 1\n[tool.pytest.ini_options]\naddopts = "{}"\n',
    "setup.cfg": "[metadata]\nversion = {}\n\n[tool:pytest]\naddopts =\n    {} 100%\n",
    "package.json": '{{"scripts": {{"build": "{}", "test": "{}"}}}}',
}


@pytest.mark.parametrize("name", FORMS)
def test_one_versions_source_with_the_others_harness(name):
    def version(source, harness):
        return FORMS[name].format(source, harness).encode()

    assert sections(name, combined(name, version(2, "new"), version(1, "old"))) == sections(
        name, version(2, "old")
    )
    assert combined(name, version(2, "same"), version(1, "same")) == version(2, "same")
    assert combined(name, version(1, "new"), version(1, "old")) == version(1, "old")
    assert sections(name, combined(name, version(2, "new"), None)).harness == {}


@pytest.mark.parametrize("name", FORMS)
def test_a_broken_file_is_source(name):
    assert combined(name, b"[broken", FORMS[name].format(1, 2).encode()) == b"[broken"
