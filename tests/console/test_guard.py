import pytest

from tests.support.console import Page

SOME_PLAN = "/plans/" + "ab" * 32


@pytest.mark.parametrize(
    "path", ["/", "/live", SOME_PLAN, f"{SOME_PLAN}/live", f"{SOME_PLAN}/files", "/login", "/login?token=é"]
)
def test_nothing_is_shown_before_the_login(stranger, access, path):
    answer = stranger.get(path)
    assert answer.status_code == 401
    assert "set-cookie" not in answer.headers
    assert not any(secret in answer.text for secret in (access.token, access.session, access.csrf))


def test_the_link_logs_in_and_leaves_the_address_bar(stranger, access):
    answer = stranger.get(access.login_url)
    assert (answer.status_code, answer.headers["location"]) == (303, "/")
    cookie = answer.headers["set-cookie"]
    assert "HttpOnly" in cookie
    assert "SameSite=lax" in cookie
    assert access.token not in cookie
    assert stranger.get("/").status_code == 200


def test_the_token_is_no_session(stranger, access):
    assert stranger.get("/", headers={"Cookie": f"{access.cookie}={access.token}"}).status_code == 401


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:{}", 303),
        ("LOCALHOST:{}", 303),
        ("[::1]:{}", 303),
        ("other.example:{}", 400),
        ("127.0.0.1.other.example:{}", 400),
        ("127.0.0.1:1", 400),
        ("", 400),
    ],
)
def test_host_must_name_the_console(stranger, access, host, status):
    answer = stranger.get(access.login_url, headers={"Host": host.format(stranger.base_url.port)})
    assert answer.status_code == status


def test_a_form_needs_the_login_the_origin_and_the_token(shop, reader, access):
    page = reader.plan(shop.plan())
    for action, fields in page.forms.values():
        without_token = {key: value for key, value in fields.items() if key != "csrf"}
        spoilt = [
            (400, fields, {"Host": "other.example"}),
            (401, fields, {"Cookie": "nothing=here"}),
            (403, fields, {"Origin": "http://other.example"}),
            (403, fields, {"Origin": "http://127.0.0.1:8000"}),
            (403, fields, {"Origin": "null"}),
            (403, fields, {"Sec-Fetch-Site": "same-site"}),
            (403, without_token, {"Origin": access.origin}),
            (403, fields | {"csrf": "é" + access.csrf}, {}),
            (413, fields | {"reason": "x" * 70_000}, {}),
        ]
        for status, data, headers in spoilt:
            assert reader.client.post(action, data=data, headers=headers).status_code == status, headers
        assert reader.client.get(action, params=fields).status_code == 405
    assert set(page.forms) == {"Approve", "Decline"}
    assert shop.events("approved") == shop.events("revoked") == []

    action, fields = page.forms["Approve"]
    assert reader.client.post(action, data=fields, headers={"Origin": access.origin}).status_code == 303
    assert len(shop.events("approved")) == 1


@pytest.mark.parametrize("path", ["/", "/static/base.css", "/nowhere", "/login"])
def test_every_answer_has_a_strict_policy(reader, path):
    headers = reader.client.get(path).headers
    policy = dict(part.strip().split(" ", 1) for part in headers["content-security-policy"].split(";"))
    assert policy["default-src"] == policy["frame-ancestors"] == policy["base-uri"] == "'none'"
    assert set(policy.values()) == {"'none'", "'self'"}
    assert headers["cache-control"] == "no-store"


def test_a_bug_shows_no_traceback_and_keeps_the_policy(reader, monkeypatch):
    monkeypatch.setattr("patchseal.console.app.queue", lambda cwd: 1 / 0)
    answer = reader.client.get("/")
    assert answer.status_code == 500
    assert "This is a bug in patchseal" in Page(answer).text
    assert "ZeroDivisionError" not in answer.text
    assert "content-security-policy" in answer.headers
