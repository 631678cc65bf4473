import hashlib
import subprocess
import sys

from patchseal.tree.hashing import hash_files


def test_a_file_larger_than_a_chunk_gets_its_plain_sha256_and_gits_id(tmp_path):
    data = bytes(range(256)) * 9000
    (tmp_path / "big").write_bytes(data)
    oid = subprocess.check_output(["git", "hash-object", tmp_path / "big"], cwd=tmp_path, text=True).strip()

    entry, absent = hash_files(str(tmp_path), ["big", "absent"], "sha1")

    assert (entry.digest, entry.size, entry.oid, absent) == (
        hashlib.sha256(data).hexdigest(),
        len(data),
        oid,
        None,
    )


def test_several_processes_give_each_file_its_own_digest(tmp_path):
    for number in range(3100):
        (tmp_path / str(number)).write_text(str(number))
    # In a process of its own: beside a test runner's threads nothing would be forked.
    script = (
        "from patchseal.tree.hashing import hash_files\n"
        "print(*(entry.digest for entry in hash_files('.', [str(n) for n in range(3100)])))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed.split() == [hashlib.sha256(b"%d" % number).hexdigest() for number in range(3100)]
