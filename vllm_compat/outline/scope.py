"""The names that a module's or a class's body binds."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from .definitions import Binding, Class, Function, Import, Variable
from .skeleton import FUNCTION_NODES
from .syntax import assignments, last_name, strings_in

if TYPE_CHECKING:
    from .module import Module

END = 1 << 60
_NO_BRANCHES = {*FUNCTION_NODES, ast.ClassDef, ast.Assign, ast.AnnAssign, ast.Expr, ast.ImportFrom}

# A statement that chooses, and the index of the block that must run: for `if`, 0 is its body
# and 1 its else; for `try`, 0 is its body and else, and handlers count from 1.
Condition = tuple[ast.stmt, int]
Judge = Callable[[Condition], bool | None]
# A line, what it binds (None where it deletes the name), and the conditions that it stands under.
_Entry = tuple[int, Binding | None, tuple[Condition, ...]]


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
        self.classes: list[Class] = []
        # Annotated names in order, which is a dataclass's order of fields.
        self.annotated: dict[str, Variable] = {}
        self._block(body, (), runs=True)

    def __iter__(self) -> Iterator[str]:
        return (name for name in self._entries if self.get(name))

    def __contains__(self, name: str) -> bool:
        return name in self._entries

    def get(self, name: str, before: int = END, judge: Judge | None = None) -> list[Binding]:
        """What `name` may be bound to just above line `before`.

        `judge` says whether a condition holds. It returns None where it cannot tell.
        """
        found: list[Binding] = []
        for line, binding, conditions in self._entries.get(name, ()):
            if line >= before:
                break
            verdict = _all_hold(conditions, judge) if conditions else True
            if verdict:
                found = []
            if binding is not None and verdict is not False:
                found.append(binding)
        return found

    def is_certain(self, name: str) -> bool:
        """Whether `name` is bound whichever way the body's branches go."""
        certain = [bound for _, bound, conditions in self._entries.get(name, ()) if not conditions]
        return bool(certain) and certain[-1] is not None

    def _block(
        self, body: Iterable[ast.stmt], conditions: tuple[Condition, ...], *, runs: bool
    ) -> None:
        for node in body:
            is_bare = type(node) is ast.AnnAssign and not node.value and not self._owner
            for name, binding in self._bound_by(node, runs):
                if runs and not is_bare:
                    self._entries.setdefault(name, []).append((node.lineno, binding, conditions))
                elif binding is not None:
                    self.declared.setdefault(name, []).append(binding)
            if type(node) is ast.If:
                self._branches(node, conditions, runs)
            elif type(node) not in _NO_BRANCHES:
                for index, block in _blocks(node):
                    self._block(block, (*conditions, (node, index)), runs=runs)

    def _branches(self, node: ast.If, conditions: tuple[Condition, ...], runs: bool) -> None:
        if typed := type_checking_blocks(node):
            self._block(typed[0], conditions, runs=False)
            self._block(typed[1], conditions, runs=runs)
        elif not _is_main_test(node.test):
            self._block(node.body, (*conditions, (node, 0)), runs=runs)
            self._block(node.orelse, (*conditions, (node, 1)), runs=runs)

    def _bound_by(self, node: ast.stmt, runs: bool) -> Iterator[tuple[str, Binding | None]]:
        module, owner = self._module, self._owner
        if isinstance(node, FUNCTION_NODES):
            function = Function(node, module, owner)
            if runs:
                self.functions.append(function)
            if function.decorators.isdisjoint(("setter", "deleter")):
                yield node.name, function
        elif isinstance(node, ast.ClassDef):
            cls = Class(node, module, owner)
            if runs:
                self.classes.append(cls)
            yield node.name, cls
        elif isinstance(node, (ast.Import, ast.ImportFrom)):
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
            yield from ((t.id, None) for t in node.targets if isinstance(t, ast.Name))
        else:
            for target, value in assignments(node):
                if isinstance(target, ast.Name):
                    yield target.id, Variable(target.id, node.lineno, module, owner, None, value)
                    if owner and value and target.id == "__slots__":
                        for slot in strings_in(value):
                            yield slot, Variable(slot, node.lineno, module, owner)


def imports(node: ast.Import | ast.ImportFrom, module: Module) -> Iterator[tuple[str, Import]]:
    source = (
        module.absolute(node.module or "", node.level) if type(node) is ast.ImportFrom else None
    )
    for alias in node.names:
        if source is not None:
            yield alias.asname or alias.name, Import(source, alias.name)
        elif alias.asname:
            yield alias.asname, Import(module.absolute(alias.name, 0), None)
        else:
            package = alias.name.partition(".")[0]
            yield package, Import(module.absolute(package, 0), None)


def imports_of(name: str, body: Iterable[ast.stmt], module: Module) -> list[Binding]:
    """What the import statements in `body` bind `name` to."""
    nodes = (node for node in body if isinstance(node, (ast.Import, ast.ImportFrom)))
    return [found for node in nodes for bound, found in imports(node, module) if bound == name]


def _blocks(node: ast.stmt) -> Iterator[tuple[int, list[ast.stmt]]]:
    fields = vars(node)
    if "body" in fields or "cases" in fields:
        yield 0, fields.get("body", [])
        parts = fields.get("handlers") or fields.get("cases", ())
        yield from ((index, part.body) for index, part in enumerate(parts, 1))
        yield 0, fields.get("orelse", [])
        yield -1, fields.get("finalbody", [])


def _all_hold(conditions: tuple[Condition, ...], judge: Judge | None) -> bool | None:
    verdicts = [judge(condition) for condition in conditions] if judge else [None]
    return False if False in verdicts else None if None in verdicts else True


def type_checking_blocks(node: ast.If) -> tuple[list[ast.stmt], list[ast.stmt]] | None:
    """For `if TYPE_CHECKING`, the block that a type checker sees and the one that runs."""
    test = node.test
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        return (node.orelse, node.body) if last_name(test.operand) == "TYPE_CHECKING" else None
    return (node.body, node.orelse) if last_name(test) == "TYPE_CHECKING" else None


def _is_main_test(test: ast.expr) -> bool:
    return (
        isinstance(test, ast.Compare)
        and isinstance(test.ops[0], ast.Eq)
        and last_name(test.left) == "__name__"
        and strings_in(test) == ["__main__"]
    )
