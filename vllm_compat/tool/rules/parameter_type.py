"""A parameter whose declared type has changed, where the plugin passes it or is passed it."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from ...outline import Signature
from ...outline.signature import Parameter
from ..analysis.comparison import Comparison
from ..analysis.core.uses import CallUse, MemberUse, MethodUse
from ..base.findings import Finding
from ..evidence.calls import callee_names, may_have_changed, old_signature
from ..evidence.replacements import replacement
from ..evidence.types import is_within, type_text
from . import rule_on_members


@rule_on_members("write")
def check(use: CallUse | MethodUse | MemberUse, comparison: Comparison) -> Iterator[Finding]:
    line = use.line
    if isinstance(use, CallUse):
        is_suspect = may_have_changed(use, comparison, lambda was: _narrowed(use, was))
        was = old_signature(use, comparison) if is_suspect else None
        callee, pairs = use.callee, _narrowed(use, was) if was else []
    else:
        found = replacement(use, comparison)
        if not (found and found.old and found.has_new_header) or found.name == "__init__":
            return
        callee, line = found.new, found.line
        used = set(found.function.words)
        pairs = [
            (then, now)
            for then, now in _pairs(found.old.signature, callee.signature, used)
            if not is_within(now.annotation, then.annotation) and comparison.ran_before(use)
        ]
    for then, now in pairs:
        assert then.annotation
        assert now.annotation
        symbol, label = callee_names(comparison.new, callee)
        renamed = f"{now.name}: " if now.name != then.name else ""
        change = (
            f"`{then.name}` of `{label}` was `{type_text(then.annotation)}`, "
            f"and is now `{renamed}{type_text(now.annotation)}`"
        )
        yield comparison.finding(
            use, "review", f"{symbol}.{then.name}", change, line=line, now=type_text(now.annotation)
        )


def _narrowed(use: CallUse, was: Signature) -> list[tuple[Parameter, Parameter]]:
    pairs = _pairs(was, use.signature, use.arguments.parameters_filled(was))
    return [(then, now) for then, now in pairs if not is_within(then.annotation, now.annotation)]


def _pairs(
    was: Signature, now: Signature, names: Collection[str]
) -> Iterator[tuple[Parameter, Parameter]]:
    """Pairs each old parameter with the new one of the same name, or else the same position."""
    by_name = {parameter.name: parameter for parameter in now.parameters}
    for old, new in zip(was.parameters, now.parameters, strict=False):
        if old.by_position and new.by_position and new.name not in was.names:
            by_name.setdefault(old.name, new)
    yield from (
        (p, by_name[p.name]) for p in was.parameters if p.name in names and p.name in by_name
    )
