from patchseal.console.paging import MOST_FILES, MOST_ROWS, DiffLine, Paging, rows_of
from patchseal.model.diff import Diff, FileDiff


def added(path, lines, width=1):
    body = "".join(f"+{number:0{width}}\n" for number in range(1, lines + 1))
    return FileDiff(path, "source", "added", hunks=f"@@ -0,0 +1,{lines} @@\n{body}" if lines else "")


def test_rows_are_numbered_on_both_sides():
    hunks = "@@ -7,2 +9,2 @@\n same\n-old\u2028+fake\n+@@ -1 +1 @@\n\\ No newline at end of file\n"
    assert rows_of(hunks) == [
        DiffLine("@", "@@ -7,2 +9,2 @@"),
        DiffLine(" ", "same", 7, 9),
        DiffLine("-", "old\u2028+fake", 8, None),
        DiffLine("+", "@@ -1 +1 @@", None, 10),
        DiffLine("\\", "No newline at end of file"),
    ]


def test_every_line_is_on_exactly_one_page_and_no_page_is_large():
    sizes = [3, 0, MOST_ROWS - 1, MOST_ROWS, 5, 2 * MOST_ROWS + 7, *[1] * 250]
    files = (*(added(f"{index}.py", size) for index, size in enumerate(sizes)), added("wide.js", 30, 50_000))
    paging = Paging(Diff(files))
    pages = [paging.on_page(page) for page in range(1, paging.pages + 1)]
    shown = [(part.file.path, row) for parts in pages for part in parts for row in paging.rows(part)]
    assert shown == [(file.path, row) for file in files for row in rows_of(file.hunks)]
    assert {part.file for parts in pages for part in parts} == set(files)
    for parts in pages:
        rows = [row for part in parts for row in paging.rows(part)]
        assert 0 < len(parts) <= MOST_FILES
        assert len(rows) <= MOST_ROWS
        assert sum(len(row.text) for row in rows) < 500_000


def test_a_line_is_found_on_its_page():
    paging = Paging(Diff((added("big.py", 2 * MOST_ROWS),)))
    places = [paging.locate("big.py", line) for line in (MOST_ROWS - 1, MOST_ROWS, 10 * MOST_ROWS, None)]
    assert [(part.page, is_shown) for part, is_shown in places] == [
        (1, True),
        (2, True),
        (1, False),
        (1, False),
    ]
    assert paging.locate("other.py", 1) is None
