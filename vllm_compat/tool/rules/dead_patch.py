"""A patch of a name that vLLM has dropped. The assignment still succeeds, and nothing uses it."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from ...outline import Class, Function, Module, Variable
from ..analysis import search
from ..analysis.comparison import Comparison
from ..analysis.core.side import Side, is_upstream
from ..analysis.core.uses import MemberUse
from ..analysis.mentions import mentions
from ..base.findings import Finding, Severity
from ..evidence.foreign import may_inherit
from ..evidence.names import member_names, renamed_member, whereabouts
from . import rule_on_members


@rule_on_members("write")
def check(use: MemberUse, comparison: Comparison) -> Iterator[Finding]:
    old, new, owner, name = comparison.old, comparison.new, use.owner, use.name
    if use.receiver is not owner or old is None:
        return
    if use.found:
        if isinstance(owner, Module) and is_upstream(owner):
            yield from _bypassed(use, owner, old, comparison)
        return
    home = comparison.old_owner(use)
    if not is_upstream(owner) or isinstance(owner, Function):
        return
    was = old.upstream_named(home, name) if isinstance(home, (Module, Class)) else []
    if not was or not comparison.ran_before(use):
        return
    severity: Severity = "silent"
    detail = "Nothing uses this patch"
    if isinstance(was[0], Variable) and not _was_read(old, was[0]):
        return
    if isinstance(owner, Class):
        if may_inherit(new, owner, name, surely=True):
            return
        near = search.upstream_modules(new, name, owner.module.path, only_its_kind=True)
        if any(search.may_be(new, read.receiver(new), owner) for read in search.reads(near, name)):
            return
        if any(
            search.may_be(new, read.receiver(new), owner)
            for read in search.reads(new.plugin.containing(name), name)
            if read.function
        ):
            severity, detail = "review", "Only the plugin uses this patch"
        hint = renamed_member(old, new, was[0], name)
    else:
        hint = whereabouts(old, new, owner.name, name)
    symbol, label = member_names(was if isinstance(owner, Class) else [], owner, name)
    yield comparison.finding(use, severity, symbol, f"`{label}` is gone", detail, hint)


def _bypassed(
    use: MemberUse, module: Module, old: Side, comparison: Comparison
) -> Iterator[Finding]:
    """The module only re-exports the name now, and the code that used it has moved with it."""
    new, name, moved = comparison.new, use.name, use.found[0]
    if not isinstance(moved, (Function, Class)) or moved.module is module or module.is_package:
        return
    was = old.module(module.name)
    if _uses(module, name) or not (isinstance(was, Module) and _uses(was, name)):
        return
    if not comparison.ran_before(use) or search.plugin_patches(new, moved.module, moved.name):
        return
    stem = module.name.rpartition(".")[2]
    takes_it = re.compile(rf"\b{stem}(?:\.| import (?:\([^)]*|.*)\b){name}\b")
    if not any(takes_it.search(other.text) for other in search.upstream_modules(new, name)):
        symbol = f"{module.name}.{name}"
        change = f"vLLM no longer uses `{symbol}`"
        hint = f"It is defined as `{moved.qualified_name}`"
        yield comparison.finding(use, "silent", symbol, change, "Nothing uses this patch", hint)


def _uses(module: Module, name: str) -> bool:
    return any(isinstance(mention.node, ast.Name) for mention in mentions(module, name))


def _was_read(old: Side, variable: Variable) -> bool:
    modules = search.upstream_modules(old, variable.name, variable.module.path)
    found = (mention for module in modules for mention in mentions(module, variable.name))
    return any(_is_a_read(mention.node) for mention in found)


def _is_a_read(node: ast.AST) -> bool:
    """An import counts only with `as`, since its uses then have another name."""
    if isinstance(node, (ast.alias, ast.ImportFrom)):
        return bool(getattr(node, "asname", None))
    return not isinstance(getattr(node, "ctx", None), ast.Store)
