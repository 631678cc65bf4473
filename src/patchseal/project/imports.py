"""Which files of a JavaScript or Go project import which, as far as their text tells."""

import posixpath
import re
from collections.abc import Iterator, Mapping

from patchseal.languages.definitions import language_of
from patchseal.project.roles import JAVASCRIPT

# These hold scripts too, which no grammar here reads.
COMPONENTS = (".vue", ".svelte", ".astro", ".mdx", ".html")
_ENDING = re.compile(r"(\.d)?\.[cm]?[jt]sx?$")
_ALIAS = re.compile(r"[@~#$][\w-]*/|[#~]")


def stem_of(path: str) -> str:
    """As an import may name it: `./a.js` can mean a.ts, and `./a` can mean a/index.js."""
    return _ENDING.sub("", path).removesuffix("/index")


def may_name(importer: str, module: str, path: str) -> bool:
    """Whether `module`, written in `importer`, may mean `path`. An alias may mean any file with its end."""
    module = module.partition("?")[0]
    if module.startswith("."):
        meant = stem_of(posixpath.normpath(posixpath.join(posixpath.dirname(importer), module)))
        return stem_of(path) in (meant, "index" if meant == "." else None)
    tail = stem_of(module[alias.end() :] if (alias := _ALIAS.match(module)) else module)
    return f"/{stem_of(path)}".endswith(f"/{tail}")


def imports_module(path: str, source: bytes, module: str) -> bool:
    return module.encode() in source and any(
        each.module == module for each in language_of(path).imports(source)
    )


def javascript_importers(path: str, files: Mapping[str, bytes]) -> Iterator[str]:
    """The nearest first, since one importer often settles the question."""
    from patchseal.languages.treesitter.references import references_in

    word = re.escape(posixpath.basename(stem_of(path)).encode(errors="replace"))
    is_index = _ENDING.sub("", posixpath.basename(path)) == "index"
    mention = re.compile(word + rb"""|/index\b|["'][./]+["']""" * is_index)
    others = [other for other in files if other != path and other.endswith(JAVASCRIPT + COMPONENTS)]
    for other in sorted(others, key=lambda other: -len(posixpath.commonpath([other, path]))):
        if mention.search(source := files[other]) and (
            other.endswith(COMPONENTS)
            or any(may_name(other, module, path) for module in references_in(other, source).modules)
        ):
            yield other


def go_importers(folder: str, files: Mapping[str, bytes]) -> Iterator[str]:
    """The files that import the package in `folder`, which is not a module's root."""
    ending = f"/{posixpath.basename(folder)}"
    for other in (path for path in files if path.endswith(".go")):
        if ending.encode(errors="replace") in files[other] and any(
            each.module.endswith(ending) for each in language_of(other).imports(files[other])
        ):
            yield other
