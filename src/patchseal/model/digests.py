"""Digests cover content and nothing else.

Invariants:
- A file's digest is the plain SHA-256 of its bytes, so `sha256sum` can check it.
- A compound digest is over a tag and RFC 8785 bytes. Digests are stored, so a new meaning needs a new tag.
"""

import hashlib
from typing import Any

import msgspec


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def canonical(value: Any) -> bytes:
    """The RFC 8785 bytes of a struct or of plain JSON data."""
    import rfc8785

    return rfc8785.dumps(msgspec.to_builtins(value))


def compound(tag: str, value: Any) -> str:
    """The digest of `value` as a thing of the kind `tag`, such as "plan/1"."""
    return sha256(f"patchseal/{tag}\0".encode() + canonical(value))


def is_digest(text: str) -> bool:
    return len(text) == 64 and all(char in "0123456789abcdef" for char in text)
