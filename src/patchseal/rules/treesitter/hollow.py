"""New tests that pass whatever the project's code does."""

from collections.abc import Iterator

from patchseal.languages.definitions import function_of
from patchseal.languages.treesitter.code import Code
from patchseal.languages.treesitter.reading import Reading
from patchseal.languages.treesitter.values import is_constant, is_known
from patchseal.model.patch import Patch
from patchseal.rules.hollowness import HollowTest
from patchseal.rules.treesitter.files import Ids, edited_tests, shown, successors
from patchseal.rules.treesitter.losses import extra_checks

_READS = frozenset({"readFileSync", "readFile", "ReadFile", "read_to_string", "include_str", "readString"})
_PATHS = frozenset({"join", "resolve", "URL", "Join", "of", "get", "fileURLToPath", "dirname"})
_SOURCE_ENDINGS = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".tsx", ".go", ".rs", ".java")


def hollow_tests(patch: Patch, passing: Ids) -> Iterator[HollowTest]:
    before, after = edited_tests(patch)
    origins = {new: before[old] for old, new in successors(patch).items()}
    for place, new in after.items():
        old = origins.get(place)
        if new.is_helper or not new.complete or new.test.mode == "expected-to-fail":
            continue
        if len(new.void) > len(old.void if old else ()) and not extra_checks(new, old):
            why, site = f"{'gains' if old else 'has'} no assertion that can fail", new.void[-1]
        else:
            why, site = "" if old else _runs_nothing(new, patch), new.test.node
        for test in dict.fromkeys(map(function_of, place.ids_among(passing))) if why else ():
            text = shown(patch.after[place.path], site)
            yield HollowTest(test, why, place.path, site.lines.first, text, may_prove=old is not None)


def _runs_nothing(reading: Reading, patch: Patch) -> str:
    if not reading.test.function.parts[1].parts:
        return "is empty"
    reads = [call for call in reading.calls if call.name in _READS]
    names = [
        name.rpartition("/")[2] for call in reads for name in call.strings if name.endswith(_SOURCE_ENDINGS)
    ]
    if not names or not all(_only_handles_text(call, reads) for call in reading.calls):
        return ""
    read = [edit.path for edit in patch.edits_to("source") if edit.path.rpartition("/")[2] in names]
    return f"only reads {read[0]} as text, and runs none of the project's code" if read else ""


def _only_handles_text(call: Code, reads: list[Code]) -> bool:
    owner = call.parts[0].parts[0] if call.parts[0].kind == "member" else call
    is_method = owner is not call and (
        is_constant(owner) or is_known(owner) or any(map(owner.contains, reads))
    )
    return call.name in _READS | _PATHS or is_method
