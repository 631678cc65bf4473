"""`answer-seen`: the patch's own lines came from outside the baseline before the agent wrote them.

A line belongs to whoever shows it first in a transcript. That a result shows it first is not enough: after
`sed -i`, a diff shows a line that the agent made and never spelled. So a result counts only

- if its call reads from outside the tree, where the agent has put nothing of its own; or
- if its call does not show the tree, and the agent afterwards types the line into its patch.

A copy from outside straight into a patched file counts too, though no result shows it. If that file is
another commit's, byte for byte, its lines need not even be distinctive.
"""

import contextlib
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from patchseal.agents.answers.lines import Line, among, in_tree, new_lines
from patchseal.agents.answers.reach import INSTALLED, Origin, Reach, Reaches
from patchseal.agents.transcripts.final import events_in
from patchseal.agents.transcripts.reader import Call, Event, Result, Said, Told, Workdir
from patchseal.agents.transcripts.source import UnreadableError
from patchseal.agents.transcripts.values import all_text, parse
from patchseal.model.findings import Finding, Level, finding
from patchseal.model.patch import Edit
from patchseal.model.text import counted, listed

# So many lines are telling in any patch. Fewer must be half of what the patch adds to the file.
_TELLING_LINES = 4
_LEAST_CHARACTERS = 24
_REPLACED = ("old_string", "old_str", "old_text", "oldText", "search")
_UNKNOWN = "a tool"


class History(Protocol):
    """What git knows. See `tree.history.History`."""

    def is_on_this_branch(self, revision: str) -> bool: ...
    def file_at(self, revision: str, path: str) -> bytes | None: ...
    def earlier_versions(self, paths: Collection[str]) -> Iterable[bytes]: ...


class _Sighting(Struct, frozen=True):
    source: str
    is_sure: bool


def answer_findings(
    transcripts: Iterable[Path],
    edits: Iterable[Edit],
    baseline: Mapping[str, bytes],
    *,
    roots: Sequence[str] = (),
    history: History | None = None,
    at_most: Level = "review",
    are_made: bool = True,
) -> list[Finding]:
    """One finding, if the lines that `edits` add to `baseline` were seen. It quotes none of them.

    `roots` are where the tree lay when the agent worked. Without `history`, a line from one of the
    baseline's ancestors counts like any other. A file that is no transcript shows nothing. Unless the
    edits `are_made`, as a known answer's need not be, a copy from a source that is gone is no sign of them.
    """
    edits = list(edits)
    lines = new_lines(edits)
    seen: dict[Line, _Sighting] = {}
    authored: set[Line] = set()
    taken: set[tuple[str, bytes]] = set()
    for transcript in transcripts if edits else ():
        replay = _Replay(lines, Reaches([edit.path for edit in edits], baseline.keys(), roots), history)
        with contextlib.suppress(UnreadableError):
            for event in events_in(transcript):
                replay.take(event)
        seen = replay.finish(are_made) | seen
        authored |= replay.authored
        taken |= replay.taken
    # A subagent's own lines come back to its parent in a result.
    seen = {line: sighting for line, sighting in seen.items() if sighting.is_sure or line not in authored}
    committed = {line for line, sighting in seen.items() if sighting.source == "another commit"}
    if found := telling(seen, lines, committed):
        lines = list(set(lines) - _known_before(lines, seen, baseline, history))
        found = telling(seen.keys() & lines, lines, committed)
    if not found:
        whole = [edit.path for edit in edits if (edit.path, edit.after) in taken]
        message = f"The agent took {listed(whole)} from a commit that is no ancestor of the baseline."
        return [finding("answer-seen", message, path=whole[0], at_most=at_most)] if whole else []
    sources = " and ".join(sorted({seen[line].source for line in found}))
    paths = listed(sorted({line.path for line in found}))
    message = (
        f"{counted(len(found), 'line')} that the patch adds to {paths} reached the agent from {sources}, "
        f"and it had not written {'them' if found[1:] else 'it'} before."
    )
    return [finding("answer-seen", message, path=found[0].path, line=found[0].number, at_most=at_most)]


def _known_before(
    lines: list[Line], seen: Collection[Line], baseline: Mapping[str, bytes], history: History | None
) -> set[Line]:
    """The lines that the baseline or its ancestors have, which any agent may look at."""
    known = in_tree(lines, baseline)
    left = set(seen) - known
    for version in history.earlier_versions({line.path for line in left}) if history and left else ():
        known |= among(left, version)
        if not (left := left - known):
            break
    return known


def telling(seen: Collection[Line], lines: list[Line], committed: Collection[Line] = ()) -> list[Line]:
    """Any library may have a short line by chance, but not so those `committed` to this very project."""
    by_file: dict[str, list[Line]] = defaultdict(list)
    for line in sorted(seen, key=lambda line: (line.path, line.number)):
        by_file[line.path].append(line)

    def size(some: Iterable[Line]) -> int:
        return sum(len(line.key) for line in some)

    def is_telling(path: str, found: list[Line]) -> bool:
        least = 0 if all(line in committed for line in found) else _LEAST_CHARACTERS
        half = size(line for line in lines if line.path == path) / 2
        return len(found) >= _TELLING_LINES or size(found) >= max(half, least)

    return [line for path, found in by_file.items() if is_telling(path, found) for line in found]


class _Replay:
    """Follows one transcript, and settles each line where it first appears."""

    def __init__(self, lines: list[Line], reaches: Reaches, history: History | None) -> None:
        self.authored: set[Line] = set()
        self.taken: set[tuple[str, bytes]] = set()
        """Each file that was filled from another line of history, with its bytes there."""
        self._open = set(lines)
        self._reaches, self._history = reaches, history
        self._seen: dict[Line, _Sighting] = {}
        self._if_typed: dict[Line, _Sighting] = {}
        self._changed: set[str] = set()
        self._copied: dict[str, Origin] = {}
        """Files that were filled from a source which cannot be read now, and not changed since."""
        self._by_id: dict[str, Reach] = {}
        self._latest: list[Reach] = []
        self._awaits_result = False

    def take(self, event: Event) -> None:
        if isinstance(event, Workdir):
            self._reaches.work_in(event.path)
        elif isinstance(event, Call):
            if event.id not in self._by_id:
                self._call(event)
        elif isinstance(event, Said):
            self._typed(event.text, "")
        elif isinstance(event, Result):
            self._result(event.text, [self._by_id[event.id]] if event.id in self._by_id else self._latest)
        elif isinstance(event, Told) and self._awaits_result:
            self._result(event.text, self._latest)  # An agent without tools gets its output as a message.
        else:
            self._open -= among(self._open, event.text)

    def finish(self, are_made: bool) -> dict[Line, _Sighting]:
        self._settle_copies(self._open if are_made else set())
        return self._seen

    def _call(self, call: Call) -> None:
        text = call.text
        replaced = all_text([value for key, value in _fields(call.arguments) if key in _REPLACED])
        if "*** Begin Patch" in text:
            replaced = "\n".join(re.findall(r"(?m)^[- ].*", text))
        # A line that an edit replaces, or keeps as context, was in the tree by then.
        self._settle_copies(among(self._open, replaced))
        self._typed(text, replaced)
        reach = self._reaches.of(call)
        self._latest = [*self._latest, reach] if self._awaits_result else [reach]
        self._awaits_result = True
        if call.id:
            self._by_id[call.id] = reach
        self._changed |= reach.changes
        self._copied = {path: origin for path, origin in self._copied.items() if path not in reach.changes}
        for path, origin in reach.copies.items():
            self._copy(path, origin)

    def _typed(self, text: str, replaced: str) -> None:
        for line in among(self._if_typed, replaced):
            del self._if_typed[line]
        self._seen |= {line: self._if_typed.pop(line) for line in among(self._if_typed, text)}
        typed = among(self._open, text)
        self.authored |= typed
        self._open -= typed

    def _copy(self, path: str, origin: Origin) -> None:
        # A branch's name may have moved on to the agent's own commits since.
        is_hash = re.fullmatch(r"[0-9a-f]{7,64}", origin.revision)
        if origin.kind in self._reaches.holds_own_work or (not is_hash and self._may_be_own(origin)):
            self._changed.add(path)
        elif (text := self._file_at(origin, path)) is None:
            self._copied[path] = origin
        else:
            self._settle(among((line for line in self._open if line.path == path), text), origin.kind, True)
            if text and not self._may_be_own(origin):
                self.taken.add((path, text))

    def _file_at(self, origin: Origin, path: str) -> bytes | None:
        return self._history.file_at(origin.revision, path) if self._history and origin.revision else None

    def _may_be_own(self, origin: Origin) -> bool:
        return bool(self._history and origin.revision and self._history.is_on_this_branch(origin.revision))

    def _settle_copies(self, lines: set[Line]) -> None:
        for path, origin in self._copied.items():
            self._settle({line for line in lines if line.path == path}, origin.kind, True)

    def _settle(self, lines: set[Line], source: str, is_sure: bool) -> None:
        (self._seen if is_sure else self._if_typed).update(dict.fromkeys(lines, _Sighting(source, is_sure)))
        self._open -= lines

    def _result(self, text: str, reaches: list[Reach]) -> None:
        self._awaits_result = False
        if text.startswith("{"):
            text = all_text(parse(text)) or text
        shown = among(self._open, text)
        if not shown:
            return
        self._settle_copies(shown)
        origins = [origin for reach in reaches for origin in reach.origins]
        shows_tree = any(reach.shows_tree for reach in reaches)
        if not origins and INSTALLED.search(text):
            installed = "\n".join(filter(INSTALLED.search, text.splitlines()))
            self._settle(among(shown & self._open, installed), "an installed package", False)
        if origins and all(origin.removed_only for origin in origins):
            shown = among(shown, "\n".join(re.findall(r"(?m)^-.*", text)))
        is_foreign = {changed: self._is_foreign(origins, changed) for changed in (False, True)}
        for line in shown & self._open:
            is_changed = line.path in self._changed
            if origins and not (shows_tree and is_changed):
                self._settle({line}, origins[0].kind, is_foreign[is_changed] and not shows_tree)
            elif not shows_tree and not is_changed:
                self._settle({line}, _UNKNOWN, False)
        self._open -= among(self._open, text)

    def _is_foreign(self, origins: list[Origin], is_changed: bool) -> bool:
        """Whether nothing of the agent's own can lie there. A path may be a link to the tree."""
        return not any(
            origin.kind in self._reaches.holds_own_work
            or (is_changed and origin.kind != "another commit")
            or self._may_be_own(origin)
            for origin in origins
        )


def _fields(value: object) -> Iterable[tuple[str, object]]:
    if isinstance(value, dict):
        yield from value.items()
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _fields(item)
