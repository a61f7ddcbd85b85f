"""Evaluates version guards: ours, a plugin's own, and comparisons written by hand."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from packaging.version import InvalidVersion, Version

from ...._errors import CompatError
from ....outline import Class, Function, Module, Opaque
from ..core.side import Side
from ..core.values import (
    ANY,
    UNSURE,
    Const,
    Instance,
    Row,
    Value,
    constant,
    decided,
    elements,
    text_of,
)

_COMPARISONS: dict[type[ast.cmpop], Callable[[Any, Any], object]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.In: lambda item, container: item in container,
    ast.NotIn: lambda item, container: item not in container,
}
_STRING_METHODS = {
    "startswith",
    "endswith",
    "split",
    "partition",
    "strip",
    "lstrip",
    "removeprefix",
    "isdigit",
}
_VERSION_ATTRIBUTES = {"major", "minor", "micro", "release", "base_version", "public"}
VERSION_GUARDS = {"vllm_version_is", "vllm_version_at_least"}


class Field(NamedTuple):
    """One of `dataclasses.fields(...)`."""

    name: str


def truth(value: Value) -> bool | None:
    """True or false only where the answer follows from which vLLM this is."""
    const = as_constant(value) if type(value[0]) is Opaque else constant(value)
    return bool(const.value) if const and const.decides else None


def version_guard(side: Side, name: str, args: Sequence[Value]) -> Value:
    build, targets = side.snapshot.build, [text_of(arg) for arg in args]
    if build is None or not targets or None in targets:
        return (UNSURE,)
    try:
        if name == "vllm_version_is":
            return decided(any(build.is_release(str(target)) for target in targets))
        return decided(build.is_at_least(str(targets[0])))
    except CompatError:
        # The guard itself raises here: a build of main cannot answer for a later release.
        return (UNSURE,)


def has_guard(side: Side, name: Value, param: Value | None) -> Value:
    text, parameter = text_of(name), param and constant(param)
    if text is None or (param and not parameter):
        return (UNSURE,)
    try:
        return decided(
            side.has(text, str(parameter.value) if parameter and parameter.value else None)
        )
    except CompatError:
        return (UNSURE,)


def marker_rules_out(side: Side, conditions: Mapping[str, Value]) -> bool:
    """Whether `@pytest.mark.vllm(...)` deselects a test."""
    for name, value in conditions.items():
        if name in {"has", "lacks"}:
            answer = has_guard(side, value, conditions.get("param"))
        elif name == "version":
            listed = value if constant(value) else elements(value)
            answer = version_guard(side, "vllm_version_is", [(atom,) for atom in listed])
        else:
            answer = version_guard(side, "vllm_version_at_least", [value])
        if name != "param" and truth(answer) is (name in {"lacks", "below"}):
            return True
    return False


def version_of(side: Side, attribute: str = "__version__") -> Value:
    """`vllm.__version__` or `__version_tuple__`. On main, they are too vague for a decision."""
    build = side.snapshot.build
    if build is None or build.release is None:
        return (UNSURE,)
    return decided(build.release if attribute == "__version__" else Version(build.release).release)


def fold(operation: Callable[..., object], *operands: Value) -> Value:
    """Apply a pure operation to constants."""
    consts = [as_constant(operand) for operand in operands]
    if not all(consts):
        return (UNSURE,) if any(UNSURE in operand for operand in operands) else ANY
    known = [const for const in consts if const]
    try:
        result = operation(*(const.value for const in known))
    except (TypeError, ValueError, LookupError, AttributeError, InvalidVersion):
        # The plugin's own expression would raise; that is not about vLLM.
        return ANY
    hashable = tuple(result) if isinstance(result, list) else result
    return (Const(hashable, any(const.decides for const in known)),)


def compare(op: ast.cmpop, left: Value, right: Value) -> Value:
    is_none = isinstance(op, (ast.Is, ast.IsNot)) and right == (Const(None),)
    if is_none and all(isinstance(atom, (Module, Class, Function)) for atom in left):
        # As after `try: from vllm... import X`, with `X = None` as the fallback.
        return decided(isinstance(op, ast.IsNot))
    return fold(_COMPARISONS[type(op)], left, right)


def constant_attribute(const: Const, name: str) -> Value | None:
    is_a_version = isinstance(const.value, Version) and name in _VERSION_ATTRIBUTES
    if is_a_version or (isinstance(const.value, Field) and name == "name"):
        return (Const(getattr(const.value, name), const.decides),)
    return None


def string_method(const: Const, name: str, args: Sequence[Value]) -> Value:
    if isinstance(const.value, tuple) and name == "keys":
        # A signature's parameters.
        return (const,)
    is_known = isinstance(const.value, str) and name in _STRING_METHODS
    if not (is_known or name == "contains"):
        return ANY
    return fold(lambda text, *rest: getattr(text, name)(*rest), (const,), *args)


def is_there(side: Side, receiver: object, name: str, is_found: bool) -> Value:
    """The value of `hasattr`. An instance can gain attributes at run time, so for an instance
    the answer is certain only where the two vLLMs differ."""
    if not isinstance(receiver, Instance):
        return decided(is_found)
    other_has_it = side.contrast.other_has(side, receiver.cls, name)
    if other_has_it is not None:
        return decided(is_found) if other_has_it != is_found else ANY
    return decided(True) if is_found and side.upstream_attribute(receiver.cls, name) else ANY


def as_constant(value: Value) -> Const | None:
    if len(value) == 1 and isinstance(row := value[0], Row):
        items = [as_constant(item) for item in row.items]
        known = [item for item in items if item]
        if len(known) == len(items):
            return Const(tuple(item.value for item in known), any(item.decides for item in known))
    if len(value) == 1 and type(value[0]) is Opaque and value[0].name == "typing.TYPE_CHECKING":
        return Const(False, decides=True)
    return constant(value)
