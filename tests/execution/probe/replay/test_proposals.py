"""The search can vary, and show, every kind of argument that the recorder can copy."""

import collections
import dataclasses
import datetime
import decimal
import enum
import itertools
import pathlib
import types

import pytest

from patchseal.execution.probe.arguments import Built, Call, Copier, Name
from patchseal.execution.probe.replay.neighbours import near, neighbours, simpler
from patchseal.execution.probe.replay.proposals import Proposer
from patchseal.execution.probe.replay.values import short_source_of

Size = enum.Enum("Size", "SMALL LARGE")
Pair = collections.namedtuple("Pair", "left right")


@dataclasses.dataclass
class Line:
    price: float


class Label(str):
    pass


VALUES = [
    *(None, True, 2j, float("nan"), float("inf"), 10**400, b"a b", "", [], {}, (), frozenset({(1, "a")})),
    *(
        lambda n=1: n,
        len,
        Line,
        pathlib,
        "a".upper,
        Size.SMALL,
        Pair(1, "a"),
        Line(2.5),
        Label("a"),
        range(3),
    ),
    *(
        datetime.date.max,
        datetime.datetime.min,
        datetime.timedelta(1),
        datetime.time(1),
        decimal.Decimal("NaN"),
    ),
    *(pathlib.Path("a"), collections.deque([1]), collections.defaultdict(list), types.SimpleNamespace(a=1)),
]


@pytest.mark.parametrize("value", VALUES, ids=lambda value: type(value).__name__)
def test_any_argument_has_neighbours_that_can_be_shown(value):
    copied = Copier(__name__.__eq__, lambda _: None, ()).copy(value)
    made = Built(Call(Name("shop", "Cart"), (copied,), {}), (Call("add", (copied,), {}),), {"tax": 0})
    hints = {"hints": [7, 0.5, "a", {"gift": False}, None], "checks_types": True}
    for call in (
        Call(Name("shop", "f"), (copied, [copied, 3]), {"more": {"key": copied}}),
        Call("total", (made, copied), {}),
    ):
        proposed = itertools.islice(Proposer(hints, [], [made]).around(call, {"rest": ()}), 150)
        nearby = (each for vary in (near, simpler) for each in neighbours(call, 20, vary, into_state=True))
        assert len({short_source_of(each) for _, each in (*proposed, *nearby)}) > 1
