"""How findings name things, and where a name has gone."""

from __future__ import annotations

import difflib
import re
from collections.abc import Collection, Iterable

from ...outline import Class, Definition, Function, Module, Opaque
from ...outline.definitions import Binding, Import, Named
from ..analysis.core.memo import memoized
from ..analysis.core.side import Side, is_upstream
from ..analysis.moves import is_alike, moved_from, moved_to

_RENAME_LIKENESS = 0.5
# Upper-case names share long prefixes, so they must be more alike.
_UPPER_CASE_LIKENESS = 0.75


def full_name(definition: Definition) -> str:
    return definition.qualified_name if isinstance(definition, Named) else definition.name


def short_name(definition: Definition) -> str:
    """`Class.member` for a member, and the whole dotted name otherwise."""
    if isinstance(definition, Named) and definition.owner:
        return f"{definition.owner.name}.{definition.name}"
    return definition.name if isinstance(definition, Class) else full_name(definition)


def upstream_home(side: Side, owner: Module | Class | Function) -> Module | Class | Function:
    """For one of the plugin's classes, its nearest base in vLLM."""
    if isinstance(owner, Class):
        return next((base for base in side.classes(owner) if is_upstream(base)), owner)
    return owner


def member_names(
    old: Iterable[Definition], home: Module | Class | Function, name: str
) -> tuple[str, str]:
    """A member's symbol and its short name, by the class that defined it where that is known."""
    for definition in old:
        if isinstance(definition, Named) and definition.owner and is_upstream(definition):
            home = definition.owner
    return f"{full_name(home)}.{name}", f"{short_name(home)}.{name}"


def closest(name: str, candidates: Collection[str], least: float = _RENAME_LIKENESS) -> str | None:
    """The candidate that `name` was most likely renamed to."""
    words = set(_words(name))

    def likeness(candidate: str) -> float:
        other = set(_words(candidate))
        shared = len(words & other) / max(len(words), len(other), 1)
        return (shared + difflib.SequenceMatcher(None, name, candidate).ratio()) / 2

    related = sorted(c for c in candidates if not words.isdisjoint(_words(c)))
    best = max(related, key=likeness, default=None)
    return best if best and likeness(best) >= least else None


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)]


@memoized
def _members(side: Side, holder: Module | Class) -> dict[str, Binding]:
    """What it defines itself."""
    members = {name: holder.scope.get(name)[-1] for name in holder.scope}
    if isinstance(holder, Module):
        members |= {name: found[-1] for name, found in (holder.lazy or {}).items()}
    elif isinstance(init := members.get("__init__"), Function):
        members |= {name: found[0] for name, found in init.attributes_set.items()}
    return {name: member for name, member in members.items() if not isinstance(member, Import)}


def renamed_member(old: Side | None, new: Side, was: Definition | None, name: str) -> str:
    """A hint, where the class or module has gained a member that looks like the lost one."""
    holder = (was.owner or was.module) if isinstance(was, Named) else None
    now = new.counterpart(holder) if holder else None
    if old and now is None and isinstance(holder, Class):
        now = moved_from(new, old, holder)
    if not (old and holder and isinstance(now, (Module, Class))):
        return ""
    before, after = _members(old, holder), _members(new, now)
    least = _UPPER_CASE_LIKENESS if name.isupper() else _RENAME_LIKENESS
    match = closest(name, after.keys() - before.keys(), least)
    is_renamed = match and name in before and is_alike(before[name], after[match])
    return f"It seems to be called `{match}` now" if is_renamed else ""


def whereabouts(old: Side | None, new: Side, module: str, name: str) -> str:
    """A hint for a name that a module no longer has."""
    before = old.module(module) if old else None
    found = old.global_named(before, name) if old and isinstance(before, Module) else None
    was = found[0] if found else None
    if isinstance(was, Opaque):
        return f"It was `{was.name}`"
    if isinstance(was, Named) and was.module is not before and new.find(was.qualified_name):
        return f"It is defined as `{was.qualified_name}`"
    if places := moved_to(old, new, module, name):
        return "It is now in " + " and ".join(f"`{place}`" for place in places)
    return renamed_member(old, new, was, name)
