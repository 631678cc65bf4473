import json
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from patchseal.runners.javascript.script import call_for


def call_of(test, **scripts):
    return call_for(None, {"package.json": json.dumps({"scripts": {"test": test, **scripts}}).encode()}, "")


@pytest.mark.parametrize(
    ("script", "runner", "line", "build"),
    [
        ("vitest watch -c 'a b.ts' 2>&1 | tee x", "vitest", "vitest watch -c 'a b.ts'", ""),
        ("cross-env TZ=UTC jest || true", "jest", "TZ=UTC jest", ""),
        ("pnpm lint && pnpm vitest run", "vitest", "vitest run", ""),
        ("tsc --noEmit && c8 node --test a/", "node", "node --test a/", ""),
        ("npm run build && npm run unit -- --silent-x", "jest", "jest -i --silent-x", "npm run build"),
        ("tsc -b; node --test dist/*.js", "node", "node --test dist/*.js", "tsc -b"),
        ("run-s lint unit", "jest", "jest -i", ""),
        ("npm test", None, "", ""),
        ("mocha", None, "", ""),
    ],
)
def test_the_call_is_found_through_wrappers_and_other_scripts(script, runner, line, build):
    call = call_of(script, lint="eslint .", unit="jest -i")

    assert (call.runner, " ".join(call.variables + call.words), " ".join(call.build)) == (runner, line, build)


PIECES = ["vitest", "jest", "node", "--test", "A=1", "&&", "|", "'", '"', "\\", "*", "$X", "'a b'", "\x00"]
PIECES += ["\ud800", "\n", "npx", "tsc", "npm", "run", "test"]


@given(st.lists(st.sampled_from(PIECES), max_size=7).map(" ".join))
def test_any_script_gives_words_that_a_shell_reads_back(script):
    call = call_of(script)

    assert bool(shlex.split(" ".join(call.words))) == (call.runner is not None)
