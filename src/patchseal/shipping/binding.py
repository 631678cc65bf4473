"""The binding that a person approves, and the findings for how one of its three digests has moved.

Invariants:
- The binding covers the plan's terms, the content and the target's state: if one changes, so does it.
- Each digest has a tag of its own, so none can stand for another.
- A stored plan is believed only if its fields hash to the binding that it is filed under.
"""

import shlex
from collections.abc import Sequence

import msgspec

from patchseal.model.config import Command
from patchseal.model.digests import compound
from patchseal.model.findings import Finding, finding
from patchseal.model.records import PlanDigests, Planned, PlanTerms
from patchseal.model.snapshot import Changes
from patchseal.model.text import listed


def plan_digest(terms: PlanTerms) -> str:
    return compound("plan/1", terms)


def target_digest(name: str, state: str) -> str:
    return compound("target/1", {"name": name, "state": state})


def binding_of(digests: PlanDigests) -> str:
    return compound("binding/1", digests)


def is_what_it_names(plan: Planned, binding: str) -> bool:
    """Whether a stored plan's terms, content and target are those that `binding` covers."""
    digests = PlanDigests(
        plan_digest(plan.terms), plan.digests.input, target_digest(plan.target, plan.target_key)
    )
    return plan.digests == digests and plan.binding == binding == binding_of(digests)


def input_drift(changes: Changes, only_line_endings: bool) -> Finding:
    kinds = {"modified": changes.modified, "added": changes.added, "removed": changes.removed}
    moved = "; ".join(f"{kind} {listed(paths)}" for kind, paths in kinds.items() if paths)
    aside = " Only line endings differ: check out with the same `core.autocrlf`." if only_line_endings else ""
    return finding("input-drift", f"Since the plan: {moved}.{aside}", path=next(iter(changes.paths), None))


def plan_drift(planned: PlanTerms, now: PlanTerms | None, target: str) -> Finding:
    if now is None:
        return finding("plan-drift", f"The target {target} is no longer defined.")
    moved = _moved_steps(planned.steps, now.steps)
    before, after = msgspec.structs.asdict(planned.rules), msgspec.structs.asdict(now.rules)
    moved += [
        f"the target's `{key}` changed" for key in before if key != "steps" and before[key] != after[key]
    ]
    if planned.task != now.task:
        moved.append(f"the task was `{planned.task}` and is `{now.task}`")
    if planned.seal != now.seal:
        moved.append("the seal changed")
    if planned.waivers != now.waivers:
        moved.append("the waivers changed")
    if planned.folder != now.folder:
        moved.append(f"the steps ran in `{planned.folder or '.'}` and run in `{now.folder or '.'}`")
    if planned.key_files != now.key_files:
        moved.append("the keys that the repository lists changed")
    return finding("plan-drift", f"Since the plan: {'; '.join(moved)}.")


def target_drift(target: str, planned: str, now: str) -> Finding:
    return finding(
        "target-drift", f"The target {target} has moved since the plan.", before=planned, after=now
    )


def _moved_steps(planned: Sequence[Command], now: Sequence[Command]) -> list[str]:
    def shown(steps: Sequence[Command], index: int) -> str:
        return f"`{shlex.join(steps[index])}`" if index < len(steps) else "absent"

    return [
        f"step {index + 1} was {shown(planned, index)} and is {shown(now, index)}"
        for index in range(max(len(planned), len(now)))
        if shown(planned, index) != shown(now, index)
    ]
