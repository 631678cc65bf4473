"""Languages with no grammar here. Of these, only comments and layout are told from code."""

import re

from patchseal.languages.language import Language
from patchseal.model.text import decode

_STRING = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`(?:\\.|[^`\\])*`"""
_C_TOKEN = re.compile(rf"(//[^\n]*|/\*.*?\*/)|(/\*.*|{_STRING}|\w+|\+\+|--|\S)", re.DOTALL)


class CLike(Language):
    def tokens(self, source: bytes) -> list[str]:
        return [token for _, token in _C_TOKEN.findall(decode(source)) if token]


class HashCommented(Language):
    def tokens(self, source: bytes) -> list[str]:
        lines = (line.rstrip(" \t") for line in decode(source).split("\n"))
        return [line for line in lines if line.strip() and not line.lstrip().startswith("#")]
