"""Long tables of literals are cut short before a file is parsed: their syntax tree costs 1 kB an item."""

import hashlib
import re

_LEAST_FILE_BYTES = 100_000
_KEPT_BYTES = 10_000
_TEXT = rb"""[^"'\\\n(#]{0,200}+"""
_VALUE = rb"""(?:-?\d[\w.]*+(?:(?<=[eE])[-+]\d++)?|"%b"|'%b'|None|True|False)""" % (_TEXT, _TEXT)
_ROW = rb"(?:%b|\((?:%b,\s*+){0,50}+%b?\)|\[(?:%b,\s*+){0,50}+%b?\])" % ((_VALUE,) * 5)
_ITEM = re.compile(rb"%b(?P<value>:\s*+%b)?,\s*+" % (_ROW, _ROW))
_RUN = re.compile(rb"(?<![\w.])(?:%b)++" % _ITEM.pattern.replace(b"?P<value>", b"?:"))
# Python reads a hexadecimal number of any length, but refuses to print one of over 4,300 decimal digits.
_LONG_NUMBER = re.compile(rb"""(0(?<![\w"']0)[xXoObB]\w{3400})\w{100,}+""")
_BLANKS = bytes(byte if byte in b"\r\n" else 32 for byte in range(256))


def without_long_data(source: bytes) -> bytes:
    """Each line stays where it was. One number stands for what is cut, and changes whenever that does."""
    source = _LONG_NUMBER.sub(_shortened, source)
    return _RUN.sub(_cut, source) if len(source) >= _LEAST_FILE_BYTES else source


def _shortened(number: re.Match[bytes]) -> bytes:
    bits = f"{int.from_bytes(hashlib.sha256(number[0]).digest()[:8]):b}"
    return (number[1] + bits.encode()).ljust(len(number[0]))


def _cut(match: re.Match[bytes]) -> bytes:
    run = match[0]
    if len(run) < 2 * _KEPT_BYTES:
        return run
    last = next(item for item in _ITEM.finditer(run) if item.end() > _KEPT_BYTES)
    number = b"%dj" % int.from_bytes(hashlib.sha256(run).digest()[:6])
    stand_in = b"%b:0," % number if last["value"] else b"%b," % number
    blank = run[last.end() :].translate(_BLANKS)
    return run[: last.end()] + blank.removesuffix(b" " * len(stand_in)) + stand_in
