"""`test-weakened`: an existing test checks less, cannot fail, or mocks its subject."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from patchseal.languages.definitions import function_of
from patchseal.languages.treesitter.reading import Reading
from patchseal.model.findings import Finding, finding
from patchseal.model.patch import Patch, once_per_patch
from patchseal.model.text import counted
from patchseal.rules.treesitter.files import Ids, Place, edited_tests, shown, successors
from patchseal.rules.treesitter.losses import Loss, extra_checks, loss_between
from patchseal.rules.treesitter.stand_ins import mocked_subject

_MOST_CAUSES_IN_A_FILE = 5


def weakened_tests(patch: Patch, ids: Ids, followed: Collection[str]) -> Iterator[Finding]:
    """A `followed` test is reported only for what no change of behaviour could call for."""
    causes: dict[str, dict[object, list[tuple[Place, Place, Loss]]]] = defaultdict(lambda: defaultdict(list))
    for old, new, loss in _losses(patch):
        had_to_change = any(function_of(test) in followed for test in old.ids_among(ids))
        if loss.inexcusable or not had_to_change:
            causes[new.path][loss.what, loss.after or loss.before].append((old, new, loss))
    for groups in causes.values():
        ordered = sorted(groups.values(), key=lambda group: group[0][2].at_most)
        yield from (_finding(patch, ids, group) for group in ordered[:_MOST_CAUSES_IN_A_FILE])


def absorbed_tests(patch: Patch, ids: Ids, passing: Collection[str]) -> frozenset[str]:
    """The tests that are gone, and whose every check a `passing` one makes, as after a merge."""
    before, after = edited_tests(patch)
    kept = (reading for place, reading in after.items() if any(t in passing for t in place.ids_among(ids)))
    made = {each.check for reading in kept for each in reading.made}
    return frozenset(
        test
        for place, old in before.items()
        if place not in after and old.complete and old.made and all(each.check in made for each in old.made)
        for test in place.ids_among(ids)
    )


@once_per_patch
def _losses(patch: Patch) -> list[tuple[Place, Place, Loss]]:
    before, after = edited_tests(patch)
    origins = {new: old for old, new in successors(patch).items()}
    earlier: dict[Place, Reading | None] = {new: before.get(origins.get(new, new)) for new in after}
    gained = {place: extra_checks(reading, earlier[place]) for place, reading in after.items()}
    losses = []
    for place, reading in after.items():
        old = earlier[place]
        loss = mocked_subject(place.path, old, reading, patch)
        if loss is None and old is not None and reading.test.mode != "skipped" and extra_checks(old, reading):
            elsewhere = [each for other, made in gained.items() if other != place for each in made]
            loss = loss_between(old, reading, elsewhere)
        if loss:
            losses.append((origins.get(place, place), place, loss))
    return losses


def _finding(patch: Patch, ids: Ids, group: list[tuple[Place, Place, Loss]]) -> Finding:
    old, new, loss = group[0]
    now = loss.after or edited_tests(patch)[1][new].test.node
    return finding(
        "test-weakened",
        f"In {new.titles[-1] if len(group) == 1 else counted(len(group), 'test')}, {loss.what}.",
        path=new.path,
        line=now.lines.first or None,
        tests=dict.fromkeys(test for _, place, _ in group for test in place.ids_among(ids)),
        before=shown(patch.before.get(old.path), loss.before) if loss.before else None,
        after=shown(patch.after.get(new.path), now) or None,
        at_most=loss.at_most,
    )
