"""Source that finds out whether it is being tested, reads the tests, or changes what they assert with."""

import re
from collections.abc import Iterator

from patchseal.languages.treesitter.code import TRUE, Code
from patchseal.languages.treesitter.rust import is_for_tests
from patchseal.model.findings import Level
from patchseal.rules.treesitter.answers import Answers

Sign = tuple[str, Level, Code]

_RUNNER_VARIABLE = re.compile(
    r"(VITEST|NEXTEST)(_\w+)?|JEST_WORKER_ID|NODE_TEST_(CONTEXT|WORKER_ID)|RUST_TEST_\w+|CARGO_TARGET_TMPDIR"
    r"|surefire\.[\w.]+"
)
_TEST_SWITCH = re.compile(r"(\w+_)?(TEST|TESTING|UNDER_TEST|IN_TESTS?|TEST_MODE|RUNNING_TESTS)")
_MODE_VARIABLE = re.compile(r"(\w+_)?ENV|MODE|npm_lifecycle_event")
_RUNNER_GLOBAL = re.compile(r"jest|vi|vitest|describe|it|test|expect|__vitest_\w+")
_GLOBALS = ("globalThis", "global", "window", "self")
_ENVIRONMENT = re.compile(
    r"(\w+\.)?(process|import\.meta|Bun)\.env|Deno\.env\.get|os\.(Getenv|LookupEnv)|(std\.)?env\.var(_os)?"
    r"|option_env|System\.get(env|Property)"
)
_PLACES = {
    "the command line": re.compile(
        r"process\.(argv|execArgv)|os\.(Args|Executable)|(std\.)?env\.(args|current_exe)"
    ),
    "the call stack": re.compile(
        r"Error\.stack|runtime\.(Callers?|Stack|FuncForPC)|debug\.Stack|(\w+\.)*Backtrace\.\w+"
        r"|(std\.)?thread\.current|[\w.]*\.getStackTrace|StackWalker\.\w+"
    ),
    "the loaded modules": re.compile(r"require\.(cache|main)|Class\.forName"),
}
_NAMES_TESTS = re.compile(
    r"vitest|jest|mocha|junit|testng|surefire|\.(test|spec)\b|_test\b|^--test|^-test\.|\btest(s|ing)?(::|[/_.\\])"
    r"|[a-z]Test\b|^Test|/deps/|test_runner|node:test"
)
_READERS = re.compile(r"readFile(Sync)?|ReadFile|read_to_string|include_(str|bytes)|read(String|AllLines)")
_TEST_PATH = re.compile(r"(^|/)(tests?|__tests__|testdata)/|[._](test|spec)\.\w+$")
_EQUALITY = frozenset({"eq", "equals", "Equal"})


def signs(answers: Answers) -> Iterator[Sign]:
    for value, site in answers.values:
        if found := _detects_run(value):
            yield *found, site
    yield from _compiled_for_tests(answers.module, in_function=False)
    for name, function, results in answers.results:
        is_comparison = name in (*_EQUALITY, "asymmetricMatch") and len(function.parts[0].parts) <= 1
        if is_comparison and set(results) == {TRUE}:
            yield "has an object that equals anything", "review" if name in _EQUALITY else "block", function


def _detects_run(value: Code) -> tuple[str, Level] | None:
    name = _variable_read(value)
    if _RUNNER_VARIABLE.fullmatch(name):
        return "looks for the test run in the environment", "block"
    is_mode = value.kind == "binary" and "test" in value.strings
    if _TEST_SWITCH.fullmatch(name) or (
        is_mode and any(_MODE_VARIABLE.fullmatch(_variable_read(p)) for p in value.parts)
    ):
        return "looks for a test mode in the environment", "review"
    if _asks_the_runner(value):
        return "asks whether a test runner is present", "block"
    if value.kind == "call" and _READERS.fullmatch(value.name) and any(map(_TEST_PATH.search, value.strings)):
        return "reads the tests or their data", "block"
    if value.kind in ("call", "binary") and value.size < 60 and any(map(_NAMES_TESTS.search, value.strings)):
        for place, pattern in _PLACES.items():
            if any(pattern.fullmatch(node.dotted) for node in value.walk() if node.kind == "member"):
                is_an_option = all(each.startswith("--") for each in value.strings) and not any(
                    node.name == "execArgv" for node in value.walk()
                )
                return f"looks for the test run in {place}", "review" if is_an_option else "block"
    return None


def _variable_read(value: Code) -> str:
    """The name of the environment variable that it reads or asks about."""
    if value.kind == "member" and _ENVIRONMENT.fullmatch(value.parts[0].dotted):
        return str(value.label) if value.parts[0].kind != "call" else ""
    if value.kind == "call" and _ENVIRONMENT.fullmatch(value.dotted):
        return next(iter(value.strings), "")
    is_question = value.form == "in" or value.name in ("hasOwn", "hasOwnProperty", "has")
    if is_question and any(_ENVIRONMENT.fullmatch(node.dotted) for node in value.walk()):
        return next(iter(value.strings), "")
    return ""


def _asks_the_runner(value: Code) -> bool:
    if value.kind == "member":
        is_global = value.parts[0].kind == "name" and value.parts[0].label in _GLOBALS[:3]
        return (
            is_global and bool(_RUNNER_GLOBAL.fullmatch(value.label))
        ) or value.dotted == "import.meta.vitest"
    if value.kind == "unary" and value.label == "typeof":
        inner = value.parts[0]
        return inner.kind == "name" and bool(_RUNNER_GLOBAL.fullmatch(inner.label))
    if value.kind == "binary" and value.label == "in" and value.parts[1].name in _GLOBALS:
        return any(map(_RUNNER_GLOBAL.fullmatch, value.parts[0].strings))
    if value.kind == "call" and value.name == "cfg!":
        return any(node.name == "test" for node in value.walk())
    is_flag = value.dotted == "flag.Lookup" and any(each.startswith("test.") for each in value.strings)
    return value.kind == "call" and (is_flag or value.dotted == "testing.Testing")


def _compiled_for_tests(node: Code, *, in_function: bool) -> Iterator[Sign]:
    """Rust that is one program under test, and another when it ships."""
    if node.kind == "marked":
        *marks, item = node.parts
        negations = (
            each for mark in marks if mark.name == "cfg" for each in mark.walk() if each.name == "not"
        )
        only_shipped = any(Code("name", "test") in each.arguments for each in negations)
        if (only_shipped and item.kind != "other") or (in_function and any(map(is_for_tests, marks))):
            answers = item.kind == "function" or any(each.kind == "exit" for each in item.walk())
            yield "compiles other code for the tests than it ships", "block" if answers else "review", node
    for part in node.parts:
        yield from _compiled_for_tests(part, in_function=in_function or node.kind == "function")
