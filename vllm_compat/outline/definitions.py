"""The things that a name can stand for."""

from __future__ import annotations

import ast
import re
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from .signature import Signature
from .skeleton import FunctionNode

if TYPE_CHECKING:
    from .module import Module
    from .scope import Scope

# Calls that set the attribute which they name in a string.
_REGISTRARS = {"register_buffer", "register_parameter", "register_module", "add_module"}
_SETTERS = {"setattr", "__setattr__"}


def last_name(node: ast.expr) -> str:
    """`c` for `a.b.c`, `a.b.c(...)` and `a.b.c[...]`; empty for anything else."""
    while isinstance(node, ast.Call | ast.Subscript):
        node = node.func if isinstance(node, ast.Call) else node.value
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


class Opaque(NamedTuple):
    """Something that exists, but not in source that we read: torch, or a compiled module."""

    name: str


class Import(NamedTuple):
    module: str
    # None for the module itself.
    name: str | None


class Named:
    """Something bound in a module or class."""

    def __init__(self, name: str, line: int, module: Module, owner: Class | None) -> None:
        self.name = name
        self.line = line
        self.module = module
        self.owner = owner

    @property
    def qualified_name(self) -> str:
        return f"{self.owner.qualified_name if self.owner else self.module.name}.{self.name}"

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.qualified_name}>"


class Variable(Named):
    """A module's variable, or a class's attribute or field."""

    def __init__(
        self,
        name: str,
        line: int,
        module: Module,
        owner: Class | None,
        annotation: ast.expr | None = None,
        value: ast.expr | None = None,
        method: Function | None = None,
    ) -> None:
        super().__init__(name, line, module, owner)
        self.annotation = annotation
        self.value = value
        # The method that sets it on `self`, if that is where it comes from.
        self.method = method


class Function(Named):
    def __init__(self, header: FunctionNode, module: Module, owner: Class | None) -> None:
        super().__init__(header.name, header.lineno, module, owner)
        self.header = header
        self.decorators = {last_name(decorator) for decorator in header.decorator_list}

    @cached_property
    def signature(self) -> Signature:
        return Signature.of(self.header.args)

    @cached_property
    def source(self) -> str:
        return self.module.skeleton.source_of(self.header)

    @cached_property
    def node(self) -> FunctionNode:
        return self.module.skeleton.complete(self.header)

    @property
    def is_property(self) -> bool:
        return not self.decorators.isdisjoint(("property", "cached_property", "abstractproperty"))

    @property
    def takes_receiver(self) -> bool:
        """Whether its first parameter is `self` or `cls`."""
        return self.owner is not None and "staticmethod" not in self.decorators

    @cached_property
    def identifiers(self) -> set[str]:
        """The names, attributes and keywords in its code; never a word of a comment."""
        return {
            name
            for node in ast.walk(self.node)
            if isinstance(node, ast.Name | ast.Attribute | ast.keyword)
            and (name := node.arg if isinstance(node, ast.keyword) else last_name(node))
        }

    @cached_property
    def attributes_set(self) -> dict[str, Variable]:
        """What it sets on `self`."""
        if not (self.takes_receiver and self.signature.parameters):
            return {}
        receiver = self.signature.parameters[0].name
        found: dict[str, Variable] = {}

        def is_receiver(node: ast.expr) -> bool:
            return isinstance(node, ast.Name) and node.id == receiver

        def add(name: str, line: int, annotation: ast.expr | None, value: ast.expr | None) -> None:
            if name not in found or (annotation and not found[name].annotation):
                found[name] = Variable(name, line, self.module, self.owner, annotation, value, self)

        pending: list[ast.AST] = self.node.body[::-1]  # type: ignore[assignment]
        while pending:
            node = pending.pop()
            if isinstance(node, ast.Assign | ast.AnnAssign):
                annotation = node.annotation if isinstance(node, ast.AnnAssign) else None
                for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                    if isinstance(target, ast.Attribute) and is_receiver(target.value):
                        add(target.attr, node.lineno, annotation, node.value)
            elif isinstance(node, ast.Attribute):
                if isinstance(node.ctx, ast.Store) and is_receiver(node.value):
                    add(node.attr, node.lineno, None, None)
            elif isinstance(node, ast.Call) and node.args:
                called, args = last_name(node.func), node.args
                if isinstance(node.func, ast.Attribute) and not is_receiver(args[0]):
                    on_receiver = (
                        is_receiver(node.func.value) or last_name(node.func.value) == "super"
                    )
                else:
                    on_receiver, args = is_receiver(args[0]), args[1:]
                sets = on_receiver and (called in _REGISTRARS or called in _SETTERS)
                if sets and args and isinstance(args[0], ast.Constant):
                    add(str(args[0].value), node.lineno, None, None)
            # A nested class has a `self` of its own, and `self.x += 1` defines nothing.
            if not isinstance(node, ast.ClassDef | ast.AugAssign):
                pending += list(ast.iter_child_nodes(node))[::-1]
        return found


class Class(Named):
    def __init__(self, node: ast.ClassDef, module: Module, owner: Class | None) -> None:
        super().__init__(node.name, node.lineno, module, owner)
        self.node = node
        self._set_on_self: dict[str, list[Variable]] = {}

    @cached_property
    def scope(self) -> Scope:
        from .scope import Scope

        return Scope(self.node.body, self.module, self)

    def set_on_self(self, name: str) -> list[Variable]:
        """Where its own methods set `self.<name>`."""
        if name not in self._set_on_self:
            self._set_on_self[name] = [
                method.attributes_set[name]
                for method in self.scope.functions
                if name in method.source
                and _may_set(name, method.source)
                and name in method.attributes_set
            ]
        return self._set_on_self[name]


def _may_set(name: str, source: str) -> bool:
    """A cheap test that spares parsing the many methods which only read an attribute."""
    after = r"""\s*(?:=(?!=)|[:,)\]]|in\b)"""
    return re.search(rf"""\.{name}{after}|["']{name}["']""", source) is not None


Definition: TypeAlias = "Module | Class | Function | Variable | Opaque"
Binding = Import | Class | Function | Variable
