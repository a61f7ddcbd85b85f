"""A result that has another shape now: one that the plugin unpacks, or that it must give."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from ...outline import Function
from ...outline.syntax import assignments, dotted, last_name
from ..analysis.comparison import Comparison
from ..analysis.core.uses import CallUse, MemberUse, MethodUse, UnpackUse
from ..base.findings import Finding
from ..evidence.calls import callee_names, is_patched
from ..evidence.replacements import replacement
from ..evidence.types import is_within, type_text
from . import rule_on_members

_AWAITABLE = re.compile(r"->.*(?:Async|Awaitable|Coroutine|Future|Task)", re.S)
# These functions of asyncio run the coroutine that they are given.
_SCHEDULERS = {"create_task", "ensure_future", "gather", "wait_for", "run_until_complete"}
_PLAIN_DECORATORS = {"abstractmethod", "classmethod", "staticmethod", "override"}


@rule_on_members("write")
def check(
    use: CallUse | UnpackUse | MethodUse | MemberUse, comparison: Comparison
) -> Iterator[Finding]:
    if isinstance(use, CallUse):
        return _not_awaited(use, comparison)
    return _unpacked(use, comparison) if isinstance(use, UnpackUse) else _given(use, comparison)


def _not_awaited(use: CallUse, comparison: Comparison) -> Iterator[Finding]:
    now, old = use.callee, comparison.old
    if not (old and isinstance(now, Function) and isinstance(now.stub, ast.AsyncFunctionDef)):
        return
    then = old.counterpart(now)
    if not (isinstance(then, Function) and isinstance(then.stub, ast.FunctionDef)):
        return
    # A plain function may give an awaitable or an async generator too.
    if then.decorators <= _PLAIN_DECORATORS and not _AWAITABLE.search(then.header_text):
        before = comparison.before(use)
        if before and not _is_awaited(use) and not is_patched(use, comparison):
            symbol, label = callee_names(comparison.new, now)
            change, detail = f"`{label}` is now async", "It runs only if it is awaited"
            yield comparison.finding(use, "silent", symbol, change, detail, now="async")


def _is_awaited(use: CallUse) -> bool:
    """Whether the function awaits the result, either at once or through a variable."""
    nodes = list(ast.walk(use.setting.function.node)) if use.setting.function else []
    names = {
        dotted(target)
        for node in nodes
        if isinstance(node, ast.stmt)
        for target, value in assignments(node)
        if value is use.node
    }
    awaited = [node.value for node in nodes if isinstance(node, ast.Await)]
    awaited += [node.iter for node in nodes if isinstance(node, ast.AsyncFor)]
    for node in nodes:
        if isinstance(node, ast.Call) and last_name(node) in _SCHEDULERS:
            awaited += node.args
    return any(each is use.node or dotted(each) in names - {None} for each in awaited)


def _unpacked(use: UnpackUse, comparison: Comparison) -> Iterator[Finding]:
    count, function = len(use.row.items), use.row.source
    if count == use.wanted or function is None or use.setting.expects("ValueError"):
        return
    before = comparison.before(use)
    if before and len(before.row.items) == count:
        comparison.left_out.append(use)
        return
    symbol, label = callee_names(comparison.new, function)
    change = f"`{label}` {'now returns' if comparison.old else 'returns'} {count} values"
    yield comparison.finding(
        use, "break", symbol, change, f"This unpacks {use.wanted}", now=str(count)
    )


def _given(use: MethodUse | MemberUse, comparison: Comparison) -> Iterator[Finding]:
    found = replacement(use, comparison)
    if not (found and found.old and found.has_new_header):
        return
    then, now, own = (f.header.returns for f in (found.old, found.new, found.function))
    if not (then and now) or is_within(then, now) or (own and is_within(own, now)):
        return
    if comparison.ran_before(use):
        symbol, label = callee_names(comparison.new, found.new)
        change = f"`{label}` returned `{type_text(then)}`, and now returns `{type_text(now)}`"
        detail = f"So must this {'patch' if found.is_patch else 'override'}"
        yield comparison.finding(
            use, "review", symbol, change, detail, line=found.line, now=type_text(now)
        )
