"""The search for sealed content in a stream of sources."""

from collections.abc import Iterable, Sequence
from typing import BinaryIO

from patchseal.leaks.results import DIGEST_STRING, RAW_BYTES, Leak, Scan, Secret
from patchseal.model.digests import sha256

_SHORTEST = 16


class Scanner:
    def __init__(self, secrets: Sequence[Secret], public: Iterable[bytes] = ()) -> None:
        self._plain = tuple(secret.name for secret in secrets if len(secret.data) < _SHORTEST)
        self._secrets = [secret for secret in secrets if len(secret.data) >= _SHORTEST]
        for text in public:
            self._secrets = [secret for secret in self._secrets if secret.data not in text]

    def scan(self, sources: Iterable[tuple[str, BinaryIO]]) -> Scan:
        leaks = []
        for name, stream in sources:
            data = stream.read()
            for secret in self._secrets:
                digest = sha256(secret.data).encode()
                for via, at in (
                    (DIGEST_STRING, data.lower().find(digest)),
                    (RAW_BYTES, data.find(secret.data)),
                ):
                    if at >= 0:
                        leaks.append(Leak(secret.name, via, name, data.count(b"\n", 0, at) + 1))
        return Scan(tuple(leaks))

    def unrecognisable(self) -> tuple[str, ...]:
        return self._plain
