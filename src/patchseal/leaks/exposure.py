"""Sealed content in the work tree or its history.

The project's own files are among those searched, so they cannot be subtracted as public text. Instead:

- A whole copy of any secret counts, wherever it is.
- A part of a fixture counts, but not wording that program source has too: messages, names, templates.
- A part of sealed code counts if it is a whole test that the visible module of that name lacks, or
  most of a module that has no visible twin. Imports, helpers and examples are shared by nature.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from posixpath import basename, splitext
from typing import BinaryIO

from patchseal.leaks.matching.code import tests_in
from patchseal.leaks.matching.views import as_text
from patchseal.leaks.scanner import Scanner
from patchseal.model.leaks import Leak, Scan, Secret

Files = Callable[[], Iterable[tuple[str, BinaryIO]]]

_LARGEST_SOURCE = 4 << 20
_HEAD = 1 << 13
_SOURCE_LINE = re.compile(
    rb"""(?mx) ^[ \t]* (?:
        (?:async\ )?def\ \w+\( | class\ \w+[(:] | raise\ \w+\( | [A-Z][A-Z_]+(?::\ .+)?\ =\ \S
      | (?:from\ [\w.]+\ )?import\ [\w{*("] | \#include\ [<"] | package\ [\w.]+;?$
      | (?:export\ |pub\ )?(?:function|func|fn|const|let)\ [\w(]+\ ?[(=:<]
    )"""
)
_SEALED_AFFIX = re.compile(r"[._-]?(?:hold_?outs?|held_?out|hidden|sealed|private|extra|extended|full)")
_NOT_IN_WORDS = bytes(byte for byte in range(128) if not chr(byte).isalnum())
# Whole tests count extra, so this is about half of a module.
_MOST = 1.0
_WHOLE = 2.0
# Below this, anyone might write the same test.
_TELLING_BITS = 34


def exposed(
    secrets: Sequence[Secret],
    files: Files,
    public: Iterable[bytes] = (),
    baseline: Mapping[str, bytes] | None = None,
) -> Scan:
    """`files()` yields work tree files under their relative paths, and git objects under other names.

    The visible modules are taken from `baseline` if it is given, so that the patch cannot make a
    sealed test visible by adding it; otherwise from the work tree.
    """
    public = list(public)
    fixtures = Scanner([secret for secret in secrets if secret.kind == "fixture"], public)
    fixtures.excuse_wording(_program_sources(files))
    scans = [fixtures.scan(_lazily(files))]
    if modules := [secret for secret in secrets if secret.kind == "code"]:
        twins = _twins({_family(module.name) for module in modules}, files, baseline)
        scans.append(
            _scan_code([_Module(module, twins[_family(module.name)]) for module in modules], files, public)
        )
    leaks = sorted(
        (leak for scan in scans for leak in scan.leaks), key=lambda leak: (leak.fixture, leak.source)
    )
    return Scan(tuple(leaks), tuple(dict.fromkeys(gap for scan in scans for gap in scan.gaps)))


def _lazily(files: Files) -> Iterator[tuple[str, BinaryIO]]:
    """Starts no listing unless a scanner has something to look for."""
    yield from files()


def _program_sources(files: Files) -> Iterator[bytes]:
    for _, stream in files():
        if _SOURCE_LINE.search(head := stream.read(_HEAD)):
            yield head + stream.read(_LARGEST_SOURCE)


def _twins(families: set[str], files: Files, baseline: Mapping[str, bytes] | None) -> dict[str, list[bytes]]:
    if baseline is None:
        visible = (
            (name, stream.read(_LARGEST_SOURCE)) for name, stream in files() if _family(name) in families
        )
    else:
        visible = ((name, baseline[name]) for name in baseline if _family(name) in families)
    twins = defaultdict(list)
    for name, data in visible:
        twins[_family(name)].append(_squeezed(as_text(data) or b""))
    return twins


class _Module:
    """A sealed module, and its tests sorted by whether its visible twins have them too."""

    def __init__(self, secret: Secret, twins: list[bytes]) -> None:
        self.secret, self.has_twin = secret, bool(twins)
        text = as_text(secret.data) or b""
        tests = [text[start:end].strip() for start, _, end in tests_in(text, 0, len(text))]
        self.shown = [test for test in tests if any(_squeezed(test) in twin for twin in twins)]
        self.hidden = [test for test in tests if test not in self.shown]
        # A conftest or helper copied into the sealed folder unchanged was never a hold-out.
        self.is_support = not tests and _squeezed(text) in twins

    def parts(self) -> Iterator[tuple[str, bytes, float]]:
        """What to look for: its role, its bytes, and the share of it that must be seen."""
        yield "module", self.secret.data, _WHOLE if self.has_twin else _MOST
        yield from (("hidden", test, _WHOLE) for test in self.hidden)
        if self.hidden:
            yield from (("shown", test, _WHOLE) for test in self.shown)


def _scan_code(modules: list[_Module], files: Files, public: list[bytes]) -> Scan:
    parts = [(module, *part) for module in modules if not module.is_support for part in module.parts()]
    secrets = [Secret(str(number), data, "code") for number, (_, _, data, _) in enumerate(parts)]
    scanner = Scanner(secrets, public, shares=[share for *_, share in parts])
    scan, bits = scanner.scan(_lazily(files)), scanner.bits()
    seen: dict[tuple[_Module, str], dict[str, list[Leak]]] = defaultdict(lambda: defaultdict(list))
    for leak in scan.leaks:
        module, role, _, _ = parts[int(leak.fixture)]
        seen[module, leak.source][role].append(leak)
    leaks = []
    for (module, source), roles in seen.items():
        found = [(leak.via, leak.line) for leak in roles["module"]]
        telling = [leak.line for leak in roles["hidden"] if bits[int(leak.fixture)] >= _TELLING_BITS]
        # An older version of the twin holds tests that were since edited or removed, but not all new ones.
        is_live_twin = _family(source) == _family(module.secret.name)
        is_older_twin = not is_live_twin and roles["shown"] and len(roles["hidden"]) < len(module.hidden)
        if telling and not found and not is_older_twin:
            found = [("excerpt", min(telling))]
        leaks += [Leak(module.secret.name, via, source, line) for via, line in found]
    return Scan(tuple(leaks), scan.gaps)


def _family(path: str) -> str:
    """The same for `tests/test_tax.py` and `holdouts/test_tax_hidden.py`."""
    stem, extension = splitext(basename(path))
    return _SEALED_AFFIX.sub("", stem) + extension


def _squeezed(text: bytes) -> bytes:
    return text.translate(None, _NOT_IN_WORDS).lower()
