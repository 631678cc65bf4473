import re
from urllib.parse import unquote

from hypothesis import example, given

from patchseal.model.findings import finding
from patchseal.render.github import as_github
from tests.support.verdicts import TRICKS, tricky_text, verdict_of, verdict_saying


def commands_in(log):
    """What GitHub's runner would obey: (name, properties, message)."""
    obeyed, resume = [], None
    for line in re.split(r"[\r\n]", log):
        command = re.match(r"\s*::(\S+?)(?: (.*?))?::(.*)", line) or re.search(r"##\[(\S+?)()\](.*)", line)
        if command is None:
            continue
        if resume:
            resume = None if command[1] == resume else resume
        elif command[1] == "stop-commands":
            resume = command[3]
        else:
            pairs = (pair.split("=", 1) for pair in command[2].split(","))
            obeyed.append((command[1], {key: unquote(value) for key, value in pairs}, unquote(command[3])))
    assert resume is None
    return obeyed


@given(tricky_text)
@example("::error::forged")
@example("".join(TRICKS))
def test_a_patch_issues_no_command_and_sets_no_property(text):
    [(name, properties, message)] = commands_in(as_github(verdict_saying(text)))

    assert (name, list(properties), message.count("\n")) == ("error", ["file", "line", "title"], 2)


def test_an_annotation_keeps_its_text_and_place():
    item = finding("test-removed", "100%0A, gone", path="a,b:c.py", line=7, remedy="Look.", at_most="review")

    assert commands_in(as_github(verdict_of(item))) == [
        (
            "warning",
            {"file": "a,b:c.py", "line": "7", "title": "patchseal: test-removed"},
            "100%0A, gone\nNext: Look.",
        ),
        ("notice", {"title": "patchseal: hold-for-human"}, "Nothing blocks it. A person decides."),
    ]


def test_annotations_stay_within_the_limits_and_count_the_rest():
    long = finding("tests-failed", "x" * 9000, remedy="y" * 9000, reproduce="z" * 9000)

    commands = commands_in(as_github(verdict_of(*[long] * 25)))

    assert [name for name, _, _ in commands] == ["error"] * 10
    assert max(len(message) for _, _, message in commands) <= 4096
    assert commands[-1][2] == "16 more findings: tests-failed"
