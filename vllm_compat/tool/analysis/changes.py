"""What has changed between two versions of a module."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from ...outline import Class, Function, Module, Variable
from ...outline.definitions import Binding
from ...outline.scope import Scope

_ON_SELF = re.compile(r"self\.(\w+)\s*[:=](?!=)")
_MEMBER = re.compile(rb"(?:self\.|\n    (?:(?:async )?def )?)(\w+)")
_ONLY_WORDS = bytes(b if chr(b).isalnum() or chr(b) == "_" else 32 for b in range(128)).ljust(256)


class Change(NamedTuple):
    # "shape": the name is added or removed, or it has another header, bases or annotation.
    # "body": the function has other code. "attribute": a method no longer sets it on `self`.
    kind: Literal["shape", "body", "attribute"]
    # The class as it is now, or None for a name of the module.
    owner: Class | None
    name: str
    # For "shape": all that the name may be bound to, before and after.
    was: Sequence[Binding] = ()
    now: Sequence[Binding] = ()


def changes(before: Module, after: Module) -> Iterator[Change]:
    return _changes_in(before.scope, after.scope, None)


def _changes_in(before: Scope, after: Scope, owner: Class | None) -> Iterator[Change]:
    for name in dict.fromkeys((*before, *after)):
        was, now = before.get(name), after.get(name)
        if list(map(_shape, was)) != list(map(_shape, now)):
            yield Change("shape", owner, name, was, now)
        for old, new in zip(reversed(was), reversed(now), strict=False):
            if isinstance(old, Class) and isinstance(new, Class):
                yield from _changes_in(old.scope, new.scope, new)
        old_code, new_code = _code(was), _code(now)
        if old_code != new_code:
            if old_code and new_code:
                yield Change("body", owner, name)
            for attribute in attributes_left(old_code, new_code):
                yield Change("attribute", owner, attribute)


def _shape(binding: Binding) -> object:
    if isinstance(binding, Function):
        return binding.header_text, binding.decorators
    if isinstance(binding, Class):
        return [ast.dump(node) for node in (*binding.node.bases, *binding.node.decorator_list)]
    if isinstance(binding, Variable):
        return binding.annotation and ast.dump(binding.annotation), binding.value is None
    return binding


def _code(bindings: Sequence[Binding]) -> str:
    return "\n".join(binding.source for binding in bindings if isinstance(binding, Function))


def attributes_left(before: str, after: str) -> set[str]:
    """The attributes that the first piece of code sets on `self`, and the second does not."""
    return set(_ON_SELF.findall(before)).difference(_ON_SELF.findall(after))


def members_left(before: bytes, after: bytes) -> list[str]:
    """The members with a name of several words that the file no longer mentions at all."""
    if before == after:
        return []
    removed = set(before.split(b"\n")).difference(after.split(b"\n"))
    members = set(_MEMBER.findall(b"\n" + b"\n".join(removed)))
    members = {name for name in members if b"_" in name.strip(b"_")}
    return [name.decode() for name in members - words_in(after)] if members else []


def words_in(source: bytes) -> set[bytes]:
    return set(source.translate(_ONLY_WORDS).split())
