"""Hosts' Ed25519 keys, which sign certifications and attestations."""

import base64
import contextlib
import os
import re
from pathlib import Path

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization as forms
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from patchseal.model.digests import canonical, sha256
from patchseal.model.errors import InputError
from patchseal.model.text import decode
from patchseal.shipping.messages import from_base64
from patchseal.tree.files import write_atomically
from patchseal.tree.state import StateFolder

_FOLDER, _PRIVATE, _PUBLIC = "keys", "host.key", "host.pub"
_KEY_TEXT = re.compile(
    r"^[ \t]*+#.*|(?P<pem>-----BEGIN PUBLIC KEY-----[^-]+-----END PUBLIC KEY-----)|(?P<ssh>ssh-ed25519 +\S+)",
    re.MULTILINE,
)


class PublicKey:
    def __init__(self, key: Ed25519PublicKey) -> None:
        self._key = key
        self.openssh = key.public_bytes(forms.Encoding.OpenSSH, forms.PublicFormat.OpenSSH).decode()
        self.pem = key.public_bytes(forms.Encoding.PEM, forms.PublicFormat.SubjectPublicKeyInfo).decode()
        # The id that TUF and in-toto tools derive for this key: some verify only under a matching one.
        value = {"public": key.public_bytes_raw().hex()}
        self.id = sha256(canonical({"keytype": "ed25519", "scheme": "ed25519", "keyval": value}))

    def signed(self, message: bytes, signature: str) -> bool:
        try:
            self._key.verify(from_base64(signature) or b"", message)
        except InvalidSignature:
            return False
        return True


class HostKey:
    def __init__(self, key: Ed25519PrivateKey) -> None:
        self._key = key
        self.public = PublicKey(key.public_key())

    @classmethod
    def existing(cls, state: StateFolder) -> "HostKey | None":
        file = state.path / _FOLDER / _PRIVATE
        try:
            key = forms.load_pem_private_key(file.read_bytes(), None)
        except FileNotFoundError:
            return None
        except (ValueError, TypeError, UnsupportedAlgorithm):
            key = None
        if not isinstance(key, Ed25519PrivateKey):
            remedy = "Restore it, or remove it to have a new one made."
            raise InputError("invalid-key", f"{file}: the host's key is damaged. {remedy}")
        return cls(key)

    @classmethod
    def of(cls, state: StateFolder) -> "HostKey":
        """Made on first use."""
        if key := cls.existing(state):
            return key
        with state.lock("host-key"):
            return cls.existing(state) or cls._made(state.folder(_FOLDER))

    @classmethod
    def _made(cls, folder: Path) -> "HostKey":
        key = Ed25519PrivateKey.generate()
        made, partial = cls(key), folder / f".{_PRIVATE}.partial"
        write_atomically(folder / _PUBLIC, [made.public.pem.encode()])
        partial.unlink(missing_ok=True)
        with open(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(key.private_bytes(forms.Encoding.PEM, forms.PrivateFormat.PKCS8, forms.NoEncryption()))
            file.flush()
            os.fsync(file.fileno())
        partial.replace(folder / _PRIVATE)
        return made

    def sign(self, message: bytes) -> str:
        return base64.b64encode(self._key.sign(message)).decode()


def public_keys(data: bytes, name: str) -> list[PublicKey]:
    """The Ed25519 keys of a file, as PEM blocks or OpenSSH lines. Raises unless there is at least one."""
    with contextlib.suppress(ValueError, UnsupportedAlgorithm):
        loaded = [
            forms.load_pem_public_key(found["pem"].encode())
            if found["pem"]
            else forms.load_ssh_public_key(found["ssh"].encode())
            for found in _KEY_TEXT.finditer(decode(data))
            if found.lastgroup
        ]
        if keys := [PublicKey(key) for key in loaded if isinstance(key, Ed25519PublicKey)]:
            return keys
    raise InputError(
        "invalid-key",
        f"{name}: not an Ed25519 public key in PEM or OpenSSH form. "
        "Use what `patchseal attest --public-key` prints on the signing host.",
    )
