"""A function of the plugin's that stands in for one of vLLM's: an override, or a patch."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from ...outline import Class, Definition, Function, Module
from ..analysis.comparison import Comparison
from ..analysis.core.side import is_upstream
from ..analysis.core.uses import MemberUse, MethodUse
from ..analysis.evaluate.patches import WRAPPER, is_on_an_instance

_NEARBY = 200


class Replacement(NamedTuple):
    function: Function
    # The plugin's class for an override; vLLM's class or module for a patch.
    home: Module | Class
    name: str
    old: Function | None
    new: Function
    line: int
    is_patch: bool
    # A function in the place of a class, which `new` constructs.
    is_factory: bool = False

    @property
    def has_new_header(self) -> bool:
        return self.old is not None and self.old.header_text != self.new.header_text


def replacement(use: MethodUse | MemberUse, comparison: Comparison) -> Replacement | None:
    if isinstance(use, MethodUse):
        function, home, name = use.method, use.cls, use.method.name
        if not function.decorators.isdisjoint(("setter", "deleter", "overload")):
            return None
        return _find(use, comparison, function, home, name)
    if isinstance(use.owner, Function) or not (use.receiver is use.owner or is_on_an_instance(use)):
        return None
    patches = (atom for atom in use.written if isinstance(atom, Function) and not is_upstream(atom))
    patch = next(patches, None)
    if patch and use.found and isinstance(made := use.found[0], Class):
        found = _find(use, comparison, patch, made, "__init__")
        return found and found._replace(is_factory=True)
    return _find(use, comparison, patch, use.owner, use.name) if patch else None


def _find(
    use: MethodUse | MemberUse,
    comparison: Comparison,
    function: Function,
    home: Module | Class,
    name: str,
) -> Replacement | None:
    if isinstance(use, MethodUse):
        new = _function(comparison.new.overridden(use.cls, name))
    else:
        new = _function(comparison.new.upstream_named(home, name))
    if new is None:
        return None
    old, side = None, comparison.old
    if side:
        if use.setting.function:
            # Only a walk finds the bases of a class that a function defines.
            comparison.before(use)
        old_home = side.counterpart(home)
        if isinstance(use, MemberUse) and old_home is None:
            old_home = comparison.old_owner(use)
        if isinstance(old_home, (Module, Class)):
            old = _function(side.upstream_named(old_home, name))
    line = function.line if function.module is comparison.module else use.line
    return Replacement(function, home, name, old, new, line, isinstance(use, MemberUse))


def delegates(found: Replacement) -> bool:
    """Whether it runs vLLM's version, and so gets that version's changes."""
    if found.is_factory or WRAPPER in found.function.decorators:
        return True
    source, name = found.function.source, re.escape(found.name)
    # `words` has no comments, so a note such as "copied from Base.run" does not count.
    if (
        re.search(rf"(?:super\([^()]*\)|[A-Z]\w*)\.{name}\b", source)
        and found.name in found.function.words
    ):
        return True
    if not found.is_patch:
        return False
    # A patch keeps the original under another name first.
    keeps = re.compile(
        rf"\b(\w+)(?::[^=\n]+)? = \(?\s*(?:[\w.]*\b{name}\b(?!\()|getattr\([\w.]+, .{name}.)"
        rf"|import {name} as (\w+)"
    )
    kept = {name}
    for nearby in surroundings(found.function.module.text, found.name):
        kept.update(alias for pair in keeps.findall(nearby) for alias in pair if alias)
    body = found.function.body_text
    return any(re.search(rf"\b{alias}\(", body) for alias in kept)


def surroundings(text: str, word: str) -> Iterator[str]:
    """The text around each use of `word`. A slow pattern then need not search the whole file."""
    end = 0
    while (start := text.find(word, end)) >= 0:
        end = start + len(word)
        yield text[max(0, start - _NEARBY) : end + _NEARBY]


def _function(found: list[Definition]) -> Function | None:
    return next((d for d in reversed(found) if isinstance(d, Function) and is_upstream(d)), None)
