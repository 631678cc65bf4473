"""Where an agent sends its requests, and how to point it at a proxy instead.

Invariant: a request ends up where it would have gone without the proxy.
"""

import json
import os
import re
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from msgspec import Struct

from patchseal.agents.transcripts.values import as_record, at, string
from patchseal.model.documents import MAX_TOML_BYTES, parse_toml
from patchseal.model.errors import InputError
from patchseal.tree.files import read_file

_OPENAI = "https://api.openai.com/v1"
_CHATGPT = "https://chatgpt.com/backend-api/codex"
# Each provider's own address, and the variables that clients read in its place.
PROVIDERS = {
    "https://api.anthropic.com": ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE"),
    _OPENAI: ("OPENAI_BASE_URL", "OPENAI_API_BASE"),
    "https://generativelanguage.googleapis.com": ("GOOGLE_GEMINI_BASE_URL",),
}
# These mean something else where they are not set.
_ONLY_IF_SET = (
    *("AIDER_OPENAI_API_BASE", "GEMINI_API_BASE", "GOOGLE_VERTEX_BASE_URL", "COPILOT_PROVIDER_BASE_URL"),
    *("OPENROUTER_API_BASE", "OLLAMA_API_BASE", "DEEPSEEK_API_BASE", "AZURE_API_BASE", "LLM_BASE_URL"),
)
_CREDENTIAL = re.compile(r"(?:API_KEY|AUTH_TOKEN|OAUTH_TOKEN)$")


class Upstream(Struct, frozen=True):
    url: str
    signed_in_url: str | None = None
    """Where Codex sends the requests of a person who signed in with ChatGPT."""


def redirected(
    command: Sequence[str], env: Mapping[str, str], proxy_for: Callable[[Upstream], str]
) -> tuple[list[str], dict[str, str]]:
    """The command and environment with each upstream replaced by the URL that `proxy_for` gives.

    Raises InputError if a variable or Codex's settings hold no usable URL.
    """
    program = os.path.basename(command[0])
    urls = {name: env[name] for name in _ONLY_IF_SET if env.get(name)}
    for default, names in PROVIDERS.items():
        # Setting the other name of a variable that is set could override it, or divert another client.
        urls |= {name: env[name] for name in names if env.get(name)} or dict.fromkeys(names, default)
    if program == "aider" and not env.get("OPENAI_BASE_URL"):
        urls.pop("OPENAI_BASE_URL", None)  # It would win over an address in aider's own settings.
    changed = {name: proxy_for(_upstream(url, name)) for name, url in urls.items()}
    exempt = ",".join(filter(None, [env.get("no_proxy") or env.get("NO_PROXY"), "127.0.0.1"]))
    if exempt != "*,127.0.0.1":
        changed |= {"no_proxy": exempt, "NO_PROXY": exempt}
    words = _codex_command(command, env, proxy_for) if program == "codex" else list(command)
    return words, {**env, **changed}


def credentials_in(env: Mapping[str, str]) -> list[bytes]:
    return [os.fsencode(value) for name, value in env.items() if _CREDENTIAL.search(name)]


def _upstream(url: object, setting: str) -> Upstream:
    import httpx

    try:
        parts = urlsplit(url.strip() if isinstance(url, str) else "")
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            httpx.URL(parts.geturl())  # It is stricter, and would otherwise refuse at the first request.
            return Upstream(parts.geturl())
    except (ValueError, httpx.InvalidURL):
        pass
    raise InputError("invalid-setting", f"{setting} is no http or https URL. Correct it, or unset it.")


def _codex_command(
    command: Sequence[str], env: Mapping[str, str], proxy_for: Callable[[Upstream], str]
) -> list[str]:
    """Codex ignores the variables, and takes its address from `-c` or from its settings."""
    given = {
        index + 1: value.partition("=")
        for index, (flag, value) in enumerate(pairwise(command))
        if flag in ("-c", "--config")
    }
    overrides = {key.strip(): _toml_value(value) for key, _, value in given.values()}
    settings = _codex_settings(command, env)

    def setting(*path: str) -> str | None:
        found = overrides.get(".".join(path), at(settings, *path))
        return found if isinstance(found, str) else None

    provider = setting("model_provider") or "openai"
    path = ("openai_base_url",) if provider == "openai" else ("model_providers", provider, "base_url")
    key, url = ".".join(path), setting(*path)
    if provider == "openai":
        url = url or env.get("OPENAI_BASE_URL")
    elif not url:
        return list(command)  # A built-in provider other than OpenAI. The recording will show the bypass.
    upstream = _upstream(url, f"Codex's `{key}`") if url else Upstream(_OPENAI, _CHATGPT)
    option = f"{key}={json.dumps(proxy_for(upstream))}"
    words = [option if n in given and given[n][0].strip() == key else w for n, w in enumerate(command)]
    # Codex drops the options before its subcommand if there is one after it, so ours joins the last.
    place = max(given, default=0) + 1
    return words if key in overrides else [*words[:place], "-c", option, *words[place:]]


def _codex_settings(command: Sequence[str], env: Mapping[str, str]) -> dict[str, Any]:
    home = Path(env.get("CODEX_HOME") or Path(env.get("HOME") or Path.home(), ".codex"))

    def read(name: str) -> dict[str, Any]:
        file = home / name
        data = read_file(file, "file of Codex's settings", MAX_TOML_BYTES) if os.path.isfile(file) else b""
        return dict(parse_toml(data, str(file)))

    settings = read("config.toml")
    chosen = [name for flag, name in pairwise(command) if flag in ("-p", "--profile")]
    if profile := chosen[-1] if chosen else string(settings, "profile"):
        settings |= as_record(at(settings, "profiles", profile)) | read(f"{profile}.config.toml")
    return settings


def _toml_value(text: str) -> Any:
    try:
        return parse_toml(os.fsencode(f"value = {text}"), "an option")["value"]
    except InputError:
        return text.strip()
