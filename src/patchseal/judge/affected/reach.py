"""How far an edit to Python code reaches: the functions that may now behave otherwise.

A function is reached if its text changed, or if it mentions a name whose value may have changed. Such names
spread through the statements that run at import, from module to module, until no more are found.
"""

import ast
import enum
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable

from patchseal.execution.probe.footprints import marks
from patchseal.judge.affected.edits import ImportTimeEdit
from patchseal.judge.affected.effects import affects_other_files, has_effects, has_effects_on_import
from patchseal.judge.affected.mentions import ANY_MODULE_LATER, ANY_NAMESPACE
from patchseal.judge.affected.outline import Outline, Statement, delegates, yields
from patchseal.judge.affected.own_tests import concerned_by, concerned_by_function
from patchseal.judge.affected.sources import ReachesEverything, Sources, functions_holding
from patchseal.model.footprints import Footprints
from patchseal.model.paths import stem_of

_READS_DOCSTRINGS = ("__doc__", "getdoc", "doctest", "pydoc")
_READS_SIGNATURES = ("signature", "getfullargspec", "__defaults__", "__kwdefaults__")
_ASKS_FOR_A_GENERATOR = ("isgeneratorfunction", "isasyncgenfunction")


class Depth(enum.IntEnum):
    """The most that has changed of anything with some name."""

    DOCSTRING = 1
    SIGNATURE = 2
    VALUE = 3


_DEPTHS = {"docstring": Depth.DOCSTRING, "signature": Depth.SIGNATURE}


class Reach:
    def __init__(
        self,
        sources: Sources,
        footprints: Footprints,
        is_test: Callable[[str], bool],
        has_examples: Callable[[str], bool],
    ):
        self._sources = sources
        self._footprints = footprints
        self._has_examples = has_examples
        # Libraries may read any variable of these, as Django reads its settings.
        self._handed_on = set(footprints.starting(marks.HANDED_ON))
        self._ran: dict[str, set[str]] = defaultdict(set)
        for path, _, name in (each.rpartition(":") for each in footprints.starting(marks.FUNCTION)):
            self._ran[path].add(name)
        self._is_test = is_test
        self.changed: dict[str, str] = {}
        """Each mark that may mean something else now, with the reason."""
        self.through_state: dict[str, str] = {}
        """The same for functions that read what changed code leaves behind, which no import can have seen."""
        self.inspecting: dict[str, str] = {}
        """The same for functions that may look at a changed docstring or signature, and do as before."""
        self.test_files: dict[str, str] = {}
        """Files that may yield other tests than before."""
        self.named_tests: dict[str, dict[str, str]] = defaultdict(dict)
        """Files that may do so only under these names of tests and classes."""
        self.to_compile: set[str] = set()
        """Modules that still load if they compile."""
        self.to_load: set[str] = set()
        """Modules whose import may fail now."""
        self.to_load_everywhere: set[str] = set()
        """Those of them that may load in one process and not in another."""
        self._variables: dict[str, dict[str, str]] = defaultdict(dict)
        self._everywhere: dict[str, str] = {}
        self._kept: set[str] = set()
        self._inspected: set[str] = set()
        self._done: dict[Statement, Depth] = {}
        self._unsearched: dict[str, str] = {}
        self._earlier: dict[str, Outline] = {}
        self._depths: dict[str, Depth] = {}

    def add_edit(self, path: str, before: bytes) -> None:
        old, new = self._sources.outlines_of_edit(path, before)
        self._earlier[path] = old
        self.to_compile.add(path)
        for name in sorted({*old.functions, *new.functions}):
            if old.text_of(name) != new.text_of(name) and old.body_key(name) != new.body_key(name):
                why = f"{name} changed in {path}"
                # A decorator may treat a generator otherwise.
                if yields(old.functions.get(name, ())) != yields(new.functions.get(name, ())):
                    self.to_load.add(path)
                    self._add_inspectors(_ASKS_FOR_A_GENERATOR, why)
                if self._is_test(path):
                    self._test_function_changed(old, new, name, why)
                self._function_changed(new, name, why)
                self.add_state(old, name, why)
                if delegates(old.functions.get(name, ())):
                    self._refuse_call_at_import(name, why)
        self._check_imports(path, edit := ImportTimeEdit.between(old, new))
        for statement in edit.statements:
            what = ", ".join(statement.members or statement.binds) or "a statement"
            self._statement_changed(new, statement, f"{what} changed in {path}", is_edited=True)
        # Other modules may count on `import package.module` to have loaded it.
        for name in sorted(old.submodules - new.submodules):
            self._depths[name] = Depth.VALUE
            self._name_changed(f".{name}", f"{path} no longer imports {name}")
        if ast.get_docstring(old.module, clean=False) != ast.get_docstring(new.module, clean=False):
            for statement in (each for each in new.statements if "__doc__" in new.mentions_in(each)):
                self._statement_changed(new, statement, f"the docstring of {path} changed", is_edited=False)

    def add_test_file(self, outline: Outline, why: str) -> None:
        """For one that is new or gone as a whole."""
        is_new = outline.path in self._sources.files
        added, dropped = (outline.imports, set[str]()) if is_new else (set[str](), outline.imports)
        self._check_imports_of_tests(outline.path, added, dropped)
        for statement in outline.statements:
            self._refuse_effect_on_other_files(outline, statement, why)
            if statement.bases:
                self._name_changed(".__subclasses__", why)
        for function in outline.functions if is_new else ():
            self.add_state(outline, function, why)

    def add_module(self, path: str, why: str) -> None:
        """Any value that the module computes at import may differ."""
        outline = self._sources.outline(path)
        self.test_files.setdefault(path, why)
        for statement in outline.statements:
            if statement.has_effects and not statement.imports and statement.part != "docstring":
                self._statement_changed(outline, statement, why, is_edited=False)

    def add_state(self, outline: Outline, function: str, why: str, *, is_direct: bool = True) -> None:
        """Tests may find other values than before where the function leaves some.

        Unless `is_direct`, it uses no changed code, and only reads what such code may have filled in. Objects
        seldom outlive a test, and to follow a name through a second one would reach most of a project.
        """
        kept = outline.kept_by(function)
        everywhere = kept.lasting | kept.given if is_direct else kept.lasting
        self._add_readers(everywhere, why, self.through_state, self._kept)
        for name in sorted(kept.names - self._kept):
            self._add_readers_in(outline.path, name, why, self.through_state)

    def spread(self) -> None:
        """Follows the changed names to the code that mentions them."""
        while self._unsearched:
            words, self._unsearched = self._unsearched, {}
            for path in self._sources.holding(words):
                named = [
                    word for word in words if not word.startswith("&") and self._sources.holds(path, [word])
                ]
                if named:
                    self._reach_whole_file(path, words[named[0]], self.changed)
                if path.endswith(".py"):
                    self._spread_in(self._sources.outline(path), words)

    def _test_function_changed(self, old: Outline, new: Outline, name: str, why: str) -> None:
        """It may now change, in ways that no rule follows, a value that the file's other tests share."""
        self.named_tests[new.path].setdefault(concerned_by_function(name, (old, new)), why)
        shared = old.variables_in(name) | new.variables_in(name)
        for function in self._functions_mentioning(new.path, shared, shared):
            self.through_state.setdefault(f"{marks.FUNCTION}{new.path}:{function}", why)

    def _refuse_call_at_import(self, function: str, why: str) -> None:
        """A generator that is made at import is shared by all tests."""
        name = function.rpartition(".")[2]
        for outline in (
            self._sources.outline(path) for path in self._sources.holding([name]) if path.endswith(".py")
        ):
            calls = (each for each in outline.statements if each.has_effects and not each.is_definition)
            if any(not outline.mentions_in(each).isdisjoint((name, f".{name}")) for each in calls):
                raise ReachesEverything(f"{why}, and {outline.path} may call it at import")

    def _check_imports(self, path: str, edit: ImportTimeEdit) -> None:
        if self._is_test(path):
            self._check_imports_of_tests(path, edit.added_imports, edit.dropped_imports)
        else:
            moved = {name for each in edit.reordered for name in each.imports}
            self._refuse_effects_of_import(path, edit.added_imports | edit.dropped_imports | moved)
            self.to_load.update([path] if edit.reordered else ())

    def _check_imports_of_tests(self, path: str, added: set[str], dropped: set[str]) -> None:
        """The import in a test module matters only if it is what loads the other module."""
        footprint = self._footprints.of_scope(marks.MODULE + path)
        loaded_by_it = {stem_of(mark[2:]) for mark in footprint if mark.startswith(marks.MODULE)}
        self._refuse_effects_of_import(path, added, loaded=set(map(stem_of, self._sources.loaded)))
        self._refuse_effects_of_import(path, dropped & loaded_by_it)

    def _refuse_effects_of_import(self, path: str, stems: set[str], loaded: Collection[str] = ()) -> None:
        if has_effects_on_import(self._sources, stems, loaded):
            raise ReachesEverything(f"{path} imports other modules, which do more than define names")

    def _refuse_effect_on_other_files(self, outline: Outline, statement: Statement, why: str) -> None:
        if affects_other_files(self._sources, outline, statement):
            raise ReachesEverything(f"{why}, and what it does at import may affect any test")

    def _spread_in(self, outline: Outline, words: Collection[str]) -> None:
        path = outline.path
        for statement in outline.statements:
            if statement.source is not None:
                self._spread_through_import(outline, statement)
        changed = {**self._everywhere, **self._variables[path]}
        at_import = changed.keys() - {ANY_MODULE_LATER}
        for statement in outline.statements:
            if (statement.source is None or statement.guards) and (
                met := outline.mentions_in(statement) & at_import
            ):
                is_plain = self._are_reworded(met) and met.isdisjoint(outline.computes_with(statement))
                depth = Depth.DOCSTRING if is_plain else Depth.VALUE if statement.source else None
                self._statement_changed(outline, statement, changed[min(met)], is_edited=False, depth=depth)
        for name, met in self._functions_mentioning(path, words, changed.keys()).items():
            if met == {ANY_MODULE_LATER}:
                self.through_state.setdefault(f"{marks.FUNCTION}{path}:{name}", changed[ANY_MODULE_LATER])
            elif self._only_calls_reworded(outline.mentions_of(name), met):
                self.inspecting.setdefault(f"{marks.FUNCTION}{path}:{name}", changed[min(met)])
            else:
                self._function_changed(outline, name, changed[min(met)])

    def _only_calls_reworded(self, mentions: set[str], met: set[str]) -> bool:
        names = {each.removeprefix(".") for each in met}
        inspects = not mentions.isdisjoint((".__doc__", *(f"&{name}" for name in names)))
        return not inspects and self._are_reworded(met)

    def _are_reworded(self, mentions: Iterable[str]) -> bool:
        return all(self._depths.get(each.removeprefix(".")) == Depth.DOCSTRING for each in mentions)

    def _spread_through_import(self, outline: Outline, statement: Statement) -> None:
        """`from source import name` takes a changed name only from a module in which something changed."""
        homes = list(filter(self._variables.get, self._sources.by_stem.get(statement.source or "", ())))
        if not homes:
            return
        if statement.binds == ("*",):
            for path in homes:
                for name, why in list(self._variables[path].items()):
                    if self._is_exported(path, name):
                        self._variable_changed(outline, name, why)
        elif (name := f".{statement.imports[-1]}") in self._everywhere:
            depth = self._depths.get(name[1:], Depth.VALUE)
            self._statement_changed(outline, statement, self._everywhere[name], is_edited=False, depth=depth)

    def _is_exported(self, path: str, name: str) -> bool:
        sides = filter(None, (self._sources.outline(path), self._earlier.get(path)))
        if name == "__all__":
            raise ReachesEverything(f"{self._variables[path][name]}, which decides what a `*` imports")
        return any(side.may_export(name) for side in sides)

    def _statement_changed(
        self, outline: Outline, statement: Statement, why: str, *, is_edited: bool, depth: Depth | None = None
    ) -> None:
        depth = depth or _DEPTHS.get(statement.part, Depth.VALUE)
        # It is followed again if more turns out to have changed.
        if self._done.get(statement, 0) >= depth:
            return
        self._done[statement] = depth
        path = outline.path
        self.to_load.add(path)
        self.to_load_everywhere.update(
            [path] if statement.guards or (is_edited and statement.imports) else ()
        )
        if self._is_test(path):
            self._statement_of_tests_changed(outline, statement, why, is_edited=is_edited)
        elif has_effects(self._sources, outline, statement) or (is_edited and statement.binds == ("*",)):
            raise ReachesEverything(f"{why}, and {path} may do anything with that at import")
        elif is_edited and self._is_new_or_gone(outline, statement.about):
            pass  # Whoever could inspect it is reached by its name.
        elif statement.part == "docstring":
            self._docstring_changed(path, why)
        elif statement.part == "annotations" and is_edited:
            self._add_inspectors(("__annotations__", "get_type_hints", "signature"), why)
        elif statement.part == "signature" and is_edited:
            self._add_inspectors(_READS_SIGNATURES, why)
        if statement.part != "annotations":
            self._bindings_changed(outline, statement, why, depth)

    def _is_new_or_gone(self, outline: Outline, function: str) -> bool:
        return (function in outline.functions) != (function in self._earlier[outline.path].functions)

    def _statement_of_tests_changed(
        self, outline: Outline, statement: Statement, why: str, *, is_edited: bool
    ) -> None:
        sides = list(filter(None, (outline, self._earlier.get(outline.path))))
        for side in sides if is_edited else ():
            self._refuse_effect_on_other_files(side, statement, why)
        names = concerned_by(statement, sides, has_effects=has_effects(self._sources, outline, statement))
        if names is None:
            self.test_files.setdefault(outline.path, why)
        for name in names or ():
            self.named_tests[outline.path].setdefault(name, why)

    def _docstring_changed(self, path: str, why: str) -> None:
        self._add_inspectors(_READS_DOCSTRINGS, why)
        # A decorator may have put the text aside.
        for mark in sorted(self._footprints.of_scope(marks.MODULE + path) & self.inspecting.keys()):
            holder, _, name = mark[2:].rpartition(":")
            if mark.startswith(marks.FUNCTION) and holder in self._sources.files:
                kept = self._sources.outline(holder).kept_by(name)
                self._add_inspectors((each for each in kept.names if each[:2] != "__"), why)

    def _add_inspectors(self, names: Iterable[str], why: str) -> None:
        self._add_readers(names, why, self.inspecting, self._inspected)

    def _add_readers(self, names: Iterable[str], why: str, into: dict[str, str], done: set[str]) -> None:
        for name in sorted(set(names) - done - {""}):
            done.add(name)
            for path in self._sources.holding([name]):
                self._reach_whole_file(path, why, into)
                self._add_readers_in(path, name, why, into)

    def _add_readers_in(self, path: str, name: str, why: str, into: dict[str, str]) -> None:
        for function in self._functions_mentioning(path, [name], {name, f".{name}"}):
            into.setdefault(f"{marks.FUNCTION}{path}:{function}", why)

    def _bindings_changed(self, outline: Outline, statement: Statement, why: str, depth: Depth) -> None:
        path = outline.path
        for name in {*statement.binds, *statement.members} - {"__doc__"}:
            # Nobody calls a class to run one of its special methods.
            is_own = depth != Depth.SIGNATURE or not statement.about or statement.about.endswith(name)
            if (found := depth if is_own else Depth.VALUE) > self._depths.get(name, 0):
                self._depths[name] = found
                self._unsearched.setdefault(name, why)
        for name in statement.binds:
            self._variable_changed(outline, name, why, is_definition=statement.is_definition)
        # A module of the project becomes an attribute of its package.
        for name in self._sources.by_stem.keys() & statement.imports if statement.source is None else ():
            self._depths[name] = Depth.VALUE
            self._name_changed(f".{name}", why)
        for name in set(statement.members) - {"__doc__"}:
            self._name_changed(f".{name}", why)
        is_a_test = self._is_test(path) and statement.about.rpartition(".")[2].startswith("test")
        reached = self.inspecting if depth == Depth.DOCSTRING else self.changed
        for name in _covered(outline.functions, statement.about if is_a_test else statement.functions):
            reached.setdefault(f"{marks.FUNCTION}{path}:{name}", why)
        if statement.bases:
            self._name_changed(".__subclasses__", why)

    def _function_changed(self, outline: Outline, name: str, why: str) -> None:
        self.changed.setdefault(f"{marks.FUNCTION}{outline.path}:{name}", why)
        self.add_state(outline, name, why)

    def _variable_changed(
        self, outline: Outline, name: str, why: str, *, is_definition: bool = False
    ) -> None:
        if outline.path in self._handed_on and not is_definition and not self._is_test(outline.path):
            raise ReachesEverything(f"{why}, and a library may read the variables of {outline.path}")
        self._name_changed(f".{name}", why)
        # Whoever finds a function without naming it must call or inspect it, and is reached by that.
        if self._depths.get(name, Depth.VALUE) == Depth.VALUE:
            for mention in (f"&{outline.stem}", *(() if self._is_test(outline.path) else ANY_NAMESPACE)):
                self._name_changed(mention, why)
        if name in self._variables[outline.path]:
            return
        self._variables[outline.path][name] = why
        self.to_load.add(outline.path)
        # The name may have been searched for already, before this module was known to pass it on.
        self._unsearched.setdefault(name, why)
        self._unsearched.setdefault(f"&from {outline.stem}", why)
        if name in ("__getattr__", "__path__"):
            raise ReachesEverything(f"{why}, which can answer to any name")

    def _name_changed(self, mention: str, why: str) -> None:
        if mention not in self._everywhere:
            self._everywhere[mention] = why
            self._unsearched.setdefault(mention.removeprefix("."), why)

    def _reach_whole_file(self, path: str, why: str, into: dict[str, str]) -> None:
        """For code that leaves no marks of its own: a script, or the examples in a text."""
        into.setdefault(marks.SCRIPT + path, why)
        if not path.endswith(".py") or self._has_examples(path):
            self.test_files.setdefault(path, why)

    def _functions_mentioning(
        self, path: str, words: Collection[str], changed: Collection[str]
    ) -> dict[str, set[str]]:
        """Only those that ran count. Another can begin to only below one that is reached."""
        if not self._ran.get(path):
            return {}
        outline = self._sources.outline(path)
        ran = filter(self._ran[path].__contains__, outline.functions)
        return {
            name: met
            for name in functions_holding(outline, ran, words)
            if (met := outline.mentions_of(name).intersection(changed))
        }


def _covered(functions: Iterable[str], name: str | None) -> list[str]:
    return [
        each for each in functions if name and (each == name or (name[-1] == "." and each.startswith(name)))
    ]
