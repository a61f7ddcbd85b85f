"""An import of a module or name that vLLM does not have."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Iterator

from ...outline import Module
from ..analysis.changes import words_in
from ..analysis.comparison import Comparison
from ..analysis.core.side import Side
from ..analysis.core.uses import CATCH_ALL, ImportUse
from ..analysis.mentions import mentions
from ..analysis.moves import moved_to
from ..base.findings import Finding, Severity
from ..evidence.names import whereabouts
from . import rule


@rule
def check(use: ImportUse, comparison: Comparison) -> Iterator[Finding]:
    if isinstance(use.node, ast.ImportFrom) and use.node.names[0].name == "*":
        yield from _lost_from_a_star(use, comparison)
    exception = "ImportError" if use.name else "ModuleNotFoundError"
    if not comparison.new.lacks(use.module, use.name) or use.setting.expects(exception):
        return
    old, new = comparison.old, comparison.new
    # A missing module and a missing name are two faults, since fixing one leaves the other.
    if old and _lacks_the_same(use, old) and comparison.ran_before(use):
        comparison.left_out.append(use)
        return
    severity: Severity = "break"
    detail = ""
    if use.timing == "listed":
        severity, detail = "review", "Before Python 3.15 this import is not lazy, and raises"
    elif use.timing == "typing only":
        severity, detail = "review", "Only type checkers see this import"
    elif CATCH_ALL in use.setting.caught:
        severity, detail = "review", "A broad `except` catches this import"
    elif use.timing == "lazy":
        detail = "Its import is lazy, and runs here"
    if use.name:
        symbol = f"{use.module}.{use.name}"
        hint = whereabouts(old, new, use.module, use.name)
        is_new_module = old and old.lacks(use.module, None)
        change = f"`{symbol}` {'does not exist' if is_new_module else comparison.is_gone}"
    else:
        symbol, hint = use.module, _new_homes(use, comparison)
        change = f"The module `{symbol}` {comparison.is_gone}"
    yield comparison.finding(use, severity, symbol, change, detail, hint)


def _lacks_the_same(use: ImportUse, old: Side) -> bool:
    if use.name and old.lacks(use.module, None):
        return False
    return old.lacks(use.module, use.name)


def _lost_from_a_star(use: ImportUse, comparison: Comparison) -> Iterator[Finding]:
    """The import still works. What fails is each use of a name that it no longer brings."""
    old, new, module = comparison.old, comparison.new, comparison.module
    source = old.module(use.module) if old else None
    if not (old and isinstance(source, Module)) or new.lacks(use.module, None):
        return
    for name in sorted(word.decode() for word in words_in(module.source)):
        was_brought = source.exports(name) and old.global_named(source, name)
        if not was_brought or new.global_named(module, name) != [] or hasattr(builtins, name):
            continue
        symbol, hint = f"{use.module}.{name}", whereabouts(old, new, use.module, name)
        for mention in mentions(module, name):
            node, function = mention.node, mention.function
            is_local = function and (name in function.binders or name in function.signature.names)
            if isinstance(node, ast.Name) and not (is_local or comparison.record.is_dead(node)):
                detail = "`import *` no longer brings it"
                yield comparison.finding(
                    use, "break", symbol, f"`{symbol}` is gone", detail, hint, line=node.lineno
                )


def _new_homes(use: ImportUse, comparison: Comparison) -> str:
    names = [alias.name for alias in use.node.names] if isinstance(use.node, ast.ImportFrom) else []
    homes: dict[str, list[str]] = {}
    for name in filter(str.isidentifier, names):
        if places := moved_to(comparison.old, comparison.new, use.module, name):
            homes.setdefault(places[0], []).append(f"`{name}`")
    return "; ".join(
        f"{', '.join(moved)} {'is' if len(moved) == 1 else 'are'} now in `{place}`"
        for place, moved in homes.items()
    )
