"""Sealed content in the work tree or its history.

The project's own files are among those searched, so they cannot be subtracted as public text. Instead:

- A whole copy of any secret counts, wherever it is.
- A part of a fixture counts, but not wording that program source has too: messages, names, templates.
  Nor does a part that the baseline has, as long as the fixture can be recognised without it.
- A part of sealed code counts if it is a whole test that no visible module has, or most of a module that
  has no visible twin. Imports, helpers and examples are shared by nature.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from io import BytesIO
from posixpath import basename, splitext
from typing import BinaryIO

from patchseal.leaks.decoding.words import letters_of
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
_OF_TESTS = re.compile(r"(?i)test|spec")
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
    scans = [
        _scan_fixtures([secret for secret in secrets if secret.kind == "fixture"], files, public, baseline)
    ]
    if code := [secret for secret in secrets if secret.kind == "code"]:
        visible = _visible(code, files, baseline)
        modules = [_Module(secret, visible) for secret in code]
        # A folder of hold-outs may mirror visible modules beside its own.
        if len(code) < len(secrets) or any(module.hidden for module in modules):
            modules = [
                module for module in modules if (baseline or {}).get(module.secret.name) != module.secret.data
            ]
        scans.append(_scan_code(modules, files, public))
    leaks = sorted(
        (leak for scan in scans for leak in scan.leaks), key=lambda leak: (leak.fixture, leak.source)
    )
    return Scan(tuple(leaks), tuple(dict.fromkeys(gap for scan in scans for gap in scan.gaps)))


def suspects(
    secrets: Sequence[Secret], sources: Iterable[tuple[str, BinaryIO]], public: Iterable[bytes]
) -> set[str]:
    """The sources in which `exposed` could find something, whatever the baseline."""
    tests = [
        Secret("", test, "code") for secret in secrets if secret.kind == "code" for test in _tests_of(secret)
    ]
    scanner = Scanner([*secrets, *tests], public, shares=[0] * len(secrets) + [_WHOLE] * len(tests))
    return {leak.source for leak in scanner.scan(sources).leaks}


def already_public(secrets: Sequence[Secret], baseline: Mapping[str, bytes]) -> dict[str, list[str]]:
    """For each secret, the baseline's files that hold some of it: a whole test, or a distinctive part."""
    found = defaultdict(list)
    sources = ((name, BytesIO(baseline[name])) for name in baseline)
    for leak in Scanner([secret for secret in secrets if secret.kind == "fixture"]).scan(sources).leaks:
        found[leak.fixture].append(leak.source)
    code = [secret for secret in secrets if secret.kind == "code"]
    visible = _visible(code, list, baseline)
    for secret in code:
        tests = list(map(letters_of, _tests_of(secret)))
        found[secret.name] += [name for name, text in visible.items() if any(test in text for test in tests)]
    return {name: list(dict.fromkeys(files)) for name, files in found.items() if files}


def _scan_fixtures(
    fixtures: list[Secret], files: Files, public: list[bytes], baseline: Mapping[str, bytes] | None
) -> Scan:
    def scan_without(shown: Iterable[bytes]) -> tuple[Scan, set[str]]:
        scanner = Scanner(fixtures, [*public, *shown])
        spent = set(scanner.unrecognisable())
        scanner.excuse_wording(_program_sources(files))
        return scanner.scan(_lazily(files)), spent

    scan, _ = scan_without(())
    if not scan.leaks or not baseline:
        return scan
    holders = {name for names in already_public(fixtures, baseline).values() for name in names}
    beyond, spent = scan_without(baseline[name] for name in holders)
    kept = [leak for leak in scan.leaks if leak.fixture in spent]
    return Scan((*kept, *(leak for leak in beyond.leaks if leak.fixture not in spent)), scan.gaps)


def _lazily(files: Files) -> Iterator[tuple[str, BinaryIO]]:
    """Starts no listing unless a scanner has something to look for."""
    yield from files()


def _program_sources(files: Files) -> Iterator[bytes]:
    for _, stream in files():
        if _SOURCE_LINE.search(head := stream.read(_HEAD)):
            yield head + stream.read(_LARGEST_SOURCE)


def _visible(code: list[Secret], files: Files, baseline: Mapping[str, bytes] | None) -> dict[str, bytes]:
    """The letters of the modules that a sealed one may repeat. Without a baseline, only its twins."""
    families, suffixes = (
        {_family(secret.name) for secret in code},
        {splitext(secret.name)[1] for secret in code},
    )
    if baseline is None:
        texts = (
            (name, stream.read(_LARGEST_SOURCE)) for name, stream in files() if _family(name) in families
        )
    else:
        names = (name for name in baseline if splitext(name)[1] in suffixes)
        texts = (
            (name, baseline[name]) for name in names if _family(name) in families or _OF_TESTS.search(name)
        )
    return {name: letters_of(as_text(data) or b"") for name, data in texts}


def _tests_of(secret: Secret) -> list[bytes]:
    text = as_text(secret.data) or b""
    return [text[start:end].strip() for start, _, end in tests_in(text, 0, len(text))]


class _Module:
    """A sealed module, and its tests sorted by whether a visible module has them too."""

    def __init__(self, secret: Secret, visible: Mapping[str, bytes]) -> None:
        self.secret = secret
        tests, family = _tests_of(secret), _family(secret.name)
        twins = [text for name, text in visible.items() if _family(name) == family]
        self.shown = [test for test in tests if any(letters_of(test) in text for text in visible.values())]
        self.hidden = [test for test in tests if test not in self.shown]
        self.has_twin = bool(twins or (self.shown and self.hidden))
        self.visible = visible.keys()
        # A conftest or helper copied into the sealed folder unchanged was never a hold-out.
        self.is_support = not tests and letters_of(as_text(secret.data) or b"") in twins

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
        is_live_twin = source in module.visible or _family(source) == _family(module.secret.name)
        is_older_twin = not is_live_twin and roles["shown"] and len(roles["hidden"]) < len(module.hidden)
        if telling and not found and not is_older_twin:
            found = [("excerpt", min(telling))]
        leaks += [Leak(module.secret.name, via, source, line) for via, line in found]
    return Scan(tuple(leaks), scan.gaps)


def _family(path: str) -> str:
    """The same for `tests/test_tax.py` and `holdouts/test_tax_hidden.py`."""
    stem, extension = splitext(basename(path))
    return _SEALED_AFFIX.sub("", stem) + extension
