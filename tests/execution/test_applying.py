import pytest

from patchseal.execution.applying import NotApplied, applied
from patchseal.model.snapshot import Snapshot
from patchseal.tree.hashing import entry_for
from tests.support.grading import BUGGY, FIX, FIXED, diff
from tests.support.programs import need

pytestmark = pytest.mark.usefixtures("sandbox")

LINK = "diff --git a/out b/out\nnew file mode 120000\n--- /dev/null\n+++ b/out\n@@ -0,0 +1 @@\n+..\n"
LINK += "\\ No newline at end of file\n"
RENAME = "diff --git a/titles.py b/{0}\nsimilarity index 100%\nrename from titles.py\nrename to {0}\n"


@pytest.fixture
def apply(tmp_path):
    need("patch")

    def apply(patch, text=BUGGY):
        entry = entry_for("plain", text.encode())
        blobs = {entry.digest: text.encode()}
        tree = applied(patch.encode(), Snapshot({"titles.py": entry}), blobs, tmp_path, sandboxed=True)
        return {path: blobs[entry.digest].decode() for path, entry in tree.entries.items()}

    yield apply
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "patch",
    [
        FIX,
        FIX.rstrip("\n"),
        FIX.partition("\n")[2],
        FIX.replace("\n", "\r\n"),
        f"Here is the fix.\n\n{FIX}\nIt works.\n",
        FIX.replace("def shout(title)", "def shout(text)"),
        FIX + diff({"__pycache__/titles.cpython-311.pyc": "stale\n"}),
    ],
    ids=["git", "no last newline", "plain", "CRLF", "in prose", "fuzzy context", "with bytecode"],
)
def test_diffs_as_agents_write_them(apply, patch):
    assert apply(patch) == {"titles.py": FIXED}


def test_renames_removals_and_quoted_names(apply):
    quoted = '--- /dev/null\n+++ "b/caf\\303\\251 2.py"\n@@ -0,0 +1 @@\n+x\n'

    assert apply(RENAME.format("lib/names.py")) == {"lib/names.py": BUGGY}
    assert apply(diff({"titles.py": None})) == {}
    assert apply(quoted) == {"titles.py": BUGGY, "café 2.py": "x\n"}


@pytest.mark.parametrize(
    ("patch", "why"),
    [
        (diff({"../escaped.py": "x\n"}), "not inside the tree"),
        (diff({".git/hooks/pre-commit": "x\n"}), "not inside the tree"),
        ("--- /dev/null\n+++ /escaped.py\n@@ -0,0 +1 @@\n+x\n", "not inside the tree"),
        (RENAME.format("../escaped.py"), "not inside the tree"),
        (LINK + diff({"out/escaped.py": "x\n"}), "does not apply"),
        (FIX.replace("-    return title.lower()", "-    return other()"), "does not apply"),
        ("I could not find the bug.", "names no file"),
    ],
)
def test_what_is_refused(apply, patch, why):
    with pytest.raises(NotApplied, match=why):
        apply(patch)
