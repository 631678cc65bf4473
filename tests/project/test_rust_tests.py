import pytest

from patchseal.project.rust_tests import with_tests_of


@pytest.mark.parametrize(
    ("attribute", "is_for_tests"),
    [
        ("#[cfg(test)]", True),
        ("#[cfg(/* only there */ test,)]", True),
        ("#[cfg(all(not(miri), test))]", True),
        ('#[cfg(all(test, feature = "std"))]', True),
        ("#[test]", True),
        ('#[tokio::test(flavor = "multi_thread")]', True),
        ("#[rstest]", True),
        ("#[test_case(1, 2)]", True),
        ("#[cfg(not(test))]", False),
        ('#[cfg(any(test, feature = "std"))]', False),
        ('#[cfg(feature = "test")]', False),
        ("#[cfg_attr(test, inline)]", False),
    ],
)
def test_an_item_is_frozen_only_if_nothing_but_tests_build_it(attribute, is_for_tests):
    old, new = (f"{attribute}\nfn f() {{ {value}; }}".encode() for value in (1, 2))
    assert with_tests_of(new, old) == (old if is_for_tests else new)
