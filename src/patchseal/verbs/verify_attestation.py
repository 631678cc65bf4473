"""`verify FILE`: check an attestation's signature, and only then read it."""

import os
from typing import TYPE_CHECKING

from patchseal.model import attestation
from patchseal.model.attestation import AttestationReport, Envelope, Statement
from patchseal.model.documents import MAX_TOML_BYTES, parse_json, typed
from patchseal.model.errors import InputError
from patchseal.model.findings import finding
from patchseal.session.people import KeyFile
from patchseal.session.site import Folder, Site, open_site
from patchseal.tree.files import read_file

if TYPE_CHECKING:
    from patchseal.shipping.keys import PublicKey

_MOST_SIGNATURES = 16


def verify_attestation(
    file: str | os.PathLike[str], *, key: KeyFile = None, cwd: Folder = None
) -> AttestationReport:
    """Against this host's key, or the public keys in the file `key`. It needs no ledger or repository."""
    from patchseal.shipping.dsse import opened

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
