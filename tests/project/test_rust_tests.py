import pytest

from patchseal.project.rust_tests import is_test_module, with_tests_of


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


@pytest.mark.parametrize(
    ("source", "is_for_tests"),
    [
        ("#![cfg(test)]\nfn help() {}", True),
        ("#![cfg_attr(docsrs, no_std)]\npub fn latest() {}\nlatest!();", False),
        ("#![cfg_attr(docsrs, no_std)]\npub fn add() {}\n#[cfg(test)]\nmod tests {}", False),
    ],
)
def test_only_a_files_own_attribute_makes_all_of_it_a_test(source, is_for_tests):
    files = {"src/lib.rs": b"mod part;", "src/part.rs": source.encode()}
    assert is_test_module("src/part.rs", files) == is_for_tests
