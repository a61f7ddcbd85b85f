"""The names that a module's or a class's body binds."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from .definitions import Binding, Class, Function, Import, Variable, last_name
from .skeleton import FunctionNode

if TYPE_CHECKING:
    from .module import Module

_END = 1 << 60


class _Entry(NamedTuple):
    line: int
    # None where the name is deleted.
    binding: Binding | None
    # Whether it always runs, and so replaces what came before.
    certain: bool


class Scope:
    def __init__(
        self, body: Sequence[ast.stmt], module: Module, owner: Class | None = None
    ) -> None:
        self._module = module
        self._owner = owner
        self._entries: dict[str, list[_Entry]] = {}
        # What only a type checker sees: `if TYPE_CHECKING:`, and a module's bare annotations.
        self.declared: dict[str, list[Binding]] = {}
        self.star_imports: list[str] = []
        self.functions: list[Function] = []
        # Annotated names in order, which is a dataclass's order of fields.
        self.annotated: dict[str, Variable] = {}
        self._block(body, certain=True, runs=True)

    def __iter__(self) -> Iterator[str]:
        return (name for name in self._entries if self.get(name))

    def get(self, name: str, before: int = _END) -> list[Binding]:
        """What `name` may be bound to just above line `before`."""
        found: list[Binding] = []
        for line, binding, certain in self._entries.get(name, ()):
            if line >= before:
                break
            if certain:
                found = []
            if binding is not None:
                found.append(binding)
        return found

    def is_certain(self, name: str) -> bool:
        """Whether `name` is bound whichever way the body's branches go."""
        certain = [entry.binding for entry in self._entries.get(name, ()) if entry.certain]
        return bool(certain) and certain[-1] is not None

    def _block(self, body: Iterable[ast.stmt], *, certain: bool, runs: bool) -> None:
        for node in body:
            for name, binding in self._bound_by(node, runs):
                bare = isinstance(node, ast.AnnAssign) and not node.value and not self._owner
                if runs and not bare:
                    self._entries.setdefault(name, []).append(_Entry(node.lineno, binding, certain))
                elif binding is not None:
                    self.declared.setdefault(name, []).append(binding)
            if isinstance(node, ast.If):
                self._branches(node, certain, runs)
            elif not isinstance(node, FunctionNode | ast.ClassDef):
                for block in _blocks(node):
                    self._block(block, certain=False, runs=runs)

    def _branches(self, node: ast.If, certain: bool, runs: bool) -> None:
        test, taken, other = node.test, node.body, node.orelse
        if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
            test, taken, other = test.operand, other, taken
        if last_name(test) == "TYPE_CHECKING":
            self._block(taken, certain=False, runs=False)
            self._block(other, certain=certain, runs=runs)
        elif not _is_main_test(node.test):
            self._block([*node.body, *node.orelse], certain=False, runs=runs)

    def _bound_by(self, node: ast.stmt, runs: bool) -> Iterator[tuple[str, Binding | None]]:
        module, owner = self._module, self._owner
        if isinstance(node, FunctionNode):
            function = Function(node, module, owner)
            if runs:
                self.functions.append(function)
            if function.decorators.isdisjoint(("setter", "deleter")):
                yield node.name, function
        elif isinstance(node, ast.ClassDef):
            yield node.name, Class(node, module, owner)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            for name, imported in imports(node, module):
                if name != "*":
                    yield name, imported
                elif runs:
                    self.star_imports.append(imported.module)
        elif isinstance(node, ast.AnnAssign):
            if isinstance(node.target, ast.Name):
                name = node.target.id
                variable = Variable(name, node.lineno, module, owner, node.annotation, node.value)
                if runs:
                    self.annotated[name] = variable
                yield name, variable
        elif isinstance(node, ast.Delete):
            yield from ((name, None) for target in node.targets for name in _names(target))
        else:
            for target, value in _assignments(node):
                whole = value if isinstance(target, ast.Name) else None
                for name in _names(target):
                    yield name, Variable(name, node.lineno, module, owner, None, whole)
                if owner and value and last_name(target) == "__slots__":
                    for slot in strings_in(value):
                        yield slot, Variable(slot, node.lineno, module, owner)


def imports(node: ast.Import | ast.ImportFrom, module: Module) -> Iterator[tuple[str, Import]]:
    for alias in node.names:
        if isinstance(node, ast.ImportFrom):
            source = module.absolute(node.module or "", node.level)
            yield alias.asname or alias.name, Import(source, alias.name)
        elif alias.asname:
            yield alias.asname, Import(alias.name, None)
        else:
            package = alias.name.partition(".")[0]
            yield package, Import(package, None)


def strings_in(node: ast.AST) -> list[str]:
    constants = (child.value for child in ast.walk(node) if isinstance(child, ast.Constant))
    return [value for value in constants if isinstance(value, str)]


def _assignments(node: ast.stmt) -> Iterator[tuple[ast.expr, ast.expr | None]]:
    if isinstance(node, ast.Assign):
        yield from ((target, node.value) for target in node.targets)
    elif isinstance(node, ast.For):
        yield node.target, None
    elif isinstance(node, ast.With):
        yield from ((item.optional_vars, None) for item in node.items if item.optional_vars)
    elif type(node).__name__ == "TypeAlias":  # `type X = ...`, from Python 3.12
        yield vars(node)["name"], vars(node)["value"]


def _names(target: ast.expr) -> Iterator[str]:
    if isinstance(target, ast.Name):
        yield target.id
    elif isinstance(target, ast.Starred):
        yield from _names(target.value)
    elif isinstance(target, ast.Tuple | ast.List):
        for element in target.elts:
            yield from _names(element)


def _blocks(node: ast.stmt) -> Iterator[list[ast.stmt]]:
    fields = vars(node)
    if "body" in fields or "cases" in fields:
        yield fields.get("body", [])
        yield from (part.body for part in fields.get("handlers") or fields.get("cases", ()))
        yield fields.get("orelse", [])
        yield fields.get("finalbody", [])


def _is_main_test(test: ast.expr) -> bool:
    return (
        isinstance(test, ast.Compare)
        and isinstance(test.ops[0], ast.Eq)
        and last_name(test.left) == "__name__"
        and strings_in(test) == ["__main__"]
    )
