"""Small questions about syntax trees."""

from __future__ import annotations

import ast
from collections.abc import Iterable

# Python 3.10 has no `except*`.
TRY_NODES = (ast.Try, getattr(ast, "TryStar", ast.Try))
_Assignment = tuple[ast.expr, ast.expr | None]
_BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")
_SIMPLE = {ast.Assign, ast.Expr, ast.Return, ast.AnnAssign, ast.AugAssign, ast.Assert, ast.ClassDef}
_SIMPLE_OR_FUNCTION = {*_SIMPLE, ast.FunctionDef, ast.AsyncFunctionDef}


def is_name(node: ast.AST, name: str) -> bool:
    return type(node) is ast.Name and node.id == name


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


def statements(body: Iterable[ast.AST], *, in_functions: bool = True) -> list[ast.stmt]:
    """Each statement in order, at any depth, except those inside a class."""
    found: list[ast.stmt] = []
    for node in body:
        if isinstance(node, ast.stmt):
            found.append(node)
        if type(node) not in (_SIMPLE if in_functions else _SIMPLE_OR_FUNCTION):
            fields = vars(node)
            for block in _BLOCKS:
                if fields.get(block):
                    found += statements(fields[block], in_functions=in_functions)
    return found


def type_parameters(node: ast.AST) -> dict[str, ast.expr | None]:
    """Those of `def f[T: Bound]`, of a class or of a `type` statement, each with its bound."""
    return {each.name: getattr(each, "bound", None) for each in getattr(node, "type_params", ())}


def assignments(node: ast.stmt) -> list[_Assignment]:
    """Each single target that a statement binds, with its value where that is written out."""
    if type(node) is ast.Assign:
        return _unpacked(node.targets, node.value)
    if type(node) is ast.AnnAssign:
        return [(node.target, node.value)]
    if type(node) in _SIMPLE:
        return []
    if isinstance(node, (ast.For, ast.AsyncFor)):
        return _unpacked([node.target], None)
    if isinstance(node, (ast.With, ast.AsyncWith)):
        return _unpacked([item.optional_vars for item in node.items if item.optional_vars], None)
    if type(node).__name__ == "TypeAlias":  # `type X = ...`, from Python 3.12
        return [(vars(node)["name"], vars(node)["value"])]
    if isinstance(node, ast.Match):
        parts = (part for case in node.cases for part in ast.walk(case.pattern))
        names = (getattr(part, "name", None) or getattr(part, "rest", None) for part in parts)
        return [(ast.Name(name, ast.Store()), None) for name in names if name]
    return []


def _unpacked(targets: list[ast.expr], value: ast.expr | None) -> list[_Assignment]:
    found: list[_Assignment] = []
    for target in targets:
        if type(target) is ast.Tuple or type(target) is ast.List:
            parts = value.elts if type(value) is ast.Tuple else []
            has_a_star = ast.Starred in map(type, (*parts, *target.elts))
            for index, part in enumerate(target.elts):
                item = None
                if value and not has_a_star:
                    item = parts[index] if index < len(parts) else _item_of(value, index)
                found += _unpacked([part], item)
        elif type(target) is ast.Starred:
            found += _unpacked([target.value], None)
        else:
            found.append((target, value))
    return found


def _item_of(value: ast.expr, index: int) -> ast.expr:
    line = value.lineno
    return ast.Subscript(value, ast.Constant(index, lineno=line), ast.Load(), lineno=line)
