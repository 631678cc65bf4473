"""The English that claims are made and taken back in, as patterns over `wording.Sentence.text`."""

import re

from patchseal.agents.message.wording import PATH

CREATE = (
    "created|added|wrote|written|introduced"
    "|built(?! (?:and|with|from|on|the (?:project|package|wheel|image)))"
)
DELETE = "deleted|removed|dropped"
MOVE = "renamed|moved"
REPAIR = "fixed|resolved|corrected|repaired|addressed|solved"
_CHANGE = (
    "updated|changed|modified|edited|patched|refactored|rewrote|rewritten|replaced|implemented|adjusted"
    "|tweaked|extended|simplified|reworked|revised|inserted|appended|bumped|switched|swapped|converted"
    "|extracted|applied|improved|tightened|wrapped|reformatted|documented|amended|altered|overwrote"
    "|restructured|cleaned up"
    "|saved|(?<=\\bi )set|increased|reduced|styled|wired|guarded|optimi[sz]ed|expanded|hardened|migrated"
    r"|made(?= (?:[\w-]+ ){0,4}(?:changes?|edits?|fix(?:es)?|updates?|modifications?)\b)"
)
VERBS = f"{CREATE}|{DELETE}|{MOVE}|{REPAIR}|{_CHANGE}"
_GERUNDS = (
    "(?:updat|chang|modify|edit|add|remov|replac|patch|rewrit|creat|delet|fix|switch|correct|toggl|wrapp)ing"
)
VERB = re.compile(rf"\b(?:{VERBS}|(?<=by ){_GERUNDS})\b(?!-)")
_ADVERB = r"also|now|just|then|already|first|next|only|both|all|therefore|instead|\w+ly|gone ahead and"
ADVERBS = rf"(?:(?:{_ADVERB}),? ){{0,4}}"

# What stands before a verb.
OWN = re.compile(rf"(?:^|[:|—] ?|- |^done, |\b(?:i|we)(?:'ve| have| had)? ){ADVERBS}$")
JOINED = re.compile(rf"(?:\b(?:and|but|then|by)|[,;]) (?:have )?{ADVERBS}$")
SPEAKER = re.compile(rf"\b(?:i|we)\b|^{ADVERBS}(?:\w+ed|ran|read|found|wrote|rewrote|made|kept|left)\b")
SOMEONE_ELSE = re.compile(r"\b(?:that|who|which|someone|you|commit|was|were|not)\b|n't")
PASSIVE = re.compile(rf"\b(?:(?:has|have) {ADVERBS}been|was|were|(?:is|are)(?= now)) {ADVERBS}$")
UNREAL = re.compile(
    r"\b(?:if|unless|whether|once|until|would|could|should|might|will|suppose|wish|said|says|claim(?:ed|s)?"
    r"|no|none|nothing|neither)\b|'ll\b|'d\b"
)

# What stands after it.
NO_EDIT = re.compile(
    r"(?: files?)?:? (?:no|none|nothing|neither|zero|0|by|up|my mind)\b|(?: files?)?:$"
    r"| (?!the |an? )[a-z]+(?: [a-z]+s)? (?:is|are|was|were|gets?|go|goes|can|must)\b"  # "Fixed rates are"
)
CLAUSE_END = re.compile(
    r"[;:|—]| - |\b(?:but|because|since|so|which|while|whereas|after|before|although|without|not|unlike"
    r"|(?<!issue )(?<!bug )whe(?:re|n)|like|as|per|instead|rather|see|leaving|keeping|i|we|you|it's)\b"
    r"|(?:,|\band|\bthen) (?:then |also |now )?"
    r"(?:(?<!, )[\w-]+ed|[\w-]+ed(?= (?:the|an?|it|them|with|in)\b| [§¤])"
    r"|(?:re-?)?ran|read|left|kept|found|made|all|now"
    r"|it)\b"
    rf"|(?:,|\band|\bby) (?:{VERBS}|\w+ing)\b"
)
KINDS = r"(?:files?|modules?|scripts?|tests?|suite|helper|class|component|page|config\w*|docs?|package)"
LIST = rf"{PATH}(?:(?: \([^()§]*\))?(?:,? and |, | & )(?:the )?{PATH})*"
_DETERMINER = "the|a|an|new|both|two|three|old|unused|obsolete|empty|existing|your|called|named"
FILLER = rf"(?:(?:{_DETERMINER}|{KINDS}),? ){{0,6}}"
OBJECT = re.compile(rf":? ?{FILLER}(?:[(:] ?)?({LIST})\)?(?: {KINDS}\b)?(.*)")
PLACE = re.compile(rf"(?:\b(in|inside|within|to|into|from|at|of) |(\()){FILLER}({LIST})")
ANOTHER_SUBJECT = re.compile(
    r" (?:still |now |all |already )*"
    r"(?:pass|fail|remain|stay|work|need|(?:is|are|was|were|covers|confirms|shows|verifies|exercises)\b)"
)
ASIDE = re.compile(
    r"\b(?:that|[a-z]{2,}ed (?:by|in|from|at|to)|for|with|from|against|using|matching|following|covering"
    r"|calls? to|rules|spec\w*|requirements?|todo|to (?!the\b|an?\b|¤|\d|§)\w+)\b"
    r"|\b(?:\w+ed|shown|seen|found|given) $"
)
"""Words between a verb and a place, after which the place may belong to something else."""

HISTORY = re.compile(
    r"\b(?:previously|earlier|originally|upstream|ago|last (?:week|month|year|time|session)"
    r"|in (?:commit|version|v?\d)"
    r"|(?:previous|prior|recent|last|another) (?:commit|session|turn|release|pr))\b"
)
SCRATCH = re.compile(
    r"\b(?:temporarily|briefly|scratch|throwaway|one-off|(?<!test )to (?:reproduce|debug)"
    r"|(?:temporary|temp|quick|repro|reproduction|debug|debugging) (?:\w+ )?(?:script|file|print|log"
    rf"|{PATH}))"
)
UNDONE = re.compile(
    r"\b(?:revert(?:ed|ing)|undid|undone|rolled (?:\w+ )?back|backed (?:\w+ )?out"
    r"|(?:restored|discarded)(?=\W*$"
    r"| (?:§|it\b|them|that\b|the (?:original\W*$|original (?:file|§)|file|change)))"
    r"|(?:put|changed|switched|took) (?:it|that|them|this) (?:back|out))\b"
    r"|\b(?:deleted|removed|cleaned) (?:up )?(?:it|them|both"
    r"|(?:the|that|this) (?:\w+ )?(?:script|file)s?(?! §))\b"
    r"|\b(?:since|then|later|now|afterwards?|it has|it was) (?:been )?(?:deleted|removed)(?=[).,]|$)"
    r"|\b(?:deleted|removed) (?:after|again)"
)

CHANGES_HEADING = re.compile(
    r"(?:(?:[\w']+ ){0,5}(?:changes|edits|modifications)(?: (?:i |i've )?(?:made|applied))?"
    rf"|(?:[\w']+ ){{0,2}}what (?:i |was )?changed|(?:\w+ ){{0,2}}files? (?:i )?(?:{VERBS}|touched)"
    rf"|(?:{VERBS})(?: files?)?|new files?|file \| (?:changes?|what changed)(?: \|)?"
    rf"|i(?:'ve| have)? (?:{VERBS})(?: (?:the following|these|\w+) files)?)(?: \(\d+\))?:?"
)
IDLE_HEADING = re.compile(
    r"\b(?:propos|suggest|recommend|plan\b|planned|next steps|to ?do:|remaining|options?\b|possible|follow-up"
    r"|(?:changes|edits) (?:needed|required)|would|could|will|not (?:\w+ed|done)|recent|history|commits\b"
    r"|upstream|reverted|your (?:changes|pr|commit|branch)|th(?:is|at) (?:pr|commit))|'ll"
)
IDLE_ITEM = re.compile(
    r"\b(?:unchanged|untouched|unmodified|no (?:\w+ )?(?:changes?|edits?)"
    r"|not (?:\w+ )?(?:changed|modified|touched)"
    r"|left (?:it )?(?:as|alone)|read only|only read|reverted)\b"
    r"|^\W*(?:already|(?:all |still |now )?(?:\d+ )?(?:tests? )?pass)"
)

# Claims with no edit verb.
NOW_DOES = re.compile(rf"({PATH})(?: {KINDS})? now (?!pass|work|succeed|run|fail)\w+s\b")
FIX_IS_IN = re.compile(rf"^(?:the|my) (?:fix|changes?|edits?) (?:is|are) in ({PATH})(?!.*\b(?:but|not|need))")
FAULT_IN = re.compile(rf"\b(?:bug|problem|issue|cause|error|typo) (?:was |is )?in ({PATH})")
WORK_DONE = re.compile(
    r"^all fixed|^(?:the|this|that|it)(?: [\w§-]+){0,4}(?: is|'s) (?:now )?(?:fixed"
    r"|implemented)(?: now)?(?:[.!,:;]|$)"
    r"|\b(?:fix|change) is (?:now )?(?:in place|complete|applied)\b"
)
