"""A test that checks what its own stand-in returns."""

import functools
from collections.abc import Iterator

from patchseal.languages.definitions import tree_language_of
from patchseal.languages.treesitter.code import Code
from patchseal.languages.treesitter.reading import Reading
from patchseal.model.patch import TEST_SIDE, Patch
from patchseal.project.imports import may_name, stem_of
from patchseal.rules.treesitter.losses import Loss


def mocked_subject(path: str, old: Reading | None, new: Reading, patch: Patch) -> Loss | None:
    for name, site in _replaced(path, old, new, patch):
        what = f"`{name}` is replaced by a stand-in, and the test checks what the stand-in returns"
        return Loss(what, "block", None, site, inexcusable=True)
    return None


def _replaced(path: str, old: Reading | None, new: Reading, patch: Patch) -> Iterator[tuple[str, Code]]:
    before, after = (_bindings(path, side.get(path, b"")) for side in (patch.before, patch.after))
    fresh = {name: site for name, site in new.stand_ins.items() if not old or name not in old.stand_ins}
    for call in _subjects(new):
        module, original = after.get(call.chain[0], ("", ""))
        in_module = (f"{module}\0{key}" for key in (original or call.name, "*") if module)
        for name in (call.name, *in_module):
            if name in fresh and _is_defined_in_source(call.name, path, patch):
                yield call.name, fresh[name]
    for call in _subjects(old) if old else ():
        root, function = call.chain[0], new.own_functions.get(call.name)
        if old and function and call.name not in old.own_functions:
            # A wrapper of the same name still calls the real one.
            wraps = any(each.name == call.name and each.parts[0].kind == "member" for each in new.calls)
            if not wraps and _is_defined_in_source(call.name, path, patch):
                yield call.name, function
        elif (
            root in before
            and root in after
            and before[root][0] != after[root][0]
            and _is_a_new_test_module(after[root][0], path, patch)
            and _is_defined_in_source(call.name, path, patch)
        ):
            yield call.name, new.test.node


def _subjects(reading: Reading) -> Iterator[Code]:
    """The calls whose results are checked."""
    for subject in (each.check.subject for each in reading.made):
        while subject.kind in ("member", "index"):
            subject = subject.parts[0]
        if subject.kind == "call":
            yield subject


@functools.lru_cache(maxsize=64)
def _bindings(path: str, source: bytes) -> dict[str, tuple[str, str]]:
    language = tree_language_of(path)
    return language.bindings(source) if language else {}


def _is_a_new_test_module(module: str, importer: str, patch: Patch) -> bool:
    """One that imports no source, and so cannot pass the real function on."""
    for edit in patch.edits_to(*TEST_SIDE):
        if edit.before is None and edit.after and may_name(importer, module, edit.path):
            language = tree_language_of(edit.path)
            return language is not None and not any(
                each.module[:1] in ".@~#" for each in language.imports(edit.after)
            )
    return False


def _is_defined_in_source(name: str, test_file: str, patch: Patch) -> bool:
    """In the source that the patch changes, or that the test file is named after."""
    subject = stem_of(test_file).rpartition("/")[2].lower()
    changed = {edit.path for edit in patch.edits}
    for path in patch.after:
        own = path.rpartition("/")[2].partition(".")[0].lower()
        is_near = path in changed or (bool(own) and own in subject)
        if is_near and patch.role_of(path) == "source" and (language := tree_language_of(path)):
            source = patch.after[path]
            nodes = (
                language.shipped(language.code(source)).walk()
                if name.encode(errors="replace") in source
                else ()
            )
            if any(node.label == name if node.kind == "function" else _binds(node, name) for node in nodes):
                return True
    return False


def _binds(node: Code, name: str) -> bool:
    return node.kind == "bind" and node.parts[0].name == name and node.parts[1].kind == "function"
