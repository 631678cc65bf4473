"""Where a failure was raised."""

import re

Trace = tuple[tuple[str, int, int], ...]
"""Each file that an error passed through, with the first and last line that led to it there."""

_MOST_PLACES = 40
_MOST_CHARACTERS = 20_000
_PLACE = re.compile(
    r'File "([^"\n]{1,500})", line (\d{1,9})|(?<![^\s(\'"])([^\s():\'"]{1,500}\.[a-z]{1,5}):(\d{1,9})\b'
)


def trace_in(text: str) -> Trace:
    """The places that a printed traceback names, in any language, apart from those of installed packages."""
    named = (
        ((found[1] or found[3]).removeprefix("./"), int(found[2] or found[4]))
        for found in _PLACE.finditer(text[-_MOST_CHARACTERS:])
    )
    own = [(path, line, line) for path, line in named if not re.search(r"^/|node_modules/|-packages/", path)]
    return tuple(dict.fromkeys(own))[:_MOST_PLACES]
