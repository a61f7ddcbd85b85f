"""What the rules about calls share."""

from __future__ import annotations

from ...outline import Class, Function, Module, Signature
from ..analysis import search
from ..analysis.calls import target_of
from ..analysis.comparison import Comparison
from ..analysis.side import Side, is_upstream
from ..analysis.uses import CallUse
from ._names import full_name, short_name
from ._types import type_text


def callee_names(side: Side, callee: Function | Class) -> tuple[str, str]:
    """Its symbol and short name. A constructor is named after the class of vLLM's that has it."""
    named = callee
    if isinstance(callee, Function) and callee.name == "__init__" and callee.owner:
        named = callee.owner
    elif isinstance(callee, Class):
        inits = [
            init for init in side.attribute(callee, "__init__") or () if isinstance(init, Function)
        ]
        upstream = (base for base in side.classes(callee) if is_upstream(base))
        named = (inits[0].owner if inits else next(upstream, None)) or callee
    label = short_name(named) if isinstance(named, Class) or named.owner else named.name
    return full_name(named), f"{label}()"


def may_have_changed(use: CallUse, comparison: Comparison) -> bool:
    """A cheap test that spares walking the old side for most calls."""
    old = comparison.old
    if old is None or not (use.arguments.positional or use.arguments.keywords):
        return False
    twin = old.counterpart(use.callee)
    if isinstance(twin, Function) and isinstance(use.callee, Function):
        return twin.header_text != use.callee.header_text
    if not (isinstance(twin, Class) and isinstance(use.callee, Class)):
        return True
    memo, key = old.memo(twin), ("constructor has changed", twin)
    if key not in memo:
        was = target_of(old, twin)
        memo[key] = was is None or _described(was.signature) != _described(use.signature)
    return bool(memo[key])


def _described(signature: Signature) -> list[object]:
    return [(*p[:3], p.annotation and type_text(p.annotation)) for p in signature.parameters]


def old_signature(use: CallUse, comparison: Comparison) -> Signature | None:
    before = comparison.before(use)
    return before.signature if before else None


def is_patched(use: CallUse, comparison: Comparison) -> bool:
    """Whether the plugin replaces the callee, so that vLLM's signature does not apply."""
    callee = use.callee
    home: Module | Class = callee if isinstance(callee, Class) else callee.owner or callee.module
    name = "__init__" if isinstance(callee, Class) else callee.name
    is_by_attribute = isinstance(home, Class) or hasattr(getattr(use.node, "func", None), "attr")
    return is_by_attribute and search.plugin_patches(comparison.new, use.receiver or home, name)
