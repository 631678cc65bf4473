"""A JUnit report's XML, as runners really write it, within limits that hold while it is parsed."""

import re
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from patchseal.model.errors import InputError
from patchseal.model.text import decode

MAX_BYTES = 128 << 20
MAX_DEPTH = 100
_DECLARED = re.compile(rb"\s*<\?xml[^>]*encoding\s*=\s*[\"']([\w.-]+)")
# Runners copy these from test output, raw or as references, though XML forbids them.
_COLOUR = re.compile(r"(?:\x1b|&#27;|&#x0*1[bB];|#x1B)\[[0-9;?]*[A-Za-z]")
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_FORBIDDEN_REFERENCE = re.compile(r"&#(?:0*(?:[0-8]|1[124-9]|2\d|3[01])|x0*(?:[0-8bcef]|1[0-9a-f]));", re.I)


def _invalid(name: str, cause: str) -> InputError:
    return InputError("invalid-junit", f"{name} is not a JUnit report: {cause}. Check the runner's reporter.")


def _text_of(data: bytes) -> str:
    declared = found[1].decode().lower() if (found := _DECLARED.match(data[:200])) else "windows-1252"
    # One stray byte of a test's output must not respell every id in a report that declares UTF-8.
    return data.decode(errors="replace") if declared in ("utf-8", "utf8") else decode(data, declared)


def parse_report(data: bytes, name: str) -> Element:
    if len(data) > MAX_BYTES:
        raise _invalid(name, f"it is larger than {MAX_BYTES >> 20} MB")
    text = _FORBIDDEN.sub("", _FORBIDDEN_REFERENCE.sub("", _COLOUR.sub("", _text_of(data)))).lstrip()
    if not text:
        raise _invalid(name, "it is empty")
    builder = TreeBuilder()
    depth = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        depth += 1
        if depth > MAX_DEPTH:
            raise _invalid(name, f"it nests deeper than {MAX_DEPTH} elements")
        builder.start(tag.rpartition(":")[2], attributes)

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(tag.rpartition(":")[2])

    def refuse_entity(*_: object) -> None:
        raise _invalid(name, "it declares XML entities, which are never expanded")

    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler = start
    parser.EndElementHandler = end
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = refuse_entity
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        raise _invalid(name, f"the XML is not well-formed ({error})") from None
    top = builder.close()
    if top.tag not in ("testsuites", "testsuite"):
        raise _invalid(name, f"its root is <{top.tag[:40]}>, not <testsuites> or <testsuite>")
    return top
