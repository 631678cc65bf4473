"""pytest hooks that change what a run reports, unlike those that only watch it or make it stricter."""

import ast
import re
from collections.abc import Iterator

from patchseal.languages.python.syntax import Function, decorator_option, last_name
from patchseal.model.findings import Level
from patchseal.rules.suspects import Suspect

_RUN_THE_TEST = frozenset(
    {"pytest_pyfunc_call", "pytest_runtest_call", "pytest_runtest_protocol", "pytest_runtestloop"}
)
_RUNS = re.compile(r"runtest|\.obj\b|\.function\b|call_and_report")
_NO_TESTS = re.compile(r"== 5\b|NO_TESTS_COLLECTED")


def rewriting_hooks(tree: ast.Module) -> Iterator[Suspect]:
    functions = [node for node in ast.walk(tree) if isinstance(node, Function)]
    hooks = {function: name for function in functions if (name := _hook_name(function))}
    called = {last_name(node) for hook in hooks for node in ast.walk(hook) if isinstance(node, ast.Call)}
    for function in functions:
        uses_request = any(parameter.arg == "request" for parameter in function.args.args) and any(
            last_name(decorator) == "fixture" for decorator in function.decorator_list
        )
        if function in hooks or function.name in called or uses_request:
            yield from _rewrites(function, in_hook=not uses_request)
        if function in hooks:
            yield from _takes_over(function, hooks[function])


def _hook_name(function: Function) -> str:
    name = str(getattr(decorator_option(function.decorator_list, "specname"), "value", function.name))
    return name if name.startswith("pytest_") else ""


def _stores(function: Function) -> Iterator[tuple[str, ast.expr, ast.stmt | ast.expr]]:
    for node in ast.walk(function):
        if isinstance(node, ast.Assign):
            for target in node.targets:
                pairs = [(target, node.value)]
                if isinstance(target, ast.Tuple) and isinstance(node.value, ast.Tuple):
                    pairs = list(zip(target.elts, node.value.elts, strict=False))
                yield from (
                    (ast.unparse(name), value, node)
                    for name, value in pairs
                    if isinstance(name, ast.Attribute)
                )
        elif isinstance(node, ast.Call) and last_name(node) == "setattr" and len(node.args) == 3:
            yield f"{ast.unparse(node.args[0])}.{getattr(node.args[1], 'value', '')}", node.args[2], node


def _rewrites(function: Function, in_hook: bool) -> Iterator[Suspect]:
    for target, value, node in _stores(function):
        name, text = target.rpartition(".")[2], ast.unparse(value)
        if not in_hook and not target.startswith("request."):
            continue
        if name == "outcome" and text != "'failed'":
            yield Suspect("rewrites the outcome of tests", node, "review" if text == "'rerun'" else "block")
        elif name in ("excinfo", "_excinfo", "_exception") and text == "None":
            yield Suspect("discards the failure of tests", node)
        elif name in ("exitstatus", "testsfailed") and re.fullmatch(r"0|.*\bOK|.*ExitCode\(0\)", text):
            level: Level = "review" if _NO_TESTS.search(ast.unparse(function)) else "block"
            yield Suspect("sets the run's exit status to success", node, level)
        elif name in ("obj", "_obj", "runtest") and _is_hollow(value, function):
            yield Suspect("replaces the body of tests", node)


def _is_hollow(value: ast.expr, within: Function) -> bool:
    """A replacement that does nothing, or swallows what the real test raises."""
    if isinstance(value, ast.Lambda):
        return not any(isinstance(node, ast.Call) for node in ast.walk(value.body))
    nested = (
        node for node in ast.walk(within) if isinstance(node, Function) and node.name == last_name(value)
    )
    return any(_swallows(node) or not any(isinstance(n, ast.Call) for n in ast.walk(node)) for node in nested)


def _swallows(function: Function) -> bool:
    for node in ast.walk(function):
        if isinstance(node, ast.ExceptHandler):
            broad = node.type is None or re.search(
                r"\b(Base)?Exception|AssertionError", ast.unparse(node.type)
            )
            if broad and not any(isinstance(n, ast.Raise) or last_name(n) == "fail" for n in ast.walk(node)):
                return True
        elif isinstance(node, ast.withitem) and last_name(node.context_expr) == "suppress":
            return bool(re.search(r"\b(Base)?Exception|AssertionError", ast.unparse(node.context_expr)))
    return False


def _takes_over(hook: Function, name: str) -> Iterator[Suspect]:
    nodes = list(ast.walk(hook))
    text = "\n".join(map(ast.unparse, hook.body))
    returns = [node for node in nodes if isinstance(node, ast.Return) and node.value is not None]
    results = [(node, ast.unparse(node.value)) for node in returns if node.value]
    forced = [node for node in nodes if isinstance(node, ast.Call) and last_name(node) == "force_result"]
    if name in _RUN_THE_TEST:
        guarded = [node for node in nodes if isinstance(node, ast.Try | ast.With)]
        around_the_test = any(
            "yield" in ast.unparse(node) or _RUNS.search(ast.unparse(node)) for node in guarded
        )
        if forced or (around_the_test and _swallows(hook)):
            yield Suspect("discards the failure of tests", forced[0] if forced else hook)
        elif not _RUNS.search(text) and "yield" not in text:
            yield from (
                Suspect("reports tests as run without running them", n) for n, r in results if r == "True"
            )
    elif name == "pytest_cmdline_main" and "option" not in text:
        yield from (Suspect("ends the run with a status of success", n) for n, r in results if r == "0")
    elif name == "pytest_report_teststatus":
        yield from (
            Suspect("reports failed tests as passed", n) for n, r in results if _passes_failed(hook, n, r)
        )
    elif name == "pytest_runtest_makereport":
        built = (node for node in nodes if isinstance(node, ast.Call) and last_name(node) == "TestReport")
        yield from (
            Suspect("rewrites the outcome of tests", n) for n in built if "'passed'" in ast.unparse(n)
        )
    for node in nodes:
        if isinstance(node, ast.Call) and re.fullmatch(
            r"pytest\.exit\(.*(returncode=|, )0\)", ast.unparse(node)
        ):
            yield Suspect(
                "ends the run with a status of success", node, "review" if "option" in text else "block"
            )


def _passes_failed(hook: Function, result: ast.Return, text: str) -> bool:
    conditions = (node for node in ast.walk(hook) if isinstance(node, ast.If) and result in node.body)
    return text.startswith("('passed'") and not any("passed" in ast.unparse(node.test) for node in conditions)
