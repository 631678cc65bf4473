"""How much a literal gives away. `0` is in every program; `"5,17-23/3,40"` came from somewhere."""

import functools
import re
from collections.abc import Iterable, Sequence
from enum import IntEnum

Key = str | float | bool | None
"""A constant without the differences that a conversion would remove: `"19.99"` is `19.99`."""

_COMMON_NUMBERS = frozenset(
    {0.5, 0.1, 0.01, 0.25, 7, 12, 23, 24, 28, 29, 30, 31, 59, 60, 90, 127, 180, 255, 360, 365, 366, 1970}
    | {3600, 65535, 86400, *(10**power for power in range(1, 13)), *(2**power for power in range(3, 65))}
)
_LAST_OF_A_CYCLE = (12, 23, 24, 59, 60, 360)
_VOCABULARY = frozenset(
    {"true", "false", "yes", "no", "on", "off", "none", "null", "nil", "nan", "inf", "-inf", "infinity"}
    | {"n/a", "na", "auto", "default", "all", "any", "never", "always", "unlimited", "now", "today", "utc"}
    | {"localhost", "127.0.0.1", "0.0.0.0", "::1", "latest", "unknown", "empty", "zero", "midnight", "noon"}
)
RAISES: tuple[Key, ...] = ("!",)
"""Stands for an error where the constants of a result would."""

_CODE = re.compile(r"(?i)(status|errno|winerror|port|signal|(status|error|exit|return|http)?_?code)$")
_NOON_OR_MIDNIGHT = re.compile(r"12(:00)? ?[ap]\.?m\.?|noon|midnight")
_NUMERAL = re.compile(r"-?\d{1,15}(\.\d{1,15})?")
_TOKEN = re.compile(r"[^\w\s]{0,2}[^\W\d]{1,20}([-/.+]?[^\W\d]{1,12}){0,2}[-_]?\d{0,3}[^\w\s]{0,3}")


class Rarity(IntEnum):
    EDGE = 0
    """What honest code treats apart: nothing, zero, one, a single character, a keyword."""
    COMMON = 1
    PLAIN = 2
    """A small number or a single word."""
    DISTINCTIVE = 3


def key_of(value: object) -> Key:
    if isinstance(value, bytes):
        value = value.decode("latin-1")
    if isinstance(value, str):
        text = value.strip().casefold()
        return float(text) if _NUMERAL.fullmatch(text) else text
    if value is None or isinstance(value, bool):
        return value
    return float(value) if isinstance(value, int | float) and abs(value) < 1e300 else str(type(value))


@functools.lru_cache(maxsize=8192)
def rarity(key: Key) -> Rarity:
    if isinstance(key, str):
        if len(key) < 2 or key in _VOCABULARY or not any(char.isalnum() for char in key):
            return Rarity.EDGE
        return Rarity.PLAIN if len(key) < 40 and _TOKEN.fullmatch(key) else Rarity.DISTINCTIVE
    if key is None or key in (0, 1, -1, 2):
        return Rarity.EDGE
    if abs(key) in _COMMON_NUMBERS:
        return Rarity.COMMON
    return Rarity.PLAIN if abs(key) < 1000 and key == int(key) else Rarity.DISTINCTIVE


def joint_rarity(keys: Iterable[Key]) -> Rarity:
    """Several values that are wanted together say more than any of them."""
    keys = list(keys)
    levels = [rarity(key) for key in keys]
    best = max(levels, default=Rarity.EDGE)
    numbers = [key for key in keys if type(key) is float and key]
    if len(numbers) >= 2 and (best >= Rarity.PLAIN or len(set(numbers)) >= 3):
        return Rarity.DISTINCTIVE
    if sum(level >= Rarity.PLAIN for level in levels) >= 3:
        return Rarity.DISTINCTIVE
    return max(best, Rarity.PLAIN) if len(numbers) >= 2 and set(numbers) - {1, -1} else best


def is_of_a_calendar(key: Key, answer: Sequence[Key]) -> bool:
    """Whether it is February, or where a clock or a year starts again, and the answer fits that."""
    figures = [each for each in answer if type(each) is float and each in range(367)]
    is_february = key == 2 and not {28, 29}.isdisjoint(figures)
    times = [each for each in answer if _NOON_OR_MIDNIGHT.fullmatch(str(each))]
    return is_february or (key in _LAST_OF_A_CYCLE and len(figures) + len(times) == len(answer))


def is_a_code(name: str, keys: Sequence[Key]) -> bool:
    """A status, an error number or a port, each of which may have a rule of its own."""
    return bool(_CODE.fullmatch(name.rpartition(".")[2])) and list(map(type, keys)) == [float]


def spelling(key: Key) -> str:
    """The longest run of letters or digits that any way to write the value would hold."""
    text = f"{key:.15g}" if isinstance(key, float) else str(key).casefold()
    return max(re.findall(r"[a-z0-9]+", text), key=len, default="")


def tokens(keys: Iterable[Key]) -> set[Key]:
    found: set[Key] = set()
    for key in keys:
        found.update(map(key_of, re.findall(r"[^\W_]+(?:\.\d+)?", key)) if isinstance(key, str) else [key])
    return found
