"""The things that a name can stand for."""

from __future__ import annotations

import ast
import bisect
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from .signature import Signature
from .skeleton import FunctionNode, Span, code_words
from .syntax import assignments, is_name, last_name, statements, type_parameters

if TYPE_CHECKING:
    from .module import Module
    from .scope import Scope

# Calls that set the attribute which they name in a string.
_SETTERS = {"setattr", "__setattr__", "register_buffer", "register_parameter", "add_module"}
_AFTER_A_TARGET = re.compile(r"""["']|\s*(?:=(?!=)|[:,)\]]|in\b)""")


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


class Header(NamedTuple):
    args: ast.arguments
    returns: ast.expr | None
    type_parameters: Mapping[str, ast.expr | None] = {}


class Function(Named):
    def __init__(self, stub: FunctionNode, module: Module, owner: Class | None) -> None:
        super().__init__(stub.name, stub.lineno, module, owner)
        # Its node in the skeleton, which may lack the parameters and the body.
        self.stub = stub
        self.decorators = frozenset(map(last_name, stub.decorator_list))

    @cached_property
    def header(self) -> Header:
        node = vars(self).get("node") or self.module.skeleton.complete(self.stub, with_body=False)
        return Header(node.args, node.returns, type_parameters(node))

    @cached_property
    def signature(self) -> Signature:
        return Signature.of(self.header.args)

    @cached_property
    def span(self) -> Span:
        return self.module.skeleton.span(self.stub)

    @property
    def source(self) -> str:
        """Its text, without the decorators."""
        return self.module.skeleton.text[self.span.start : self.span.end]

    @property
    def header_text(self) -> str:
        return self.module.skeleton.text[self.span.start : self.span.colon]

    @property
    def body_text(self) -> str:
        return self.module.skeleton.text[self.span.colon + 1 : self.span.end]

    @cached_property
    def node(self) -> FunctionNode:
        return self.module.skeleton.complete(self.stub)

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
    def words(self) -> list[str]:
        """Its body's tokens, without comments, docstrings and formatting."""
        return code_words(self.body_text)

    @cached_property
    def last_line(self) -> int:
        return self.line + self.source.count("\n")

    @cached_property
    def receiver(self) -> str | None:
        """The name of its `self`."""
        parameters = self.signature.parameters
        return parameters[0].name if self.takes_receiver and parameters else None

    @cached_property
    def attributes_set(self) -> dict[str, list[Variable]]:
        """What it sets on `self`."""
        return self.attributes_set_on(self.receiver) if self.receiver else {}

    def attributes_set_on(self, receiver: str) -> dict[str, list[Variable]]:
        found: dict[str, list[Variable]] = {}
        for statement in statements(self.node.body):
            for name, value in _attributes_set_by(statement, receiver):
                annotation = getattr(statement, "annotation", None)
                found.setdefault(name, []).append(
                    Variable(
                        name, statement.lineno, self.module, self.owner, annotation, value, self
                    )
                )
        return found

    @cached_property
    def binders(self) -> dict[str, list[ast.stmt]]:
        """The statements that bind each of its local names."""
        from .scope import imports

        found: dict[str, list[ast.stmt]] = {}
        for statement in statements(self.node.body):
            if isinstance(statement, (ast.Import, ast.ImportFrom)):
                names = [name for name, _ in imports(statement, self.module)]
            else:
                names = [t.id for t, _ in assignments(statement) if isinstance(t, ast.Name)]
            for name in names:
                found.setdefault(name, []).append(statement)
        return found


def _attributes_set_by(statement: ast.stmt, receiver: str) -> list[tuple[str, ast.expr | None]]:
    if type(statement) is not ast.Expr:
        return [
            (target.attr, value)
            for target, value in assignments(statement)
            if type(target) is ast.Attribute and is_name(target.value, receiver)
        ]
    call = statement.value
    if not isinstance(call, ast.Call) or last_name(call.func) not in _SETTERS or not call.args:
        return []
    args = call.args
    if is_name(args[0], receiver):
        args = args[1:]
    elif not isinstance(call.func, ast.Attribute) or not (
        is_name(call.func.value, receiver) or last_name(call.func.value) == "super"
    ):
        return []
    if args and isinstance(args[0], ast.Constant):
        return [(str(args[0].value), args[1] if args[1:] else None)]
    return []


class Class(Named):
    def __init__(self, node: ast.ClassDef, module: Module, owner: Class | None) -> None:
        super().__init__(node.name, node.lineno, module, owner)
        self.node = node
        self._setters: dict[str, list[Function]] = {}

    @cached_property
    def scope(self) -> Scope:
        from .scope import Scope

        return Scope(self.node.body, self.module, self)

    def set_on_self(self, name: str) -> Iterator[Variable]:
        """Where its own methods set `self.<name>`. Each method is parsed only if needed."""
        if name not in self._setters:
            self._setters[name] = self._methods_that_may_set(name)
        for method in self._setters[name]:
            yield from method.attributes_set.get(name, ())

    def _methods_that_may_set(self, name: str) -> list[Function]:
        """Searches the text, so that methods which only read the attribute are not parsed."""
        methods, text = self.scope.functions, self.module.skeleton.text
        found: dict[Function, None] = {}
        position, end = (methods[0].span.start, methods[-1].span.end) if methods else (0, 0)
        while (start := text.find(name, position, end)) > 0:
            position = start + len(name)
            if text[start - 1] in ".\"'" and _AFTER_A_TARGET.match(text, position):
                method = methods[bisect.bisect(methods, start, key=lambda m: m.span.start) - 1]
                found[method] = None
                position = max(position, method.span.end)
        return list(found)


Definition: TypeAlias = "Module | Class | Function | Variable | Opaque"
Binding = Import | Class | Function | Variable
