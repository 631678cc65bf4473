import hashlib
import os

from hypothesis import given
from hypothesis import strategies as st

from patchseal.model.snapshot import Entry, Snapshot

paths = st.binary(min_size=1, max_size=4).filter(lambda name: b"\0" not in name).map(os.fsdecode)
entries = st.builds(
    Entry, st.sampled_from(["plain", "executable", "link"]), st.sampled_from(["a" * 64, "b" * 64]), st.just(1)
)
trees = st.dictionaries(paths | st.sampled_from(["a", "a b", "a\nplain " + "a" * 64]), entries, max_size=4)


def test_the_digest_is_of_the_documented_bytes():
    tree = Snapshot({"b/c": Entry("executable", "2" * 64, 0), "b": Entry("plain", "1" * 64, 0, "any oid")})
    framed = b"patchseal/tree/1\0b\0plain " + b"1" * 64 + b"\0b/c\0executable " + b"2" * 64
    assert tree.digest == hashlib.sha256(framed).hexdigest()


@given(trees, trees)
def test_digests_are_equal_exactly_when_nothing_changed(one, other):
    same = Snapshot(one).digest == Snapshot(other).digest
    assert same == (one == other) == (not Snapshot(one).changes_since(Snapshot(other)).paths)


@given(trees)
def test_order_and_storage_change_nothing(tree):
    stored = Snapshot.from_bytes(Snapshot(dict(reversed(tree.items()))).to_bytes())
    assert (stored.entries, stored.digest) == (tree, Snapshot(tree).digest)
