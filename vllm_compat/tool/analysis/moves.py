"""Where something that vLLM has moved is on the other side."""

from __future__ import annotations

import ast
import re

from ...outline import Class, Definition, Function, Module, Variable
from ...outline.definitions import Binding, Import, Named
from ...outline.skeleton import code_words
from ..sources.snapshot import module_name
from .core.memo import memoized
from .core.release import Release, Resolver
from .core.side import Side
from .search import upstream_modules

_MAX_PLACES = 2
_SAME_BODY_SHARE = 0.6
_SAME_MEMBERS_SHARE = 0.4


def is_alike(was: Binding, now: Binding) -> bool:
    """Whether two definitions have more in common than their names."""
    if isinstance(was, Function) and isinstance(now, Function):
        before, after = (set(code_words(function.source)) for function in (was, now))
        return len(before & after) >= _SAME_BODY_SHARE * len(before | after)
    if isinstance(was, Variable) and isinstance(now, Variable):
        pairs = ((was.annotation, now.annotation), (was.value, now.value))
        texts = [
            (ast.unparse(a).replace(was.name, now.name), ast.unparse(b))
            for a, b in pairs
            if a and b
        ]
        return bool(texts) and all(before == after for before, after in texts)
    if isinstance(was, Class) and isinstance(now, Class):
        before, after = set(was.scope), set(now.scope)
        return len(before & after) >= _SAME_MEMBERS_SHARE * len(before)
    return False


def moved_to(old: Resolver | None, new: Resolver, source: str, name: str) -> list[str]:
    """For a name that was in `source`: the modules that define it now and did not before."""
    defines = re.compile(
        rf"(?m){name}\b(?:(?<=^def {name})|(?<=^async def {name})|(?<=^class {name})"
        rf"|(?<=^{name})\s*[:=])"
    )
    places = []
    for module in upstream_modules(new, name, source.replace(".", "/"), only_its_kind=True):
        if defines.search(module.text):
            was = old and old.module(module.name)
            if not (isinstance(was, Module) and defines.search(was.text)):
                places.append(module.name)
    was_class = [
        d for d in (old and places and old.find(f"{source}.{name}")) or () if isinstance(d, Class)
    ]
    if was_class:
        now = {place: new.find(f"{place}.{name}") or () for place in places}
        places = [
            p
            for p in places
            if any(not isinstance(d, Class) or is_alike(was_class[0], d) for d in now[p])
        ]
    return places if len(places) <= _MAX_PLACES else []


def before_the_move(old: Side, new: Side, imported: Import) -> list[Definition]:
    """What an import that only the new vLLM has was in the old one.

    A plugin that has followed a move is still compared with what it was written for.
    """
    now = next(iter(new.find(".".join(filter(None, imported))) or ()), None)
    return _before(old.release, now, new.release) if isinstance(now, (Module, Named)) else []


def moved_from(
    old: Side, new: Side, now: Module | Class | Function
) -> Module | Class | Function | None:
    return next(
        (was for was in _before(old.release, now, new.release) if isinstance(was, type(now))), None
    )


@memoized
def _before(old: Release, now: Module | Named, new: Release) -> list[Definition]:
    homes = _old_names(old, new, now)
    return (old.find(homes[0]) or []) if len(homes) == 1 else []


def _old_names(old: Release, new: Release, now: Module | Named) -> list[str]:
    if isinstance(now, Module):
        stem = now.name.rpartition(".")[2]
        names = (module_name(path) for path in old.snapshot.paths if stem in path)
        return [name for name in names if name.endswith(f".{stem}") and not new.module(name)]
    if old.find(now.qualified_name):
        return [now.qualified_name]
    if now.owner:
        owners = _before(old, now.owner, new)
        return [f"{cls.qualified_name}.{now.name}" for cls in owners if isinstance(cls, Class)]
    return [f"{place}.{now.name}" for place in moved_to(new, old, now.module.name, now.name)]
