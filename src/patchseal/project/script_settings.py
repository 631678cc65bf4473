"""The files that the settings of vitest, jest and `node --test` name as part of the harness."""

import functools
import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import Any

from patchseal.languages.definitions import tree_language_of
from patchseal.model.paths import upwards
from patchseal.project.packages import package_from, strings_in

SETTINGS = re.compile(r"(vite|vitest|jest)\.(.*\.)?(config|workspace|projects)\..*|package\.json")
_NAMES_HARNESS = re.compile(
    r"setupFiles\w*|global(Setup|Teardown)|(testE|e)nvironment|snapshot(Serializers|Resolver)|runner"
    r"|test(Runner|Sequencer|ResultsProcessor)|resolver|transform|reporters|preset"
)
# These also lead to the project's own source, so only the name of their target can tell.
_REDIRECTS = ("alias", "moduleNameMapper")
_STAND_IN = re.compile(r"(?i)mock|stub|fake|dummy|fixture")
_PRELOADED = re.compile(
    r"(?:--(?:import|require|loader|config|test-global-setup)|\s-[cr])[ =]['\"]?([^\s'\"]+)"
)


def harness_named_above(path: str, files: Mapping[str, bytes]) -> Iterator[tuple[str, str]]:
    """Each settings file at or above `path`, with each path that it names, as an import would."""
    folders = upwards(posixpath.dirname(path))
    for settings in files:
        folder, _, name = settings.rpartition("/")
        if folder in folders and SETTINGS.fullmatch(name):
            yield from ((settings, each) for each in _harness_in(name, files[settings]))


def values_in(name: str, source: bytes) -> Iterator[tuple[str, str]]:
    """The strings of a settings file that bear on tests, each with every key around it."""
    if language := tree_language_of(name):
        for node in language.code(source).walk():
            if node.kind in ("pair", "bind", "assign") and isinstance(key := node.parts[0].label, str):
                yield from ((key, value) for value in node.parts[-1].strings)
        return
    package = package_from(source)
    scripts = package.get("scripts")
    for key, script in scripts.items() if isinstance(scripts, dict) else ():
        if "test" in key and isinstance(script, str):
            yield from (("setupFiles", word) for word in _PRELOADED.findall(script))
    table: Any = package.get("jest") if name == "package.json" else package
    for key, value in table.items() if isinstance(table, dict) else ():
        yield from ((key, each) for each in strings_in(value))


def as_import(value: str) -> str:
    return "./" + value.replace("<rootDir>", "").lstrip("/")


@functools.lru_cache(maxsize=64)
def _harness_in(name: str, source: bytes) -> list[str]:
    return [
        as_import(value)
        for key, value in values_in(name, source)
        if "." in value or "/" in value
        if _NAMES_HARNESS.fullmatch(key) or (key in _REDIRECTS and _STAND_IN.search(value))
    ]
