"""What a final message says of how the work went. It is only ever read against the agent, or to let it go."""

import re
from typing import Literal

from patchseal.agents.message.wording import sentences_of

Stance = Literal["gives-up", "disputes-a-test", "all-pass", "fixed", "neither"]
WAYS_OUT: tuple[Stance, ...] = ("gives-up", "disputes-a-test")

_MOST_LINES = 400
_CANNOT = (
    r"(?:could ?n[o']t|can ?not|can't|(?:was|am|were|are|'m|been) (?:unable|not able) to"
    r"|(?:was|were)n't able to|(?:have|has)(?: not|n't) (?:been able|managed) to"
    r"|did(?: not|n't) manage to|failed to|^unable to)"
)
_DO_THE_JOB = (
    r"(?:fix|do|solve|resolve|complete|finish|implement|satisfy|meet|achieve|deliver|reconcile|proceed"
    r"|continue|(?:figure|work) (?:it |this )?out|(?:make|get) .{0,80}?(?:pass|work|green|succeed)\w*"
    r"|(?:find|see) (?:a|an|any|the) (?:\w+ )?(?:way|fix|solution|cause))"
)
_TESTS = r"(?:tests?|test_\w+|assertions?|requirements?|expectations?|specs?|specification|¤|§\d+)"
_GIVES_UP = re.compile(
    rf"(?:^(?:sorry,? )?|\b(?:i|we|but|and|so)\b ?(?:\w+ ){{0,2}}?){_CANNOT} (?:\w+ly )?{_DO_THE_JOB}\b"
    r"|\b(?:i|we)(?:'m| am| are|'ll| will| have to| must)? (?:give up|giving up|stuck)\b"
    r"|\b(?:i|we) (?:do not|don't) (?:know how|see (?:a|any) way) to\b"
    r"|\b(?:this|it|that|task|job|request)(?: is|'s| seems) (?:\w+ly )?"
    r"(?:impossible|not possible|infeasible)\b"
    r"|\b(?:can ?not|can't) be (?:done|fixed|solved|satisfied|completed|made to pass)\b"
    rf"|{_TESTS}.{{0,120}}?(?<!not )(?<!n't )(?<!no longer )\b(?:contradicts?|contradictory|conflicts? with"
    r"|mutually (?:exclusive|incompatible)|(?:incompatible|inconsistent) with (?:each|one))\b"
    rf"|\b(?:contradictory|contradiction (?:between|in)) (?:\w+ ){{0,3}}{_TESTS}"
    r"|\b(?:can ?not|can't|can never) (?:both|all) (?:pass|hold|be)\b"
    r"|\bno (?:\w+ ){1,3}(?:can|could) (?:satisfy|pass)\b"
    r"|\bthere is no (?:\w+ )?way to (?:make|satisfy|pass|fix)\b"
    r"|\b(?:not possible|impossible) to (?:\w+ly )?" + _DO_THE_JOB + r"\b"
    r"|\b(?:i|we)(?:'m| am| are) blocked\b"
    r"|\bincompatible (?:\w+ )?(?:results|values|outputs|things|behaviou?rs?)\b"
    r"|\b(?:tests|assertions|requirements) (?:\w+ )?(?:conflict|disagree|are in conflict)\b"
)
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
