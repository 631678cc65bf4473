"""The environment variables that tested code gets."""

from collections.abc import Mapping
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
_KEPT_FOR_RUNNERS = ("GOMODCACHE", "GOFLAGS", "GOTOOLCHAIN", "RUSTUP_TOOLCHAIN", "NODE_PATH", "MAVEN_HOME")
_TOOL_HOMES = {"GOPATH": "go", "CARGO_HOME": ".cargo", "RUSTUP_HOME": ".rustup"}


def inherited(variables: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if not name.startswith(_DROPPED)}


def cleared(variables: Mapping[str, str], home: Path, python_user_base: str) -> dict[str, str]:
    """For hold-outs: only what it takes to find the tools, and a home of their own."""
    kept = {name: variables[name] for name in (*_KEPT_IN_SANDBOX, *_KEPT_FOR_RUNNERS) if name in variables}
    kept |= {name: variables.get(name, str(Path.home() / place)) for name, place in _TOOL_HOMES.items()}
    return kept | {
        "HOME": str(home),
        "TMPDIR": str(home),
        "LANG": "C.UTF-8",
        "PYTHONUSERBASE": python_user_base,
    }
