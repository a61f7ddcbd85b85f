"""A result that has another shape now: one that the plugin unpacks, or that it must give."""

from __future__ import annotations

from collections.abc import Iterator

from ..analysis.comparison import Comparison
from ..analysis.uses import MemberUse, MethodUse, UnpackUse
from ..findings import Finding
from ._calls import callee_names
from ._replacements import replacement
from ._types import is_within, type_text

USES = (UnpackUse, MethodUse, MemberUse)
ACCESSES = {"write"}


def check(use: UnpackUse | MethodUse | MemberUse, comparison: Comparison) -> Iterator[Finding]:
    return _unpacked(use, comparison) if isinstance(use, UnpackUse) else _given(use, comparison)


def _unpacked(use: UnpackUse, comparison: Comparison) -> Iterator[Finding]:
    count, function = len(use.row.items), use.row.source
    if count == use.wanted or function is None or use.setting.expects("ValueError"):
        return
    before = comparison.before(use)
    if before and len(before.row.items) != use.wanted:
        return
    symbol, label = callee_names(comparison.new, function)
    change = f"`{label}` {'now returns' if comparison.old else 'returns'} {count} values"
    yield comparison.finding(use, "break", symbol, change, f"This unpacks {use.wanted}")


def _given(use: MethodUse | MemberUse, comparison: Comparison) -> Iterator[Finding]:
    found = replacement(use, comparison)
    if not (found and found.old and found.has_new_header):
        return
    then, now, own = (f.header.returns for f in (found.old, found.new, found.function))
    if not (then and now) or is_within(then, now) or (own and is_within(own, now)):
        return
    if comparison.ran_before(use):
        symbol, label = callee_names(comparison.new, found.new)
        change = f"`{label}` returned `{type_text(then)}`, and now returns `{type_text(now)}`"
        detail = f"So must this {'patch' if found.is_patch else 'override'}"
        yield comparison.finding(use, "review", symbol, change, detail, line=found.line)
