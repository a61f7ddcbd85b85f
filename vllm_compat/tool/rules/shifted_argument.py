"""A positional argument that still binds, but to another parameter than it did."""

from __future__ import annotations

from collections.abc import Iterator

from ...outline.syntax import last_name
from ..analysis.comparison import Comparison
from ..analysis.uses import CallUse
from ..findings import Finding
from ._calls import callee_names, is_patched, may_have_changed

USES = (CallUse,)


def check(use: CallUse, comparison: Comparison) -> Iterator[Finding]:
    if use.problems or not use.arguments.positional or not may_have_changed(use, comparison):
        return
    old_call = comparison.before(use)
    if old_call is None or old_call.problems:
        return
    was = old_call.signature
    before, now = ([p.name for p in s.parameters if p.by_position] for s in (was, use.signature))
    for index, (argument, meant, gets) in enumerate(
        zip(use.arguments.positional, before, now, strict=False)
    ):
        # Where neither name is on the other side, the parameter was only renamed.
        is_shifted = meant != gets and (meant in use.signature.names or gets in was.names)
        if is_shifted and last_name(argument) != gets:
            if not is_patched(use, comparison):
                symbol, label = callee_names(comparison.new, use.callee)
                change = f"Argument {index + 1} of `{label}` was `{meant}`, and is now `{gets}`"
                yield comparison.finding(use, "silent", f"{symbol}.{meant}", change)
            return
