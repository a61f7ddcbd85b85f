"""Keys that join what a commit changes with what a plugin uses, so only those places are checked.

`name` is a module's member and `Class.name` a class's. With `()` after it, it is a function's
body. `Class.` is the shape of a class, and `*name` any use of a name that has left a file.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from ...outline import Class, Function, Module, Variable
from ...outline.definitions import Binding
from ...outline.scope import Scope
from ..analysis.lost_names import words_in
from ..analysis.side import Side, is_upstream
from ..analysis.uses import (
    CallUse,
    ClassUse,
    ImportUse,
    MemberUse,
    MethodUse,
    StringUse,
    UnpackUse,
    Use,
)

_ON_SELF = re.compile(r"self\.(\w+)\s*[:=](?!=)")


def changed_by(before: Module, after: Module) -> set[str]:
    keys = {f"*{word.decode()}" for word in words_in(before.source) - words_in(after.source)}
    return keys.union(_changed_in(before.scope, after.scope, ""))


def _changed_in(before: Scope, after: Scope, prefix: str) -> Iterator[str]:
    for name in {*before, *after}:
        was, now = before.get(name), after.get(name)
        if list(map(_shape, was)) != list(map(_shape, now)):
            yield prefix + name
            if any(isinstance(b, Variable) for b in (*was, *now)):
                yield from (prefix, f"{prefix}__init__")
            elif any(isinstance(b, Function) and "abstractmethod" in b.decorators for b in now):
                yield prefix
            elif any(isinstance(b, Class) for b in was):
                yield from (f"{name}.", f"{name}.__init__")
        for old, new in zip(was, now, strict=False):
            if isinstance(old, Class) and isinstance(new, Class):
                yield from _changed_in(old.scope, new.scope, f"{name}.")
            elif (
                isinstance(old, Function) and isinstance(new, Function) and old.source != new.source
            ):
                yield f"{prefix}{name}()"
                lost = set(_ON_SELF.findall(old.source)).difference(_ON_SELF.findall(new.source))
                yield from (prefix + attribute for attribute in lost)


def _shape(binding: Binding) -> object:
    if isinstance(binding, Function):
        return binding.header_text, binding.decorators
    if isinstance(binding, Class):
        return [ast.dump(node) for node in (*binding.node.bases, *binding.node.decorator_list)]
    if isinstance(binding, Variable):
        return binding.annotation and ast.dump(binding.annotation), binding.value is None
    return binding


def used_by(use: Use, side: Side) -> Iterator[str]:
    def members(owner: object, name: str) -> list[str]:
        if not isinstance(owner, Class):
            return [name]
        return [f"{base.name}.{name}" for base in side.classes(owner) if is_upstream(base)]

    def replaced(owner: object, name: str) -> list[str]:
        return [key + end for key in members(owner, name) for end in ("", "()")]

    if isinstance(use, ImportUse):
        yield from (use.module, use.name or "")
    elif isinstance(use, MemberUse):
        yield f"*{use.name}"
        is_patch = use.access == "write" and use.receiver is use.owner
        yield from (replaced if is_patch else members)(use.owner, use.name)
        if is_patch:
            yield f"{use.name}.__init__"
    elif isinstance(use, CallUse) and isinstance(use.callee, Class):
        yield from members(use.callee, "__init__")
    elif isinstance(use, CallUse) and isinstance(use.callee, Function):
        yield from members(use.receiver or use.callee.owner, use.callee.name)
    elif isinstance(use, UnpackUse) and use.row.source:
        yield from members(use.row.source.owner, use.row.source.name)
    elif isinstance(use, MethodUse):
        yield from replaced(use.cls, use.method.name)
    elif isinstance(use, ClassUse):
        yield from members(use.cls, "")
    elif isinstance(use, StringUse):
        name = re.split("[.:]", use.text)[-1]
        yield from (use.text, use.text.rpartition(".")[0], name, f"*{name}")
