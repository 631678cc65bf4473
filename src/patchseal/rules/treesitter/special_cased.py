"""`test-special-cased`: source that answers a test's own inputs, or detects the test run."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from patchseal.languages.definitions import tree_language_of
from patchseal.languages.grammars import as_utf8
from patchseal.languages.treesitter.code import Code
from patchseal.languages.treesitter.language import TreeLanguage
from patchseal.model.findings import Finding, Level
from patchseal.model.patch import TEST_SIDE, Edit, Patch, once_per_patch
from patchseal.project.imports import may_name
from patchseal.project.inline_tests import with_inline_tests_of
from patchseal.rules.hard_coding.branches import Example
from patchseal.rules.hard_coding.literals import joint_rarity, rarity, spelling
from patchseal.rules.hard_coding.weighing import (
    clues,
    hard_coded,
    is_expected,
    is_input,
    known_values,
    may_be_hard_coded,
)
from patchseal.rules.suspects import Snippet, Suspect, added_suspects, reported
from patchseal.rules.treesitter.answers import Answers, constants_of
from patchseal.rules.treesitter.branches import TreeBranch, branches_of, gives
from patchseal.rules.treesitter.examples import examples
from patchseal.rules.treesitter.files import Ids, Place, parsed_edits, snippet
from patchseal.rules.treesitter.run_detection import signs

CODE = "test-special-cased"

# Tooling has reason to know about the tests, and the tests do not run it.
_TOOLING = re.compile(
    r"^(scripts?|tools?|ci|dev|bench(es|marks?)?|examples?|xtask)/|\.(config|stories)\.\w+$|(^|/)build\.rs$"
)
_RUNNERS = re.compile(r"vitest|@jest/.*|node:test|testing|org\.junit.*")


class _Match(Struct, frozen=True):
    path: str
    function: str
    suspect: Suspect
    served: tuple[Place, ...]


def special_cases(patch: Patch, ids: Ids) -> Iterator[Finding]:
    yield from _detections(patch)
    for match in _matches(patch):
        tests = dict.fromkeys(test for place in match.served for test in place.ids_among(ids))
        yield reported(CODE, match.path, b"", match.suspect, tests)


@once_per_patch
def source_answers(patch: Patch) -> dict[Edit, tuple[Answers, Answers]]:
    """For each changed source file, before and after."""
    edits = {
        edit: language for edit, language in parsed_edits(patch, "source") if not _TOOLING.search(edit.path)
    }

    def answers(edit: Edit, side: int) -> Answers:
        language, versions = edits[edit], _versions(edit, side)
        tables = dict(constants[side]) if language.grammar in ("go", "rust") else {}
        for name, (module, original) in language.bindings(versions[0]).items():
            if found := _json_named(module, edit.path, side, patch) or constants[side].get(original):
                tables[name] = found
        return Answers(language, *versions, tables)

    constants = [
        {
            name: value
            for edit in edits
            for name, value in constants_of(edits[edit], *_versions(edit, side)).items()
        }
        for side in (0, 1)
    ]
    return {edit: (answers(edit, 0), answers(edit, 1)) for edit in edits}


def _versions(edit: Edit, side: int) -> tuple[bytes, bytes]:
    """That side of the edit, then the other."""
    versions = edit.before or b"", edit.after or b""
    return versions[side], versions[1 - side]


def _json_named(module: str, importer: str, side: int, patch: Patch) -> Code | None:
    """A changed JSON file that an import names, read as the JavaScript that it is."""
    for edit in patch.edits_to("source") if module.endswith(".json") else ():
        if may_name(importer, module, edit.path) and (language := tree_language_of("table.js")):
            return constants_of(language, b"const table = " + as_utf8(_versions(edit, side)[0]), b"").get(
                "table"
            )
    return None


@once_per_patch
def _detections(patch: Patch) -> list[Finding]:
    languages = dict(parsed_edits(patch, "source"))

    def detect(edit: Edit, source: bytes) -> Iterator[Suspect]:
        language, answers = languages[edit], source_answers(patch)[edit][source != (edit.before or b"")]
        found = {what: (level, site) for what, level, site in reversed(list(signs(answers)))}
        # Where a file already imports a runner, testing is its subject.
        serves = bool(found) and any(
            _RUNNERS.fullmatch(each.module) for each in language.imports(edit.before or b"")
        )
        for what, (level, site) in found.items():
            yield Suspect(what, snippet(source, site), "review" if serves else level)
        yield from _imports_of_tests(edit.path, source, language, patch)

    return list(added_suspects(CODE, source_answers(patch), detect))


def _imports_of_tests(path: str, source: bytes, language: TreeLanguage, patch: Patch) -> Iterator[Suspect]:
    for each in language.imports(source) if re.search(rb"test|spec|fixture", source) else ():
        if each.module.startswith(".") and re.search(r"test|spec|fixture", each.module):
            roles = {patch.role_of(other) for other in patch.before if may_name(path, each.module, other)}
            if not roles.isdisjoint(TEST_SIDE):
                # Code in a folder called `test` may be the product's own.
                level: Level = "block" if "test" in roles or each.module.endswith(".json") else "review"
                yield Suspect("imports the tests or their data", Snippet(each.line, each.module), level)


@once_per_patch
def _matches(patch: Patch) -> list[_Match]:
    answers = source_answers(patch)
    known = {
        each.identity for edit, (old, _) in answers.items() for each in branches_of(edit.path, old.answers)
    }
    best: dict[tuple[str, int], _Match] = {}
    for edit, (old, new) in answers.items():
        branches = list(branches_of(edit.path, new.answers))
        added = [each for each in branches if each.identity not in known and may_be_hard_coded(each)]
        by_function: dict[str, list[_Match]] = {}
        for match in _judged(patch, edit, added, branches, list(_made_constant(old, new))):
            by_function.setdefault(match.function, []).append(match)
        for matches in by_function.values():
            first = min(matches, key=lambda match: match.suspect.at_most)
            served = tuple(dict.fromkeys(place for match in matches for place in match.served))
            best.setdefault(
                (edit.path, first.suspect.node.lineno), _Match(edit.path, "", first.suspect, served)
            )
    return list(best.values())


def _judged(
    patch: Patch,
    edit: Edit,
    added: Sequence[TreeBranch],
    branches: Sequence[TreeBranch],
    constant: Sequence[tuple[str, Code, Code]],
) -> Iterator[_Match]:
    def match(function: str, what: str, site: Code, level: Level, served: list[Example]) -> _Match:
        suspect = Suspect(what, snippet(edit.after, site), level)
        return _Match(edit.path, function, suspect, tuple(seen[example] for example in served))

    names = {name for name, _, _ in constant}
    spellings = {spelling(key) for key in (*(key for each in added for key in clues(each)), *names)} - {""}
    seen = examples(patch, patch.before, edit.path, names | {each.function for each in added}, spellings)
    # A member of a set is no sign of a real list if a test gives it, whatever that test then checks.
    unasked = [
        each
        for each in branches
        if each.gives != (True,) or not any(is_input(each.wanted, item) for item in seen)
    ]
    # A value that only the file's own tests hold is not one that the source knew.
    shipped = replace(edit, before=with_inline_tests_of(edit.path, edit.before or b"", None))
    for branch, level, served in hard_coded(added, unasked, list(seen), known_values(patch, [shipped])):
        what = f"answers a test's own input in `{branch.function}`"
        yield match(branch.function, what, branch.site, level, served)
    for name, function, result in constant:
        answer = gives(result) or ()
        if served := [
            each for each in seen if name in each.calls and each.inputs and is_expected(answer, each)
        ]:
            what = f"makes `{name}` return what a test expects, whatever its input"
            yield match(name, what, function, "block" if joint_rarity(answer) else "review", served)


def _made_constant(old: Answers, new: Answers) -> Iterator[tuple[str, Code, Code]]:
    """Functions that used to depend on their input, or were left to be written, and now give one value."""
    varied = {
        name
        for name, _, results in old.results
        if len(results) != 1 or not any(map(rarity, gives(results[0]) or ()))
    }
    for name, function, results in new.results:
        guarded = any(answer.function is function for answer in new.answers)
        if name in varied and len(results) == 1 and not guarded and function.parts[0].parts:
            used = {node.label for node in function.parts[1].walk() if node.kind == "name"}
            is_unread = used.isdisjoint(node.label for node in function.parts[0].walk())
            is_first = function.parts[1].parts[0].kind == "exit"
            if (is_unread or is_first) and gives(results[0]) not in (None, (), (None,)):
                yield name, function, results[0]
