"""What an expression may evaluate to. A value is a tuple of alternatives."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from ....outline import Class, Function

# Modules, classes, functions and opaque names stand for themselves.
Value = tuple[object, ...]

UNKNOWN = "unknown"
# Depends on vLLM's version, in a way that this build's number does not settle.
UNSURE = "unsure"
ANY: Value = (UNKNOWN,)
_MAX_ALTERNATIVES = 8


@dataclass(slots=True, unsafe_hash=True)
class Instance:
    cls: Class
    # Made by calling the class, so not one of vLLM's subclasses of it.
    is_exact: bool = False


@dataclass(slots=True, unsafe_hash=True)
class Subclass:
    """`type[X]`, or the `cls` of a class method."""

    cls: Class


@dataclass(slots=True, unsafe_hash=True)
class Method:
    function: Function
    receiver: Class


@dataclass(slots=True, unsafe_hash=True)
class Super:
    cls: Class
    # How many classes at the start of its order of bases are skipped.
    skip: int = 1


@dataclass(slots=True, unsafe_hash=True)
class Const:
    value: object
    # The value depends only on which vLLM this is. Only such a constant can rule a branch out,
    # since other code may change an ordinary literal.
    decides: bool = False


@dataclass(slots=True, unsafe_hash=True)
class Items:
    """Any collection or iterator."""

    element: Value


@dataclass(slots=True, unsafe_hash=True)
class Row:
    """A tuple of known length."""

    items: tuple[Value, ...]
    # The vLLM function that declares it as its result.
    source: Function | None = None


@dataclass(slots=True, unsafe_hash=True)
class Table:
    """A mapping. For one that is written out, `names` holds its string keys."""

    keys: Value = ANY
    values: Value = ANY
    names: frozenset[str] = frozenset()
    # Whether it may have other keys than `names`.
    is_open: bool = True


@dataclass(slots=True, unsafe_hash=True)
class BuiltinMethod:
    receiver: Items | Table | Const
    name: str


def union(values: Iterable[Value]) -> Value:
    merged: Value = ()
    for value in values:
        if not merged:
            merged = value
        elif value is not merged:
            merged += tuple([atom for atom in value if atom not in merged])
    if len(merged) == 1:
        return ANY if merged[0] is UNKNOWN else merged
    return merged if 0 < len(merged) <= _MAX_ALTERNATIVES else ANY


def class_of(atom: object) -> Class | None:
    if isinstance(atom, (Instance, Subclass, Super)):
        return atom.cls
    return atom if isinstance(atom, Class) else None


def less_unknown(value: Value) -> Value:
    return tuple(atom for atom in value if atom is not UNKNOWN) or ANY


def constant(value: Value) -> Const | None:
    return value[0] if len(value) == 1 and isinstance(value[0], Const) else None


def text_of(value: Value) -> str | None:
    const = constant(value)
    return const.value if const and isinstance(const.value, str) else None


def decided(answer: object) -> Value:
    return (Const(answer, decides=True),)


def instances(classes: Value) -> Value:
    """What is an instance of one of `classes`, as for `isinstance`."""
    return union(
        (Instance(atom),)
        if isinstance(atom, Class)
        else instances(union(atom.items))
        if isinstance(atom, Row)
        else ANY
        for atom in classes
    )


def elements(value: Value) -> Value:
    """What iterating over it gives."""
    return union(map(_elements, value))


def _elements(atom: object) -> Value:
    if isinstance(atom, Items):
        return atom.element
    if isinstance(atom, Row):
        return union(atom.items)
    if isinstance(atom, Table):
        return atom.keys
    return () if isinstance(atom, Const) and atom.value is None else ANY
