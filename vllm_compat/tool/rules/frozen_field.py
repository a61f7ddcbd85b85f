"""A write to a field of a dataclass that is now frozen."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ...outline import Class
from ...outline.constructor import dataclass_option
from ..analysis.comparison import Comparison
from ..analysis.core.side import Side, is_upstream
from ..analysis.core.uses import MemberUse
from ..analysis.core.values import Instance
from ..base.findings import Finding
from . import rule_on_members


@rule_on_members("write")
def check(use: MemberUse, comparison: Comparison) -> Iterator[Finding]:
    # `object.__setattr__` can still write to a frozen dataclass.
    if not (isinstance(use.receiver, Instance) and isinstance(use.node, ast.Attribute)):
        return
    frozen = _frozen_holder(comparison.new, use.receiver.cls, use.name)
    if frozen is None or use.may_be_another:
        return
    if any(map(use.setting.expects, ("FrozenInstanceError", "AttributeError"))):
        return
    old = comparison.old
    if old and comparison.ran_before(use):
        then = comparison.old_owner(use)
        if isinstance(then, Class) and _frozen_holder(old, then, use.name):
            comparison.left_out.append(use)
            return
    change = f"`{frozen.name}` is {'now ' if old else ''}frozen"
    detail = f"`{use.name}` cannot be set"
    yield comparison.finding(use, "break", frozen.qualified_name, change, detail)


def _frozen_holder(side: Side, cls: Class, name: str) -> Class | None:
    holders = (b for b in side.classes(cls) if name in b.scope.annotated and is_upstream(b))
    return next((holder for holder in holders if dataclass_option(side, holder, "frozen")), None)
