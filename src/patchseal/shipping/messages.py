"""The exact bytes that are signed. Each kind has its own namespace, so none can pass for another."""

import base64
from collections.abc import Iterable
from typing import TYPE_CHECKING

from patchseal.model.attestation import Envelope, Signature
from patchseal.model.digests import canonical
from patchseal.model.records import Approved, Certified, Waived

APPROVAL = "patchseal-approval"
WAIVER = "patchseal-waiver"
_CERTIFICATION = "application/vnd.patchseal.certification+json"
if TYPE_CHECKING:
    from patchseal.shipping.keys import HostKey, PublicKey


def of_approval(binding: str, approval: Approved) -> bytes:
    """The row of the plan is signed too: it holds what the person read, and ties this to one ledger."""
    fields = {"binding": binding, "nonce": approval.nonce, "expires": approval.expires, "plan": approval.plan}
    return canonical({"version": 1, **fields})


def of_waiver(project: str, waiver: Waived) -> bytes:
    fields = {"project": project, "input": waiver.input, "code": waiver.code, "reason": waiver.reason}
    return canonical({"version": 1, **fields})


def of_certification(project: str, record: Certified) -> bytes:
    """The verdict's digest covers its findings, baseline, bundle, host and time."""
    fields = {"project": project, "input": record.input, "kind": record.kind, "seal": record.seal}
    return pae(_CERTIFICATION, canonical({"version": 1, "verdict": record.verdict, **fields}))


def pae(payload_type: str, payload: bytes) -> bytes:
    """The pre-authentication encoding, which is what gets signed."""
    kind = payload_type.encode(errors="surrogatepass")
    return b"DSSEv1 %d %s %d %s" % (len(kind), kind, len(payload), payload)


def enveloped(payload_type: str, payload: bytes, key: "HostKey") -> Envelope:
    signature = Signature(keyid=key.public.id, sig=key.sign(pae(payload_type, payload)))
    return Envelope(base64.b64encode(payload).decode(), payload_type, (signature,))


def opened(envelope: Envelope, keys: Iterable["PublicKey"]) -> "tuple[bytes, PublicKey] | None":
    """The payload and the key that signed it. A `keyid` is only a hint that anyone can write."""
    payload = from_base64(envelope.payload)
    if payload is None:
        return None
    signed = pae(envelope.payload_type, payload)
    signers = (key for key in keys for each in envelope.signatures if key.signed(signed, each.sig))
    return next(((payload, key) for key in signers), None)


def from_base64(text: str) -> bytes | None:
    """Either alphabet, padded or not."""
    try:
        standard = text.replace("-", "+").replace("_", "/")
        return base64.b64decode(standard + "=" * (-len(text) % 4), validate=True)
    except ValueError:
        return None
