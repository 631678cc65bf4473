"""Sealed content in the work tree or its history.

The project's own files are among those searched, so they cannot be subtracted as public text. Instead:

- A whole copy of any secret counts, wherever it is.
- A part of a fixture counts, but not wording that program source has too: messages, names, templates.
- A part of sealed code counts if it is a whole test that the visible module of that name lacks, or
  most of a module that has no visible twin. Imports, helpers and examples are shared by nature.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from posixpath import basename, splitext
from typing import BinaryIO

from patchseal.leaks.code import tests_in
from patchseal.leaks.results import Leak, Scan, Secret
from patchseal.leaks.scanner import Scanner
from patchseal.leaks.views import as_text

Files = Callable[[], Iterable[tuple[str, BinaryIO]]]

_LARGEST_SOURCE = 4 << 20
_HEAD = 1 << 13
_SOURCE_LINE = re.compile(
    rb"(?m)^[ \t]*(?:(?:async )?def \w+\(|class \w+[(:]|(?:from [\w.]+ )?import [\w{*(\"]|raise \w+\(|#include [<\"]"
    rb"|(?:export |pub )?(?:function|func|fn|const|let) [\w(]+ ?[(=:<]|package [\w.]+;?$|[A-Z][A-Z_]+(?:: .+)? = \S)"
)
_SEALED_AFFIX = re.compile(r"[._-]?(?:hold_?outs?|held_?out|hidden|sealed|private|extra|extended|full)")
_MOST_OF_A_TEST = 0.9
_MOST_OF_A_MODULE = 0.6
_NO_PART = 2.0


def exposed(secrets: Sequence[Secret], files: Files, public: Iterable[bytes] = ()) -> Scan:
    """`files()` yields work tree files under their relative paths, and git objects under any other names."""
    public = list(public)
    fixtures = [secret for secret in secrets if secret.kind == "fixture"]
    modules = [secret for secret in secrets if secret.kind == "code"]
    visible: dict[str, list[bytes]] = defaultdict(list)
    families = {_family(module.name) for module in modules}

    def program_sources() -> Iterator[bytes]:
        for name, stream in files():
            head = stream.read(_HEAD)
            twin = _family(name) in families
            if twin or _SOURCE_LINE.search(head):
                data = head + stream.read(_LARGEST_SOURCE)
                if twin:
                    visible[_family(name)].append(_squeezed(data))
                yield data

    for_fixtures = Scanner(fixtures, public)
    sources = program_sources()
    for_fixtures.excuse_wording(sources)
    if modules:
        for _ in sources:
            pass
    code = [_Module(module, visible[_family(module.name)]) for module in modules]
    scans = [for_fixtures.scan(files()), _scan_code(code, files, public)]
    leaks = sorted(
        (leak for scan in scans for leak in scan.leaks), key=lambda leak: (leak.fixture, leak.source)
    )
    return Scan(tuple(leaks), tuple(dict.fromkeys(gap for scan in scans for gap in scan.gaps)))


class _Module:
    """A sealed module, and its tests sorted by whether its visible twins have them too."""

    def __init__(self, secret: Secret, twins: list[bytes]) -> None:
        self.secret, self.has_twin = secret, bool(twins)
        text = as_text(secret.data) or b""
        tests = [text[start:end].strip() for start, _, end in tests_in(text, 0, len(text))]
        self.shown = [test for test in tests if any(_squeezed(test) in twin for twin in twins)]
        self.hidden = [test for test in tests if test not in self.shown]
        # A conftest or helper copied into the sealed folder unchanged was never a hold-out.
        self.is_support = not tests and _squeezed(secret.data) in twins

    def parts(self) -> Iterator[tuple[str, bytes, float]]:
        """What to look for: its role, its bytes, and the share of it that must be seen."""
        yield "module", self.secret.data, _NO_PART if self.has_twin else _MOST_OF_A_MODULE
        yield from (("hidden", test, _MOST_OF_A_TEST) for test in self.hidden)
        if self.hidden:
            yield from (("shown", test, _MOST_OF_A_TEST) for test in self.shown)


def _scan_code(modules: list[_Module], files: Files, public: list[bytes]) -> Scan:
    parts = [(module, *part) for module in modules if not module.is_support for part in module.parts()]
    secrets = [Secret(str(number), data, "code") for number, (_, _, data, _) in enumerate(parts)]
    scanner = Scanner(secrets, public, shares=[share for *_, share in parts])
    scan, plain = scanner.scan(files()), set(scanner.unrecognisable())
    seen: dict[tuple[_Module, str], dict[str, list[Leak]]] = defaultdict(lambda: defaultdict(list))
    for leak in scan.leaks:
        module, role, _, _ = parts[int(leak.fixture)]
        seen[module, leak.source][role].append(leak)
    leaks = []
    for (module, source), roles in seen.items():
        found = [(leak.via, leak.line) for leak in roles["module"]]
        # Anyone might write a short, plain test the same way.
        telling = [leak.line for leak in roles["hidden"] if leak.fixture not in plain]
        # An older version of the twin holds tests that were since edited or removed, but not all new ones.
        is_older_twin = roles["shown"] and len(roles["hidden"]) < len(module.hidden)
        if telling and not found and not is_older_twin:
            found = [("excerpt", min(telling))]
        leaks += [Leak(module.secret.name, via, source, line) for via, line in found]
    return Scan(tuple(leaks), scan.gaps)


def _family(path: str) -> str:
    """The same for `tests/test_tax.py` and `holdouts/test_tax_hidden.py`."""
    stem, extension = splitext(basename(path))
    return _SEALED_AFFIX.sub("", stem) + extension


def _squeezed(text: bytes) -> bytes:
    return text.translate(None, b" \t\r\n\"',()")
