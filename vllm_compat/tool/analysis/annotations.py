"""Reads a type annotation as a value."""

from __future__ import annotations

import ast

from ...outline import Class, Variable
from ...outline.definitions import Named
from ...outline.skeleton import SourceError, parse
from ...outline.syntax import last_name
from ...outline.tree import Unknowable
from .side import Side
from .values import ANY, Instance, Items, Row, Subclass, Table, Value, union

_TRANSPARENT = {
    "Optional",
    "Annotated",
    "ClassVar",
    "Final",
    "InitVar",
    "SkipValidation",
    "Required",
}
_COLLECTIONS = {
    *("list", "List", "set", "Set", "frozenset", "deque", "Sequence", "MutableSequence"),
    *("Iterable", "Iterator", "Collection", "Generator", "AsyncGenerator", "AsyncIterator"),
}
_MAPPINGS = {"dict", "Dict", "defaultdict", "OrderedDict", "Mapping", "MutableMapping"}
_MAX_ALIAS_DEPTH = 6


def annotated(side: Side, node: ast.expr, at: Named, receiver: Class | None = None) -> Value:
    """`at` is the definition that it annotates, and `receiver` is what `Self` means."""
    memo, key = side.memo(at), ("annotation", node)
    if receiver and last_name(node) == "Self":
        return (Instance(receiver),)
    if key not in memo:
        memo[key] = _read(side, node, at, 0) or ANY
    value: Value = memo[key]
    return value


def _read(side: Side, node: ast.expr, at: Named, depth: int) -> Value:
    """Empty for None, which adds nothing to a union."""
    if depth > _MAX_ALIAS_DEPTH:
        return ANY
    if isinstance(node, ast.Constant):
        return () if node.value is None else _quoted(side, node.value, at, depth)
    if at.owner and isinstance(node, ast.Name) and node.id == "Self":
        return (Instance(at.owner),)
    if isinstance(node, ast.BinOp):
        return union(_read(side, part, at, depth) for part in (node.left, node.right))
    if isinstance(node, ast.Subscript):
        return _generic(side, node, at, depth)
    try:
        found = side.evaluate(node, at, annotation=True)
    except Unknowable:
        return ANY
    return union(
        (Instance(meant),)
        if isinstance(meant, Class)
        else _read(side, meant.value, meant, depth + 1)
        if isinstance(meant, Variable) and meant.value and not isinstance(meant.value, ast.Call)
        else ANY
        for meant in found
    )


def _quoted(side: Side, text: object, at: Named, depth: int) -> Value:
    try:
        body = parse(f"({text})", at.module.path).body
    except SourceError:
        # Any text may stand there, and Python never reads it.
        return ANY
    is_expression = isinstance(text, str) and isinstance(body[0], ast.Expr)
    return _read(side, body[0].value, at, depth + 1) if is_expression else ANY  # type: ignore[attr-defined]


def _generic(side: Side, node: ast.Subscript, at: Named, depth: int) -> Value:
    name = last_name(node.value)
    args = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]

    def argument(index: int) -> Value:
        return (_read(side, args[index], at, depth + 1) if index < len(args) else ()) or ANY

    if name in _TRANSPARENT:
        return argument(0)
    if name == "Union":
        return union(_read(side, arg, at, depth) for arg in args)
    if name in _COLLECTIONS:
        return (Items(argument(0)),)
    if name in _MAPPINGS:
        return (Table(argument(0), argument(1)),)
    if name in {"tuple", "Tuple"}:
        if any(isinstance(arg, ast.Starred) or getattr(arg, "value", None) is ... for arg in args):
            return (Items(argument(0)),)
        return (Row(tuple(map(argument, range(len(args))))),)
    if name in {"type", "Type"}:
        return union((Subclass(a.cls),) if isinstance(a, Instance) else ANY for a in argument(0))
    return _read(side, node.value, at, depth)
