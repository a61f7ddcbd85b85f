"""Calls that ask about a member, read it or set it by its name."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import TYPE_CHECKING

from ....outline import Class, Function, Module
from ....outline.syntax import dotted
from ..core.side import Side, is_upstream
from ..core.uses import Access
from ..core.values import (
    ANY,
    UNSURE,
    Const,
    Value,
    decided,
    less_unknown,
    text_of,
    union,
)
from . import attributes, calls, guards, patches

if TYPE_CHECKING:
    from .expressions import Evaluator


def _signature(evaluator: Evaluator, node: ast.Call) -> Value:
    """A signature's value is the names of its parameters, since guards ask only for those."""
    value = less_unknown(calls.argument_values(evaluator, node)[0])
    target = calls.target_of(evaluator.side, value[0]) if len(value) == 1 else None
    return decided(tuple(target.signature.names)) if target and is_upstream(target.callee) else ANY


def _dir(evaluator: Evaluator, node: ast.Call) -> Value:
    side, (holder, *others) = evaluator.side, calls.argument_values(evaluator, node)[0]
    if others or not is_upstream(holder):
        return ANY
    if isinstance(holder, Module):
        is_plain = holder.lazy == {} and not (holder.scope.star_imports or holder.is_package)
        return decided(tuple(holder.scope)) if is_plain else (UNSURE,)
    if isinstance(holder, Class):
        is_plain = side.classes(holder) == side.mro(holder)
        names = (name for base in side.classes(holder) for name in base.scope)
        return decided(tuple(names)) if is_plain else (UNSURE,)
    return ANY


def _hasattr(evaluator: Evaluator, node: ast.Call) -> Value:
    receiver, name, *_ = calls.argument_values(evaluator, node, 2)
    _use_each(evaluator, node, receiver, name, "probe")
    return _probe(evaluator, node, receiver, text_of(name))[0]


def _getattr(evaluator: Evaluator, node: ast.Call) -> Value:
    receiver, name = (
        evaluator.value_in(arg, "getattr") for arg in (*node.args, node.func, node.func)[:2]
    )
    text = text_of(name)
    _use_each(evaluator, node, receiver, name, "read" if len(node.args) < 3 else "probe")
    if len(node.args) < 3:
        resolved = attributes.use(evaluator, node, receiver, text, "read") if text else []
        return attributes.value(evaluator.side, receiver, resolved, text) if text else ANY
    answer, resolved = _probe(evaluator, node, receiver, text)
    fallback = evaluator.value(node.args[2])
    if guards.truth(answer) is False:
        return tuple(Const(a.value, decides=True) if isinstance(a, Const) else a for a in fallback)
    found = attributes.value(evaluator.side, receiver, resolved, text) if text else ANY
    return (
        found
        if guards.truth(answer) or text == "__dataclass_fields__"
        else union([found, fallback])
    )


def _use_each(
    evaluator: Evaluator, node: ast.Call, receiver: Value, names: Value, access: Access
) -> None:
    """For a name that a loop takes from a list which is written out."""
    variable, function = dotted(node.args[1]) if node.args[1:] else None, evaluator.setting.function
    # Outside such a loop, each name may be meant for another vLLM.
    if len(names) < 2 or f"for {variable} in " not in (
        function.source if function else evaluator.module.text
    ):
        return
    if access == "probe":
        evaluator.probed_names.add(variable)
    elif variable in evaluator.probed_names:
        # As after `if hasattr(config, name)`.
        return
    for name in filter(None, (text_of((atom,)) for atom in names)):
        if name.isidentifier():
            attributes.use(evaluator, node, receiver, name, access)


def _probe(
    evaluator: Evaluator, node: ast.Call, receiver: Value, name: str | None
) -> tuple[Value, list[attributes.Resolved]]:
    resolved = attributes.use(evaluator, node, receiver, name, "probe") if name else []
    if name and len(resolved) == len(less_unknown(receiver)) == 1 and resolved[0].found is not None:
        atom, owner, found = resolved[0]
        side = evaluator.side
        # A plugin marks what it has patched with attributes that vLLM never has.
        if (
            side.involves_vllm(owner)
            and not isinstance(owner, Function)
            and (found or _is_a_name_of_vllm(side, owner, name))
        ):
            return guards.is_there(side, atom, name, bool(found)), resolved
    return ANY, resolved


def _is_a_name_of_vllm(side: Side, owner: Module | Class, name: str) -> bool:
    if side.has_another_vllm:
        return bool(side.contrast.other_has(side, owner, name))
    return not side.plugin.containing(f".{name} =")


def _set_by_name(evaluator: Evaluator, node: ast.Call) -> Value:
    receiver, name, written, *_ = calls.argument_values(evaluator, node, 3)
    is_mock = isinstance(node.func, ast.Attribute) and node.func.attr != "__setattr__"
    access: Access = "mock" if is_mock else "write"
    if (text := text_of(name)) and not _may_create(node):
        attributes.use(evaluator, node, receiver, text, access, written)
    elif access == "write":
        _use_each(evaluator, node, receiver, name, access)
    return ANY


def _patch(evaluator: Evaluator, node: ast.Call) -> Value:
    if node.args:
        target = text_of(evaluator.value_in(node.args[0], "part"))
        evaluator.string(node.args[0], "part" if _may_create(node) else "patch", target)
        if target and node.args[1:] and not _may_create(node):
            patches.by_dotted_name(evaluator, node, target)
    calls.visit_arguments(evaluator, node, skip=1)
    return ANY


def monkeypatch(evaluator: Evaluator, node: ast.Call) -> Value:
    """pytest's `monkeypatch.setattr`, which takes a dotted string or an object and a name."""
    return _patch(evaluator, node) if len(node.args) == 2 else _set_by_name(evaluator, node)


def _may_create(node: ast.Call) -> bool:
    defaults = {"create": False, "raising": True}
    return any(
        k.arg in defaults and getattr(k.value, "value", None) is not defaults[k.arg]
        for k in node.keywords
    )


HANDLERS: dict[str, Callable[[Evaluator, ast.Call], Value]] = {
    **dict.fromkeys(("inspect.signature", "inspect.getfullargspec"), _signature),
    "dir": _dir,
    "hasattr": _hasattr,
    "getattr": _getattr,
    **dict.fromkeys(("setattr", "object.__setattr__", "mock.patch.object"), _set_by_name),
    "mock.patch": _patch,
}
