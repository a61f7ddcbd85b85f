"""An override of a method that vLLM has dropped, and that nobody calls."""

from __future__ import annotations

from collections.abc import Iterator

from ...outline import Function
from ..analysis import search
from ..analysis.comparison import Comparison
from ..analysis.uses import MethodUse
from ..findings import Finding, Severity
from ._foreign import may_inherit
from ._names import member_names, renamed_member, upstream_home

USES = (MethodUse,)


def check(use: MethodUse, comparison: Comparison) -> Iterator[Finding]:
    old, new, cls, name = comparison.old, comparison.new, use.cls, use.method.name
    if old is None or not new.knows_bases(cls) or new.upstream_attribute(cls, name):
        return
    if use.setting.function:
        comparison.before(use)
    was = [d for d in old.upstream_attribute(cls, name) if isinstance(d, Function)]
    if not was or may_inherit(new, cls, name, surely=True) or not comparison.ran_before(use):
        return
    for read in search.reads(new.plugin.containing(name), name):
        is_own_super_call = read.function is not None and read.function.name == name
        is_a_test = "test" in read.module.path and "test" not in comparison.module.path
        if (
            not (is_own_super_call or is_a_test)
            and search.may_be(new, read.receiver(new), cls) is not False
        ):
            return
    severity: Severity = "silent"
    detail = "Nothing calls this override"
    for read in search.reads(search.upstream_modules(new, name, was[0].module.path), name):
        lands = search.may_be(new, read.receiver(new), cls)
        if lands:
            return
        if lands is None:
            severity, detail = "review", f"Only {read.place} may still call this override"
            break
    symbol, label = member_names(was, upstream_home(new, cls), name)
    hint = renamed_member(old, new, was[0], name)
    yield comparison.finding(use, severity, symbol, f"`{label}` is gone", detail, hint)
