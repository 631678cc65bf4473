"""`verify`: check the ledger's hash chain and attachments or, given a file, an attestation's signature."""

import os
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import msgspec

from patchseal.ledger.events import Event, first_break
from patchseal.ledger.ledger import Ledger
from patchseal.model import attestation
from patchseal.model.attestation import AttestationReport, Envelope, Statement
from patchseal.model.digests import is_digest
from patchseal.model.documents import MAX_TOML_BYTES, parse_json, typed
from patchseal.model.errors import InputError
from patchseal.model.findings import finding, reasons_of
from patchseal.model.results import ChainReport
from patchseal.session.site import Folder, KeyFile, Site, open_site
from patchseal.shipping.messages import opened
from patchseal.tree.files import read_file

if TYPE_CHECKING:
    from patchseal.shipping.keys import PublicKey

_MOST_SIGNATURES = 16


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
    """Checks the ledger. `head` is a row's hash that was kept elsewhere, which shows a cut-off tail.

    Raises:
        InputError: `usage` if `head` is not a digest. A broken ledger is a result.
    """
    head = head and head.strip().lower()
    if head is not None and not is_digest(head):
        raise InputError("usage", "--head takes the 64 hexadecimal digits that `patchseal verify` printed.")
    with open_site(cwd) as site:
        walk = _Walk(head)
        try:
            broken = first_break(walk.over(site.ledger.events()))
        except InputError as error:
            if error.code != "ledger-broken":
                raise
            damage = (finding(error.code, error.message),)
            return ChainReport(
                valid=False, reasons=(error.code,), findings=damage, rows=0, head=None, first_bad_row=None
            )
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


def verify_attestation(
    file: str | os.PathLike[str], *, key: KeyFile = None, cwd: Folder = None
) -> AttestationReport:
    """Checks the attestation in `file` against the public keys in the file `key`, or else this host's.

    Raises:
        InputError: `missing-file`, `invalid-attestation` or `no-key`. A bad signature is a result.
    """
    with open_site(cwd) as site:
        name = os.fspath(file)
        document = parse_json(read_file(site.cwd / file, "attestation"), name)
        envelope = typed(document, Envelope, f"{name}: not a DSSE envelope", "invalid-attestation")
        if len(envelope.signatures) > _MOST_SIGNATURES:
            raise InputError("too-large", f"{name}: more than {_MOST_SIGNATURES} signatures. Keep only ours.")
        signed = opened(envelope, _trusted_keys(site, key))
    if signed is None or envelope.payload_type != attestation.PAYLOAD_TYPE:
        whose = f"a key in {os.fspath(key)}" if key else "this host's key"
        problem = finding(
            "signature-invalid",
            f"{name} was altered, or is no attestation signed by {whose}.",
            remedy="If another host signed it, give its public key with --key. Otherwise distrust it.",
        )
        return AttestationReport(False, (problem.code,), (problem,))
    statement = typed(
        parse_json(signed[0], name), Statement, f"{name}: in the payload", "invalid-attestation"
    )
    if (statement.type, statement.predicate_type) != (attestation.STATEMENT_TYPE, attestation.PREDICATE_TYPE):
        problem_text = f"{name}: signed, but not of the type {attestation.PREDICATE_TYPE}."
        raise InputError("invalid-attestation", f"{problem_text} A newer patchseal may read it.")
    return AttestationReport(True, keyid=signed[1].id, statement=statement)


def _trusted_keys(site: Site, file: KeyFile) -> "list[PublicKey]":
    from patchseal.shipping.keys import HostKey, public_keys

    if file is not None:
        return public_keys(read_file(site.cwd / file, "public key", MAX_TOML_BYTES), os.fspath(file))
    if own := HostKey.existing(site.state):
        return [own.public]
    raise InputError(
        "no-key",
        "This host has no key, so it signed nothing. Give the signer's public key with --key FILE; "
        "`patchseal attest --public-key` prints it there.",
    )
