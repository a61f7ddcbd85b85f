"""What a test that has passed or failed says about the names in it."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from ....outline.syntax import last_name
from ..core.side import Side
from ..core.values import ANY, Instance, Value, instances, union

if TYPE_CHECKING:
    from .expressions import Evaluator


def assume(evaluator: Evaluator, test: ast.expr, holds: bool) -> None:
    if isinstance(test, ast.Call):
        _assume_call(evaluator, test, holds)
    elif isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        assume(evaluator, test.operand, not holds)
    elif isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) == holds:
        for operand in test.values:
            assume(evaluator, operand, holds)
    elif isinstance(test, ast.Compare) and isinstance(test.left, ast.Call):
        asked = last_name(test.left.func)
        is_so = isinstance(test.ops[0], (ast.Is, ast.Eq)) == holds
        if asked == "type" and is_so and test.left.args:
            evaluator.narrow(test.left.args[0], instances(evaluator.quietly(test.comparators[0])))
        elif asked == "getattr" and not is_so:
            _assume_call(evaluator, test.left, True)


def as_instance_of(side: Side, current: Value, tested: Value) -> Value:
    return current if _passing(side, current, tested) == current else tested


def _passing(side: Side, current: Value, tested: Value) -> Value:
    classes = [atom.cls for atom in tested if isinstance(atom, Instance)]
    return tuple(
        atom
        for atom in current
        if isinstance(atom, Instance) and any(cls in side.mro(atom.cls) for cls in classes)
    )


def _assume_call(evaluator: Evaluator, call: ast.Call, holds: bool) -> None:
    if not isinstance(call.func, ast.Name) or len(call.args) < 2:
        return
    subject, second = call.args[:2]
    if call.func.id == "isinstance":
        current, tested = evaluator.quietly(subject), instances(evaluator.quietly(second))
        if holds:
            evaluator.narrow(subject, as_instance_of(evaluator.side, current, tested))
        elif passing := _passing(evaluator.side, current, tested):
            evaluator.narrow(subject, union((atom,) for atom in current if atom not in passing))
    elif call.func.id in {"hasattr", "getattr"} and holds and isinstance(second, ast.Constant):
        attribute = ast.Attribute(subject, str(second.value), ast.Load(), lineno=0, end_lineno=0)
        evaluator.narrow(attribute, evaluator.quietly(attribute) or ANY)
