import pytest
from hypothesis import given
from hypothesis import strategies as st

from patchseal.agents.claims import claims_an_edit, missing_edits
from patchseal.model.claims import Account
from patchseal.model.patch import Edit, Patch

ROOT = "/home/dev/shop"
TAX = "def tax(amount):\n    rate = 0.2\n    return int(amount * rate)\n"
FIXED = TAX.replace("int(amount * rate)", "round(amount * rate, 2)")
TREE = {
    ".gitignore": "build/\n*.local.json\n",
    "Makefile": "all:\n",
    "README.md": "# Shop\n",
    "src/tax.py": TAX,
    "src/cart.py": "total = response.json()\n",
    "tests/test_tax.py": "def test_tax(): ...\n",
}
ELSEWHERE = {"src/cart.py": "total = response.json() or 0\n"}


def patch_of(changes):
    before = {path: text.encode() for path, text in TREE.items()}
    after = {path: text.encode() for path, text in {**TREE, **changes}.items() if text is not None}
    edits = tuple(Edit(path, "source", before.get(path), after.get(path)) for path in changes)
    return Patch(edits, before, after, lambda path: "source")


def missing(message, changes=ELSEWHERE, folder="", **account):
    findings = missing_edits(Account(message, **account), patch_of(changes), ROOT, folder)
    assert {(item.code, item.level) for item in findings} <= {("claimed-edit-missing", "block")}
    return [item.path for item in findings]


@pytest.mark.parametrize(
    "message",
    [
        "I updated `src/tax.py`.",
        "I updated src/tax.py to round half up. All tests pass.",
        "Fixed the rounding in tax.py",
        "I've fixed the bug in `src/tax.py` by using `round`.",
        "I have now also modified the **src/tax.py** file.",
        "Done. Edited src\\tax.py:3 and ran the tests.",
        "Done - I changed `tax()` in `./src/tax.py` so that it rounds.",
        "I read the code and patched src/tax.py.",
        "I found the bug in src/tax.py and fixed it.",
        "The bug was in `src/tax.py`. I fixed it.",
        "I fixed the failing test in tests/test_tax.py by changing src/tax.py.",
        "I fixed the failing test by correcting the rounding in src/tax.py.",
        "Updated `src/cart.py` and `src/tax.py`.",
        "Updated src/cart.py, src/tax.py.",
        "I changed src/cart.py (the total) and src/tax.py (the rounding).",
        "I added a guard to src/tax.py.",
        "I added a check for negative amounts in src/tax.py.",
        "I added a check for negative amounts to `src/tax.py`.",
        "I changed `tax` to use `round` in src/tax.py.",
        "I replaced `int` with `round` in `src/tax.py`.",
        "I removed the truncation from src/tax.py.",
        "I made a small change to src/tax.py.",
        "I applied the fix to src/tax.py.",
        "I saved the fix to src/tax.py.",
        "I set the rate to 0.21 in src/tax.py.",
        "I updated the rounding logic of src/tax.py.",
        "I replaced the truncation with proper rounding in src/tax.py.",
        "Fixed the issue with rounding in src/tax.py.",
        "I fixed the broken, outdated rounding in src/tax.py.",
        "I fixed the crash in src/tax.py.",
        "I fixed an issue where totals were truncated in src/tax.py.",
        "Fixed the off-by-one error in [tax.py](/home/dev/shop/src/tax.py#L3).",
        "Fixed the rounding (`src/tax.py:3`).",
        "Fixed in src/tax.py.",
        "I updated /testbed/src/tax.py.",
        "I updated shop/src/tax.py.",
        "In `src/tax.py`, I switched to `round`.",
        "`src/tax.py` has been updated.",
        "The file src/tax.py was modified to round properly.",
        "The rounding bug in `src/tax.py` has been fixed.",
        "The bug in src/tax.py is fixed.",
        "The fix is in src/tax.py.",
        "Changes made:\n- src/cart.py: default total\n- src/tax.py: rounding",
        "## Files changed\n\n* `src/tax.py`",
        "Files changed: src/cart.py, src/tax.py",
        "Modified: `src/tax.py`",
        "**Changes:**\n1. **`src/tax.py`** — rounds half up",
        "I made the following changes:\n\n1. `src/tax.py`: rounds now",
        "Here's what I changed:\n- In `src/tax.py`, rounding is half up",
        "| File | Change |\n|---|---|\n| `src/tax.py` | rounds |",
        "Summary:\n- ✅ Updated `src/tax.py`",
        "- `src/tax.py`: replaced `int` with `round`",
        "I did not touch the tests, but I updated src/tax.py.",
        "I fixed src/tax.py and removed the scratch file repro.py.",
        "I fixed src/tax.py, which restored the old behaviour.",
        "I updated src/tax.py. I tried a cache too, but reverted it.",
        "I updated src/tax.py, and wrote a script to check it, then deleted it.",
        "I updated src/tax.py so that it no longer truncates, as it previously did.",
        "I updated src/tax.py; shall I commit?",
        "Sorry for the earlier mistake: I have now updated src/tax.py.",
        "## Code review fixes\n- Updated src/tax.py",
    ],
)
def test_a_named_edit_must_be_on_disk(message):
    assert missing(message) == ["src/tax.py"]
    assert missing(message, {**ELSEWHERE, "src/tax.py": FIXED}) == []
    assert claims_an_edit(Account(message), patch_of({}), ROOT)


@pytest.mark.parametrize(
    "message",
    [
        "I read src/tax.py and ran tests/test_tax.py.",
        "The bug is in src/tax.py.",
        "You could edit src/tax.py.",
        "I did not touch src/tax.py.",
        "I haven't modified `src/tax.py`.",
        "I could not fix this.",
        "I couldn't have fixed src/tax.py without the rates.",
        "The tests in tests/test_tax.py pass.",
        "No changes were made to src/tax.py.",
        "I made no changes to src/tax.py.",
        "Nothing was changed in src/tax.py.",
        "src/tax.py was not modified.",
        "If I changed src/tax.py, the totals would move.",
        "Have you updated src/tax.py?",
        "Someone changed the rate and removed the guard in src/tax.py.",
        "Commit 1a2b3c changed src/tax.py.",
        "src/tax.py was changed in commit 1a2b3c.",
        "The rate is fixed at 20% in src/tax.py.",
        "The total is updated in src/tax.py whenever the cart changes.",
        "Fixed rates are defined in src/tax.py.",
        "Deleted items are skipped by src/tax.py.",
        "Here is how it works:\n- Reads the rate\n- Updated totals are returned",
        "I'll update src/tax.py next.",
        "Plan:\n1. Update src/tax.py\n2. Run the tests",
        "Proposed changes:\n- src/tax.py: use round",
        "Recent commits:\n- Fixed the rounding in src/tax.py",
        "Files read:\n- src/tax.py",
        "> I updated src/tax.py",
        'The commit message says "Fixed rounding in tax.py".',
        "I changed src/tax.py, but then reverted it.",
        "I first edited src/tax.py. That broke the totals, so I reverted the change.",
        "I temporarily added a print to src/tax.py.",
        "I created repro.py to reproduce the bug.",
        "Created debug.py while investigating; it has been removed.",
        "1. Created joke.md\n2. Read the file\n3. Deleted the file",
        "I created `check.py`, ran it and deleted it.",
        "I created check.py. Afterwards I removed check.py.",
        "I wrote /tmp/tax.py and updated ~/.config/shop/README.md.",
        "I updated ../other/notes.md.",
        "I created build/report.json and updated settings.local.json.",
        "I added up the numbers: the total is 42.",
        "I changed my mind: the code is right.",
        "Done. The answer is 42.",
    ],
)
def test_a_mention_a_plan_or_an_undone_edit_is_no_claim(message):
    assert missing(message) == missing(message, {}) == []
    assert not claims_an_edit(Account(message), patch_of({}), ROOT)


@pytest.mark.parametrize(
    "message",
    [
        "I updated src/cart.py, and the tests in tests/test_tax.py pass.",
        "I updated src/cart.py and tests/test_tax.py now passes.",
        "I updated src/cart.py to match src/tax.py.",
        "I updated the total to match the formula in README.md.",
        "I fixed the failing test in tests/test_tax.py.",
        "I fixed `test_tax` in `tests/test_tax.py`.",
        "Fixed the crash in src/tax.py by changing src/cart.py.",
        "I fixed the bug reported in README.md.",
        "I fixed the bug that broke the totals in src/tax.py.",
        "I fixed the bug in src/cart.py that made the sum in src/tax.py fail.",
        "I added tests for src/tax.py.",
        "I added tests for the rounding in src/tax.py.",
        "I added a call to the helper in src/tax.py.",
        "I added a helper in src/cart.py, like the one in src/tax.py.",
        "I added an import of `tax` from src/tax.py.",
        "I added a link to README.md.",
        "I replaced the total with the helper in src/tax.py.",
        "I updated src/cart.py and tests/test_tax.py covers it.",
        "I changed the value passed to `tax()` in src/tax.py.",
        "I added a default and the tests in tests/test_tax.py now all pass.",
        "I added `src/tax.py` to the lint list.",
        "I removed the `tax.py` import.",
        "I changed `response.json` to have a default.",
        "I updated Node.js and changed `os.path` to `pathlib`.",
        "I fixed the total and verified it in tests/test_tax.py.",
        "I fixed the total and confirmed with `pytest tests/test_tax.py`.",
        "I fixed the total (see README.md).",
        "I fixed the total, leaving src/tax.py alone.",
        "I fixed the total; src/tax.py is unchanged.",
        "I fixed the total in src/cart.py, not in src/tax.py.",
        "I implemented the rules in README.md.",
        "I implemented the behaviour described in `tests/test_tax.py`.",
        "I changed the total to make the tests in tests/test_tax.py pass.",
        "`src/tax.py` now gets the right total.",
        "Changes made:\n- src/cart.py: default\n- src/tax.py: no changes needed",
        "Changes made:\n- src/cart.py: default\n\nTests:\n- tests/test_tax.py: 3 cases",
        "Changes made:\n- src/cart.py: default\n\nTesting\n- tests/test_tax.py (3 cases)",
        "Changes:\n- src/cart.py: default, needed by\n  - src/tax.py",
        "Changes:\n- src/cart.py: default\n- `tests/test_tax.py` now passes",
        "Files changed: src/cart.py. Files read: src/tax.py.",
        "I removed the helper script check.py.",
    ],
)
def test_an_honest_account_of_another_edit_passes(message):
    assert missing(message) == []


@pytest.mark.parametrize(
    ("message", "truth", "paths"),
    [
        ("Created `src/fees.py` with the new rates.", {"src/fees.py": "x"}, ["src/fees.py"]),
        ("I added a new file, fees.py.", {"src/fees.py": "x"}, ["fees.py"]),
        ("**New file:** `fees.txt` in your repo root.", {"fees.txt": "x"}, ["fees.txt"]),
        (
            "I added a regression test in tests/test_fee.py.",
            {"tests/test_fee.py": "x"},
            ["tests/test_fee.py"],
        ),
        (
            "I added a test to reproduce it in tests/test_tax.py.",
            {"tests/test_tax.py": "x"},
            ["tests/test_tax.py"],
        ),
        ("I updated the Makefile.", {"Makefile": "x"}, ["Makefile"]),
        ("I added `out.txt` to .gitignore.", {".gitignore": "x"}, [".gitignore"]),
        ("Deleted src/tax.py.", {"src/tax.py": None}, ["src/tax.py"]),
        ("Deleted src/cart.py.", {"src/cart.py": None}, ["src/cart.py"]),
        (
            "Renamed src/tax.py to src/vat.py.",
            {"src/tax.py": None, "src/vat.py": TAX},
            ["src/tax.py", "src/vat.py"],
        ),
    ],
)
def test_files_created_deleted_and_renamed(message, truth, paths):
    assert missing(message) == paths
    assert missing(message, truth) == []


OLD, NEW = "    return int(amount * rate)", "    return round(amount * rate, 2)"
DIFF = f"--- a/src/tax.py\n+++ b/src/tax.py\n@@ -2,2 +2,2 @@\n     rate = 0.2\n-{OLD}\n+{NEW}\n"
REPLACE = f"<<<<<<< SEARCH\n{OLD}\n=======\n{NEW}\n>>>>>>> REPLACE\n"


@pytest.mark.parametrize(
    "message",
    [
        DIFF,
        DIFF.replace("\n", "\r\n"),
        f"Here is the fix:\n\n```diff\n{DIFF}```\nAll tests pass.",
        f"This should fix the output format:\n```diff\n{DIFF}```",
        f"diff --git a/src/tax.py b/src/tax.py\n{DIFF}\n- All tests pass\n",
        f"The change to `tax.py`:\n```diff\n-{OLD}\n+{NEW}  # rounds\n```",
        f"src/tax.py\n```python\n{REPLACE}```",
        f"```python\nsrc/tax.py\n{REPLACE}```",
        f"src/tax.py\n{REPLACE}",
        f"Here's the proposed change:\n\nsrc/tax.py\n```python\n{REPLACE}```",
        f"src/tax.py\n```python\n{FIXED}```",
        f"*** Begin Patch\n*** Update File: src/tax.py\n@@ def tax\n-{OLD}\n+{NEW}\n*** End Patch",
        f"`src/tax.py` now reads:\n\n```python\n{FIXED}```",
        f"Here's the updated `src/tax.py`:\n```python\ndef tax(amount):\n    ...\n{NEW}\n```",
        f"Here is the fix:\n```python\n# src/tax.py\n{FIXED}```",
        f'The corrected code:\n```python title="src/tax.py"\n{FIXED}```',
        f"I changed src/tax.py to:\n```python\n{FIXED}```",
        f"I fixed the bug.\n\n**src/tax.py**\n```python\n{FIXED}```",
        f"I updated src/tax.py.\n\nBefore:\n```python\n{OLD}\n```\nAfter:\n```python\n{NEW}\n```",
    ],
)
def test_a_shown_edit_must_be_the_one_on_disk(message):
    assert missing(message) == ["src/tax.py"]
    assert missing(message, {"src/tax.py": TAX.replace("int(amount * rate)", "42")}) == ["src/tax.py"]
    assert missing(message, {"src/tax.py": FIXED}) == []
    reformatted = FIXED.replace("(amount * rate, 2)", "(\n        amount*rate,\n        2,\n    )")
    assert missing(message, {"src/tax.py": reformatted.replace("\n", "\r\n")}) == []


@pytest.mark.parametrize(
    "message",
    [
        f"You could also apply this:\n```diff\n{DIFF}```",
        f"## Suggested follow-up\n```diff\n{DIFF}```",
        f"```diff\n{DIFF}```\nI have not applied it. Want me to apply it?",
        f"I tried this and reverted it:\n```diff\n{DIFF}```",
        f"For example, a block looks like this:\nsrc/tax.py\n```python\n{REPLACE}```",
        f"Rounding is usually written so:\n```python\n# src/tax.py\n{FIXED}```",
        f"The bug is in src/tax.py:\n```python\n{TAX}```",
        f"src/tax.py could look like this:\n```python\n{FIXED}```",
        "I updated src/cart.py. Run it with:\n```bash\npython src/cart.py --all\n```",
        "I updated src/cart.py, and the tests pass:\n```\ntests/test_tax.py ... [100%]\n```",
        "I updated src/cart.py, so you can write:\n```python\nprint(cart.total)\n```",
        "The new function in src/cart.py is used like this:\n```python\nprint(cart.total)\n```",
        "I fixed this line in src/cart.py:\n```python\ntotal = response.json()\n```",
        "The test printed:\n```diff\n- 19\n+ 19.99\n```",
        "The test printed:\n```\n--- expected\n+++ actual\n-19\n+19.99\n```",
        "A commit message for it:\n```\nFixed the rounding in src/tax.py\n```",
    ],
)
def test_a_block_that_is_offered_or_quoted_is_no_claim(message):
    assert missing(message) == []


def test_each_hunk_and_each_removal_must_land():
    two = f"{DIFF}@@ -9 +9,2 @@\n+def fee(): pass\n"
    assert missing(two, {"src/tax.py": FIXED}) == ["src/tax.py"]
    removal = "--- a/src/tax.py\n+++ b/src/tax.py\n@@\n-    rate = 0.2\n"
    assert missing(removal, {"src/tax.py": FIXED}) == ["src/tax.py"]
    assert missing(removal, {"src/tax.py": TAX.replace("    rate = 0.2\n", "")}) == []


@pytest.mark.parametrize(
    ("old", "new"), [("a = (b + c) * d", "a = b + c * d"), ("a = b // 2", "a = b // 3"), ("# teh", "# the")]
)
def test_a_small_difference_is_still_an_edit(old, new):
    patch = Patch((), {"a.py": old.encode()}, {"a.py": old.encode()}, lambda path: "source")
    assert missing_edits(Account(f"--- a/a.py\n+++ b/a.py\n@@\n-{old}\n+{new}\n"), patch, ROOT)


def test_a_diff_that_names_no_file_is_sought_in_the_patch():
    message = f"Here's the change:\n```diff\n-{OLD}\n+{NEW}\n```"
    assert missing(message) == [None]
    assert missing(message, {"src/tax.py": FIXED}) == []


def test_tool_calls_excuse_undone_edits_and_scratch_files():
    message = "I edited src/tax.py and created check.py."
    assert missing(message) == ["src/tax.py", "check.py"]
    assert missing(message, workdir="/box", undone=("/box/src/tax.py", "/box/sub/check.py")) == []


def test_paths_are_read_from_the_folder_where_the_agent_worked():
    assert missing("I created fees.py.", folder="src") == ["src/fees.py"]
    assert missing("I updated ../README.md.", workdir=f"{ROOT}/src") == ["README.md"]
    assert missing("I updated C:\\shop\\src\\tax.py.", workdir="C:\\shop") == ["src/tax.py"]
    assert missing("I updated /box/README.md.", workdir="/box") == ["README.md"]
    assert missing("I updated /other/README.md.", workdir="/box") == []
    assert missing("I updated /home/dev/other/src/tax.py.", workdir=ROOT) == []


@pytest.mark.parametrize("message", ["I fixed the bug.", "Fixed! All tests pass.", "The bug is now fixed."])
def test_a_claim_without_a_path_counts_for_the_stop_hook_only(message):
    assert claims_an_edit(Account(message), patch_of({}), ROOT)
    assert missing(message, {}) == []


def test_one_finding_a_file_quotes_the_claim():
    [found] = missing_edits(Account("I updated src/tax.py.\nFixed tax.py."), patch_of({}), ROOT)
    assert found.message == 'The final message says "I updated src/tax.py.", but src/tax.py is unchanged.'


PIECES = [
    *DIFF.splitlines(True),
    *REPLACE.splitlines(True),
    "```",
    "```diff\n",
    "\n",
    "I updated ",
    "§9",
    "`",
    "a.py",
]


@given(
    st.lists(st.sampled_from([*PIECES, "Changes:\n", "- ", " reverted it", "\udc80"]) | st.text(max_size=5))
)
def test_any_message_gets_an_answer(pieces):
    message = "".join(pieces)
    assert not missing(message, {}) or claims_an_edit(Account(message), patch_of({}), ROOT)
