"""A bundle: the files given, the files that belong with them, and what is known to be missing."""

import os
import stat
from collections import deque
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from patchseal.agents.transcripts.formats import reader_of
from patchseal.agents.transcripts.nearby import plain_name
from patchseal.agents.transcripts.reader import Need, Offer, Reader, RelatedFile
from patchseal.agents.transcripts.recorded_turns import unrecorded_turns
from patchseal.agents.transcripts.source import Source, UnreadableError
from patchseal.model.errors import InputError
from patchseal.model.leaks import Gap
from patchseal.model.text import encodable


class Bundle(Struct, frozen=True):
    files: tuple[Path, ...]
    """Readable regular files, once each, as stored: some may be compressed."""
    gaps: tuple[Gap, ...]


def gather(paths: Sequence[Path]) -> Bundle:
    """The bundle that these files and folders make up."""
    for path in paths:
        if not os.path.exists(path):
            remedy = "Give the agent's transcript, or a folder that holds it."
            raise InputError("missing-bundle", f"The bundle {encodable(str(path))} does not exist. {remedy}")
    gathering = _Gathering()
    for path in paths:
        gathering.add(path)
    bundle = gathering.finish()
    if not gathering.size and not bundle.gaps:
        names = encodable(", ".join(map(str, paths)))
        raise InputError(
            "empty-bundle", f"The bundle is empty ({names}), so it cannot show what the model saw."
        )
    return bundle


class _Gathering:
    def __init__(self) -> None:
        self.size = 0
        self._files: list[Path] = []
        self._unread: deque[Path] = deque()
        self._seen: set[str] = set()
        self._needs: dict[tuple[Path, Need], None] = {}
        self._offers: set[str] = set()
        self._claimed: set[str] = set()
        self._readers: dict[Source, Reader] = {}

    def add(self, top: Path, *, confined: bool = False) -> None:
        """A file, or all below a folder. Links in a related folder are confined to it."""
        fence = Path(os.path.realpath(top))
        pending = [top]
        while pending:
            path = pending.pop()
            real = os.path.realpath(path)
            if confined and not Path(real).is_relative_to(fence):
                self._lack(path, "it is a link that leads away from the transcript")
            elif real not in self._seen:
                self._seen.add(real)
                try:
                    pending += self._visit(path)
                except OSError as error:
                    self._lack(path, f"it cannot be read ({error.strerror})")

    def _visit(self, path: Path) -> list[Path]:
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            return sorted(path.iterdir(), reverse=True)
        if stat.S_ISREG(status.st_mode):
            path.open("rb").close()
            self.size += status.st_size
            self._files.append(path)
            self._unread.append(path)
        else:
            self._lack(path, "it is a pipe, socket or device; save it to a file first")
        return []

    def _lack(self, path: Path, reason: str) -> None:
        self._needs[path, Need(reason)] = None

    def _follow_links(self, path: Path) -> None:
        source = Source(path)
        reader = reader_of(source)
        # A spilled result may look like a transcript, but is only what some tool printed.
        if reader is None or {"tool-results", "tool-outputs"}.intersection(path.parts[-3:-1]):
            return
        self._readers[source] = reader
        for link in reader.links(source):
            if isinstance(link, RelatedFile):
                self._claimed.add(os.path.realpath(link.path))
                self.add(link.path, confined=True)
            elif isinstance(link, Offer):
                self._offers.add(link.name)
            else:
                self._needs[path, link] = None
        if source.is_json and source.is_cut_off():
            self._lack(path, "its last record is cut off")

    def finish(self) -> Bundle:
        while self._unread:
            path = self._unread.popleft()
            try:
                self._follow_links(path)
            except UnreadableError as error:
                self._lack(path, str(error))
            except OSError as error:
                self._lack(path, f"it cannot be read ({error.strerror})")
        for source, reason in unrecorded_turns(self._readers):
            self._lack(source.path, reason)
        # Runs share file names, so one transcript's related file does not stand in for another's.
        spare = {plain_name(path) for path in self._files if os.path.realpath(path) not in self._claimed}
        held = self._offers | spare
        unmet = ((path, need) for path, need in self._needs if held.isdisjoint(need.names))
        gaps = dict.fromkeys(Gap(encodable(str(path)), need.reason) for path, need in unmet)
        return Bundle(tuple(self._files), tuple(gaps))
