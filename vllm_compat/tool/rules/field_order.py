"""A dataclass whose field without a default now comes after one of vLLM's that has one."""

from __future__ import annotations

from collections.abc import Iterator

from ...outline import Class
from ...outline.constructor import dataclass_decorator
from ..analysis.comparison import Comparison
from ..analysis.core.side import Side, is_upstream
from ..analysis.core.uses import ClassUse
from ..base.findings import Finding
from . import rule


@rule
def check(use: ClassUse, comparison: Comparison) -> Iterator[Finding]:
    old, new, cls = comparison.old, comparison.new, use.cls
    clash = _clash(new, cls) if cls.node.decorator_list else None
    if clash is None:
        return
    if old and comparison.ran_before(use) and _clash(old, cls) == clash:
        comparison.left_out.append(use)
        return
    optional, required = clash
    bases = [base for base in new.classes(cls) if is_upstream(base)]
    for name in clash:
        if owner := next((base for base in bases if name in base.scope.annotated), None):
            has = "has a default" if name == optional else "has no default"
            change = f"`{owner.name}.{name}` {'now ' if old else ''}{has}"
            detail = f"Defining `{cls.name}` raises: `{required}` has none and follows `{optional}`"
            yield comparison.finding(use, "break", f"{owner.qualified_name}.{name}", change, detail)
            return


def _clash(side: Side, cls: Class) -> tuple[str, str] | None:
    is_generated = dataclass_decorator(side, cls) and "__init__" not in cls.scope
    signature = side.signature(cls) if is_generated else None
    optional = None
    for parameter in signature.parameters if signature else ():
        if parameter.by_position and not parameter.required:
            optional = optional or parameter.name
        elif parameter.by_position and optional:
            return optional, parameter.name
    return None
