"""A positional argument that still binds, but to another parameter than it did."""

from __future__ import annotations

from collections.abc import Iterator

from ...outline import Signature
from ...outline.syntax import last_name
from ..analysis.comparison import Comparison
from ..analysis.core.uses import CallUse
from ..base.findings import Finding
from ..evidence.calls import callee_names, is_patched, may_have_changed
from . import rule


@rule
def check(use: CallUse, comparison: Comparison) -> Iterator[Finding]:
    if use.problems or not use.arguments.positional:
        return
    if not may_have_changed(use, comparison, lambda was: _first_shift(use, was)):
        return
    old_call = comparison.before(use)
    shift = old_call and not old_call.problems and _first_shift(use, old_call.signature)
    if shift and not is_patched(use, comparison):
        number, meant, gets = shift
        symbol, label = callee_names(comparison.new, use.callee)
        change = f"Argument {number} of `{label}` was `{meant}`, and is now `{gets}`"
        yield comparison.finding(use, "silent", f"{symbol}.{meant}", change, now=gets)


def _first_shift(use: CallUse, was: Signature) -> tuple[int, str, str] | None:
    before, now = ([p.name for p in s.parameters if p.by_position] for s in (was, use.signature))
    slots = zip(use.arguments.positional, before, now, strict=False)
    for number, (argument, meant, gets) in enumerate(slots, 1):
        # If neither name is in the other signature, the parameter was only renamed.
        is_shifted = meant != gets and (meant in use.signature.names or gets in was.names)
        if is_shifted and last_name(argument) != gets:
            return number, meant, gets
    return None
