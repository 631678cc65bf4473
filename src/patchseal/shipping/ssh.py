"""People's signatures, made and checked by `ssh-keygen -Y`, so that agents and hardware keys work."""

import base64
import os
import re
import subprocess
import tempfile
from pathlib import Path

from patchseal.model.errors import InputError
from patchseal.model.text import decode
from patchseal.shipping.grant import Signer

_KEY_OFFSET = len(b"SSHSIG") + 4


def sign(message: bytes, namespace: str, key: Path) -> str:
    """`key` is a private key, or a public one whose private half is in ssh-agent."""
    # ssh-keygen asks for a passphrase at the terminal itself, and for a touch on stderr.
    attended = os.isatty(2)
    done = _ssh_keygen("sign", "-q", "-f", str(key), "-n", namespace, message=message, attended=attended)
    if done.returncode != 0 or b"SSH SIGNATURE" not in done.stdout:
        said = " ".join(decode(done.stderr or b"").replace("@", " ").split())[-300:].rstrip(".")
        raise InputError(
            "signing-failed",
            f"{key}: ssh-keygen could not sign with it{': ' if said else ''}{said}. Name a private key "
            "that only you can read, or a public key that `ssh-add -l` lists.",
        )
    return done.stdout.decode()


def signer_of(message: bytes, signature: str | None, namespace: str, roster: bytes | None) -> Signer | str:
    """Who signed, or a clause that says why nobody did.

    `roster` is an allowed_signers file. Without one, any key that really signed is taken, as itself.
    """
    if not signature:
        return "is not signed"
    with tempfile.TemporaryDirectory(prefix="patchseal-") as folder:
        file, allowed = Path(folder, "signature"), Path(folder, "allowed")
        file.write_text(signature, "utf-8")
        checked = _ssh_keygen("check-novalidate", "-n", namespace, "-s", str(file), message=message)
        fingerprint = re.search(r"SHA256:\S+", decode(checked.stdout))
        if checked.returncode != 0 or fingerprint is None:
            return "has a signature that does not match it"
        if roster is None:
            return Signer(fingerprint[0], frozenset({fingerprint[0]}))
        names: list[str] = []
        # Line by line, since ssh-keygen stops at the first, and a key may stand under several names.
        for line in _lines_for(signature, roster):
            allowed.write_text(line + "\n", "utf-8")
            names += _names_allowed(message, namespace, file, allowed)
    if not names:
        return f"is signed by {fingerprint[0]}, which the approvers file does not allow"
    return Signer(names[0], frozenset({fingerprint[0], *(f"name {name.casefold()}" for name in names)}))


def _lines_for(signature: str, roster: bytes) -> list[str]:
    """The lines that could allow this signature's key. ssh-keygen decides whether they do."""
    try:
        blob = base64.b64decode(signature.split("-----")[2])[_KEY_OFFSET:]
    except (IndexError, ValueError):
        return []
    key = base64.b64encode(blob[4 : 4 + int.from_bytes(blob[:4])]).decode()
    return [line for line in decode(roster).splitlines() if key in line or "cert-authority" in line.lower()]


def _names_allowed(message: bytes, namespace: str, signature: Path, allowed: Path) -> list[str]:
    files = ("-s", str(signature), "-f", str(allowed))
    return [
        name
        for name in decode(_ssh_keygen("find-principals", *files).stdout).splitlines()
        if _ssh_keygen("verify", *files, "-I", name, "-n", namespace, message=message).returncode == 0
    ]


def _ssh_keygen(
    *words: str, message: bytes = b"", attended: bool = False
) -> "subprocess.CompletedProcess[bytes]":
    try:
        return subprocess.run(
            ["ssh-keygen", "-Y", *words],
            input=message,
            stdout=subprocess.PIPE,
            stderr=None if attended else subprocess.PIPE,
            check=False,
        )
    except FileNotFoundError:
        raise InputError(
            "no-ssh-keygen", "Signatures need ssh-keygen, which is not on PATH. Install OpenSSH 8.2 or later."
        ) from None
