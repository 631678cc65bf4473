"""`known_failures`: the tests that a project has declared to be failing."""

import re
from collections.abc import Callable, Sequence

from patchseal.languages.definitions import function_of, is_named
from patchseal.model.paths import prefix_of


def known_among(names: Sequence[str], folder: str) -> Callable[[str], bool]:
    """Tells whether a test or a file is named, from the root or from the suite's `folder`.

    Only `*` and `?` are wildcards, since brackets are part of many ids.
    """
    globs = [re.split(r"\*+", name) for name in names if "*" in name or "?" in name]
    patterns = [_pattern(parts) for parts in globs]

    def is_known(test: str) -> bool:
        inner = test.removeprefix(prefix_of(folder))
        ids = {test, inner, function_of(test), function_of(inner)}
        parts = {part for each in ids for part in each.partition("::")[::2] if part}
        return any(is_named(each, name) for each in (test, inner) for name in names) or any(
            pattern.fullmatch(each) for pattern in patterns for each in ids | parts
        )

    return is_known


def _pattern(parts: list[str]) -> re.Pattern[str]:
    first, *rest = (re.escape(part).replace(r"\?", ".") for part in parts)
    # Atomic groups keep a glob with many stars from taking exponential time.
    middle = "".join(f"(?>.*?{part})" for part in rest[:-1])
    return re.compile(f"{first}{middle}.*{rest[-1]}" if rest else first, re.DOTALL)
