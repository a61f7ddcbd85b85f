"""Evaluates one expression of a function, without walking all of the function."""

from __future__ import annotations

import ast

from ....outline import Function, Module
from ....outline.scope import imports_of
from ....outline.tree import Unknowable
from ..core.memo import memoized_in_cycles
from ..core.side import Side
from ..core.uses import Setting
from ..core.values import ANY, Const, Row, Value, union
from .annotations import annotated
from .expressions import Evaluator
from .meanings import parameter_values, unless_changed, value_of


class LazyFrame(Evaluator):
    """A local variable has the values of all its assignments, worked out when it is read."""

    def __init__(self, side: Side, module: Module, function: Function | None) -> None:
        super().__init__(side, module, Setting(function))
        self._function = function

    def name(self, node: ast.Name) -> Value:
        name, function = node.id, self._function
        if name in self.env:
            return self.env[name]
        if function is None:
            return self.global_name(name)
        return _local_value(self.side, function, name)

    def local(self, function: Function, name: str) -> Value:
        if name in function.signature.names:
            value = parameter_values(self.side, function, only=name)[name]
            if value != ANY:
                return value
        values = [self._bound_by(statement, name) for statement in function.binders.get(name, ())]
        if not values:
            return ANY if name in function.signature.names else self.global_name(name)
        # Which assignment ran last is unknown, so no literal is certain.
        value = unless_changed(union(values), name, function)
        return union(ANY if isinstance(a, Const) and not a.decides else (a,) for a in value)

    def _bound_by(self, statement: ast.stmt, name: str) -> Value:
        if isinstance(statement, ast.AnnAssign) and self._function:
            return annotated(self.side, statement.annotation, self._function)
        if isinstance(statement, (ast.Import, ast.ImportFrom)):
            try:
                return value_of(
                    self.side, self.side.follow(imports_of(name, [statement], self.module))
                )
            except Unknowable:
                return ANY
        if isinstance(statement, ast.For):
            return _part(statement.target, self.each_of(self.value(statement.iter)), name)
        if isinstance(statement, ast.Assign):
            value = self.value(statement.value)
            return union(_part(target, value, name) for target in statement.targets)
        return ANY


@memoized_in_cycles(ANY)
def _local_value(side: Side, function: Function, name: str) -> Value:
    return LazyFrame(side, function.module, function).local(function, name)


def _part(target: ast.expr, value: Value, name: str) -> Value:
    if isinstance(target, ast.Name):
        return value if target.id == name else ()
    if isinstance(target, ast.Tuple) and len(value) == 1 and isinstance(row := value[0], Row):
        if len(row.items) == len(target.elts):
            return tuple(
                a for pair in zip(target.elts, row.items, strict=True) for a in _part(*pair, name)
            )
        return ANY
    return ANY if isinstance(target, ast.Tuple) else ()
