"""The patchseal.toml that `init` writes, with its comments."""

_TEMPLATE = """\
# patchseal reads this file as of a task's baseline, so commit it before the work begins.

[tests]
runner = "%s"
timeout = "10m"
# build = ["make"]  # runs in each private copy before its tests
# paths = ["spec/**"]  # test-side files beyond the conventional ones

# [policy]
# levels = { behaviour-changed = "block" }  # `patchseal explain` lists the codes
"""


def as_toml(runner: str) -> str:
    return _TEMPLATE % runner
