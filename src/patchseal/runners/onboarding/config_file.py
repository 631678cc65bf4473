"""The patchseal.toml that `init` writes, with its comments."""

import json
from collections.abc import Sequence

from patchseal.runners.onboarding.recipes import Recipe

_WIDTH = 100


def as_toml(recipe: Recipe) -> str:
    lines = ["# patchseal reads this file as of a task's baseline, so commit it before the work begins.", ""]
    lines += ["[tests]", *_test_settings(recipe), 'timeout = "10m"']
    lines += ['# paths = ["spec/**"]  # test-side files beyond the conventional ones', ""]
    lines += [
        "# [policy]",
        '# levels = { behaviour-changed = "block" }  # `patchseal explain` lists the codes',
    ]
    return "\n".join([*lines, ""])


def _test_settings(recipe: Recipe) -> list[str]:
    if recipe.command is None:
        return ["# With no `command`, pytest runs in the active virtual environment, else in .venv."]
    build = _array("build", recipe.build) if recipe.build else '# build = ["make"]'
    return [
        "# It must write JUnit XML to {junit}, and exit as the runner does.",
        _array("command", recipe.command),
        f"{build}  # runs in each private copy before its tests",
    ]


def _array(key: str, words: Sequence[str]) -> str:
    items = [
        f"'''\n{word}'''" if "\n" in word and "'''" not in word else json.dumps(word, ensure_ascii=False)
        for word in words
    ]
    line = f"{key} = [{', '.join(items)}]"
    if len(line) <= _WIDTH or "\n" in line:
        return line
    rows = ["   "]
    for item in items:
        if len(rows[-1]) + len(item) > _WIDTH:
            rows.append("   ")
        rows[-1] += f" {item},"
    return "\n".join([f"{key} = [", *rows, "]"])
