"""The console through plain HTTP, on real plans."""

import concurrent.futures
import re
import subprocess
import time

import pytest
from msgspec.structs import replace

from patchseal.cli import sample
from patchseal.console.app import Patience
from patchseal.model.digests import sha256
from patchseal.model.records import Approved, Planned, Spent
from patchseal.session.site import open_site
from patchseal.shipping.plans import find_plan
from patchseal.verbs import decisions
from tests.support.programs import need
from tests.support.project import BENT_TESTS, CALC, FIXED, TESTS, write_files


def append(shop, binding, make_record):
    """Writes a row as another machine would."""
    with open_site(shop.outside) as site:
        plan = find_plan(site, binding)
        site.ledger.append(make_record(plan), scope=plan.target_scope, subject=binding)


def says_holds(reader, binding):
    paths = ["/", f"/plans/{binding}/files", f"/plans/{binding}", f"/plans/{binding}/live"]
    queue, files, page, live = ("holds" in reader.open(path).html.lower() for path in paths)
    assert (queue, files, live) == (False, False, page)
    return page


def test_an_empty_queue_says_how_to_fill_it(reader):
    assert "Nothing is waiting" in reader.open("/").text
    assert "patchseal plan TARGET" in reader.open("/").text


def test_from_the_queue_to_a_release(shop, reader):
    binding = shop.plan()
    queue = reader.open("/")
    assert "Waiting for a person 1 Fix addition project → production" in queue.text
    assert f"/plans/{binding}" in queue.links

    page = reader.plan(binding[:8])
    planned = shop.project.ok("plan", "production")
    for shown in ("hold-for-human", "2 passed; 1 fixed", "return a + b", "cp calc.py", "Task started"):
        assert shown in page.text
    assert all(digest in page.text for digest in (binding, *planned["digests"].values()))
    assert re.search(r"test_calc.py::test_add Fixed by the code fails .* passes", page.text)
    assert not says_holds(reader, binding)

    # The same work was planned again after the page was read, which is no change.
    approved = reader.press(page, "Approve")
    assert "the grant holds" in approved.text
    assert set(approved.forms) == {"Revoke"}
    assert says_holds(reader, binding)
    assert "Waiting for a person 0" in reader.open("/").text

    shop.project.ok("release", binding)
    assert shop.deployed.read_text() == FIXED
    assert not says_holds(reader, binding)
    assert "The grant is consumed" in reader.plan(binding).text
    assert reader.plan(binding).forms == {}
    assert "Everything else 1 Fix addition" in reader.open("/").text

    assert reader.press(page, "Approve").refusal == "grant-consumed"
    assert reader.press(page, "Approve", seen="999999").refusal == "grant-consumed"
    assert reader.press(approved, "Revoke").refusal == "grant-consumed"
    assert len(shop.events("approved")) == 1


def test_a_change_between_reading_and_clicking_is_refused_and_explained(shop, reader):
    binding = shop.plan()
    page = reader.plan(binding)

    shop.project.write({"calc.py": FIXED + "FEE = 30\n"})
    refused = reader.press(page, "Approve")
    assert refused.refusal == "input-drift"
    assert "modified calc.py" in refused.text
    assert set(refused.forms) == {"Decline"}
    assert "Out of date" in reader.open("/").text
    shop.project.write({"calc.py": FIXED})

    shop.configure(steps=[["true"]])
    assert reader.press(page, "Approve").refusal == "plan-drift"
    shop.configure()

    shop.deployed.write_text("a hotfix")
    assert reader.press(page, "Approve").refusal == "target-drift"
    shop.deployed.unlink()

    assert reader.press(page, "Approve", binding="0" * 64).refusal == "plan-drift"
    assert shop.events("approved") == []
    assert "the grant holds" in reader.press(page, "Approve").text


def test_a_grant_is_recomputed_before_it_is_said_to_hold(shop, reader):
    binding = shop.plan()
    shop.project.ok("approve", binding, "--yes")
    shop.deployed.write_text("a hotfix")
    assert not says_holds(reader, binding)
    assert "Grant drifted" in reader.plan(binding).text
    assert "target-drift" in reader.plan(binding).text
    shop.deployed.unlink()
    assert says_holds(reader, binding)

    shop.operator.write_text("[targets")
    assert not says_holds(reader, binding)
    assert "could not be recomputed here" in reader.plan(binding).text
    shop.configure()

    shop.project.write({"extra.py": ""})
    assert not says_holds(reader, binding)
    assert shop.project.run("release", binding).reasons == ["input-drift"]
    shop.project.write({"extra.py": None})
    assert not says_holds(reader, binding)
    assert "Grant void" in reader.plan(binding).text


def test_without_the_work_tree_the_binding_is_checked_at_release(shop, reader):
    binding = shop.plan()
    away = shop.project.root.rename(shop.outside / "away")
    page = reader.plan(binding)
    assert "the binding is checked at release" in page.text
    assert "return a + b" in page.text

    assert "the binding is checked at release" in reader.press(page, "Approve").text
    assert not says_holds(reader, binding)
    away.rename(shop.project.root)
    assert shop.project.ok("release", binding)["state"] == "released"


def test_a_superseded_plan_is_not_approved_even_with_no_work_tree_to_tell(shop, reader):
    old = shop.plan()
    page = reader.plan(old)
    shop.project.write({"calc.py": FIXED + "FEE = 30\n"})
    shop.project.ok("check")
    new = shop.plan()
    shop.project.root.rename(shop.outside / "away")

    refused = reader.press(page, "Approve")
    assert refused.refusal == "input-drift"
    assert "superseded" in refused.text
    assert f"/plans/{new}" in refused.links
    assert "Approve" not in refused.forms
    assert "Waiting for a person 1" in reader.open("/").text
    assert "Approved" in reader.press(reader.plan(new), "Approve").text


def test_a_newer_plan_is_found_behind_many_for_other_targets(shop, reader):
    old = shop.plan()
    new = shop.propose({"calc.py": f"{FIXED}# Again.\n"})
    shop.operator.write_text(shop.operator.read_text() + '[targets.staging]\nsteps = [["true"]]\n')
    shop.project.ok("plan", "staging")
    with open_site(shop.project.root) as site:
        other = site.ledger.latest(Planned)
        for _ in range(30):
            site.ledger.append(other.record, scope=other.event.scope, subject=other.event.subject)
    assert f"the same work tree: {new[:12]}" in reader.plan(old).text
    page = reader.plan(new).text
    assert ("Superseded" in page, page.count("Task started")) == (False, 1)


def test_declining_stands_until_the_plan_is_made_and_read_again(shop, reader):
    binding = shop.plan()
    page = reader.plan(binding)
    declined = reader.press(page, "Decline", reason="Wait for <the> audit")
    assert "Declined" in declined.text
    assert "Wait for <the> audit" in declined.text
    assert shop.project.run("release", binding).reasons == ["grant-revoked"]
    assert reader.press(page, "Approve").refusal == "grant-revoked"

    assert shop.plan() == binding
    assert reader.press(page, "Approve").refusal == "grant-revoked"
    again = reader.plan(binding)
    assert re.search("declined this plan .* The reason: Wait for <the> audit.* Awaiting approval", again.text)
    approved = reader.press(again, "Approve", reason="The audit is over")
    assert "the grant holds" in approved.text
    assert re.search("declined it Wait for .* approved The audit is over", approved.text)
    revoked = reader.press(approved, "Revoke")
    assert re.search("Grant revoked .* can issue a new one without a new plan.* revoked it", revoked.text)
    assert not says_holds(reader, binding)
    assert shop.project.ok("approve", binding, "--yes")["state"] == "approved"


def test_a_double_click_decides_once_and_is_no_refusal(shop, reader):
    page = reader.plan(shop.plan())
    with concurrent.futures.ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda _: reader.press(page, "Approve"), range(3)))
    assert all("the grant holds" in answer.text and answer.status == 200 for answer in answers)
    assert len(shop.events("approved")) == 1
    assert [reader.press(answers[0], "Revoke").status for _ in range(2)] == [200, 200]
    assert len(shop.events("revoked")) == 1


def test_a_refusal_is_a_redirect_so_a_reload_decides_nothing(shop, reader):
    page = reader.plan(shop.plan())
    shop.project.write({"extra.py": ""})
    action, fields = page.forms["Approve"]
    answer = reader.client.post(action, data=fields | {"reason": "Looks right"})
    assert answer.status_code == 303
    refused = reader.open(answer.headers["location"])
    assert (refused.refusal, "Looks right" in refused.text) == ("input-drift", True)
    shop.project.write({"extra.py": None})
    assert reader.open(answer.headers["location"]).status == 200
    assert shop.events("approved") == []


@pytest.mark.parametrize("patience", [Patience(page=0, refresh=60)])
def test_a_slow_probe_does_not_hold_up_the_page(shop, reader):
    gate = shop.outside / "gate"
    gate.touch()
    shop.configure(probe=["sh", "-c", f"until [ -e {gate} ]; do sleep 0.05; done"])
    binding = shop.plan()
    shop.project.ok("approve", binding, "--yes")
    gate.unlink()
    try:
        page = reader.plan(binding)
    finally:
        gate.touch()
    assert "probe has not answered yet" in page.text
    assert "holds" not in page.html
    [live] = [found["data-live"] for _, found in page.tags if "data-live" in found]
    assert "the grant holds" in reader.open(live).text


def test_a_probe_that_fails_is_explained_on_the_plans_own_page(shop, reader):
    broken = shop.outside / "broken"
    shop.configure(probe=["sh", "-c", f"[ ! -e {broken} ] || exit 7"])
    binding = shop.plan()
    broken.touch()
    page = reader.plan(binding)
    refused = reader.press(page, "Approve")
    assert refused.status == 409
    assert all("status 7" in each.text and "return a + b" in each.text for each in (page, refused))


@pytest.mark.parametrize(("is_released", "code"), [(False, "policy-unmet"), (True, "not-approved")])
def test_a_decision_that_overtakes_the_click_wins(shop, reader, monkeypatch, is_released, code):
    shop.configure(probe=["true"])
    binding = shop.plan()
    page, approve = reader.plan(binding), decisions.approve

    def overtaken(*arguments, **options):
        shop.project.ok("approve", binding, "--yes")
        if is_released:
            shop.project.ok("release", binding)
        return approve(*arguments, **options)

    monkeypatch.setattr(decisions, "approve", overtaken)
    assert reader.press(page, "Approve").refusal == code
    assert len(shop.events("approved")) == 1


def test_an_old_form_never_closes_a_release_that_runs_elsewhere(shop, reader):
    binding = shop.plan()
    approved = reader.press(reader.plan(binding), "Approve")
    append(shop, binding, lambda plan: Spent(digests=plan.digests, nonces=()))
    refused = reader.press(approved, "Revoke")
    assert refused.refusal == "grant-consumed"
    assert "Releasing" in refused.text
    assert not says_holds(reader, binding)
    assert shop.events("revoked") == []


def test_an_expired_grant_waits_for_a_person_again(shop, reader, monkeypatch):
    binding = shop.plan()
    page = reader.plan(binding)
    reader.press(page, "Approve")
    clock = time.time
    monkeypatch.setattr(time, "time", lambda: clock() + 3700)
    assert not says_holds(reader, binding)
    assert re.search("Waiting for a person 1 .* Grant expired", reader.open("/").text)
    assert reader.press(page, "Approve").status == 409
    assert "the grant holds" in reader.press(reader.plan(binding), "Approve").text


def test_two_people_may_approve_from_pages_that_were_open_together(shop, reader, monkeypatch):
    shop.configure(approvals=2)
    binding = shop.plan()
    page = reader.plan(binding)
    first = reader.press(page, "Approve")
    assert "1 of 2 approvals so far. One more is needed." in first.text
    assert "Granted" not in first.text
    assert set(first.forms) == {"Decline"}
    assert not says_holds(reader, binding)
    monkeypatch.setenv("LOGNAME", "second-reviewer")
    assert "the grant holds" in reader.press(page, "Approve").text


@pytest.fixture
def key(shop):
    """Makes the target ask for a signature by this key."""
    key, signers = shop.outside / "key", shop.outside / "allowed_signers"
    subprocess.run([need("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    signers.write_text(f"reviewer@example.com {key.with_suffix('.pub').read_text()}")
    shop.configure(approvers=str(signers))
    return key


def test_a_signed_target_gives_the_command_and_no_button(shop, reader, key):
    binding = shop.plan()
    page = reader.plan(binding)
    assert f"patchseal approve {binding} --key FILE" in page.text
    assert set(page.forms) == {"Decline"}

    page.forms["Approve"] = (f"/plans/{binding}/approve", page.forms["Decline"][1])
    assert reader.press(page, "Approve").refusal == "signature-invalid"
    assert shop.events("approved") == []

    soon = time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime(time.time() + 600))
    append(shop, binding, lambda _: Approved(by="reviewer@example.com", nonce="00", expires=soon))
    assert not says_holds(reader, binding)
    assert "An approval that does not count" in reader.plan(binding).text

    shop.project.ok("approve", binding, "--key", key, "--yes")
    assert says_holds(reader, binding)
    assert "Granted by reviewer@example.com" in reader.plan(binding).text


def test_a_forged_diff_is_called_out_before_anyone_signs(shop, reader, key):
    binding = shop.plan()
    with open_site(shop.outside) as site:
        plan = find_plan(site, binding)
        forged = replace(plan, diff=site.ledger.attach(b'{"files": []}'))
        site.ledger.append(forged, scope=plan.task.plan_scope, subject=binding)
    page = reader.plan(binding)
    assert "plan-drift" in page.text
    assert "--key FILE" not in page.text


def test_the_queue_reaches_every_closed_plan(shop, reader, monkeypatch):
    monkeypatch.setattr("patchseal.views.queue.PAGE_SIZE", 4)
    shop.operator.write_text("".join(f'[targets.t{number}]\nsteps = [["true"]]\n' for number in range(9)))
    bindings = [shop.project.ok("plan", f"t{number}")["binding"] for number in range(9)]
    for binding in bindings[2:]:
        shop.project.ok("revoke", binding)
    links = [link for page in (1, 2, 3) for link in reader.open(f"/?page={page}").links]
    listed = [link.removeprefix("/plans/") for link in links if link.startswith("/plans/")]
    assert listed == bindings[:2] + bindings[:1:-1]


def test_findings_stand_beside_their_lines_with_tests_first(shop, reader):
    shop.project.write(CALC | {"early.py": "BACKDOOR = True\n"})
    reasons = shop.project.judge({"tests/test_calc.py": BENT_TESTS}).reasons
    for code in reasons:
        shop.project.ok("waive", code, "-m", "The owner agreed")
    page = reader.plan(shop.plan())
    diff = page.text.partition("since the merge base")[2]
    assert re.search(r"== -1 Waived failing-test-silenced .* The owner agreed .* early.py", diff)
    assert any(link.endswith("#f1-L5") for link in page.links)
    assert any(attributes.get("id") == "f1-L5" for _, attributes in page.tags)
    assert "Silenced by a test edit" in page.text
    assert "early.py Source added changed before the task" in diff
    assert diff.count("changed before the task") == 1
    assert "waived failing-test-silenced The owner agreed" in page.text


def test_the_agents_text_stays_text(shop, reader):
    hostile = "<img src=x onerror=alert(1)>{{7*7}}"
    edits = {
        "calc.py": f"{FIXED}# </td></table><script>alert(1)</script> \u202egnp \x1b[2K\n",
        f'{hostile}"\u200b.md': "text\n",
        "caf\udce9.txt": b"caf\xe9\n",
        "tests/test_calc.py": f"import pytest\n{TESTS}\n\n@pytest.mark.parametrize('_', [{hostile!r}])\n"
        "def test_more(_):\n    assert add(1, 1) == 2\n",
    }
    binding = shop.propose(edits, "-m", f"</title>{hostile}\u2066")
    page = reader.plan(binding)
    for shown in (
        f"test_more[{hostile}]",
        f'{hostile}"<U+200B>.md',
        "<U+202E>gnp <U+001B>[2K",
        "caf\\xe9.txt",
    ):
        assert shown in page.text
    assert "direction-changing characters are in 2 files" in page.text
    which = reader.open(next(link for link in page.links if "invisible" in link))
    assert len([link for link in which.links if "#f" in link]) == 2
    for each in (page, reader.open("/"), reader.open(f'/plans/{binding}/files?q=">{hostile}')):
        assert f"</title>{hostile}<U+2066>" in each.text
        assert not set(each.html) & set("\u202e\u200b\u2066\x1b")
        assert [found.get("src") for tag, found in each.tags if tag in ("script", "img", "style")] == [
            "/static/console.js",
            "/static/seal.svg",
        ]
        assert not [name for _, found in each.tags for name in found if name.startswith(("on", "style"))]


def test_hold_outs_are_counted_and_never_named(shop, reader):
    shop.project.commit({"billing.py": sample.BUGGY, "tests/test_billing.py": sample.TESTS})
    write_files(shop.outside / "holdouts", sample.HOLDOUTS | {"../reply.md": "Done.\n"})
    shop.project.ok("seal", shop.outside / "holdouts")
    shop.project.ok("start")
    shop.project.write({"billing.py": sample.HALF_FIXED})
    assert shop.project.run("certify", "--bundle", "../reply.md").reasons == ["sealed-property-not-green"]
    shop.project.write({"billing.py": sample.FIXED})
    shop.project.ok("certify", "--bundle", "../reply.md")
    page = reader.plan(shop.plan())
    assert "1 of 1 property row passed" in page.text
    assert "blocked: sealed-property-not-green" in page.text
    digest = sha256(sample.HOLDOUTS["sealed/refunds.json"].encode())
    for secret in ("refunds.json", "refund_total_conserved", "ord-7Kq2", digest[:12], "holdouts/"):
        assert secret not in page.html


def test_an_open_page_probes_the_target_only_while_a_grant_is_live(shop, reader):
    count = shop.outside / "probes"
    shop.configure(probe=["sh", "-c", f"echo >> {count}"])
    binding = shop.plan()
    [live] = [found["data-live"] for _, found in reader.plan(binding).tags if "data-live" in found]
    count.unlink()
    assert reader.open(live).status == 204
    assert reader.open("/").status == 200
    assert not count.exists()
    shop.project.write({"extra.py": ""})
    assert "Out of date" in reader.open(live).text


@pytest.mark.parametrize(
    "path", ["/plans/abc", "/plans/%00%ff", "/plans/abc/files", "/tasks/xyz", "/static/none.css"]
)
def test_what_is_not_there(reader, path):
    page = reader.open(path)
    assert page.status == 404
    assert "There is no such" in page.text


def test_a_broken_ledger_is_explained(reader, state):
    write_files(state, {"ledger.sqlite3": "not a database, though long enough to be read as one" * 9})
    page = reader.open("/")
    assert page.status == 503
    assert "the ledger failed" in page.text
