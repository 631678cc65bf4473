"""The part of the walker that binds names: assignments, imports, definitions and parameters."""

import ast
import itertools
import re
from collections.abc import Sequence

from patchseal.languages.python.symbolic.expressions import Expressions, unpassed
from patchseal.languages.python.symbolic.folding import elements, operate
from patchseal.languages.python.symbolic.scopes import MUTATORS, Class, Closure, Scope, mutated_names, named
from patchseal.languages.python.symbolic.terms import CONTAINERS, Term, arguments, const, is_op, make
from patchseal.languages.python.syntax import Function, parse

_GLOBAL = re.compile(rb"^[ \t]+global[ \t]+([\w, ]+)", re.MULTILINE)
_MODULE_FUEL = 60_000
_MAX_IMPORT_DEPTH = 6


class Bindings(Expressions):
    importing = 0

    def block(self, body: Sequence[ast.stmt]) -> str | None:
        raise NotImplementedError

    def on_store(self, owner: Term, key: Term, value: Term, node: ast.expr) -> None:
        """Sees each assignment to an attribute or an item."""

    def load(self, path: str) -> Scope:
        """The names of a module once it has been imported."""
        if path not in self.modules.loaded:
            scope = self.modules.loaded[path] = Scope(path)
            source = self.modules.files.get(path, b"")
            tree = parse(source) if self.importing < _MAX_IMPORT_DEPTH else None
            outer = self.guards, self.fuel
            self.guards, self.fuel, self.importing = [], _MODULE_FUEL, self.importing + 1
            scope.names["__name__"] = const(path.removesuffix(".py").replace("/", "."))
            with self.inside(scope):
                self.block(tree.body if tree else [])
            (self.guards, self.fuel), self.importing = outer, self.importing - 1
            rebound = set(re.findall(r"\w+", b" ".join(_GLOBAL.findall(source)).decode()))
            for name, term in scope.names.items():
                if name in rebound or (term.kind in ("dict", "set") and not term.parts):
                    scope.names[name] = make("state", name, [term])
        return self.modules.loaded[path]

    def member(self, module: str, name: str) -> Term:
        found = self.load(module).names.get(name)
        inner = None if found else self.modules.locate(name, module, level=1)
        return found or (make("module", inner) if inner else make("project", name))

    def assign(self, target: ast.expr, value: Term) -> None:
        if isinstance(target, ast.Name):
            self.scope.names[target.id] = value
        elif isinstance(target, ast.Starred):
            self.assign(target.value, value)
        elif isinstance(target, ast.Tuple | ast.List):
            known = elements(value)
            if known is None or len(known) != len(target.elts):
                whole = make("unknown", None, [value]) if known is not None else value
                known = [operate("getitem", whole, const(at)) for at in range(len(target.elts))]
            for inner, item in zip(target.elts, known, strict=True):
                self.assign(inner, item)
        elif isinstance(target, ast.Attribute | ast.Subscript):
            self._store(target, value)

    def _store(self, target: ast.Attribute | ast.Subscript, value: Term) -> None:
        owner = self.value(target.value)
        key = const(target.attr) if isinstance(target, ast.Attribute) else self.value(target.slice)
        self.on_store(owner, key, value, target)
        pair = make("pair", None, (key, value))
        if owner.kind == "instance" and isinstance(target, ast.Attribute):
            owner.label.attributes[target.attr] = value
        elif owner.kind == "dict" and key.literal and not self.guards:
            kept = [old for old in owner.parts if old.parts[0] != key]
            self._replace(target.value, make("dict", None, (*kept, pair)))
        else:
            self.changed(target.value, owner, pair)

    def changed(self, holder: ast.expr, owner: Term, step: Term) -> None:
        """Notes that `step` may have changed the object that `holder` names."""
        if owner.kind == "list" and step.kind == "call" and not self.guards and len(step.parts) == 2:
            method, (argument,) = step.parts[0].label, arguments(step) or step.parts[1:]
            added = [argument] if method == "append" else elements(argument) if method == "extend" else None
            if added is not None:
                return self._replace(holder, make("list", None, (*owner.parts, *added)))
        if owner.kind in CONTAINERS and step.kind == "call":
            if step.parts[0].label == "clear" and not self.guards:
                return self._replace(holder, make(owner.kind))
            if step.parts[0].label not in MUTATORS:
                return None
        if owner.kind not in ("project", "outside", "module", "class", "instance", "function", "const"):
            # The step names its owner again; leaving that out keeps a long history from doubling in size.
            brief = make("step", step.parts[0].label, step.parts[1:]) if step.kind == "call" else step
            self._replace(holder, make("after", None, (owner, brief, *self.guards[-1:])))
        return None

    def _replace(self, holder: ast.expr, value: Term) -> None:
        if isinstance(holder, ast.Name):
            self.scope.names[holder.id] = value
        elif isinstance(holder, ast.Attribute) and (owner := self.value(holder.value)).kind == "instance":
            owner.label.attributes[holder.attr] = value

    def share(self, code: ast.AST) -> None:
        """What `code` changes outside itself can no longer be taken for a constant."""
        for name in mutated_names(code):
            held = self.scope.find(name)
            if held and held.kind in ("const", "call", *CONTAINERS) and not held.touches_project:
                self.scope.names[name] = make("state", name, [unpassed(held)])

    def close_over(self, node: Function | ast.Lambda) -> Term:
        if self.scope.parent is not None:
            self.share(node)
        return make("function", Closure(node, self.scope))

    def define_class(self, node: ast.ClassDef) -> Term:
        outer = self.scope
        if outer.parent is not None:
            self.share(node)
        members = Scope(outer.path, outer)
        bases = [self.value(base) for base in node.bases]
        with self.inside(members):
            for statement in node.body:
                if isinstance(statement, Function):
                    members.names[statement.name] = make("function", Closure(statement, members))
                else:
                    self.block([statement])
        return make("class", Class(node.name, node.decorator_list, members, bases))

    def bind_parameters(self, closure: Closure, given: Sequence[Term]) -> dict[str, Term]:
        spec = closure.node.args
        positional = [*spec.posonlyargs, *spec.args]
        placed = itertools.takewhile(lambda term: term.kind != "keyword" and not is_op(term, "star"), given)
        by_place = [closure.owner, *placed] if closure.owner else list(placed)
        by_name = {term.label: term.parts[0] for term in given if term.kind == "keyword"}
        unsure = None in by_name or any(is_op(term, "star") for term in given)
        defaults = dict(zip(reversed(positional), reversed(spec.defaults), strict=False))
        defaults |= {name: node for name, node in zip(spec.kwonlyargs, spec.kw_defaults, strict=True) if node}
        places = dict(zip(positional, by_place, strict=False))
        bound = {}
        for parameter in (*positional, *spec.kwonlyargs):
            term = places.get(parameter) or by_name.pop(parameter.arg, None)
            if term is None and parameter in defaults and not unsure:
                with self.inside(closure.scope):
                    term = self.value(defaults[parameter])
            bound[parameter.arg] = term or make("argument", parameter.arg)
        if spec.vararg:
            rest = make("tuple", None, by_place[len(positional) :])
            bound[spec.vararg.arg] = make("argument", spec.vararg.arg) if unsure else rest
        if spec.kwarg:
            rest = make("dict", None, (make("pair", None, (const(k), v)) for k, v in by_name.items()))
            bound[spec.kwarg.arg] = make("argument", spec.kwarg.arg) if unsure else rest
        return bound

    def import_names(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            if isinstance(node, ast.Import):
                dotted = alias.name if alias.asname else alias.name.partition(".")[0]
                path = self.modules.locate(dotted, self.scope.path)
                self.scope.names[alias.asname or dotted] = make("module", path) if path else named(dotted)
            else:
                self._import_from(node, alias)

    def _import_from(self, node: ast.ImportFrom, alias: ast.alias) -> None:
        module = node.module or ""
        path = self.modules.locate(module, self.scope.path, node.level)
        if alias.name == "*":
            self.scope.names |= self.load(path).names if path else {}
            return
        if inner := self.modules.locate(f"{module}.{alias.name}", self.scope.path, node.level):
            term = make("module", inner)
        elif path:
            term = self.member(path, alias.name)
        else:
            term = make("project", alias.name) if node.level else named(f"{module}.{alias.name}")
        self.scope.names[alias.asname or alias.name] = term
