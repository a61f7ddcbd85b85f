"""A write to an attribute that vLLM no longer reads."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ...outline import Class, Module, Variable
from ...outline.constructor import dataclass_option
from ...outline.definitions import Named
from ..analysis import search
from ..analysis.comparison import Comparison
from ..analysis.core.side import Side, across_files, is_upstream
from ..analysis.core.uses import ClassUse, MemberUse
from ..analysis.core.values import Instance
from ..analysis.mentions import Mention
from ..base.findings import Finding, Severity
from ..evidence.names import member_names, renamed_member, short_name, upstream_home
from . import rule_on_members


@rule_on_members("write")
def check(use: MemberUse | ClassUse, comparison: Comparison) -> Iterator[Finding]:
    if isinstance(use, ClassUse):
        return _set_in_a_class(use, comparison)
    return _written(use, comparison)


def _set_in_a_class(use: ClassUse, comparison: Comparison) -> Iterator[Finding]:
    """A subclass's own value for a setting such as `supports_x = True`."""
    old, new, cls = comparison.old, comparison.new, use.cls
    # A dataclass declares its own fields, even if a base had the same names.
    if old is None or cls.node.decorator_list or not new.knows_bases(cls):
        return
    for name in cls.scope:
        own = cls.scope.get(name)[-1]
        if not (isinstance(own, Variable) and own.value) or name.startswith("__"):
            continue
        kept = new.overridden(cls, name)
        if kept and isinstance(kept[0], Variable) and own in new.bindings(cls, name):
            yield from _no_longer_read(use, cls, kept[0], old, comparison, own.line)
        if kept or not comparison.ran_before(use):
            continue
        was = old.overridden(cls, name)
        is_an_alias = isinstance(own.value, ast.Name) and own.value.id in cls.scope
        if not was or is_an_alias or own not in new.bindings(cls, name):
            continue
        near = was[0].module.path if isinstance(was[0], Named) else ""
        if (
            _is_read(old, search.upstream_reads(old, name, near), cls)
            and not _is_read(new, search.reads(new.plugin.containing(name), name), cls)
            and not _is_read(new, search.upstream_reads(new, name, near), cls)
        ):
            symbol, label = member_names(was, upstream_home(new, cls), name)
            detail = "vLLM no longer reads what this sets"
            hint = renamed_member(old, new, was[0], name)
            yield comparison.finding(
                use, "silent", symbol, f"`{label}` is gone", detail, hint, line=own.line
            )


def _no_longer_read(
    use: MemberUse | ClassUse,
    cls: Class,
    kept: Variable,
    old: Side,
    comparison: Comparison,
    line: int | None = None,
) -> Iterator[Finding]:
    """vLLM still defines the attribute, and has no read of that name left."""
    new, name, near = comparison.new, kept.name, kept.module.path
    if _may_be_read(new, kept.module, name):
        return
    then = old.counterpart(cls)
    if not isinstance(then, Class) or not comparison.ran_before(use):
        return
    reads = search.upstream_reads(old, name, near)
    if any(search.may_be(old, read.receiver(old), then) for read in reads):
        change = f"vLLM no longer reads `{short_name(kept)}`"
        yield comparison.finding(
            use, "silent", kept.qualified_name, change, "Writing it has no effect", line=line
        )


@across_files
def _may_be_read(side: Side, home: Module, name: str) -> bool:
    """Whether vLLM or the plugin may read it. The quickest places to search come first."""
    places = [home], side.plugin.containing(name), search.upstream_modules(side, name, home.path)
    return any(search.may_read(modules, name) for modules in places)


def _written(use: MemberUse, comparison: Comparison) -> Iterator[Finding]:
    old, new, cls, name = comparison.old, comparison.new, use.owner, use.name
    if not isinstance(use.receiver, Instance) or old is None:
        return
    assert isinstance(cls, Class)
    kept = new.upstream_attribute(cls, name)
    if kept and isinstance(kept[0], Variable) and not _stands_in_for_a_constructor(use):
        yield from _no_longer_read(use, cls, kept[0], old, comparison)
    if kept or not new.knows_bases(cls):
        return
    then = old.counterpart(cls) or comparison.old_owner(use)
    if not isinstance(then, Class):
        return
    was = old.upstream_attribute(then, name)
    is_refused = (
        not use.found and _has_only_slots(new, cls) and not (_has_only_slots(old, then) and not was)
    )
    if not (was or is_refused) or not comparison.ran_before(use):
        return
    symbol, label = member_names(was, upstream_home(new, cls), name)
    hint = renamed_member(old, new, was[0], name) if was else ""
    if is_refused:
        if not use.setting.expects("AttributeError"):
            change = f"`{label}` is gone" if was else f"`{cls.name}` now has slots"
            yield comparison.finding(use, "break", symbol, change, f"`{name}` cannot be set", hint)
        return
    if hint and _sets_the_successor(use, hint, comparison):
        return
    # If the plugin reads it and vLLM has no new name for it, it is now the plugin's attribute.
    if not (hint or is_upstream(cls)) and _is_read(
        new, search.reads(new.plugin.containing(name), name), cls
    ):
        return
    if is_upstream(cls) and (heir := search.plugin_heir_with(new, cls, name)):
        detail = f"It works where this is the plugin's `{heir}`"
        yield comparison.finding(use, "review", symbol, f"`{label}` is gone", detail, hint)
        return
    near = was[0].module.path if isinstance(was[0], Named) else ""
    if not _is_read(old, search.upstream_reads(old, name, near), then):
        return
    probe = None
    for read in search.upstream_reads(new, name, near):
        if search.may_be(new, read.receiver(new), cls):
            if isinstance(read.node, ast.Attribute):
                return
            probe = probe or read
    severity: Severity = "review" if probe else "silent"
    detail = "vLLM no longer reads what this writes"
    detail += f", but for a `getattr` at {probe.place}" if probe else ""
    yield comparison.finding(use, severity, symbol, f"`{label}` is gone", detail, hint)


def _sets_the_successor(use: MemberUse, hint: str, comparison: Comparison) -> bool:
    """Code that sets both the old and the new name works on both vLLMs."""
    return any(
        isinstance(other, MemberUse)
        and (other.access, other.owner) == ("write", use.owner)
        and other.setting.function is use.setting.function
        and f"`{other.name}`" in hint
        for other in comparison.record.uses
    )


def _stands_in_for_a_constructor(use: MemberUse) -> bool:
    """Such a constructor must set all that vLLM's constructor sets, even if nothing reads it."""
    function = use.setting.function
    return bool(function and function.name.endswith("init__") and "super()" not in function.source)


def _is_read(side: Side, reads: Iterator[Mention], cls: Class) -> bool:
    return any(search.may_be(side, read.receiver(side), cls) is not False for read in reads)


def _has_only_slots(side: Side, cls: Class) -> bool:
    def is_slotted(base: object) -> bool:
        if not isinstance(base, Class):
            return getattr(base, "name", "").endswith(("Struct", "ABC", "Generic"))
        return dataclass_option(side, base, "slots") is True

    return is_upstream(cls) and all(map(is_slotted, side.mro(cls)))
