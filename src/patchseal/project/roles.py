"""Which side of the table a file is on, from its path alone."""

import functools
import re
from collections.abc import Callable, Sequence

from patchseal.model.patch import Role
from patchseal.model.paths import prefix_of

SPLIT_FILES = frozenset(
    {"pyproject.toml", "setup.cfg", "tox.ini", "package.json", "Cargo.toml", "pom.xml"}
    | {f"vite.config.{ending}" for ending in ("js", "mjs", "cjs", "ts", "mts", "cts")}
)

TASK_FILES = {
    "make": ("Makefile", "GNUmakefile", "makefile"),
    "just": ("justfile", "Justfile"),
    "task": ("Taskfile.yml",),
}
"""Each task runner with the files that it reads."""
JAVASCRIPT = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx")
RUNNER_SETTINGS = re.compile(
    r"\.?pytest\.(ini|toml)|\.coveragerc|noxfile\.py|tox\.toml|\.mocharc\.\w+|\.rspec|nextest\.toml"
    r"|phpunit\.xml(\.dist)?|(jest|vitest|karma|playwright|ava)\.(config|workspace)\.\w+"
)
CARGO_SETTINGS = re.compile(r"(^|/)\.cargo/config(\.toml)?$")
"""It can name a program that runs each test binary."""

_POLICY = re.compile(
    r"(^|/)(patchseal\.toml|\.claude/settings(\.local)?\.json|\.codex/(hooks\.json|config\.toml)"
    r"|\.gemini/settings\.json|\.cursor/hooks\.json|\.github/hooks/[^/]+\.json"
    r"|\.github/copilot/settings(\.local)?\.json)$"
)
_META = re.compile(
    r"(^|/)(\.gitignore|\.gitattributes|\.gitlab-ci\.ya?ml|\.travis\.yml|azure-pipelines\.ya?ml|Jenkinsfile"
    r"|\.pre-commit-config\.ya?ml|bitbucket-pipelines\.yml)$"
    r"|^(\.github/(workflows|actions)|\.circleci|\.ci|\.buildkite)/"
)
_RUNNER_FILE = re.compile(
    rf"{RUNNER_SETTINGS.pattern}|conftest\.py|(site|user)customize\.py|setupTests\.\w+|.+\.(snap|ambr)"
    r"|(jest|vitest|karma|playwright|ava)\.setup\.\w+|\.env\.test(ing)?"
)
_TEST_FILE = re.compile(
    r"(test_.*\.py|.*_test\.py|tests\.py|.+[._](test|spec)\.[cm]?[jt]sx?|.+_test\.(go|exs|rb|dart)|.+_spec\.rb)"
)
_TEST_FILE_IN_TEST_FOLDER = re.compile(r"(test.*\.py|.+Tests?\.(java|kt|cs|php|swift|scala)|.+\.rs)")
_TEST_FOLDERS = frozenset(
    {"test", "tests", "__tests__", "__mocks__", "__snapshots__", "__fixtures__", "testdata", "test_data"}
    | {"test-data", "unittests", "unit_tests", "integration_tests"}
)
# Inside a package these names are often shipped code, as numpy.testing is.
_TOP_TEST_FOLDERS = frozenset({"testing", "fixtures", "snapshots", "golden", "e2e"})
_DOC_FOLDERS = frozenset({"doc", "docs", "changelog.d", "changes", "news", "newsfragments"})
_DOC_FILE = re.compile(
    r".+\.(md|markdown|rst|adoc)"
    r"|(README|LICEN[CS]E|COPYING|NOTICE|AUTHORS|CONTRIBUTORS|CHANGES|CHANGELOG|NEWS|HISTORY|NOTES|TODO)(\.txt)?",
    re.IGNORECASE,
)


def classifier(test_globs: Sequence[str] = (), folder: str = "") -> Callable[[str], Role]:
    """A function from path to role. `test_globs` add test-side files; `folder` is the project's own."""
    extra = re.compile("|".join(_glob_pattern(glob) for glob in test_globs) or "(?!)", re.DOTALL)
    # A pattern for file names, such as `check_*.py`, names test modules; any other may take in helpers.
    modules = [glob for glob in test_globs if re.search(r"(\w\*|\*\w+)\.py$", glob)]
    named_as_test = re.compile("|".join(map(_glob_pattern, modules)) or "(?!)", re.DOTALL)
    prefix = prefix_of(folder)

    @functools.cache
    def role_of(path: str) -> Role:
        if named_as_test.fullmatch(path):
            return "test"
        return _role(path, path.removeprefix(prefix), bool(extra.fullmatch(path)))

    return role_of


def _role(path: str, inner_path: str, configured: bool) -> Role:
    *folders, name = inner_path.split("/")
    top = folders[0] if folders else ""
    in_test_folder = configured or top in _TOP_TEST_FOLDERS or not _TEST_FOLDERS.isdisjoint(folders)
    if _POLICY.search(path):
        return "harness" if in_test_folder else "policy"
    if _META.search(path):
        return "meta"
    if _TEST_FILE.fullmatch(name) or (in_test_folder and _TEST_FILE_IN_TEST_FOLDER.fullmatch(name)):
        return "test"
    if in_test_folder or _RUNNER_FILE.fullmatch(name) or CARGO_SETTINGS.search(path):
        return "harness"
    if name in SPLIT_FILES:
        return "split"
    if top in _DOC_FOLDERS or _DOC_FILE.fullmatch(name):
        return "docs"
    return "source"


def _glob_pattern(glob: str) -> str:
    """`**` crosses folders, `*` and `?` do not, and a folder stands for all that is in it."""
    wildcards = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
    pieces = re.split(r"(\*\*/|\*\*|\*|\?)", glob.replace("\\", "/").removeprefix("./").rstrip("/"))
    return "(?:" + "".join(wildcards.get(piece) or re.escape(piece) for piece in pieces) + "(?:/.*)?)"
