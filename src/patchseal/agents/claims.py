"""Edits that the agent's final message shows or names, held against the patch."""

import re
from collections.abc import Iterable, Iterator

from patchseal.agents.message.places import Places
from patchseal.agents.message.shown import claims_of
from patchseal.model.claims import Account, Claim, Hunk
from patchseal.model.findings import Finding, finding
from patchseal.model.patch import Patch
from patchseal.model.text import decode

_QUOTE_LENGTH = 160
_COMMENT = re.compile(r"(?:^|\s)(?:#(?:\s|$)|//|/\*|<!--|<-{1,2} |←).*")
_ELISION = re.compile(r"\.\.\.(?!\w)|…")


def missing_edits(account: Account, patch: Patch, root: str, folder: str = "") -> list[Finding]:
    """One `claimed-edit-missing` for each file whose claimed edit is not in the patch."""
    findings: dict[str | None, Finding] = {}
    excused = {"doubtful"} if patch.edits else set()
    if any(edit.path.rpartition("/")[2] in account.final_message for edit in patch.edits):
        excused.add("likely")
    for claim, files in _claims(account, patch, root, folder):
        path = files[0] if files else None
        if path not in findings and claim.certainty not in excused and (fault := _fault(claim, files, patch)):
            shown = [line for hunk in claim.hunks for line in hunk.new] or claim.excerpt
            quote = claim.quote if len(claim.quote) <= _QUOTE_LENGTH else f"{claim.quote[:_QUOTE_LENGTH]}…"
            told = f"shows {quote}" if claim.hunks or claim.excerpt else f'says "{quote}"'
            message = f"The final message {told}, but {path or 'the tree'} {fault}."
            findings[path] = finding(
                "claimed-edit-missing", message, path=path, after="\n".join(shown[:20]) or None
            )
    return list(findings.values())


def claims_an_edit(account: Account, patch: Patch, root: str, folder: str = "") -> bool:
    """Whether the message presents some edit to the tree as made, be it true or not."""
    return any(_claims(account, patch, root, folder))


def _claims(account: Account, patch: Patch, root: str, folder: str) -> Iterator[tuple[Claim, list[str]]]:
    """Each claim about the tree, with the files that it may mean. A claim with no path has none."""
    claims = claims_of(account.final_message)
    if not claims:
        return
    places = Places(patch, root, folder, account.workdir)
    undone = {file for path in account.undone for file in places.files(path)}
    undone_names = {re.split(r"[/\\]", path)[-1] for path in account.undone}
    for claim in claims:
        if not claim.path:
            yield claim, []
        elif (files := places.files(claim.path)) and undone.isdisjoint(files):
            unknown = not places.holds(files[0])
            scratch = unknown and (claim.action == "delete" or files[0].rpartition("/")[2] in undone_names)
            if not scratch and not (unknown and _is_a_name_in_code(claim, patch)):
                yield claim, files


def _is_a_name_in_code(claim: Claim, patch: Patch) -> bool:
    """`response.json` may be an attribute, or a file that the program writes."""
    if claim.action == "create" or "/" in claim.path or claim.hunks or claim.excerpt:
        return False
    name = claim.path.encode(errors="replace")
    return any(name in (side or b"") for edit in patch.edits for side in (edit.before, edit.after))


def _fault(claim: Claim, files: list[str], patch: Patch) -> str:
    """How the tree contradicts the claim; nothing if any file that it may mean supports it."""
    edited = [edit.path for edit in patch.edits]
    if not files:
        lacks = claim.hunks and all(_fault_in(claim, path, patch, edited=True) for path in edited)
        return "does not hold that edit" if lacks else ""
    faults = [_fault_in(claim, path, patch, path in edited) for path in files]
    return faults[0] if all(faults) else ""


def _fault_in(claim: Claim, path: str, patch: Patch, edited: bool) -> str:
    if claim.action == "delete":
        return "is still there" if path in patch.after else ""
    shows = bool(claim.hunks or claim.excerpt)
    if path not in patch.after:
        return "" if edited and claim.action == "change" and not shows else "does not exist"
    if not shows:
        return "" if edited else "is unchanged"
    if edited and not patch.after[path]:  # too large to read, or emptied
        return ""
    before, after = (decode(side.get(path, b"")).splitlines() for side in (patch.before, patch.after))
    loosely = _squashed(before), _squashed(after)
    landed = (
        _landed(hunk, *loosely)
        if _squashed(hunk.old) != _squashed(hunk.new)
        else _restyled(hunk, after, edited)
        for hunk in claim.hunks
    )
    if all(landed) and _holds(claim.excerpt, *loosely):
        return ""
    return "does not hold that edit" if edited else "is unchanged"


def _squashed(lines: Iterable[str]) -> str:
    """Code without what a formatter, or an agent that annotates its excerpt, would alter."""
    code = "".join(_COMMENT.sub("", line) for line in lines)
    return re.sub(r"[\s,;()]+", "", code).replace("'", '"')


def _pieces(lines: Iterable[str]) -> list[str]:
    """The lines that say something, squashed. An elided line cannot be looked up."""
    return [
        piece for line in lines if not _ELISION.search(line) and re.search(r"\w", piece := _squashed([line]))
    ]


def _landed(hunk: Hunk, before: str, after: str) -> bool:
    old, new = _pieces(hunk.old), _pieces(hunk.new)
    added = [piece for piece in new if piece not in old]
    removed = [piece for piece in old if piece not in new]
    if not all(piece in after for piece in added):
        return False
    # The new lines may have stood elsewhere all along, or be the start of the old ones.
    was, now = _squashed(hunk.old), _squashed(hunk.new)
    if was and was in after and was not in now and after.count(was) >= before.count(was):
        return False
    return not (
        removed and not added and all(0 < before.count(piece) <= after.count(piece) for piece in removed)
    )


def _restyled(hunk: Hunk, after: list[str], edited: bool) -> bool:
    """For an edit only to comments, brackets or layout, which squashing hides."""
    text, new = ("".join("".join(lines).split()) for lines in (after, hunk.new))
    if new == "".join("".join(hunk.old).split()):
        return edited or all(line in after for line in hunk.new)
    return all("".join(line.split()) in text for line in hunk.new if line not in hunk.old) and (
        edited or new in text
    )


def _holds(excerpt: Iterable[str], before: str, after: str) -> bool:
    """Agents abridge what they quote, so of a changed file only most of the new lines must be there."""
    fresh = [piece for piece in _pieces(excerpt) if piece not in before or piece not in after]
    missing = sum(piece not in after for piece in fresh)
    return not missing or missing * 2 < len(fresh)
