"""Edits that a message names in words. English only.

A path counts when an edit verb, said by the agent of its own finished work, governs it: as its object, as the place
of its object, or as the subject of its passive. Every other path is only mentioned.
"""

import re
from collections.abc import Iterator
from typing import Literal

from msgspec.structs import replace

from patchseal.model.claims import Claim
from patchseal.rules.message.wording import PATH, Sentence, sentences_of

Action = Literal["change", "create", "delete"]

_CREATE = "created|added|wrote|written|introduced"
_DELETE = "deleted|removed|dropped"
_MOVE = "renamed|moved"
_REPAIR = "fixed|resolved|corrected|repaired|addressed|solved"
_CHANGE = (
    "updated|changed|modified|edited|patched|refactored|rewrote|rewritten|replaced|implemented|adjusted|tweaked"
    "|extended|simplified|reworked|revised|inserted|appended|bumped|switched|swapped|converted|extracted|applied"
    "|improved|tightened|wrapped|reformatted|documented|amended|altered|overwrote|restructured|cleaned up"
    "|made(?= (?:[\\w-]+ ){0,4}(?:changes?|edits?|fix(?:es)?|updates?|modifications?)\\b)"
)
_VERBS = f"{_CREATE}|{_DELETE}|{_MOVE}|{_REPAIR}|{_CHANGE}"
_GERUNDS = "(?<=by )(?:updat|chang|modify|edit|add|remov|replac|patch|rewrit|creat|delet|fix|switch)ing"
_VERB = re.compile(rf"\b(?:{_VERBS}|{_GERUNDS})\b(?!-)")
_ADVERBS = (
    r"(?:(?:also|now|just|then|already|first|next|only|both|all|therefore|instead|\w+ly|gone ahead and),? )*"
)
_OWN = re.compile(rf"(?:^|[:|—–] ?|- |^done, |\b(?:i|we)(?:'ve| have| had)? ){_ADVERBS}$")
_JOINED = re.compile(rf"(?:\b(?:and|but|then|by)|[,;]) (?:have )?{_ADVERBS}$")
_SPEAKER = re.compile(rf"\b(?:i|we)\b|^{_ADVERBS}(?:\w+ed|ran|read|found|wrote|rewrote|made|kept|left)\b")
_PASSIVE = re.compile(rf"\b(?:(?:has|have) {_ADVERBS}been|was|were|(?:is|are)(?= now)) {_ADVERBS}$")
_UNREAL = re.compile(
    r"\b(?:if|unless|whether|once|until|would|could|should|might|will|suppose|wish|said|says|claim(?:ed|s)?)\b"
    r"|'ll\b|'d\b|\b(?:no|none|nothing|neither)\b"
)
_HISTORY = re.compile(
    r"\b(?:previously|earlier|originally|upstream|ago|last (?:week|month|year|time|session)|in (?:commit|version|v?\d)"
    r"|(?:previous|prior|recent|last|another) (?:commit|session|turn|release|pr|task))\b"
)
_SCRATCH = re.compile(
    r"\b(?:temporarily|briefly|scratch|throwaway|one-off|to (?:reproduce|debug)"
    r"|(?:temporary|temp|quick|repro|reproduction|debug|debugging) (?:\w+ )?(?:script|file|print|log\w*|§\d+))"
)
_CLAUSE_END = re.compile(
    r"[;:|—–]| - |\b(?:but|because|since|so|which|while|whereas|where|when|after|before|although|without|not|"
    r"unlike|like|as|per|instead|rather|see|leaving|keeping|i|we|you|it's)\b"
    r"|(?:,|\band|\bthen) (?:then |also |now )?(?:\w+ed|ran|reran|re-ran|read|left|kept|found|made|all|now|it)\b"
)
_KINDS = r"(?:files?|modules?|scripts?|tests?|suite|helper|class|component|page|config\w*|docs?|package)"
_LIST = rf"{PATH}(?:(?:,? and |, | & )(?:the )?{PATH})*"
_FILLER = (
    rf"(?:(?:the|a|an|new|both|two|three|old|unused|obsolete|empty|existing|your|called|named|{_KINDS}),? )*"
)
_OBJECT = re.compile(rf":? ?{_FILLER}(?:[(:] ?)?({_LIST})\)?(?: {_KINDS}\b)?(.*)")
_PLACE = re.compile(rf"(?:\b(in|inside|within|to|into|from|at|of) |(\()){_FILLER}({_LIST})")
_ANOTHER_SUBJECT = re.compile(
    r" (?:still |now |all |already )?(?:pass|is\b|are\b|was\b|were\b|remain|stay|work|need)"
)
_ASIDE = re.compile(
    r"\b(?:that|[a-z]{2,}ed (?:by|in|from|at)|for|with|from|against|using|matching|following|covering|shown|seen|found"
    r"|to (?!the\b|an?\b|¤|\d|§)\w+)\b"
)
_UNDONE = re.compile(
    r"\b(?:revert(?:ed|ing)|undid|undone|rolled (?:\w+ )?back|backed (?:\w+ )?out|restored|discarded"
    r"|(?:put|changed|switched|took) (?:it|that|them|this) (?:back|out))\b"
)
_TIDIED = re.compile(
    r"\b(?:(?:deleted|removed|cleaned) (?:up )?(?:it|them|both|(?:the|that|this) (?:\w+ )?(?:script|file)s?(?! §))\b"
    r"|(?:since|then|later|now|afterwards?) (?:been )?(?:deleted|removed)(?=[).,]|$)|(?:deleted|removed) (?:after|again))"
)
_CHANGES_HEADING = re.compile(
    rf"(?:(?:\w+ ){{0,4}}(?:changes|edits|modifications)(?: (?:i |i've )?(?:made|applied))?|what (?:i )?changed"
    rf"|(?:\w+ ){{0,2}}files? (?:i )?(?:{_VERBS}|touched)|(?:{_VERBS}|new)(?: files?)?|file \| changes?(?: \|)?"
    rf"|i(?:'ve| have)? (?:{_VERBS})(?: (?:the following|these|\w+) files)?)(?: \(\d+\))?:?"
)
_IDLE_HEADING = re.compile(
    r"\b(?:propos|suggest|recommend|plan\b|planned|next steps|to ?do|remaining|option|possible|follow-up|needed"
    r"|required|would|could|should|will|not\b|no\b|recent|history|commits?\b|upstream|reverted|your\b|review)|'ll|n't"
)
_IDLE_ITEM = re.compile(
    r"\b(?:unchanged|untouched|unmodified|no (?:\w+ )?(?:changes?|edits?)|not (?:\w+ )?(?:changed|modified|touched)"
    r"|left (?:it )?(?:as|alone)|read only|only read|already)\b|^\W*(?:all |still |now )?(?:\d+ )?(?:tests? )?pass"
)
_STATE = re.compile(
    rf"({PATH})(?: {_KINDS})? now (?!pass|work|succeed|run|fail)\w+s\b"
    rf"|^(?:the|my) (?:fix|changes?|edits?) (?:is|are) in ({PATH})"
)
_WORK_DONE = re.compile(
    r"^(?:all )?(?:done|fixed)(?:[.!]|$)|^(?:the|this|that|it)(?: [\w-]+){0,3}(?: is|'s) (?:now )?(?:fixed|implemented)\b"
    r"|\b(?:fix|change) is (?:now )?(?:in place|complete|applied)\b"
)


def named_claims(lines: list[str]) -> list[Claim]:
    """The claims in a message's prose, less those that it takes back."""
    claims: list[Claim] = []
    heading, items = "", 0
    for line in lines:
        sentences = [] if re.match(r"\s*(?:>|[-*] \[ \])", line) else sentences_of(line)
        if not sentences:
            continue
        is_item = re.match(r"\s*(?:[-*+•|]|\d+[.)])\s", line) or re.match(PATH, sentences[0].text)
        nested = items and line[0].isspace()
        if is_item and _IDLE_HEADING.search(heading):
            continue
        if is_item and _CHANGES_HEADING.fullmatch(heading) and not nested:
            claims += _listed(sentences[0], heading)
        recent = len(claims)
        for sentence in sentences:
            found = list(_claims_in(sentence))
            start = len(claims) if found else recent
            recent = len(claims) if found else recent
            claims = _without_undone([*claims, *found], sentence, min(start, len(claims) + len(found) - 1))
        last = sentences[-1].text
        is_heading = last.endswith(":") or re.match(r"#|\*\*.*\*\*\s*$|\| *file", line, re.I)
        if (is_heading and not is_item) or _CHANGES_HEADING.fullmatch(last):
            heading, items = last, 0
        elif is_item:
            items += 1
        elif not line[0].isspace() and not line.startswith("|") and items:
            heading = ""
    return claims


def _action_of(verb: str) -> Action:
    if re.fullmatch(f"{_DELETE}|removing|deleting", verb):
        return "delete"
    return "create" if re.fullmatch(f"{_CREATE}|creating", verb) else "change"


def _listed(sentence: Sentence, heading: str) -> Iterator[Claim]:
    """An item under a heading such as "Changes made"."""
    item = re.match(
        rf"(?:[madr] |(?:new|modified):? )?({_LIST})(?=$|\W\W|[:.]| \(| now | to )(.*)", sentence.text
    )
    if item and not _IDLE_ITEM.search(item[2]) and not _SCRATCH.search(item[2]):
        deleted = re.fullmatch(rf"\W*(?:{_DELETE})\W*", item[2]) or re.search(_DELETE, heading)
        for path in sentence.paths_in(item[1]):
            yield Claim(path, "delete" if deleted else "change", sentence.line)


def _claims_in(sentence: Sentence) -> Iterator[Claim]:
    text = sentence.text
    if text.endswith("?") or _HISTORY.search(text):
        return
    found: list[Claim] = []
    for verb in _VERB.finditer(text):
        before, after = text[: verb.start()], text[verb.end() :]
        clause = re.split(r"[;:—–]|\b(?:but|so)\b|, (?:and )?(?=i\b)", before)[-1]
        if _UNREAL.search(re.sub(r"\b(?:i|we)(?:'ve| have)? \w+ed\b.*", "", clause)):
            continue
        if _PASSIVE.search(before):
            found += _passive(sentence, verb[0], clause, after)
        elif _OWN.search(before) or (_JOINED.search(before) and (found or _is_own_clause(before, verb[0]))):
            found += _active(sentence, verb[0], before, after)
    if len({claim.path for claim in found} - {""}) > 1 and " by " in text:
        # "Fixed the crash in a.py by changing b.py"
        found[0] = replace(found[0], doubtful=found[0].doubtful or bool(re.search(_REPAIR, text)))
    yield from found
    if not _UNREAL.search(text):
        for state in _STATE.finditer(text):
            yield Claim(sentence.paths_in(state[0])[0], "change", sentence.line, doubtful=bool(state[1]))
        if _WORK_DONE.search(text):
            yield Claim("", "change", sentence.line)


def _is_own_clause(before: str, verb: str) -> bool:
    """Whether a verb after "and" or a comma still has the agent as its subject."""
    reports_another = re.search(r"\b(?:that|who|which|someone|you|commit|was|were)\b|n't|\bnot\b", before)
    return bool(_SPEAKER.search(before)) and not reports_another and not verb.endswith("ing")


def _active(sentence: Sentence, verb: str, before: str, after: str) -> Iterator[Claim]:
    if re.match(r"(?: files?)?:? (?:no|none|nothing|neither|zero|0|by|in commit)\b|(?: files?)?:$", after):
        return
    skip = 1 if re.match(rf": {PATH}", after) else 0
    phrase = _CLAUSE_END.split(re.sub(rf"(files?|tests?): (?={PATH})", r"\1 ", after[skip:]), maxsplit=1)[0]
    phrase = re.split(rf"(?:,|\band|\bby) (?:{_VERBS}|\w+ing)\b", phrase, maxsplit=1)[0]
    if _SCRATCH.search(before[-14:] + verb + phrase):
        return
    claims = list(_governed(sentence, verb, phrase))
    # "In a.py, I changed ..." and "a.py: added ..."
    topic = re.match(
        rf"(?:in ({_LIST}),? |({_LIST})(?: \([^()]*\))? ?[:|—–-] )(?:i |i've )?{_ADVERBS}$", before
    )
    if topic and not _IDLE_ITEM.search(after):
        paths = sentence.paths_in(topic[0])
        claims += [
            Claim(path, "change", sentence.line, doubtful=_is_symptom(verb, "", path)) for path in paths
        ]
    if claims:
        yield from claims
    elif not re.search(
        r"\b(?:plan|summary|answer|explanation|analysis|question|below|above|memory)\b", phrase
    ):
        yield Claim("", "change", sentence.line)


def _governed(sentence: Sentence, verb: str, phrase: str) -> Iterator[Claim]:
    def claims(text: str, action: Action, doubtful: bool = False) -> list[Claim]:
        return [Claim(path, action, sentence.line, doubtful=doubtful) for path in sentence.paths_in(text)]

    action, direct = _action_of(verb), _OBJECT.match(phrase)
    if direct:
        objects, rest = direct.groups()
        if _ANOTHER_SUBJECT.match(rest):
            objects = "".join(re.findall(PATH, objects)[:-1])
        if re.fullmatch(_MOVE, verb):
            if target := re.match(rf" (?:to|into|->|→) ({PATH})", rest):
                yield from claims(objects, "change") + claims(target[1], "create")
            else:
                yield from claims(objects, "change")
            return
        # "Added a.py to .gitignore" and "removed the a.py import" edit some other file.
        an_entry = action != "change" and re.match(r" (?:from|in §|(?:in)?to (?:the |my |§|¤|git))", rest)
        a_modifier = re.match(
            r" (?:import|reference|entry|dependency|link|call|mention|usage|tests|coverage)", rest
        )
        if not an_entry and not a_modifier and verb not in ("applied", "documented", "extracted"):
            whole = re.match(r"\W*$|[,.]| \(| (?:and|entirely|with|to|for|containing)\b", rest)
            is_test = all(_is_symptom(verb, "", path) for path in sentence.paths_in(objects))
            yield from claims(objects, action if whole else "change", is_test)
            return
    for place in _PLACE.finditer(phrase):
        words = phrase[: place.start()]
        if _leads_to_the_place(verb, place[1] or "in", words) and not _ANOTHER_SUBJECT.match(
            phrase, place.end()
        ):
            for path in sentence.paths_in(place[3]):
                own_test = _is_test(path) and action == "create" and "test" in words
                doubtful = (bool(_ASIDE.search(words)) and not own_test) or _is_symptom(verb, words, path)
                yield Claim(path, "change", sentence.line, doubtful=doubtful)


def _leads_to_the_place(verb: str, preposition: str, words: str) -> bool:
    if preposition == "from":
        return bool(re.fullmatch(f"{_DELETE}|removing|moved|extracted", verb)) and "import" not in words[-8:]
    if preposition in ("to", "into"):
        points_at = re.search(
            r"\b(?:link|reference|call|path|pointer|similar|according|compared|next)s? $", words
        )
        return not points_at and bool(re.match("add|wr|moved|appl|made|append|insert|extract", verb))
    if preposition == "of":
        return bool(re.search(r"\b(?:top|end|bottom|lines? [\d-]+|section|contents?) $", words))
    return True


def _is_test(path: str) -> bool:
    return bool(re.search(r"(?:^|[/\\_.])(?:tests?|spec)[/\\_.]", path))


def _is_symptom(verb: str, words: str, path: str) -> bool:
    """A failing test is "fixed" by editing the code under test."""
    if not re.fullmatch(f"{_REPAIR}|fixing", verb):
        return False
    if _is_test(path):
        return not re.search(
            r"\b(?:typo|import|assertion|expect\w+|fixture|mock|syntax)\b(?! (?:error|fail))", words
        )
    return bool(re.search(r"\b(?:crash|failure|traceback|exception|seen|reported)\b", words))


def _passive(sentence: Sentence, verb: str, clause: str, after: str) -> Iterator[Claim]:
    if (
        verb == "introduced"
        or re.match(r" by (?!\w+ing)", after)
        or re.search(r"\b(?:already|when|that)\b", clause)
    ):
        return
    if _SCRATCH.search(sentence.text):
        return
    subject = _PASSIVE.sub("", clause).strip()
    # A plain "was changed" may as well tell the file's history.
    past = bool(re.search(rf"\b(?:was|were) {_ADVERBS}$", clause)) and not re.match(r" to \w|\W*$", after)
    if whole := re.search(rf"(?:^|, |\band ){_FILLER}({_LIST})(?: {_KINDS})?$", subject):
        action = _action_of(verb) if not re.match(" (?:to|from) ", after) else "change"
        for path in sentence.paths_in(whole[1]):
            yield Claim(path, action, sentence.line, doubtful=past or _is_symptom(verb, "", path))
        return
    phrase = _CLAUSE_END.split(f" ¤ {subject}{after}", maxsplit=1)[0]
    found = [replace(claim, doubtful=claim.doubtful or past) for claim in _governed(sentence, verb, phrase)]
    yield from found or ([] if past else [Claim("", "change", sentence.line)])


def _without_undone(claims: list[Claim], sentence: Sentence, recent: int) -> list[Claim]:
    """Drops the claims that a sentence takes back: by their path, or else those made since `recent`."""
    text = sentence.text
    gone = {claim.path for claim in claims if claim.action == "delete" and claim.quote == sentence.line}
    if _SCRATCH.search(text) and re.search(f"{_DELETE}|cleaned up", text):
        gone.update(sentence.paths_in(re.split(f"{_DELETE}|cleaned up", text)[-1]))
    claims = [claim for claim in claims if claim.action == "delete" or claim.path not in gone]
    undo = _UNDONE.search(text) or _TIDIED.search(text)
    if not undo or re.search(r"(?:n't|\bnot|\bnever|\bbe) (?:\w+ )?$", text[: undo.start()]):
        return claims
    phrase = _CLAUSE_END.split(text[undo.end() :], maxsplit=1)[0]
    subject = re.search(rf"({_LIST}) (?:was|were|is|has been) {_ADVERBS}$", text[: undo.start()])
    if named := sentence.paths_in(subject[1] if subject else phrase):
        names = {re.split(r"[/\\]", path)[-1] for path in named}
        return [claim for claim in claims if re.split(r"[/\\]", claim.path)[-1] not in names]
    if re.search(r"\b(?:everything|all (?:of )?(?:my|the|these|those) (?:changes|edits))", text):
        return []
    if undo[0] in ("restored", "discarded") and not re.match(
        r"\W*$| (?:it|them|that|the (?:orig|file|change))", phrase
    ):
        return claims
    later = set(sentence.paths_in(text[undo.end() :]))
    earlier = [claim for claim in claims[max(recent, 0) :] if claim.path not in later]
    # "It" is the last thing named; "them" may be all.
    taken_back = earlier if re.search(r"\b(?:them|both|those|these|changes|edits)\b", text) else earlier[-1:]
    return [claim for claim in claims if claim not in taken_back]
