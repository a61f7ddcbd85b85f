"""One of the plugin's files on the new vLLM, compared with the same file on the old one."""

from __future__ import annotations

import ast
import copy
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TypeVar

from ...outline import Class, Function, Module
from ..base.findings import Finding, Severity, Span
from .core.side import Side
from .core.uses import CATCH_ALL, MemberUse, Use
from .earlier_failures import cannot_import, origins
from .moves import moved_from
from .walk import Walk

_Use = TypeVar("_Use", bound=Use)


def _place(use: Use) -> tuple[ast.AST, type, object]:
    """One `getattr` in a loop uses several members."""
    return use.node, type(use), use.name if isinstance(use, MemberUse) else None


def _is_missing(use: Use) -> bool:
    return isinstance(use, MemberUse) and use.access in {"read", "call"} and not use.found


class Comparison:
    """The old side is walked only where a rule asks, which is where the new side has a fault."""

    def __init__(
        self,
        old: Side | None,
        new: Side,
        module: Module,
        lines: Iterable[int] | None,
        only: Sequence[int] | None = None,
    ) -> None:
        """It enters the functions around `lines`, and defines only those around `only`."""
        self.old = old
        self.new = new
        self.module = module
        self.record = Walk(new, module, only).run_at(lines)
        self._old_uses: dict[tuple[ast.AST, type, object], Use] = {}
        self._indexed = 0
        # Uses whose fault the old vLLM seems to have too. `apply_rules` checks them again.
        self.left_out: list[Use] = []

    def against(self, old: Side | None) -> Comparison:
        """A copy that compares the new side with another old side, or with none."""
        other = copy.copy(self)
        other.old, other._old_uses, other._indexed = old, {}, 0
        other.left_out = []
        vars(other).pop("_old_walk", None)
        return other

    @cached_property
    def _old_walk(self) -> Walk | None:
        return Walk(self.old, self.module) if self.old else None

    def before(self, use: _Use) -> _Use | None:
        """The same place on the old vLLM; None if it was not reached, or not understood."""
        if self._old_walk is None:
            return None
        uses = self._old_walk.run(use.line if use.setting.function else 0).uses
        self._old_uses.update({_place(old): old for old in uses[self._indexed :]})
        self._indexed = len(uses)
        found = self._old_uses.get(_place(use))
        return found if isinstance(found, type(use)) else None

    def ran_before(self, use: Use) -> bool:
        """False where a guard kept the old vLLM from this place, or there is no old vLLM."""
        line = getattr(use.node, "lineno", use.line)
        if not any(f is None or f.line <= line <= f.last_line for f in self.record.guarded):
            return self.old is not None
        self.before(use)
        return self._old_walk is not None and not self._old_walk.record.is_dead(use.node)

    def failed_earlier(self, use: Use) -> bool:
        """Whether only the old vLLM raises an error while it gets the object of this use."""
        old, function = self.old, use.setting.function
        if not (old and self._old_walk):
            return False
        self.before(use)
        nodes = set(origins(use.node, function, self.module))
        if any(
            cannot_import(old, node.id, function, self.module)
            and not cannot_import(self.new, node.id, function, self.module)
            for node in nodes
            if isinstance(node, ast.Name)
        ):
            return True
        then, now = (
            {each.node for each in record.uses if each.node in nodes and _is_missing(each)}
            for record in (self._old_walk.record, self.record)
        )
        return bool(then - now)

    def namesake(self, definition: Module | Class | Function) -> Module | Class | Function | None:
        """What it was in the old vLLM, even if it has moved since."""
        if self.old is None:
            return None
        return self.old.counterpart(definition) or moved_from(self.old, self.new, definition)

    def old_owner(self, use: MemberUse) -> Module | Class | Function | None:
        before = self.before(use)
        if before:
            return before.owner
        return self.namesake(use.owner)

    def finding(
        self,
        use: Use,
        severity: Severity,
        symbol: str,
        change: str,
        detail: str = "",
        hint: str = "",
        *,
        line: int | None = None,
        bodies: tuple[Span, Span] | None = None,
        now: str = "",
    ) -> Finding:
        notes = [detail] if detail else []
        if use.setting.is_doubtful and severity != "review":
            severity = "review"
            notes.append("It is under a version guard that this vLLM's number does not settle")
        elif severity == "break" and CATCH_ALL in use.setting.caught:
            severity = "silent"
            notes.append("A broad `except` hides the error")
        elif self.old and severity == "break" and not self.ran_before(use):
            notes.append("A guard keeps the old vLLM from this branch, but not the new one")
        statement = getattr(use, "statement", None) or use.node
        first_line = getattr(statement, "lineno", use.line)
        path, site = self.module.path, line or use.line
        detail = ". ".join(notes)
        return Finding(
            "", severity, path, site, symbol, change, detail, hint, bodies, first_line, upstream=now
        )

    @property
    def is_gone(self) -> str:
        return "is gone" if self.old else "does not exist"
