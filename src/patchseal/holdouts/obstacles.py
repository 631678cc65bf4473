"""Whether a hold-out that did not pass was kept from running, as far as its error and its source tell.

An obstacle never clears anything. It only decides who is told to act: the operator, or the patch's author.
"""

import builtins
import posixpath
import re
import symtable
import warnings
from collections.abc import Callable, Collection, Mapping

from msgspec import Struct

from patchseal.holdouts.results import Obstacle, Result
from patchseal.languages.grammars import GRAMMARS, as_utf8, parse
from patchseal.model.text import decode

REPAIR = "A person must repair the hold-out and seal it again; `patchseal seal` says why."
NOT_LOADED = Obstacle("its file does not load, with or without the patch", REPAIR)
NOT_REACHED = Obstacle(
    "the test command does not run its file, with or without the patch",
    "A person must widen `[tests] command`, or move the hold-out to where that command looks.",
)
_DOES_NOT_COMPILE = Obstacle("its own file does not compile", REPAIR)
_UNDEFINED = Obstacle("it uses a name that its own file never defines or imports", REPAIR)
_NO_LIBRARY = Obstacle(
    "it imports a library that is not installed", "A person must install it; `patchseal seal` names it."
)
_NO_VARIABLE = Obstacle(
    "it needs an environment variable that hold-outs are not given",
    "A person can name the variable in `[tests] holdout_variables`.",
)
_HIDDEN_FILE = Obstacle(
    "it reads a file outside the tree that the sandbox hides",
    "A person can give it the file's path in a variable, and name that in `[tests] holdout_variables`.",
)
_BY_ERROR = {
    r"Errno (?:111|61)\]|Error (?:111|61) connecting|connect ECONNREFUSED|connect: connection refused"
    r"|(?:failed|Exception|os error|message):? \"?Connection refused|Connection refused \(os error"
    r"|Max retries exceeded with url|All connection attempts failed|TypeError: fetch failed|^fetch failed"
    r"|Can't connect to .*MySQL server|connection to server (?:at|on socket) .* failed": Obstacle(
        "its connection to a service was refused, and the sandbox has no network",
        "A person must start the service on loopback, and list its port in `[tests] holdout_ports`.",
    ),
    r"Errno (?:-[23]|101)\]|getaddrinfo (?:EAI_AGAIN|ENOTFOUND)|connect ENETUNREACH|dial (?:tcp|udp)[ :].*"
    r"(?:lookup|unreachable)|UnknownHostException": Obstacle(
        "it calls another host, and the sandbox has no network",
        "A person must give it a stand-in on loopback, and list that port in `[tests] holdout_ports`.",
    ),
    r"GOPROXY=off|--offline was specified|offline mode": Obstacle(
        "a dependency is not downloaded yet, and the sandbox has no network",
        "Run the project's own tests once, so that the tool fills its cache.",
    ),
    r"Errno 30\]|EROFS: |: [Rr]ead-only file system": Obstacle(
        "it writes outside the tree, which the sandbox does not allow",
        "A person must have it write below the tree or TMPDIR.",
    ),
    r"fatal: (?:not a git repository|bad object|unable to read)|Command '\[?'?git\b.* exit status 128"
    r"|Command failed: git ": Obstacle(
        "a git command failed, and the sandbox shows only HEAD's commits and tags",
        "A person must have it run without the content of the git history.",
    ),
    r"^fixture '\w+' not found": Obstacle("it asks for a pytest fixture that does not exist", REPAIR),
}
_ASSERTION = re.compile(r"assert\b|AssertionError|Failed: |expected |Expected ")
# It quotes values, and an error's text may be one of them.
_COMPARISON = re.compile(r"(?:AssertionError: )?assert\b|[Ee]xpected ")
_MISSING_FILE = re.compile(
    r"(?:No such file or directory:|ENOENT: no such file or directory, \w+) '(/[^']+)'"
)
# A test of how errors are handled raises them itself.
_STAGES_AN_ERROR = re.compile(
    rb"(?:side_effect|raise|throw|[rR]eject\w{0,30}|errors\.New)\b.{0,300}"
    rb"(?:Connect|ECONN|OSError|URLError|gaierror|refused)"
)
_MISSING_NAME = re.compile(
    r"cannot import name|AttributeError: (?:module|type object) |unexpected keyword argument"
    r"|positional arguments? but|required (?:positional|keyword-only) argument"
)
_MISSING_MODULE = re.compile(r"No module named '([\w.]+)'|Cannot find (?:module|package) '([^./'][^']*)'")
_UNUSED_IN_GO = re.compile(r"declared and not used|imported and not used|declared but not used")
_MANIFESTS = re.compile(r"pyproject\.toml|setup\.(py|cfg)|.*requirements.*\.(txt|in)|Pipfile|package\.json")


class Setting(Struct, frozen=True):
    """What the hold-outs ran in."""

    files: Mapping[str, bytes]
    """The project's."""
    homes: Collection[str]
    """Its top-level Python modules."""
    withheld: Collection[str]
    """The names of the environment variables that the run did not get."""
    unanswered_ports: Collection[int] = ()
    is_hidden: Callable[[str], bool] = lambda _: False
    """Whether a path that the run did not find names a file outside the sandbox."""


def obstacle_to(result: Result, setting: Setting) -> Obstacle | None:
    detail = result.detail
    if result.status == "pass":
        return None
    if result.status in ("error", "missing") and not _compiles(result):
        return _DOES_NOT_COMPILE
    if setting.unanswered_ports:
        cause = f"nothing listens on port {min(setting.unanswered_ports)}, which is open to hold-outs"
        return Obstacle(cause, "A person must start that service on loopback.")
    if _COMPARISON.match(detail):
        return None
    for pattern, obstacle in _BY_ERROR.items() if not _STAGES_AN_ERROR.search(result.source) else ():
        if re.search(pattern, detail):
            return obstacle
    if (file := _MISSING_FILE.search(detail)) and setting.is_hidden(file[1]):
        return _HIDDEN_FILE
    if (key := re.match(r"KeyError: '(\w+)'", detail)) and key[1].isupper() and key[1] in setting.withheld:
        return _NO_VARIABLE
    if (name := re.match(r"NameError: name '(\w+)'", detail)) and name[1] in _undefined_names(result):
        return _UNDEFINED
    module = missing_module(result)
    return _NO_LIBRARY if module and _is_a_library(module, result, setting) else None


def is_assertion(result: Result) -> bool:
    return bool(_ASSERTION.match(result.detail))


def missing_module(result: Result) -> str | None:
    """The module that was not found, if the hold-out's own file names it."""
    found = _MISSING_MODULE.search(result.detail)
    name = found and (found[1] or found[2])
    return name if name and name.rpartition(".")[2].encode() in as_utf8(result.source) else None


def awaits_a_name(result: Result) -> bool:
    """Whether it failed for lack of something that a fix may add: a module, a name or a parameter."""
    if not result.path.endswith(".py"):
        return True  # A compiler has too many ways to say so.
    return bool(_MISSING_NAME.search(result.detail) or missing_module(result))


def _is_a_library(module: str, result: Result, setting: Setting) -> bool:
    """In doubt it is a module that the fix will add."""
    if not result.path.endswith(".py"):
        return True  # The project's own are named by a path.
    top, source = module.partition(".")[0], decode(result.source)
    if top in setting.homes or "." in module:
        return False
    word = re.compile(
        rb"(?im)(?:^|[\"'\s])" + re.escape(top).replace("_", "[-_]").encode() + rb"[\"'\s=<>~\[;]"
    )
    manifests = (path for path in setting.files if _MANIFESTS.fullmatch(posixpath.basename(path)))
    if any(word.search(setting.files[path] + b"\n") for path in manifests):
        return True
    # A module that is imported whole, beside the project's code, serves the test and is not its subject.
    imported = set(re.findall(r"(?m)^\s*(?:from|import) (\w+)", source))
    return bool(re.search(rf"(?m)^\s*import {top}\b", source)) and not imported.isdisjoint(setting.homes)


def _compiles(result: Result) -> bool:
    """Our parser may be older than the project's, so the run must have complained too."""
    suffix = posixpath.splitext(result.path)[1]
    if suffix == ".py":
        complained = re.match(r"(?:Syntax|Indentation|Tab)Error", result.detail)
        return not complained or _symbols(result.source) is not None
    if _UNUSED_IN_GO.search(result.detail) and suffix == ".go":
        # The patch may have left something unused too.
        names = re.findall(r"\w+", _UNUSED_IN_GO.sub("", result.detail))
        return not all(name.encode() in result.source for name in names)
    return suffix not in GRAMMARS or not parse(result.path, as_utf8(result.source)).has_error


def _symbols(source: bytes) -> symtable.SymbolTable | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return symtable.symtable(decode(source), "hold-out", "exec")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _undefined_names(result: Result) -> set[str]:
    module = _symbols(result.source) if b"import *" not in result.source else None
    if module is None:
        return set()
    tables = [module]
    for table in tables:  # The list grows as inner scopes are found.
        tables += table.get_children()
    symbols = [symbol for table in tables for symbol in table.get_symbols() if symbol.is_global()]
    bound = {symbol.get_name() for symbol in symbols if symbol.is_assigned() or symbol.is_imported()}
    return {symbol.get_name() for symbol in symbols} - bound - set(dir(builtins))
