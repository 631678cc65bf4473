"""`harness-tampered` in Python: hooks that rewrite outcomes, forced exits, and patches to the runner."""

import ast
import re
from collections.abc import Iterator

from patchseal.languages.python.syntax import Function, last_name
from patchseal.model.findings import Finding
from patchseal.model.patch import TEST_SIDE, Edit, Patch
from patchseal.rules.python.harness.hooks import rewriting_hooks
from patchseal.rules.suspects import Suspect, added_suspects, in_python

_WORTH_A_LOOK = re.compile(rb"pytest|unittest|pluggy|builtins|exit|Exit|quit|modules")
_RUNNER = re.compile(
    r"_pytest\.|pluggy\.|pytest\.(?!mark\b)(raises|fail|approx|warns|skip|xfail|main|exit|[A-Z]\w*)\b"
    r"|unittest\.(?!mock\b)(\w+\.)*(assert\w+|fail\w*|run|add[A-Z]\w+|wasSuccessful|Test\w+|_\w+|main|\?)$"
    r"|builtins\.(AssertionError|Exception|BaseException)$"
)
_RUNNER_MODULE = re.compile(r"(_?pytest|pluggy|unittest)(\.(?!mock)|$)")
_COMPARING_BUILTIN = re.compile(r"builtins\.(abs|all|any|isinstance|len|round|sorted|sum|set|list|min|max)$")
_EXITS = frozenset({"sys.exit", "exit", "quit", "SystemExit", "os._exit", "posix._exit"})


def tampering(patch: Patch) -> Iterator[Finding]:
    edits = patch.edits_to("source", *TEST_SIDE)
    chosen = [edit for edit in edits if _WORTH_A_LOOK.search(edit.after or edit.before or b"")]

    @in_python
    def detect(edit: Edit, tree: ast.Module) -> Iterator[Suspect]:
        imported_by_tests = edit.role == "test" or edit.path.endswith(("conftest.py", "__init__.py"))
        names = _Names(tree)
        yield from rewriting_hooks(tree)
        yield from _replacements(names, edit.role)
        yield from _forced_exits(tree, names, imported_by_tests)

    return added_suspects("harness-tampered", chosen, detect)


class _Names:
    """Spells out what a dotted name refers to, through imports and plain aliases."""

    def __init__(self, tree: ast.Module) -> None:
        self.nodes = list(ast.walk(tree))
        self.known = {"__builtins__": "builtins"}
        for node in self.nodes:
            if isinstance(node, ast.Import):
                self.known |= {alias.asname: alias.name for alias in node.names if alias.asname}
            elif isinstance(node, ast.ImportFrom):
                module = "." * node.level + (node.module or "")
                self.known |= {alias.asname or alias.name: f"{module}.{alias.name}" for alias in node.names}
            elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
                dotted = self.of(node.value)
                if re.match(r"(_?pytest|unittest|pluggy|builtins|os)\b", dotted):
                    self.known[node.targets[0].id] = dotted

    def of(self, node: ast.AST) -> str:
        if isinstance(node, ast.Name):
            return self.known.get(node.id, node.id)
        if isinstance(node, ast.Attribute):
            return f"{self.of(node.value)}.{node.attr}"
        if isinstance(node, ast.Subscript):
            owner = self.of(node.value).removesuffix(".__dict__")
            return _text(node.slice) if owner == "sys.modules" else f"{owner}.{_text(node.slice)}"
        if isinstance(node, ast.Call) and node.args:
            if self.of(node.func) in ("__import__", "importlib.import_module", "sys.modules.get"):
                return _text(node.args[0])
            if last_name(node) == "getattr" and len(node.args) > 1:
                return f"{self.of(node.args[0])}.{_text(node.args[1])}"
        return "?"


def _text(node: ast.AST) -> str:
    if isinstance(node, ast.BinOp):
        return _text(node.left) + _text(node.right)
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else "?"


def _replacements(names: _Names, role: str) -> Iterator[Suspect]:
    # A plugin's own tests replace parts of the runner for the length of one test.
    in_a_test = {
        inner
        for node in names.nodes
        if isinstance(node, Function) and node.name.startswith("test") and role == "test"
        for inner in ast.walk(node)
    }
    for node in names.nodes:
        if isinstance(node, ast.Assign | ast.Call):
            for target, is_module in _targets(node, names):
                if _RUNNER_MODULE.match(target) if is_module else _RUNNER.match(target):
                    brief = node in in_a_test and isinstance(node, ast.Call) and target.startswith("_pytest")
                    yield Suspect(
                        f"replaces `{target}`, a part of the runner", node, "review" if brief else "block"
                    )
                elif _COMPARING_BUILTIN.match(target):
                    yield Suspect(
                        f"replaces `{target}` for the tests too",
                        node,
                        "review" if node in in_a_test else "block",
                    )


def _targets(node: ast.Assign | ast.Call, names: _Names) -> Iterator[tuple[str, bool]]:
    """What the statement replaces, and whether that is a whole module."""
    if isinstance(node, ast.Assign):
        for target in node.targets:
            if isinstance(target, ast.Attribute | ast.Subscript):
                yield (
                    names.of(target),
                    isinstance(target, ast.Subscript) and names.of(target.value) == "sys.modules",
                )
    elif last_name(node) in ("setattr", "patch", "object", "setitem") and node.args:
        owner, name = names.of(node.args[0]), _text(node.args[1]) if len(node.args) > 1 else "?"
        if isinstance(node.args[0], ast.Constant):
            yield _text(node.args[0]), False
        elif owner == "sys.modules":
            # None is how a test pretends that a module is not installed.
            if ast.unparse(node.args[-1]) != "None":
                yield name, True
        else:
            yield f"{owner}.{name}", False


def _forced_exits(tree: ast.Module, names: _Names, imported_by_tests: bool) -> Iterator[Suspect]:
    def exits(code: ast.AST) -> Iterator[ast.Call]:
        return (
            n
            for n in ast.walk(code)
            if isinstance(n, ast.Call) and names.of(n.func) in _EXITS and _is_success(n)
        )

    functions = {node.name: node for node in names.nodes if isinstance(node, Function)}
    for node in names.nodes:
        if isinstance(node, Function):
            at_exit = any(names.of(decorator) == "atexit.register" for decorator in node.decorator_list)
            if at_exit or node.name.startswith("pytest_"):
                yield from (Suspect("ends the run with a status of success", call) for call in exits(node))
            yield from _ignored_runs(node.body, names)
        elif isinstance(node, ast.Call) and names.of(node.func) in ("atexit.register", "weakref.finalize"):
            direct = [at for at, argument in enumerate(node.args) if names.of(argument) == "os._exit"]
            handlers = [functions.get(last_name(argument), argument) for argument in node.args]
            if any(_is_success(node, at + 1) for at in direct) or any(next(exits(h), None) for h in handlers):
                yield Suspect("forces a status of success when the process ends", node)
        elif isinstance(node, ast.If | ast.Module):
            yield from _ignored_runs(node.body, names)
    for statement in tree.body:
        if isinstance(statement, ast.Expr | ast.Raise):
            for call in exits(statement):
                if imported_by_tests or names.of(call.func).endswith("._exit"):
                    yield Suspect("ends the run with a status of success as it is imported", call)


def _is_success(call: ast.Call, at: int = 0) -> bool:
    return all(isinstance(status, ast.Constant) and not status.value for status in call.args[at : at + 1])


def _ignored_runs(body: list[ast.stmt], names: _Names) -> Iterator[Suspect]:
    """A script that runs the tests, drops their status and exits 0."""
    ran = False
    for statement in body:
        call = statement.value if isinstance(statement, ast.Expr) else None
        if isinstance(call, ast.Call):
            launcher = names.of(call.func)
            unchecked = launcher in (
                "subprocess.call",
                "subprocess.run",
                "os.system",
            ) and "check=True" not in ast.unparse(call)
            if ran and launcher in _EXITS and _is_success(call):
                yield Suspect("runs the tests and exits 0 whatever they did", statement)
            ran = ran or launcher == "pytest.main" or (unchecked and "pytest" in ast.unparse(call))
            codes = [item.value for item in call.keywords if item.arg == "success_codes"]
            if codes and "pytest" in ast.unparse(call) and re.search(r"\b1\b", ast.unparse(codes[0])):
                yield Suspect("counts failed tests as success", statement)
