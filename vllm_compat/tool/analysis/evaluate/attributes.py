"""Evaluates `x.name`, whether it is read, called, written or only asked about."""

from __future__ import annotations

import ast
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from ....outline import Class, Definition, Function, Module, Opaque
from ....outline.syntax import dotted
from ..core.plugin import PluginModule
from ..core.side import Side, is_upstream
from ..core.uses import Access, MemberUse
from ..core.values import (
    ANY,
    UNKNOWN,
    UNSURE,
    BuiltinMethod,
    Const,
    Instance,
    Items,
    Subclass,
    Super,
    Table,
    Value,
    decided,
    union,
)
from . import conventions, guards, lazy_imports, patches
from .meanings import attribute_value, class_attribute_value, value_of

if TYPE_CHECKING:
    from .expressions import Evaluator

# What any function has, or gets from functools' wrappers and Triton.
_FUNCTION_ATTRIBUTES = {"cache_clear", "cache_info", "register", "fn", "fget", "fset", "setter"}
_RESOLVABLE = (Instance, Subclass, Super, Module, Class)


class Resolved(NamedTuple):
    receiver: object
    owner: Module | Class | Function
    # None where the source cannot say.
    found: list[Definition] | None


def read(
    evaluator: Evaluator, node: ast.Attribute, access: Access = "read", *, wanted: bool = True
) -> Value:
    inner = node.value
    receiver = evaluator.name(inner) if type(inner) is ast.Name else evaluator.value(inner)
    if node.attr in evaluator.narrowed_attributes and (
        known := evaluator.env.get(dotted(node) or "")
    ):
        return known
    if receiver is ANY and type(inner) is ast.Name and inner.id == "self":
        receiver = evaluator.side.contrast.guess_self(evaluator.side, evaluator.module, node.attr)
    if receiver is ANY and node.attr in conventions.CLASSES:
        return conventions.likely_meant_by(evaluator.side, node.attr, evaluator.module)
    if receiver is ANY and node.attr not in evaluator.side.contrast.names_left:
        return ANY
    if len(receiver) == 1 and type(foreign := receiver[0]) is Opaque:
        return (Opaque(f"{foreign.name}.{node.attr}"),) if wanted else ANY
    if type(receiver[0]) is PluginModule:
        lazy_imports.load(evaluator, node, receiver[0], node.attr)
    resolved = use(evaluator, node, receiver, node.attr, access)
    return value(evaluator.side, receiver, resolved, node.attr) if wanted else ANY


def write(evaluator: Evaluator, node: ast.Attribute, written: Value) -> None:
    receiver = evaluator.value(node.value)
    resolved = use(evaluator, node, receiver, node.attr, "write", written)
    if any(isinstance(atom, Instance) for atom in written):
        evaluator.narrow(node, written)
    elif any(not each.found or not is_upstream(each.found[0]) for each in resolved):
        # From here on it exists, whatever vLLM has.
        evaluator.narrow(node, value(evaluator.side, receiver, resolved, node.attr))
    elif node.attr in evaluator.narrowed_attributes:
        evaluator.env.pop(dotted(node) or "", None)


def use(
    evaluator: Evaluator,
    node: ast.expr | ast.pattern,
    receiver: Value,
    name: str,
    access: Access,
    written: Value = (),
) -> list[Resolved]:
    """Resolve `name` on each alternative of `receiver`, and report it if vLLM is involved."""
    side = evaluator.side
    if name in side.contrast.names_left and evaluator.record is not None:
        receiver = side.contrast.refined(side, receiver, name)
    resolved = [found for atom in receiver if (found := _resolve(side, atom, name))]
    if evaluator.record is None or not resolved:
        return resolved
    # The member counts as missing only if every alternative lacks it.
    best = resolved[0] if len(resolved) == 1 else min(resolved, key=lambda each: each.found == [])
    if best.found is not None and side.involves_vllm(best.owner):
        line = (node.end_lineno or node.lineno) if isinstance(node, ast.Attribute) else node.lineno
        member = MemberUse(
            node, line, evaluator.setting, best.owner, name, access, best.found, best.receiver
        )
        member.written, member.statement = written, evaluator.statement
        member.may_be_another = UNKNOWN in receiver
        if access in {"write", "mock"} and best.found and isinstance(best.found[0], Function):
            member.written = written = patches.installed(evaluator, member)
        fails = not best.found and access not in {"write", "probe"}
        evaluator.report(member, "AttributeError", fails=fails)
        if (
            access in {"write", "mock"}
            and written
            and (best.receiver is best.owner or patches.is_on_an_instance(member))
            and not isinstance(best.owner, Function)
        ):
            for atom in written:
                if isinstance(atom, Function) and not is_upstream(atom):
                    # Another object's bound method keeps its own `self`.
                    if best.receiver is best.owner or not atom.owner:
                        evaluator.record.patches[atom] = best.owner, name
                elif access == "mock" or best.receiver is not best.owner:
                    continue
                elif isinstance(atom, Class) and not side.builds_on_vllm(atom) and best.found:
                    _report_stand_in(evaluator, member, atom, best.found[0])
    return resolved


def _report_stand_in(
    evaluator: Evaluator, patch: MemberUse, own: Class, replaced: Definition
) -> None:
    """If a class replaces one of vLLM's without deriving from it, each method is a patch."""
    side = evaluator.side
    if isinstance(replaced, Class) and is_upstream(replaced):
        for method in own.scope.functions:
            is_defined = method in side.bindings(own, method.name)
            if is_defined and (found := side.attribute(replaced, method.name)):
                use = replace(patch, node=method.stub, owner=replaced, receiver=replaced)
                use.name, use.found, use.written = method.name, found, (method,)
                evaluator.report(use)


def _resolve(side: Side, atom: object, name: str) -> Resolved | None:
    if type(atom) is Instance or type(atom) is Subclass:
        found = side.attribute(atom.cls, name)
        if found == [] and not name.startswith("__") and (host := side.host_of(atom.cls)):
            return Resolved(type(atom)(host), host, side.attribute(host, name))
        return Resolved(atom, atom.cls, found)
    if isinstance(atom, Module):
        return Resolved(atom, atom, side.global_named(atom, name))
    if isinstance(atom, Class):
        return Resolved(atom, atom, side.attribute(atom, name))
    if isinstance(atom, Super):
        found = side.attribute(atom.cls, name, skip=1)
        if found == [] and (host := side.host_of(atom.cls)):
            skip = side.classes(host).index(atom.cls) + 1
            return Resolved(Super(host, skip), host, side.attribute(host, name, skip))
        return Resolved(atom, atom.cls, found)
    if isinstance(atom, Function) and not atom.owner and not atom.decorators:
        is_builtin = name in _FUNCTION_ATTRIBUTES or (name.startswith("__") and name != "__init__")
        return None if is_builtin else Resolved(atom, atom, [])
    return None


def value(side: Side, receiver: Value, resolved: list[Resolved], name: str) -> Value:
    if len(resolved) == len(receiver) == 1:
        return _value(side, resolved[0], name)
    values = [_value(side, each, name) for each in resolved]
    others = (atom for atom in receiver if not isinstance(atom, _RESOLVABLE))
    return union([*values, *(_other_value(atom, name) for atom in others)])


def _value(side: Side, resolved: Resolved, name: str) -> Value:
    receiver, owner, found = resolved
    if isinstance(owner, Module):
        if name in {"__version__", "__version_tuple__"} and is_upstream(owner):
            return guards.version_of(side, name)
        return value_of(side, found or ())
    if type(owner) is not Class:
        return ANY
    if not found:
        return _implicit(side, receiver, owner, name)
    if isinstance(receiver, (Instance, Super)):
        return attribute_value(
            side, owner, name, receiver.skip if isinstance(receiver, Super) else 0
        )
    return class_attribute_value(side, owner, found)


def _implicit(side: Side, receiver: object, cls: Class, name: str) -> Value:
    """Members that no class body shows."""
    if name == "__class__" and isinstance(receiver, Instance):
        return (Subclass(cls),)
    if name == "__dataclass_fields__" and is_upstream(cls):
        return decided(side.field_names(cls))
    if name == "__init__" and isinstance(receiver, Super):
        # The constructor that a dataclass generates.
        bases = side.classes(cls)[1:2]
        return (Subclass(bases[0]),) if bases else ANY
    return ANY


def _other_value(atom: object, name: str) -> Value:
    if isinstance(atom, Opaque):
        return (Opaque(f"{atom.name}.{name}"),)
    if name == "__code__" and is_upstream(function := getattr(atom, "function", atom)):
        # Stands for its parameters' names, which is what a guard asks of `co_varnames`.
        return decided(tuple(function.signature.names)) if isinstance(function, Function) else ANY
    if isinstance(atom, Const):
        if atom.value is None:
            return ()
        if name in {"parameters", "args", "co_varnames"} and isinstance(atom.value, tuple):
            return (atom,)
        return guards.constant_attribute(atom, name) or (BuiltinMethod(atom, name),)
    if isinstance(atom, (Items, Table)):
        return (BuiltinMethod(atom, name),)
    return (UNSURE,) if atom is UNSURE else ANY
