"""The definitions that a merge has removed, or changed so that an old use may fail."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from ....outline import Class, Function, Module, Signature, Variable
from ....outline.definitions import Binding, Import
from ....outline.scope import Scope
from ....outline.skeleton import SourceError
from ...sources.snapshot import module_name
from .diffs import Diff
from .trees import TreeSide

_ON_SELF = re.compile(r"self\.(\w+)\s*[:=](?!=)")


class Changed(NamedTuple):
    name: str
    # A word that each file has which can reach it by name: its class's name or its module's.
    holder: str
    is_member: bool


def changed_names(before: TreeSide, after: TreeSide, diff: Diff) -> Iterator[Changed]:
    for path, file in diff.by_old_path.items():
        if path not in before.snapshot.blobs:
            continue
        stem = module_name(path).rpartition(".")[2]
        # A module that has become a package, or the reverse, keeps its name.
        now = after.module(module_name(path))
        if not isinstance(now, Module):
            yield Changed(stem, stem, False)
            now = after.open(file.new_path) if file.new_path in after.snapshot.blobs else None
        # Few test files are imported.
        is_unused = stem.startswith("test_") and not after.snapshot.anywhere(f"{stem} import")
        if now and not is_unused:
            yield from _between(before.open(path), now, stem)


def _between(before: Module, after: Module, stem: str) -> Iterator[Changed]:
    try:
        yield from _in_scope(before.scope, after.scope, stem, is_class=False)
        served = set(before.lazy or ()).difference(after.lazy or ())
        exported = (before.all or set()) - (after.all or set())
    except SourceError:
        # That is a finding of its own, or the parent's fault.
        return
    yield from (Changed(name, stem, False) for name in served | exported)


def _in_scope(before: Scope, after: Scope, holder: str, *, is_class: bool) -> Iterator[Changed]:
    for name in before:
        was, now = before.get(name)[-1], next(reversed(after.get(name)), None)
        if now is None or _may_reject(was, now):
            is_constructor = is_class and (name == "__init__" or isinstance(was, Variable))
            yield Changed(name, holder, is_class)
            if is_constructor:
                yield Changed(holder, holder, False)
        if isinstance(was, Class) and isinstance(now, Class):
            yield from _in_class(was, now)
        elif is_class and isinstance(was, Function):
            source = now.source if isinstance(now, Function) else ""
            if was.source != source:
                lost = set(_ON_SELF.findall(was.source)).difference(_ON_SELF.findall(source))
                yield from (Changed(attribute, holder, True) for attribute in lost)


def _in_class(before: Class, after: Class) -> Iterator[Changed]:
    yield from _in_scope(before.scope, after.scope, before.name, is_class=True)
    for name in after.scope:
        now = after.scope.get(name)[-1]
        is_required = (isinstance(now, Variable) and now.annotation and not now.value) or (
            isinstance(now, Function) and (name == "__init__" or "abstractmethod" in now.decorators)
        )
        if is_required and name not in before.scope:
            yield Changed(after.name, after.name, False)


def _may_reject(was: Binding, now: Binding) -> bool:
    if isinstance(was, Function) and isinstance(now, Function):
        if was.header_text == now.header_text and was.decorators == now.decorators:
            return False
        # An override must take even a new optional parameter.
        is_plain = not now.owner or now.name == "__init__"
        return was.decorators != now.decorators or (
            _is_stricter(was.signature, now.signature)
            if is_plain
            else _outline(was.signature) != _outline(now.signature)
        )
    if isinstance(was, Class) and isinstance(now, Class):
        return list(map(ast.dump, was.node.bases)) != list(map(ast.dump, now.node.bases))
    if isinstance(was, Variable) and isinstance(now, Variable):
        return was.value is not None and now.value is None
    return was != now if isinstance(was, Import) else True


def _outline(signature: Signature) -> list[tuple[object, ...]]:
    return [signature[1:], *(parameter[:4] for parameter in signature.parameters)]


def _is_stricter(was: Signature, now: Signature) -> bool:
    before, after = _outline(was), _outline(now)
    added = now.parameters[len(was.parameters) :]
    return after[: len(before)] != before or any(parameter.required for parameter in added)
