"""Finds the statements that set up a variable, where running them later gives the same value."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Sequence

from ...outline.syntax import is_name
from .method import Method
from .names import bound, needed, own_attribute, surely_bound, walk

_GIVE_A_NUMBER = {"all", "any", "bool", "int", "len", "max", "min", "sum"}
_VIEWS = {"items", "keys", "values"}
_CONTAINERS = (ast.List, ast.Dict, ast.Set, ast.ListComp, ast.DictComp, ast.SetComp)


def set_up(
    method: Method, name: str, skipped: Sequence[ast.stmt], given: Collection[str], final_from: int
) -> list[ast.stmt] | None:
    """Those of the `skipped` statements that give `name` its value; None if they cannot be rerun.

    Args:
        given: the variables that the adapter gets from its caller.
        final_from: the index in `skipped` from which the given variables no longer change.
    """
    wanted, chosen = {name}, []
    for index in reversed(range(len(skipped))):
        statement = skipped[index]
        if not wanted or not (binds := bound(statement) & wanted):
            continue
        reads = needed([statement]) & method.variables
        later = [other for other in skipped[index + 1 :] if other not in chosen]
        if (
            not only_assigns(statement)
            or not _is_repeatable(method, statement)
            or (index < final_from and not reads.isdisjoint(given))
            or (_makes_an_object(statement) and any(_is_handled(later, n) for n in binds))
        ):
            return None
        chosen.append(statement)
        wanted = (wanted - surely_bound([statement])) | (reads - set(given))
    return None if wanted else chosen[::-1]


def only_assigns(statement: ast.stmt) -> bool:
    """Whether it gives values to local variables, perhaps under conditions, and does no more."""
    if isinstance(statement, ast.If):
        return all(map(only_assigns, (*statement.body, *statement.orelse)))
    if isinstance(statement, ast.Assign):
        return all(isinstance(target, ast.Name) for target in statement.targets)
    return isinstance(statement, ast.AnnAssign) and isinstance(statement.target, ast.Name)


def _is_repeatable(method: Method, statement: ast.stmt) -> bool:
    """It has no effect, and reads nothing of `self` that changes during the method."""
    by_identity = _compared_by_identity([statement])
    by_identity += [n.value for n in ast.walk(statement) if isinstance(n, ast.Assign) and n.value]
    for node in ast.walk(statement):
        if isinstance(node, ast.Call) and not (_gives_a_number(node) or _constructs(node)):
            return False
        if name := own_attribute(node):
            if not _is_set_once(method, name):
                return False
            if node not in by_identity and _may_change_inside(method, name):
                return False
    return True


def _gives_a_number(call: ast.Call) -> bool:
    if isinstance(call.func, ast.Attribute):
        return call.func.attr in _VIEWS
    return isinstance(call.func, ast.Name) and call.func.id in _GIVE_A_NUMBER


def _constructs(call: ast.Call) -> bool:
    is_class = isinstance(call.func, ast.Name) and call.func.id[0].isupper()
    return is_class and not call.args and not call.keywords


def _is_set_once(method: Method, name: str) -> bool:
    setters = list(method.owner.set_on_self(name))
    return bool(setters) and all(s.method and s.method.name == "__init__" for s in setters)


def _may_change_inside(method: Method, name: str) -> bool:
    if name.endswith("config"):
        return False
    return bool(re.search(rf"self\.{name}(\[|\.\w+\()", method.function.module.text))


def _makes_an_object(statement: ast.stmt) -> bool:
    return any(
        isinstance(node, _CONTAINERS) or (isinstance(node, ast.Call) and _constructs(node))
        for node in ast.walk(statement)
    )


def _is_handled(block: Sequence[ast.stmt], name: str) -> bool:
    """Whether `block` may change the object, or hand it to code that does."""
    uses = [node for node in walk(block) if is_name(node, name)]
    return bool(uses) and not set(uses) <= set(_compared_by_identity(block))


def _compared_by_identity(block: Sequence[ast.stmt]) -> list[ast.expr]:
    return [
        node.left
        for node in walk(block)
        if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Is | ast.IsNot)
    ]
