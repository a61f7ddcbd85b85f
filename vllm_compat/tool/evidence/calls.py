"""What the rules about calls share."""

from __future__ import annotations

from collections.abc import Callable

import stringzilla

from ...outline import Class, Function, Module, Signature
from ..analysis import search
from ..analysis.comparison import Comparison
from ..analysis.core.side import Side, is_upstream
from ..analysis.core.uses import CallUse
from ..analysis.evaluate.calls import target_of
from .names import full_name, short_name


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


def may_have_changed(
    use: CallUse, comparison: Comparison, matters: Callable[[Signature], object]
) -> bool:
    """A quick test, so that the old side is not walked for most calls.

    `matters` gets the signature that the callee's name had on the old vLLM.
    """
    old, callee = comparison.old, use.callee
    if old is None or not (use.arguments.positional or use.arguments.keywords):
        return False
    if isinstance(callee, Function) and _had_the_same_header(old, callee):
        return False
    twin = old.counterpart(callee)
    if isinstance(twin, Function) and twin.header_text == getattr(callee, "header_text", None):
        return False
    was = _as_seen_by(use, old, twin)
    return was is None or bool(matters(was))


def namesake_signature(use: CallUse, comparison: Comparison) -> Signature | None:
    """What the old vLLM's function or class of the callee's name takes."""
    old = comparison.old
    return _as_seen_by(use, old, comparison.namesake(use.callee)) if old else None


def _as_seen_by(use: CallUse, old: Side, twin: object) -> Signature | None:
    """Without the `self` that this call does not pass."""
    callee = use.callee
    if isinstance(twin, Function) and isinstance(callee, Function):
        is_bound = twin.takes_receiver and (
            len(use.signature.parameters) < len(callee.signature.parameters)
            or not callee.takes_receiver
        )
        return twin.signature.bound() if is_bound else twin.signature
    target = target_of(old, twin)
    return target.signature if target else None


def _had_the_same_header(old: Side, function: Function) -> bool:
    """Searches the text for a top-level function, so that the old module is not parsed."""
    was = old.module(function.module.name) if is_upstream(function) and not function.owner else None
    if not isinstance(was, Module) or was.is_outlined:
        return False
    start, header = f"def {function.name}(".encode(), f"\n{function.header_text}:".encode()
    return bool(stringzilla.contains(was.source, header)) and was.source.count(start) == 1


def old_signature(use: CallUse, comparison: Comparison) -> Signature | None:
    before = comparison.before(use)
    return before.signature if before else None


def is_patched(use: CallUse, comparison: Comparison, *, surely: bool = True) -> bool:
    """Whether the plugin replaces the callee, so that vLLM's signature does not apply.

    A function that is imported by name is the patched one only if the patch came first.
    """
    callee = use.callee
    home: Module | Class = callee if isinstance(callee, Class) else callee.owner or callee.module
    name = "__init__" if isinstance(callee, Class) else callee.name
    is_by_attribute = isinstance(home, Class) or hasattr(getattr(use.node, "func", None), "attr")
    return (is_by_attribute or not surely) and search.plugin_patches(
        comparison.new, use.receiver or home, name
    )
