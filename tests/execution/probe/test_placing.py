"""The quicker walk and placing give what the standard ones do."""

import ast
from pathlib import Path

from _pytest.assertion import rewrite

from patchseal.execution.probe.footprints import placing, state
from patchseal.execution.probe.footprints.walking import nodes_in

ASSERTIONS = b"""
def test(a, *b, **c):
    assert not a.b(1, *b, k=[x for x in b], **c) < -a[1:] + 2 <= {**c}, f"{a!r:>{b}}"
    assert (d := a) and (lambda y=1: y)(d) or a
"""


def test_pytest_rewrites_to_the_same_tree(monkeypatch):
    def rewritten():
        rewrite.rewrite_asserts(tree := ast.parse(ASSERTIONS), ASSERTIONS)
        return ast.dump(tree, include_attributes=True)

    expected = rewritten()
    for name in ("ast", "traverse_node"):
        monkeypatch.setattr(rewrite, name, getattr(rewrite, name))
    placing.speed_up(rewrite)
    assert rewrite.ast is not ast
    assert rewritten() == expected


def test_the_walk_leaves_out_only_operators_and_contexts():
    tree = ast.parse(Path(state.__file__).read_bytes() + ASSERTIONS + b"match a:\n case B(c=[*d]) | None: 0")
    plain = ast.expr_context | ast.operator | ast.boolop | ast.cmpop | ast.unaryop
    assert nodes_in([tree]) == [node for node in ast.walk(tree) if not isinstance(node, plain)]
