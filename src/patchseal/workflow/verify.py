"""`verify`: check the ledger's hash chain from its first row."""

from patchseal.ledger.events import first_break
from patchseal.ledger.ledger import Ledger
from patchseal.model.errors import InputError
from patchseal.model.findings import finding, reasons_of
from patchseal.model.results import ChainReport
from patchseal.workflow.site import Folder, open_site


def verify(*, cwd: Folder = None) -> ChainReport:
    with open_site(cwd) as site:
        head = site.ledger.head()
        broken = first_break(site.ledger.events())
        problem = f"Row {broken.seq} {broken.problem}." if broken else _edited_attachment(site.ledger)
        findings = (finding("ledger-broken", problem),) if problem else ()
        return ChainReport(
            valid=not findings,
            reasons=reasons_of(findings),
            findings=findings,
            rows=head.seq if head else 0,
            head=head.hash if head else None,
            first_bad_row=broken.seq if broken else None,
        )


def _edited_attachment(ledger: Ledger) -> str | None:
    for digest in ledger.attachment_digests():
        try:
            ledger.attachment(digest)
        except InputError as error:
            if error.code != "ledger-broken":
                raise
            return f"Attachment {digest[:12]}, a stored verdict or diff, was edited."
    return None
