"""The result of a function such as `get_layers(config, kind: type[T]) -> dict[str, T]`."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from ....outline import Function
from ....outline.syntax import last_name
from ..core.binding import Arguments
from ..core.values import ANY, Instance, Items, Table, Value, class_of, union
from .annotations import annotated

if TYPE_CHECKING:
    from .expressions import Evaluator


def result(evaluator: Evaluator, call: ast.Call, function: Function) -> Value | None:
    """None unless a class that the call passes decides it."""
    returns = function.header.returns if "type[" in function.header_text else None
    if returns is None:
        return None
    filled = Arguments.written_in(call).parameters_filled(function.signature)
    given = dict(zip(filled, call.args, strict=False)) | {k.arg: k.value for k in call.keywords}
    for parameter in function.signature.parameters:
        taken = parameter.annotation
        if isinstance(taken, ast.Subscript) and last_name(taken) == "type":
            variable, argument = last_name(taken.slice), given.get(parameter.name)
            if argument and variable and variable == _element(returns):
                classes = map(class_of, evaluator.quietly(argument))
                each = union((Instance(cls),) if cls else ANY for cls in classes)
                if isinstance(returns, ast.Name) and each != ANY:
                    return each
                return _with_element(annotated(evaluator.side, returns, function), each)
    return None


def _element(annotation: ast.expr) -> str:
    """`T` for `T`, `list[T]` and `dict[str, T]`."""
    if isinstance(annotation, ast.Subscript) and last_name(annotation) != "type":
        inner = annotation.slice
        annotation = inner.elts[-1] if isinstance(inner, ast.Tuple) and inner.elts else inner
    return annotation.id if isinstance(annotation, ast.Name) else ""


def _with_element(declared: Value, each: Value) -> Value | None:
    shape = declared[0]
    if each == ANY:
        return None
    if isinstance(shape, Table):
        return (Table(shape.keys, each),)
    return (Items(each),) if isinstance(shape, Items) else None
