"""Ways to damage a valid input: at random, by its JSON structure, and by making a part of it huge."""

import json
import re
from random import Random

LARGE_BYTES = 150_000

_SCRAPS = (
    *(
        b"\0",
        b"\xff",
        b"\xed\xa0\x80",
        b"\\ud800",
        b"\\u0000",
        b"\xef\xbb\xbf",
        b"\r",
        b"\r\n",
        b"\n",
        b"\x0c",
    ),
    *(
        b'"',
        b"'",
        b"`",
        b"\\",
        b"(",
        b")",
        b"[",
        b"]",
        b"{",
        b"}",
        b"<",
        b"/*",
        b"#",
        b"*",
        b"..",
        b"/",
        b"$",
    ),
    *(b"-1", b"0", b"1e999", b"9" * 5000, b"0x" + b"f" * 5000, b"NaN", "²٣İ\u2028\x85".encode()),
)
_VALUES = (
    None,
    True,
    -1,
    0,
    1 << 70,
    10**400,
    1.5,
    "",
    "\ud800",
    "\0",
    "../..",
    [],
    {},
    [None],
    [[]],
    [{}],
    {"": None},
)
_WRAPS = (
    (b"(", b")"),
    (b"[", b"]"),
    (b"{", b"}"),
    (b'{"a":', b"}"),
    (b"<a>", b"</a>"),
    (b"f(", b")"),
    (b"$(", b")"),
)
_TOKEN = re.compile(rb"\w+|\s+|.", re.DOTALL)


def mutated(seeds: list[bytes], random: Random, *, may_grow: bool) -> bytes:
    data = random.choice(seeds)
    for _ in range(random.choice((1, 1, 2, 4))):
        data = random.choice((_scrap, _cut, _splice, _splice, _retype, _retype))(data, seeds, random)
    growth = random.choice((_repeat, _repeat, _nest) if may_grow else (_nest,))
    return growth(data, random) if random.random() < (0.5 if may_grow else 0.01) else data


def _around_a_part(data: bytes, random: Random) -> tuple[bytes, bytes, bytes]:
    tokens = data.splitlines(keepends=True) if random.random() < 0.2 else _TOKEN.findall(data)
    start = random.randint(0, len(tokens))
    end = start + random.choice((1, 1, 1, 2, 3, 4, 8))
    return b"".join(tokens[:start]), b"".join(tokens[start:end]), b"".join(tokens[end:])


def _scrap(data: bytes, _: list[bytes], random: Random) -> bytes:
    head, part, tail = _around_a_part(data, random)
    return head + random.choice(_SCRAPS) + random.choice((part, b"")) + tail


def _cut(data: bytes, _: list[bytes], random: Random) -> bytes:
    head, _part, tail = _around_a_part(data, random)
    return random.choice((head + tail, head + tail, head))


def _splice(data: bytes, seeds: list[bytes], random: Random) -> bytes:
    head, _, tail = _around_a_part(data, random)
    return head + _around_a_part(random.choice(seeds), random)[1] + tail


def _retype(data: bytes, seeds: list[bytes], random: Random) -> bytes:
    """Puts a value of another type somewhere in a JSON document, or in one line of JSON."""
    lines = data.split(b"\n")
    for parts, index in (([data], 0), (lines, random.randrange(len(lines)))):
        try:
            top = [json.loads(parts[index])]
            places = [(top, 0)]
            for holder, key in places:
                if isinstance(value := holder[key], dict | list):
                    places += [
                        (value, each) for each in (value if isinstance(value, dict) else range(len(value)))
                    ]
            holder, key = random.choice(places)
            holder[key] = random.choice(_VALUES)
            return b"\n".join([*parts[:index], json.dumps(top[0]).encode(), *parts[index + 1 :]])
        except (ValueError, RecursionError):
            continue
    return _splice(data, seeds, random)


def _repeat(data: bytes, random: Random) -> bytes:
    head, part, tail = _around_a_part(data, random)
    return head + part * (LARGE_BYTES // (len(part) or 1)) + random.choice((tail, tail, b""))


def _nest(data: bytes, random: Random) -> bytes:
    head, part, tail = _around_a_part(data, random)
    (opening, closing), depth = random.choice(_WRAPS), random.choice((90, 190, 900, 5000))
    return head + opening * depth + part + closing * depth + tail
