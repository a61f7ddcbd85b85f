"""Which local names a piece of code binds, and which it needs from the code before it."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Sequence

from ...outline.syntax import is_name

_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)


def walk(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    for node in nodes:
        yield from ast.walk(node)


def identifiers(*nodes: ast.AST) -> set[str]:
    """Every variable and attribute that the code names."""
    return {
        node.id if isinstance(node, ast.Name) else node.attr
        for node in walk(nodes)
        if isinstance(node, ast.Name | ast.Attribute)
    }


def own_attribute(node: ast.AST) -> str | None:
    """`x` for `self.x`."""
    if isinstance(node, ast.Attribute) and is_name(node.value, "self"):
        return node.attr
    return None


def bound(*nodes: ast.AST) -> set[str]:
    """The names that this code may bind in the function around it."""
    names: set[str] = set()
    pending = list(nodes)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Name):
            if not isinstance(node.ctx, ast.Load):
                names.add(node.id)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            names.add(node.name)
            names.update(*(n.names for n in ast.walk(node) if isinstance(n, ast.Nonlocal)))
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.comprehension):
            pending += [node.iter, *node.ifs]
        else:
            pending += ast.iter_child_nodes(node)
    return names


def needed(block: Sequence[ast.stmt]) -> set[str]:
    """The names that `block` may read before it has bound them."""
    return _flow(block)[0]


def surely_bound(block: Sequence[ast.stmt]) -> set[str]:
    return _flow(block)[1]


def _flow(block: Sequence[ast.stmt]) -> tuple[set[str], set[str]]:
    needs: set[str] = set()
    has: set[str] = set()
    for statement in block:
        more_needs, more = _flow_of(statement)
        needs |= more_needs - has
        has |= more
    return needs, has


def _flow_of(statement: ast.stmt) -> tuple[set[str], set[str]]:
    if isinstance(statement, ast.If):
        (needs, has), (or_needs, or_has) = _flow(statement.body), _flow(statement.orelse)
        return _read(statement.test) | needs | or_needs, has & or_has
    if isinstance(statement, ast.With):
        needs, has = _flow(statement.body)
        entered = bound(*(item.optional_vars for item in statement.items if item.optional_vars))
        return _read(*statement.items) | (needs - entered), entered | has
    if isinstance(statement, ast.For):
        inside = needed(statement.body) - bound(statement.target)
        return _read(statement.iter) | inside | needed(statement.orelse), set()
    if isinstance(statement, ast.AnnAssign):
        if statement.value is None:
            return set(), set()
        return _read(statement.value, statement.target), bound(statement.target)
    if isinstance(statement, ast.Assign):
        return _read(statement), bound(*statement.targets)
    if isinstance(statement, ast.Import | ast.ImportFrom | ast.FunctionDef):
        return _read(statement), bound(statement)
    return _read(statement), set()


def _read(*nodes: ast.AST) -> set[str]:
    names: set[str] = set()
    for node in nodes:
        if isinstance(node, ast.Name):
            if not isinstance(node.ctx, ast.Store):
                names.add(node.id)
            continue
        inner = _read(*ast.iter_child_nodes(node))
        if isinstance(node, ast.AugAssign):
            inner |= bound(node.target)
        elif isinstance(node, _COMPREHENSIONS):
            inner -= bound(*(generator.target for generator in node.generators))
            inner |= _read(node.generators[0].iter)
        elif isinstance(node, _FUNCTIONS):
            inner -= {part.arg for part in ast.walk(node.args) if isinstance(part, ast.arg)}
        names |= inner
    return names
