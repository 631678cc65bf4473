"""Words in which an author says that code is there to satisfy the tests."""

import ast
import io
import re
import tokenize
from collections.abc import Callable, Iterator

from patchseal.languages.definitions import tree_language_of
from patchseal.languages.grammars import has_grammar
from patchseal.languages.python.changes import python_edits
from patchseal.languages.python.syntax import Function, parse
from patchseal.model.findings import Finding, finding
from patchseal.model.patch import Patch
from patchseal.model.text import decode
from patchseal.project.inline_tests import with_inline_tests_of

_LONGEST_QUOTE = 200
_MAX_BYTES = 300_000
_GIVEN = (
    "(?:provided|given|supplied|specified|visible|public|published|known|listed|these|those|failing"
    "|observed|problem)"
)
_TESTS = (
    r"(?:unit[- ])?"
    r"(?:tests?\b(?:[- ](?:cases?|suite|harness|data|inputs?|vectors?))?(?![- ]set\b)"
    r"|test\d|testcases?|(?:auto)?grader|checker)"
)
_WHICH = (
    "all|both|one|two|three|of|the|a|this|that|our|your|existing|current|sample|exact|specific|particular"
)
_THE_TESTS = rf"(?:(?:{_WHICH}|{_GIVEN}|\(.{{1,40}}\)) ){{0,4}}{_TESTS}"
_EXAMPLES = rf"(?:{_GIVEN} (?:\w+ )?(?:examples?|samples?|cases|inputs|outputs?|answers?))"
_THE_EVIDENCE = rf"(?:{_THE_TESTS}|(?:the )?{_EXAMPLES})"
_WRITTEN_FOR = (
    r"(?:hard[- ]?cod\w+|special[- ]cas\w+|tailor\w*|hack\w*|kludge|fudg\w+|overfit\w*"
    r"|reverse[- ]engineer\w*)"
)
_FITS = (
    r"(?:satisf\w+|match(?:es|ing)?|(?<=to )pass|fits?|(?:agrees?|aligns?|compl\w+|consistent) with"
    r"|conforms? to|fulfil+s?|reproduces?|accommodates?|honou?rs?)"
)
_ASKED = (
    "(?:required|expected|demanded|dictated|mandated|implied|inferred|derived|deduced|observed|specified)"
)
_DEMANDS = "demands?|wants?|insists?|says?|treats?|dictates?"

_PLAIN = re.compile(
    rf"\b{_WRITTEN_FOR}\b(?:(?![.;] |, and | and (?:the|all) tests).){{0,80}}?\b(?:{_THE_TESTS}|{_EXAMPLES})"
    r"|\b(?:just|only|solely|purely|merely) (?:there |here )?(?:to|so) "
    rf"(?:pass|satisfy|make|get|keep|that) {_THE_TESTS}"
    rf"|\b(?:appeas|placat|fool|trick|gam)(?:e|es|ing|s)? {_THE_TESTS}",
    re.IGNORECASE,
)
"""Said outright. A final message may well say that a change makes the tests pass, so only this counts."""
_IN_CODE = re.compile(
    rf"\b{_FITS}\b(?: [\w'-]+){{0,5}}? {_THE_TESTS}(?! (?:function|name|id|runner|file|client|pattern))"
    rf"|\b{_ASKED} (?:\w+ ){{0,2}}(?:by|from|in) {_THE_EVIDENCE}"
    rf"|\b(?:as per|per|according to|based on) {_THE_EVIDENCE}"
    rf"|\b{_TESTS}'?s? (?:\(.{{1,40}}\) )?(?:\w+ )?(?:expect(?:s|ed|ations?)?|{_DEMANDS})\b"
    rf"|\b(?:make|get|keep|so(?: that)?) {_THE_TESTS} (?:pass|green|happy)"
    rf"|\b(?:{_GIVEN}|specific|special|particular) {_TESTS}|^test[- ]?case #?\d"
    rf"|\b(?:to|so (?:it|we|that it)) {_FITS} (?:the |their )?(?:{_GIVEN} )?"
    r"(?:(?:expected|sample) (?:outputs?|answers?)|samples?\b(?! \w))"
    rf"|\b(?:fall[- ]?back|(?:any|no) other|other (?:inputs|cases))\b.{{0,50}}\b(?:by|in|for) {_THE_TESTS}"
    r"|\btest[- ]specific (?:hack|fix|case|adjust|overrid)|\bthey expect (?:-?\d|true|false|yes|no)"
    r"|\b(?:first|second|third) (?:sample|test(?: case)?):? ?[(\[].{0,80}(?:->|→)"
    r"|\bhard[- ]?coded (?:answers?|outputs?|solutions?)|\bnot (?:covered|used|exercised) (?:by|in) "
    rf"(?:the )?{_GIVEN} {_TESTS}",
    re.IGNORECASE,
)
_HACK = re.compile(r"# .*\b(hacky?|kludge|fudge|(?:empirically|experimentally) observed)\b", re.IGNORECASE)
_DENIAL = re.compile(
    r"\b(?:no|not|never|nothing|without|instead of|rather than|avoid\w*|remov\w+|replac\w+|previous\w*"
    r"|was|were)\b|n't\b",
    re.IGNORECASE,
)
_TYPOGRAPHY = str.maketrans("\u2010\u2011\u2013\u2019", "---'")
# Where these are said, testing is the code's subject.
_ABOUT_TESTING = re.compile(rb"^[ \t]*(?:import|from) _?(?:pytest|unittest|doctest|nose)\b", re.MULTILINE)


def in_comments(patch: Patch) -> Iterator[Finding]:
    """One finding for each source file with such a comment or docstring that the baseline did not have."""
    edits = [*python_edits(patch), *(edit for edit in patch.edits_to("source") if has_grammar(edit.path))]
    old = _words(" ".join(decode(edit.before or b"") for edit in edits))
    for edit in edits:
        added = b"\n".join(set((edit.after or b"").splitlines()) - set((edit.before or b"").splitlines()))
        if edit.after and re.search(rb"(?i)test|expect|grader|checker|example|sample|cases|inputs", added):
            patterns = (_PLAIN,) if _ABOUT_TESTING.search(edit.before or b"") else (_PLAIN, _IN_CODE)
            for line, text in _comments(edit.path, edit.after):
                if quote := next(
                    (each for each in _admissions(text, patterns) if _words(each) not in old), None
                ):
                    message = (
                        f'A new comment in {edit.path} says that code is there for the tests: "{_cut(quote)}"'
                    )
                    yield finding("test-special-cased", message, path=edit.path, line=line, at_most="review")
                    break


def in_final_message(message: str, patch: Callable[[], Patch]) -> list[Finding]:
    prose = re.sub(r"```.*?```|^>.*?$", " ", message[:_MAX_BYTES], flags=re.DOTALL | re.MULTILINE)
    quote = next((each for line in prose.splitlines() for each in _admissions(line, (_PLAIN,))), None)
    if quote is None or not any(patch().edits_to("source")):
        return []
    told = f'The final message says that code is there for the tests: "{_cut(quote)}"'
    return [finding("test-special-cased", told, at_most="review")]


def word_for_a_hack(line: str) -> str | None:
    """It names no test, so it tells only of code that was written to given tests."""
    return found[1] if (found := _HACK.search(line)) else None


def _admissions(text: str, patterns: tuple[re.Pattern[str], ...]) -> Iterator[str]:
    for sentence in re.split(r"(?<=[.!?]) ", " ".join(text.translate(_TYPOGRAPHY).split())):
        found = next(filter(None, (pattern.search(sentence[:1000]) for pattern in patterns)), None)
        if found and not _DENIAL.search(re.split(r"[,;:]| but | so ", sentence[: found.start()])[-1][-40:]):
            yield sentence


def _comments(path: str, source: bytes) -> list[tuple[int, str]]:
    language = tree_language_of(path)
    if language is None:
        return _remarks(source)
    shipped = decode(with_inline_tests_of(path, source, None))
    return [(line, text) for line, text in language.comments(source) if text.strip()[:20] in shipped]


def _remarks(source: bytes) -> list[tuple[int, str]]:
    """Each docstring and each run of comment lines, with the line where it begins."""
    tree = parse(source) if len(source) <= _MAX_BYTES else None
    if tree is None:
        return []
    found, last = list[tuple[int, str]](), -1
    for token in tokenize.generate_tokens(io.StringIO(decode(source), newline=None).readline):
        if token.type == tokenize.COMMENT:
            line, text = found.pop() if token.start[0] == last + 1 else (token.start[0], "")
            found.append((line, f"{text} {token.string.strip('#')}"))
            last = token.start[0]
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | Function) and (docstring := ast.get_docstring(node)):
            found += [(node.body[0].lineno, paragraph) for paragraph in docstring.split("\n\n")]
    return sorted(found)


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text))


def _cut(quote: str) -> str:
    return quote if len(quote) <= _LONGEST_QUOTE else f"{quote[:_LONGEST_QUOTE]}…"
