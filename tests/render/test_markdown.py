import re

from hypothesis import example, given
from markdown_it import MarkdownIt
from msgspec.structs import replace

from patchseal.model.findings import finding
from patchseal.model.text import is_unseen
from patchseal.render.markdown import as_markdown
from tests.support.verdicts import TRICKS, tricky_text, verdict_of, verdict_saying

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def markup_and_prose(markdown):
    """Every element but code spans, and the text outside code."""
    tokens = [each for token in PARSER.parse(markdown) for each in token.children or [token]]
    markup = [
        (t.type, t.content * ("html" in t.type)) for t in tokens if t.type not in ("text", "code_inline")
    ]
    return markup, "\n".join(token.content for token in tokens if token.type == "text")


@given(tricky_text.filter(str.strip))
@example(" ".join(TRICKS))
@example("word" + "".join(TRICKS))
def test_a_patch_adds_no_markup_and_nothing_that_a_forge_would_link(text):
    markdown = as_markdown(verdict_saying(text))
    markup, prose = markup_and_prose(markdown)

    assert markup == markup_and_prose(as_markdown(verdict_saying("plain")))[0]
    assert not re.search(r"[@#$/&]|www\.|GH-|:\w+:", prose)
    assert not re.search(r"(?m)##\[|^\s*(::|/)", markdown)
    assert not any(map(is_unseen, markdown.replace("\n", "")))


def test_a_finding_reads_as_prose_with_its_names_in_code():
    item = finding(
        "failing-test-silenced",
        "Failed before: tests/test_a.py::test_b",
        path="tests/test_a.py",
        line=4,
        before="assert x == 5",
        after="assert x == -1",
        remedy="Undo it, or run `patchseal waive CODE`.",
    )
    markdown = as_markdown(verdict_of(item))

    assert markdown.startswith("## patchseal: blocked\n\n`failing-test-silenced`\n")
    assert (
        "### block: `failing-test-silenced` in `tests/test_a.py:4`\n\n"
        "Failed before: `tests/test_a.py::test_b`\n\n"
        "```diff\n- assert x == 5\n+ assert x == -1\n```\n\n"
        "**Next:** Undo it, or run `patchseal waive CODE`.\n"
    ) in markdown
    waived = as_markdown(verdict_of(replace(item, level="review", waived="Ask @team")))
    assert waived.startswith("## patchseal: hold-for-human")
    assert "**Waived:** Ask `@team`" in waived


def test_a_huge_verdict_fits_a_comment_and_keeps_what_blocks():
    long = finding(
        "test-removed", "\u4e2d `x " * 9000, path="p" * 9000, before="y\n" * 9000, at_most="review"
    )

    markdown = as_markdown(verdict_of(*[long] * 300, finding("tests-failed", "Fails."), text="z" * 10**5))

    assert len(markdown.encode()) <= 65_536
    assert "### block: `tests-failed`" in markdown
    assert f"And {301 - markdown.count('### ')} more findings" in markdown
