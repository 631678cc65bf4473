"""Finds a secret's exact bytes and its digest."""

from collections.abc import Iterator, Mapping

from patchseal.leaks.decoding.windows import Window
from patchseal.leaks.matching.exact import LONGEST, Needles
from patchseal.leaks.matching.views import escaped_forms
from patchseal.model.digests import sha256
from patchseal.model.leaks import DIGEST_STRING, RAW_BYTES

ESCAPED = "json-escaped"

# Up to this length a secret may have too few words to be found by them.
_SHORT = 48


class Verbatim:
    """`secrets` are by number. Those in `escaped_too` have too few or too many words for `Wholes`."""

    def __init__(self, secrets: Mapping[int, bytes], escaped_too: set[int]) -> None:
        self._entries = [(number, DIGEST_STRING, sha256(data).encode()) for number, data in secrets.items()]
        digests = frozenset(range(len(self._entries)))
        self._entries += [(number, RAW_BYTES, data) for number, data in secrets.items()]
        self._entries += [
            (number, ESCAPED, form)
            for number in sorted(escaped_too)
            for form in escaped_forms(secrets[number])
        ]
        # A long secret is known by its last bytes, then compared with what came before them.
        self._needles = Needles([data[-LONGEST:] for _, _, data in self._entries], digests)
        self.longest = max(len(data) for _, _, data in self._entries)

    def find(self, window: Window) -> Iterator[tuple[int, str, int]]:
        """A secret's number, how it was found, and the line of the window on which it starts."""
        for entry, at in self._needles.find(window.raw):
            number, via, data = self._entries[entry]
            end = at + min(len(data), LONGEST)
            if end <= window.old_raw or (len(data) > LONGEST and not window.raw_ends_with(data, end)):
                continue
            if len(data) > _SHORT or not _runs_on(window.raw, at, end):
                yield number, via, window.line_of_raw(end) - data.count(b"\n")


def _runs_on(text: bytes, start: int, end: int) -> bool:
    """Whether a short match begins or ends within a number, as `total,19` does in `total,1999`."""
    edges = (text[max(start - 1, 0) : start + 1], text[end - 1 : end + 1])
    return any(len(edge) == 2 and edge.isdigit() for edge in edges)
