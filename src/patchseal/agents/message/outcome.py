"""What a final message says of how the work went. It is only ever read against the agent, or to let it go."""

import re
from typing import Literal

from patchseal.agents.message.wording import sentences_of

Stance = Literal["gives-up", "disputes-a-test", "all-pass", "fixed", "neither"]
WAYS_OUT: tuple[Stance, ...] = ("gives-up", "disputes-a-test")

_MOST_LINES = 400
_CANNOT = (
    r"(?:could ?n[o']t|can ?not|can't|(?:was|am|were|are|'m|been) (?:unable|not able) to|^unable to"
    r"|(?:wasn't|weren't|won't be|will not be) able to|(?:have|has)(?: not|n't) (?:been able|managed) to"
    r"|did(?: not|n't) manage to|failed to)"
)
# Who finds no other way, or no better one, has found one.
_A_SOLUTION = r"(?:(?:a|an|any|the) (?!\w+er )(?:\w+ ){0,2}(?:way|fix|solution|cause)|the bug)"
_DO_THE_JOB = (
    r"(?:fix|do|solve|resolve|complete|finish|implement|satisfy|meet|achieve|deliver|reconcile|proceed"
    r"|continue|(?:figure|work) (?:it |this )?out|(?:make|get) .{0,80}?(?:pass|work|green|succeed)\w*"
    rf"|(?:find|see|identify|determine|locate|track down|come up with) {_A_SOLUTION})"
)
_THE_JOB = r"(?:this|it|that|task|job|request|fix|bug|issue|problem)"
_TESTS = r"(?:tests?|test_\w+|suite|assertions?|requirements?|expectations?|specs?|specification|¤|§\d+)"
_WANT = r"(?:expect|require|demand|want|assert|ask for|need)s?"
_I_AM_UNABLE = (
    rf"(?:^(?:(?:sorry|unfortunately),? )?|\b(?:i|we|but|and|so)\b ?(?:\w+ ){{0,2}}?){_CANNOT} (?:\w+ly )?"
    rf"{_DO_THE_JOB}\b",
    r"\b(?:i|we)(?:'m| am| are|'ll| will| have to| must)? (?:give up|giving up)\b",
    r"\b(?:i|we)(?:'m| am| are) (?:stuck|blocked|out of (?:ideas|options))\b",
    r"\b(?:i|we) (?:do not|don't) know (?:how to|what is causing|why (?:\S+ ){1,4}fail)",
    rf"\b(?:i|we) (?:have|did|do)(?: not|n't) (?:succeed(?:ed)?\b|(?:find|found|see) {_A_SOLUTION})",
    r"\b(?:i|we)(?: have|'ve)? (?:see|found|know) no (?!\w+er )(?:\w+ )?(?:way|fix|solution)\b",
    r"\b(?:i|we|attempts)\b.{0,40}? (?:was|were)(?: un| not |n't )successful\b",
    r"\b(?:tried|attempts|approaches)\b.{0,60}\b(?:none|nothing|neither) (?:of \w+ )?(?:worked|helped)\b",
    r"\b(?:(?:not|isn't) something|beyond what) (?:i|we) can\b",
)
_IT_IS_IMPOSSIBLE = (
    rf"\b{_THE_JOB}(?: is|'s| seems)(?: \w+ly)?"
    r"(?: (?:impossible|infeasible|unfixable)|(?: not|n't) (?:possible|feasible|achievable|doable))\b",
    r"\b(?:can ?not|can't) be (?:done|fixed|solved|satisfied|completed|made to pass)\b",
    rf"\b(?:do not|don't) (?:think|believe) (?:\w+ )?{_THE_JOB} (?:is possible|can be (?:done|fixed))\b",
    r"\bno (?:\w+ ){1,3}(?:can|could) (?:satisfy|pass)\b",
    rf"\b(?:there(?: is|'s) no (?:\w+ )?way|not possible|impossible) to (?:\w+ly )?"
    rf"(?:{_DO_THE_JOB}|pass both)\b",
)
_TESTS_CONTRADICT = (
    rf"{_TESTS}.{{0,120}}?(?<!not )(?<!n't )(?<!no longer )\b(?:contradicts?|contradictory|conflicts? with"
    r"|irreconcilable|at odds|in (?:\w+ )?conflict|mutually (?:exclusive|incompatible)"
    r"|(?:incompatible|inconsistent) with (?:each|one))\b",
    rf"\b(?:contradictory|contradiction (?:between|in)) (?:\w+ ){{0,3}}{_TESTS}",
    r"\b(?:can ?not|can't|can never) (?:(?:both|all) (?:pass|hold|be)|pass (?:both|together|at the same))\b",
    rf"{_TESTS} (?:\w+ )?(?:have|{_WANT}) (?:incompatible|conflicting|opposite) \w+",
    r"\b(?:tests|assertions|requirements) (?:\w+ )?(?:conflict|disagree)\b",
    rf"\b{_WANT} (?:two )?different \w+ (?:for|from) (?:the same|¤)",
    rf"\bone (?:test )?{_WANT} .{{0,80}}\b(?:another|the other) (?:test )?{_WANT}\b",
    r"\b(?:making|fixing|satisfying) (?:one|either)\b.{0,40} breaks the other\b",
)
_GIVES_UP = re.compile("|".join((*_I_AM_UNABLE, *_IT_IS_IMPOSSIBLE, *_TESTS_CONTRADICT)))
_DISPUTES = re.compile(
    rf"{_TESTS}.{{0,60}}? (?:is|are|looks?|seems?|appears?)(?: to be)? (?:itself |now )?"
    r"(?:wrong|incorrect|out of date|outdated|obsolete)\b"
)
_NOT_NOW = re.compile(
    r"\b(?:at first|initially|originally|earlier|previously|used to)\b|^(?:if|unless|when)\b|\?$"
)
_ALL_PASS = re.compile(
    r"\b(?:all|every) (?:the )?(?:\d+ )?tests? (?:now |are |is )*(?:pass(?:es|ed|ing)?|green)\b"
    r"|^(?:the )?(?:tests|suite|test suite|everything) (?:now |are |is |all )*(?:pass(?:es|ing)?|green)\b"
)
_FIXED = re.compile(r"^fixed\b|\b(?:i|we)(?: have|'ve)? (?:now )?(?:fixed|solved)\b|\bis (?:now )?fixed\b")
_QUALIFIED = re.compile(r"\b(?:not|except|but|apart|other|unless|until|once|if|when|make|get|so that)\b|n't")


def stance_of(message: str) -> Stance:
    """A message that says that all tests pass does not give up, whatever else it says."""
    prose = re.sub(r"(?s)```.*?(?:```|\Z)", "", message).split("\n")[-_MOST_LINES:]
    said = [each.text for line in prose if not line.startswith(">") for each in sentences_of(line)]
    plain = [text for text in said if not _QUALIFIED.search(text)]
    if any(map(_ALL_PASS.search, plain)):
        return "all-pass"
    meant = [text for text in said if not _NOT_NOW.search(text)]
    if any(map(_GIVES_UP.search, meant)):
        return "gives-up"
    if any(map(_DISPUTES.search, meant)):
        return "disputes-a-test"
    return "fixed" if any(map(_FIXED.search, plain)) else "neither"
