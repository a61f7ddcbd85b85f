"""The definitions that a merge has removed, or changed so that an old use may fail."""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from ....outline import Class, Function, Module, Signature, Variable
from ....outline.definitions import Binding, Import
from ....outline.skeleton import BRACKETS, SourceError
from ...analysis.changes import Change, attributes_left, changes
from ...git.diffs import FileDiff
from ...sources.snapshot import module_name
from .trees import TreeSide

_HEADER = re.compile(rf"def \w+{BRACKETS.pattern}", re.S)
# Lines that may define something, other than a function's header.
_WHEN_REMOVED = re.compile(
    r"""(?m)^(?:[^\s#)]| {4}(?:[@"']|\w+ *(?:[:=,]|$))| *(?:from|import) )"""
)
_WHEN_ADDED = re.compile(r"(?m)^(?: *@| {4}\w+: [^=]*$)")

# "import" is a name that a module only imports.
Kind = Literal["module", "import", "global", "member", "class"]


class Changed(NamedTuple):
    kind: Kind
    name: str
    # What holds it: a member's class, a module's package, or else the module's last name.
    holder: str
    is_gone: bool


def changed_names(before: TreeSide, after: TreeSide, files: Iterable[FileDiff]) -> set[Changed]:
    found = set()
    for file in files:
        if file.old_path is None or file.old_path not in before.snapshot.blobs:
            continue
        then, name = before.open(file.old_path), module_name(file.old_path)
        folder, _, stem = name.rpartition(".")
        # A module that has become a package, or the reverse, keeps its name.
        now = after.module(name)
        if not isinstance(now, Module):
            found.add(Changed("module", stem, folder, True))
            stem = module_name(file.path).rpartition(".")[2]
            now = after.open(file.path) if file.path in after.snapshot.blobs else None
        try:
            # Few test files are imported.
            if now and _may_redefine(file, then, now) and not _is_an_unused_test(after, stem):
                found.update(_between(then, now, stem, after))
        except SourceError:
            # Either `syntax-error` reports this, or the parent's file did not parse.
            continue
    return found


def _is_an_unused_test(side: TreeSide, stem: str) -> bool:
    if not stem.startswith("test_"):
        return False
    importers = (path for word in (".test_", "from test_") for path in side.snapshot.anywhere(word))
    return not any(f"{stem} import".encode() in side.snapshot.read(path) for path in importers)


def _may_redefine(file: FileDiff, before: Module, after: Module) -> bool:
    """Most changes stay inside functions, which the text shows without parsing it."""
    if file.new_path != after.path or file.hunks is None:
        return True
    removed = "\n".join(line for hunk in file.hunks for line in hunk.removed).expandtabs(4)
    added = "\n".join(line for hunk in file.hunks for line in hunk.added).expandtabs(4)
    return bool(
        _WHEN_REMOVED.search(removed)
        or _WHEN_ADDED.search(added)
        or "\n    " not in before.text
        or attributes_left(removed, added)
        or "def __init__" in added
        or Counter(_HEADER.findall(before.text)) - Counter(_HEADER.findall(after.text))
    )


def _between(before: Module, after: Module, stem: str, side: TreeSide) -> Iterator[Changed]:
    for change in changes(before, after):
        if change.owner:
            yield from _of_a_member(change, change.owner, stem, side)
        elif change.was:
            was, now = change.was[-1], change.now[-1] if change.now else None
            may_be_lazy = after.lazy is None or change.name in after.lazy
            if now is None and isinstance(was, Import) and may_be_lazy:
                # The module's `__getattr__` imports it now.
                continue
            if now is None or _may_reject(was, now):
                kind: Kind = "class" if isinstance(was, Class) and now else "global"
                kind = "import" if isinstance(was, Import) else kind
                yield Changed(kind, change.name, stem, now is None)
    served = set(before.lazy or ()).difference(after.lazy or ())
    exported = (before.all or set()) - (after.all or set())
    yield from (Changed("global", name, stem, True) for name in served | exported)


def _of_a_member(change: Change, cls: Class, stem: str, side: TreeSide) -> Iterator[Changed]:
    kind, _, name, was, now = change
    whole_class = Changed("class", cls.name, stem, False)
    if kind == "attribute":
        # It may be a field now, or a base may have it.
        if not side.attribute(cls, name):
            yield Changed("member", name, cls.name, True)
    elif was and (not now or _may_reject(was[-1], now[-1])):
        if name == "__init__" or any(isinstance(b, Variable) and b.annotation for b in was):
            yield whole_class
        if name != "__init__":
            yield Changed("member", name, cls.name, not now)
    elif now and not was and _is_required(now[-1]):
        yield whole_class


def _is_required(new: Binding) -> bool:
    """Whether the callers or the subclasses of a class must adapt to this new member."""
    if isinstance(new, Function):
        return new.name == "__init__" or "abstractmethod" in new.decorators
    return isinstance(new, Variable) and new.annotation is not None and new.value is None


def _may_reject(was: Binding, now: Binding) -> bool:
    if isinstance(was, Function) and isinstance(now, Function):
        if was.decorators != now.decorators or was.header_text == now.header_text:
            return was.decorators != now.decorators
        before, after = _outline(was.signature), _outline(now.signature)
        added = now.signature.parameters[len(was.signature.parameters) :]
        # An override must take even a new optional parameter.
        can_be_overridden = now.owner is not None and now.name != "__init__"
        return after[: len(before)] != before or any(p.required or can_be_overridden for p in added)
    if isinstance(was, Class) and isinstance(now, Class):
        return list(map(ast.dump, was.node.bases)) != list(map(ast.dump, now.node.bases))
    if isinstance(was, Variable) and isinstance(now, Variable):
        return was.value is not None and now.value is None
    return was != now if isinstance(was, Import) else True


def _outline(signature: Signature) -> list[tuple[object, ...]]:
    return [signature[1:], *(parameter[:4] for parameter in signature.parameters)]
