"""A result that is unpacked, and no longer has that many parts."""

from __future__ import annotations

from collections.abc import Iterator

from ..analysis.comparison import Comparison
from ..analysis.uses import UnpackUse
from ..findings import Finding
from ._calls import callee_names

USES = (UnpackUse,)


def check(use: UnpackUse, comparison: Comparison) -> Iterator[Finding]:
    count, function = len(use.row.items), use.row.source
    if count == use.wanted or function is None or use.setting.expects("ValueError"):
        return
    before = comparison.before(use)
    if before and len(before.row.items) != use.wanted:
        return
    symbol, label = callee_names(comparison.new, function)
    change = f"`{label}` {'now returns' if comparison.old else 'returns'} {count} values"
    yield comparison.finding(use, "break", symbol, change, f"This unpacks {use.wanted}")
