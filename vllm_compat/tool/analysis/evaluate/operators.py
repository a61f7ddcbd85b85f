"""Evaluates operators and f-strings, of which guards and dotted names are made."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from ....outline import Class, Function
from ..core.values import ANY, UNSURE, Items, Row, Table, Value, elements, union
from . import calls, guards

if TYPE_CHECKING:
    from .expressions import Evaluator


def unary(evaluator: Evaluator, node: ast.UnaryOp) -> Value:
    value = evaluator.value(node.operand)
    if isinstance(node.op, ast.Not):
        return guards.fold(lambda operand: not operand, value)
    return guards.fold(lambda n: -n, value) if isinstance(node.op, ast.USub) else ANY


def compare(evaluator: Evaluator, node: ast.Compare) -> Value:
    values = [_compared(evaluator, operand) for operand in (node.left, *node.comparators)]
    if ANY in values and not any(UNSURE in value for value in values):
        return ANY
    answers = [guards.compare(*step) for step in zip(node.ops, values, values[1:], strict=False)]
    return guards.fold(lambda *each: all(each), *answers)


def _compared(evaluator: Evaluator, node: ast.expr) -> Value:
    if isinstance(node, (ast.List, ast.Set, ast.Tuple)):
        return (Row(tuple(evaluator.value_in(item, "compare") for item in node.elts)),)
    return evaluator.value_in(node, "compare")


def binary(evaluator: Evaluator, node: ast.BinOp) -> Value:
    if isinstance(node.op, ast.BitOr):
        return _either(evaluator.value(node.left), evaluator.value(node.right))
    if not isinstance(node.op, ast.Add):
        evaluator.visit_pieces(node.left, node.right)
        return ANY
    left, right = evaluator.value_in(node.left, "part"), evaluator.value_in(node.right, "part")
    if left is ANY:
        return ANY
    if isinstance(left[0], Items):
        return (Items(union([elements(left), elements(right)])),)
    return guards.fold(lambda a, b: a + b, left, right)


def _either(left: Value, right: Value) -> Value:
    if isinstance(left[0], Table):
        return calls.merged(left, right)
    # To `isinstance`, `A | B` is `(A, B)`.
    if isinstance(left[0], (Class, Function)):
        return (Row((left, right)),)
    return (Row((*left[0].items, right)),) if isinstance(left[0], Row) else ANY


def formatted(evaluator: Evaluator, node: ast.JoinedStr) -> Value:
    parts = [
        _field(evaluator, part)
        if isinstance(part, ast.FormattedValue)
        else evaluator.value_in(part, "part")
        for part in node.values
    ]
    return guards.fold(lambda *each: "".join(each), *parts)


def _field(evaluator: Evaluator, node: ast.FormattedValue) -> Value:
    value = evaluator.value(node.value)
    if node.format_spec:
        evaluator.visit(node.format_spec)
    return ANY if node.format_spec or node.conversion in map(ord, "ra") else value
