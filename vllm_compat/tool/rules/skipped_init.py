"""A constructor skips vLLM's constructor, which now sets something that inherited code reads."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from ...outline import Class, Function
from ...outline.syntax import dotted, last_name
from ..analysis import search
from ..analysis.comparison import Comparison
from ..analysis.core.side import Side, is_upstream
from ..analysis.core.uses import MemberUse, MethodUse
from ..analysis.core.values import class_of
from ..analysis.evaluate.frames import LazyFrame
from ..analysis.mentions import mentions
from ..base.findings import Finding, Severity
from ..evidence.inherited import callers, can_run, is_replaced_everywhere
from ..evidence.replacements import delegates, replacement
from . import rule_on_members


@rule_on_members("write")
def check(use: MethodUse | MemberUse, comparison: Comparison) -> Iterator[Finding]:
    if (use.method.name if isinstance(use, MethodUse) else use.name) != "__init__":
        return
    found = replacement(use, comparison)
    old, new = comparison.old, comparison.new
    if found is None or old is None or not isinstance(cls := found.home, Class):
        return
    if found.is_patch and delegates(found):
        return
    skipped, then = _skipped(new, cls, found.function), old.counterpart(cls)
    if not skipped or not isinstance(then, Class) or not comparison.ran_before(use):
        return
    needed_before = _skipped(old, then, found.function)
    own = found.function.attributes_set_on("self")
    # If the class already lacked attributes, the methods that read them never ran on it.
    lacked = [
        name for name in needed_before if name not in own and not _is_supplied(old, then, name)
    ]
    failed_before = {method.name for name in lacked for method in _readers(old, then, name)}

    def is_doubtful(reader: Function) -> bool:
        is_new = not old.upstream_attribute(then, reader.name)
        running = [c for c in callers(new, cls, reader) if can_run(new, cls, c)]
        is_only_for_those = bool(running) and all(c.name in failed_before for c in running)
        return reader.name in failed_before or is_only_for_those or (is_new and bool(failed_before))

    for name, init in skipped.items():
        if name in own or (name in needed_before and any(_readers(old, then, name))):
            continue
        readers = list(_readers(new, cls, name))
        # Look for readers outside the class only if it used to have all of its base's attributes.
        if (not readers and (lacked or name in needed_before)) or _is_supplied(new, cls, name):
            continue
        live = (r for r in readers if can_run(new, cls, r) and not _is_patched(new, cls, r))
        reader = min(live, key=is_doubtful, default=None)
        if reader:
            above = reader.source.partition(f"self.{name}")[0].count("\n")
            place = f"{reader.module.path}:{reader.line + above}"
        else:
            place = "" if readers else _read_from_outside(new, cls, name, init)
        if place:
            assert init.owner
            change = f"`{init.owner.name}.__init__()` sets attributes that vLLM now needs"
            detail = f"This constructor skips it, and lacks `{name}` for {place}"
            symbol = f"{init.owner.qualified_name}.{name}"
            severity: Severity = "review" if reader and is_doubtful(reader) else "break"
            yield comparison.finding(use, severity, symbol, change, detail, line=found.line)


def _read_from_outside(side: Side, cls: Class, name: str, init: Function) -> str:
    """A place where vLLM reads it from an object that is declared with a base of the class."""
    modules = search.upstream_modules(side, f".{name}", init.module.path, only_its_kind=True)
    for read in search.reads(modules, name):
        if isinstance(read.node, ast.Attribute) and dotted(read.subject) != "self":
            is_its = any(class_of(atom) in side.mro(cls) for atom in read.receiver(side))
            if is_its and not (read.function and is_replaced_everywhere(side, read.function)):
                return read.place
    return ""


def _skipped(side: Side, cls: Class, init: Function) -> dict[str, Function]:
    """The attributes that are set only by constructors which `init` skips."""
    classes = side.classes(cls)
    runs_from = len(classes)
    names = [base.name for base in classes]
    lines = [init.line + n for n, text in enumerate(init.source.split("\n")) if ".__init__" in text]
    for mention in mentions(init.module, "__init__", lines):
        if isinstance(mention.node, ast.Attribute):
            whose = mention.node.value
            if last_name(whose) == "super":
                after = getattr(whose, "args", None)
                named = last_name(after[0]) if after else names[0]
                runs_from = min(runs_from, names.index(named) + 1 if named in names else 1)
            else:
                meant = LazyFrame(side, init.module, init).value(whose)
                runs_from = min([runs_from, *(i for i, c in enumerate(classes) if c in meant)])
    skipped: dict[str, Function] = {}
    if not any(map(is_upstream, classes[:runs_from])):
        return skipped
    for index, base in enumerate(classes):
        for method in base.scope.get("__init__") if is_upstream(base) else ():
            if isinstance(method, Function):
                for name in method.attributes_set:
                    if index < runs_from:
                        skipped.setdefault(name, method)
                    else:
                        skipped.pop(name, None)
    return skipped


def _is_supplied(side: Side, cls: Class, name: str) -> bool:
    for found in side.definitions(side.classes(cls), name):
        method = getattr(found[0], "method", None)
        has_a_default = method is None and getattr(found[0], "value", True) is not None
        if has_a_default or (method and not is_upstream(method)):
            return True
    return search.plugin_patches(side, cls, name)


def _is_patched(side: Side, cls: Class, reader: Function) -> bool:
    return search.plugin_patches(side, cls, reader.name)


def _readers(side: Side, cls: Class, name: str) -> Iterator[Function]:
    """The methods that the class inherits, and that read `self.<name>` without setting it."""
    read = re.compile(rf"self\.{name}\b(?!\s*=[^=])")
    for base in filter(is_upstream, side.classes(cls)):
        for method in base.scope.functions:
            if method.name != "__init__" and name in method.source and read.search(method.source):
                is_inherited = method in (side.attribute(cls, method.name) or ())
                if is_inherited and name in method.words and name not in method.attributes_set:
                    yield method
