"""Reads a type annotation as a value."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Mapping

from ....outline import Class, Definition, Function, Opaque, Variable
from ....outline.definitions import Named
from ....outline.scope import imports_of
from ....outline.skeleton import SourceError, parse
from ....outline.syntax import dotted, last_name, type_parameters
from ....outline.tree import Unknowable
from ..core.lines import function_at
from ..core.memo import memoized
from ..core.side import Side, is_upstream
from ..core.values import ANY, Instance, Items, Row, Subclass, Table, Value, union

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
    *("AsyncIterable", "Future", "Queue"),
}
_MAPPINGS = {"dict", "Dict", "defaultdict", "OrderedDict", "Mapping", "MutableMapping"}
_MAX_ALIAS_DEPTH = 6


def annotated(side: Side, node: ast.expr, at: Named, receiver: Class | None = None) -> Value:
    """`at` is the definition that it annotates, and `receiver` is what `Self` means."""
    if receiver and last_name(node) == "Self":
        return (Instance(receiver),)
    return _annotation(side, at, node)


@memoized
def _annotation(side: Side, at: Named, node: ast.expr) -> Value:
    return _read(side, node, at, 0) or ANY


def _read(side: Side, node: ast.expr, at: Named, depth: int) -> Value:
    """The value of `None` is empty, so that it adds nothing to a union."""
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
    name = dotted(node)
    first = (name or "").partition(".")[0]
    if first in (parameters := _type_parameters(side, at)):
        return _bounded(side, parameters[first], at, depth) if name == first else ANY
    return _named(side, node, at, depth)


@memoized
def _type_parameters(side: Side, at: Named) -> Mapping[str, ast.expr | None]:
    """The type parameters that `at` can see, each with its bound."""
    outer = getattr(at, "method", None) or at.owner or _function_around(at)
    found = dict(_type_parameters(side, outer)) if outer else {}
    if isinstance(at, Function):
        found.update(at.header.type_parameters)
    elif isinstance(at, Class):
        found.update(type_parameters(at.node))
    return found


def _function_around(at: Named) -> Function | None:
    """Always None in vLLM, whose nested definitions we never read."""
    function = None if is_upstream(at) else function_at(at.module, at.line)
    return function if function and function.line < at.line else None


def _bounded(side: Side, bound: ast.expr | None, at: Named, depth: int) -> Value:
    """The value of a type parameter. A tuple as its bound lists the types that it may be."""
    if bound is None:
        return ANY
    choices = bound.elts if isinstance(bound, ast.Tuple) else [bound]
    return union(_read(side, choice, at, depth + 1) for choice in choices)


def _named(side: Side, node: ast.expr, at: Named, depth: int) -> Value:
    try:
        found = side.evaluate(node, at, annotation=True)
        if isinstance(node, ast.Name) and found == [Opaque(node.id)]:
            found = _imported_locally(side, node.id, at)
    except Unknowable:
        return ANY
    return union(
        (Instance(meant),)
        if isinstance(meant, Class)
        else _read(side, aliased, meant, depth + 1)
        if isinstance(meant, Variable) and (aliased := _aliased(meant))
        else ANY
        for meant in found
    )


def _aliased(variable: Variable) -> ast.expr | None:
    """What an alias stands for, or a `TypeVar` is bound by."""
    if isinstance(variable.value, ast.Call):
        return next((k.value for k in variable.value.keywords if k.arg == "bound"), None)
    return variable.value


def _imported_locally(side: Side, name: str, at: Named) -> list[Definition]:
    """A plugin may import vLLM inside the function that has the annotation."""
    if is_upstream(at) or hasattr(builtins, name):
        return []
    function = function_at(at.module, at.line)
    binders = function.binders.get(name, ()) if function else ()
    from_imports = (node for node in binders if isinstance(node, ast.ImportFrom))
    return side.follow(imports_of(name, from_imports, at.module))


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
