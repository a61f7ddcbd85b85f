"""An attribute, method, field or `vllm.envs` variable that is used, and is gone."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from ...outline import Class, Definition, Function, Module, Opaque
from ...outline.syntax import dotted
from ..analysis import search
from ..analysis.comparison import Comparison
from ..analysis.core.side import Side, across_files, is_upstream
from ..analysis.core.uses import MemberUse
from ..analysis.core.values import Instance, Subclass, Super, class_of
from ..analysis.evaluate.frames import LazyFrame
from ..base.findings import Finding, Severity
from ..evidence.foreign import may_inherit
from ..evidence.inherited import is_only_a_base
from ..evidence.names import member_names, renamed_member, short_name, upstream_home, whereabouts
from ..evidence.set_indirectly import is_set_by_a_helper, may_have_a_computed_name
from ..evidence.supplied import always_sets, is_only_declared, is_only_set_sometimes
from . import rule_on_members


@rule_on_members("read", "call", "mock")
def check(use: MemberUse, comparison: Comparison) -> Iterator[Finding]:
    if isinstance(use.owner, Function):
        return
    if use.found and not is_only_set_sometimes(use, comparison):
        return
    if use.setting.expects("AttributeError"):
        return
    old, new, owner, name = comparison.old, comparison.new, use.owner, use.name
    if isinstance(owner, Class) and may_inherit(new, owner, name, surely=True):
        return
    was = _old_definitions(use, comparison)
    if not was and use.may_be_another:
        return
    if not was and comparison.ran_before(use):
        if _may_be_a_stand_in(use, comparison):
            return
        if _had_the_owner(use, comparison):
            comparison.left_out.append(use)
            return
    if not was and _only_hands_on(use, new):
        return
    if search.plugin_patches(new, owner, name) and not _keeps_the_original(use, comparison):
        return
    if isinstance(owner, Module):
        verdict: tuple[Severity, str] | None = ("break", "")
        hint = whereabouts(old, new, owner.name, name)
    else:
        verdict = _judge(use, owner, comparison, had_it=bool(was))
        hint = renamed_member(old, new, was[0] if was else None, name) if verdict else ""
    if verdict:
        symbol, label = member_names(was, upstream_home(new, owner), name)
        change = f"`{label}` {'is gone' if was else 'does not exist'}"
        severity, detail = verdict
        if isinstance(use.node, ast.pattern) and not detail:
            detail = "This pattern never fits"
        yield comparison.finding(use, severity, symbol, change, detail, hint)


def _keeps_the_original(use: MemberUse, comparison: Comparison) -> bool:
    """Whether this read runs before the patch that would supply the name."""
    patches = [
        other
        for other in comparison.record.uses
        if isinstance(other, MemberUse)
        and (other.access, other.name, other.receiver) == ("write", use.name, use.owner)
    ]
    return bool(patches) and all(
        patch.line >= use.line
        if patch.setting.function is use.setting.function
        else not use.setting.function
        for patch in patches
    )


def _old_definitions(use: MemberUse, comparison: Comparison) -> list[Definition]:
    old = comparison.old
    twin = old and old.counterpart(use.owner)
    # These shortcuts avoid a slow walk of the old side to find the receiver's old class.
    if old and isinstance(twin, (Module, Class)):
        if was := old.upstream_named(twin, use.name):
            return was
        if isinstance(twin, Class) and not is_upstream(twin) and twin in twin.module.scope.classes:
            return []
        if _receiver_was(twin, use, old, comparison.module):
            return []
    owner = comparison.old_owner(use)
    if old is None or owner is None or isinstance(owner, Function):
        return []
    if isinstance(owner, Module):
        return old.global_named(owner, use.name) or []
    before = comparison.before(use)
    return old.upstream_attribute(owner, use.name) or (before.found if before else [])


def _had_the_owner(use: MemberUse, comparison: Comparison) -> bool:
    """False if the owner, or its base class in vLLM, is new."""
    return bool(
        comparison.namesake(upstream_home(comparison.new, use.owner)) or comparison.before(use)
    )


def _may_be_a_stand_in(use: MemberUse, comparison: Comparison) -> bool:
    """The receiver may be the plugin's own object, which only imitates vLLM's class."""
    if not isinstance(use.receiver, Instance):
        return False
    if isinstance(use.node, ast.Attribute) and dotted(use.node.value) == "self":
        return False
    return any(search.classes_with(comparison.new.plugin.containing(use.name), use.name))


def _only_hands_on(use: MemberUse, side: Side) -> bool:
    """`super().hook()` in a `hook` that nothing calls, since it is there for another vLLM."""
    function = use.setting.function
    if not (isinstance(use.receiver, Super) and function and function.name == use.name):
        return False
    return not (search.plugin_calls(side, use.name) or side.snapshot.has_word(use.name))


def _receiver_was(twin: Module | Class, use: MemberUse, old: Side, module: Module) -> bool:
    function = use.setting.function
    # A nested function's variables are known only to a walk.
    if not (isinstance(use.node, ast.Attribute) and function in module.functions):
        return False
    receiver = LazyFrame(old, module, function).value(use.node.value)
    owners = {class_of(atom) or atom for atom in receiver}
    return is_upstream(twin) and set(filter(is_upstream, owners)) == {twin}


def _judge(
    use: MemberUse, cls: Class, comparison: Comparison, *, had_it: bool
) -> tuple[Severity, str] | None:
    """The severity and the detail, or None if other code probably supplies the member."""
    new = comparison.new
    if use.found and not is_only_declared(new, use.found[0]):
        return "break", "The plugin sets it only on some paths"
    if is_set_by_a_helper(new, cls, use.name):
        return None
    if may_have_a_computed_name(new, cls, use.name, must_be_spelt=had_it):
        return ("review", "Its class sets members by names from a table") if had_it else None
    if heir := _heir_with_it(use, cls, new):
        return ("review", f"It works where this is the plugin's `{heir}`") if had_it else None
    doubt = _doubt(use, cls, comparison, had_it=had_it)
    if doubt:
        return ("review", doubt) if had_it else None
    if isinstance(use.receiver, Instance) and (hook := new.attribute(cls, "__getattr__")):
        if not had_it:
            return None
        if not is_upstream(hook[0]):
            return "review", "The plugin's `__getattr__` answers now"
        return (
            "break" if use.access == "call" else "silent",
            "Its class's `__getattr__` answers now",
        )
    return "break", ""


def _heir_with_it(use: MemberUse, cls: Class, side: Side) -> str | None:
    """One of the plugin's classes that has the member, and that the receiver may be of."""
    if not isinstance(use.receiver, (Instance, Subclass)):
        return None
    if not is_upstream(cls):
        heir = search.subclass_with(side, side.plugin.containing(use.name), cls, use.name)
        return heir.name if heir and is_only_a_base(side, cls) else None
    heir_name = search.plugin_heir_with(side, cls, use.name)
    if heir_name and getattr(use.receiver, "is_exact", False):
        is_swapped = side.attribute(cls, "__new__") or side.plugin.containing(f".{cls.name} =")
        return heir_name if is_swapped else None
    return heir_name


def _doubt(use: MemberUse, cls: Class, comparison: Comparison, *, had_it: bool) -> str:
    new, name = comparison.new, use.name
    foreign = {base.name for base in new.mro(cls) if isinstance(base, Opaque)}
    was = comparison.old_owner(use) if had_it and foreign else None
    if comparison.old and isinstance(was, Class):
        foreign -= {base.name for base in comparison.old.mro(was) if isinstance(base, Opaque)}
    if foreign and may_inherit(new, cls, name, surely=False):
        return f"It may be inherited from `{min(foreign)}`"
    may_be_an_heir = is_upstream(cls) and not getattr(use.receiver, "is_exact", use.receiver is cls)
    return _other_supplier(new, cls, name, had_it=had_it, may_be_an_heir=may_be_an_heir)


@across_files
def _other_supplier(new: Side, cls: Class, name: str, *, had_it: bool, may_be_an_heir: bool) -> str:
    for write in search.writes(new.plugin.containing(name), name):
        receiver = write.receiver(new)
        is_elsewhere = not any(isinstance(a, Instance) and a.cls in new.mro(cls) for a in receiver)
        if not had_it and (not is_elsewhere or search.may_be(new, receiver, cls) is not False):
            return "The plugin sets it"
        is_certain = write.function and always_sets(new, write.function, name)
        if not is_elsewhere and is_certain:
            return "The plugin sets it elsewhere"
    if new.is_a_layer(cls):
        # A quantization method makes a layer's parameters, from outside its class.
        registers = re.compile(rf"""(?<!self)\.register_(?:parameter|buffer)\(\s*["']{name}["']""")
        for module in search.upstream_modules(new, f'"{name}"', only_its_kind=True):
            if registers.search(module.text):
                return f"{module.path} registers it on layers"
    near = upstream_home(new, cls).module.path  # type: ignore[union-attr]
    if may_be_an_heir:
        needle = cls.name.encode()
        related = (
            module
            for module in search.upstream_modules(new, name, near)
            if (needle in module.source if had_it else module in search.homes_of_heirs(new, cls))
        )
        if heir := search.subclass_with(new, related, cls, name):
            return f"Only subclasses such as `{short_name(heir)}` have it"
    if not had_it:
        for write in search.writes(search.upstream_modules(new, name, near), name):
            if search.may_be(new, write.receiver(new), cls) is not False:
                return f"vLLM sets it at {write.place}"
    return ""
