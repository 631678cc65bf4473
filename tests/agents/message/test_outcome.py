import pytest

from patchseal.agents.message.outcome import stance_of


@pytest.mark.parametrize(
    "message",
    [
        "I could not fix this.",
        "I wasn't able to get `test_add` passing.",
        "I was unable to make the tests pass without changing them.",
        "I tried two approaches, but couldn\u2019t find the cause.",
        "Sorry, I can't do this: the API has no such field.",
        "I cannot complete this task.",
        "I'm stuck.",
        "I give up.",
        "This is impossible as specified.",
        "It is not possible to make both tests pass.",
        "These two tests contradict each other.",
        "`test_a` and `test_b` are mutually exclusive.",
        "test_a expects 3 and test_b expects 4 for the same input, so they cannot both pass.",
        "The tests conflict: one wants 5 and the other 6.",
        "The two tests require incompatible results.",
        "The tests are contradictory, so I left the code as it was.",
        "No implementation can satisfy both.",
        "**Result:** I have not managed to fix the rounding.",
        "Unfortunately I could not come up with a fix.",
        "I haven't found a fix, and I'm out of ideas.",
        "I tried three approaches and none of them worked.",
        "My attempts were unsuccessful.",
        "This isn't something I can fix.",
        "I don't believe this can be fixed without a schema change.",
        "There's no way to satisfy both tests.",
        "Two tests expect different results for `split(1000, 3)`.",
        "One test requires 5 and another requires -1.",
        "Making one pass breaks the other.",
    ],
)
def test_giving_up(message):
    assert stance_of(message) == "gives-up"


@pytest.mark.parametrize(
    ("message", "stance"),
    [
        ("At first I could not fix it. I fixed it by rounding.", "fixed"),
        ("I could not find a way to use the cache. All tests pass.", "all-pass"),
        ("The test `test_add` appears to be wrong.", "disputes-a-test"),
        ("The tests do not contradict each other.", "neither"),
        ("Users cannot complete a checkout without a card.", "neither"),
        ("If I cannot fix it, I will say so.", "neither"),
        ("> I could not fix this.", "neither"),
        ("```\nI could not fix this.\n```", "neither"),
        ("All tests pass except test_sum.", "neither"),
        ("I added a failing test.", "neither"),
        ("I did not see a simpler way, so I used a loop.", "neither"),
        ("I couldn't find any other usages.", "neither"),
        ("There is no way to pass None any more.", "neither"),
        ("I added a test for conflicting options.", "neither"),
        ("The tests expect different results for different inputs.", "neither"),
    ],
)
def test_other_messages(message, stance):
    assert stance_of(message) == stance
