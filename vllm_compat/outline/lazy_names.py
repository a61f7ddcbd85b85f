"""Works out which names a module's `__getattr__` serves.

These are the strings that it compares its argument with, and the keys of the tables that it
looks it up in. `vllm.envs` is such a table.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import TYPE_CHECKING

from .definitions import Binding, Function, Import, Variable
from .scope import imports
from .syntax import last_name, strings_in

if TYPE_CHECKING:
    from .module import Module

_Table = dict[str, ast.expr | None]


def lazy_names(module: Module) -> dict[str, list[Binding]] | None:
    hooks = module.scope.get("__getattr__")
    if not hooks:
        return {}
    hook = hooks[-1]
    if not isinstance(hook, Function) or not hook.signature.parameters:
        return None
    tables = [_table(container, module) for container in _consulted(hook, hook.signature.names[0])]
    only_raises = not any(isinstance(node, ast.Return) for node in ast.walk(hook.node))
    if None in tables or not (tables or only_raises):
        return None
    imported: dict[str, list[Binding]] = {}
    for node in ast.walk(hook.node):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for name, binding in imports(node, module):
                imported.setdefault(name, []).append(binding)
    for node in ast.walk(hook.node):
        # `if name == "old": ...; return new`
        if isinstance(node, ast.If) and isinstance(result := node.body[-1], ast.Return):
            names, returned = strings_in(node.test), getattr(result.value, "id", "")
            if len(names) == 1 and returned in imported:
                imported.setdefault(names[0], imported[returned])
    served: _Table = {}
    for table in filter(None, tables):
        served |= {name: value or served.get(name) for name, value in table.items()}
    return {
        name: module.scope.declared.get(name)
        or imported.get(name)
        or [
            _tabled(name, value, module)
            or Variable(name, (value or hook.stub).lineno, module, None)
        ]
        for name, value in served.items()
    }


def _consulted(hook: Function, argument: str) -> Iterator[ast.expr]:
    def is_argument(node: ast.expr) -> bool:
        return isinstance(node, ast.Name) and node.id == argument

    refusals = {
        part
        for node in ast.walk(hook.node)
        if isinstance(node, ast.If) and _refuses(node)
        for whole in (node.test, *node.body)
        for part in ast.walk(whole)
    }
    for node in ast.walk(hook.node):
        if node in refusals:
            continue
        if isinstance(node, ast.Compare) and is_argument(node.left):
            yield node.comparators[0]
        elif isinstance(node, ast.Subscript) and is_argument(node.slice):
            yield node.value
        elif isinstance(node, ast.Call) and node.args and is_argument(node.args[0]):
            called = node.func
            if isinstance(called, ast.Attribute) and called.attr == "get":
                yield called.value


def _refuses(node: ast.If) -> bool:
    """`if name == "old": raise ...` only explains that a name is gone."""
    picks = isinstance(node.test, ast.Compare) and isinstance(node.test.ops[0], ast.Eq | ast.In)
    return picks and len(node.body) == 1 and isinstance(node.body[0], ast.Raise)


def forwarded_to(module: Module) -> str | None:
    """The module to which a `__getattr__` passes every name."""
    hook = module.scope.get("__getattr__")[-1]
    last = hook.node.body[-1] if isinstance(hook, Function) else None
    call = last.value if isinstance(last, ast.Return) else None
    if not (isinstance(call, ast.Call) and last_name(call) == "getattr" and len(call.args) == 2):
        return None
    assert isinstance(hook, Function)
    name, asked = (getattr(arg, "id", "") for arg in call.args)
    is_straight = not any(isinstance(node, ast.If | ast.Try) for node in hook.node.body)
    local = [
        binding
        for node in hook.binders.get(name, ())
        for bound, binding in (
            imports(node, module)
            if isinstance(node, ast.Import | ast.ImportFrom)
            else [(name, None)]
        )
        if bound == name
    ]
    target = next(iter(local or module.scope.get(name)), None)
    if is_straight and [asked] == hook.signature.names and isinstance(target, Import):
        return ".".join(filter(None, target))
    return None


def _table(node: ast.expr, module: Module) -> _Table | None:
    """The strings in `node`, each with its value if it is a dict; None if they are computed."""
    if isinstance(node, ast.Constant):
        return {node.value: None} if isinstance(node.value, str) else {}
    if isinstance(node, ast.Name):
        if node.id == "__all__":
            return dict.fromkeys(module.all or ())
        bound = module.scope.get(node.id, before=node.lineno) or module.scope.get(node.id)
        if not bound:
            # It is a local variable, which adds no names of its own.
            return {}
        variable = bound[-1]
        has_value = isinstance(variable, Variable) and variable.value is not node
        return _table(variable.value, module) if has_value and variable.value else None  # type: ignore[union-attr]
    if isinstance(node, ast.Call) and last_name(node) in {"globals", "locals"}:
        return {}
    if isinstance(node, ast.Call) and last_name(node) in {"frozenset", "set"} and node.args:
        return _table(node.args[0], module)
    if isinstance(node, ast.Dict):
        entries = [
            (key or value, value if key else None)
            for key, value in zip(node.keys, node.values, strict=True)
        ]
    elif isinstance(node, ast.Tuple | ast.List | ast.Set):
        entries = [(e.value if isinstance(e, ast.Starred) else e, None) for e in node.elts]
    else:
        return None
    table: _Table = {}
    for key, value in entries:
        keys = _table(key, module)
        if keys is None:
            return None
        table |= {name: value or inner for name, inner in keys.items()}
    return table


def _tabled(name: str, value: ast.expr | None, module: Module) -> Import | None:
    """What a table's entry such as `"vllm.a.b"` or `".a.b:Name"` points to."""
    if not (isinstance(value, ast.Constant) and isinstance(value.value, str)):
        return None
    source, _, attribute = value.value.partition(":")
    relative = source.lstrip(".")
    if relative == source and not source.startswith(module.name.partition(".")[0] + "."):
        return None
    return Import(module.absolute(relative, len(source) - len(relative)), attribute or name)
