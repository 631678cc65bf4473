"""DSSE envelopes: signed bytes with their type."""

import base64
from collections.abc import Iterable
from typing import TYPE_CHECKING

from patchseal.model.attestation import Envelope, Signature

if TYPE_CHECKING:
    from patchseal.shipping.keys import HostKey, PublicKey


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
