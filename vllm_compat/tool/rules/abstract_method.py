"""A subclass that lacks a method which vLLM has made abstract."""

from __future__ import annotations

from collections.abc import Iterator

from ...outline import Class, Function, Opaque
from ...outline.syntax import last_name
from ..analysis import search
from ..analysis.comparison import Comparison
from ..analysis.core.side import Side, is_upstream
from ..analysis.core.uses import ClassUse
from ..base.findings import Finding, Severity
from ..evidence.inherited import is_only_a_base
from ..evidence.names import short_name
from . import rule


@rule
def check(use: ClassUse, comparison: Comparison) -> Iterator[Finding]:
    old, new, cls = comparison.old, comparison.new, use.cls
    lacking = _unimplemented(new, cls)
    if not lacking or not all(map(is_upstream, lacking.values())) or not new.knows_bases(cls):
        return
    if any(last_name(base) in {"ABC", "Protocol"} for base in cls.node.bases):
        return
    before = _unimplemented(old, cls) if old and comparison.ran_before(use) else {}
    # A class that already lacked some was never instantiated, so it may be only a base class.
    severity: Severity = "review" if before else "break"
    if not before.keys().isdisjoint(lacking):
        comparison.left_out.append(use)
    for name, method in lacking.items():
        if name in before or search.plugin_patches(new, cls, name):
            continue
        heir = search.subclass_with(new, new.plugin.containing(cls.name), cls, name)
        if heir and is_only_a_base(new, cls):
            continue
        change = f"`{short_name(method)}` is {'now ' if old else ''}abstract"
        detail = f"`{cls.name}` does not define it"
        yield comparison.finding(use, severity, method.qualified_name, change, detail)


def _unimplemented(side: Side, cls: Class) -> dict[str, Function]:
    mro = side.mro(cls)
    classes = side.classes(cls)
    is_enforced = any(
        isinstance(b, Opaque) and b.name.endswith((".ABC", ".Protocol")) for b in mro
    ) or any(
        last_name(keyword.value) == "ABCMeta" for base in classes for keyword in base.node.keywords
    )
    if not is_enforced:
        return {}
    abstract = {
        f.name for base in classes for f in base.scope.functions if "abstractmethod" in f.decorators
    }
    lacking = {}
    for name in sorted(abstract):
        nearest = next(filter(None, (side.bindings(base, name) for base in classes)), [None])[-1]
        if isinstance(nearest, Function) and "abstractmethod" in nearest.decorators:
            lacking[name] = nearest
    return lacking
