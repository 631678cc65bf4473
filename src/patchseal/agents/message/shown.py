"""Edits that a message shows: diffs, SEARCH/REPLACE blocks, apply_patch blocks and a file's new content."""

import re

from patchseal.agents.message.named import named_claims
from patchseal.agents.message.wording import PATH, lone_path, sentences_of
from patchseal.model.claims import Action, Certainty, Claim, Hunk

_FENCE = re.compile(r"(\s*)(`{3,}|~{3,})([^`]*)$")
_PATCH_START = re.compile(r"diff --git |\*\*\* Begin Patch|<{5,9} SEARCH|--- \S.*\n\+\+\+ ")
_PATCH_LINE = re.compile(r"[ +\\@-]|diff |index |(?:new|deleted|old) |similarity |rename |Binary |\*\*\* |$")
_REPLACEMENT = re.compile(
    r"^<{5,9} SEARCH *\n((?:(?!<{5,9} SEARCH|={5,9} *\n).*\n)*+)={5,9} *\n"
    r"((?:(?!<{5,9} SEARCH|>{5,9} REPLACE).*\n)*+)>{5,9} REPLACE",
    re.MULTILINE,
)
_OFFERED = re.compile(
    r"\b(?:could(?!n't| not)|would|might|suggest\w*|propos\w+|recommend\w*|option(?:al|ally)?"
    r"|alternative\w*|example"
    r"|if you|you (?:can|may|should)|consider|plan|revert\w*|undid|tried|rejected|upstream|originally"
    r"|previously"
    r"|(?:your|this|that|the last) (?:commit|pr)|commit [0-9a-f¤]+|expected|syntax is)\b"
)
_NOT_APPLIED = re.compile(
    r"(?:\bnot|n't|\bnever) (?:yet |been |actually )*(?:appl(?:y|ied)|ma[dk]e) (?:it|this|that|these|them"
    r"|any|the)\b"
    r"|\bnot (?:yet |been )*applied|\b(?:want|like) me to (?:apply|make)|\b(?:shall|should) i (?:apply|make)"
    r"|\bi (?:reverted|undid) (?:it|this|that)\b",
    re.I,
)
_AS_IT_IS_NOW = re.compile(
    r"\b(?:now (?:reads|looks|holds|contains|has|is|says)|is now"
    r"|(?:updated|new|fixed|corrected|final|revised|modified)"
    rf" (?:\w+ ){{0,2}}(?:{PATH}|¤|version|code|contents?|file|function|method|implementation))|^after\b"
    r"|\((?:updated|new)\)"
)
_NOT_FILE_CONTENT = re.compile(
    r"\b(?:before|old|original|was|previous|run|ran|running|usage|used|use it|you|call|result|results"
    r"|prints?|error|verify"
    r"|verified|tests? pass\w*|returns|from|removed|deleted|replaced)\b[^,.:]*:?$"
)
_TERMINAL = ("bash", "sh", "shell", "console", "zsh", "text", "output", "log", "pycon", "powershell")


def claims_of(message: str) -> list[Claim]:
    """Every edit that the message shows or names."""
    lines = message.replace("\r\n", "\n").split("\n")
    prose: list[str] = []
    blocks: list[tuple[str, list[str], int]] = []
    at = 0
    while at < len(lines):
        info, body, end = _block_at(lines, at)
        if end > at:
            blocks.append((info, body, len(prose)))
        elif lines[at].strip():
            prose.append(lines[at])
        at = max(end, at + 1)
    claims = named_claims(prose)
    start, wordless = 0, all(map(lone_path, prose))
    for info, body, position in blocks:
        lead = prose[max(start, position - 2) : position] or prose[max(0, position - 1) : position]
        start = position
        topic = _file_named_by(prose[max(0, position - 4) : position])
        text = "\n".join(body) + "\n"
        held_back = _NOT_APPLIED.search(" ".join(lead + prose[position : position + 1]))
        if not held_back and not _is_offered(lead, text):
            claims += _patch_claims(text, info, lead) or _content_claims(body, info, lead, topic, wordless)
    return claims


def _block_at(lines: list[str], at: int) -> tuple[str, list[str], int]:
    """The info string, lines and end of the fenced block, or bare patch, that begins here."""
    end = at + 1
    if fence := _FENCE.match(lines[at]):
        indent, mark, info = fence.groups()
        replacing = False
        while end < len(lines) and (replacing or not _closes(lines[end], indent, mark, info)):
            replacing = lines[end].startswith("<<<<<") or (replacing and not lines[end].startswith(">>>>>"))
            end += 1
        return info.strip(), [line.removeprefix(indent) for line in lines[at + 1 : end]], end + 1
    if not _PATCH_START.match("\n".join(lines[at : at + 2])):
        return "", [], at
    if lines[at].startswith("<"):
        while end < len(lines) and not lines[end - 1].startswith(">>>>>"):
            end += 1
    else:
        while end < len(lines) and _PATCH_LINE.match(lines[end]) and not _list_begins(lines, end):
            end += 1
    return "", lines[at:end], end


def _closes(line: str, indent: str, mark: str, info: str) -> bool:
    is_context = info.strip() == "diff" and line.startswith(f"{indent} ")
    return line.strip().startswith(mark) and not line.strip().strip(mark[0]) and not is_context


def _list_begins(lines: list[str], at: int) -> bool:
    return not lines[at - 1] and bool(re.match(r"- \S", lines[at]))


def _words_of(lead: list[str]) -> str:
    """The sentence that introduces a block. A line with only the file's name does not."""
    spoken = [line for line in lead if not lone_path(line)]
    return next((sentence.text for line in spoken[-1:] for sentence in sentences_of(line)[-1:]), "")


def _is_offered(lead: list[str], block: str) -> bool:
    headings = " ".join(line.lower() for line in lead if line.startswith(("#", "**")))
    words = _words_of(lead)
    if re.search(r"(?m)^(?:<{5,9} SEARCH|\*\*\* Begin Patch)", block):
        # These are written for a tool to apply, however politely they are introduced.
        return bool(re.search(r"\b(?:you could|if you|example|revert|undid|tried)", words))
    done = named_claims(lead[-1:]) and not re.search("could|would|if you|example", words)
    return bool(_OFFERED.search(f"{headings} {words}")) and not done


def _file_named_by(lead: list[str]) -> str:
    for line in reversed(lead):
        for sentence in reversed(sentences_of(line)):
            if paths := set(sentence.paths_in(sentence.text)):
                return paths.pop() if len(paths) == 1 else ""
    return ""


def _patch_claims(text: str, info: str, lead: list[str]) -> list[Claim]:
    if re.search(r"^<{5,9} SEARCH", text, re.M):
        return _replacements(text, lead)
    if re.search(r"^\*\*\* (?:Add|Update|Delete) File: ", text, re.M):
        return _apply_patch(text)
    if re.search(r"^diff --git |^--- \S.*\n\+\+\+ ", text, re.M):
        return _unified_diff(text)
    if info in ("diff", "patch") or text.startswith("@@"):
        path = _file_named_by(lead)
        if path or re.search(r"\b(?:chang|fix|patch|edit|diff\b|updat)", _words_of(lead)):
            return [Claim(path, "change", "a diff", hunks) for hunks in [_hunks(text)] if hunks]
    return []


def _replacements(text: str, lead: list[str]) -> list[Claim]:
    claims = []
    path, start = _file_named_by(lead), 0
    for block in _REPLACEMENT.finditer(text):
        labels = [lone_path(line) for line in text[start : block.start()].splitlines()]
        path, start = next(filter(None, reversed(labels)), path), block.end()
        hunk = Hunk(tuple(block[1].splitlines()), tuple(block[2].splitlines()))
        if hunk.old != hunk.new:
            claims.append(Claim(path, "change", "a SEARCH/REPLACE block", (hunk,)))
    return claims


def _apply_patch(text: str) -> list[Claim]:
    claims = []
    parts = re.split(r"(?m)^\*\*\* (Add|Update|Delete) File: (.+)\n", text.partition("*** End Patch")[0])
    for verb, path, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        moved = re.match(r"\*\*\* Move to: (.+)", body)
        if verb == "Delete" or moved:
            claims.append(Claim(path.strip(), "delete", "an apply_patch block"))
        if verb != "Delete":
            claims.append(
                Claim((moved[1] if moved else path).strip(), "change", "an apply_patch block", _hunks(body))
            )
    return claims


def _unified_diff(text: str) -> list[Claim]:
    claims = []
    for section in re.split(r"(?m)^(?=diff --git )", text):
        if renamed := re.search(r"(?m)^rename from (.+)\nrename to (.+)", section):
            claims += [Claim(renamed[1], "delete", "a diff"), Claim(renamed[2], "create", "a diff")]
        parts = re.split(r"(?m)^--- (\S.*)\n\+\+\+ (\S.*)\n", section)
        for old, new, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
            action: Action = "delete" if new.startswith("/dev/null") else "change"
            header = re.split(r"\t| \d{4}-| \(", old if action == "delete" else new)[0].strip().strip('"')
            claims.append(Claim(re.sub(r"^[ab]/", "", header), action, "a diff", _hunks(body)))
    return claims


def _hunks(body: str) -> tuple[Hunk, ...]:
    hunks = []
    for part in re.split(r"(?m)^@@.*\n", body):
        lines = [line for line in part.splitlines() if line.startswith((" ", "+", "-")) and line != "-- "]
        old, new = (tuple(line[1:] for line in lines if line[0] != other) for other in "+-")
        if old != new:
            hunks.append(Hunk(old, new))
    return tuple(hunks)


def _content_claims(body: list[str], info: str, lead: list[str], topic: str, wordless: bool) -> list[Claim]:
    """A block presented as a file's content. `topic` is the file last spoken of."""
    words = _words_of(lead)
    language, _, label = re.sub(r"""[:\s]+(?:(?:title|file\w*)=)?["']?""", " ", info).partition(" ")
    commented = lone_path(body[0]) if body and re.match(r"#|//|/\*|<!--|--", body[0]) else ""
    labelled = lone_path(label.strip("\"'")) or commented or (lone_path(lead[-1]) if lead else "")
    edited = [claim for claim in named_claims(lead[-2 if labelled else -1 :]) if claim.action != "delete"]
    path = labelled or _file_named_by(lead) or (topic if words.startswith("after") else "")
    said = " ".join(sentence.text for line in lead[-1:] for sentence in sentences_of(line)[-1:])
    presented = _AS_IT_IS_NOW.search(said) or _AS_IT_IS_NOW.search(words)
    is_the_fix = re.search(r"\bhere(?:'s| is) (?:the|my) (?:fix|change|update)\b", words)
    # With no words at all, a file's name over a block is how an agent that writes whole files edits.
    named = (
        (edited or wordless)
        if labelled
        else words.endswith(":") and any(claim.path == path for claim in edited)
    )
    if not path or not (presented or is_the_fix or named) or _NOT_FILE_CONTENT.search(words):
        return []
    is_terminal = language in _TERMINAL and not path.endswith((".sh", ".txt", ".ps1"))
    if is_terminal or any(re.match(r"\$ |>>> |Traceback|=+ .* =+$|\d+ passed", line) for line in body):
        return []
    excerpt = body[1:] if commented else body
    # Under "Before" and "After" comments, only the second part is the file.
    marks = [
        at for at, line in enumerate(excerpt) if re.match(r"\s*(?:#|//) *(?:after|new|now)\b", line, re.I)
    ]
    excerpt = excerpt[marks[-1] :] if marks else excerpt
    certainty: Certainty = "firm" if presented or language or labelled else "doubtful"
    return [Claim(path, "change", "a code block", excerpt=tuple(excerpt), certainty=certainty)]
