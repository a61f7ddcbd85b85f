"""Which of vLLM's methods still run, once the plugin has replaced some of them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from ...outline import Class, Function, Module
from ...outline.syntax import dotted, last_name
from ..analysis import search
from ..analysis.core.memo import memoized_in_cycles
from ..analysis.core.side import Side, across_files, is_upstream


def is_replaced(side: Side, cls: Class, method: Function) -> bool:
    """Whether the plugin's class has its own `method`, which never runs vLLM's."""
    own = [d for d in side.attribute(cls, method.name) or () if not is_upstream(d)]
    runs_it = re.compile(rf"(?:\)|[A-Z]\w*)\.{method.name}\(")
    return any(isinstance(d, Function) and not runs_it.search(d.source) for d in own)


@across_files
def is_replaced_everywhere(side: Side, method: Function) -> bool:
    """Whether the plugin subclasses the method's class, and each such subclass replaces it."""
    owner = method.owner
    if owner and _is_another_worker(side, owner):
        return True
    if owner is None or not side.plugin.containing(f"def {method.name}("):
        return False

    def heirs(modules: Iterable[Module]) -> Iterator[Class]:
        classes = (cls for module in modules for cls in module.scope.classes)
        return (cls for cls in classes if cls.node.bases and owner in side.mro(cls))

    # The few direct subclasses usually decide this. Indirect ones are searched only after them.
    direct = list(heirs(side.plugin.deriving_from(owner.name)))
    others = heirs(side.plugin.containing(owner.name))
    if not (direct and all(is_replaced(side, cls, method) for cls in chain(direct, others))):
        return False
    # A platform does not choose the engine, so an unused subclass of it replaces nothing.
    return owner.name != "EngineCore" or not all(is_only_a_base(side, cls) for cls in direct)


def _is_another_worker(side: Side, cls: Class) -> bool:
    """A platform names one worker. If the plugin's is built from scratch, vLLM's never run."""
    if "WorkerBase" not in (base.name for base in side.classes(cls)[1:]):
        return False

    def has_heirs(name: str) -> bool:
        classes = (c for module in side.plugin.deriving_from(name) for c in module.scope.classes)
        return any(base.name == name for c in classes for base in side.classes(c)[1:])

    return has_heirs("WorkerBase") and not has_heirs(cls.name)


@memoized_in_cycles(False)
def can_run(side: Side, cls: Class, method: Function) -> bool:
    """False if the plugin's class has replaced the method, or all methods that call it."""
    return not is_replaced(side, cls, method) and _may_be_called(side, cls, method)


def callers(side: Side, cls: Class, method: Function) -> list[Function]:
    """The class's other methods that use it."""
    calls_it = re.compile(rf"self\.{method.name}\b")
    methods = (other for base in side.classes(cls) for other in base.scope.functions)
    return [other for other in methods if other is not method and calls_it.search(other.source)]


def _may_be_called(side: Side, cls: Class, method: Function) -> bool:
    name, users = method.name, callers(side, cls, method)
    if not users or any(not is_upstream(c) or can_run(side, cls, c) for c in users):
        return True
    modules = () if name.startswith("_") else search.upstream_modules(side, f".{name}")
    return any(
        search.may_be(side, read.receiver(side), cls)
        for read in search.reads(modules, name)
        if dotted(read.subject) != "self"
    )


def is_only_a_base(side: Side, cls: Class) -> bool:
    """Whether the plugin never constructs its class, registers it, or names it to vLLM."""
    name = cls.name
    used = re.compile(rf"""(?<!class )\b{name}\(|[.:]{name}["']|(?:return|=) {name}$""", re.M)
    is_registered = any("register" in last_name(node) for node in cls.node.decorator_list)
    return not (is_registered or any(used.search(m.text) for m in side.plugin.containing(name)))
