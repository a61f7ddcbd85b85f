"""Keys join what a commit changes with what a plugin uses, so only those places are checked."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from ...outline import Class, Function, Module, Variable
from ..analysis.changes import changes, words_in
from ..analysis.core.side import Side, is_upstream
from ..analysis.core.uses import (
    CallUse,
    ClassUse,
    ImportUse,
    MemberUse,
    MethodUse,
    StringUse,
    UnpackUse,
    Use,
)

# "class" is the bases, fields and abstract methods of a class. "word" is a word that left a file.
Kind = Literal["module", "class", "shape", "body", "word"]


class Key(NamedTuple):
    kind: Kind
    name: str
    # The name of its class, for a member.
    owner: str = ""


def changed_by(before: Module, after: Module) -> Iterator[Key]:
    for word in words_in(before.source) - words_in(after.source):
        yield Key("word", word.decode())
    for kind, cls, name, was, now in changes(before, after):
        owner = cls.name if cls else ""
        yield Key("body" if kind == "body" else "shape", name, owner)
        if any(isinstance(b, Variable) for b in (*was, *now)):
            yield from (Key("class", owner), Key("shape", "__init__", owner))
        elif any(isinstance(b, Function) and "abstractmethod" in b.decorators for b in now):
            yield Key("class", owner)
        elif any(isinstance(b, Class) for b in was):
            yield from (Key("class", name), Key("shape", "__init__", name))


def used_by(use: Use, side: Side) -> Iterator[Key]:
    def bases(cls: Class) -> list[str]:
        return [base.name for base in side.classes(cls) if is_upstream(base)]

    def members(owner: object, name: str, kind: Kind = "shape") -> list[Key]:
        if isinstance(owner, Class):
            return [Key(kind, name, base) for base in bases(owner)]
        return [Key(kind, name)]

    if isinstance(use, ImportUse):
        yield Key("module", use.module)
        if use.name:
            yield Key("shape", use.name)
    elif isinstance(use, MemberUse):
        yield from (Key("word", use.name), *members(use.owner, use.name))
        is_a_patch = use.access == "write" and use.receiver is use.owner
        if is_a_patch:
            yield from (*members(use.owner, use.name, "body"), Key("shape", "__init__", use.name))
    elif isinstance(use, CallUse) and isinstance(use.callee, Class):
        yield from members(use.callee, "__init__")
    elif isinstance(use, CallUse) and isinstance(use.callee, Function):
        yield from members(use.receiver or use.callee.owner, use.callee.name)
    elif isinstance(use, UnpackUse) and use.row.source:
        yield from members(use.row.source.owner, use.row.source.name)
    elif isinstance(use, MethodUse):
        yield from members(use.cls, use.method.name) + members(use.cls, use.method.name, "body")
    elif isinstance(use, ClassUse):
        yield from (Key("class", base) for base in bases(use.cls))
    elif isinstance(use, StringUse):
        name = re.split("[.:]", use.text)[-1]
        yield from (Key("module", use.text), Key("module", use.text.rpartition(".")[0]))
        yield from (Key("shape", name), Key("word", name))
