"""Small questions about syntax trees."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator

_BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")
_SIMPLE = {ast.Assign, ast.Expr, ast.Return, ast.AnnAssign, ast.AugAssign, ast.Assert, ast.ClassDef}


def last_name(node: ast.expr) -> str:
    """`c` for `a.b.c`, `a.b.c(...)` and `a.b.c[...]`; empty for anything else."""
    while True:
        if isinstance(node, ast.Name):
            return node.id
        if isinstance(node, ast.Attribute):
            return node.attr
        if isinstance(node, ast.Call):
            node = node.func
        elif isinstance(node, ast.Subscript):
            node = node.value
        else:
            return ""


def dotted(node: ast.expr) -> str | None:
    """`a.b.c` as text, if that is all that the node is."""
    if isinstance(node, ast.Name):
        return node.id
    if isinstance(node, ast.Attribute) and (owner := dotted(node.value)):
        return f"{owner}.{node.attr}"
    return None


def strings_in(node: ast.AST) -> list[str]:
    constants = (child.value for child in ast.walk(node) if isinstance(child, ast.Constant))
    return [value for value in constants if isinstance(value, str)]


def statements(body: Iterable[ast.AST]) -> Iterator[ast.stmt]:
    """Each statement in order, at any depth, less those inside a class."""
    for node in body:
        if isinstance(node, ast.stmt):
            yield node
        if type(node) not in _SIMPLE:
            for block in _BLOCKS:
                yield from statements(getattr(node, block, ()))


def assignments(node: ast.stmt) -> Iterator[tuple[ast.expr, ast.expr | None]]:
    """Each single target that a statement binds, with its value where that is written out."""
    if isinstance(node, ast.Assign):
        for target in node.targets:
            yield from _unpacked(target, node.value)
    elif isinstance(node, ast.AnnAssign):
        yield node.target, node.value
    elif isinstance(node, (ast.For, ast.AsyncFor)):
        yield from _unpacked(node.target, None)
    elif isinstance(node, (ast.With, ast.AsyncWith)):
        for item in node.items:
            if item.optional_vars:
                yield from _unpacked(item.optional_vars, None)
    elif type(node).__name__ == "TypeAlias":  # `type X = ...`, from Python 3.12
        yield vars(node)["name"], vars(node)["value"]


def _unpacked(
    target: ast.expr, value: ast.expr | None
) -> Iterator[tuple[ast.expr, ast.expr | None]]:
    if isinstance(target, ast.Starred):
        yield from _unpacked(target.value, None)
    elif isinstance(target, (ast.Tuple, ast.List)):
        for element in target.elts:
            yield from _unpacked(element, None)
    else:
        yield target, value
