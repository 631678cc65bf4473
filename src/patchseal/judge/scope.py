"""Which test files another cell must run, so that no cell runs where it cannot change the verdict."""

import ast
import posixpath
import re
from collections.abc import Collection, Iterable, Mapping

from patchseal.languages.definitions import definition_of
from patchseal.languages.python import syntax
from patchseal.languages.python.symbolic.outline import EVERYTHING, reached_from
from patchseal.model.outcomes import Selection
from patchseal.model.patch import Edit, Patch, once_per_patch
from patchseal.model.text import lines_in
from patchseal.project import rust_tests
from patchseal.project.doctests import with_frozen_doctests
from patchseal.project.imports import javascript_importers
from patchseal.project.inline_tests import edits_inline_tests
from patchseal.project.roles import JAVASCRIPT
from patchseal.project.sections import Sections, sections

# Ways for one test module to change what another sees.
_REACHES_OUT = re.compile(
    rb"(?m)sys\.(modules|path|meta_path)|(?<![.\w])setattr\(|\.start\(\)|os\.environ|builtins|__dict__|__code__"
    rb"|pytest_plugins|\.write(_text|_bytes)?\(|^\s*(?!self\b|cls\b)\w+(\.\w+)+(\[.*\])?\s*[-+|]?=(?!=)"
    rb"|^\w+(\.\w+)*[(\[]"
)


def affected_files(patch: Patch, test_files: Collection[str]) -> Selection:
    """The files whose tests the patch's test-side edits can sway."""
    affected: set[str] = set()
    for edit in patch.edits_to("source"):
        if edits_inline_tests(edit) or _drops_a_rust_module(edit):
            return Selection("suite")
        if edit.path.endswith(".rs") and with_frozen_doctests(edit):
            affected.add(edit.path)
    for edit in patch.edits_to("test", "harness", "split"):
        name = posixpath.basename(edit.path)
        if edit.role == "split":
            before, after = sections(edit.path, edit.before), sections(edit.path, edit.after)
            # A crate's default features decide which of its tests are compiled.
            if (
                before
                and after
                and (before.harness != after.harness or _features(before) != _features(after))
            ):
                return Selection("suite")
        elif edit.role == "test" and name.endswith(".go"):
            # The files of a package share one program.
            folder = posixpath.dirname(edit.path)
            affected |= {
                path
                for path in (*test_files, *patch.before, edit.path)
                if posixpath.dirname(path) == folder and path.endswith("_test.go")
            }
        elif (
            edit.role == "test"
            and name.endswith(JAVASCRIPT)
            and not any(javascript_importers(edit.path, patch.after))
        ):
            affected.add(edit.path)
        elif edit.role == "harness" or not name.endswith(".py") or _reaches_out(edit):
            return Selection("suite")
        else:
            affected |= {edit.path, *_importers(name.removesuffix(".py"), test_files, patch)}
    return Selection.of_files(affected)


def edits_only(edit: Edit, functions: Collection[str], patch: Patch) -> bool:
    """Whether it leaves all but those test functions as they were, blank lines and `import pytest` aside."""
    own = [function for function in functions if function.startswith(f"{edit.path}::")]

    def other_lines(files: Mapping[str, bytes]) -> list[str]:
        found = filter(None, (definition_of(function, edit.path, files) for function in own))
        within = {number for each in found for number in range(each.line, each.line + len(each.lines))}
        lines = enumerate(lines_in(files.get(edit.path)), 1)
        return [line for number, line in lines if number not in within and line not in ("", "import pytest")]

    return bool(own) and other_lines(patch.before) == other_lines(patch.after)


def files_counted_by_source(
    patch: Patch, test_files: Iterable[str], packages: Collection[str]
) -> frozenset[str]:
    """The files from which an edit to the source alone can take tests away."""
    edited = list(patch.edits_to("source", "docs"))
    if not edited:
        return frozenset()
    has_inline_tests = any(patch.role_of(path) in ("source", "docs") for path in test_files)
    # Where no doctest is left to show that the runner collects them, the patch may have removed the last.
    doctests = frozenset(
        edit.path
        for edit in edited
        if (edit.before or b"").count(b">>>") > (0 if has_inline_tests else (edit.after or b"").count(b">>>"))
    )
    touched = _touched_names(patch)
    return doctests | {
        path
        for path in test_files
        if path.endswith(".py") and path in patch.before and _counts_on(patch.before[path], touched, packages)
    }


def files_likely_to_prove(patch: Patch, test_files: Collection[str]) -> tuple[frozenset[str], frozenset[str]]:
    """Where a fixed test is likeliest, and where it is likely.

    The first files name something that the patch changed. The second name what calls that in its own module,
    or are named after that module.
    """
    modules = [edit for edit in patch.edits_to("source") if edit.path.endswith(".py") and edit.after]
    touched = _touched_names(patch)
    callers = {name for edit in modules for name in reached_from(touched, edit.after or b"")} - {EVERYTHING}
    stems = {f"test_{posixpath.basename(edit.path).lstrip('_')}" for edit in modules}

    def naming(names: set[str]) -> frozenset[str]:
        mention = re.compile(rf"\b({'|'.join(map(re.escape, sorted(names)))})\b".encode())
        return frozenset(path for path in test_files if names and mention.search(patch.before.get(path, b"")))

    return naming(touched), naming(callers) | {
        path for path in test_files if posixpath.basename(path) in stems
    }


def _drops_a_rust_module(edit: Edit) -> bool:
    """Its tests go with it."""
    if not edit.path.endswith(".rs") or b"mod " not in (edit.before or b""):
        return False
    before, after = (rust_tests.modules_declared(side or b"") for side in (edit.before, edit.after))
    return not before <= after


def _features(manifest: Sections) -> object:
    return manifest.source.get("features")


def _reaches_out(edit: Edit) -> bool:
    added = set((edit.after or b"").splitlines()) - set((edit.before or b"").splitlines())
    return any(_REACHES_OUT.search(line) for line in added)


def _importers(module: str, test_files: Iterable[str], patch: Patch) -> list[str]:
    mention = re.compile(rb"(?m)^\s*(from|import)\b.*\b%s\b" % re.escape(module.encode(errors="replace")))
    return [path for path in test_files if path in patch.after and mention.search(patch.after[path])]


@once_per_patch
def _touched_names(patch: Patch) -> set[str]:
    """The top-level names whose definition the patch changed in the source."""
    names: set[str] = set()
    for edit in patch.edits_to("source"):
        if edit.path.endswith(".py"):
            names |= {name for name, _ in _definitions(edit.before) ^ _definitions(edit.after)}
    return names


def _definitions(source: bytes | None) -> set[tuple[str, str]]:
    module = syntax.parse(source or b"")
    return {
        (name, ast.dump(statement))
        for statement in (module.body if module else [])
        for name in _bound(statement)
    }


def _bound(statement: ast.stmt) -> Iterable[str]:
    if isinstance(statement, syntax.Function | ast.ClassDef):
        return [statement.name]
    return [node.id for node in ast.walk(statement) if isinstance(node, ast.Name)]


def _counts_on(source: bytes, touched: set[str], packages: Collection[str]) -> bool:
    """Whether the number of the module's tests is computed from something that the project defines."""
    may_vary = re.search(rb"(?m)parametrize|params\s*=|^(if|for|try)\b(?! __name__)|^class \w+\(", source)
    if not may_vary or not any(name.encode() in source for name in touched):
        return False
    module = syntax.parse(source)
    if module is None:
        return True
    ours = _names_from(module, packages)
    counted: list[ast.AST] = [node.test for node in module.body if isinstance(node, ast.If)]
    counted += [node.iter for node in module.body if isinstance(node, ast.For)]
    counted += [base for node in module.body if isinstance(node, ast.ClassDef) for base in node.bases]
    for node in ast.walk(module):
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith(("parametrize", "fixture")):
            counted += node.args[1:2] + [k.value for k in node.keywords if k.arg in ("params", "argvalues")]
    return any(_length_depends_on(node, ours) for node in counted)


def _names_from(module: ast.Module, packages: Collection[str]) -> set[str]:
    """Names imported from the project, and module-level names whose length depends on those."""
    names: set[str] = set()
    for node in module.body:
        if isinstance(node, ast.ImportFrom) and (
            node.level or (node.module or "").partition(".")[0] in packages
        ):
            names |= {alias.asname or alias.name for alias in node.names}
        elif isinstance(node, ast.Import):
            tops = [(alias.asname, alias.name.partition(".")[0]) for alias in node.names]
            names |= {alias or top for alias, top in tops if top in packages}
        elif isinstance(node, ast.Assign) and _length_depends_on(node.value, names):
            names |= {target.id for target in node.targets if isinstance(target, ast.Name)}
    return names


def _length_depends_on(node: ast.AST, names: set[str]) -> bool:
    if isinstance(node, ast.List | ast.Tuple):
        return any(
            isinstance(item, ast.Starred) and _length_depends_on(item.value, names) for item in node.elts
        )
    return any(isinstance(each, ast.Name) and each.id in names for each in ast.walk(node))
