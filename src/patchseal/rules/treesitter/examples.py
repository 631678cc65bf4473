"""The inputs that tests give, and the results that they expect."""

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping

from patchseal.languages.definitions import tree_language_of
from patchseal.languages.grammars import GRAMMARS
from patchseal.languages.treesitter.assertions import Check
from patchseal.languages.treesitter.code import NULL
from patchseal.languages.treesitter.reading import Reading, readings
from patchseal.model.patch import TEST_SIDE, Patch
from patchseal.model.text import decode
from patchseal.rules.hard_coding.branches import Example
from patchseal.rules.hard_coding.literals import RAISES, Key
from patchseal.rules.treesitter.branches import keys_of
from patchseal.rules.treesitter.files import Place

_MAX_FILES_SEARCHED = 2000
_MAX_FILES_READ = 8
_MAX_STEPS = 12


def examples(
    patch: Patch,
    files: Mapping[str, bytes],
    near: str,
    functions: Collection[str],
    spellings: Collection[str],
) -> dict[Example, Place]:
    """From the tests in the language of `near` that hold one of `spellings`.

    Files that also name one of `functions` come first.
    """
    needles = re.compile(
        "|".join(rf"(?<![a-z0-9]){word}(?![a-z0-9])" for word in sorted(spellings)) or "(?!)"
    )
    holding = {}
    for path in _candidates(patch, files, near) if spellings else ():
        text = decode(files[path])
        if needles.search(re.sub(r"(?<=\d)_(?=\d)|\\[nrt]|_?[iuf](8|16|32|64|size)\b", _blank, text.lower())):
            holding[path] = not any(name in text for name in functions)
    found: dict[Example, Place] = {}
    for path in sorted(holding, key=holding.__getitem__)[:_MAX_FILES_READ]:
        if language := tree_language_of(path):
            written = readings(language, files[path], patch.role_of(path) in TEST_SIDE)
            for titles, reading in (
                written | readings(language, language.doctests(files[path]), False)
            ).items():
                found |= dict.fromkeys(_examples(f"{path}::{titles}", reading), Place(path, titles))
    return found


def _blank(match: re.Match[str]) -> str:
    return " " * (match[0] != "_")


def _family(path: str) -> str:
    grammar = GRAMMARS.get(posixpath.splitext(path)[1], "")
    return "javascript" if grammar in ("typescript", "tsx") else grammar


def _candidates(patch: Patch, files: Mapping[str, bytes], near: str) -> list[str]:
    """The nearest first. Any Rust file may hold tests."""
    family = _family(near)
    paths = [
        path
        for path in files
        if _family(path) == family and (family == "rust" or path == near or patch.role_of(path) in TEST_SIDE)
    ]
    return sorted(paths, key=lambda path: -len(posixpath.commonprefix([path, near])))[:_MAX_FILES_SEARCHED]


def _examples(test: str, reading: Reading) -> Iterator[Example]:
    for check in (each.check for each in reading.made):
        inputs, names = set(keys_of(check.subject)), {node.name for node in check.subject.walk()}
        # An object may have been given its input by an earlier call.
        for step in reading.calls[:_MAX_STEPS]:
            owner = step.parts[0].parts[0] if step.parts[0].kind == "member" else None
            if owner and step.name not in names and owner.kind != "name" and check.subject.contains(owner):
                inputs.update(keys_of(step))
        is_exact = check.relation in ("equals", "holds", "near")
        yield Example(
            test, frozenset(inputs), _expected(check), frozenset(names - {""}), check if is_exact else None
        )


def _expected(check: Check) -> tuple[Key, ...]:
    is_an_error = (
        check.relation == "exists" and check.expected == NULL and check.subject.kind == "index"
    ) or (check.subject.name == "is_err")
    if check.relation == "raises" or is_an_error:
        return RAISES
    if check.subject.label == "length" and check.expected.label == 0:
        return ()
    return keys_of(
        check.subject if check.relation == "helper" and not check.expected.parts else check.expected
    )
