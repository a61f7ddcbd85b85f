"""Code that has no guard of its own, but is only ever reached from behind one."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from ...outline import Function, Module
from . import search
from .core.lines import function_at
from .core.plugin import PluginModule
from .core.side import Side, across_files
from .evaluate import lazy_imports
from .mentions import Mention, lines_with, mentions
from .walk import Walk

_MAX_CALL_DEPTH = 2
_IMPORTS = ("import ", "from ", "lazy ")


def is_guarded_off(side: Side, module: Module, function: Function | None) -> bool:
    return any(_only_dead_code_has(side, *way) for way in _ways_in(side, module, function))


@across_files
def _only_dead_code_has(side: Side, name: str, is_module: bool) -> bool:
    return _Search(side).only_dead_code_has(name, is_module, 0)


@across_files
def _files_with_guards(side: Side) -> set[PluginModule]:
    return side.plugin.with_guards()


def is_idle(side: Side, module: Module, function: Function | None) -> bool:
    """Whether only the other vLLM calls this function, or the code that imports this module."""
    return _is_never_called(side, function) or _only_unused_hooks_name(side, module)


@across_files
def _only_unused_hooks_name(side: Side, module: Module) -> bool:
    stem = module.name.rpartition(".")[2]
    pattern = re.compile(rf"{re.escape(stem)}\b(?<!\w{re.escape(stem)})")
    users = (
        function_at(other, line)
        for other in side.plugin.containing(stem)
        if other is not module
        for line in lines_with(other, pattern)
    )
    # The first is nearly always an import at the top of a file, which settles it.
    return _is_never_called(side, next(users, None)) and all(
        _is_never_called(side, user) for user in users
    )


def _is_never_called(side: Side, function: Function | None) -> bool:
    """A method that only another vLLM calls: it overrides nothing here, and nothing names it."""
    cls = function.owner if function else None
    if not (function and cls and side.builds_on_vllm(cls) and side.knows_bases(cls)):
        return False
    name = function.name
    if name.startswith("__") or side.upstream_attribute(cls, name):
        return False
    if not (side.contrast.other_inherits(side, cls, name)):
        return False
    return not search.plugin_calls(side, name) and not any(
        search.may_be(side, read.receiver(side), cls) is not False
        for read in search.upstream_reads(side, name, "")
    )


def _ways_in(side: Side, module: Module, function: Function | None) -> Iterator[tuple[str, bool]]:
    """The names by which other code reaches it, each with whether it names a module."""
    if function:
        owner, name = function.owner, function.name
        if not (name.startswith("__") or (owner and side.upstream_attribute(owner, name))):
            yield name, False
        if owner:
            yield owner.name, False
    yield module.name.rpartition(".")[2], True


class _Search:
    def __init__(self, side: Side) -> None:
        self._side = side
        self._walks: dict[Module, Walk] = {}
        self._answers: dict[tuple[str, bool], bool] = {}

    def only_dead_code_has(self, name: str, is_module: bool, depth: int) -> bool:
        if (name, is_module) not in self._answers:
            self._answers[name, is_module] = False
            self._answers[name, is_module] = self._search(name, is_module, depth)
        return self._answers[name, is_module]

    def _search(self, name: str, is_module: bool, depth: int) -> bool:
        plugin, word, needle = self._side.plugin, re.escape(name), name.encode()
        guarded = _files_with_guards(self._side)
        named = plugin.containing(name)
        # A file that only defines it does not count.
        if not any(
            is_module or module.source.count(needle) > 1 or b"def " + needle not in module.source
            for module in named
            if module in guarded
        ):
            return False
        pattern = re.compile(rf"{word}\b(?<!\w{word})(?<!def {word})(?<!class {word})")
        users = []
        # One use in a file without guards settles it, so those come first.
        for module in sorted(named, key=guarded.__contains__):
            lines = lines_with(module, pattern)
            if is_module and lines:
                text_lines = module.text.split("\n")
                lines = [n for n in lines if text_lines[n - 1].lstrip().startswith(_IMPORTS)]
            if lines and module not in guarded:
                return False
            if lines:
                users.append((module, lines))
        is_guarded = False
        for module, lines in users:
            for mention in mentions(module, name, lines):
                walk = self._walks.get(module) or self._walks.setdefault(
                    module, Walk(self._side, module)
                )
                if walk.run(getattr(mention.node, "lineno", 0)).is_dead(mention.node):
                    is_guarded = True
                elif isinstance(mention.node, ast.alias) and not is_module:
                    # Importing a function does not call it.
                    continue
                elif depth < _MAX_CALL_DEPTH and self._is_reached_by_dead_code(mention, depth + 1):
                    is_guarded = True
                else:
                    return False
        return is_guarded

    def _is_reached_by_dead_code(self, mention: Mention, depth: int) -> bool:
        ways = _ways_in(self._side, mention.module, mention.function)
        if any(self.only_dead_code_has(*way, depth) for way in ways):
            return True
        # A lazy import runs only where one of its names is used.
        lazy = lazy_imports.of(self._side, mention.module)
        aliases = getattr(mention.node, "names", [mention.node])
        return all(
            (alias.lineno, alias.col_offset) in lazy.places
            and self.only_dead_code_has(alias.asname or alias.name.rpartition(".")[2], False, depth)
            for alias in aliases
        )
