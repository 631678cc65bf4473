"""The environment variables that tested code gets."""

import os
import re
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

# Each would let the caller's shell choose, forge or unsettle results.
_DROPPED = (
    *("PYTEST_ADDOPTS", "PYTEST_PLUGINS", "PYTEST_CURRENT_TEST", "PYTEST_VERSION", "PYTEST_XDIST_WORKER"),
    *("PYTHONOPTIMIZE", "PYTHONINSPECT", "PYTHONPYCACHEPREFIX", "NODE_TEST_CONTEXT", "PATCHSEAL_"),
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX"),
    # Tested code must not write to a CI job's summary, outputs or later steps.
    *("GITHUB_STEP_SUMMARY", "GITHUB_OUTPUT", "GITHUB_ENV", "GITHUB_PATH", "GITHUB_STATE"),
    # Cargo trusts file dates, so one cell would run another's build.
    *("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"),
)
_KEPT_IN_SANDBOX = ("PATH", "VIRTUAL_ENV", "PYTHONPATH", "LD_LIBRARY_PATH", "TZ", "JAVA_HOME", "GOROOT")
_KEPT_FOR_RUNNERS = (
    *("GOMODCACHE", "GOFLAGS", "GOTOOLCHAIN", "CGO_ENABLED", "RUSTUP_TOOLCHAIN", "RUSTFLAGS", "NODE_PATH"),
    *("MAVEN_HOME", "MAVEN_ARGS", "MAVEN_OPTS", "CONDA_PREFIX", "PYENV_VERSION", "DJANGO_SETTINGS_MODULE"),
)
# Where tools keep what they have downloaded: the variable that says so, and else the place below HOME.
_TOOL_HOMES = {
    "GOPATH": "go",
    "CARGO_HOME": ".cargo",
    "RUSTUP_HOME": ".rustup",
    "PYENV_ROOT": ".pyenv",
    "ASDF_DATA_DIR": ".asdf",
    "MISE_DATA_DIR": ".local/share/mise",
    "VOLTA_HOME": ".volta",
    "COREPACK_HOME": ".cache/node/corepack",
    "MAVEN_USER_HOME": ".m2",
    "PLAYWRIGHT_BROWSERS_PATH": ".cache/ms-playwright",
    "PUPPETEER_CACHE_DIR": ".cache/puppeteer",
    "HF_HUB_CACHE": ".cache/huggingface/hub",
    "NLTK_DATA": "nltk_data",
}
_OFFLINE = {"GOPROXY": "off", "CARGO_NET_OFFLINE": "true", "HF_HUB_OFFLINE": "1"}


def inherited(variables: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if not name.startswith(_DROPPED)}


def for_tools(variables: Mapping[str, str], asked_for: Iterable[str] = ()) -> dict[str, str]:
    """What a sandbox keeps: only what it takes to find the tools and their caches, and those `asked_for`."""
    home = Path(variables.get("HOME") or Path.home())
    found = {name: str(home / place) for name, place in _TOOL_HOMES.items() if os.path.isdir(home / place)}
    known = (
        found | _go_settings(variables, home) | {name: value for name, value in variables.items() if value}
    )
    kept = {
        name: known[name] for name in (*_KEPT_IN_SANDBOX, *_KEPT_FOR_RUNNERS, *_TOOL_HOMES) if name in known
    }
    return _OFFLINE | kept | inherited({name: variables[name] for name in asked_for if name in variables})


def places_in(variables: Mapping[str, str]) -> list[str]:
    """The absolute paths that they name, alone, in a list or in an option."""
    parts = (part for value in variables.values() for part in (value, *re.split(r"[:=\s]", value)))
    return [part for part in dict.fromkeys(parts) if re.match(r"/[^/]", part) and os.path.exists(part)]


def cleared(kept: Mapping[str, str], home: Path, python_user_base: str) -> dict[str, str]:
    """For hold-outs: those `kept`, and a home of their own."""
    own = {"HOME": str(home), "TMPDIR": str(home), "PYTHONUSERBASE": python_user_base}
    return {"LANG": "C.UTF-8", **kept, **own}


def _go_settings(variables: Mapping[str, str], home: Path) -> dict[str, str]:
    """What `go env -w` stored, which Go would not find from another home."""
    usual = home / ("Library/Application Support" if sys.platform == "darwin" else ".config")
    file = Path(variables.get("GOENV") or Path(variables.get("XDG_CONFIG_HOME") or usual, "go", "env"))
    try:
        return dict(re.findall(r"(?m)^(C?GO\w+)=(.+)$", os.fsdecode(file.read_bytes())))
    except OSError:
        return {}
