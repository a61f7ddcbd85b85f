"""Finds a file's guards, and the variables that only hold a guard's answer."""

from __future__ import annotations

import ast
import bisect
import re
from collections.abc import Iterable, Iterator

from ..._errors import CompatError
from ...outline.syntax import dotted, last_name
from ..analysis.lines import nodes_on_lines
from .conditions import Conditions
from .text import Text
from .verdicts import GUARDS, Verdicts

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class Guards:
    def __init__(self, text: Text, verdicts: Verdicts) -> None:
        self._text = text
        self._verdicts = verdicts
        self._lines: list[int] = []
        # Each settled guard, and each read of a variable that holds one.
        self.answers: dict[ast.expr, bool] = {}
        # Why a guard cannot be settled.
        self.doubts: dict[ast.expr, str] = {}
        # Assignments of an answer to a function's variable.
        self.local_flags: dict[ast.stmt, list[ast.expr]] = {}
        self.conditions = Conditions(text, self.answers.get, self.are_in)
        names = {name: name for name in GUARDS}
        for node, _ in self._mentions(GUARDS):
            if isinstance(node, ast.alias) and node.asname and node.name in GUARDS:
                names[node.asname] = node.name
        found = list(self._mentions(names))
        for node, _ in found:
            if isinstance(node, ast.Call) and dotted(node.func) and last_name(node) in names:
                self._judge(node, names[last_name(node)])
        for node, parent in found:
            if isinstance(node, (ast.Assign, ast.AnnAssign)):
                self._follow(node, parent)
        self._lines = sorted({node.lineno for node in self.answers})

    def are_in(self, node: ast.AST) -> bool:
        if not hasattr(node, "lineno"):
            return True
        decorators = getattr(node, "decorator_list", None)
        index = bisect.bisect_left(self._lines, (decorators[0] if decorators else node).lineno)
        return index < len(self._lines) and self._lines[index] <= getattr(node, "end_lineno", 0)

    def _mentions(
        self, names: Iterable[str], scope: ast.AST | None = None
    ) -> Iterator[tuple[ast.AST, ast.AST]]:
        text = self._text
        matches = re.finditer("|".join(names), text.text)
        lines = [text.line_at(match.start()) for match in matches]
        return nodes_on_lines(scope or text.tree, lines)

    def _judge(self, call: ast.Call, guard: str) -> None:
        given = [*call.args, *(k.value for k in sorted(call.keywords, key=lambda k: k.arg or ""))]
        values = [self._string(node) for node in given]
        args = [value for value in values if value is not None]
        if not args or len(args) < len(values):
            self.doubts[call] = "Its arguments are not written out"
            return
        try:
            if guard == "vllm_version_is":
                answer = self._verdicts.version_is(args)
            elif guard == "vllm_version_at_least":
                answer = self._verdicts.at_least(args[0])
            else:
                answer = self._verdicts.has(args[0], args[1] if args[1:] else None)
        except CompatError as error:
            self.doubts[call] = str(error).rstrip(".")
            return
        if answer is not None:
            self.answers[call] = answer

    def _string(self, node: ast.expr) -> str | None:
        if isinstance(node, ast.Name) and self._reads(node.id, self._text.tree) is not None:
            assigned = (s for s in self._text.tree.body if _target(s) == node.id)
            node = getattr(next(assigned, None), "value", node)
        return (
            node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None
        )

    def _follow(self, node: ast.Assign | ast.AnnAssign, parent: ast.AST) -> None:
        name = _target(node)
        answer = self.conditions.verdict(node.value, is_test=False) if name and node.value else None
        if name is None or answer is None or isinstance(parent, ast.ClassDef):
            return
        around = nodes_on_lines(self._text.tree, [node.lineno])
        scopes = [n for n, _ in around if isinstance(n, (*_FUNCTIONS, ast.ClassDef))]
        scope = scopes[-1] if scopes else self._text.tree
        reads = None if isinstance(scope, ast.ClassDef) else self._reads(name, scope)
        if reads is not None:
            self.answers.update(dict.fromkeys(reads, answer))
            if scopes:
                self.local_flags[node] = reads

    def _reads(self, name: str, scope: ast.AST) -> list[ast.expr] | None:
        """None unless the name is bound exactly once there."""
        nodes = [node for node, _ in self._mentions([name], scope)]
        uses = [node for node in nodes if isinstance(node, ast.Name) and node.id == name]
        reads: list[ast.expr] = [use for use in uses if isinstance(use.ctx, ast.Load)]
        is_bound_otherwise = any(
            name in getattr(node, "names", ())
            or name in (getattr(node, field, None) for field in ("name", "asname", "rest"))
            or (isinstance(node, ast.arg) and node.arg == name)
            for node in nodes
        )
        return reads if len(uses) == len(reads) + 1 and not is_bound_otherwise else None


def _target(node: ast.stmt) -> str | None:
    targets = node.targets if isinstance(node, ast.Assign) else [getattr(node, "target", None)]
    is_plain = isinstance(node, (ast.Assign, ast.AnnAssign)) and len(targets) == 1
    return targets[0].id if is_plain and isinstance(targets[0], ast.Name) else None
