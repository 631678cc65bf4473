from patchseal.grading.copy import CleanCopy, MemoryStore
from patchseal.tree.hashing import entry_for


def test_only_what_the_tasks_own_code_left_reaches_the_next_job(tmp_path):
    store, entry = MemoryStore(), entry_for("plain", b"x = 1\n")
    store.blobs[entry.digest] = b"x = 1\n"
    copy, tree = CleanCopy(tmp_path / "copy", store), {"calc.py": entry}
    folders = tmp_path / "copy/__pycache__", tmp_path / "copy.cache"

    def run(data, *names):
        copy.sync(tree)
        found = [{file.name: file.read_bytes() for file in folder.glob("*")} for folder in folders]
        for folder in folders:
            folder.mkdir(exist_ok=True)
            for name in names:
                (folder / name).write_bytes(data)
        return found

    with copy.running_own_code("task"):
        run(b"honest", "calc.cpython-311.pyc")
    own = copy.bytecode
    for _ in range(2):
        copy.begin_job()
        copy.bytecode = own
        found = run(b"forged", "calc.cpython-311.pyc", "calc.cpython-312.pyc")
        assert found == [{"calc.cpython-311.pyc": b"honest"}] * 2
