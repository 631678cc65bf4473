"""A footprint is a set of marks. A mark is one of these prefixes, followed by what it is about.

Paths are from the root of the tree, or absolute. Some marks also name a scope, which has a footprint of its
own: a test that has the mark depends on all that the scope holds.
"""

from __future__ import annotations

FUNCTION = "f:"
"""`path:name`. The function ran. It is a scope if it may keep a value for later callers."""
LINE = "l:"
"""A watched statement ran."""
MODULE = "m:"
"""The module's body began to run. It is a scope."""
LOADED = "e:"
"""The module's body ran to its end."""
SCRIPT = "x:"
"""The file ran, and nothing tells which parts of it."""
COLLECTED = "c:"
"""The runner looked for tests in the file. It is a scope."""
SHARED = "s:"
"""A fixture or a cache that outlives one test. It is a scope."""
READ = "r:"
OPENED_BY = "o:"
"""`source//path`. Code in a file with watched lines opened, copied or linked the file."""
WRITTEN = "w:"
LOOKED_FOR = "q:"
LISTED = "d:"
IMPORT = "i:"
"""A module of this name was searched for, whether or not it was found."""
HANDED_ON = "h:"
"""A library imported this module of the project, and may read any of its variables."""
LEFT_IN = "k:"
"""A scope follows: a function that stores what it is given, or a fixture whose value the test changed."""
PROCESS_STATE = "v:"
"""`what=digest`. The test left a setting of the process changed, such as its working folder."""

PROCESS = "p:"
"""Something ran whose footprint is unknown, such as another program."""
UNSEEN_PYTHON = "p:python"
"""A Python process started that recorded nothing, so any line may have run in it."""
TEXT_TOOL = "p:text"
"""A program such as `grep` ran. It runs none of the project's code, and may read more than it was given."""
NATIVE = "n:"
"""A compiled extension was loaded, which may open files unseen."""
COVERAGE_FLOOR = "g:"
"""The run fails if too few lines ran, which a part of it cannot show."""
ALWAYS = "a:"
"""The test asks to be run every time."""

SHARED_SCOPES = (FUNCTION, SHARED)
"""Only the tests that have the mark of one of these depend on it."""
SESSION = ""
"""The scope of all that happens outside the others."""

# Who asks for a file or a process, where it is not a file of the project.
LIBRARY = "<a library that is being imported>"
RUNNER = "<the test runner>"

# Instrumented code finds these among the builtins, so that no module gains a name.
HITS = "__patchseal__"
ENTER = "__patchseal_enter__"
LEAVE = "__patchseal_leave__"
CALL = "__patchseal_call__"
RETURN = "__patchseal_return__"


def of_code(code: object) -> str | None:
    """The mark of a function of the project, from its compiled code."""
    if {HITS, ENTER, CALL}.isdisjoint(getattr(code, "co_names", ())):
        return None
    constants = getattr(code, "co_consts", ())
    return next((each for each in constants if isinstance(each, str) and each.startswith(FUNCTION)), None)
