"""Edits that a message names in words. English only.

A path counts when an edit verb, said by the agent of its own finished work, governs it: as its object, as
the place of its object, or as the subject of its passive. Every other path is only mentioned.
"""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from patchseal.agents.message import vocabulary as v
from patchseal.agents.message.wording import PATH, Sentence, sentences_of
from patchseal.model.claims import Action, Certainty, Claim

_LOOK_BACK = 80


def named_claims(lines: list[str]) -> list[Claim]:
    """The claims in a message's prose, less those that it takes back."""
    claims: list[Claim] = []
    heading, items = "", 0
    for line in lines:
        sentences = [] if re.match(r"\s*(?:>|[-*] \[ \])", line) else sentences_of(line)
        if not sentences:
            continue
        is_item = re.match(r"\s*(?:[-*+•|]|\d+[.)])\s", line) or re.match(PATH, sentences[0].text)
        if is_item and v.IDLE_HEADING.search(heading):
            continue
        if is_item and v.CHANGES_HEADING.fullmatch(heading) and not (items and line[0].isspace()):
            claims += _listed(sentences[0].text, sentences[0], heading)
        claims = _with_line(claims, sentences)
        last = sentences[-1].text
        is_heading = last.endswith(":") or re.match(r"#|\*\*.*\*\*\s*$|\| *file", line, re.I)
        if (is_heading and not is_item) or v.CHANGES_HEADING.fullmatch(last):
            heading, items = last, 0
        elif is_item:
            items += 1
        elif items and not line[0].isspace() and not line.startswith("|"):
            heading = ""
    return claims


def _with_line(claims: list[Claim], sentences: list[Sentence]) -> list[Claim]:
    latest = claims[-1:]
    fault = ""
    for sentence in sentences:
        found = list(_claims_in(sentence))
        if place := v.FAULT_IN.search(sentence.text):
            fault = place[1]
        # "The bug was in a.py. I fixed it."
        mended = v.WORK_DONE.search(sentence.text) or re.search(r"fixed (?:it|that)\W*$", sentence.text)
        if fault and mended and found and not any(claim.path for claim in found):
            found = _claims(sentence, fault, "change", "likely")
        undo = v.UNDONE.search(sentence.text)
        # In "... and deleted it", the last verb is the undoing and no edit of its own.
        if undo and found and not found[-1].path and v.VERB.search(undo[0]):
            found.pop()
        own_antecedent = undo and re.search(r"\b(?:tried|attempt|experiment)", sentence.text[: undo.start()])
        latest = found if found or own_antecedent else latest
        claims = _without_scratch([*claims, *found], sentence)
        claims = _without_undone(claims, sentence, undo, latest) if undo else claims
    return claims


def _claims(sentence: Sentence, text: str, action: Action, certainty: Certainty = "firm") -> list[Claim]:
    return [Claim(path, action, sentence.line, certainty=certainty) for path in sentence.paths_in(text)]


def _action_of(verb: str) -> Action:
    if re.fullmatch(f"{v.DELETE}|removing|deleting", verb):
        return "delete"
    return "create" if re.fullmatch(f"{v.CREATE}|creating|adding", verb) else "change"


def _listed(text: str, sentence: Sentence, heading: str) -> list[Claim]:
    """An item under a heading such as "Changes made"."""
    start = r"(?:[madr] |in |(?:new|modified):? )?"
    item = re.match(rf"{start}({v.LIST})(?=$|\W\W|[:.]| (?:now|to|in|with) )(.*)", text)
    if not item or v.IDLE_ITEM.search(item[2]) or v.SCRATCH.search(item[2]):
        return []
    deleted = re.fullmatch(rf"\W*(?:{v.DELETE})\W*", item[2]) or re.fullmatch(
        rf"(?:files? )?(?:{v.DELETE})(?: files?)?:?", heading
    )
    return _claims(sentence, item[1], "delete" if deleted else "change")


def _claims_in(sentence: Sentence) -> Iterator[Claim]:
    text = re.sub(r"(?:^|[;—]| - )[^;—]*\?$", "", sentence.text)
    label, _, rest = text.partition(": ")
    if v.CHANGES_HEADING.fullmatch(label) and (listed := _listed(rest, sentence, label)):
        yield from listed
        return
    found: list[Claim] = []
    for verb in v.VERB.finditer(text):
        found += _claims_of_verb(sentence, verb, bool(found))
    if " by " in text and len({claim.path for claim in found} - {""}) > 1 and re.search(v.REPAIR, text):
        # "Fixed the total in a.py by changing b.py"
        found[0] = replace(found[0], certainty="doubtful")
    yield from found
    if not v.UNREAL.search(text):
        for pattern, certainty in _STATES:
            for state in pattern.finditer(text):
                yield from _claims(sentence, state[1], "change", certainty)
        if v.WORK_DONE.search(text):
            yield Claim("", "change", sentence.line)


_STATES: tuple[tuple[re.Pattern[str], Certainty], ...] = ((v.NOW_DOES, "doubtful"), (v.FIX_IS_IN, "firm"))


def _claims_of_verb(sentence: Sentence, verb: re.Match[str], follows_a_claim: bool) -> list[Claim]:
    before, after = verb.string[: verb.start()], verb.string[verb.end() :]
    clause = re.split(r"[;:—]|\b(?:but|so)\b|, (?:and )?(?=i\b)", before)[-1]
    setting = re.sub(r"\b(?:i|we)(?:'ve| have)? \w+ed\b.*", "", clause)
    if v.UNREAL.search(setting) or v.HISTORY.search(setting + v.CLAUSE_END.split(after, maxsplit=1)[0]):
        return []
    near = before[-_LOOK_BACK:]
    if v.PASSIVE.search(near):
        return _passive(sentence, verb[0], clause, after)
    same_subject = (
        v.SPEAKER.search(before) and not v.SOMEONE_ELSE.search(before) and not verb[0].endswith("ing")
    )
    if v.OWN.search(near) or (v.JOINED.search(near) and (follows_a_claim or same_subject)):
        return _active(sentence, verb[0], before, after)
    return []


def _active(sentence: Sentence, verb: str, before: str, after: str) -> list[Claim]:
    phrase = v.CLAUSE_END.split(re.sub(rf"(^|files?|tests?): (?={PATH})", r"\1 ", after), maxsplit=1)[0]
    if v.NO_EDIT.match(after) or v.SCRATCH.search(before[-14:] + verb + phrase):
        return []
    claims = _governed(sentence, verb, phrase)
    # "In a.py, I changed ..." and "a.py: added ..."
    label = rf"in {v.LIST},? |{v.LIST}(?: \([^()]*\))? ?[:|—-] "
    topic = re.match(rf"(?:{label})(?:i |i've )?{v.ADVERBS}$", before)
    if topic and not v.IDLE_ITEM.search(after):
        claims += _claims(sentence, topic[0], "change")
    only_words = re.search(
        r"\b(?:plan|summary|answer|explanation|analysis|question|below|above|memory)\b", phrase
    )
    return claims or ([] if only_words else [Claim("", "change", sentence.line)])


def _governed(sentence: Sentence, verb: str, phrase: str) -> list[Claim]:
    direct = v.OBJECT.match(phrase)
    if direct and (claims := _objects(sentence, verb, direct[1], direct[2])):
        return claims
    claims = []
    for place in v.PLACE.finditer(phrase):
        words, preposition = phrase[: place.start()], place[1] or "in"
        if _leads_to_the_place(verb, preposition, words) and not v.ANOTHER_SUBJECT.match(phrase, place.end()):
            for path in sentence.paths_in(place[3]):
                claims.append(Claim(path, "change", sentence.line, certainty=_certainty(verb, words, path)))
    return claims


def _objects(sentence: Sentence, verb: str, objects: str, rest: str) -> list[Claim]:
    if v.ANOTHER_SUBJECT.match(rest):  # "... a.py and b.py now passes"
        objects = "".join(re.findall(PATH, objects)[:-1])
    if re.fullmatch(v.MOVE, verb):
        target = re.match(rf" (?:to|into|->|→) ({PATH})", rest)
        return _claims(sentence, objects, "change") + _claims(sentence, target[1] if target else "", "create")
    action = _action_of(verb)
    # "Added a.py to .gitignore" and "removed the a.py import" edit some other file.
    an_entry = action != "change" and re.match(r" (?:from|in §|(?:in)?to (?:the |my |§|¤|git))", rest)
    a_modifier = re.match(r" (?:import|reference|entry|dependency|link|call|mention|usage|coverage)", rest)
    if an_entry or a_modifier or verb in ("applied", "documented", "extracted", "wired"):
        return []
    whole = re.match(r"\W*$|[,.]| \(| (?:and|entirely|with|to|for|containing)\b", rest)
    return [
        Claim(path, action if whole else "change", sentence.line, certainty=_certainty(verb, "", path))
        for path in sentence.paths_in(objects)
    ]


def _leads_to_the_place(verb: str, preposition: str, words: str) -> bool:
    if preposition == "from":
        return (_action_of(verb) == "delete" or verb in ("moved", "extracted")) and "import" not in words[-8:]
    if preposition in ("to", "into"):
        points_at = re.search(
            r"\b(?:link|reference|call|path|pointer|similar|according|compared|next)s? $", words
        )
        return not points_at and bool(re.match("add|wr|saved|moved|appl|made|append|insert|extract", verb))
    if preposition == "of":
        return bool(re.search(r"\b(?:top|end|bottom|lines? [\d-]+|section|contents?|logic) $", words))
    return True


def _certainty(verb: str, words: str, path: str) -> Certainty:
    """How surely the file itself was edited, given the words between the verb and its name."""
    is_test = re.search(r"(?:^|[/\\_.])(?:tests?|spec)[/\\_.]", path)
    repairs, adds = re.fullmatch(f"{v.REPAIR}|fixing", verb), _action_of(verb) == "create"
    if adds and re.search(r"\btests?\b|coverage", words):
        return "firm" if is_test or not v.ASIDE.search(words) else "doubtful"
    if repairs and is_test:  # a failing test is "fixed" by editing the code under test
        in_the_test = re.search(
            r"\b(?:typo|import|assertion|expect\w+|fixture|mock)\b(?! (?:error|fail))", words
        )
        return "firm" if in_the_test else "doubtful"
    if repairs and re.search(r"\b(?:where|when)\b", words):
        return "likely"
    plain = re.sub(r"\b(?:with|from|to use|to return) (?:¤|\d)|\b(?:issue|bug|problem) with\b", "", words)
    if verb.startswith(("replac", "swap")):
        plain = re.sub(r"\bwith (?!the\b)", "", plain)
    if v.ASIDE.search(re.sub(r"\bfor\b", "", plain) if adds else plain):
        return "doubtful"
    return "likely" if repairs and re.search(r"\b(?:crash|failure|traceback|exception)\b", words) else "firm"


def _passive(sentence: Sentence, verb: str, clause: str, after: str) -> list[Claim]:
    by_another = re.match(r" by (?!\w+ing)", after) or re.search(r"\b(?:already|when|that)\b", clause)
    if verb == "introduced" or by_another or v.SCRATCH.search(sentence.text):
        return []
    subject = v.PASSIVE.sub("", clause).strip()
    if whole := re.search(rf"(?:^|, |\band ){v.FILLER}({v.LIST})(?: {v.KINDS})?$", subject):
        found = _objects(sentence, verb, whole[1], after)
    else:
        found = _governed(sentence, verb, v.CLAUSE_END.split(f" ¤ {subject}{after}", maxsplit=1)[0])
    # A plain "was changed" may as well tell the file's history.
    if re.search(rf"\b(?:was|were) {v.ADVERBS}$", clause) and not re.match(r" to \w|\W*$", after):
        return [replace(claim, certainty="doubtful") for claim in found]
    return found or [Claim("", "change", sentence.line)]


def _name_of(path: str) -> str:
    return re.split(r"[/\\]", path)[-1]


def _without_scratch(claims: list[Claim], sentence: Sentence) -> list[Claim]:
    """Drops earlier claims about a file that this sentence removes."""
    gone = {claim.path for claim in claims if claim.action == "delete" and claim.quote == sentence.line}
    _, *removed = re.split(f"{v.DELETE}|cleaned up", sentence.text)
    if removed and v.SCRATCH.search(removed[-1]):
        gone.update(sentence.paths_in(v.CLAUSE_END.split(removed[-1], maxsplit=1)[0]))
    return (
        [claim for claim in claims if claim.action == "delete" or claim.path not in gone] if gone else claims
    )


def _without_undone(
    claims: list[Claim], sentence: Sentence, undo: re.Match[str], latest: list[Claim]
) -> list[Claim]:
    """Drops the claims that a sentence takes back: by their path, or else the latest."""
    before, after = sentence.text[: undo.start()], sentence.text[undo.end() :]
    if re.search(r"(?:n't|\bnot|\bnever|\bbe) (?:\w+ )?$", before):
        return claims
    subject = re.search(rf"({v.LIST}) (?:was|were|is|has been) {v.ADVERBS}$", before)
    if named := sentence.paths_in(subject[1] if subject else v.CLAUSE_END.split(after, maxsplit=1)[0]):
        return [claim for claim in claims if _name_of(claim.path) not in map(_name_of, named)]
    if re.search(r"\b(?:everything|all (?:of )?(?:my|the|these|those) (?:changes|edits))", sentence.text):
        return []
    earlier = [claim for claim in latest if claim.path not in sentence.paths_in(after)]
    # "It" is the last thing named; "them" may be all.
    several = re.search(r"\b(?:them|both|those|these|changes|edits)\b", sentence.text)
    if re.search("file|script", undo[0]):  # "deleted the script" can only mean one that was made
        earlier = [claim for claim in claims if claim.action == "create"]
    return [claim for claim in claims if claim not in (earlier if several else earlier[-1:])]
