"""Which variable each name in a file stands for, by Python's rules of scope."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_SCOPES = (*FUNCTIONS, ast.Lambda, ast.ClassDef, *_COMPREHENSIONS)
_SIGNS = (ast.expr_context, ast.operator, ast.boolop, ast.unaryop, ast.cmpop)
# With this many arguments, each of these built-ins sees the caller's variables.
_INSPECTORS = {"globals": 0, "locals": 0, "vars": 0, "dir": 0, "eval": 1, "exec": 1}


class Variable(NamedTuple):
    # A module, class, function or comprehension.
    scope: ast.AST
    name: str


class Scopes:
    def __init__(self, tree: ast.Module) -> None:
        self.tree = tree
        self.parent: dict[ast.AST, ast.AST] = {}
        # The scope in which each node is evaluated.
        self.scope_of: dict[ast.AST, ast.AST] = {}
        self.star_imports: list[ast.ImportFrom] = []
        self._declared: dict[Variable, ast.AST] = {}
        self._bound: dict[Variable, list[ast.AST]] = defaultdict(list)
        self._names: dict[str, list[ast.Name]] = defaultdict(list)
        self._walk()
        self._bindings: dict[Variable, list[ast.AST]] = defaultdict(list)
        for (scope, name), nodes in self._bound.items():
            self._bindings[self.lookup(scope, name)] += nodes

    def variable(self, name: ast.Name) -> Variable:
        return self.lookup(self.scope_of[name], name.id)

    def lookup(self, scope: ast.AST, name: str) -> Variable:
        """A built-in, or a name that nothing binds, counts as the module's."""
        start = scope
        while scope is not self.tree:
            variable = Variable(scope, name)
            if scope is start or not isinstance(scope, ast.ClassDef):
                if isinstance(self._declared.get(variable), ast.Global):
                    break
                if variable in self._bound and variable not in self._declared:
                    return variable
            scope = self.scope_of[scope]
        return Variable(self.tree, name)

    def bindings(self, variable: Variable) -> list[ast.AST]:
        """All that assigns, defines, imports or deletes it, also from an inner scope."""
        return self._bindings.get(variable, [])

    def own_bindings(self) -> Iterator[tuple[Variable, list[ast.AST]]]:
        """Each variable, with the bindings that make it belong to its scope."""
        return ((v, nodes) for v, nodes in self._bound.items() if v not in self._declared)

    def spellings(self, name: str) -> list[ast.Name]:
        return self._names.get(name, [])

    def uses(self, variable: Variable) -> list[ast.Name]:
        """Where it may be needed. A class reads the module's variable until it has its own."""
        return [
            name
            for name in self.spellings(variable.name)
            if not isinstance(name.ctx, ast.Store) or isinstance(self.parent[name], ast.AugAssign)
            if (scope := self.variable(name).scope) is variable.scope
            or (isinstance(scope, ast.ClassDef) and variable.scope is self.tree)
        ]

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node is not self.tree:
            node = self.parent[node]
            yield node

    def is_inspected(self, scope: ast.AST) -> bool:
        """Whether code can reach its variables without naming them, as with `locals()`."""
        for inspector, count in _INSPECTORS.items():
            for name in self.spellings(inspector):
                call = self.parent[name]
                if isinstance(call, ast.Call) and call.func is name and len(call.args) == count:
                    if scope is self.tree and inspector in {"globals", "eval", "exec"}:
                        return True
                    if scope is self.scope_of[name] and inspector != "globals":
                        return True
        # As in `sys.modules[__name__]`.
        owners = (self.parent[name] for name in self.spellings("__name__"))
        return scope is self.tree and any(isinstance(owner, ast.Subscript) for owner in owners)

    def _walk(self) -> None:
        pending: list[ast.AST] = [self.tree]
        while pending:
            parent = pending.pop()
            for node in ast.iter_child_nodes(parent):
                if not isinstance(node, _SIGNS):
                    self.parent[node] = parent
                    self.scope_of[node] = scope = self._scope_for(node, parent)
                    self._note(node, scope)
                    pending.append(node)

    def _scope_for(self, node: ast.AST, parent: ast.AST) -> ast.AST:
        if parent is self.tree or isinstance(parent, _COMPREHENSIONS):
            return parent
        scope = self.scope_of[parent]
        if isinstance(parent, _SCOPES):
            is_body = isinstance(node, ast.stmt) or node is getattr(parent, "body", None)
            return parent if is_body or node in getattr(parent, "type_params", ()) else scope
        if isinstance(scope, _COMPREHENSIONS):
            if node is scope.generators[0].iter:
                return self.scope_of[scope]
            if isinstance(parent, ast.NamedExpr) and node is parent.target:
                while isinstance(scope, _COMPREHENSIONS):
                    scope = self.scope_of[scope]
        return scope

    def _note(self, node: ast.AST, scope: ast.AST) -> None:
        if isinstance(node, ast.Name):
            self._names[node.id].append(node)
            if not isinstance(node.ctx, ast.Load):
                self._bound[Variable(scope, node.id)].append(node)
        elif isinstance(node, ast.arg):
            self._bound[Variable(self.parent[self.parent[node]], node.arg)].append(node)
        elif isinstance(node, ast.alias):
            statement = self.parent[node]
            if node.name == "*" and isinstance(statement, ast.ImportFrom):
                self.star_imports.append(statement)
            else:
                self._bound[Variable(scope, bound_name(node))].append(node)
        elif isinstance(node, (ast.Global, ast.Nonlocal)):
            if scope is not self.tree:
                self._declared.update({Variable(scope, name): node for name in node.names})
        # A function, a class, `except ... as`, a pattern or a type parameter.
        elif isinstance(name := getattr(node, "name", None) or getattr(node, "rest", None), str):
            self._bound[Variable(scope, name)].append(node)


def bound_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]
