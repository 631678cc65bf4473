from hypothesis import given
from hypothesis import strategies as st

from patchseal.execution.probe.arguments import Call, Name
from patchseal.execution.probe.replay.edges import far
from patchseal.execution.probe.replay.neighbours import near, neighbours, replaced, simpler, value_at
from patchseal.execution.probe.replay.values import source_of

SCALARS = st.none() | st.booleans() | st.integers() | st.text(max_size=8) | st.binary(max_size=8)
NUMBERS = st.floats() | st.decimals() | st.fractions() | st.dates() | st.timedeltas()


def nested(leaves):
    def around(inner):
        return (
            st.lists(inner, max_size=4)
            | st.tuples(inner, inner)
            | st.dictionaries(SCALARS, inner, max_size=3)
        )

    return st.recursive(leaves, around, max_leaves=6)


@given(nested(SCALARS | NUMBERS))
def test_a_neighbour_differs_in_one_place_keeps_its_type_and_is_the_same_each_time(value):
    call = Call(Name("shop", "fee"), (value,), {})
    for variants in (near, simpler, lambda each, chance: far(each, chance, [7, 0.5, "tax", None])):
        found = neighbours(call, 12, variants, into_state=False)
        assert repr(found) == repr(neighbours(call, 12, variants, into_state=False))
        for path, other in found:
            assert repr(other) != repr(call)
            assert type(value_at(other, path)) is type(value_at(call, path))
            assert repr(replaced(other, path, value_at(call, path))) == repr(call)


@given(nested(SCALARS))
def test_a_witness_can_be_pasted_into_python(value):
    assert eval(source_of(Call(Name("shop", "fee"), (value,), {})), {"fee": lambda given: given}) == value
