"""`verify`: check the ledger's hash chain from its first row, and every attachment."""

from collections.abc import Iterable, Iterator

import msgspec

from patchseal.ledger.events import Event, first_break
from patchseal.ledger.ledger import Ledger
from patchseal.model.digests import is_digest
from patchseal.model.errors import InputError
from patchseal.model.findings import finding, reasons_of
from patchseal.model.results import ChainReport
from patchseal.session.site import Folder, open_site


class _Attaching(msgspec.Struct, frozen=True):
    """The fields by which any record names an attachment."""

    verdict: str | None = None
    snapshot: str | None = None
    diff: str | None = None
    base: str | None = None


class _Walk:
    """What the rows hold besides their chain, gathered as they pass."""

    def __init__(self, head: str | None) -> None:
        self.missing_head = head
        self.attached: dict[str, int] = {}
        self.last: Event | None = None

    def over(self, events: Iterable[Event]) -> Iterator[Event]:
        for event in events:
            yield event
            self.last = event
            if event.hash == self.missing_head:
                self.missing_head = None
            if event.kind in ("judged", "certified", "planned"):
                try:
                    named = msgspec.structs.astuple(msgspec.json.decode(event.body, type=_Attaching))
                except msgspec.DecodeError:
                    continue
                self.attached |= {name: event.seq for name in named if name and name not in self.attached}


def verify(*, head: str | None = None, cwd: Folder = None) -> ChainReport:
    """`head` is a row's hash that was kept elsewhere. Only against one does a cut-off tail show."""
    head = head and head.strip().lower()
    if head is not None and not is_digest(head):
        raise InputError("usage", "--head takes the 64 hexadecimal digits that `patchseal verify` printed.")
    with open_site(cwd) as site:
        walk = _Walk(head)
        broken = first_break(walk.over(site.ledger.events()))
        problem = f"Row {broken.seq} {broken.problem}." if broken else _damaged_attachment(site.ledger, walk)
        if not problem and walk.missing_head:
            problem = f"No row has the hash {walk.missing_head[:12]}: the ledger was cut off or rewritten."
        findings = (finding("ledger-broken", problem),) if problem else ()
        last = site.ledger.head() if broken else walk.last
        return ChainReport(
            valid=not findings,
            reasons=reasons_of(findings),
            findings=findings,
            rows=last.seq if last else 0,
            head=str(last.hash) if last else None,
            first_bad_row=broken.seq if broken else None,
        )


def _damaged_attachment(ledger: Ledger, walk: _Walk) -> str | None:
    for digest in dict.fromkeys([*walk.attached, *ledger.attachment_digests()]):
        try:
            ledger.attachment(digest)
        except InputError as error:
            if error.code != "ledger-broken":
                raise
            row = f" of row {walk.attached[digest]}" if digest in walk.attached else ""
            return f"Attachment {digest[:12]}{row}, a stored verdict, diff or file, is missing or was edited."
    return None
