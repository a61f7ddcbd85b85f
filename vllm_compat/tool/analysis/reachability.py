"""Code that has no guard of its own, but is only ever reached from behind one."""

from __future__ import annotations

import ast
import re

from ...outline import Function, Module
from .mentions import lines_with, mentions
from .side import Side
from .walk import Walk

_HAS_GUARDS = re.compile(
    rb"vllm_version|vllm_has|__version|hasattr|ImportError|_VLLM|vllm_is|is_vllm"
)
_MAX_CALL_DEPTH = 2


class Reachability:
    def __init__(self, side: Side) -> None:
        self._side = side
        self._walks: dict[Module, Walk] = {}
        self._answers: dict[tuple[str, bool], bool] = {}

    def is_guarded_off(self, module: Module, function: Function | None, depth: int = 0) -> bool:
        names = []
        if function:
            owner = function.owner
            is_hook = function.name.startswith("__") or (
                owner and self._side.upstream_attribute(owner, function.name)
            )
            names = [*([] if is_hook else [function.name]), *([owner.name] if owner else [])]
        return any(self._only_dead_code_has(name, False, depth) for name in names) or (
            self._only_dead_code_has(module.name.rpartition(".")[2], True, depth)
        )

    def _only_dead_code_has(self, name: str, is_module: bool, depth: int) -> bool:
        if (name, is_module) not in self._answers:
            self._answers[name, is_module] = False
            self._answers[name, is_module] = self._search(name, is_module, depth)
        return self._answers[name, is_module]

    def _search(self, name: str, is_module: bool, depth: int) -> bool:
        word = re.escape(name)
        pattern = re.compile(
            rf"(?m)^[ \t]*(?:import|from) .*\b{word}\b"
            if is_module
            else rf"{word}\b(?<!def {word})(?<!class {word})"
        )
        users = []
        for module in self._side.plugin.containing(name):
            if lines := lines_with(module, pattern):
                if not _HAS_GUARDS.search(module.source):
                    return False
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
                elif depth < _MAX_CALL_DEPTH and self.is_guarded_off(
                    module, mention.function, depth + 1
                ):
                    is_guarded = True
                else:
                    return False
        return is_guarded
