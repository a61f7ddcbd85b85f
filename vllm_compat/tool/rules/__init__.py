"""One file for each rule. The file's name, with hyphens, is the rule's name.

The file defines `check(use, comparison)` under `@rule` or `@rule_on_members`. The annotation of
`use` says which kinds of use the rule receives.
"""

from __future__ import annotations

import functools
import pkgutil
from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from typing import Any, NamedTuple, TypeVar, get_args, get_type_hints

from ..analysis.comparison import Comparison
from ..analysis.core import uses
from ..analysis.core.uses import Access, MemberUse, Use
from ..base.findings import Finding

_Use = TypeVar("_Use", bound=Use)
_Check = Callable[[_Use, Comparison], Iterable[Finding]]
# This bound leaves out `MemberUse`, so mypy rejects a rule on members that names no accesses.
_OtherUse = TypeVar(
    "_OtherUse",
    bound="uses.ImportUse | uses.CallUse | uses.TypeUse | uses.UnpackUse | uses.StringUse"
    " | uses.RefusalUse | uses.ClassUse | uses.MethodUse",
)


class Rule(NamedTuple):
    name: str
    uses: tuple[type[Use], ...]
    accesses: tuple[Access, ...]
    check: _Check[Any]


def rule(check: _Check[_OtherUse]) -> Rule:
    return _make(check, ())


def rule_on_members(access: Access, *more: Access) -> Callable[[_Check[_Use]], Rule]:
    """The rule receives a `MemberUse` only if it has one of these accesses."""
    return lambda check: _make(check, (access, *more))


def _make(check: _Check[Any], accesses: tuple[Access, ...]) -> Rule:
    name = check.__module__.rpartition(".")[2].replace("_", "-")
    annotation = get_type_hints(check)["use"]
    kinds = get_args(annotation) or (annotation,)
    if (MemberUse in kinds) != bool(accesses):
        raise TypeError(f"{name}: use @rule_on_members for a MemberUse, and @rule otherwise.")
    return Rule(name, kinds, accesses, check)


@functools.cache
def rule_names() -> tuple[str, ...]:
    return tuple(module.name.replace("_", "-") for module in pkgutil.iter_modules(__path__))


def load(names: Iterable[str]) -> list[Rule]:
    modules = [import_module("." + name.replace("-", "_"), __name__) for name in names]
    for module in modules:
        if not isinstance(getattr(module, "check", None), Rule):
            raise TypeError(f"{module.__name__} needs a `check` under @rule or @rule_on_members.")
    return [module.check for module in modules]


@functools.cache
def _rules_for(names: tuple[str, ...], kind: type, access: Access | None) -> list[Rule]:
    return [r for r in load(names) if kind in r.uses and (access is None or access in r.accesses)]


def apply_rules(comparison: Comparison) -> Iterator[tuple[Use, Finding]]:
    """Faults that the old vLLM also has come last, and are marked as inherited."""
    names = rule_names()
    for use in comparison.record.uses:
        for finding in judge(use, comparison, names):
            yield use, finding
    alone = comparison.against(None)
    for use in {id(use): use for use in comparison.left_out}.values():
        for finding in judge(use, alone, names):
            if finding.severity != "review":
                yield use, finding._replace(is_inherited=not comparison.failed_earlier(use))


def judge(use: Use, comparison: Comparison, names: tuple[str, ...]) -> Iterator[Finding]:
    kind: type = type(use)
    for each in _rules_for(names, kind, getattr(use, "access", None)):
        for finding in each.check(use, comparison):
            yield finding._replace(rule=each.name)
