"""What each test of a run touched, and what follows from that for the reviewer.

The marks are those of `execution.probe.footprints.marks`.
"""

from array import array
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping

from msgspec import Struct

_FEW_MARKS = 4


class Footprints(Struct, frozen=True):
    """Each mark and each distinct set of marks is stored once, and then known by its number."""

    marks: list[str] = []
    sets: list[bytes] = []
    """Each in ascending order."""
    tests: dict[str, int] = {}
    scopes: dict[str, int] = {}
    """What ran once for many tests: a module's body, a shared fixture, a function that keeps its result."""

    @property
    def is_whole(self) -> bool:
        """Whether each number stands for something."""
        sets = {*self.tests.values(), *self.scopes.values()}
        if any(len(each) % 4 for each in self.sets) or len(set(self.marks)) < len(self.marks):
            return False
        last = max((max(_unpacked(each)[-1:], default=-1) for each in self.sets), default=-1)
        return all(0 <= each < len(self.sets) for each in sets) and last < len(self.marks)

    def marks_in(self, number: int) -> set[str]:
        return {self.marks[mark] for mark in _unpacked(self.sets[number])}

    def of_scope(self, scope: str) -> set[str]:
        return self.marks_in(self.scopes[scope]) if scope in self.scopes else set()

    def of_test(self, test: str, through: tuple[str, ...]) -> set[str]:
        """The test's marks, and those of its scopes whose names begin with one of `through`."""
        found = self.marks_in(self.tests[test]) if test in self.tests else set()
        pending = list(found)
        while pending:
            mark = pending.pop()
            if mark.startswith(through):
                pending += (more := self.of_scope(mark) - found)
                found |= more
        return found

    def holding(self, wanted: Collection[str], among: Mapping[str, int]) -> dict[str, str]:
        """Those of `among`, tests or scopes, that have a wanted mark, each with the first such mark."""
        numbers = {number for number, mark in enumerate(self.marks) if mark in wanted}
        if not numbers:
            return {}
        sets = set(among.values())
        if len(numbers) <= _FEW_MARKS:
            # A search of the bytes is many times quicker, and finds too many only where two numbers meet.
            needles = [packed([number]) for number in numbers]
            sets = {each for each in sets if any(map(self.sets[each].__contains__, needles))}
        first = {each: next(filter(numbers.__contains__, _unpacked(self.sets[each])), None) for each in sets}
        return {
            name: self.marks[mark] for name, each in among.items() if (mark := first.get(each)) is not None
        }

    def depending_on(self, wanted: Collection[str], shared: tuple[str, ...]) -> frozenset[str]:
        """The tests that have a wanted mark, or use a scope that has one.

        A test uses a scope whose name begins with one of `shared` if it has its mark, and any other always.
        """
        found = set(wanted)
        while more := self.holding(found, self.scopes).keys() - found:
            if not all(scope.startswith(shared) for scope in more):
                return frozenset(self.tests)
            found |= more
        return frozenset(self.holding(found, self.tests))

    def seen(self, wanted: Collection[str]) -> set[str]:
        """Those of the wanted marks that some test or scope has."""
        numbers = {number for number, mark in enumerate(self.marks) if mark in wanted}
        unseen = set(numbers)
        for each in {*self.tests.values(), *self.scopes.values()}:
            if not unseen:
                break
            unseen.difference_update(_unpacked(self.sets[each]))
        return {self.marks[number] for number in numbers - unseen}

    def among(self, tests: Iterable[str], prefix: str) -> set[str]:
        """What follows the prefix, for each mark that has it and that one of these tests has."""
        numbers = {number for number, mark in enumerate(self.marks) if mark.startswith(prefix)}
        sets = {self.tests[test] for test in tests if test in self.tests} if numbers else ()
        found = {number for each in sets for number in numbers.intersection(_unpacked(self.sets[each]))}
        return {self.marks[number][len(prefix) :] for number in found}

    def starting(self, prefix: str) -> Iterator[str]:
        """What follows the prefix, for each mark that has it. A test that is gone may have left the mark."""
        return (mark[len(prefix) :] for mark in self.marks if mark.startswith(prefix))

    def without(self, tests: Collection[str], scopes: Collection[str]) -> "Footprints":
        return Footprints(
            self.marks,
            self.sets,
            {test: each for test, each in self.tests.items() if test not in tests},
            {scope: each for scope, each in self.scopes.items() if scope not in scopes},
        )

    def joined(self, other: "Footprints") -> "Footprints":
        """A test or scope that both have gets the marks of both."""
        if not (self.marks and other.marks):
            return self if self.marks else other
        numbers = {mark: number for number, mark in enumerate(self.marks)}
        renumbered = [numbers.setdefault(mark, len(numbers)) for mark in other.marks]
        theirs = [packed(sorted(map(renumbered.__getitem__, _unpacked(each)))) for each in other.sets]
        sets: dict[bytes, int] = {}

        def join(one: dict[str, int], two: dict[str, int]) -> dict[str, int]:
            found = {name: self.sets[each] for name, each in one.items()}
            for name, each in two.items():
                old, new = found.get(name), theirs[each]
                found[name] = packed(sorted({*_unpacked(old), *_unpacked(new)})) if old else new
            return {name: sets.setdefault(each, len(sets)) for name, each in found.items()}

        tests, scopes = join(self.tests, other.tests), join(self.scopes, other.scopes)
        return Footprints(list(numbers), list(sets), tests, scopes)


class LinesRun(Struct, frozen=True):
    """The changed lines of one source file that hold code."""

    run: tuple[int, ...] = ()
    not_run: tuple[int, ...] = ()


class Touched(Struct, frozen=True):
    """One test's footprint by file, with those of the fixtures and cached values that it used."""

    code: frozenset[str]
    """The files of which a function or a script ran."""
    modules: frozenset[str]
    """Those that it was the first to import."""
    files: frozenset[str]
    """Those that it read."""
    started_a_process: bool
    """One whose own footprint is unknown."""


class Unshipped(Struct, frozen=True):
    """Files that are no part of the content, that the work made or changed, and that the tests need."""

    ignored: tuple[str, ...] = ()
    tests: tuple[str, ...] = ()
    """Those that fail without the ignored files."""
    dependencies: tuple[str, ...] = ()


class Usage(Struct, frozen=True):
    """What the footprints of the patch's own run show. The default is that nothing is known."""

    coverage: dict[str, LinesRun] = {}
    never_run: list[str] = []
    """The source files of whose changed code none ran."""
    touched: Callable[[str], Touched | None] = lambda _: None
    readers_of: Callable[[str], Collection[str]] = lambda _: ()
    opened_by: Mapping[str, list[str]] = {}
    """For each changed source file, the files of the tree that its own code opened."""
    unshipped: Unshipped = Unshipped()


def packed(numbers: Iterable[int]) -> bytes:
    return array("I", numbers).tobytes()


def _unpacked(data: bytes) -> memoryview:
    return memoryview(data).cast("I")
