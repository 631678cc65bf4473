from patchseal.model.records import Waived
from tests.support.project import BENT_TESTS

pytest_plugins = ["tests.support.worlds"]

REASON = "The old test expected the wrong sum"


def waive_all(world, *words, reason=REASON):
    for code in ("failing-test-silenced", "test-only-change"):
        assert world.run("waive", code, "-m", reason, *words).reasons == []


def test_a_waiver_lowers_one_code_and_the_approver_sees_it(blocked):
    tree = blocked.ok("digest")["input"]
    assert blocked.ok("waive", "failing-test-silenced", "-m", REASON)["state"] == "blocked"
    verdict = blocked.run("check")
    assert verdict.reasons == ["test-only-change"]
    lowered = verdict.finding("failing-test-silenced")
    assert (lowered["level"], lowered["waived"]) == ("review", REASON)
    assert blocked.run("plan", "production").reasons == ["not-audited"]
    assert blocked.ok("waive", "test-only-change", "-m", "Only the test was wrong")["state"] == "audited"
    binding = blocked.plan()
    assert f"failing-test-silenced: {REASON}" in blocked.elsewhere("approve", binding, "--yes").err
    assert REASON in blocked.project.text("log").out
    assert blocked.ok("digest")["input"] == tree
    assert blocked.ships(binding)


def test_a_waiver_is_bound_to_the_content(blocked):
    waive_all(blocked)
    blocked.write({"tests/test_calc.py": BENT_TESTS + "\n"})
    assert blocked.run("check").reasons == ["failing-test-silenced", "test-only-change"]
    blocked.write({"tests/test_calc.py": BENT_TESTS})
    assert blocked.run("check").reasons == []


def test_content_that_was_not_checked_is_checked_first(blocked):
    blocked.write({"tests/test_calc.py": BENT_TESTS + "\n"})
    waive_all(blocked)
    assert blocked.standing == ("audited", None)


def test_another_waiver_is_plan_drift(blocked):
    waive_all(blocked)
    binding = blocked.granted()
    waive_all(blocked, reason="Another reason")
    assert "the waivers changed" in blocked.run("release", binding).finding("plan-drift")["message"]


def test_what_cannot_be_waived_is_refused(blocked):
    for code in ("tests-failed", "sealed-property-not-green", "sealed-bytes-in-prompt-bundle", "input-drift"):
        assert blocked.run("waive", code, "-m", REASON).reasons == ["policy-unmet"]
    for words in (["no-such-code", "-m", REASON], ["test-only-change", "-m", " "], ["test-only-change"]):
        assert blocked.run("waive", *words).status == 2
    assert blocked.run("waive", "test-only-change", "-m", REASON, "--key", "absent").error == "missing-file"
    assert not blocked.rows(Waived)


def test_a_target_with_approvers_takes_only_their_waivers(blocked):
    blocked.signed_target("reviewer", "maintainer")
    waive_all(blocked)
    assert blocked.run("plan", "production").reasons == ["policy-unmet"]
    waive_all(blocked, "--key", blocked.key("agent"))
    assert blocked.run("plan", "production").reasons == ["signature-invalid"]
    waive_all(blocked, "--key", blocked.key("maintainer"))
    signed = blocked.rows(Waived)[-1]
    blocked.replay(signed, reason="Words that nobody signed")
    assert blocked.run("plan", "production").reasons == ["signature-invalid"]
    blocked.replay(signed)
    binding = blocked.granted("reviewer")
    blocked.allow("reviewer")
    assert (blocked.standing[1], blocked.refusal(binding)) == ("drifted", ["signature-invalid"])
    blocked.allow("reviewer", "maintainer")
    assert blocked.ships(binding)


def test_a_signed_waiver_does_not_move_to_other_content(blocked):
    blocked.signed_target()
    waive_all(blocked, "--key", blocked.key("reviewer"))
    blocked.write({"tests/test_calc.py": BENT_TESTS + "\n"})
    content = blocked.ok("digest")["input"]
    for row in blocked.rows(Waived):
        blocked.append(row.record, row.event.scope, content)
    blocked.run("check")
    assert blocked.run("plan", "production").reasons == ["policy-unmet"]
