"""A write to an attribute that vLLM has dropped, and so no longer reads."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ...outline import Class
from ...outline.constructor import dataclass_decorator
from ...outline.definitions import Named
from ..analysis import search
from ..analysis.comparison import Comparison
from ..analysis.mentions import Mention
from ..analysis.side import Side, is_upstream
from ..analysis.uses import MemberUse
from ..analysis.values import Instance
from ..findings import Finding, Severity
from ._names import member_names, renamed_member, upstream_home

USES = (MemberUse,)
ACCESSES = {"write"}


def check(use: MemberUse, comparison: Comparison) -> Iterator[Finding]:
    old, new, cls, name = comparison.old, comparison.new, use.owner, use.name
    if not isinstance(use.receiver, Instance) or old is None:
        return
    assert isinstance(cls, Class)
    if new.upstream_attribute(cls, name) or not new.knows_bases(cls):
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
    # Where the plugin reads it too and vLLM has no successor, it has become the plugin's own.
    if not (hint or is_upstream(cls)) and _is_read(
        new, search.reads(new.plugin.containing(name), name), cls
    ):
        return
    if is_upstream(cls) and (heir := search.plugin_heir_with(new, cls, name)):
        detail = f"It works where this is the plugin's `{heir}`"
        yield comparison.finding(use, "review", symbol, f"`{label}` is gone", detail, hint)
        return
    near = was[0].module.path if isinstance(was[0], Named) else ""
    if not _is_read(old, search.reads(search.upstream_modules(old, name, near), name), then):
        return
    probe = None
    for read in search.reads(search.upstream_modules(new, name, near), name):
        if search.may_be(new, read.receiver(new), cls):
            if isinstance(read.node, ast.Attribute):
                return
            probe = probe or read
    severity: Severity = "review" if probe else "silent"
    detail = "vLLM no longer reads what this writes"
    detail += f", but for a `getattr` at {probe.place}" if probe else ""
    yield comparison.finding(use, severity, symbol, f"`{label}` is gone", detail, hint)


def _is_read(side: Side, reads: Iterator[Mention], cls: Class) -> bool:
    return any(search.may_be(side, read.receiver(side), cls) is not False for read in reads)


def _has_only_slots(side: Side, cls: Class) -> bool:
    def is_slotted(base: object) -> bool:
        if not isinstance(base, Class):
            return getattr(base, "name", "").endswith(("Struct", "ABC", "Generic"))
        decorator = dataclass_decorator(side, base)
        keywords = decorator.keywords if isinstance(decorator, ast.Call) else []
        return any(k.arg == "slots" and getattr(k.value, "value", None) is True for k in keywords)

    return is_upstream(cls) and all(map(is_slotted, side.mro(cls)))
