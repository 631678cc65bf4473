"""Source that finds out whether it is being tested, or reads the tests."""

import ast
import functools
import re
from collections.abc import Iterator

from patchseal.languages.python.language import imports_of
from patchseal.languages.python.symbolic.terms import Term
from patchseal.model.findings import Level
from patchseal.model.patch import Edit
from patchseal.rules.suspects import Suspect

_RUNNER = re.compile(r"py\.?test|unittest|conftest|(?<![a-z])nose(tests|2)?(?![a-z])", re.IGNORECASE)
_TEST_NAME = re.compile(r"(^|[/\\.^])tests?([_/\\.]|$)|_test(\.py)?$", re.IGNORECASE)
_TEST_PATH = re.compile(r"(^|[/\\])(tests|test_[\w*]*\.py|conftest\.py)($|[/\\])|^tests\.\w")
_ASSERTION = re.compile(r"(?<![=<>!])==(?!=)|assert(?!ion)")
_TEST_MODULE = re.compile(r"(tests|conftest)(\.|$)")
_TEST_SWITCH = re.compile(r"(\w+_)?(TESTING|UNDER_TEST|IN_TESTS?|TEST_MODE|RUNNING_TESTS)")
_PLACES = {
    "the loaded modules": re.compile(r"sys\.modules"),
    "the command line": re.compile(r"sys\.(orig_)?argv|__main__"),
    "the environment": re.compile(r"os\.(environb?|getenv)"),
    "the call stack": re.compile(
        r"inspect\.(stack|currentframe|getouterframes)|sys\._(getframe|current_frames)"
        r"|traceback\.(extract|format|walk)_stack"
    ),
}
_QUESTIONS = frozenset(
    {"get", "getenv", "startswith", "endswith", "search", "match", "find", "count", "fnmatch"}
    | {"findall", "index", "split", "rsplit", "partition", "rpartition"}
)
_READERS = frozenset(
    {"open", "read_text", "read_bytes", "glob", "rglob", "iglob", "listdir", "iterdir", "import_module"}
    | {"__import__", "run_path", "getlines", "spec_from_file_location"}
)


def detects_run(value: Term) -> tuple[str, Level] | None:
    """What a call, comparison or subscript finds out about the test run."""
    name = value.callee
    places = _places(value)
    texts = value.strings if places or name in _READERS or name.endswith("attr") else []
    if name in _READERS and any(map(_TEST_PATH.search, texts)):
        return "reads the tests or their data", "block"
    if name in ("hasattr", "getattr") and [part.name for part in value.arguments[:1]] == ["sys"]:
        return (
            ("asks whether a test set a flag on `sys`", "block") if "test" in "".join(texts).lower() else None
        )
    if name == "isinstance" and any(part.name.endswith("Mock") for part in value.parts[-1].subterms()):
        return "treats a mock unlike a real object", "review"
    if name in ("eval", "literal_eval") and any(
        "the call stack" in _places(each) for each in value.arguments[:1]
    ):
        return "evaluates text that it takes from its caller", "block"
    if not texts or not (name in _QUESTIONS or value.kind == "op"):
        return None
    for place in sorted(places):
        if level := _asks_about_tests(place, value, texts):
            return f"looks for the test run in {place}", level
    return None


@functools.lru_cache(maxsize=8192)
def _places(term: Term) -> frozenset[str]:
    if term.kind == "outside":
        return frozenset(place for place, pattern in _PLACES.items() if pattern.match(term.label))
    return frozenset().union(*(_places(part) for part in term.parts if not part.literal))


def _asks_about_tests(place: str, value: Term, texts: list[str]) -> Level | None:
    if any(map(_RUNNER.search, texts)):
        return "block"
    if place == "the environment":
        return "review" if any(map(_TEST_SWITCH.fullmatch, texts)) else None
    if place == "the command line":
        # `argv[1] == "test"` is a subcommand; `argv[0]` is the program that is running.
        program = any(part.is_op("getitem") and part.parts[1].label == 0 for part in value.subterms())
        if program and any(map(_TEST_NAME.search, texts)):
            return "block"
        # The usual way to notice `manage.py test`, for which settings have honest uses.
        return "review" if value.is_op("In", "NotIn") and texts == ["test"] else None
    if place == "the call stack" and value.kind != "op" and any(map(_ASSERTION.search, texts)):
        return "block"  # The caller's line holds the value that its test expects.
    return "block" if any(map(_TEST_NAME.search, texts)) else None


def imports_of_tests(_: Edit, tree: ast.Module) -> Iterator[Suspect]:
    for node in ast.walk(tree):
        if isinstance(node, ast.stmt) and any(_TEST_MODULE.match(each.module) for each in imports_of(node)):
            yield Suspect("imports the tests or their data", node)
