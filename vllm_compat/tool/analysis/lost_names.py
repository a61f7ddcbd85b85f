"""Guesses an object's class from a member's name, if the new vLLM no longer has that name."""

from __future__ import annotations

import re

from ...outline import Class, Module
from ...outline.definitions import Import
from ..sources.snapshot import Snapshot
from . import search
from .changes import members_left
from .core.memo import memoized
from .core.side import Side, across_files
from .core.values import ANY, Instance, Value

# These files define the objects that plugins pass around without annotations.
_CORE = re.compile(r"vllm/(?:v1/|config/|[^/]*$)")


def names_left(old: Snapshot, new: Snapshot) -> dict[str, list[str]]:
    """Each name of several words that has left one of the core's files, with those files."""
    left: dict[str, list[str]] = {}
    for path in sorted(set(filter(_CORE.match, old.paths)).intersection(new.paths)):
        if path.endswith(".py") and old.version_of(path) != new.version_of(path):
            for name in members_left(old.read(path), new.read(path)):
                left.setdefault(name, []).append(path)
    return left


def refined(side: Side, old: Side, new: Side, receiver: Value, name: str) -> Value:
    """The class that had `name`, for a receiver that is unknown or declared as a base of it."""
    declared = [atom.cls for atom in receiver if isinstance(atom, Instance)]
    if receiver != ANY and (not declared or any(side.attribute(cls, name) for cls in declared)):
        return receiver
    holders = _classes_that_had(old, name, new.snapshot)
    if not holders or _is_the_plugins_too(side, name):
        return receiver
    for cls in map(side.counterpart, holders):
        if not isinstance(cls, Class):
            continue
        if receiver == ANY or any(base in side.mro(cls)[1:] for base in declared):
            return (Instance(cls),)
    return receiver


def among_imports(side: Side, old: Side, new: Side, module: Module, name: str) -> Value:
    """The `self` of a function that another file patches in: a class that its own file imports."""
    if "_" not in name.strip("_"):
        return ANY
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


@memoized
def _classes_that_had(old: Side, name: str, new: Snapshot) -> list[Class]:
    paths = () if new.has_word(name) else old.contrast.names_left[name]
    holders = filter(None, (search.module_at(old, path) for path in paths))
    return list(search.classes_with(holders, name))


@across_files
def _is_the_plugins_too(side: Side, name: str) -> bool:
    own = search.classes_with(side.plugin.containing(name), name)
    return not all(map(side.builds_on_vllm, own))
