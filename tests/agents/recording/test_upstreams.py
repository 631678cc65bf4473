"""These only work out addresses. Nothing is sent."""

import pytest

from patchseal.agents.recording.upstreams import redirected
from patchseal.model.errors import InputError

GATEWAY = "http://127.0.0.1:4000/v1"


@pytest.fixture
def through(tmp_path):
    def through(*command, settings="", **env):
        (tmp_path / "config.toml").write_text(settings)
        return redirected(command, env | {"CODEX_HOME": str(tmp_path)}, lambda upstream: f"<{upstream.url}>")

    return through


def test_each_variable_leads_where_it_did(through):
    _, env = through("agent", OPENAI_API_BASE=GATEWAY, NO_PROXY="intranet")
    assert (env["OPENAI_API_BASE"], env["ANTHROPIC_BASE_URL"]) == (
        f"<{GATEWAY}>",
        "<https://api.anthropic.com>",
    )
    assert "OPENAI_BASE_URL" not in env, "it would win, and send the gateway's key elsewhere"
    assert env["NO_PROXY"] == "intranet,127.0.0.1"


@pytest.mark.parametrize(
    "url", ["localhost:4000", "ftp://localhost", "http://", "http://localhost:x", "http://a/\x01"]
)
def test_an_address_of_no_use_is_refused_by_name(through, url):
    with pytest.raises(InputError, match="ANTHROPIC_BASE_URL"):
        through("agent", ANTHROPIC_BASE_URL=url)


@pytest.mark.parametrize(
    ("words", "settings", "expected"),
    [
        (["exec"], f'openai_base_url = "{GATEWAY}"', ["-c", f'openai_base_url="<{GATEWAY}>"', "exec"]),
        (["exec", "-c", f"openai_base_url={GATEWAY}"], "", ["exec", "-c", f'openai_base_url="<{GATEWAY}>"']),
        (
            ["exec", "-c", "model_provider=own", "Fix it"],
            f'model_providers.own.base_url = "{GATEWAY}"',
            [
                "exec",
                "-c",
                "model_provider=own",
                "-c",
                f'model_providers.own.base_url="<{GATEWAY}>"',
                "Fix it",
            ],
        ),
        (["-p", "local"], 'profiles.local.model_provider = "ollama"', ["-p", "local"]),
    ],
)
def test_codex_is_redirected_by_its_own_option(through, words, settings, expected):
    assert through("bin/codex", *words, settings=settings)[0] == ["bin/codex", *expected]
