"""A `go test` command, taken apart so that options and other packages can be put in."""

import re
from collections.abc import Sequence

from msgspec import Struct

from patchseal.model.errors import InputError

_TAKES_A_VALUE = re.compile(
    r"--?(C|p|o|run|skip|list|bench|benchtime|count|cpu|parallel|shuffle|timeout|vet|exec|tags|mod|modfile"
    r"|overlay|pgo|pkgdir|toolexec|buildmode|compiler|installsuffix|cover(mode|pkg)|outputdir|trace"
    r"|fuzz(time|minimizetime)?|\w+profile(rate|fraction)?|(asm|gc|gccgo|ld)flags)"
)


class Command(Struct, frozen=True):
    start: tuple[str, ...]
    """Up to `go test`, with its options."""
    patterns: tuple[str, ...]
    for_the_tests: tuple[str, ...]
    """From `-args` on."""

    @classmethod
    def of(cls, words: Sequence[str]) -> "Command":
        """Raises InputError if the words are not a `go test`."""
        if "test" not in words or not any(word.rpartition("/")[2].startswith("go") for word in words):
            raise InputError(
                "no-test-command", "Under the `go` runner, `[tests] command` must be a `go test`."
            )
        first, last = words.index("test") + 1, words.index("-args") if "-args" in words else len(words)
        places = {
            at
            for at in range(first, last)
            if words[at][:1] != "-" and not _TAKES_A_VALUE.fullmatch(words[at - 1])
        }
        start = tuple(word for at, word in enumerate(words[:last]) if at not in places)
        return cls(start, tuple(words[at] for at in sorted(places)), tuple(words[last:]))

    def words(self, options: Sequence[str], patterns: Sequence[str]) -> list[str]:
        return [*self.start, *options, *patterns, *self.for_the_tests]
