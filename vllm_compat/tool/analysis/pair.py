"""The two sides of a comparison, and what each may learn from the other."""

from __future__ import annotations

from collections.abc import Mapping

from ...outline import Class, Definition, Module
from ...outline.definitions import Import
from . import lost_names, moves
from .core.context import FileContext
from .core.release import Release
from .core.side import Contrast, Side
from .core.values import Value
from .evaluate.trial_runs import judge_at_module_level


class Pair(Contrast):
    def __init__(
        self, old: Release, new: Release, context: FileContext, names_left: Mapping[str, list[str]]
    ) -> None:
        self.names_left = names_left
        self.old = Side(old, context, judge_at_module_level, self)
        self.new = Side(new, context, judge_at_module_level, self)

    def _other(self, side: Side) -> Side:
        return self.new if side is self.old else self.old

    def other_has(self, side: Side, owner: Module | Class, name: str) -> bool | None:
        other = self._other(side)
        twin = other.counterpart(owner)
        if isinstance(twin, Module):
            return bool(other.global_named(twin, name))
        return bool(other.attribute(twin, name)) if isinstance(twin, Class) else None

    def other_inherits(self, side: Side, cls: Class, name: str) -> bool:
        return bool(self._other(side).upstream_attribute(cls, name))

    def before_the_move(self, side: Side, imported: Import) -> list[Definition]:
        return moves.before_the_move(self.old, self.new, imported) if side is self.old else []

    def refined(self, side: Side, receiver: Value, name: str) -> Value:
        return lost_names.refined(side, self.old, self.new, receiver, name)

    def guess_self(self, side: Side, module: Module, name: str) -> Value:
        return lost_names.among_imports(side, self.old, self.new, module, name)

    def reopened(self, side: Side, context: FileContext) -> Side:
        pair = Pair(self.old.release, self.new.release, context, self.names_left)
        pair.old.local_bases, pair.new.local_bases = self.old.local_bases, self.new.local_bases
        return pair.old if side is self.old else pair.new


def alone(release: Release, context: FileContext) -> Side:
    """A side that is compared with no other."""
    return Side(release, context, judge_at_module_level)
