"""An override of a method that vLLM has dropped, and that nobody calls."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from ...outline import Class, Function
from ...outline.syntax import last_name
from ..analysis import search
from ..analysis.comparison import Comparison
from ..analysis.core.side import Side, is_upstream
from ..analysis.core.uses import MethodUse
from ..analysis.mentions import Mention, lines_with, mentions
from ..base.findings import Finding, Severity
from ..evidence.foreign import may_inherit
from ..evidence.inherited import callers, can_run
from ..evidence.names import closest, member_names, renamed_member, upstream_home
from . import rule


@rule
def check(use: MethodUse, comparison: Comparison) -> Iterator[Finding]:
    old, new, cls, name = comparison.old, comparison.new, use.cls, use.method.name
    if old is None or not new.knows_bases(cls) or new.overridden(cls, name):
        return
    if use.setting.function:
        comparison.before(use)
    was = [d for d in old.overridden(cls, name) if isinstance(d, Function)]
    if not was or may_inherit(new, cls, name, surely=True) or not comparison.ran_before(use):
        return
    # If the class also defines the new method, it keeps this one for the old vLLM.
    own = [method.name for method in use.method.owner.scope.functions] if use.method.owner else []
    fresh = [n for n in own if new.overridden(cls, n) and not old.overridden(cls, n)]
    hands_on = any(caller.name in fresh for caller in callers(new, cls, use.method))
    if closest(name, fresh) or hands_on or _has_an_alias(use.method):
        return
    severity: Severity = "silent"
    detail = "Nothing calls this override"
    if _plugin_may_call(new, old, cls, name):
        detail = "vLLM no longer calls this override"
        if not _was_sent_to_workers(old, cls, was[0]):
            if not _was_called_on_self(old, cls, was[0]):
                return
            severity = "review"
    for read in search.upstream_reads(new, name, was[0].module.path):
        lands = search.may_be(new, read.receiver(new), cls)
        if lands:
            return
        if lands is None:
            severity, detail = "review", f"Only {read.place} may still call this override"
            break
    if not any(_uses_of(old, was[0])):
        severity, detail = "review", "The old vLLM did not call it either, but users may"
    symbol, label = member_names(was, upstream_home(new, cls), name)
    hint = renamed_member(old, new, was[0], name)
    yield comparison.finding(use, severity, symbol, f"`{label}` is gone", detail, hint)


def _plugin_may_call(new: Side, old: Side, cls: Class, name: str) -> bool:
    for read in search.reads(new.plugin.containing(name), name):
        # A call from another override of this method does not count, since that is dead too.
        caller = read.function.owner if read.function and read.function.name == name else None
        is_an_override = caller and old.upstream_attribute(caller, name)
        if not is_an_override and search.may_be(new, read.receiver(new), cls) is not False:
            return True
    return False


def _was_sent_to_workers(old: Side, cls: Class, method: Function) -> bool:
    is_a_worker = any(base.name == "WorkerBase" for base in old.mro(cls))
    calls = (use.parent for use in _uses_of(old, method) if isinstance(use.node, ast.Constant))
    return is_a_worker and any(
        isinstance(call, ast.Call) and last_name(call) == "collective_rpc" for call in calls
    )


def _was_called_on_self(old: Side, cls: Class, method: Function) -> bool:
    """Whether the plugin's class inherited a method that called it and could run."""
    return any(is_upstream(c) and can_run(old, cls, c) for c in callers(old, cls, method))


def _has_an_alias(method: Function) -> bool:
    """Whether its class has a line such as `new_name = old_name`."""
    body = method.owner.node.body if method.owner else []
    return any(getattr(getattr(node, "value", None), "id", None) == method.name for node in body)


def _uses_of(old: Side, method: Function) -> Iterator[Mention]:
    """A name in a string counts too, since vLLM calls a worker's methods that way."""
    used = re.compile(rf"""{method.name}\b(?<=[."']{method.name})""")
    for module in search.upstream_modules(old, method.name, method.module.path):
        found = mentions(module, method.name, lines_with(module, used))
        yield from (m for m in found if isinstance(m.node, (ast.Attribute, ast.Constant)))
