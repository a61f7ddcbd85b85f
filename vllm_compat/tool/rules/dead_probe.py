"""A `getattr` with a default, or a `hasattr`, that now always falls back."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ...outline import Class, Function, Module
from ...outline.syntax import last_name, statements
from ..analysis import search
from ..analysis.comparison import Comparison
from ..analysis.core.side import is_upstream
from ..analysis.core.uses import ImportUse, MemberUse
from ..base.findings import Finding, Severity
from ..evidence.foreign import may_inherit
from ..evidence.names import member_names, renamed_member, upstream_home
from . import rule_on_members


@rule_on_members("probe")
def check(use: MemberUse, comparison: Comparison) -> Iterator[Finding]:
    old, new, owner, name = comparison.old, comparison.new, use.owner, use.name
    if use.found or old is None or isinstance(owner, Function):
        return
    then = old.counterpart(owner) or comparison.old_owner(use)
    was = old.upstream_named(then, name) if isinstance(then, (Module, Class)) else []
    if not was or not comparison.ran_before(use) or _falls_back_on_purpose(use, comparison):
        return
    if search.plugin_patches(new, owner, name):
        return
    severity: Severity = "silent"
    heir = None
    if isinstance(owner, Class):
        if may_inherit(new, owner, name, surely=True):
            return
        if is_upstream(owner):
            heirs = [m for m in search.upstream_modules(new, name) if owner.name in m.text]
            # The probe may be there to tell which subclasses have the member.
            heir = search.plugin_heir_with(new, owner, name) or getattr(
                search.subclass_with(new, heirs, owner, name), "name", None
            )
    if heir or _has_two_arms(use):
        severity = "review"
    symbol, label = member_names(
        was if isinstance(owner, Class) else [], upstream_home(new, owner), name
    )
    assert isinstance(use.node, ast.Call)
    how = f"falls back, but for subclasses such as `{heir}`" if heir else "always falls back"
    detail = f"This `{last_name(use.node)}` now {how}"
    yield comparison.finding(
        use, severity, symbol, f"`{label}` is gone", detail, renamed_member(old, new, was[0], name)
    )


def _has_two_arms(use: MemberUse) -> bool:
    """Whether the fallback does something, as opposed to nothing or giving a constant."""
    statement, function = use.statement, use.setting.function
    choices = ast.walk(statement) if statement else ()
    for choice in (node for node in choices if isinstance(node, (ast.If, ast.IfExp))):
        if use.node not in ast.walk(choice.test):
            continue
        is_negated = isinstance(choice.test, ast.UnaryOp) or (
            isinstance(choice.test, ast.Compare) and isinstance(choice.test.ops[0], ast.Is)
        )
        arm = choice.body if is_negated else choice.orelse
        if (
            not arm
            and function
            and isinstance(choice, ast.If)
            and isinstance(choice.body[-1], ast.Return)
        ):
            end = choice.end_lineno or choice.lineno
            arm = [later for later in statements(function.node.body) if later.lineno > end]
        nodes = (
            node for part in (arm if isinstance(arm, list) else [arm]) for node in ast.walk(part)
        )
        return any(isinstance(node, (ast.Call, ast.Attribute, ast.alias)) for node in nodes)
    return False


def _falls_back_on_purpose(use: MemberUse, comparison: Comparison) -> bool:
    """Whether the code nearby turns to something that only the new vLLM has."""
    statement = use.statement
    last_line = (statement and statement.end_lineno) or use.line
    for other in comparison.record.uses:
        is_near = (
            other.setting.function is use.setting.function
            and use.line - 3 <= other.line <= last_line + 6
        )
        if not is_near or other is use:
            continue
        before = comparison.before(other)
        if (
            isinstance(other, ImportUse)
            and before is None
            and not comparison.new.lacks(other.module, other.name)
        ):
            return True
        if isinstance(other, MemberUse) and any(map(is_upstream, other.found)):
            then = comparison.old_owner(other)
            if (
                comparison.old
                and isinstance(then, (Module, Class))
                and not comparison.old.upstream_named(then, other.name)
            ):
                return True
    return False
