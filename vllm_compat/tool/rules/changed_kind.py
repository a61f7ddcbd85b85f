"""A name that is still there, but is another kind of thing: a class that became a function, say."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...outline import Class, Definition, Function, Signature, Variable
from ...outline.syntax import last_name
from ..analysis.comparison import Comparison
from ..analysis.core.side import Side, is_upstream
from ..analysis.core.uses import MemberUse, MethodUse, TypeUse
from ..analysis.core.values import Instance, Super
from ..base.findings import Finding, Severity
from ..evidence.names import short_name
from . import rule_on_members

_PLAIN_TYPES = {"bool", "int", "float", "str", "list", "dict", "set", "tuple"}


@rule_on_members("read", "call", "write", "mock")
def check(use: TypeUse | MemberUse | MethodUse, comparison: Comparison) -> Iterator[Finding]:
    if isinstance(use, TypeUse):
        if use.setting.expects("TypeError"):
            return
        if comparison.before(use):
            comparison.left_out.append(use)
        else:
            yield _now_a_function(
                use, use.target, comparison, "break", f"{use.purpose} needs a class"
            )
    elif isinstance(use, MethodUse):
        if _is_read_only(use.method) or "cached_property" in use.method.decorators:
            is_cached = "cached_property" in use.method.decorators
            yield from _over_a_field(use, use.cls, use.method.name, comparison, is_cached=is_cached)
        yield from _of_another_kind(use, use.method, use.cls, use.method.name, comparison)
    elif use.written and use.receiver is use.owner and isinstance(use.owner, Class):
        if isinstance(patch := use.written[0], Function) and not is_upstream(patch):
            yield from _of_another_kind(use, patch, use.owner, use.name, comparison)
        if _writes_a_read_only_property(use):
            yield from _over_a_field(use, use.owner, use.name, comparison)
    elif isinstance(use.owner, Function):
        yield from _member_of_a_function(use, use.owner, comparison)
    elif use.found and isinstance(cls := use.owner, Class) and comparison.old:
        if use.access == "write" and not is_upstream(use.found[0]):
            use = replace(use, found=_written_through(comparison.new, cls, use.name))
        if use.found and is_upstream(use.found[0]):
            yield from _member(use, cls, comparison.old, comparison)


def _written_through(side: Side, cls: Class, name: str) -> list[Definition]:
    """A base's property receives the write, even if the subclass means to create a field."""
    holder = next((base for base in side.classes(cls) if name in base.scope), None)
    return side.follow(side.bindings(holder, name)) if holder else []


def _now_a_function(
    use: TypeUse | MemberUse,
    function: Function,
    comparison: Comparison,
    severity: Severity,
    detail: str,
) -> Finding:
    change = f"`{function.name}` is {'now ' if comparison.old else ''}a function, not a class"
    returns = function.header.returns
    hint = f"It returns `{ast.unparse(returns)}`" if returns else ""
    return comparison.finding(
        use, severity, function.qualified_name, change, detail[0].upper() + detail[1:], hint
    )


def _member_of_a_function(
    use: MemberUse, function: Function, comparison: Comparison
) -> Iterator[Finding]:
    before = comparison.before(use)
    if use.setting.expects("AttributeError"):
        return
    if not (before and isinstance(before.owner, Class)):
        sets_it = f"{function.name}.{use.name} ="
        if (
            use.access == "write"
            or not function.name[0].isupper()
            or sets_it in function.module.text
        ):
            return
        if comparison.ran_before(use):
            comparison.left_out.append(use)
        else:
            yield _now_a_function(use, function, comparison, "break", f"it has no `{use.name}`")
    elif use.access == "write":
        yield _now_a_function(
            use, function, comparison, "silent", f"nothing uses this patch of `{use.name}`"
        )
    elif before.found:
        yield _now_a_function(use, function, comparison, "break", f"it has no `{use.name}`")


def _kind(found: Sequence[Definition]) -> str:
    first = found[0] if found else None
    if isinstance(first, Variable):
        return "field"
    if not isinstance(first, Function):
        return ""
    if not first.is_property:
        return (
            "method" if first.decorators <= {"abstractmethod", "override", "final"} else "callable"
        )
    return "property" if _is_read_only(first) else "field"


def _is_read_only(function: Function) -> bool:
    siblings = function.owner.scope.functions if function.owner else []
    has_setter = any(f.name == function.name and "setter" in f.decorators for f in siblings)
    return "property" in function.decorators and not has_setter


def _member(use: MemberUse, cls: Class, old: Side, comparison: Comparison) -> Iterator[Finding]:
    now = _kind(use.found)
    on_instance = isinstance(use.receiver, Instance)
    # Only these cases can be faults, so most uses need no look at the old vLLM.
    if on_instance and (use.access, now) in {("write", "property"), ("call", "property")}:
        severity: Severity = "break"
    elif (on_instance and use.access == "call" and _is_plain_data(use.found[0])) or (
        now == "field" and use.receiver is cls and _is_taken_for_a_property(use, comparison)
    ):
        severity = "break"
    elif on_instance and (use.access, now) == ("read", "method"):
        severity = "silent"
    elif (
        use.access == "read"
        and now == "field"
        and _is_per_instance(use.found[0])
        and (use.receiver is cls or isinstance(use.receiver, Super))
    ):
        severity = "break"
    else:
        return
    before = comparison.before(use)
    was = (
        _kind(old.upstream_attribute(before.owner, use.name))
        if before and isinstance(before.owner, Class)
        else ""
    )
    fine_before = {
        "write": was == "field",
        "call": was in {"method", "callable"},
        "read": was in {"property", "field"} if now == "method" else was in {"property", "method"},
    }
    if fine_before[use.access] and not use.setting.expects("AttributeError"):
        first = use.found[0]
        assert isinstance(first, (Function, Variable))
        now = "read-only property" if use.access == "write" else now
        change = (
            f"`{short_name(first)}` was a {was.replace('callable', 'method')}, and is now a {now}"
        )
        yield comparison.finding(use, severity, first.qualified_name, change, now=now)


def _is_plain_data(definition: Definition) -> bool:
    if not isinstance(definition, Variable):
        return False
    declared = definition.annotation and last_name(definition.annotation)
    is_a_literal = isinstance(definition.value, ast.Constant) and definition.value.value is not None
    return is_a_literal or declared in _PLAIN_TYPES


def _is_taken_for_a_property(use: MemberUse, comparison: Comparison) -> bool:
    uses_a_part = rf"\.{use.name}\.(?:fget|fset|getter|setter)\b"
    text = comparison.module.text
    if not isinstance(use.found[0], Variable) or f".{use.name}." not in text:
        return False
    return bool(re.search(uses_a_part, text.split("\n")[use.line - 1]))


def _is_per_instance(definition: Definition) -> bool:
    return isinstance(definition, Variable) and (
        definition.method is not None or definition.value is None
    )


def _of_another_kind(
    use: MethodUse | MemberUse, own: Function, cls: Class, name: str, comparison: Comparison
) -> Iterator[Finding]:
    """The plugin has a property where vLLM now has a method, or the other way round."""
    old, now = comparison.old, comparison.new.upstream_attribute(cls, name)
    first = now[0] if now else None
    is_a_field = isinstance(first, Variable) and not own.is_property and _is_plain_data(first)
    differs = is_a_field or (isinstance(first, Function) and first.is_property != own.is_property)
    if (
        not (old and differs and isinstance(first, (Function, Variable)))
        or "setter" in own.decorators
    ):
        return
    twin = old.counterpart(cls)
    was = _kind(old.upstream_attribute(twin, name)) if isinstance(twin, Class) else ""
    if was and (was in {"field", "property"}) == own.is_property and comparison.ran_before(use):
        kinds = (
            (was, "method")
            if own.is_property
            else ("method", "field" if is_a_field else "property")
        )
        change = f"`{short_name(first)}` was a {kinds[0]}, and is now a {kinds[1]}"
        detail = f"This is still a {'property' if own.is_property else 'method'}"
        line = own.line if own.module is comparison.module else None
        severity: Severity = "break" if own.is_property else "silent"
        yield comparison.finding(
            use, severity, first.qualified_name, change, detail, line=line, now=kinds[1]
        )


def _writes_a_read_only_property(use: MemberUse) -> bool:
    value = getattr(use.statement, "value", None)
    if isinstance(value, ast.Call) and last_name(value) == "property":
        return len(value.args) + len(value.keywords) == 1
    own = use.written[0]
    return (
        isinstance(own, Function)
        and _is_read_only(own)
        and f"@{own.name}.setter" not in own.module.text
    )


def _over_a_field(
    use: MethodUse | MemberUse,
    cls: Class,
    name: str,
    comparison: Comparison,
    *,
    is_cached: bool = False,
) -> Iterator[Finding]:
    """A property of the plugin's, under a name that vLLM's constructor now assigns to."""
    old, assigned = comparison.old, _assigned_on_construction(comparison.new, cls, name)
    if not assigned or (is_cached and not old):
        return
    twin = old.counterpart(cls) if old and comparison.ran_before(use) else None
    if old and isinstance(twin, Class) and _assigned_on_construction(old, twin, name):
        comparison.left_out.append(use)
    else:
        change = (
            f"`{short_name(assigned)}` is {'now ' if old else ''}a field that the constructor sets"
        )
        severity: Severity = "silent" if is_cached else "break"
        detail = "Its value hides this property" if is_cached else "This property has no setter"
        yield comparison.finding(use, severity, assigned.qualified_name, change, detail)


def _assigned_on_construction(side: Side, cls: Class, name: str) -> Variable | None:
    own = [init for init in side.attribute(cls, "__init__") or () if not is_upstream(init)]
    if any(isinstance(init, Function) and ".__init__(" not in init.source for init in own):
        return None
    for base in filter(is_upstream, side.classes(cls)):
        for variable in base.set_on_self(name):
            if variable.method and variable.method.name in {"__init__", "__post_init__"}:
                return variable
        if (
            name in base.scope.annotated
            and not own
            and name in (side.signature(base) or Signature()).names
        ):
            return base.scope.annotated[name]
    return None
