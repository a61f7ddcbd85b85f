"""Tells a receiver by its member's name, where vLLM has lost that name altogether."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from ...outline import Class, Module
from ...outline.definitions import Import
from .changes import members_left
from .values import ANY, Instance, Value

if TYPE_CHECKING:
    from ..sources.snapshot import Snapshot
    from .side import Side

# Where the objects are defined that plugins pass around without annotations.
_CORE = re.compile(r"vllm/(?:v1/|config/|[^/]*$)")


def names_left(old: Snapshot, new: Snapshot) -> dict[str, list[str]]:
    """Each name of several words that has left one of the core's files, with those files."""
    left: dict[str, list[str]] = {}
    for path in sorted(set(filter(_CORE.match, old.paths)).intersection(new.paths)):
        if path.endswith(".py") and old.version_of(path) != new.version_of(path):
            for name in members_left(old.read(path), new.read(path)):
                left.setdefault(name, []).append(path)
    return left


def refined(side: Side, receiver: Value, name: str) -> Value:
    """The class that had `name`, for a receiver that is unknown or declared as a base of it."""
    declared = [atom.cls for atom in receiver if isinstance(atom, Instance)]
    if receiver != ANY and (not declared or any(side.attribute(cls, name) for cls in declared)):
        return receiver
    for cls in _classes_that_had(side, name):
        if receiver == ANY or any(base in side.mro(cls)[1:] for base in declared):
            return (Instance(cls),)
    return receiver


def among_imports(side: Side, module: Module, name: str) -> Value:
    """The `self` of a function that is patched in out of sight, by the classes its file imports."""
    if side.other is None or "_" not in name.strip("_"):
        return ANY
    old, new = (side, side.other) if side.is_old else (side.other, side)
    imported = (
        found
        for bound in module.scope
        if any(isinstance(b, Import) and old.is_compared(b.module) for b in module.scope.get(bound))
        for found in old.global_named(module, bound) or ()
    )
    classes = (cls for cls in imported if isinstance(cls, Class))
    holder = next((cls for cls in classes if old.attribute(cls, name)), None)
    if holder is None or new.snapshot.has_word(name) or f"self.{name} = " in module.text:
        return ANY
    here = side.counterpart(holder)
    return (Instance(here),) if isinstance(here, Class) else ANY


def _classes_that_had(side: Side, name: str) -> list[Class]:
    from . import search

    assert side.other
    old, new = (side, side.other) if side.is_old else (side.other, side)
    memo, key = old.vllm_memo, ("lost from", name)
    if key not in memo:
        paths = () if new.snapshot.has_word(name) else old.names_left[name]
        holders = filter(None, (search.module_at(old, path) for path in paths))
        memo[key] = list(search.classes_with(holders, name))

    def is_the_plugins_too() -> bool:
        own = search.classes_with(side.plugin.containing(name), name)
        return not all(map(side.builds_on_vllm, own))

    if not memo[key] or side.across_files(key, is_the_plugins_too):
        return []
    return [here for here in map(side.counterpart, memo[key]) if isinstance(here, Class)]
