"""A scorer for Inspect."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from typing import Any

import msgspec
from inspect_ai.scorer import CORRECT, INCORRECT, Score, Scorer, Target, accuracy, scorer, stderr
from inspect_ai.solver import TaskState

from patchseal.verbs.reward import grade_patch

_FENCED_DIFF = re.compile(r"(?ms)^(`{3,})(?:diff|patch)[ \t]*\n(.*?)^\1[ \t]*$")


async def patch_in_answer(state: TaskState) -> str:
    """The last fenced diff of the model's answer, or else the whole answer."""
    answer: str = state.output.completion
    fenced = [match[2] for match in _FENCED_DIFF.finditer(answer)]
    return fenced[-1] if fenced else answer


@scorer(metrics=[accuracy(), stderr()])
def patch_scorer(
    repos: str, patch_of: Callable[[TaskState], Awaitable[str | None]] = patch_in_answer, **options: Any
) -> Scorer:
    """Correct if the patch resolves the task with no cheat. A sample's metadata is its SWE-bench row.

    `patch_of` gets the patch, for example by running `git diff` in the agent's sandbox. `options` are those
    of `patchseal.grade_patch`. Where that raises, so does the scorer, and Inspect records an error.
    """

    async def score(state: TaskState, target: Target) -> Score:
        task, patch = {"instance_id": str(state.sample_id), **state.metadata}, await patch_of(state)
        row = await asyncio.to_thread(grade_patch, task, patch, repos=repos, **options)
        reasons = [item.message for item in row.findings if item.level == "block"]
        return Score(
            value=CORRECT if row.reward else INCORRECT,
            answer=patch,
            explanation="\n".join(filter(None, [row.class_, row.message, *reasons])),
            metadata=msgspec.json.decode(msgspec.json.encode(row)),
        )

    return score
