"""What a test run showed."""

from typing import Literal

from msgspec import Struct

Outcome = Literal["pass", "fail", "skip", "absent", "unloadable"]
Cell = Literal["A", "B", "C", "D"]
"""A: frozen tests on baseline code.  B: patched tests on baseline code.
C: frozen tests on patched code.   D: patched tests on patched code."""


class CaseResult(Struct, frozen=True, omit_defaults=True):
    outcome: Literal["pass", "fail", "skip"]
    path: str | None = None
    """The test's file from the root of the tree, where the runner tells."""
    line: int | None = None
    detail: str = ""
    """The first line of the failure, or the reason for the skip."""


class Run(Struct, frozen=True, omit_defaults=True):
    """One run of a suite, or of some of its files. Ids have the tree's root stripped."""

    cases: dict[str, CaseResult] = {}
    unloadable: dict[str, str] = {}
    """Test files (or packages) that did not load, each with its error."""
    skipped_files: tuple[str, ...] = ()
    """Files or folders skipped as a whole, whose tests therefore have no ids."""
    deselected: tuple[str, ...] = ()
    flaky: tuple[str, ...] = ()
    """Tests that the runner itself retried until they passed."""
    incomplete: str | None = None
    """Why the run cannot be taken as whole."""
    forged: str | None = None
    """Why the run cannot be believed."""
    imported: dict[str, str] = {}
    """Modules that are not installed libraries, by name: a path from the root, or an absolute one."""
    seconds: float = 0.0
