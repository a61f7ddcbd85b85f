"""A constructor that never runs vLLM's, which now sets something that inherited code reads."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...outline import Class, Function
from ..analysis import search
from ..analysis.comparison import Comparison
from ..analysis.side import Side, is_upstream
from ..analysis.uses import MemberUse, MethodUse
from ..findings import Finding
from ._replacements import delegates, replacement

USES = (MethodUse, MemberUse)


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
    for name, init in skipped.items():
        if name in own or (name in needed_before and _reader(old, then, name)):
            continue
        reader = _reader(new, cls, name)
        if reader and not _is_supplied(new, cls, name) and not _is_patched(new, cls, reader):
            assert init.owner
            change = f"`{init.owner.name}.__init__()` sets `{name}`, which vLLM now reads"
            place = f"{reader.module.path}:{reader.line}"
            detail = f"This constructor skips it and does not set it. See {place}"
            symbol = f"{init.owner.qualified_name}.{name}"
            yield comparison.finding(use, "break", symbol, change, detail, line=found.line)


def _skipped(side: Side, cls: Class, init: Function) -> dict[str, Function]:
    """Each attribute that only a constructor which `init` does not run would have set."""
    classes = side.classes(cls)
    called = re.findall(r"(super\(\s*\)|super\(\s*\w+|\w+)(?:,[^)]*\))?\.__init__\(", init.source)
    runs_from = len(classes)
    for index, base in enumerate(classes):
        for name in called:
            if name == base.name:
                runs_from = min(runs_from, index)
            elif re.fullmatch(rf"super\(\s*{base.name}", name) or (
                name == "super()" and index == 0
            ):
                runs_from = min(runs_from, index + 1)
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


def _reader(side: Side, cls: Class, name: str) -> Function | None:
    """A method that the class inherits, and that reads `self.<name>` without setting it."""
    read = re.compile(rf"self\.{name}\b(?!\s*=[^=])")
    for base in filter(is_upstream, side.classes(cls)):
        for method in base.scope.functions:
            if method.name != "__init__" and name in method.source and read.search(method.source):
                is_inherited = method in (side.attribute(cls, method.name) or ())
                if is_inherited and name in method.words and name not in method.attributes_set:
                    return method
    return None
