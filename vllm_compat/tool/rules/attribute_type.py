"""An attribute that holds something else now: another kind of container, or None."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from ...outline import Class, Definition, Variable
from ...outline.syntax import assignments, last_name
from ..analysis.comparison import Comparison
from ..analysis.core.side import is_upstream
from ..analysis.core.uses import MemberUse
from ..base.findings import Finding
from ..evidence.names import short_name
from ..evidence.types import type_text
from . import rule_on_members

_LITERALS = {
    **dict.fromkeys((ast.List, ast.ListComp), "list"),
    **dict.fromkeys((ast.Set, ast.SetComp), "set"),
    **dict.fromkeys((ast.Dict, ast.DictComp), "dict"),
}
_NAMED = {"list": "list", "set": "set", "deque": "deque"} | dict.fromkeys(
    ("dict", "defaultdict", "OrderedDict"), "dict"
)


@rule_on_members("read", "write")
def check(use: MemberUse, comparison: Comparison) -> Iterator[Finding]:
    return _read(use, comparison) if use.access == "read" else _written(use, comparison)


def _read(use: MemberUse, comparison: Comparison) -> Iterator[Finding]:
    field, old = use.found[0] if use.found else None, comparison.old
    if not (type(field) is Variable and old and field.owner and _defaults_to_none(field)):
        return
    twin = old.counterpart(field.owner) if is_upstream(field) else None
    was = old.attribute(twin, field.name) if isinstance(twin, Class) else None
    if not (was and isinstance(then := was[0], Variable) and then.annotation):
        return
    function, declared = use.setting.function, type_text(then.annotation)
    if _defaults_to_none(then) or "None" in declared or "Optional" in declared or not function:
        return
    is_tested = re.search(rf"{field.name}(?: is (?:not )?None| or |:\n)", function.source)
    if not is_tested and comparison.ran_before(use):
        change = f"`{short_name(field)}` was `{declared}`, and now starts as `None`"
        yield comparison.finding(use, "review", field.qualified_name, change)


def _defaults_to_none(field: Variable) -> bool:
    value = field.value
    if type(value) is ast.Call and last_name(value) in {"field", "Field"}:
        value = next((k.value for k in value.keywords if k.arg == "default"), None)
    return type(value) is ast.Constant and value.value is None and field.method is None


def _written(use: MemberUse, comparison: Comparison) -> Iterator[Finding]:
    old, new, cls = comparison.old, comparison.new, use.owner
    written = dict(assignments(use.statement)) if use.statement else {}
    given = _container(written.get(use.node)) if isinstance(use.node, ast.expr) else None
    if not (old and given and isinstance(cls, Class)):
        return
    found = new.upstream_attribute(cls, use.name)
    kept = _kept(found)
    twin = old.counterpart(cls) if kept and kept != given else None
    if not isinstance(twin, Class) or _kept(old.upstream_attribute(twin, use.name)) != given:
        return
    if comparison.ran_before(use):
        assert isinstance(found[0], Variable)
        change = f"`{short_name(found[0])}` was a {given}, and is now a {kept}"
        detail = f"This still gives it a {given}"
        yield comparison.finding(
            use, "silent", found[0].qualified_name, change, detail, now=str(kept)
        )


def _kept(found: list[Definition]) -> str | None:
    first = found[0] if found else None
    if not isinstance(first, Variable):
        return None
    return _NAMED.get(last_name(first.annotation)) if first.annotation else _container(first.value)


def _container(value: ast.expr | None) -> str | None:
    if isinstance(value, ast.Call):
        return _NAMED.get(last_name(value))
    return _LITERALS.get(type(value)) if value else None
