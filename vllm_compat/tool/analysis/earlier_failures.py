"""Finds uses that the old vLLM never reaches, for example because an import fails first.

A fault in such a use counts as new, even if the old vLLM lacks the same member.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ...outline import Function, Module
from ...outline.definitions import Binding, Import
from ...outline.scope import imports_of
from ...outline.syntax import assignments
from .core.side import Side


def origins(node: ast.AST, function: Function | None, module: Module) -> Iterator[ast.AST]:
    """What its value comes from: `a.b().c` from `a.b` and `a`, and a variable from its values."""
    pending, followed = [node], set()
    for each in pending:
        yield each
        if isinstance(each, (ast.Attribute, ast.Subscript, ast.Await)):
            pending.append(each.value)
        elif isinstance(each, ast.Call):
            pending.append(each.func)
        elif isinstance(each, ast.Name) and each.id not in followed:
            followed.add(each.id)
            pending += _values(each.id, function, module)


def _values(name: str, function: Function | None, module: Module) -> list[ast.expr]:
    if function and _is_local(name, function):
        pairs = (pair for each in function.binders.get(name, ()) for pair in assignments(each))
        return [value for target, value in pairs if value and getattr(target, "id", "") == name]
    return [value for each in module.scope.get(name) if (value := getattr(each, "value", None))]


def _is_local(name: str, function: Function) -> bool:
    return name in function.binders or name in function.signature.names


def cannot_import(side: Side, name: str, function: Function | None, module: Module) -> bool:
    """Whether each binding of the name is an import that fails on this side."""
    if not (function and _is_local(name, function)):
        return _all_fail(side, side.bindings(module, name), ())
    statements = function.binders.get(name, ())
    own = [each for each in statements if isinstance(each, (ast.Import, ast.ImportFrom))]
    return len(own) == len(statements) and _all_fail(side, imports_of(name, own, module), ())


def _all_fail(side: Side, bindings: list[Binding], seen: tuple[Import, ...]) -> bool:
    def fails(binding: Binding) -> bool:
        if not isinstance(binding, Import) or binding in seen:
            return False
        if side.is_compared(binding.module):
            return side.lacks(binding.module, binding.name)
        source = side.module(binding.module)
        if not (binding.name and isinstance(source, Module)):
            return False
        return _all_fail(side, side.bindings(source, binding.name), (*seen, binding))

    return bool(bindings) and all(map(fails, bindings))
