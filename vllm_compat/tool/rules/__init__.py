"""One module for each kind of finding. Its name, with hyphens, is the rule's name.

A rule has `USES`, the kinds of use that it looks at, and `check(use, comparison)`, which yields
findings. One that looks at members also has `ACCESSES`.
"""

from __future__ import annotations

import functools
import pkgutil
from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..analysis.comparison import Comparison
    from ..analysis.uses import Use
    from ..base.findings import Finding

    _Check = Callable[[Any, Comparison], Iterable[Finding]]


@functools.cache
def rule_names() -> tuple[str, ...]:
    modules = (module.name for module in pkgutil.iter_modules(__path__))
    return tuple(name.replace("_", "-") for name in modules)


def load(rules: Iterable[str]) -> dict[str, ModuleType]:
    return {name: import_module("." + name.replace("-", "_"), __name__) for name in rules}


@functools.cache
def _checks_for(rules: tuple[str, ...], kind: str, access: str | None) -> list[tuple[str, _Check]]:
    return [
        (name, module.check)
        for name, module in load(rules).items()
        if kind in (used.__name__ for used in module.USES)
        and (access is None or access in module.ACCESSES)
    ]


def apply_rules(comparison: Comparison) -> Iterator[tuple[Use, Finding]]:
    """What the old vLLM has too comes last, and is marked as inherited."""
    names = rule_names()
    for use in comparison.record.uses:
        for finding in judge(use, comparison, names):
            yield use, finding
    alone = comparison.against(None)
    for use in {id(use): use for use in comparison.left_out}.values():
        for finding in judge(use, alone, names):
            if finding.severity != "review":
                yield use, finding._replace(is_inherited=not comparison.failed_earlier(use))


def judge(use: Use, comparison: Comparison, rules: tuple[str, ...]) -> Iterator[Finding]:
    for name, check in _checks_for(rules, type(use).__name__, getattr(use, "access", None)):
        for finding in check(use, comparison):
            yield finding._replace(rule=name)
